"""What text means as a category: which spellings are gaps, which are one level, and which level a value finds."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

Level = str | int | float | bool

# Category codes other than a level's position.
MISSING = -1
UNSEEN = -2
_OTHER_CODES = np.array([UNSEEN, MISSING])

# These are gaps in any column.
_GAPS = frozenset({"", "?", "nan", "-nan", "null", "\\n", "<na>", "nat", "<null>", "(null)", "(blank)", "#n/a n/a"})
_SPREADSHEET_ERROR = re.compile(r"#(n/a|na|nv|n/d|#+|[^\W\d]+(/0)?[!?]|getting_data)|err:\d+|-?1\.#(ind|qnan)")
# These are gaps among numbers. Among words they may be values: North America, no garage, a minus strand.
_NOT_AVAILABLE = frozenset({"na", "n/a", "n.a.", "n.a", "n/d", "n.d."})
_GAP_WORDS = _NOT_AVAILABLE | {"none", "nil", "missing", "unknown", "not available", "undefined", "k.a."}
_GAP_MARKS = frozenset({"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "??", "*", "**", "***"})
_ALL_GAPS = _GAPS | _GAP_WORDS | _GAP_MARKS
# A doubtful label such as NA is a class once it has this share of the rows, whatever the other columns say.
_SHARE_OF_A_CLASS = 0.1

_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b"))
# Libraries print one number, interval or moment with more or fewer zeros: 1.0, (0.0, 5.0], 2024-02-01 00:00:00.
_PRINTED_VALUE = re.compile(r"-?\d+\.0+|[(\[].*[)\]]|\d{4}-\d\d-\d\d .*")
_IDLE_ZEROS = re.compile(r" 00:00:00(\.0+)?$|(?<=\d)\.0+(?!\d)")
_TIDY_WORDS = re.compile(r"[A-Za-z][!-~]*+(?: [!-~]++)*+(?<![.])")
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def as_level(value: Any) -> Level:
    """Text and numbers stay as they are; any other value becomes its `str`."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def sorted_levels(values: Iterable[Level]) -> tuple[Level, ...]:
    """Numbers, then text. Sorting keeps codes independent of the order of the rows."""
    values = list(values)
    texts = [value for value in values if isinstance(value, str)]
    return (*sorted(value for value in values if not isinstance(value, str)), *sorted(texts))


def in_class_order(values: Collection[Level]) -> list[Level]:
    """Text is sorted as numbers if it all spells numbers, so that class "2" comes before class "10"."""
    ordered = sorted_levels(values)
    numbers = {value: _number(str(value)) for value in ordered}
    return list(ordered) if None in numbers.values() else sorted(ordered, key=lambda value: numbers[value] or 0)


def recoded(codes: np.ndarray, new_codes: np.ndarray) -> np.ndarray:
    """`new_codes[codes]`, with MISSING and UNSEEN left as they are."""
    return np.concatenate([new_codes, _OTHER_CODES], dtype=np.int32, casting="unsafe").take(codes)


def cleaned(text: str) -> str:
    """Without stray spaces, and with accents in their composed form."""
    is_plain = text.isascii() and "\0" not in text
    return (text if is_plain else unicodedata.normalize("NFC", text.translate(_INVISIBLE))).strip()


def folded(value: Level) -> str:
    """A spelling that ignores letter case, spacing and the difference between 1 and 1.0."""
    if isinstance(value, float) and math.isfinite(value) and value.is_integer():
        value = int(value)
    return " ".join(str(value).split()).casefold()


def category_key(value: Level) -> str:
    """What the spellings of one category share: `Red `, `red.` and `RED`, or `1` and `1.0`."""
    if isinstance(value, str) and value.isascii() and (value.isalnum() or _TIDY_WORDS.fullmatch(value)):
        return value.lower()
    key = folded(unicodedata.normalize("NFKC", cleaned(value)) if isinstance(value, str) else value)
    return _IDLE_ZEROS.sub("", key) if _PRINTED_VALUE.fullmatch(key) else key.rstrip(".") or key


def is_always_gap(value: Level, missing: Collection[str] = ()) -> bool:
    """`missing` holds the user's own spellings of a gap."""
    if not isinstance(value, str):
        return bool(missing) and not isinstance(value, bool) and value in map(_number, missing)
    text = cleaned(value)
    lower = text.lower()
    is_name = text in ("Nan", "Nat")
    return (lower in _GAPS and not is_name) or text in missing or bool(_SPREADSHEET_ERROR.fullmatch(lower))


def may_be_gap(value: Level, missing: Collection[str] = ()) -> bool:
    """Whether it would be a gap among numbers."""
    return cleaned(str(value)).lower() in _ALL_GAPS or is_always_gap(value, missing)


def possible_gaps(values: Collection[Level], missing: Collection[str] = ()) -> set[Level]:
    """The values that `may_be_gap`. Plain ASCII values are checked in bulk, which is faster on a long list."""
    texts = list(map(str, values))
    lines = "\n".join(texts).lower()
    if (
        missing
        or not lines.isascii()
        or "#" in lines
        or "err:" in lines
        or "\0" in lines
        or lines.count("\n") >= len(texts)
    ):
        return {value for value in values if may_be_gap(value, missing)}
    found = _ALL_GAPS.intersection(map(str.strip, lines.split("\n")))
    return (
        {value for value, text in zip(values, texts, strict=True) if text.strip().lower() in found} if found else set()
    )


def without_gaps(
    counts: Mapping[Level, int], table_gaps: Collection[str], missing: Collection[str], are_labels: bool
) -> dict[Level, int]:
    """The values of a training column, less its gaps. `table_gaps` is how the table spells a gap among its numbers."""
    present, doubtful = dict(counts), possible_gaps(counts, missing)
    for value in [value for value in doubtful if is_always_gap(value, missing)]:
        doubtful.remove(value)
        del present[value]
    if not doubtful:
        return present
    sure, total = [cleaned(str(value)) for value in present if value not in doubtful], sum(present.values())
    among_numbers = len(sure) > 1 and all(_number(text) is not None and not re.match(r"0\d", text) for text in sure)
    among_codes = all(text.isalpha() and text.isupper() and 2 <= len(text) <= 5 for text in sure)

    def is_gap(text: str, count: int) -> bool:
        says_not_available = text.lower() in _NOT_AVAILABLE and text != "Na"
        if are_labels:
            is_rare = count < _SHARE_OF_A_CLASS * total
            return (among_numbers and (says_not_available or is_rare)) or (is_rare and text in table_gaps)
        return text in table_gaps or (says_not_available and not (among_codes and text == "NA"))

    return {value: n for value, n in present.items() if value not in doubtful or not is_gap(str(value).strip(), n)}


def chosen_spellings(counts: Mapping[Level, int]) -> tuple[list[Level], list[tuple[Level, Level]]]:
    """One spelling for each category, its commonest, and the pairs (other spelling, chosen one)."""
    if len(set(map(category_key, counts))) == len(counts):
        return [cleaned(value) if isinstance(value, str) else value for value in counts], []
    groups: defaultdict[str, dict[Level, int]] = defaultdict(dict)
    for value, count in counts.items():
        spellings, spelling = groups[category_key(value)], cleaned(value) if isinstance(value, str) else value
        spellings[spelling] = spellings.get(spelling, 0) + count
    chosen, joined = [], []
    for key, spellings in groups.items():
        commonest, *others = sorted(spellings, key=lambda value: (-spellings[value], str(value)))
        chosen.append(commonest)
        for other in others:
            # The letters a and A, or the genotypes aa and Aa, differ on purpose; a rare spelling is a slip.
            if len(key) <= 2 and str(other).isalpha() and 4 * spellings[other] >= spellings[commonest]:
                chosen.append(other)
            else:
                joined.append((other, commonest))
    return chosen, sorted(joined, key=str)


class LevelIndex:
    """Finds values among known levels. Every file, dataframe, label and option is matched here."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._levels = levels
        self._exact = {level: code for code, level in enumerate(levels)}

    def codes(self, values: Sequence[Level], missing: Collection[str] = ()) -> np.ndarray:
        """Each value's position among the levels, or MISSING or UNSEEN."""
        exact = self._exact
        return np.array([exact[value] if value in exact else self._code(value, missing) for value in values], np.int32)

    def _code(self, value: Level, missing: Collection[str]) -> int:
        if isinstance(value, str) and cleaned(value) in self._exact:
            return self._exact[cleaned(value)]
        if is_always_gap(value, missing):
            return MISSING
        if (key := category_key(value)) in self._by_key:
            return self._by_key[key]
        if may_be_gap(value):
            return MISSING
        return UNSEEN if (number := _number(_TRUTH.get(key, key))) is None else self._by_number.get(number, UNSEEN)

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {category_key(level): code for level, code in reversed(self._exact.items())}

    @cached_property
    def _by_number(self) -> dict[float, int]:
        """A spreadsheet turns 007 into 7 and true into 1. The number decides where only one level has it."""
        numbers = [_number(_TRUTH.get(key, key)) for key in map(category_key, self._levels)]
        holders = Counter(numbers)
        return {number: code for code, number in enumerate(numbers) if number is not None and holders[number] == 1}


def _number(text: str) -> float | None:
    """A short plain number. Longer ones could differ beyond a float's digits."""
    digits = text.strip().removeprefix("-").replace(".", "", 1)
    return float(text) if digits.isascii() and digits.isdigit() and len(digits) <= 15 else None
