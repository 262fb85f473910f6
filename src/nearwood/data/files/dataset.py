"""A file as a model sees it, and how it came to be so."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from nearwood.data.files.cells import Cells, matched_names, named_column
from nearwood.data.files.course_json import naming
from nearwood.data.files.notation import evidence_of, settled
from nearwood.data.files.options import ReadOptions
from nearwood.data.files.profiles import declared_target
from nearwood.data.files.values.words import category_key, is_always_gap
from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    labels: Labels | None
    target: str | None
    row_numbers: np.ndarray  # among the file's rows of data, from 1; unlabelled rows count too
    cells: Cells = field(repr=False)  # of the table's rows
    options: ReadOptions = field(repr=False)
    set_aside: dict[str, str]  # each column's reason
    gaps: dict[str, int]  # for the columns that have any
    unseen: dict[str, int]
    unlabelled: int
    remarks: tuple[str, ...]
    note: str  # for standard error; empty for queries about which there is nothing to say

    @property
    def source(self) -> str:
        return self.cells.source

    @property
    def names(self) -> tuple[str, ...]:
        """Every column of the file."""
        return self.cells.names

    @property
    def declared_target(self) -> str | None:
        return declared_target(self.cells)

    def raw(self, name: str) -> pl.Series:
        """Any column of the file, as it was written."""
        return self.cells.frame.get_column(self._named(name))

    def text(self, position: int, name: str) -> str:
        """One cell, as it was written."""
        return str(self.raw(name)[position])

    def has(self, name: str) -> bool:
        with naming(self.source):
            return bool(matched_names([name], self.names))

    def groups(self, name: str, *others: "Dataset") -> np.ndarray:
        """A number from 0 for each row, and then each row of the `others`, shared by rows with the same value.

        A row with a gap is a group of its own.
        """
        columns = [dataset.cells.column(dataset._named(name)) for dataset in (self, *others)]
        keys = [
            [None if is_always_gap(text, self.options.missing) else category_key(text) for text in column.distinct]
            for column in columns
        ]
        numbers = {key: number for number, key in enumerate(sorted(set().union(*keys) - {None}, key=str))}
        distinct = (np.array([numbers.get(key, -1) for key in own], np.int64) for own in keys)
        groups = np.concatenate([column.spread(own, -1) for column, own in zip(columns, distinct, strict=True)])
        groups[groups < 0] = len(numbers) + np.arange(np.count_nonzero(groups < 0))
        return groups

    def times(self, name: str) -> np.ndarray:
        """A column of dates or numbers that puts the rows in order. It may have no gaps."""
        name = self._named(name)
        with naming(self.source):
            both = [evidence_of(self.cells, name, kind) for kind in ("number", "date")]
            found = max(both, key=lambda evidence: evidence.readable)
            values = self.cells.column(name).read(found.kind)[0].values(settled(found, {}, self.options))
            if (unknown := np.isnan(values)).any():
                place = self.cells.describe(int(unknown.argmax()), name)
                raise InputError(f"{place} is not a date or a number, and every row needs its time")
        return values

    def _named(self, name: str) -> str:
        with naming(self.source):
            return named_column(name, self.names)
