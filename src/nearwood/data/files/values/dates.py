"""Dates as people write them, as days since 1970-01-01."""

import re

import numpy as np
import polars as pl

from nearwood.data.files.values.numbers import clock_seconds
from nearwood.data.files.values.readings import Readings

MICROSECONDS_A_DAY = 86_400e6

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:end]: number for number, name in enumerate(_MONTHS.split(), 1) for end in (3, 4, 9)}
_DATE = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<a>[0-9]{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?:(?P<b>[0-9]{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?)?(?P<c>[0-9]{1,4})"
    r"(?:(?:t|,? +)(?P<hour>[01]?[0-9]|2[0-4]):(?P<minute>[0-5][0-9])(?::(?P<second>[0-6][0-9](?:\.[0-9]+)?))?"
    r"(?: ?(?P<half>[ap])m)? ?(?:z|utc|gmt)?(?:(?P<zone>[-+][0-9]{2}):?(?P<zone_minutes>[0-9]{2})?)?)?$"
)
_LOOKS = re.compile(_DATE)


def looks_like_date(text: str) -> bool:
    found = _LOOKS.match(" ".join(text.lower().split()))
    if not found or not all(part.isdigit() or part in _MONTH_NUMBERS for part in (found["a"], found["b"] or "0")):
        return False
    return bool(found["b"]) or (found["mark"] != "." and 4 in (len(found["a"]), len(found["c"])))


def written_dates(distinct: pl.Series) -> Readings:
    """Each distinct text as a date, day first and month first. A time with a zone is moved to UTC."""
    text = distinct.str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    parts = text.str.extract_groups(_DATE).struct.unnest()
    (a, a_digits), (b, b_digits), (c, c_digits) = (_field(parts[name]) for name in "abc")
    dotted, spaced = (parts["mark"].eq_missing(mark).to_numpy() for mark in ". ")
    a_named, b_named = (a_digits == 0) & (a > 0), (b_digits == 0) & (b > 0)
    named = a_named | b_named
    # Version 1.2.10 is no date, and neither is 10 11 12.
    short_year = (c_digits == 2) & (named | ~(dotted | spaced) | (dotted & (a_digits == 2) & (b_digits == 2)))
    year = np.where(c_digits == 4, c, np.where(short_year, c + np.where(c < 69, 2000, 1900), np.nan))

    day_first = np.where(a_named, np.nan, _days(year, b, a))
    month_first = np.where(b_named, np.nan, _days(year, a, b))
    no_day = parts["b"].is_null().to_numpy() & ~dotted
    certain = np.select(
        [no_day & (a_digits == 4) & (c_digits == 2), no_day & (c_digits == 4), a_digits == 4, named | dotted],
        [_days(a, c, 1), _days(c, a, 1), _days(a, b, c), np.where(np.isnan(day_first), month_first, day_first)],
        np.nan,
    )
    microseconds = np.round(_seconds(parts) * 1e6)
    first, second = (
        (np.where(np.isnan(certain), days, certain) * MICROSECONDS_A_DAY + microseconds) / MICROSECONDS_A_DAY
        for days in (day_first, month_first)
    )
    return Readings(first, second)


def _field(text: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """A day, month or year, and its number of digits, which is 0 for the name of a month."""
    digits = text.cast(pl.Float64, strict=False).to_numpy()
    months = text.replace_strict(_MONTH_NUMBERS, default=None, return_dtype=pl.Float64).to_numpy()
    is_number = np.isfinite(digits)
    return np.where(is_number, digits, months), np.where(is_number, text.str.len_bytes().to_numpy(), 0)


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray | int) -> np.ndarray:
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    start, end = (first.astype("datetime64[D]").astype(np.int64) for first in (months, months + 1))
    return np.where(valid & (day <= end - start), start + day - 1.0, np.nan)


def _seconds(parts: pl.DataFrame) -> np.ndarray:
    clock = clock_seconds(*parts.select("hour", "minute", "second", "half").get_columns())
    hours, minutes = (parts[name].cast(pl.Float64).fill_null(0).to_numpy() for name in ("zone", "zone_minutes"))
    return np.nan_to_num(clock) - hours * 3600 - np.copysign(minutes, hours) * 60
