"""What each column of a source holds, in a form that adds up over the parts of one table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from nearwood.runtime.errors import InputError, listed, naming
from nearwood.runtime.threads import run_all
from nearwood.table.categories import Level, may_be_gap
from nearwood.table.identifiers import WholeNumbers, is_code_name, is_time_name, may_count_rows, whole_numbers
from nearwood.table.notation import NOTATIONS
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.schema import Column
from nearwood.table.source import Cells, Source, matched_names, named_column, named_columns

DECLARED = "\0declared"  # as a target: the label that the file itself declares
# A part lists the values of a column of numbers in case another part shows them to be categories, up to this many.
_MOST_NUMBERS_LISTED = 10_000
_CLEAR_MAJORITY = 10
_MOST_LISTS = 500
_MONEY_WITH_A_POINT = ("$", "£", "¥", "₹")
ROWS_WORTH_THREADS = 1 << 15
_AMBIGUITIES = {
    "number": ("could have a decimal mark or a thousands separator", "--decimal . or --decimal ,"),
    "date": ("could have the day or the month first", "--date-order dmy or --date-order mdy"),
}


@dataclass(frozen=True)
class Evidence:
    """The outcome of parsing a column as one kind, "number" or "date".

    A stray is a cell that is neither readable nor a gap. `stray`, `infinite` and `ambiguous` each describe the first
    such cell, for a message.
    """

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

    def showing(self, mark: str) -> "Evidence":
        """With a vote for the decimal `mark`, if any, that a file reader found when it parsed the numbers."""
        return replace(self, votes=(int(mark == "."), int(mark == ","))) if mark else self

    def notation(self, told: str | None, likely: str | None, in_file: bool) -> str:
        """Choose the notation: the one that the cells show, else the one the user `told`, else the `likely` one."""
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
    (first, second, unit, _), values = readings, readings.values()

    def first_cell(marked: np.ndarray) -> str:
        return source.describe(cells.first_row(marked), name) if marked.any() else ""

    is_finite = np.isfinite(values)
    differ, usual = (first < second) | (first > second), ""
    if kind == "number" and differ.any():
        has_point = "." in str(cells.value(cells.first_row(differ)))
        if (has_point or unit in _MONEY_WITH_A_POINT) and source.separator != ";":
            usual = "."
        elif ((first == second) & (np.abs(values) >= 100) & (np.abs(values) < 1000)).any():
            usual = "," if has_point else "."  # beside a bare 950, the mark in 1,234 groups thousands
    return Evidence(
        kind,
        readable=cells.count_rows(~np.isnan(values)),
        strays=cells.count_rows(strays),
        stray=first_cell(strays),
        infinite=first_cell(np.isinf(values)),
        ambiguous=first_cell(differ),
        votes=(cells.count_rows(np.isnan(second) & is_finite), cells.count_rows(np.isnan(first) & is_finite)),
        usual=usual,
        units=frozenset([unit] if unit else []),
        largest=float(np.abs(values[is_finite]).max(initial=0)),
    )


def _stored_evidence(source: Source, name: str, kind: str, missing: tuple[str, ...]) -> Evidence:
    cells = source.cells(name)
    filled, largest = cells.extent(missing)
    if not filled:
        return Evidence(kind)
    if kind != cells.stored:
        first = next(row for row, value in enumerate(chain(*cells.pieces)) if value == value)
        return Evidence(kind, strays=filled, stray=source.describe(first, name))
    infinite = ""
    if largest == np.inf:
        infinite = source.describe(int(np.isinf(cells.quantities(kind, "", missing)).argmax()), name)
    return Evidence(kind, filled, infinite=infinite, largest=largest).showing(source.marks.get(name, ""))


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
    whole: WholeNumbers | None  # only where all its values are whole, and it may be an identifier or a code
    is_category: bool = False  # by its type, or by zeros that only a code would have
    is_nested: bool = False
    gap_words: frozenset[str] = frozenset()
    order: tuple[Level, ...] = ()
    time_form: str = ""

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
            self.order if self.order == other.order else (),
            self.time_form or other.time_form,
        )


@dataclass(frozen=True, eq=False)
class Profile:
    file: str  # empty for a table in memory
    named: bool
    rows: int
    target: str | None
    columns: dict[str, ColumnProfile | None]  # None for a column that the user ignores
    declared: tuple[Column, ...]
    weight: str | None = None
    headings: Mapping[str, str] = field(default_factory=dict)


def profile_of(
    source: Source,
    target: str | None = None,
    options: ReadOptions = DEFAULTS,
    mergeable: bool = False,
    threads: int = 1,
) -> Profile:
    """A `mergeable` profile also lists numbers, in case another part shows them to be categories."""
    with naming(source.file):
        target = target_column(source, target)
        weight = source.weight if options.weight is None else named_column(options.weight, source.names, "--weight")
        if target is not None and weight == target:
            raise InputError(f"{target!r} is the target, so it cannot also be the weight")
        ignored = named_columns(options.ignore, source.names, "--ignore") - {target, weight}
        listed_anyway = named_columns(options.categorical, source.names, "--categorical")
        listed_anyway.update(given_orders(options, source.names))
        if target is not None and (options.task == "classify" or not _is_plainly_continuous(source.cells(target))):
            listed_anyway.add(target)
        listed_anyway |= {column.name for column in source.declared if column.is_categorical}

    def profiled(name: str) -> ColumnProfile | None:
        return None if name in ignored else _column_profile(source, name, options, name in listed_anyway, mergeable)

    with naming(source.file):
        found = run_all(profiled, source.names, threads if len(source) >= ROWS_WORTH_THREADS else 1)
    columns = dict(zip(source.names, found, strict=True))
    return Profile(source.file, source.named, len(source), target, columns, source.declared, weight, source.headings)


def given_orders(options: ReadOptions, names: Sequence[str]) -> dict[str, list[str]]:
    """The columns of --ordered, each with its categories if it lists them."""
    orders: dict[str, list[str]] = {}
    for text in options.ordered:
        name, _, levels = (text, "", "") if matched_names([text], names) else text.partition("=")
        orders |= dict.fromkeys(named_columns([name], names, "--ordered"), levels.split(",") if levels else [])
    return orders


def target_column(source: Source, target: str | None) -> str | None:
    if target != DECLARED:
        return None if target is None else named_column(target, source.names, "--target")
    if source.target is None:
        raise InputError(f"give --target, the column to predict; the columns are {listed(source.names, 12)}")
    return source.target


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


def _column_profile(source: Source, name: str, options: ReadOptions, is_listed: bool, mergeable: bool) -> ColumnProfile:
    cells, missing = source.cells(name), options.missing
    numbers, dates = (evidence_of(source, name, kind, missing) for kind in NOTATIONS)
    whole, is_category = None, cells.stored == "category"
    if numbers.readable and not numbers.strays and not numbers.units:
        if is_listed or not cells.has_quantities or may_count_rows(name, cells.pieces[0]):
            whole = whole_numbers(cells.quantities("number", "", missing))
        is_category |= whole is not None and not cells.has_quantities and _are_codes(cells, bool(source.file))
        is_category |= whole is not None and source.named and _are_long_codes(name, cells, whole)
    is_plain = not is_category and any(one.readable and not one.strays for one in (numbers, dates))
    is_listed = is_listed or not is_plain or (whole is not None and is_code_name(name))
    is_listed = is_listed or (numbers.shown == "," and not cells.has_quantities and len(cells.counts) <= _MOST_LISTS)
    counts = None
    if is_listed or (mergeable and _has_few_values(cells)):
        counts = {
            value: count for value, count in zip(cells.factorized[0], cells.counts.tolist(), strict=True) if count
        }
    parsed = None if cells.has_quantities else cells.parsed("number", missing)
    gap_words = source.gap_words.get(name, frozenset()) if parsed is None else parsed.gap_words
    is_clock = parsed is not None and parsed.readings.is_clock
    time_form = "duration" if cells.are_durations else "clock" * is_clock
    return ColumnProfile(
        numbers,
        dates,
        counts,
        whole,
        is_category,
        cells.stored == "nested",
        gap_words,
        tuple(cells.order),
        time_form,
    )


def _is_plainly_continuous(cells: Cells) -> bool:
    """Whether a target's first rows show it to be continuous, which saves the slow count of its values."""
    if cells.stored != "number":
        return False
    first = np.unique(cells.pieces[0][: 2 * _MOST_NUMBERS_LISTED])
    return bool(np.count_nonzero(first[np.isfinite(first)] % 1) > _MOST_LISTS)


def _has_few_values(cells: Cells) -> bool:
    return all(len(part.factorized[0]) <= _MOST_NUMBERS_LISTED for part in (cells[: 2 * _MOST_NUMBERS_LISTED], cells))


def _are_codes(cells: Cells, in_file: bool) -> bool:
    """Whether whole numbers stored as text are codes. 007 and 02134 are, and a month written 07 is not.

    A dataframe's library reads bare whole numbers as numbers, so there they are text only on purpose.
    """
    texts = [value for value in cells.factorized[0] if isinstance(value, str)]
    if any(text[:1] == "0" and len(text) > 2 and text.isdigit() for text in texts):
        return True
    printed = [text for text in texts if text not in ("nan", "None", "<NA>")]
    return bool(printed) and not in_file and all(text.lstrip("-").removesuffix(".0").isdigit() for text in printed)


def _are_long_codes(name: str, cells: Cells, whole: WholeNumbers) -> bool:
    """Integers that repeat and have more digits than a float64 tells apart, unless they are named as times."""
    if whole.high < 2**53 or is_time_name(name) or (cells.has_quantities and cells.array.dtype.kind == "f"):
        return False
    distinct = cells.factorized[0]
    return 2 * len(distinct) <= whole.rows and all(
        str(value).strip().isdigit() or may_be_gap(value) for value in distinct
    )
