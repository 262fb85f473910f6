"""What the neighbour models share: training rows, a distance and a vote."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from nearwood.data.categories import MISSING
from nearwood.data.labels import Labels, are_weights
from nearwood.data.moments import over_rows
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.models.model import State, checked_array, require_training_rows
from nearwood.models.neighbors.distance import METRICS, SCALES, Distance
from nearwood.models.neighbors.found import Neighbors
from nearwood.models.neighbors.leave_out import search_leaving_out
from nearwood.models.neighbors.search import Searcher
from nearwood.models.neighbors.vote import Voting, probabilities
from nearwood.runtime.errors import InputError, require_choice, require_whole_number
from nearwood.runtime.threads import thread_count


@dataclass(frozen=True, eq=False)
class NeighborModel:
    """Training rows, the distance to them, and how the nearest k vote."""

    kind: ClassVar[str]

    schema: Schema
    searcher: Searcher
    gaps: np.ndarray | None  # packed bits, one per training number, since the searcher holds them filled in
    k: int
    voting: Voting
    scale: str | None

    @classmethod
    def with_distance(
        cls,
        table: Table,
        labels: Labels,
        distance: Distance,
        k: int,
        voting: Voting,
        scale: str | None = None,
        threads: int = 1,
    ) -> Self:
        """A model over these rows whose distance was measured or learned elsewhere."""
        points, gaps = distance.points_and_gaps(table, threads)
        own_labels = Labels(labels.classes, np.array(labels.codes, np.int32))
        return cls(table.schema, Searcher(distance, points, own_labels), gaps, k, voting, scale)

    @property
    def distance(self) -> Distance:
        return self.searcher.distance

    @property
    def labels(self) -> Labels:
        return self.searcher.labels

    @property
    def classes(self) -> np.ndarray:
        return self.labels.classes

    def training_rows(self, rows: slice | np.ndarray = slice(None)) -> Table:
        """As they were given, gaps included."""
        numbers, codes = self.searcher.points.take(rows)
        if self.gaps is not None:
            numbers = np.where(np.unpackbits(self.gaps[rows], axis=1, count=numbers.shape[1]), np.nan, numbers)
        return Table(self.schema, numbers, codes)

    def row_numbers(self, rows: np.ndarray) -> np.ndarray:
        """Where the searcher's rows stood in the training table."""
        return rows

    def neighbors(self, table: Table, k: int | None = None, n_jobs: int | None = None) -> Neighbors:
        return self.searcher.neighbors(table, self._checked_k(k), thread_count(n_jobs))

    def nearest_rows(
        self, table: Table | None, k: int | None = None, n_jobs: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and row numbers. With no table, those of the training rows, each leaving itself out."""
        k, threads = self._checked_k(k), thread_count(n_jobs)
        shape = (len(self.searcher if table is None else table), k)
        distances, rows = np.empty(shape), np.empty(shape, np.int64)

        def keep(at: np.ndarray, found: Neighbors) -> None:
            distances[at], rows[at] = found.distances, self.row_numbers(found.rows)

        if table is None:
            own = np.arange(len(rows))
            search_leaving_out(self.searcher, Table(self.schema, *self.searcher.points), own, own, k, threads, keep)
        else:
            self.searcher.search(table, k, threads, keep)
        return distances, rows

    def predict(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        return self._vote(table, n_jobs, None)

    def predict_with_probabilities(self, table: Table, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        shares = np.empty((len(table), len(self.classes)))
        return self._vote(table, n_jobs, shares), shares

    def _vote(self, table: Table, n_jobs: int | None, shares: np.ndarray | None) -> np.ndarray:
        winners = np.empty(len(table), np.int32)

        def count(at: np.ndarray, found: Neighbors) -> None:
            votes = self.voting.votes(found)
            winners[at] = self.voting.winners(found, votes)
            if shares is not None:
                shares[at] = probabilities(votes)

        self.searcher.search(table, self._checked_k(None), thread_count(n_jobs), count)
        return winners

    def _checked_k(self, k: int | None) -> int:
        if k is None:
            k = self.k
        else:
            require_whole_number("k (n_neighbors)", k, 1)
        require_enough_rows(k, len(self.searcher))
        return int(k)

    def state(self) -> State:
        table, distance, voting = self.training_rows(), self.distance, self.voting
        settings = {"n_neighbors": self.k, "metric": distance.metric, "scale": self.scale, "weights": voting.weights}
        settings |= {"distance_ties": voting.distance_ties, "vote_ties": voting.vote_ties}
        arrays = {"numbers": table.numbers, "codes": table.codes, "labels": self.labels.codes}
        arrays |= {"means": distance.means, "scales": distance.scales, "mismatches": distance.mismatches}
        if voting.class_weights is not None:
            arrays["class_weights"] = voting.class_weights
        return State(settings, arrays)

    @classmethod
    def from_state(cls, schema: Schema, classes: np.ndarray, state: State) -> Self:
        setting = state.settings.get
        require_whole_number("n_neighbors", setting("n_neighbors"), 1)
        require_choice("metric", setting("metric"), METRICS)
        require_choice("scale", setting("scale"), SCALES)
        numeric, categorical = len(schema.numeric), len(schema.categorical)
        labels = checked_array(state, "labels", np.int32, (None,))
        numbers = checked_array(state, "numbers", np.float64, (len(labels), numeric))
        codes = checked_array(state, "codes", np.int32, (len(labels), categorical))
        means, scales = (checked_array(state, name, np.float64, (numeric,)) for name in ("means", "scales"))
        mismatches = checked_array(state, "mismatches", np.float64, (categorical,))
        class_weights = None
        if "class_weights" in state.arrays:
            class_weights = checked_array(state, "class_weights", np.float64, (len(classes),))
        amounts = np.concatenate([mismatches, [] if class_weights is None else class_weights])
        if not (
            len(labels)
            and ((labels >= 0) & (labels < len(classes))).all()
            and ((codes >= MISSING) & (codes < [len(column.levels) for column in schema.categorical])).all()
            and not np.isinf(numbers).any()
            and np.isfinite(means).all()
            and (scales > 0).all()
            and are_weights(amounts)
        ):
            raise InputError("its training rows, labels or scales are out of range")
        weights, distance_ties, vote_ties = (str(setting(name)) for name in ("weights", "distance_ties", "vote_ties"))
        voting = Voting(weights, distance_ties, vote_ties, class_weights)
        distance = Distance(state.settings["metric"], means, scales, mismatches)
        table, k = Table(schema, numbers, codes), state.settings["n_neighbors"]
        return cls.with_distance(table, Labels(classes, labels), distance, k, voting, setting("scale"))


def fit_distance(table: Table, labels: Labels, metric: str, scale: str | None, n_jobs: int | None) -> Distance:
    require_choice("metric", metric, METRICS)
    require_choice("scale", scale, SCALES)
    require_training_rows(table, labels)
    return Distance.measure(table.schema, over_rows(table.numbers, thread_count(n_jobs)), metric, scale)


def require_enough_rows(k: int, rows: int) -> None:
    if k > rows:
        raise InputError(f"k is {k}, but there are only {rows:,} training rows (n_samples={rows}); use a smaller k")
