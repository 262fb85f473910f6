"""A small summary of a model's training columns: their usual values, and how far new rows have moved from them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nearwood.runtime.threads import run_all
from nearwood.table.categories import MISSING, UNSEEN
from nearwood.table.schema import Schema
from nearwood.table.table import Table

QUANTILES = 51


def quantile_places(rows: int) -> np.ndarray:
    """The positions of the quantiles among sorted rows: the middle of each of `QUANTILES` equal runs."""
    return np.arange(1, 2 * QUANTILES, 2) * rows // (2 * QUANTILES)


def level_counts(table: Table) -> list[np.ndarray]:
    """For each categorical column, the count of each code from UNSEEN up."""
    columns = zip(table.schema.categorical, table.codes.T, strict=True)
    return [np.bincount(codes - UNSEEN, minlength=len(column.levels) - UNSEEN) for column, codes in columns]


class Sketch(NamedTuple):
    quantiles: np.ndarray  # numeric columns by QUANTILES, ascending, with NaN last for the gaps' share
    gaps: np.ndarray  # in each numeric column
    counts: np.ndarray  # the number of rows, and then each column's `level_counts`

    @classmethod
    def of(cls, table: Table, threads: int = 1) -> Self:
        def ranked(cells: np.ndarray) -> tuple[np.ndarray, int]:
            return (cells := np.sort(cells))[quantile_places(len(cells))], int(cells.searchsorted(np.nan))

        found = run_all(ranked, list(table.numbers.T), threads)
        return cls.of_ranked(table, np.array([each[0] for each in found]), [each[1] for each in found])

    @classmethod
    def of_ranked(cls, table: Table, quantiles: np.ndarray, filled: Sequence[int]) -> Self:
        """For a caller that has sorted the numeric columns, and so knows how many cells of each are `filled`."""
        counts = np.concatenate([[len(table)], *level_counts(table)])
        return cls(quantiles.reshape(-1, QUANTILES) + 0.0, len(table) - np.array(filled, np.int64), counts)

    def columns_with_gaps(self, schema: Schema) -> set[str]:
        gaps = [*self.gaps, *(counts[MISSING - UNSEEN] for counts in self.counts_by_column(schema))]
        return {column.name for column, own in zip(schema.numeric + schema.categorical, gaps, strict=True) if own}

    @property
    def rows(self) -> int:
        return int(self.counts[0])

    def counts_by_column(self, schema: Schema) -> list[np.ndarray]:
        ends = np.cumsum([len(column.levels) - UNSEEN for column in schema.categorical], dtype=int)
        return np.split(self.counts[1:], ends)[:-1]

    def usual_row(self, schema: Schema) -> Table:
        """Each number's median, or a gap where most are gaps, and each category's commonest level."""
        filled = np.count_nonzero(~np.isnan(self.quantiles), axis=1)
        medians = np.where(2 * filled > QUANTILES, self.quantiles[np.arange(len(filled)), filled // 2], np.nan)
        modes = [MISSING + counts[MISSING - UNSEEN :].argmax() for counts in self.counts_by_column(schema)]
        return Table(schema, medians[None], np.array([modes], np.int32))

    def is_sound(self, schema: Schema) -> bool:
        return bool(
            self.quantiles.shape == (len(schema.numeric), QUANTILES)
            and len(self.counts) == 1 + sum(len(column.levels) - UNSEEN for column in schema.categorical)
            and len(self.gaps) == len(schema.numeric)
            and not np.isinf(self.quantiles).any()
            and self.rows > 0
            and all((own >= 0).all() and own.sum() == self.rows for own in self.counts_by_column(schema))
        )
