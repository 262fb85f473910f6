"""What each column of a source holds, in a form that adds up over the parts of one table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from nearwood.runtime.errors import InputError, listed, naming
from nearwood.table.categories import Level
from nearwood.table.identifiers import WholeNumbers, is_code_name, may_count_rows, whole_numbers
from nearwood.table.notation import NOTATIONS
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.schema import Column
from nearwood.table.source import Cells, Source, matched_names, named_column, named_columns

DECLARED = "\0declared"  # as a target: the label that the file itself declares
# A part lists the values of a column of numbers in case another part shows them to be categories, up to this many.
_MOST_NUMBERS_LISTED = 10_000
_CLEAR_MAJORITY = 10
_AMBIGUITIES = {
    "number": ("could have a decimal mark or a thousands separator", "--decimal . or --decimal ,"),
    "date": ("could have the day or the month first", "--date-order dmy or --date-order mdy"),
}


@dataclass(frozen=True)
class Evidence:
    """What reading a column as one kind, "number" or "date", shows. The strings describe the first such cell."""

    kind: str
    readable: int = 0
    strays: int = 0
    stray: str = ""
    infinite: str = ""
    ambiguous: str = ""
    votes: tuple[int, int] = (0, 0)  # the cells that only the first notation reads, and only the second
    usual: str = ""  # the notation that tables like this one have, if they have one
    units: frozenset[str] = frozenset()
    largest: float = 0.0  # magnitude

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.kind,
            self.readable + other.readable,
            self.strays + other.strays,
            self.stray or other.stray,
            self.infinite or other.infinite,
            self.ambiguous or other.ambiguous,
            (self.votes[0] + other.votes[0], self.votes[1] + other.votes[1]),
            self.usual or other.usual,
            self.units | other.units,
            max(self.largest, other.largest),
        )

    @property
    def shown(self) -> str:
        """The notation that the cells show, or "" where they show none or disagree."""
        sides = zip(NOTATIONS[self.kind], self.votes, reversed(self.votes), strict=True)
        return next((notation for notation, own, other in sides if own > _CLEAR_MAJORITY * other), "")

    def notation(self, told: str | None, likely: str | None, in_file: bool) -> str:
        """The column's own cells come first, then the user's word, then what is `likely` on other grounds."""
        if self.infinite:
            remedy = (
                "correct it, or make it a gap with --missing" if in_file else "use a finite number, or NaN for a gap"
            )
            raise InputError(f"{self.infinite.rpartition(': ')[0]} is infinity; {remedy}")
        if self.shown or not self.ambiguous:
            return self.shown
        if settled := told or ("" if any(self.votes) else likely or self.usual):
            return settled
        doubt, options = _AMBIGUITIES[self.kind]
        remedy = f"give {options}" if in_file else f"convert the column to {self.kind}s first"
        raise InputError(f"{self.ambiguous} {doubt}; {remedy}")


def evidence_of(source: Source, name: str, kind: str, missing: tuple[str, ...]) -> Evidence:
    cells = source.cells(name)
    if cells.has_quantities:
        return _stored_evidence(source, name, kind, missing)
    readings, strays, _ = cells.parsed(kind, missing)
    (first, second, unit), values = readings, readings.values()

    def first_cell(marked: np.ndarray) -> str:
        return source.describe(cells.first_row(marked), name) if marked.any() else ""

    is_finite = np.isfinite(values)
    differ, usual = (first < second) | (first > second), ""
    if kind == "number" and differ.any():
        has_point = "." in str(cells.value(cells.first_row(differ)))
        if has_point and source.separator != ";":
            usual = "."
        elif ((first == second) & (np.abs(values) >= 100) & (np.abs(values) < 1000)).any():
            usual = "," if has_point else "."  # beside a bare 950, the mark in 1,234 groups thousands
    return Evidence(
        kind,
        readable=cells.tally(~np.isnan(values)),
        strays=cells.tally(strays),
        stray=first_cell(strays),
        infinite=first_cell(np.isinf(values)),
        ambiguous=first_cell(differ),
        votes=(cells.tally(np.isnan(second) & is_finite), cells.tally(np.isnan(first) & is_finite)),
        usual=usual,
        units=frozenset([unit] if unit else []),
        largest=float(np.abs(values[is_finite]).max(initial=0)),
    )


def _stored_evidence(source: Source, name: str, kind: str, missing: tuple[str, ...]) -> Evidence:
    cells = source.cells(name)
    values = cells.quantities(cells.stored, "", missing)
    if not (filled := len(values) - (int(np.count_nonzero(np.isnan(values))) if values.dtype.kind == "f" else 0)):
        return Evidence(kind)
    if kind != cells.stored:
        return Evidence(kind, strays=filled, stray=source.describe(int(np.isnan(values).argmin()), name))
    largest = max(-float(np.fmin.reduce(values)), float(np.fmax.reduce(values)))
    infinite = source.describe(int(np.isinf(values).argmax()), name) if largest == np.inf else ""
    return Evidence(kind, filled, infinite=infinite, largest=largest)


def common_notations(columns: Iterable[Evidence]) -> dict[str, str]:
    """For each kind, the notation that some of these columns show and none contradicts."""
    shown = {(column.kind, column.shown) for column in columns if any(column.votes)}
    kinds = [kind for kind, _ in shown]
    return {kind: notation for kind, notation in shown if kinds.count(kind) == 1}


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    numbers: Evidence
    dates: Evidence
    counts: dict[Level, int] | None  # None where it is plainly numbers or dates
    whole: WholeNumbers | None  # where it holds nothing else, and that could matter
    is_category: bool = False  # by its type, or by zeros that only a code would have
    is_nested: bool = False
    gap_words: frozenset[str] = frozenset()

    @property
    def filled(self) -> int:
        return max(kind.readable + kind.strays for kind in (self.numbers, self.dates))

    @property
    def likelier(self) -> Evidence:
        return max(self.numbers, self.dates, key=lambda evidence: evidence.readable)

    @property
    def lacks_its_values(self) -> bool:
        return self.counts is None and bool(self.is_category or (self.numbers.strays and self.dates.strays))

    def __add__(self, other: "ColumnProfile") -> "ColumnProfile":
        counts = None
        if self.counts is not None and other.counts is not None:
            (counts := Counter(self.counts)).update(other.counts)
        filled = [part for part in (self, other) if part.filled] or [self]
        wholes = [part.whole for part in filled if part.whole]
        return ColumnProfile(
            self.numbers + other.numbers,
            self.dates + other.dates,
            counts,
            reduce(WholeNumbers.__add__, wholes) if len(wholes) == len(filled) else None,
            any(part.is_category for part in filled),
            self.is_nested or other.is_nested,
            self.gap_words | other.gap_words,
        )


@dataclass(frozen=True, eq=False)
class Profile:
    file: str  # empty for a table in memory
    named: bool
    rows: int
    target: str | None
    columns: dict[str, ColumnProfile | None]  # None for a column that the user ignores
    declared: tuple[Column, ...]


def profile_of(
    source: Source, target: str | None = None, options: ReadOptions = DEFAULTS, mergeable: bool = False
) -> Profile:
    """A `mergeable` profile also lists numbers, in case another part shows them to be categories."""
    with naming(source.file):
        target = target_column(source, target)
        ignored = named_columns(options.ignore, source.names, "--ignore") - {target}
        listed_anyway = named_columns(options.categorical, source.names, "--categorical") | {target}
        listed_anyway |= {column.name for column in source.declared if column.is_categorical}
    columns = {
        name: None if name in ignored else column_profile(source, name, options, name in listed_anyway, mergeable)
        for name in source.names
    }
    return Profile(source.file, source.named, len(source), target, columns, source.declared)


def target_column(source: Source, target: str | None) -> str | None:
    if target != DECLARED:
        return None if target is None else named_column(target, source.names, "--target")
    if not source.declared or source.declared[-1].name != source.names[-1] or not source.declared[-1].is_categorical:
        raise InputError(f"give --target, the column to predict; the columns are {listed(source.names, 12)}")
    return source.names[-1]


def merged_profile(parts: Sequence[Profile]) -> Profile:
    """The profile of the parts' rows, one part after another."""
    if len(parts) == 1:
        return parts[0]
    # By halves, or a long list of values would be merged again for every part.
    first, second = merged_profile(parts[: len(parts) // 2]), merged_profile(parts[len(parts) // 2 :])
    names = matched_names(first.columns, list(second.columns))
    if odd := [*(first.columns.keys() - names.keys()), *(second.columns.keys() - set(names.values()))]:
        raise InputError(f"{second.file} and {first.file} differ in the columns {listed(sorted(odd))}")
    own: dict[str, Any] = first.columns
    columns = {name: column and column + second.columns[names[name]] for name, column in own.items()}
    return replace(first, rows=first.rows + second.rows, columns=columns)


def column_profile(
    source: Source, name: str, options: ReadOptions, is_listed: bool, mergeable: bool = False
) -> ColumnProfile:
    cells, missing = source.cells(name), options.missing
    numbers, dates = (evidence_of(source, name, kind, missing) for kind in NOTATIONS)
    whole, is_category = None, cells.stored == "category"
    if numbers.readable and not numbers.strays and not numbers.units:
        values = cells.quantities("number", "", missing)
        if is_listed or not cells.has_quantities or may_count_rows(name, values):
            whole = whole_numbers(values)
        is_category |= whole is not None and not cells.has_quantities and _are_codes(cells, bool(source.file))
    is_plain = not is_category and any(one.readable and not one.strays for one in (numbers, dates))
    is_listed = is_listed or not is_plain or (whole is not None and is_code_name(name))
    counts = None
    if is_listed or (mergeable and _has_few_values(cells)):
        counts = {
            value: count for value, count in zip(cells.factorized[0], cells.counts.tolist(), strict=True) if count
        }
    gap_words = frozenset() if cells.has_quantities else cells.parsed("number", missing).gap_words
    return ColumnProfile(numbers, dates, counts, whole, is_category, cells.stored == "nested", gap_words)


def _has_few_values(cells: Cells) -> bool:
    return all(len(part.factorized[0]) <= _MOST_NUMBERS_LISTED for part in (cells[: 2 * _MOST_NUMBERS_LISTED], cells))


def _are_codes(cells: Cells, in_file: bool) -> bool:
    """Of whole numbers as text. 007 and 02134 are codes, and a month written 07 is not.

    A dataframe's library reads bare whole numbers as numbers, so there they are text only on purpose.
    """
    texts = [value for value in cells.factorized[0] if isinstance(value, str)]
    if any(text[:1] == "0" and len(text) > 2 and text.isdigit() for text in texts):
        return True
    printed = [text for text in texts if text not in ("nan", "None", "<NA>")]
    return bool(printed) and not in_file and all(text.lstrip("-").removesuffix(".0").isdigit() for text in printed)
