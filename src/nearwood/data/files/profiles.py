"""What a file's columns hold, in a form that adds up over the parts of one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import polars as pl

from nearwood.data.files.cells import Cells, matched_names, named_column, named_columns
from nearwood.data.files.course_json import naming
from nearwood.data.files.notation import Evidence, evidence_of
from nearwood.data.files.options import DEFAULTS, ReadOptions
from nearwood.data.files.set_aside import WholeNumbers, is_code_name, whole_numbers
from nearwood.data.files.values.column import FileColumn
from nearwood.data.schema import Column
from nearwood.runtime.errors import InputError, listed

DECLARED = "\0declared"  # as a target: the label that the file itself declares

# A part lists the values of a column of numbers in case another part shows them to be categories, up to this many.
_MOST_NUMBERS_LISTED = 10_000


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    numbers: Evidence
    dates: Evidence
    counts: pl.DataFrame | None  # value (as text) and count; None where it is plainly numbers or dates
    whole: WholeNumbers | None  # where it holds nothing else
    stored: type | None = None  # int or bool, where the file stores its values as such
    is_nested: bool = False
    is_zero_padded: bool = False
    gap_words: frozenset[str] = frozenset()

    @property
    def filled(self) -> int:
        return max(kind.readable + kind.strays for kind in (self.numbers, self.dates))

    def value_counts(self) -> dict[str, int]:
        return {} if self.counts is None else dict(self.counts.rows())

    def __add__(self, other: "ColumnProfile") -> "ColumnProfile":
        counts = None
        if self.counts is not None and other.counts is not None:
            counts = pl.concat([self.counts, other.counts]).group_by("value", maintain_order=True).sum()
        filled = [part for part in (self, other) if part.filled] or [self]
        wholes = [part.whole for part in filled if part.whole]
        return ColumnProfile(
            self.numbers + other.numbers,
            self.dates + other.dates,
            counts,
            reduce(WholeNumbers.__add__, wholes) if len(wholes) == len(filled) else None,
            filled[0].stored if filled[0].stored is filled[-1].stored else None,
            self.is_nested or other.is_nested,
            self.is_zero_padded or other.is_zero_padded,
            self.gap_words | other.gap_words,
        )


@dataclass(frozen=True, eq=False)
class Profile:
    source: str
    rows: int
    target: str | None
    columns: dict[str, ColumnProfile | None]  # None for a column that the user ignores
    declared: tuple[Column, ...]


def profile_cells(
    cells: Cells, target: str | None = None, options: ReadOptions = DEFAULTS, mergeable: bool = False
) -> Profile:
    with naming(cells.source):
        target = target_column(cells, target)
        ignored = named_columns(options.ignore, cells.names, "--ignore") - {target}
        listed_anyway = named_columns(options.categorical, cells.names, "--categorical") | {target}
    columns = {
        name: None if name in ignored else _profile(cells, name, name in listed_anyway, mergeable)
        for name in cells.names
    }
    return Profile(cells.source, len(cells), target, columns, cells.declared)


def declared_target(cells: Cells) -> str | None:
    last = cells.declared[-1] if cells.declared else None
    return last.name if last and last.is_categorical and last.name == cells.names[-1] else None


def target_column(cells: Cells, target: str | None) -> str | None:
    if target != DECLARED:
        return None if target is None else named_column(target, cells.names, "--target")
    if not (declared := declared_target(cells)):
        raise InputError(f"give --target, the column to predict; the columns are {listed(cells.names, 12)}")
    return declared


def merged(profiles: Sequence[Profile]) -> Profile:
    """The profile of the parts' rows, one part after another. Each must have been made `mergeable`."""
    first = profiles[0]
    columns: dict[str, Any] = dict(first.columns)
    for part in profiles[1:]:
        names = matched_names(columns, list(part.columns))
        if odd := [*(columns.keys() - names.keys()), *(part.columns.keys() - set(names.values()))]:
            raise InputError(f"{part.source} and {first.source} differ in the columns {listed(sorted(odd))}")
        columns = {name: column and column + part.columns[names[name]] for name, column in columns.items()}
    return replace(first, rows=sum(part.rows for part in profiles), columns=columns)


def _profile(cells: Cells, name: str, is_listed: bool, mergeable: bool) -> ColumnProfile:
    column, prefix = cells.column(name), f"{cells.source}: "
    dtype = column.cells.dtype
    kind = "date" if column.is_date else "number"
    found = evidence_of(cells, name, kind, prefix)
    numbers = found if kind == "number" else _unread("number", found, cells, name)
    dates = found if kind == "date" else _unread("date", found, cells, name)
    if column.is_text and numbers.strays:
        dates = evidence_of(cells, name, "date", prefix)
    whole = None
    if numbers.readable and not numbers.strays and not numbers.units:
        whole = whole_numbers(column.read("number")[0].values())
    is_padded = whole is not None and column.is_text and _is_zero_padded(column)
    is_plain = dtype != pl.Boolean and any(one.readable and not one.strays for one in (numbers, dates))
    is_listed = is_listed or not is_plain or is_padded or (whole is not None and is_code_name(name))
    counts = None
    if is_listed or (mergeable and _has_few_values(column.cells)):
        counts = pl.DataFrame({"value": column.distinct, "count": column.counts})
    stored = bool if dtype == pl.Boolean else int if dtype.is_integer() else None
    gap_words = frozenset(column.gap_words)
    return ColumnProfile(numbers, dates, counts, whole, stored, column.is_nested, is_padded, gap_words)


def _has_few_values(cells: pl.Series) -> bool:
    return all(part.n_unique() <= _MOST_NUMBERS_LISTED for part in (cells.head(2 * _MOST_NUMBERS_LISTED), cells))


def _unread(kind: str, found: Evidence, cells: Cells, name: str) -> Evidence:
    """The evidence for `kind` in a column whose values are all of the other kind."""
    if not found.readable:
        return Evidence(kind)
    first = int(np.isnan(cells.column(name).read(found.kind)[0].values()).argmin())
    return Evidence(kind, strays=found.readable, stray=f"{cells.source}: {cells.describe(first, name)}")


def _is_zero_padded(column: FileColumn) -> bool:
    """007 and 02134 are codes. A month written 07 is not."""
    starts_with_zero = column.cells.str.starts_with("0")
    if starts_with_zero.sum() <= np.count_nonzero(column.read("number")[0].values() == 0):
        return False
    suspects = column.cells.filter(starts_with_zero).unique().head(200).to_list()
    return any(len(text) > 2 and text.isdigit() for text in suspects)
