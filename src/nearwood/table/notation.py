"""Numbers and dates as people write them: 1,234.5 and 1.234,5, $5, (5), 5%, 5 kg, 12:30 and 1 Feb 2024.

Texts that differ only in their digits have one shape, such as `$9,999.99`. A pattern is matched once for each shape,
and the digits of all its texts are then read together.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from nearwood.runtime.threads import spans
from nearwood.table.options import DATE_ORDERS, DECIMAL_MARKS
from nearwood.table.schema import MICROSECONDS_A_DAY

NOTATIONS = {"number": DECIMAL_MARKS, "date": DATE_ORDERS}

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR)"
# Without a space only well-known units count, or seat 12A and a 4G network would be numbers.
_UNIT = r"%|°[CF]?|[mckµμ]?[mgl]|lbs?|oz|ft|m?s|min|h|[KMGT]B| [A-Za-zµμ°][A-Za-z/.]{0,11}[23²³]?"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<inner>[-(])?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,]|[ '][0-9]{3})*+)(?:[eE](?P<exponent>[-+]?[0-9]{1,4}))?"
    rf"(?(before)(?: ?(?P<multiple>[kKMB]|[bm]n|m))?)(?: ?(?P<after>{_CURRENCY})| ??(?P<unit>{_UNIT}))?(?P<close>[-)])?"
)
_MULTIPLES = {"k": 3, "m": 6, "b": 9}
_WITH_POINT = re.compile(r"(9*|9{1,3}(?:[, ']999)+|99?(?:,99)+,999)(?:\.(9*))?")
_WITH_COMMA = re.compile(r"(9*|9{1,3}(?:[. ']999)+)(?:,(9+))?")
_TIME = r"(?P<hour>\d{1,3}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?"
_CLOCK = re.compile(_TIME, re.IGNORECASE)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?:(?P<b>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ] ?)?(?P<c>\d{1,4})"
    rf"(?:(?:t|,? +){_TIME} ?(?:z|utc|gmt)?(?:(?P<zone_sign>[-+])(?P<zone>\d\d):?(?P<zone_minutes>\d\d)?)?)?",
    re.IGNORECASE | re.ASCII,
)
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:end]: number for number, name in enumerate(_MONTHS.split(), 1) for end in (3, 4, 9)}
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
# The digit of a unit such as m2 belongs to the shape, so it is hidden as a superscript.
_POWER_OF_A_UNIT = re.compile(r"(?<=\d [A-Za-z/.]{1})[23]$|(?<=[a-z/][a-z])[23]$")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_LONGEST = 80
_TEXTS_AT_ONCE = 1 << 16
_ZERO, _NINE = ord("0"), ord("9")


class Readings(NamedTuple):
    """`1,234` is 1234 in the first notation and 1.234 in the second. NaN marks what a notation cannot read."""

    first: np.ndarray
    second: np.ndarray  # the very array `first` where the notation makes no difference
    unit: str = ""
    is_clock: bool = False

    def values(self, notation: str = "") -> np.ndarray:
        """The values in `notation`, falling back on the other notation for cells that only it can read."""
        if self.second is self.first:
            return self.first
        chosen, other = (self.second, self.first) if notation in (DECIMAL_MARKS[1], DATE_ORDERS[1]) else self[:2]
        return np.where(np.isnan(chosen), other, chosen)


def looks_like_number(text: str) -> bool:
    text = _tidied(text)
    return bool(_AMOUNT.fullmatch(text) or _CLOCK.fullmatch(text))


def looks_like_date(text: str) -> bool:
    found = _DATE.fullmatch(_tidied(text).lower())
    if not found or not all(part.isdigit() or part in _MONTH_NUMBERS for part in (found["a"], found["b"] or "0")):
        return False
    return bool(found["b"]) or (found["mark"] != "." and 4 in (len(found["a"]), len(found["c"])))


def written_numbers(texts: Sequence[str], counts: np.ndarray) -> Readings:
    """Each text as a number. Those in another unit than most of the `counts` cells are left unread."""
    point, comma, clock = np.full((3, len(texts)), np.nan)
    units, infinite = np.full(len(texts), "", object), np.zeros(len(texts), bool)
    for shape, rows, letters in _shapes(texts):
        if found := _AMOUNT.fullmatch(shape):
            point[rows], comma[rows] = (_amounts(found, letters, form) for form in (_WITH_POINT, _WITH_COMMA))
            unit = found["unit"] or found["before"] or found["after"] or ""
            units[rows] = unicodedata.normalize("NFKC", unit).strip()
        elif found := _CLOCK.fullmatch(shape):
            clock[rows] = _seconds(found, letters) / 86_400  # as a spreadsheet counts a time
        elif _INFINITY.fullmatch(shape):
            infinite[rows] = True
    size = np.abs(np.fmin(point, comma))
    if counts[~np.isnan(clock)].sum() > counts[~np.isnan(size)].sum():
        return Readings(clock, clock, is_clock=True)
    unit, fits = _common_unit(units, size, counts)
    point, comma = (np.where(infinite, np.inf, np.where(fits, values, np.nan)) for values in (point, comma))
    return Readings(point, comma, unit)


def written_dates(texts: Sequence[str]) -> Readings:
    """Each text as days since 1970, day first and month first. A time with a zone is moved to UTC."""
    days = np.full((2, len(texts)), np.nan)
    for shape, rows, letters in _shapes(texts):
        if found := _DATE.fullmatch(shape):
            offset = _field(found, letters, "zone") * 3600 + _field(found, letters, "zone_minutes") * 60
            seconds = _seconds(found, letters, 24) + (offset if found["zone_sign"] == "-" else -offset)
            microseconds = np.array(_calendar_days(found, letters)) * MICROSECONDS_A_DAY + np.round(seconds * 1e6)
            days[:, rows] = microseconds / MICROSECONDS_A_DAY
    return Readings(days[0], days[1])


def _tidied(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)
    text = text.replace("\0", "").strip()
    if text[-2:-1].isalpha() and text.endswith(("2", "3")):
        text = _POWER_OF_A_UNIT.sub(lambda power: "²³"[int(power[0]) - 2], text)
    return text if len(text) <= _LONGEST else ""


def _shapes(texts: Sequence[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each shape, the positions of its texts, and their code points as a matrix with a row for each text."""
    for span in spans(len(texts), _TEXTS_AT_ONCE):
        block = np.array(list(map(_tidied, texts[span])))
        letters = block.view(np.uint32).reshape(len(block), -1)
        shapes = np.where(letters - np.uint32(_ZERO) < 10, np.uint32(_NINE), letters).view(block.dtype).ravel().tolist()
        numbers = {shape: number for number, shape in enumerate(dict.fromkeys(shapes))}
        shape_of = np.fromiter(map(numbers.__getitem__, shapes), np.intp, len(shapes))
        order, sizes = np.argsort(shape_of, kind="stable"), np.bincount(shape_of).tolist()
        for shape, size, end in zip(numbers, sizes, np.cumsum(sizes).tolist(), strict=True):
            rows = order[end - size : end]
            yield shape, span.start + rows, letters[rows]


def _text(letters: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(letters, np.uint8).view(f"S{letters.shape[1]}").ravel()


def _field(found: re.Match[str], letters: np.ndarray, name: str) -> np.ndarray:
    """The number in one group of the pattern: 0 where the group is absent, and a month's number for its name."""
    word = found[name] or ""
    if not word or word.isalpha():
        return np.full(len(letters), _MONTH_NUMBERS.get(word.lower(), np.nan) if word else 0.0)
    own = letters[:, slice(*found.span(name))]
    return (own - _ZERO) @ 10.0 ** np.arange(len(word))[::-1] if word.isdigit() else _text(own).astype(np.float64)


def _amounts(found: re.Match[str], letters: np.ndarray, form: re.Pattern[str]) -> np.ndarray | float:
    is_bracketed = bool(found["open"]) or found["inner"] == "("
    if not (parts := form.fullmatch(found["digits"])) or is_bracketed != (found["close"] == ")"):
        return np.nan
    digits = letters[:, [at for at in range(*found.span("digits")) if found.string[at] == "9"]]
    # Shifting the exponent makes 12.3% the same float as 0.123.
    shift = _MULTIPLES.get((found["multiple"] or " ")[0].lower(), 0) - 2 * (found["unit"] == "%") - len(parts[2] or "")
    power = _field(found, letters, "exponent").astype(int) + shift if found["exponent"] else np.array(shift)
    sizes = np.strings.add(_text(digits), np.strings.add(b"e", power.astype("S8"))).astype(np.float64)
    if parts[1].strip("9"):  # 0,123 has no thousands
        sizes[digits[:, 0] == _ZERO] = np.nan
    return -sizes if is_bracketed or "-" in found.group("sign", "inner", "close") else sizes


def _common_unit(units: np.ndarray, size: np.ndarray, counts: np.ndarray) -> tuple[str, np.ndarray]:
    """The unit of most cells, and which values are in it. A currency sign may be left off; so may any unit of zero."""
    cells = Counter({unit: counts[(units == unit) & (size > 0)].sum() for unit, _ in Counter(units).most_common(50)})
    ranked = sorted(cells, key=lambda unit: (-cells[unit], unit))
    if re.fullmatch(_CURRENCY, unit := next(filter(None, ranked[:2]), "")):
        return unit, (units == unit) | (units == "")
    return ranked[0], (units == ranked[0]) | (size == 0)


def _seconds(found: re.Match[str], letters: np.ndarray, most_hours: int = 999) -> np.ndarray:
    hours, minutes, seconds = (_field(found, letters, name) for name in ("hour", "minute", "second"))
    is_valid = (hours <= most_hours) & (minutes < 60) & (seconds < 61)
    if found["half"]:
        hours = hours % 12 + 12 * (found["half"].lower() == "p")
    return np.where(is_valid, hours * 3600 + minutes * 60 + seconds, np.nan)


def _calendar_days(found: re.Match[str], letters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Days since 1970, read with the day first and with the month first."""
    a, b, c = (_field(found, letters, name) for name in "abc")
    a_digits, b_digits, c_digits = ((found[name] or "").count("9") for name in "abc")
    dotted, nothing = found["mark"] == ".", np.full(len(letters), np.nan)
    if not found["b"]:
        year, month = (a, c) if (a_digits, c_digits) == (4, 2) else (c, a) if c_digits == 4 else (nothing, a)
        return (nothing, nothing) if dotted else (days := _days(year, month, np.ones(len(letters))), days)
    if a_digits == 4:
        return (days := _days(a, b, c)), days
    is_named = not (a_digits and b_digits)
    # Version 1.2.10 is no date, and neither is 10 11 12.
    is_short = c_digits == 2 and (is_named or found["mark"] in "-/" or (dotted and a_digits == b_digits == 2))
    year = c if c_digits == 4 else c + np.where(c < 69, 2000, 1900) if is_short else nothing
    day_first, month_first = _days(year, b, a) if a_digits else nothing, _days(year, a, b) if b_digits else nothing
    if is_named or dotted:
        day_first = month_first = np.where(np.isnan(day_first), month_first, day_first)
    return day_first, month_first


def _days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    def ordinal(key: int) -> float:
        try:
            return date(key // 10**8, key // 10**4 % 10**4, key % 10**4).toordinal() if key >= 10**11 else np.nan
        except ValueError:
            return np.nan

    keys, positions = np.unique(np.nan_to_num(year * 1e8 + month * 1e4 + day).astype(np.int64), return_inverse=True)
    return np.array(list(map(ordinal, keys.tolist())), np.float64)[positions] - date(1970, 1, 1).toordinal()
