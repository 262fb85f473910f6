"""What the neighbour models share: training rows to search, and how the nearest k vote."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from nearwood.model import (
    LossPath,
    Model,
    Scored,
    State,
    Sweep,
    checked_array,
    optional_array,
    pooled_path,
    stored_array,
)
from nearwood.neighbors.distance import Distance, Points, Space
from nearwood.neighbors.leave_out import LARGEST_AUTO_K, LeftOut, largest_k_without_copies, leave_one_out_path
from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.searcher import LocalSearcher, Searcher, searcher_for
from nearwood.neighbors.vote import Voting
from nearwood.ranges import HeldOutRows
from nearwood.registry import METRICS, SCALES
from nearwood.runtime.errors import InputError, counted, require_choice, require_whole_number
from nearwood.runtime.threads import spans, thread_count
from nearwood.table.amounts import Amounts
from nearwood.table.categories import MISSING
from nearwood.table.holdout import Examples, Split
from nearwood.table.schema import Schema
from nearwood.table.scores import Score
from nearwood.table.sketch import Sketch
from nearwood.table.table import Table, are_finite
from nearwood.table.target import Prediction, Target, are_weights

_BATCH_CELLS = 1 << 21
_ROWS_COMPARED = 100


@dataclass(eq=False)
class NeighborModel(Model):
    largest_tuned: ClassVar[int] = LARGEST_AUTO_K

    schema: Schema
    target: Target
    searcher: Searcher
    k: int
    voting: Voting
    scale: str | None
    kept: np.ndarray | None = None  # the searcher's rows among those that were given, ascending; None for all
    groups: np.ndarray | None = None  # of the searcher's rows, like `times`
    times: np.ndarray | None = None

    @classmethod
    def over(
        cls, examples: Examples, space: Space, k: int, voting: Voting, scale: str | None = None, threads: int = 1
    ) -> Self:
        """A model of these rows, whose distance has been measured or learned."""
        return cls(examples.schema, examples.blank_target, searcher_for(examples, space, threads), k, voting, scale)

    @property
    def distance(self) -> Distance:
        return self.searcher.space.distance

    @property
    def class_weights(self) -> np.ndarray | None:
        return self.voting.class_weights

    @property
    def setting(self) -> int:
        return self.k

    @property
    def size(self) -> tuple[int, str]:
        return len(self.searcher), "row"

    @property
    def description(self) -> str:
        return f"{self.kind.name}, k = {self.k}, {self.voting.weights} votes, {self.distance_description}"

    @property
    def distance_description(self) -> str:
        scale = f"{self.scale} scale" if self.scale else "unscaled"
        return f"{self.distance.metric} distance, {scale}, {counted(*self.size)}"

    def row_numbers(self, rows: np.ndarray) -> np.ndarray:
        """Where the searcher's rows stood in the training table."""
        return rows if self.kept is None else self.kept[rows]

    def renumbered(self, rows: np.ndarray) -> Self:
        model = copy(self)
        model.kept = rows if self.kept is None else rows[self.kept]
        return model

    def keep_relations(self, examples: Examples) -> Self:
        """Store the groups and times, for measuring ranges later."""
        if isinstance(self.target, Amounts):
            self.groups, self.times = examples.groups, None if examples.times is None else examples.times.copy()
        return self

    @property
    def has_relations(self) -> bool:
        return self.groups is not None or self.times is not None

    def refitted(self, training: Examples, threads: int) -> Self:
        """A model like this one, of some of its rows."""
        return replace(
            self, searcher=searcher_for(training, self.searcher.space, threads), k=min(self.k, len(training))
        )

    @property
    def rows_spanned(self) -> int:
        return int(self.row_numbers(np.array(len(self.searcher) - 1))) + 1

    def require_usable(self) -> None:
        self.checked_k(None)

    def checked_k(self, k: int | None) -> int:
        if k is not None:
            require_whole_number("k (n_neighbors)", k, 1)
        require_enough_rows(k or self.k, len(self.searcher))
        return int(k or self.k)

    def neighbors(self, table: Table, k: int | None = None, n_jobs: int | None = None) -> Neighbors:
        return self.searcher.neighbors(table, self.checked_k(k), thread_count(n_jobs))

    def nearest_rows(
        self, table: Table | None, k: int | None = None, n_jobs: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances and row numbers. With no table, those of the training rows, each leaving itself out."""
        k, threads = self.checked_k(k), thread_count(n_jobs)
        shape = (len(self.searcher if table is None else table), k)
        distances, rows = np.empty(shape), np.empty(shape, np.int64)

        def keep(at: np.ndarray, found: Neighbors) -> None:
            distances[at], rows[at] = found.distances, self.row_numbers(found.rows)

        if table is None:
            own, examples = np.arange(len(rows)), self.searcher.examples()
            LeftOut.of(examples, own, own).search(self.searcher, k, threads, keep)
        else:
            self.searcher.search(table, k, threads, keep)
        return distances, rows

    def predict(self, table: Table, n_jobs: int | None = None, detailed: bool = False) -> Prediction:
        whole = self.target.empty_prediction(len(table), detailed)

        def vote(at: np.ndarray, found: Neighbors) -> None:
            whole.put(at, self.voting.predict(found, detailed))

        self.searcher.search(table, self.checked_k(None), n_jobs, vote)
        return whole

    def explain(self, query: Table, prediction: Prediction, n_jobs: int | None) -> dict[str, Any]:
        from nearwood.neighbors.voters import voters_of

        return voters_of(query, self.neighbors(query, None, n_jobs), self.searcher, self.voting, self.row_numbers)

    def likely_reasons(self, table: Table, usual: Table) -> np.ndarray:
        return self.searcher.space.column_terms(table, usual)

    def sketch(self, n_jobs: int | None = None) -> Sketch | None:
        if self._sketch is None:
            self._sketch = self.searcher.to_hold_out(1)[0].sketch(thread_count(n_jobs))
        return self._sketch

    def held_out_predictions(self, threads: int) -> HeldOutRows:
        """Related rows are held out by splits. Otherwise each row of a sample is left out in turn, with its copies."""
        examples, searcher = self.searcher.to_hold_out(threads)
        if self.has_relations:
            related = Examples(examples.table, examples.target, self.groups, self.times)
            return HeldOutRows.of_splits(
                related,
                related.enough_splits(),
                lambda own, out: self.refitted(own, threads).predict(out, threads, True),
            )
        k = min(self.k, largest_k_without_copies(examples))
        rows = examples.sample()[: None if k else 0]
        whole = self.target.empty_prediction(len(rows), True)

        def vote(at: np.ndarray, found: Neighbors) -> None:
            whole.put(at, self.voting.predict(found, True))

        if k:
            LeftOut.of(examples, rows).search(searcher, k, threads, vote)
        return HeldOutRows(examples.target[rows], whole)

    @property
    def training_mean(self) -> float:
        target = self.searcher.to_hold_out(1)[0].target
        sums = target.sums_in(target.tallies_of(np.zeros(len(target), np.intp), 1))
        return float(target.estimate(sums, False).values[0])

    def looks_fitted_to(self, table: Table, n_jobs: int | None = None) -> bool:
        sample = table[:: max(1, len(table) // _ROWS_COMPARED)]
        return len(table) == len(self.searcher) and not self.neighbors(sample, 1, n_jobs).distances.any()

    @classmethod
    def path(cls, examples: Examples, splits: Sequence[Split], sweep: Sweep, /, **settings: Any) -> LossPath:
        largest = sweep.largest or cls.largest_tuned
        if not splits:
            model, threads = cls.fit(examples, **settings), thread_count(settings.get("n_jobs"))
            return leave_one_out_path(model.searcher, examples, model.voting, sweep, threads)
        ks = range(1, min(largest, *(int(split.kept.sum()) for split in splits)) + 1)
        class_weights = examples.class_weights(settings.get("class_weight"))

        def losses(training: Examples, scored: Scored) -> np.ndarray:
            return cls.losses_by_setting(training, scored, ks, sweep.score, **settings)

        return pooled_path(splits, examples.sample(), class_weights, sweep.with_training, losses)

    @classmethod
    def losses_by_setting(
        cls, training: Examples, scored: Scored, values: Sequence[int], score: Score, /, **settings: Any
    ) -> np.ndarray:
        """For each set of `scored` rows, the summed loss at the ascending `values` of k, from one search."""
        model = cls.fit(training, **{name: value for name, value in settings.items() if value != "auto"})
        losses = np.zeros((len(scored), len(values)))
        for total, (rows, weights) in zip(losses, scored, strict=True):
            for span in spans(len(rows), _BATCH_CELLS // (values[-1] + model.target.tally_width)):
                predictions = model.for_each_k(
                    rows.table[span], values, settings.get("n_jobs"), score.needs_probabilities
                )
                total += [(score.losses(rows.target[span], each) * weights[span]).sum() for each in predictions]
        return losses

    def for_each_k(self, table: Table, ks: Sequence[int], n_jobs: int | None, detailed: bool) -> Iterator[Prediction]:
        return self.voting.for_each_k(self.neighbors(table, ks[-1], n_jobs), ks, detailed)

    @property
    def is_plain_vote(self) -> bool:
        """Whether `voting` alone makes a prediction of the neighbours."""
        return True

    def state(self, threads: int = 1) -> State:
        return self.state_with(self.distance)

    def state_with(self, distance: Distance) -> State:
        examples, voting = self.searcher.examples(), self.voting
        settings = {"n_neighbors": self.k, "metric": distance.metric, "scale": self.scale, "weights": voting.weights}
        settings |= {"distance_ties": voting.distance_ties, "vote_ties": voting.vote_ties}
        arrays = {"numbers": examples.table.numbers, "codes": examples.table.codes, "labels": examples.target.values}
        arrays |= {"means": distance.means, "scales": distance.scales, "mismatches": distance.mismatches}
        optional = {"class_weights": voting.class_weights, "weights": examples.target.weights, "kept": self.kept}
        return State(settings, arrays | {name: array for name, array in optional.items() if array is not None})

    @classmethod
    def from_state(cls, schema: Schema, target: Target, state: State) -> Self:
        setting = state.settings.get
        require_whole_number("n_neighbors", setting("n_neighbors"), 1)
        require_choice("metric", setting("metric"), METRICS)
        require_choice("scale", setting("scale"), SCALES)
        numeric, categorical = len(schema.numeric), len(schema.categorical)
        values = checked_array(state, "labels", target.values.dtype.type, (None,))
        numbers = stored_array(state, "numbers", np.float64, (len(values), numeric))
        codes = stored_array(state, "codes", np.int32, (len(values), categorical))
        means, scales = (checked_array(state, name, np.float64, (numeric,)) for name in ("means", "scales"))
        mismatches = checked_array(state, "mismatches", np.float64, (categorical,))
        class_weights = optional_array(state, "class_weights", np.float64, (target.slot_count,))
        row_weights = optional_array(state, "weights", np.float64, (len(values),))
        kept = optional_array(state, "kept", np.int64, (len(values),))
        if kept is not None and (np.diff(kept, prepend=-1) <= 0).any():
            raise InputError("the numbers of its kept rows do not ascend")
        amounts = np.concatenate([mismatches, [] if class_weights is None else class_weights])
        if not (
            len(values)
            and target.admits(values)
            and ((codes >= MISSING) & (codes < [len(column.levels) for column in schema.categorical])).all()
            and (are_finite(numbers) or not np.isinf(numbers).any())  # the first needs no mask of the whole table
            and np.isfinite(means).all()
            and (scales > 0).all()
            and are_weights(amounts)
            and (row_weights is None or (are_weights(row_weights) and row_weights.all()))
        ):
            raise InputError("its training rows, labels or scales are out of range")
        weights, distance_ties, vote_ties = (str(setting(name)) for name in ("weights", "distance_ties", "vote_ties"))
        voting = Voting(weights, distance_ties, vote_ties, class_weights)
        space = cls.space_from_state(schema, Distance(state.settings["metric"], means, scales, mismatches), state)
        rows = replace(target, values=values)
        rows = rows if row_weights is None else rows.weighted(row_weights)
        points = _stored_points(state, space.distance, len(values))
        searcher = LocalSearcher(space, Table(schema, numbers, codes), rows, points=points)
        return cls(schema, rows.blank, searcher, state.settings["n_neighbors"], voting, setting("scale"), kept)

    @classmethod
    def space_from_state(cls, schema: Schema, plain: Distance, state: State) -> Space:
        return plain


def _stored_points(state: State, distance: Distance, rows: int) -> Points | None:
    """The rows as they are searched, where a large model has saved those too."""
    if "point_numbers" not in state.arrays:
        return None
    numbers = checked_array(state, "point_numbers", np.float64, (rows, len(distance.scales)))
    if not are_finite(numbers):
        raise InputError("its rows' coordinates are out of range")
    return Points(numbers, checked_array(state, "point_codes", np.int32, (rows, len(distance.mismatches))))


def require_enough_rows(k: int, rows: int) -> None:
    if k > rows:
        raise InputError(f"k is {k}, but there are only {rows:,} training rows (n_samples={rows}); use a smaller k")
