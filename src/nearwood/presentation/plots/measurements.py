"""The columns that a table's plots show, and the range in which they show them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from matplotlib.axes import Axes

from nearwood.analysis.summary import plain_number_names
from nearwood.analysis.summary_bins import Bulk, bulk_of
from nearwood.data.table import Table
from nearwood.presentation.terminal import counted
from nearwood.runtime.errors import InputError

# Beyond this ratio of sizes, the smaller columns would lie flat on a shared linear axis.
_UNLIKE_SCALES = 30


@dataclass(frozen=True, eq=False)
class Measurements:
    """The numeric columns that hold any values, dates aside."""

    names: list[str]
    columns: list[np.ndarray]
    bulks: list[Bulk]

    @classmethod
    def of(cls, table: Table) -> Self:
        names = [name for name in plain_number_names(table) if not np.isnan(table.column(name)).all()]
        if not names:
            raise InputError("there is nothing to plot: no column holds numbers")
        columns = [table.column(name) for name in names]
        return cls(names, columns, [bulk_of(column) for column in columns])

    @property
    def rows(self) -> int:
        return len(self.columns[0])

    @cached_property
    def bulk(self) -> Bulk:
        lows, highs, wild = zip(*self.bulks, strict=True)
        return Bulk(min(lows), max(highs), sum(wild))

    def tame(self, at: int, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A column with gaps in place of its wild values."""
        values, bulk = self.columns[at][rows], self.bulks[at]
        return np.where(bulk.holds(values), values, np.nan) if bulk.wild else values

    def tame_rows(self, rows: slice | np.ndarray) -> np.ndarray:
        return np.column_stack([self.tame(at, rows) for at in range(len(self.columns))])

    def set_value_scale(self, ax: Axes) -> str:
        """Make y logarithmic if the columns differ greatly in size, and return its label."""
        sizes = [size for bulk in self.bulks if (size := max(-bulk.low, bulk.high))]
        if not sizes or not _UNLIKE_SCALES * min(sizes) < max(sizes) < 1e100 * min(sizes):
            return self.value_label
        if self.bulk.low > min(sizes) / 1000:
            ax.set_yscale("log")
        else:
            ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(min(sizes))))
        return "Value (log scale)"

    @property
    def value_label(self) -> str:
        return self.names[0] if len(self.names) == 1 else "Value"


def noted(*remarks: str, wild: int = 0) -> str:
    """The line under a plot."""
    text = "; ".join(filter(None, [*remarks, f"{counted(wild, 'far-out value')} not shown" if wild else ""]))
    return text[:1].upper() + text[1:]
