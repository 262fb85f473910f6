"""Learning the coordinates in which rows are compared. Importing this module loads Numba.

They are a few sums over all the columns, a warp of each numeric column, and the trend's scores. A category, and the
gaps of a number, add the cost of a mismatch.
"""

from functools import cached_property

import numpy as np

from nearwood.kernels.learning.lookups import add_coordinates, add_value_gradients
from nearwood.kernels.learning.systems import KnotPlaces
from nearwood.neighbors.auto.appraisal import Comparables
from nearwood.neighbors.auto.basis import Basis
from nearwood.neighbors.auto.descent import (
    BATCH,
    Parameters,
    appraisal_at,
    gradient_of,
    rate_decay,
    raw_appraisal_parameters,
)
from nearwood.neighbors.auto.encoding import OWN_COORDINATES, Encoding
from nearwood.neighbors.auto.link import Link
from nearwood.neighbors.auto.trend import Trend
from nearwood.neighbors.distance import Distance, Points
from nearwood.neighbors.leave_out import largest_k_across_folds, neighbors_apart
from nearwood.runtime.progress import Progress
from nearwood.table.holdout import Examples

SHARED_COORDINATES = 8
_NEIGHBORS = 24
_FEWEST_STEPS, _MOST_STEPS, _MOST_PASSES = 32, 160, 12
_STEPS_PER_SEARCH = 16
# A column with no effect alone may still matter beside another, so it starts with this much of a full weight.
_IRRELEVANT_WEIGHT = 0.4
# But all such columns together start with at most this share of the relevant ones' squared distance.
_IRRELEVANT_SHARE = 0.05
_INITIAL_SCORE_WEIGHT = 0.25
# Sums over many columns can fit noise, so their prior grows by its own size for every so many irrelevant columns.
_IRRELEVANT_PER_PRIOR = 5


class MetricLearner:
    """Trains the coordinates and the appraisal together, on a sample whose numeric columns come first.

    All the columns' knots stand in one list, with each column's gap last. `starts` has each column's first place in
    that list, and `owners` each place's column.
    """

    def __init__(
        self, sample: Examples, bases: list[Basis], link: Link, trend: Trend, folds: np.ndarray, threads: int
    ) -> None:
        self.sample, self.bases, self.link = sample, bases, link
        self.trend, self.folds, self.threads = trend, folds, threads
        table, self.random, self.numeric = sample.table, np.random.default_rng(0), len(sample.schema.numeric)
        sizes = np.array([len(basis.positions) for basis in bases])
        self.starts, self.owners = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(bases)), sizes)
        slots, fractions = zip(
            *(basis.terms.place(table.column(name)) for basis, name in zip(bases, table.schema.names, strict=True)),
            strict=True,
        )
        self.places = KnotPlaces(
            (np.column_stack(slots) + self.starts).astype(np.int32),
            np.column_stack(fractions).astype(np.float32),
            self.numeric,
        )
        gaps = np.isnan(table.numbers)
        self.coded = np.append(gappy := np.flatnonzero(gaps.any(axis=0)), np.arange(self.numeric, len(bases)))
        self.codes = np.hstack([gaps[:, gappy], table.codes]).astype(np.int32, order="C")
        self.scores, self.mean_weight = trend.by_fold.mean(axis=0), sample.target.importance(None).mean()

        relevant, irrelevant = (1 - trend.irrelevance).sum() + 0.5, trend.irrelevance.sum() + 1e-9
        relevance = (
            1 - (1 - min(_IRRELEVANT_WEIGHT, np.sqrt(_IRRELEVANT_SHARE * relevant / irrelevant))) * trend.irrelevance
        )
        self.relevance = 0.7 * relevance / np.linalg.norm(relevance)
        self.positions = np.concatenate([basis.positions for basis in bases])
        self.is_level = (self.owners >= self.numeric) | np.isin(np.arange(len(self.owners)), self.starts + sizes - 1)
        # A numeric column's functions are sums of ramps, one from each knot's predecessor up to that knot.
        self.rises = np.diff(self.positions, prepend=0) * ~self.is_level
        self.rises[self.starts] = 0
        self.below_mean = (
            np.clip(1 - self.positions / np.maximum(self.rises, 1e-300), 0, 1)[:, None] * (self.rises > 0)[:, None]
        )
        self.bend_sizes = np.where(self.is_level, 0.7, 0.35 * np.sqrt(self.rises))[:, None]

        self.raw_appraisal = raw_appraisal_parameters()
        self.weights = Parameters(np.zeros(len(bases)), 0.04, prior=10)
        self.bends = Parameters(np.zeros(len(self.owners)), 0.04, prior=3)
        self.mismatches = Parameters(np.zeros(len(self.coded)), 0.04, prior=10)
        self.shared = Parameters(
            0.03 * self.random.normal(size=(len(bases) + len(self.owners), SHARED_COORDINATES)),
            0.02,
            prior=15 * (1 + irrelevant / _IRRELEVANT_PER_PRIOR),
        )
        self.raw_score_weight = Parameters(np.zeros(1), 0.03, prior=1)

    @property
    def score_weight(self) -> float:
        return float(_INITIAL_SCORE_WEIGHT * np.exp(2 * self.raw_score_weight.values[0]) / self._score_spread)

    @cached_property
    def _score_spread(self) -> float:
        return float(np.sqrt(self.scores.var(axis=0).sum() + (1 if self.link.has_classes else 0.1)))

    @property
    def costs(self) -> np.ndarray:
        return (np.exp(2 * self.mismatches.values) * self.relevance[self.coded]) ** 2

    def _ramps(self) -> np.ndarray:
        """Knots by functions: the height of each ramp, or a level's own value."""
        slopes, bends = np.split(self.shared.values, [len(self.bases)])
        own = np.exp(2 * self.weights.values[self.owners] + self.bends.values) * self.rises
        shared = slopes[self.owners] * self.rises[:, None] + 2 * bends * self.bend_sizes
        return np.column_stack([shared, own]) * self.relevance[self.owners, None]

    def knot_values(self) -> np.ndarray:
        return self._values(self._ramps())

    def _values(self, ramps: np.ndarray) -> np.ndarray:
        """Knots by functions, with one line of padding. A gap stands at the column's mean, plus its own value."""
        climbed = np.cumsum(ramps * ~self.is_level[:, None], axis=0)
        centres = climbed[self.starts] + np.add.reduceat(ramps * self.below_mean, self.starts)
        values = np.where(self.is_level[:, None], ramps, climbed - centres[self.owners])
        return np.vstack([values, values[-1:]]).astype(np.float32)

    def _in_ramps(self, in_values: np.ndarray) -> np.ndarray:
        """Backpropagate a gradient through `_values`."""
        in_knots = in_values[:-1] * ~self.is_level[:, None]
        totals = np.add.reduceat(in_knots.astype(np.float64), self.starts)
        before = np.cumsum(in_knots, axis=0, dtype=np.float64) - in_knots
        onward = (totals + before[self.starts])[self.owners] - before
        return np.where(self.is_level[:, None], in_values[:-1], onward - totals[self.owners] * self.below_mean)

    def points(self, values: np.ndarray, rows: np.ndarray, scores: np.ndarray) -> Points:
        numbers = np.zeros((*rows.shape, SHARED_COORDINATES + self.numeric + self.link.width), np.float32)
        add_coordinates(self.places, values, rows.ravel(), numbers.reshape(rows.size, -1))
        numbers[..., -self.link.width :] = scores * self.score_weight
        return Points(numbers, self.codes.take(rows, axis=0))

    def nearest(self, queries: np.ndarray, k: int) -> np.ndarray:
        """Queries by k + 1: each query's nearest other rows by the present distance, and then the query itself."""
        values = self.knot_values()
        rows = self.points(values, np.arange(len(self.sample)), self.scores)
        asked = self.points(values, queries, self.trend.by_fold[self.folds[queries], queries])
        distance = Distance(
            "euclidean", np.zeros(rows.numbers.shape[1]), np.ones(rows.numbers.shape[1]), np.sqrt(self.costs)
        )
        found = neighbors_apart(self.sample, self.folds, distance, rows, asked, queries, k, self.threads)
        return np.column_stack([found.rows, queries])

    def comparables(self, rows: np.ndarray, values: np.ndarray) -> Comparables:
        """The comparables for `rows` from `nearest`, scored by the trend that never saw their query."""
        scores, target = self.trend.by_fold[self.folds[rows[:, -1:]], rows], self.sample.target[rows[:, :-1]]
        numbers, codes = self.points(values, rows, scores)
        numbers -= numbers[:, -1:].copy()
        return Comparables(
            rows[:, :-1],
            numbers,
            codes,
            self.costs,
            self.link.outcomes(target),
            self.link.expected(scores),
            target.importance(None) / self.mean_weight,
        )

    def learn(self) -> None:
        count, size = len(self.sample), min(BATCH, len(self.sample))
        searches = int(np.clip(_MOST_PASSES * count // size, _FEWEST_STEPS, _MOST_STEPS)) // _STEPS_PER_SEARCH
        steps = searches * _STEPS_PER_SEARCH
        passes = np.concatenate([self.random.permutation(count) for _ in range(steps * size // count + 1)])
        with Progress("Learning the distance", steps) as progress:
            for search, queries in enumerate(passes[: steps * size].reshape(searches, -1)):
                distinct, order = np.unique(queries, return_inverse=True)
                found = self.nearest(distinct, min(_NEIGHBORS, largest_k_across_folds(self.sample, self.folds)))[order]
                for at, rows in enumerate(np.split(found, _STEPS_PER_SEARCH)):
                    decay = rate_decay(search * _STEPS_PER_SEARCH + at, steps)
                    for parameters, gradient in self.gradients(rows)[1]:
                        parameters.step(gradient, decay, count)
                progress.advance(_STEPS_PER_SEARCH)

    def gradients(self, rows: np.ndarray) -> tuple[float, list[tuple[Parameters, np.ndarray]]]:
        """The loss of the queries in `rows` from `nearest`, and its gradient in each set of parameters."""
        appraisal, slopes = appraisal_at(self.raw_appraisal.values)
        ramps, truth = self._ramps(), self.sample.target[rows[:, -1]]
        comparables = self.comparables(rows, values := self._values(ramps))
        found = gradient_of(appraisal, comparables, self.link, self.link.outcomes(truth), truth.importance(None))
        in_values = np.zeros_like(values)
        add_value_gradients(self.places, in_values, rows.ravel(), found.numbers.reshape(rows.size, -1))
        in_ramps, last = self._in_ramps(in_values), slice(-self.link.width, None)
        in_bends, in_shared = in_ramps[:, -1] * ramps[:, -1], in_ramps[:, :-1] * self.relevance[self.owners, None]
        in_slopes = np.add.reduceat(in_shared * self.rises[:, None], self.starts)
        return found.loss, [
            (self.raw_appraisal, found.appraisal * slopes),
            (self.weights, 2 * np.add.reduceat(in_bends, self.starts)),
            (self.bends, in_bends),
            (self.mismatches, 4 * found.costs * comparables.costs),
            (self.shared, np.vstack([in_slopes, 2 * in_shared * self.bend_sizes])),
            (self.raw_score_weight, 2 * (found.numbers[..., last] * comparables.numbers[..., last]).sum()),
        ]

    def encoding(self, plain: Encoding) -> Encoding:
        values, mismatches, lookups = self.knot_values()[:-1], np.zeros(len(self.bases)), []
        mismatches[self.coded] = np.sqrt(self.costs)
        for at, (basis, own) in enumerate(zip(self.bases, np.split(values, self.starts[1:]), strict=True)):
            first = np.zeros((len(own), OWN_COORDINATES))
            first[:, 0], first[-1, 1] = own[:, -1], mismatches[at] * (at < self.numeric)
            lookups.append(
                basis.terms.with_values(np.hstack([first, own[:, :-1], self.trend.effects[at] * self.score_weight]))
            )
        forest = self.trend.forest._replace(values=self.trend.forest.values * np.float32(self.score_weight))
        return Encoding(
            plain.user_schema, plain.plain, tuple(lookups), mismatches[self.numeric :], forest, self.score_weight
        )
