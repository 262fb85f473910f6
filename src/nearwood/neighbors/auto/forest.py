"""The trend's boosted trees, and the binning of the columns that they split."""

from typing import NamedTuple, Self

import numpy as np

from nearwood.model import State, checked_array
from nearwood.runtime.errors import InputError
from nearwood.table.categories import UNSEEN
from nearwood.table.schema import Column, Schema
from nearwood.table.table import Table

FOREST_DEPTH = 6
MOST_BINS = 96
CROSS_FITS = 4


class Forest(NamedTuple):
    """A number's bin counts the edges below it, and a gap's is 0. A category has a bin for each code from UNSEEN up."""

    binnings: tuple[np.ndarray, ...]  # for each of `binned_columns`, its edges or its codes' bins
    questions: np.ndarray  # int32, trees by FOREST_DEPTH by (binning, bin)
    values: np.ndarray  # float32, trees by scores by leaves

    def scores(self, table: Table, schema: Schema) -> np.ndarray:
        """Rows by scores. `schema` has the table's columns in the forest's order."""
        from nearwood.kernels.boosting.oblivious import add_trees

        scores = np.zeros((self.values.shape[1], len(table)), np.float32)
        add_trees(
            binned(table, schema, self.binnings), self.questions, self.values, np.empty(len(table), np.uint8), scores
        )
        return scores.T

    def arrays(self) -> dict[str, np.ndarray]:
        sizes, joined = np.array(list(map(len, self.binnings)), np.int64), np.concatenate(self.binnings)
        return {"binning_sizes": sizes, "binnings": joined, "questions": self.questions, "leaf_values": self.values}

    @classmethod
    def from_state(cls, schema: Schema, state: State) -> Self:
        sizes = checked_array(state, "binning_sizes", np.int64, (len(binned_columns(schema)),))
        joined = checked_array(state, "binnings", np.float64, (sum(sizes.tolist()),))
        questions = checked_array(state, "questions", np.int32, (None, FOREST_DEPTH, 2))
        values = checked_array(state, "leaf_values", np.float32, (len(questions), None, 2**FOREST_DEPTH))
        binnings = tuple(np.split(joined, np.cumsum(sizes)[:-1]))
        if not (
            ((questions >= 0) & (questions < [len(sizes), 256])).all()
            and (np.abs(values) < 1e20).all()
            and all(
                len(own) == len(column.levels) - UNSEEN and ((own >= 0) & (own < MOST_BINS)).all()
                if column.is_categorical
                else len(own) < MOST_BINS
                for column, own in zip(binned_columns(schema), binnings, strict=True)
            )
        ):
            raise InputError("its trend's trees are out of range")
        return cls(binnings, questions, values)


def binned_columns(schema: Schema) -> tuple[Column, ...]:
    """A category is binned once for each fold, because its levels are ordered by effects fitted without that fold."""
    return schema.numeric + schema.categorical * CROSS_FITS


def binned(table: Table, schema: Schema, binnings: tuple[np.ndarray, ...]) -> np.ndarray:
    """Binnings by rows: each cell's bin."""
    bins = np.empty((len(binnings), len(table)), np.uint8)
    for column, binning, own in zip(binned_columns(schema), binnings, bins, strict=True):
        cells = table.column(column.name)
        own[:] = (
            binning.take(cells - UNSEEN)
            if column.is_categorical
            else (1 + binning.searchsorted(cells)) * (cells == cells)
        )
    return bins


def number_edges(cells: np.ndarray) -> np.ndarray:
    """Bin edges at quantiles of the rows, and of the distinct values too, in case the column is mostly 0."""
    present = np.sort(cells[~np.isnan(cells)])
    distinct = np.unique(present)
    above = np.arange(1, len(distinct))
    if len(distinct) >= MOST_BINS:
        by_rows = distinct.searchsorted(present[np.linspace(0, len(present) - 1, MOST_BINS * 3 // 4).astype(int)])
        above = np.union1d(by_rows, np.linspace(0, len(distinct) - 1, MOST_BINS // 4).astype(int))[1:]
    return distinct[above - 1] / 2 + distinct[above] / 2


def level_bins(effects: np.ndarray) -> np.ndarray:
    """Each code's bin, by the rank of its `effects` on the scores along their first principal axis."""
    distinct, ranks = np.unique(effects @ np.linalg.eigh(effects.T @ effects)[1][:, -1], return_inverse=True)
    return (ranks * min(len(distinct), MOST_BINS) // len(distinct)).astype(np.float64)
