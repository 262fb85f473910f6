"""Learning a distance from a sample of the training rows, and keeping it only if held-out rows favour it."""

from dataclasses import replace
from functools import cache
from threading import Lock
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from nearwood.neighbors.auto.coordinates import candidate_coordinates
from nearwood.neighbors.auto.encoding import Encoding
from nearwood.neighbors.auto.sample_distances import Pairs
from nearwood.neighbors.auto.weights import STEPS, WeightLearner
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.neighbor_model import require_enough_rows
from nearwood.neighbors.vote import Voting
from nearwood.runtime.errors import require_whole_number
from nearwood.table.holdout import Examples
from nearwood.table.table import Table
from nearwood.table.target import Labels

FEWEST_ROWS = 40
MOST_ROWS = 10_000
# A wide table gives fewer rows, down to a tenth of the most.
_MOST_CELLS = 1_000_000
# The trial takes this many rows, or more if too few of them would be outside the commonest class.
_TRIAL_ROWS = 480
_TRIAL_MINORITY_ROWS = 100
_STEPS_BEFORE_TRIAL = 70
_VOTE_ROWS = 1280
# The lightest coordinates, up to this share of the distance in all, are dropped.
_NEGLIGIBLE = 0.01
# Weights that suit a vote of all the rows make a vote of the nearest k too sharp.
_WIDENING = 0.5
_IMPORTANCE_CELLS = 1 << 16

# The limit on the linear algebra's threads is the whole process's, so only one fit at a time may set it.
_thread_limit = Lock()
_thread_pools = cache(ThreadpoolController)


class Learned(NamedTuple):
    encoding: Encoding
    k: int
    voting: Voting


def learn(
    examples: Examples,
    n_neighbors: int | str | None = None,
    class_weights: np.ndarray | None = None,
) -> Learned:
    """It reads one row of each group of copies, in an order that depends on their values alone.

    k is learned too, unless `n_neighbors` is a number.
    """
    fixed_k = _fixed_k(n_neighbors, len(examples))
    rows = examples.sample(np.clip(_MOST_CELLS // len(examples.schema.columns), MOST_ROWS // 10, MOST_ROWS))
    sample, labels = examples.rows(rows), examples.target.unweighted[rows]
    # In a file that was pasted in twice, it takes twice the k to reach the same rows.
    pastes = int(np.gcd.reduce(np.bincount(examples.copies)))
    ladder = K_LADDER if fixed_k is None else (int(np.clip(fixed_k // pastes, 1, K_LADDER[-1])),)
    # Matrix products round differently on different numbers of threads, and these are too small to gain by them.
    with _thread_limit, _thread_pools().limit(limits=1, user_api="blas"):
        plain = _plain_distance(sample, labels)
        encoding, pairs, weights = _better_distance(plain, sample, labels) or plain
        vote = best_vote(pairs, weights, labels, np.arange(min(len(rows), _VOTE_ROWS)), ladder, class_weights)
    encoding = replace(encoding, importances=_importances(encoding, sample))
    return Learned(encoding, fixed_k or vote.k * pastes, vote.voting)


def _fixed_k(n_neighbors: int | str | None, rows: int) -> int | None:
    if n_neighbors is None or n_neighbors == "auto":
        return None
    require_whole_number("k (n_neighbors)", n_neighbors, 1)
    require_enough_rows(int(n_neighbors), rows)
    return int(n_neighbors)


class _Contender(NamedTuple):
    """A distance, and the same as weighted coordinates of the sample."""

    encoding: Encoding
    pairs: Pairs
    weights: np.ndarray


def _plain_distance(sample: Table, labels: Labels) -> _Contender:
    plain = Distance.measure(Examples(sample, labels), "manhattan", "standard", 1)
    numbers, codes = plain.points(sample)
    rows = np.hstack([(numbers - plain.means) / plain.scales, codes])
    pairs = Pairs.of(rows, rows, np.arange(rows.shape[1]) >= numbers.shape[1])
    return _Contender(Encoding(sample.schema, plain, (), plain.mismatches, np.empty(0)), pairs, np.ones(rows.shape[1]))


def _better_distance(plain: _Contender, sample: Table, labels: Labels) -> _Contender | None:
    if len(sample) < FEWEST_ROWS or np.count_nonzero(labels.counts()) < 2:
        return None
    candidates = candidate_coordinates(sample, labels, plain.encoding.plain)
    if all(each.is_score for each in candidates.coordinates):
        return None
    pairs, rows = candidates.pairs(), np.arange(len(sample))
    learner = WeightLearner(pairs, labels.values, candidates.first_weights(), candidates.doubts())
    # Every prefix of the sample has the classes' proportions.
    held_out, others = np.split(rows, [_trial_rows(labels)])
    learner.learn(others, _STEPS_BEFORE_TRIAL)
    loss_to_beat = best_vote(plain.pairs, plain.weights, labels, held_out).loss
    if best_vote(pairs, learner.weights * _WIDENING, labels, held_out).loss >= loss_to_beat:
        return None
    learner.learn(rows, STEPS - _STEPS_BEFORE_TRIAL)
    weights = _pruned(learner.weights, pairs) * _WIDENING
    lookups, mismatches = candidates.weighted(weights)
    return _Contender(replace(plain.encoding, lookups=lookups, mismatches=mismatches), pairs, weights)


def _trial_rows(labels: Labels) -> int:
    minority = len(labels) - int(labels.counts().max())
    return min(len(labels) // 3, max(_TRIAL_ROWS, _TRIAL_MINORITY_ROWS * len(labels) // minority))


def _pruned(weights: np.ndarray, pairs: Pairs) -> np.ndarray:
    sizes = weights * np.minimum(pairs.rows.std(axis=1), pairs.caps)[: len(weights)]
    order = np.argsort(sizes, kind="stable")
    kept = weights.copy()
    kept[order[np.cumsum(sizes[order]) < _NEGLIGIBLE * sizes.sum()]] = 0
    return kept


def _importances(encoding: Encoding, sample: Table) -> np.ndarray:
    """Each column's share of the distance between random pairs of rows."""
    width = len(sample.schema.columns)
    first, second = np.random.default_rng(0).integers(
        len(sample), size=(2, np.clip(_IMPORTANCE_CELLS // width, 64, 2000))
    )
    totals = encoding.column_terms(sample[first], sample[second]).sum(axis=0)
    return totals / totals.sum() if totals.any() else np.full(width, 1 / width)


# Three weighted votes classify as well as one does, and their probabilities are not all 0 or 1.
K_LADDER = (3, 5, 8, 13, 20, 32, 50, 80)
_WEIGHTS = ("uniform", "smooth", "inverse_square")
# A smaller k is quicker to search and to read, so a larger one must lower the loss by more than this share.
_TOLERANCE = 0.002


class Vote(NamedTuple):
    k: int
    voting: Voting
    loss: float


def best_vote(
    pairs: Pairs,
    weights: np.ndarray,
    labels: Labels,
    queries: np.ndarray,
    ladder: tuple[int, ...] = K_LADDER,
    class_weights: np.ndarray | None = None,
) -> Vote:
    """The vote that best predicts these rows, each left out in turn. A row counts as much as its class does."""
    votings = [Voting(name, class_weights=class_weights) for name in _WEIGHTS]
    ladder = tuple(k for k in ladder if k < len(labels))
    # No vote can predict the only row of a class.
    queries = queries[labels.counts()[labels.values[queries]] > 1]
    if not (ladder and len(queries)):
        return Vote(1, votings[0], np.inf)
    found, truth = pairs.neighbors(queries, weights, labels, ladder[-1]), labels.values[queries]
    importance = np.ones(len(truth)) if class_weights is None else class_weights[truth]
    losses = np.empty((len(ladder), len(votings)))
    for step in reversed(range(len(ladder))):
        found = found.nearest(ladder[step])
        for at, voting in enumerate(votings):
            errors = voting.predict(found, detailed=True).probabilities
            assert errors is not None
            errors[np.arange(len(truth)), truth] -= 1
            losses[step, at] = round(importance @ (errors**2).sum(axis=1) / len(truth), 12)
    step = int(np.argmax(losses.min(axis=1) <= losses.min() * (1 + _TOLERANCE)))
    return Vote(ladder[step], votings[losses[step].argmin()], losses[step].min())
