"""What a table holds: statistics of each column and of all its numbers together."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.correlations import Pair, extreme_pairs
from nearwood.analysis.number_summary import NumberSummary, summarise_numbers
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import run_all, thread_count
from nearwood.table.categories import Level
from nearwood.table.schema import Column, date_text
from nearwood.table.table import Table

_CELLS_WORTH_THREADS = 1 << 17


class ColumnSummary(NamedTuple):
    name: str
    kind: str  # "number", "date" or "category"
    count: int  # type: ignore[assignment]  # cells that hold a value
    gaps: int
    numbers: NumberSummary | None  # None for categories, or with no values. Dates are days since 1970-01-01
    categories: tuple[tuple[Level, int], ...]  # each one's rows, the commonest first

    def to_dict(self) -> dict[str, Any]:
        known = {"name": self.name, "kind": self.kind, "count": self.count, "gaps": self.gaps}
        if self.kind == "category":
            return known | {"categories": [{"value": _plain(level), "count": rows} for level, rows in self.categories]}
        if self.numbers is None:
            return known
        return known | self.numbers.to_dict(date_text if self.kind == "date" else float)


@dataclass(frozen=True, eq=False)
class Summary:
    """`overall`, the extremes and the pairs cover the columns of kind "number". Each is None if those are too few."""

    rows: int
    columns: tuple[ColumnSummary, ...]
    overall: NumberSummary | None
    most_correlated: Pair | None  # by the size of r, whatever its sign
    least_correlated: Pair | None

    def __getitem__(self, name: str) -> ColumnSummary:
        return {column.name: column for column in self.columns}[name]

    @property
    def highest_mean(self) -> str | None:
        return self._extreme("mean", 1)

    @property
    def lowest_mean(self) -> str | None:
        return self._extreme("mean", -1)

    @property
    def highest_variance(self) -> str | None:
        return self._extreme("deviation", 1)

    @property
    def lowest_variance(self) -> str | None:
        return self._extreme("deviation", -1)

    def _extreme(self, statistic: str, sign: int) -> str | None:
        """The first column among equals."""
        numeric = [column for column in self.columns if column.kind == "number" and column.numbers is not None]
        return max(numeric, key=lambda column: sign * getattr(column.numbers, statistic)).name if numeric else None

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        pairs = {"most_correlated": self.most_correlated, "least_correlated": self.least_correlated}
        return {
            "rows": self.rows,
            "columns": [column.to_dict() for column in self.columns],
            "overall": None if self.overall is None else self.overall.to_dict(),
            **{
                name: getattr(self, name)
                for name in ("highest_mean", "lowest_mean", "highest_variance", "lowest_variance")
            },
            **{name: None if pair is None else pair._asdict() for name, pair in pairs.items()},
        }


def summarise(table: Table, n_jobs: int | None = None) -> Summary:
    """Exact statistics: nothing is sampled."""
    if not len(table):
        raise InputError("there are no rows to describe")
    threads = thread_count(n_jobs)
    threads = threads if table.numbers.size + table.codes.size >= _CELLS_WORTH_THREADS else 1
    names = plain_number_names(table)
    # A sorted copy of each column. All are one array, which is then sorted whole, in place.
    ordered = np.empty((len(names), len(table)))
    slots = dict(zip(names, ordered, strict=True))

    def summarised(column: Column) -> ColumnSummary:
        cells = table.column(column.name)
        if column.is_categorical:
            return _category_summary(column, cells)
        values = np.add(cells, 0.0, out=slots.get(column.name))  # -0.0 becomes 0.0
        values.sort()
        numbers = summarise_numbers(values)
        count = 0 if numbers is None else numbers.count
        return ColumnSummary(column.name, column.kind, count, len(table) - count, numbers, ())

    columns = tuple(run_all(summarised, table.schema.columns, threads))
    numeric = {column.name: column.numbers for column in columns if column.name in slots and column.numbers is not None}
    overall = next(iter(numeric.values()), None)
    if len(numeric) > 1:
        overall = summarise_numbers(_sorted_in_place(ordered.reshape(-1), threads))
    return Summary(len(table), columns, overall, *extreme_pairs(table, numeric))


def plain_number_names(table: Table) -> list[str]:
    """The numeric columns other than dates, whose day numbers mean nothing beside measurements."""
    return [column.name for column in table.schema.numeric if column.kind == "number"]


def _sorted_in_place(values: np.ndarray, threads: int) -> np.ndarray:
    halves = [values]
    if threads > 1:
        values.partition(len(values) // 2)
        halves = np.split(values, [len(values) // 2])
    run_all(np.ndarray.sort, halves, threads)
    return values


def _category_summary(column: Column, codes: np.ndarray) -> ColumnSummary:
    counts = np.bincount(codes[codes >= 0], minlength=len(column.levels))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    categories = tuple(zip(map(column.levels.__getitem__, order.tolist()), counts[order].tolist(), strict=True))
    count = int(counts.sum())
    return ColumnSummary(column.name, column.kind, count, len(codes) - count, None, categories)


def _plain(level: Level) -> Level:
    return str(level) if isinstance(level, float) and not math.isfinite(level) else level
