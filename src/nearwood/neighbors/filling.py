"""Values for gaps, from the nearest rows that have them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearwood.neighbors.distance import Distance
from nearwood.neighbors.knn import KNNModel
from nearwood.neighbors.similarity import with_column_weights
from nearwood.neighbors.vote import Voting
from nearwood.runtime.progress import Progress
from nearwood.table.amounts import Amounts
from nearwood.table.categories import MISSING
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels
from nearwood.table.table import Table
from nearwood.table.target import Target, power_above

USUAL_K = 10
_SAMPLED_ROWS, _BINS = 5000, 8
_LEAST_WEIGHT = 0.1  # since a column may matter only beside another
_MOST_COLUMNS = 24  # that one column is filled from


@dataclass(eq=False)
class Filler:
    """The first pass finds donors with every gap at its mean, and the second with the first's values in the gaps."""

    table: Table
    k: int
    distance: Distance
    relevance: np.ndarray  # columns by columns, from 0 to 1
    _filled_rows: Table | None = None  # the training rows after the first pass

    @classmethod
    def fit(cls, table: Table, k: int, threads: int) -> Self:
        examples = Examples(table.owned(), Labels.all_alike(len(table)))
        distance = Distance.measure(examples, "manhattan", "standard", threads)
        return cls(examples.table, k, distance, _associations(table[examples.sample(_SAMPLED_ROWS)]))

    def filled(self, queries: Table, threads: int) -> Table:
        """A column that training left empty keeps its gaps."""
        if not any(gaps_in(queries, name).any() for name in queries.schema.names):
            return queries
        if (donors := self._filled_rows) is None:
            donors = self._filled_rows = self._pass(self.table, self.table, self.table, threads)
        rough = donors if queries is self.table else self._pass(queries, queries, self.table, threads)
        return self._pass(queries, rough, donors, threads)

    def _pass(self, queries: Table, asked: Table, donors: Table, threads: int) -> Table:
        """The `queries` with their gaps filled, by how near their `asked` forms are to the `donors`."""
        filled, names = queries[np.arange(len(queries))], queries.schema.names
        with Progress("Filling gaps", len(names)) as progress:
            for at, name in enumerate(names):
                gaps, known = gaps_in(queries, name), ~gaps_in(self.table, name)
                if gaps.any() and known.any():
                    filled.column(name)[gaps] = self._estimates(at, asked, gaps, donors, known, threads)
                progress.advance()
        return filled

    def _estimates(
        self, at: int, asked: Table, gaps: np.ndarray, donors: Table, known: np.ndarray, threads: int
    ) -> np.ndarray:
        schema, relevance = self.table.schema, self.relevance[at]
        column, cells = schema.columns[at], self.table.column(schema.names[at])[known]
        order = np.argsort(-relevance, kind="stable")[:_MOST_COLUMNS]
        weights = {schema.names[other]: float(relevance[other]) for other in np.sort(order) if relevance[other]}
        weights = weights or {column.name: 0.0}
        unit = 1.0 if column.is_categorical else power_above(np.abs(cells).max() / 2)  # so that no square overflows
        target: Target = (
            Labels(cells, np.arange(len(column.levels))) if column.is_categorical else Amounts.of(cells / unit, column)
        )
        rows = donors.select(list(weights))[known]
        numeric = [schema.places[each.name] for each in rows.schema.numeric]
        means, scales = self.distance.means[numeric], self.distance.scales[numeric]
        own = with_column_weights(
            Distance("manhattan", means, scales, np.ones(rows.codes.shape[1])), rows.schema, weights
        )
        model = KNNModel.over(Examples(rows, target), own, min(self.k, len(cells)), Voting("smooth"))
        return model.predict(asked.select(list(weights))[gaps], threads).values * (1 if column.is_categorical else unit)


def gaps_in(table: Table, name: str) -> np.ndarray:
    cells = table.column(name)
    return cells == MISSING if table.schema[name].is_categorical else np.isnan(cells)


def _associations(sample: Table) -> np.ndarray:
    """How much each column says of each other by their chi-square, as a share of what the most telling one says."""
    bins = np.column_stack([_binned(sample, name) for name in sample.schema.names])
    marks = (bins[:, :, None] == np.arange(_BINS)).reshape(len(bins), -1).astype(np.float32)
    counts = (marks.T @ marks).astype(np.float64).reshape(bins.shape[1], _BINS, bins.shape[1], _BINS)
    across, down = counts.sum(axis=3, keepdims=True), counts.sum(axis=1, keepdims=True)
    rows = np.maximum(across.sum(axis=(1, 3)), 1)
    freedom = np.maximum(np.count_nonzero(across, axis=(1, 3)) - 1, 0) * np.maximum(
        np.count_nonzero(down, axis=(1, 3)) - 1, 0
    )
    strengths = np.sqrt(np.maximum((counts**2 / np.maximum(across * down, 1)).sum(axis=(1, 3)) - 1 - freedom / rows, 0))
    np.fill_diagonal(strengths, 0)
    shares = np.maximum(strengths / np.maximum(strengths.max(axis=1, keepdims=True), 1e-12), _LEAST_WEIGHT)
    np.fill_diagonal(shares, 0)
    return shares


def _binned(table: Table, name: str) -> np.ndarray:
    """Equal shares of the numbers, or the commonest levels and one bin for the rest. A gap is in none."""
    cells, gaps = table.column(name), gaps_in(table, name)
    bins = np.full(len(cells), -1)
    if not gaps.all():
        distinct, positions, counts = np.unique(cells[~gaps], return_inverse=True, return_counts=True)
        if table.schema[name].is_categorical or len(distinct) <= _BINS:
            bins[~gaps] = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _BINS - 1)[positions]
        else:
            bins[~gaps] = ((np.cumsum(counts) - counts / 2) * _BINS // counts.sum())[positions]
    return bins
