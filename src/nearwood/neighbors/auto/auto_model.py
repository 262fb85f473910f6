"""The neighbour model that learns its distance, a trend, and how much each comparable row counts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from nearwood.model import State, checked_array, optional_array
from nearwood.neighbors.auto.appraisal import Appraisal, comparables_in, queries_at_once
from nearwood.neighbors.auto.encoding import Encoding
from nearwood.neighbors.auto.fitting import Fitted, fit_auto, smoothed
from nearwood.neighbors.auto.link import Link
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.leave_out import LeftOut, largest_k_without_copies
from nearwood.neighbors.neighbor_model import NeighborModel, require_enough_rows
from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.vote import Voting
from nearwood.neighbors.voters import Balance, voters_of
from nearwood.ranges import HeldOutRows, Ranges
from nearwood.registry import AUTO
from nearwood.runtime.errors import InputError, RowError, counted, require_whole_number
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, spans, thread_count
from nearwood.table.holdout import Examples
from nearwood.table.labels import ClassWeight, Labels
from nearwood.table.schema import Schema
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target, are_weights

# Weighing k rows takes time as the cube of k.
LARGEST_K = 1000
# Encoding this many rows takes longer than loading them, so the file holds them in both forms.
ROWS_WORTH_SAVING_POINTS = 50_000
_QUERIES_PER_SEARCH = 1 << 13
_SHUFFLED_CELLS, _FEWEST_SHUFFLED_ROWS = 6000, 40


@dataclass(eq=False)
class AutoModel(NeighborModel):
    """Without an `appraisal` the neighbours vote, and `trust` is the share of each probability that they decide."""

    kind = AUTO

    link: Link = field(default_factory=lambda: Link(np.empty(0), np.empty(0, np.int64)))
    appraisal: Appraisal | None = None
    trust: float = 1.0
    held_out: HeldOutRows | None = None
    stated_importances: np.ndarray | None = None  # those that a file of format 1 holds
    _importances: np.ndarray | None = field(default=None, init=False)

    @classmethod
    def fit(
        cls,
        examples: Examples,
        *,
        n_neighbors: int | str | None = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
    ) -> Self:
        """k is chosen too, unless `n_neighbors` is a number."""
        threads, class_weights = thread_count(n_jobs), examples.require_rows().class_weights(class_weight)
        return cls._of(examples, fit_auto(examples, _fixed_k(n_neighbors, len(examples)), threads), class_weights)

    @classmethod
    def _of(cls, examples: Examples, found: Fitted, class_weights: np.ndarray | None) -> Self:
        voting, link, weighing = Voting(class_weights=class_weights), found.link, found.weighing
        model = cls(examples.schema, examples.blank_target, found.searcher, found.k, voting, "standard", link=link)
        model = model.keep_relations(examples.separable())
        if isinstance(weighing, Appraisal):
            return replace(model, appraisal=weighing, held_out=None if link.has_classes else found.held_out)
        return replace(model, voting=replace(voting, weights=weighing.weights), trust=weighing.trust)

    @classmethod
    def fit_and_check(cls, examples: Examples, threads: int) -> tuple[Self, Prediction]:
        """The model, and every row's prediction without that row and its copies, from the one fit."""
        model = cls._of(examples, found := fit_auto(examples.require_rows(), None, threads), None)
        copies, distinct = examples.copies, np.unique(examples.copies, return_index=True)[1]
        whole, is_left = examples.target.empty_prediction(len(distinct), True), np.ones(len(distinct), bool)
        if found.cross_fitted is not None:
            whole.put(copies[found.sampled], found.cross_fitted(np.arange(len(found.sampled))))
            is_left[copies[found.sampled]] = False
        if is_left.any():
            whole.put(np.flatnonzero(is_left), model._leave_one_out(examples, distinct[is_left], None, threads))
        return model, whole.take(copies)

    def _leave_one_out(self, examples: Examples, rows: np.ndarray, changed: Table | None, threads: int) -> Prediction:
        """For some of the searcher's own `examples`, or for `changed` versions of them, with their copies left out."""
        k, distance = min(self._listed(self.k), largest_k_without_copies(examples)), self.distance
        whole = self.target.empty_prediction(len(rows), True)
        with Progress("Checking the rows", len(rows)) as progress:
            for span in spans(len(rows), _QUERIES_PER_SEARCH):
                left_out = LeftOut.of(examples, rows[span])
                queries = own = self.encoding.encoded(left_out.queries, threads)
                if changed is not None:
                    queries = self.encoding.encoded(changed[span], threads)
                    left_out = left_out._replace(
                        distances=distance.between(distance.points(own), distance.points(queries))
                    )
                found = left_out._replace(queries=queries).neighbors(self.searcher, k, threads)
                whole.put(span, self._predicted(queries, found, threads))
                progress.advance(len(queries))
        return whole

    @property
    def encoding(self) -> Encoding:
        assert isinstance(self.searcher.space, Encoding)
        return self.searcher.space

    @property
    def learned(self) -> bool:
        """False where the plain distance did better, and was kept."""
        return self.encoding.learned

    @property
    def is_plain_vote(self) -> bool:
        return self.appraisal is None and self.trust == 1

    def predict(self, table: Table, n_jobs: int | None = None, detailed: bool = False) -> Prediction:
        if self.is_plain_vote:
            return super().predict(table, n_jobs, detailed)
        k, threads = self.checked_k(None), thread_count(n_jobs)
        whole = self.target.empty_prediction(len(table), detailed)
        with Progress("Predicting", len(table)) as progress:
            for span in spans(len(table), _QUERIES_PER_SEARCH):
                try:
                    whole.put(span, self._predicted(*self._searched(table[span], k, threads), threads))
                except RowError as error:
                    error.row += span.start
                    raise
                progress.advance(span.stop - span.start)
        return whole

    def _listed(self, k: int) -> int:
        """How many rows to search for. An appraisal takes one more than k, to know how far the next row is."""
        return min(k + (self.appraisal is not None), len(self.searcher))

    def _searched(self, table: Table, k: int, threads: int) -> tuple[Table, Neighbors]:
        queries = self.encoding.encoded(table, threads)
        return queries, self.searcher.neighbors(queries, self._listed(k), threads)

    def _predicted(self, queries: Table, found: Neighbors, threads: int) -> Prediction:
        return self._likeliest(queries, found, threads).decided(self.target.decision)

    def _likeliest(self, queries: Table, found: Neighbors, threads: int) -> Prediction:
        if (appraisal := self.appraisal) is None:
            return smoothed(self.voting.predict(found, True), self.trust, self._class_shares)
        comparables = comparables_in(self.searcher, self.link, queries, found, threads)

        def appraise(span: slice) -> Prediction:
            return appraisal.predict(comparables(span), self.link, self.voting.class_weights)

        return Prediction.joined(run_all(appraise, spans(len(queries), queries_at_once(found.k, self.link)), threads))

    @property
    def _class_shares(self) -> np.ndarray:
        shares = self.link.usual * (1 if self.voting.class_weights is None else self.voting.class_weights)
        return shares / (shares.sum() or 1)

    def explain(self, query: Table, prediction: Prediction, n_jobs: int | None) -> dict[str, Any]:
        shares, slot = prediction.probabilities, 0 if prediction.probabilities is None else int(prediction.values[0])
        total = float(prediction.values[0] if shares is None else shares[0, slot])
        if self.appraisal is None:
            fields = super().explain(query, prediction, n_jobs)
            for part in ("neighbors", "ties"):
                fields[part] = [replace(each, weight=each.weight * self.trust) for each in fields[part]]
            trend = float(self._class_shares[slot]) if self.trust < 1 else total
            return fields | {"balance": Balance(trend, 1 - self.trust, 0.0, total)}
        encoded, found = self._searched(query, self.checked_k(None), threads := thread_count(n_jobs))
        rows = comparables_in(self.searcher, self.link, encoded, found, threads)(slice(None))
        weights = self.appraisal.weights(rows, self.appraisal.solved(rows))
        appraised = self.appraisal.totals(rows, weights, self.appraisal.residuals(rows))[0, slot]
        mean, unit = (0.0, 1.0) if self.link.has_classes else self.link.usual.tolist()
        calibration, trend = 0.0 if shares is None else float(total - appraised), float(rows.expected[0, -1, slot])
        balance = Balance(mean + unit * trend, float(1 - weights.sum()), calibration, total)
        fields = voters_of(query, found.nearest(self.k), self.searcher, Voting(), self.row_numbers)
        if found.k < len(self.searcher) and found.distances[0, 0] == found.distances[0, -1]:  # they count as one row
            for part in ("neighbors", "ties"):
                fields[part] = [_with_weight(each, each.weight * weights.sum()) for each in fields[part]]
        else:
            adjustments, places = unit * self.appraisal.adjustments(rows)[0, :, slot], rows.rows[0].tolist()
            own = zip(fields["neighbors"], map(places.index, found.rows[0].tolist()), strict=False)
            fields["neighbors"] = [
                _with_weight(each, weights[0, at], adjustment=float(adjustments[at])) for each, at in own
            ]
            fields["ties"] = []
        return fields | {"balance": balance, "votes": [total] if shares is None else shares[0].tolist()}

    def importances(self, n_jobs: int | None = None) -> np.ndarray:
        if self.stated_importances is not None:
            return self.stated_importances
        if self._importances is None:
            self._importances = self._measured_importances(thread_count(n_jobs))
        return self._importances

    def _measured_importances(self, threads: int) -> np.ndarray:
        """How far a training row's prediction from the others moves when one of its cells comes from another row."""
        (examples, searcher), names = self.searcher.to_hold_out(1), self.schema.names
        chosen = np.random.default_rng(0).permutation(
            examples.sample(max(_FEWEST_SHUFFLED_ROWS, _SHUFFLED_CELLS // len(names)))
        )
        rows, model, moves = examples.rows(chosen), replace(self, searcher=searcher), np.zeros(len(names))

        def answers(table: Table) -> np.ndarray:
            values, shares, _ = model._leave_one_out(examples, chosen, table, threads)
            return values if shares is None else shares

        if len(chosen) > 1:
            before = answers(rows)
            for at, name in enumerate(names):
                changed = rows[np.arange(len(rows))]
                changed.column(name)[:] = np.roll(rows.column(name), 1)
                moves[at] = np.abs(answers(changed) - before).sum()
        return moves / moves.sum() if moves.any() else np.full(len(names), 1 / len(names))

    @property
    def description(self) -> str:
        if self.appraisal is None:
            return super().description
        return f"auto, a trend and {self.k} comparables by a learned distance, {counted(*self.size)}"

    @property
    def distance_description(self) -> str:
        return f"{'learned' if self.learned else 'plain'} distance, {counted(*self.size)}"

    def for_each_k(self, table: Table, ks: Sequence[int], n_jobs: int | None, detailed: bool) -> Iterator[Prediction]:
        queries, found = self._searched(table, self.checked_k(ks[-1]), threads := thread_count(n_jobs))
        return (self._predicted(queries, found.nearest(self._listed(k)), threads) for k in ks)

    def held_out_predictions(self, threads: int) -> HeldOutRows:
        return super().held_out_predictions(threads) if self.has_relations or not self.held_out else self.held_out

    def refitted(self, training: Examples, threads: int) -> Self:
        """The distance is learned afresh. One that has seen a group errs far less on it than on a new one."""
        return self.fit(training, n_neighbors=min(self.k, len(training)), n_jobs=threads)

    def measured_ranges(self, threads: int) -> Ranges:
        """The distance was learned from the rows whose errors are measured, which flatters those of a small table."""
        ranges, rows = super().measured_ranges(threads), len(self.searcher)
        return (
            ranges
            if self.appraisal is None or self.has_relations
            else ranges._replace(ratios=ranges.ratios * (1 + rows**-0.5))
        )

    @property
    def title(self) -> str:
        return f"Auto kNN, k = {self.k}"

    def state(self, threads: int = 1) -> State:
        """A plain model's state for the same rows, plus the encoding and how the neighbours are weighed."""
        settings, arrays = self.state_with(self.encoding.plain)
        arrays |= self.encoding.arrays(self.schema) | {
            "usual_outcomes": self.link.usual,
            "groups": self.link.groups,
        }
        arrays |= {} if self.stated_importances is None else {"importances": self.stated_importances}
        if len(self.searcher) >= ROWS_WORTH_SAVING_POINTS:
            points, _ = self.searcher.points_of(np.arange(len(self.searcher)), threads)
            arrays |= {"point_numbers": points.numbers, "point_codes": points.codes}
        return State(settings, arrays | {"weighing": np.array(self.appraisal or [self.trust])})

    @classmethod
    def from_state(cls, schema: Schema, target: Target, state: State) -> Self:
        importances = optional_array(state, "importances", np.float64, (len(schema.columns),))
        if importances is not None and not are_weights(importances):
            raise InputError("its importances are out of range")
        model = replace(super().from_state(schema, target, state), stated_importances=importances)
        if (forest := model.encoding.forest) is None and "weighing" not in state.arrays:
            return model
        classes = target.slot_count * isinstance(target, Labels)
        usual = checked_array(state, "usual_outcomes", np.float64, (None,))
        link = Link(usual, checked_array(state, "groups", np.int64, (len(usual) * bool(classes),)))
        weighing = checked_array(
            state, "weighing", np.float64, (1 if forest is None else len(Appraisal._fields),)
        ).tolist()
        if forest is None:
            model = replace(model, link=link, trust=weighing[0])
            is_sound = model.trust == 1 or (0 < model.trust < 1 and link.is_sound(classes))
        else:
            model = replace(model, link=link, appraisal=(appraisal := Appraisal(*weighing)))
            is_sound = appraisal.is_sound and link.is_sound(classes) and link.width == forest.values.shape[1]
        if not is_sound or (forest is not None and model.k > LARGEST_K):
            raise InputError("how it weighs its neighbours is out of range")
        return model

    @classmethod
    def space_from_state(cls, schema: Schema, plain: Distance, state: State) -> Encoding:
        return Encoding.from_state(schema, plain, state)


def _with_weight(voter: Any, weight: float, **more: float) -> Any:
    return replace(voter, vote=float(weight), weight=float(weight), **more)


def _fixed_k(n_neighbors: int | str | None, rows: int) -> int | None:
    if n_neighbors is None or n_neighbors == "auto":
        return None
    require_whole_number("k (n_neighbors)", n_neighbors, 1)
    require_enough_rows(int(n_neighbors), rows)
    if int(n_neighbors) > LARGEST_K:
        raise InputError(f"k is {n_neighbors}, but the auto model takes at most {LARGEST_K:,}; use plain kNN for more")
    return int(n_neighbors)
