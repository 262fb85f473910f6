"""The condensed nearest-neighbour model: kNN over a subset of the training rows, and two ways to choose it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nearwood.kernels.neighbors.layout import Ranking, Rows, Statistics
from nearwood.model import Scored, State, checked_array
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.neighbor_model import NeighborModel, require_enough_rows
from nearwood.neighbors.neighborhood import Neighbors, merged
from nearwood.neighbors.searcher import LocalSearcher
from nearwood.neighbors.vote import Voting
from nearwood.registry import CONDENSED
from nearwood.runtime.errors import require_choice, require_whole_number
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans, thread_count
from nearwood.table.copies import identical_rows
from nearwood.table.holdout import Examples
from nearwood.table.labels import classes_of
from nearwood.table.schema import Schema
from nearwood.table.scores import Score
from nearwood.table.table import Table
from nearwood.table.target import Target

# Each k keeps other rows, so each costs a condensing of its own.
LARGEST_CONDENSED_K = 10


@dataclass(eq=False)
class CondensedModel(NeighborModel):
    kind = CONDENSED
    largest_tuned = LARGEST_CONDENSED_K

    method: str = "consistent"

    @classmethod
    def fit(
        cls,
        examples: Examples,
        *,
        n_neighbors: int = 1,
        metric: str = "manhattan",
        scale: str | None = "standard",
        method: str = "consistent",
        n_jobs: int | None = None,
    ) -> Self:
        require_whole_number("k (n_neighbors)", n_neighbors, 1)
        require_choice("method", method, list(METHODS))
        threads, k = thread_count(n_jobs), int(n_neighbors)
        distance = Distance.measure(examples, metric, scale, threads)
        require_enough_rows(k, len(examples))
        classes_of(examples.target)
        points = Table(examples.schema, *distance.points(examples.table))
        kept = METHODS[method](Examples(points, examples.target), distance, k, threads)
        subset = Examples(examples.table[kept], examples.target.unweighted[kept])
        model = cls.over(subset, distance, min(k, len(kept)), Voting(), scale)
        return replace(model, kept=kept, method=method).with_sketch(examples.sketch(threads))

    @classmethod
    def losses_by_setting(
        cls, training: Examples, scored: Scored, values: Sequence[int], score: Score, /, **settings: Any
    ) -> np.ndarray:
        settings.pop("n_neighbors", None)
        models, n_jobs = (cls.fit(training, n_neighbors=k, **settings) for k in values), settings.get("n_jobs")
        return np.transpose(
            [
                [
                    score.losses(rows.target, model.predict(rows.table, n_jobs, True)) @ weights
                    for rows, weights in scored
                ]
                for model in models
            ]
        )

    @property
    def title(self) -> str:
        return f"Condensed kNN, k = {self.k}"

    @property
    def distance_description(self) -> str:
        return f"{super().distance_description} kept"

    def kept_examples(self) -> Examples:
        return self.searcher.examples()

    def state(self, threads: int = 1) -> State:
        settings, arrays = super().state(threads)
        return State(settings | {"method": self.method}, arrays)

    @classmethod
    def from_state(cls, schema: Schema, target: Target, state: State) -> Self:
        model = super().from_state(schema, target, state)
        require_choice("method", state.settings.get("method"), list(METHODS))
        checked_array(state, "kept", np.int64, (None,))
        return replace(model, method=state.settings["method"])


class _NearestKept:
    """Every row's k nearest among the rows kept so far. The examples' gaps are already filled."""

    def __init__(self, examples: Examples, distance: Distance, k: int, threads: int):
        self.examples = Examples(examples.table, examples.target.unweighted)
        self.distance, self.threads = distance, threads
        self.found = Neighbors.none_yet(len(examples), k, self.examples.target)

    def admit(self, kept: np.ndarray, rows: slice) -> None:
        """Let `rows` see the newly `kept` ones, which ascend."""

        def merge(at: np.ndarray, new: Neighbors) -> None:
            at = at + rows.start
            matters = np.flatnonzero(new.distances[:, 0] <= self.found.distances[at, -1])
            at, new = at[matters], new.take(matters)
            self.found.put(at, merged([self.found.take(at), new._replace(rows=kept[new.rows])], self.found.k))

        if len(kept):
            searcher = LocalSearcher(self.distance, self.examples.rows(kept), self.examples.target[kept])
            searcher.search(self.examples.table[rows], min(self.found.k, len(kept)), self.threads, merge)


def one_pass(examples: Examples, distance: Distance, k: int, threads: int) -> np.ndarray:
    """In row order, keep each row that those kept before it misclassify.

    Blocks are visited one row at a time. Between them, whenever 2**j blocks complete the first half of a run of twice
    that many, the second half searches the rows that they kept. So each row joins in a logarithmic number of searches.
    """
    from nearwood.kernels.neighbors.condense import keep_misclassified
    from nearwood.neighbors.index import compiled_metric

    nearest, labels = _NearestKept(examples, distance, k, threads), np.array(examples.target.values, np.int32)
    size, votes = _block_rows(len(examples.schema.columns)), np.empty(len(classes_of(examples.target)), np.int64)
    points, no_limbs = Rows(examples.table.numbers, examples.table.codes), nearest.examples.target.limbs()
    statistics = Statistics(labels, no_limbs, no_limbs)
    kept: list[np.ndarray] = []
    with Progress("Condensing", len(labels)) as progress:
        for block in spans(len(labels), size):
            found, new = nearest.found.take(block), np.empty(size, np.int64)
            edges = found.distances[:, -1].copy()
            ranking = Ranking(found.k, found.distances, found.rows, found.unlisted, edges, np.empty(0, np.int64))
            count = keep_misclassified(compiled_metric(distance), points, statistics, block.start, ranking, votes, new)
            kept.append(new[:count])
            run = len(kept) & -len(kept)
            if block.stop < len(labels):
                nearest.admit(np.concatenate(kept[-run:]), slice(block.stop, block.stop + run * size))
            progress.advance(size)
    return np.concatenate(kept)


def _block_rows(columns: int) -> int:
    """Within a block every pair is measured in full, which costs more on wider tables."""
    return max(256, 8192 // (columns + 2))


def consistent(examples: Examples, distance: Distance, k: int, threads: int) -> np.ndarray:
    """Keep rows until all the others are classified correctly, whatever their order.

    After Angiulli's FCNN (2007): each round, every kept row that is nearest to some misclassified ones gets one of
    them as a new neighbour. Taking the one at the median distance halves such a region, so rounds are few.
    """
    distinct = _distinct_rows(examples)
    nearest, labels = _NearestKept(examples.subset(distinct), distance, k, threads), examples.target.values[distinct]
    is_kept, new = np.zeros(len(distinct), bool), np.sort(np.unique(labels, return_index=True)[1])
    with Progress("Condensing", None) as progress:
        while len(new):
            is_kept[new] = True
            nearest.admit(new, slice(0, len(distinct)))
            found = nearest.found.nearest(min(k, int(is_kept.sum())))
            wrong = np.flatnonzero((Voting().predict(found).values != labels) & ~is_kept)
            wrong = wrong[np.lexsort((found.distances[wrong, 0], found.rows[wrong, 0]))]
            _, starts, sizes = np.unique(found.rows[wrong, 0], return_index=True, return_counts=True)
            new = np.sort(wrong[starts + (sizes - 1) // 2])
            progress.advance()
    return np.sort(distinct[is_kept])


def _distinct_rows(examples: Examples) -> np.ndarray:
    """One of each set of equal rows, with the set's heaviest label, in an order that depends on values alone."""
    table, classes = examples.table, len(classes_of(examples.target))
    pairs, rows, pair_of_row = np.unique(
        identical_rows(table.numbers, table.codes) * classes + examples.target.values,
        return_index=True,
        return_inverse=True,
    )
    weights = examples.target.importance(None)
    by_weight = np.argsort(weights)  # so that row order cannot change the sums
    order = np.lexsort((-np.bincount(pair_of_row[by_weight], weights[by_weight]), pairs // classes))
    return rows[order][np.diff(pairs[order] // classes, prepend=-1) > 0]


METHODS = {"consistent": consistent, "one_pass": one_pass}
