"""A table as it was given, in a file or in memory, before any column has a meaning."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, islice
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from nearwood.runtime.errors import InputError, listed
from nearwood.runtime.threads import spans
from nearwood.table.categories import MISSING, Level, as_level, category_key, possible_gaps, recoded
from nearwood.table.notation import Readings, looks_like_date, looks_like_number, written_dates, written_numbers
from nearwood.table.options import EVERY_COLUMN
from nearwood.table.schema import Column, date_text

UNNAMED = "unnamed "  # and the column's position, where the header leaves a name out
HEADERLESS = "column"  # and the position, where there is no header
_SAMPLED_VALUES = 200
_MOST_WORDS_EXAMINED = 1000

# "values" may be of any kind, and their spelling decides. A "category" was typed as one.
Stored = Literal["number", "date", "values", "category", "nested"]


class Parsed(NamedTuple):
    """A column's distinct values as numbers or dates."""

    readings: Readings
    strays: np.ndarray  # neither readable nor gaps
    gap_words: frozenset[str]


class Cells:
    """One column: numbers or days with NaN for a gap, or `distinct` values and each row's position among them."""

    def __init__(
        self,
        stored: Stored,
        pieces: np.ndarray | list[np.ndarray],
        distinct: list[Level] | None = None,
        are_integers: bool = False,
    ) -> None:
        """`pieces` are joined only on demand. `are_integers` marks integers that are stored as floats to allow gaps."""
        self.stored, self._distinct, self.are_integers = stored, distinct, are_integers
        self.pieces = pieces if isinstance(pieces, list) else [pieces]
        self.has_quantities = distinct is None
        self.order: list[Level] = []  # of categories that were typed as ordered
        self.are_durations = False  # typed as such, and held as days
        self._parsed: dict[tuple[str, tuple[str, ...]], Parsed] = {}
        self._extents: dict[tuple[str, ...], tuple[int, float]] = {}

    @property
    def array(self) -> np.ndarray:
        if len(self.pieces) > 1:
            self.pieces = [np.concatenate(self.pieces)]
        return self.pieces[0]

    def in_order(self, order: Iterable[Any]) -> "Cells":
        self.order = list(map(as_level, order))
        return self

    def __getitem__(self, rows: np.ndarray | slice) -> "Cells":
        return Cells(self.stored, self.array[rows], self._distinct, self.are_integers)

    @cached_property
    def factorized(self) -> tuple[list[Level], np.ndarray]:
        """The distinct values other than gaps, and each row's position among them or MISSING."""
        if self._distinct is not None:
            return self._distinct, self.array
        numbers, codes = np.unique(self.array, return_inverse=True)
        distinct = numbers[numbers == numbers].astype(np.int64 if self.are_integers else numbers.dtype).tolist()
        codes = np.where(codes < len(distinct), codes, MISSING)
        return [date_text(days, 6) for days in distinct] if self.stored == "date" else distinct, codes

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows have each distinct value."""
        distinct, codes = self.factorized
        return np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]

    def value(self, row: int) -> Level | None:
        for piece in self.pieces:
            if row < len(piece):
                break
            row -= len(piece)
        distinct, [code] = Cells(self.stored, piece[row : row + 1], self._distinct, self.are_integers).factorized
        return None if code == MISSING else distinct[code]

    def codes(self, column: Column, missing: Collection[str]) -> np.ndarray:
        """Each row's position among the column's levels, or MISSING or UNSEEN."""
        distinct, codes = self.factorized
        return recoded(codes, column.index.codes(distinct, missing))

    def quantities(self, kind: str, notation: str, missing: tuple[str, ...]) -> np.ndarray:
        """Each row's number or date. A stray is NaN."""
        if not self.has_quantities:
            return np.append(self.parsed(kind, missing).readings.values(notation), np.nan).take(self.array)
        if kind != self.stored:
            return np.full(len(self.array), np.nan)
        return self.array if kind == "date" else _without_markers(self.array, missing)

    def copy_quantities(self, kind: str, notation: str, missing: tuple[str, ...], out: np.ndarray) -> None:
        is_ready = self.stored == kind and not missing
        np.concatenate(self.pieces if is_ready else [self.quantities(kind, notation, missing)], out=out)

    def extent(self, missing: tuple[str, ...]) -> tuple[int, float]:
        """Of stored quantities: how many are not gaps, and their largest magnitude."""
        if missing not in self._extents:
            filled, largest = 0, 0.0
            for values in filter(len, [self.quantities(self.stored, "", missing)] if missing else self.pieces):
                low, high, filled = float(values.min()), float(values.max()), filled + len(values)
                if low != low:
                    filled -= int(np.count_nonzero(np.isnan(values)))
                    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
                largest = max(largest, -low, high)  # NaN, from a piece of gaps, never wins
            self._extents[missing] = filled, largest
        return self._extents[missing]

    def count_rows(self, marked: np.ndarray) -> int:
        """How many rows have a value that is `marked` in `parsed`."""
        return int(self.counts[marked].sum())

    def first_row(self, marked: np.ndarray) -> int:
        """The first row whose value is `marked` in `parsed`."""
        marked = np.append(marked, False)
        hits = ((span.start, marked[self.array[span]]) for span in spans(len(self.array), 1 << 14))
        return next(start + int(found.argmax()) for start, found in hits if found.any())

    def parsed(self, kind: str, missing: tuple[str, ...]) -> Parsed:
        if (kind, missing) not in self._parsed:
            self._parsed[kind, missing] = self._parse(kind, missing)
        return self._parsed[kind, missing]

    def _parse(self, kind: str, missing: tuple[str, ...]) -> Parsed:
        distinct, counts = self.factorized[0], self.counts
        found = Readings(*np.full((2, len(distinct)), np.nan))
        looks = looks_like_date if kind == "date" else looks_like_number
        has_numbers = not set(map(type, distinct)) <= {str}
        texts = [value if isinstance(value, str) else "" for value in distinct] if has_numbers else distinct
        if any(map(looks, islice(filter(None, texts), _SAMPLED_VALUES))):  # type: ignore[arg-type]
            found = written_dates(texts) if kind == "date" else written_numbers(texts, counts)  # type: ignore[arg-type]
        if has_numbers and kind == "number":
            typed = [at for at, value in enumerate(distinct) if not isinstance(value, str)]
            found.first[typed] = found.second[typed] = [_as_float(distinct[at]) for at in typed]
        unread = np.isnan(found.values())
        # Among very many words, one that occurs once makes no difference, whether or not it is a gap.
        suspects = unread if unread.sum() <= _MOST_WORDS_EXAMINED else unread & (counts > 1)
        is_gap = np.zeros(len(distinct), bool)
        if gaps := possible_gaps(list(compress(distinct, suspects.tolist())), missing):
            is_gap[:] = [value in gaps for value in distinct]
        words = frozenset(str(distinct[at]).strip() for at in np.flatnonzero(is_gap & (counts > 0)).tolist())
        is_gap |= counts == 0
        if missing:
            is_gap |= np.array([str(value).strip() in missing for value in distinct], bool)
        sides = (_without_markers(side, missing) if kind == "number" else side for side in found[:2])
        first, second = (np.where(is_gap, np.nan, side) for side in sides)
        return Parsed(found._replace(first=first, second=second), unread & ~is_gap, words)


def _as_float(number: Level) -> float:
    return float(number) if abs(number) < 2**1024 else np.inf  # type: ignore[arg-type]


def _without_markers(values: np.ndarray, missing: tuple[str, ...]) -> np.ndarray:
    """With gaps for the numbers that the user says stand for one, such as -999."""
    if not missing:
        return values
    markers = written_numbers(missing, np.ones(len(missing))).values()
    if values.dtype.kind == "f":
        markers = markers.astype(values.dtype)
    return np.where(np.isin(values, markers), np.nan, values)


@dataclass(frozen=True, eq=False)
class Source:
    names: tuple[str, ...]
    load: Callable[[int], Cells]  # by position
    places: np.ndarray | range  # where each row is, counted in `unit`s
    unit: str = "row"
    file: str = ""  # empty for a table in memory
    named: bool = True  # an array's columns are x0, x1, ... by position
    has_header: bool = True
    separator: str = ""
    declared: tuple[Column, ...] = ()  # by ARFF and the course's JSON
    target: str | None = None  # which they declare too
    weight: str | None = None  # the column that holds ARFF's instance weights
    remarks: tuple[str, ...] = ()  # what the reader skipped or chose
    matrix: np.ndarray | None = None  # all the columns, where they are one array of numbers
    written: Callable[[int], Any] | None = None  # a file's column as a Polars series, for copying into results
    # Of columns that the reader has already made numbers: the decimal mark that they showed, and their gaps' spellings.
    marks: Mapping[str, str] = field(default_factory=dict)
    gap_words: Mapping[str, frozenset[str]] = field(default_factory=dict)
    headings: Mapping[str, str] = field(default_factory=dict)  # the file's own spelling of names that were tidied
    _loaded: dict[str, Cells] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def cells(self, name: str) -> Cells:
        if name not in self._loaded:
            self._loaded[name] = self.load(self.positions[name])
        return self._loaded[name]

    def in_file(self, file: str) -> Self:
        named = replace(self, file=file)
        named._loaded.update(self._loaded)
        return named

    def holding_only(self, names: Collection[str]) -> Self:
        """A source that can load only these columns, so that the others' memory is freed."""
        loaded = {self.positions[name]: self.cells(name) for name in columns_among(names, self.names)}
        written = {at: self.written(at) for at in loaded} if self.written else {}
        return replace(self, load=loaded.__getitem__, written=written.__getitem__, matrix=None)

    def kept(self, rows: np.ndarray) -> Self:
        """The rows that a boolean mask selects."""
        places = np.asarray(self.places)[rows]
        written = (whole := self.written) and (lambda at: whole(at).filter(rows))
        return replace(
            self, load=lambda at: self.cells(self.names[at])[rows], places=places, matrix=None, written=written
        )

    def describe(self, row: int, name: str) -> str:
        """One cell, for a message."""
        value = self.cells(name).value(row)
        shown = "an empty cell" if value is None else repr(str(value)[:60])
        return f"{self.file}{': ' * bool(self.file)}{self.unit} {self.places[row]}, column {name!r}: {shown}"


def name_key(name: str) -> str:
    """What the spellings of one column's name share: `Bill Length`, `bill_length` and `bill.length`."""
    return re.sub(r"[\s_]+|(?<=[^\W\d])[.-]", "", category_key(name))


def matched_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """The table's name for each wanted column that it has, in any letter case or spacing."""
    wanted, present = list(wanted), set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        by_key: dict[str, list[str]] = {}
        for name in names:
            if name not in found:
                by_key.setdefault(name_key(name), []).append(name)
        for name in wanted:
            if name not in found and (alike := by_key.pop(name_key(name), None)):
                if len(alike) > 1:
                    raise InputError(f"{name!r} could be any of the columns {listed(alike)}; rename one")
                found[name] = alike[0]
    return found


def similar_names(name: str, names: Iterable[str]) -> list[str]:
    """The `names` that resemble `name`, closest first."""
    by_key, own = {name_key(known): known for known in names}, name_key(name)
    nearest = [by_key[key] for key in difflib.get_close_matches(own, by_key)]
    return nearest + [known for key, known in by_key.items() if own in key and known not in nearest]


def named_column(name: str, names: Sequence[str], option: str = "") -> str:
    """The column that the user means by `name`."""
    if found := matched_names([name], names):
        return found[name]
    nearest = similar_names(name, names)
    advice = f"did you mean {listed(nearest, 3)}?" if nearest else f"the columns are {listed(names, 12)}"
    raise InputError(f"there is no column {name!r}{f' for {option}' if option else ''}; {advice}")


def named_columns(given: Iterable[str], names: Sequence[str], option: str) -> set[str]:
    """The columns of an option, which may list several between commas."""
    if EVERY_COLUMN in (given := list(given)):
        return set(names)
    parts = [part for name in given for part in ([name] if matched_names([name], names) else name.split(","))]
    return {named_column(part, names, option) for part in parts if part.strip()}


def columns_among(given: Iterable[str], names: Sequence[str]) -> set[str]:
    """Like `named_columns`, but ignores names that this table lacks."""
    if EVERY_COLUMN in (given := list(given)):
        return set(names)
    return set(matched_names([part for name in given for part in (name, *name.split(","))], names).values())
