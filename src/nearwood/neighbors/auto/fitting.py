"""Fitting the learned model on a sample, and checking it against the best plain kNN and all the rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearwood.neighbors.auto.appraisal import Appraisal, Comparables, comparables_in, queries_at_once
from nearwood.neighbors.auto.basis import column_bases
from nearwood.neighbors.auto.encoding import Encoding
from nearwood.neighbors.auto.forest import CROSS_FITS
from nearwood.neighbors.auto.link import Link
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.leave_out import LeftOut, largest_k_across_folds, neighbors_apart
from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.searcher import Searcher, searcher_for
from nearwood.neighbors.vote import Voting
from nearwood.ranges import HeldOutRows
from nearwood.runtime.threads import run_all, single_threaded_blas, spans
from nearwood.table.holdout import Examples
from nearwood.table.target import Prediction, Target

_USUAL_COMPARABLES = 48
_FEWEST_ROWS = 30
MOST_LEARNED_ROWS = 40_000
# A wide table gives fewer rows, down to a twentieth of the most.
_MOST_CELLS = 1_500_000
_CHECKED_ROWS, _ROWS_FOR_RANGES = 1500, 4000
# At this many rows, half of what the comparables seem to add to the trend is chance.
_ROWS_OF_HALF_TRUST = 400
# Three weighted votes classify as well as one does, and say more of how sure they are.
K_LADDER = (3, 5, 8, 13, 20, 32)
_WEIGHTS = ("uniform", "inverse_square")
_TRUSTS = (0.99, 0.9, 0.6)


class PlainVote(NamedTuple):
    """The plain kNN that a learned model has to beat."""

    k: int
    weights: str
    trust: float  # the share of a probability that the votes decide; the rest follows the classes' shares
    losses: np.ndarray  # of each held-out row


class Fitted(NamedTuple):
    searcher: Searcher
    k: int
    link: Link
    weighing: Appraisal | PlainVote
    held_out: HeldOutRows | None = None
    # The rows that the trend was fitted to, and a function from positions among them to out-of-fold predictions.
    sampled: np.ndarray = np.empty(0, np.intp)
    cross_fitted: Callable[[np.ndarray], Prediction] | None = None


def fit_auto(examples: Examples, fixed_k: int | None, threads: int) -> Fitted:
    """The learned model, unless the best plain kNN beats it on held-out rows by more than a standard error."""
    fitting = _Fitting(examples.separable(), fixed_k, threads)
    vote, learned = fitting.plain_vote(), fitting.learned()
    if learned is not None and learned.held_out is not None:
        (truth, prediction, _), own = learned.held_out, slice(len(vote.losses))
        gains = (vote.losses - squared_errors(prediction.take(own), truth[own])) * truth.importance(None)[own]
        if gains.mean() >= -gains.std() / np.sqrt(len(gains)):
            return learned
    return Fitted(
        searcher_for(examples, fitting.plain, threads), fixed_k or vote.k, Link.of(fitting.unweighted.target), vote
    )


class _Fitting:
    """The sample and the validation rows that both candidate models use.

    The sample has one row of each set of copies, with rows and columns in an order that depends on their values alone.
    A large table is validated on rows outside the sample, and any other on the sample's own, out of fold.
    """

    def __init__(self, examples: Examples, fixed_k: int | None, threads: int) -> None:
        self.examples, self.pool, self.fixed_k, self.threads = examples, examples.to_hold_out(), fixed_k, threads
        ordered = self.pool.with_columns(self.pool.canonical_columns())
        most = int(np.clip(_MOST_CELLS // len(ordered.schema.columns), MOST_LEARNED_ROWS // 20, MOST_LEARNED_ROWS))
        distinct, self.copies = ordered.sample(most + _ROWS_FOR_RANGES), ordered.copies
        self.is_large = len(distinct) == most + _ROWS_FOR_RANGES and examples.are_independent
        self.sampled = distinct[:most] if self.is_large else distinct
        self.sample = ordered[self.sampled]
        self.unweighted = Examples(self.sample.table, self.sample.target.unweighted)
        self.checked = distinct[most:] if self.is_large else np.arange(min(len(distinct), _ROWS_FOR_RANGES))
        self.link, self.folds = Link.of(self.sample.target), self.sample.cross_fitting_folds(CROSS_FITS)
        # Where every row stands twice, it takes twice the k to reach the same distinct rows.
        self.repeats = int(np.gcd.reduce(np.bincount(self.copies)))
        distance = Distance.measure(self.unweighted, "manhattan", "standard", 1)
        self.plain = Encoding(ordered.schema, distance, (), distance.mismatches)

    def plain_vote(self) -> PlainVote:
        rows, link = self.checked[:_CHECKED_ROWS], Link.of(self.unweighted.target)
        if self.is_large:
            ladder = (self.fixed_k,) if self.fixed_k else tuple(k * self.repeats for k in K_LADDER)
            searcher = searcher_for(self.pool, self.plain, self.threads)
            found = LeftOut.of(self.pool, rows, self.copies).neighbors(searcher, ladder[-1], self.threads)
            return best_plain_vote(found, self.pool.target[rows], link, ladder)
        if not (most := largest_k_across_folds(self.sample, self.folds)):
            return PlainVote(1, "uniform", 0.99, np.zeros(len(rows)))
        if self.fixed_k:
            ladder = (max(1, min(self.fixed_k // self.repeats, most)),)
        else:
            ladder = tuple(k for k in K_LADDER if k <= most) or (1,)
        points = self.plain.distance.points(self.sample.table)
        found = neighbors_apart(
            self.sample, self.folds, self.plain.distance, points, points.take(rows), rows, ladder[-1], self.threads
        )
        vote = best_plain_vote(found, self.unweighted.target[rows], link, ladder)
        return vote._replace(k=vote.k * self.repeats)

    def learned(self) -> Fitted | None:
        """None where there are too few rows, or the target is constant."""
        sample, link, threads = self.sample, self.link, self.threads
        if largest_k_across_folds(sample, self.folds) < _FEWEST_ROWS or not np.ptp(sample.target.values):
            return None
        from nearwood.neighbors.auto.descent import appraisal_at, retuned
        from nearwood.neighbors.auto.metric import MetricLearner
        from nearwood.neighbors.auto.trend import fit_trend

        bases, mean_weight = column_bases(sample.table, self.plain.plain), float(sample.target.importance(None).mean())
        with single_threaded_blas():
            trend = fit_trend(sample, bases, link, self.folds, threads)
            learner = MetricLearner(sample, bases, link, trend, self.folds, threads)
            learner.learn()
        encoding, raw = learner.encoding(self.plain), learner.raw_appraisal.values
        searcher = searcher_for(self.examples, encoding, threads)
        k = self.fixed_k or min(_USUAL_COMPARABLES * min(self.repeats, 4), len(self.examples))
        sample_raw, sample_k = raw.copy(), max(1, min(k // self.repeats, largest_k_across_folds(sample, self.folds)))
        sample_raw[Appraisal._fields.index("trust")] -= _optimism(_effective_rows(sample), trend.irrelevance.sum())

        def predicted(values: np.ndarray, rows: int, comparables: Callable[[slice], Comparables]) -> Prediction:
            appraisal, batches = appraisal_at(values)[0], spans(rows, queries_at_once(k, link))
            return Prediction.joined(run_all(lambda span: appraisal.predict(comparables(span), link), batches, threads))

        def cross_fitted(rows: np.ndarray) -> Prediction:
            nearest, values = learner.nearest(rows, sample_k), learner.knot_values()
            return predicted(sample_raw, len(rows), lambda span: learner.comparables(nearest[span], values))

        rows = self.checked[: _CHECKED_ROWS if link.has_classes and not self.is_large else None]
        if self.is_large:
            own = searcher if self.pool is self.examples else searcher_for(self.pool, encoding, threads)
            left_out = LeftOut.of(self.pool, rows, self.copies)
            queries = encoding.encoded(left_out.queries)
            found = left_out._replace(queries=queries).neighbors(own, k + 1, threads)
            weighted = comparables_in(own, link, queries, found, threads)

            def comparables(span: slice) -> Comparables:
                return (rows := weighted(span))._replace(weights=rows.weights / mean_weight)

            raw = retuned(raw, comparables, link, self.pool.target[rows])
            held_out = HeldOutRows(self.pool.target[rows], predicted(raw, len(rows), comparables))
        else:
            raw, mean_weight, held_out = (
                sample_raw,
                mean_weight * self.repeats,
                HeldOutRows(sample.target[rows], cross_fitted(rows)),
            )
        appraisal = appraisal_at(raw)[0]
        return Fitted(
            searcher,
            k,
            link,
            appraisal._replace(noise=appraisal.noise * mean_weight),
            held_out,
            self.sampled,
            cross_fitted,
        )


def _optimism(rows: int, irrelevant_columns: float) -> float:
    """How far to lower the raw trust, as the distance overfits its sample with few rows or many irrelevant columns."""
    return 0.7 * _ROWS_OF_HALF_TRUST / (_ROWS_OF_HALF_TRUST + rows) + 0.8 * float(np.log1p(irrelevant_columns / rows))


def _effective_rows(sample: Examples) -> int:
    """The effective number of rows: copies, a group or rows of one time count once."""
    return min(len(np.unique(ties)) for ties in (sample.copies, sample.groups, sample.times) if ties is not None)


def best_plain_vote(found: Neighbors, truth: Target, link: Link, ladder: tuple[int, ...]) -> PlainVote:
    """The k, weights and trust with the least squared error, given held-out rows' neighbours and `truth`."""
    votes, importance = [], truth.importance(None)
    for k in reversed(ladder):
        found = found.nearest(k)
        for weights in _WEIGHTS:
            prediction = Voting(weights).predict(found, link.has_classes)
            for trust in _TRUSTS if link.has_classes else (1.0,):
                votes.append(
                    PlainVote(k, weights, trust, squared_errors(smoothed(prediction, trust, link.usual), truth))
                )
    # Losses are rounded so that ties go to the smallest k, whatever the order of the sum.
    return min(reversed(votes), key=lambda vote: float(f"{(vote.losses * importance).sum():.10g}"))


def smoothed(prediction: Prediction, trust: float, shares: np.ndarray) -> Prediction:
    """Mix the probabilities with the classes' `shares`, so that a class that no neighbour has is still possible."""
    if prediction.probabilities is None or trust == 1:
        return prediction
    mixed = trust * prediction.probabilities + (1 - trust) * shares
    return Prediction(mixed.argmax(axis=1), mixed)


def squared_errors(prediction: Prediction, truth: Target) -> np.ndarray:
    """Each row's squared error, which for probabilities is its Brier score."""
    if (shares := prediction.probabilities) is None:
        return truth.losses(prediction.values)
    return (shares**2).sum(axis=1) - 2 * shares[np.arange(len(truth)), truth.values] + 1
