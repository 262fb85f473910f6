"""Recognising row counters, identifiers and free text, which say nothing about a new row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np

from nearwood.table.categories import Level
from nearwood.table.source import UNNAMED

ROW_COUNTER, IDENTIFIER, FREE_TEXT = "row counter", "identifier", "free text"

_INDEX_NAME = re.compile(rf"(?i)unnamed: 0(\.\d)?|{UNNAMED}1|__index_level_\d+__|row[ _.]?(names?|id|no|num|number)|#")
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(u?u?id|[cpst]id|guid|index|idx|key|nr|no\.?|serial)|id[\W_].*|row|obs)|.*[a-z](Id|ID)"
)
_OWNER_NAME = re.compile(
    r"(?i)(customer|client|patient|subject|participant|user|member|person|account|e-?mail)([ _.]?(number|num|code))?"
)
_CODE_NAME = re.compile(r"(?i)(.*[\W_])?(zip|zip[ _]?code|post(al)?[ _]?code|plz)")
_TIME_NAME = re.compile(r"(?i)(.*[\W_])?(year|yr|age|month|week|day|hour|time|date)s?([\W_].*)?")

_FEWEST_ROWS = 10  # below this, only a name shows an identifier
_FEWEST_VALUES = 20
_VALUES_GLANCED_AT = 64


@dataclass(frozen=True)
class WholeNumbers:
    """Enough about a column of whole numbers to tell whether it counts rows."""

    rows: int
    distinct: int  # an upper bound; exact within one part unless it is under half of the rows
    low: float
    high: float
    first: float
    last: float
    steps: int  # rows that are one more than the row before
    rises: int

    def __add__(self, later: "WholeNumbers") -> "WholeNumbers":
        low, high = min(self.low, later.low), max(self.high, later.high)
        return WholeNumbers(
            self.rows + later.rows,
            int(min(self.distinct + later.distinct, high - low + 1)),
            low,
            high,
            self.first,
            later.last,
            self.steps + later.steps + (later.first == self.last + 1),
            self.rises + later.rises + (later.first > self.last),
        )


def whole_numbers(values: np.ndarray) -> WholeNumbers | None:
    """Summarise `values` if they are all whole, else return None. They must not all be gaps."""
    values = values.astype(np.float64, copy=False)
    if (gaps := np.isnan(values)).any():
        values = values[~gaps]
    low, high = float(values.min()), float(values.max())
    if max(-low, high) > 1e30 or (values != np.floor(values)).any():
        return None
    rows, span, changes = len(values), high - low + 1, np.diff(values)
    distinct = int(span) if 2 * span < rows else len(np.unique(values))
    steps, rises = int(np.count_nonzero(changes == 1)), int(np.count_nonzero(changes > 0))
    return WholeNumbers(rows, distinct, low, high, float(values[0]), float(values[-1]), steps, rises)


def may_count_rows(name: str, values: np.ndarray) -> bool:
    """A quick look at the name and the first values, which spares most columns the whole of `whole_numbers`."""
    if is_identifier_name(name) or is_code_name(name):
        return True
    first = values[:_VALUES_GLANCED_AT].tolist()
    if any(value % 1 > 0 for value in first):
        return False
    # A counter rises through its first values, or else it is shuffled and none of them repeats.
    rises, more = sum(a < b for a, b in pairwise(first)), np.sort(values[: 16 * _VALUES_GLANCED_AT])
    return (
        rises >= 0.8 * (len(first) - 1) or any(value >= 2**53 for value in first) or not (more[1:] == more[:-1]).any()
    )


def is_code_name(name: str) -> bool:
    return bool(_CODE_NAME.fullmatch(name))


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name)) or "stamp" in name.lower()


def is_identifier_name(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name) or _ID_NAME.fullmatch(name))


def is_entity_name(name: str) -> bool:
    """Whether the name suggests an entity that rows belong to, such as a customer or a patient."""
    is_named_so = _OWNER_NAME.fullmatch(name) or (_ID_NAME.fullmatch(name) and "id" in name.lower().replace("idx", ""))
    return bool(is_named_so) and not _INDEX_NAME.fullmatch(name)


def reason_for_numbers(name: str, numbers: WholeNumbers) -> str | None:
    """The reason to set aside a column of whole numbers, or None. It allows for a file that was pasted in twice."""
    rows, distinct, span = numbers.rows, numbers.distinct, numbers.high - numbers.low + 1
    counts_up = numbers.steps >= 0.9 * (rows - 1) and 2 * distinct >= rows
    if _INDEX_NAME.fullmatch(name):
        return ROW_COUNTER
    if _ID_NAME.fullmatch(name) and rows > 2:
        is_surely_named = name.lower().endswith("id")  # unlike a heat index
        if distinct < _FEWEST_VALUES:
            is_mostly_distinct = is_surely_named and distinct == rows
        else:
            is_mostly_distinct = distinct >= (0.5 if is_surely_named else 0.98) * rows
        if counts_up or is_mostly_distinct:
            return ROW_COUNTER if counts_up else IDENTIFIER
    if distinct < _FEWEST_ROWS or _TIME_NAME.fullmatch(name) or 1800 <= numbers.low <= numbers.high <= 2100:
        return None
    if counts_up and (distinct >= _FEWEST_VALUES or (numbers.low in (0, 1) and span == distinct)):
        return ROW_COUNTER
    is_shuffled = distinct == rows == span and rows >= _FEWEST_VALUES and numbers.low in (0, 1)
    is_filtered = numbers.rises == rows - 1 and rows >= 50 and span <= 2 * rows
    return ROW_COUNTER if is_shuffled or is_filtered else None


def reason_for_text(name: str, counts: Mapping[Level, int]) -> str | None:
    """The reason to set aside a column of text whose values would seldom recur, or None."""
    distinct, rows = len(counts), sum(counts.values())
    if is_identifier_name(name) and distinct > 2 and (distinct == rows or 2 * distinct >= max(rows, _FEWEST_VALUES)):
        return IDENTIFIER
    if distinct < _FEWEST_ROWS or (distinct < _FEWEST_VALUES and distinct < rows):
        return None
    sample = list(islice(counts, 100))
    is_prose = sum(len(str(text).split()) for text in sample) >= 5 * len(sample)
    if is_prose and 5 * distinct > rows:
        return FREE_TEXT
    rare = list(counts.values()).count(1)
    return IDENTIFIER if 2 * distinct > rows and 2 * rare > distinct else None
