"""Categories that have an order: those declared so, and those whose words show one."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nearwood.runtime.errors import InputError, listed
from nearwood.table.categories import Level, LevelIndex, category_key

_SCALES = [
    scale.split(",")
    for scale in (
        "none,very low,low,medium,moderate,high,very high",
        "very poor,poor,fair,average,good,very good,excellent",
        "strongly disagree,disagree,somewhat disagree,neutral,somewhat agree,agree,strongly agree",
        "very dissatisfied,dissatisfied,neutral,satisfied,very satisfied",
        "never,rarely,sometimes,often,usually,always",
        "none,mild,moderate,severe",
        "small,medium,large",
        "xxs,xs,s,m,l,xl,xxl",
    )
]
_GRADE_NAME = re.compile(r"(?i).*(grade|rating).*")
_GRADE = re.compile(r"([A-Z])(\d{0,2})([+-]?)")
_NUMBER = r"[$£€]?(\d+(?:,\d{3})*(?:\.\d+)?) ?(k?)"
_BAND = re.compile(
    rf"(<=?|under|less than|up to|>=?|over|more than)? ?[(\[]?{_NUMBER}"
    rf"(?: ?(?:-|\N{{EN DASH}}|to|,) ?{_NUMBER})?[)\]]? ?(\+?)[a-z ]*"
)
_BELOW = ("<", "<=", "under", "less than", "up to")


def declared_ranks(name: str, levels: Sequence[Level], order: Sequence[Level]) -> tuple[int, ...]:
    """Each level's rank in `order`, which may also list other values."""
    codes = LevelIndex(levels).codes(list(order)).tolist()
    ranks = {code: rank for rank, code in enumerate(dict.fromkeys(code for code in codes if code >= 0))}
    if left_out := [level for code, level in enumerate(levels) if code not in ranks]:
        raise InputError(f"the order of {name!r} leaves out {listed(left_out)}; list every category, lowest first")
    return tuple(ranks[code] for code in range(len(levels)))


def natural_order(levels: Sequence[Level]) -> list[Level]:
    """As a person sorts them: 9 before 10, and A9 before A10."""

    def key(level: Level) -> list[tuple[float, str]]:
        parts = re.split(r"(^-\d+(?:\.\d+)?|\d+(?:\.\d+)?)", category_key(level))
        return [(float(part), "") if at % 2 else (0.0, part) for at, part in enumerate(parts)]

    return sorted(levels, key=key)


def shown_ranks(name: str, levels: Sequence[Level]) -> tuple[int, ...]:
    """Each level's rank if they are words of a known scale, bands of numbers or letter grades. Otherwise empty."""
    if not 3 <= len(levels) <= 200:
        return ()
    keys = [category_key(level).replace("_", " ") for level in levels]
    places: list = next(([scale.index(key) for key in keys] for scale in _SCALES if set(keys) <= set(scale)), [])
    grades = [_GRADE.fullmatch(str(level).upper()) for level in levels] if _GRADE_NAME.fullmatch(name) else [None]
    if not places and all(grades):
        places = [(found[1], int(found[2] or 0), "+ -".index(found[3] or " ")) for found in grades if found]
    places = places or _band_starts(keys)
    ranks = np.argsort(sorted(range(len(places)), key=places.__getitem__))
    return tuple(ranks.tolist()) if len(set(places)) == len(levels) else ()


def _band_starts(keys: Sequence[str]) -> list[tuple[float, int]]:
    """Sort keys for bands such as <18, 18-24 and 65+. Empty if they are not bands, or overlap."""
    bands, are_bands = [], False
    for key in keys:
        if not (found := _BAND.fullmatch(key)):
            return []
        side, low, low_unit, high, high_unit, plus = found.groups()
        ends = [float(n.replace(",", "")) * (1000 if low_unit or high_unit else 1) for n in (low, high or low)]
        bands.append((ends[0], -1 if side in _BELOW else int(bool(side or plus)), ends[1]))
        are_bands |= bool(side or high or plus)
    ordered = sorted(bands)
    are_apart = all(low <= high for low, _, high in bands) and all(a[2] <= b[0] for a, b in pairwise(ordered))
    return [band[:2] for band in bands] if are_bands and are_apart else []
