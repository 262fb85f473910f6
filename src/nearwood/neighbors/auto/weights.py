"""One weight per coordinate, by stochastic descent on how well each row's neighbours predict its class.

Every other row votes exp(-sqrt(distance)), and the loss is minus the log of the right class's share of the votes.
"""

import numpy as np

from nearwood.neighbors.auto.sample_distances import BATCH, Pairs

STEPS = 110
_RATE = 0.3
# Keeps a mislabelled row's loss, and so its pull, bounded.
_LEAST_SHARE = 0.03
# The root's slope is infinite at 0.
_ROOT_OFFSET = 0.16
# A vote this many factors of e below the nearest counts for nothing, and smaller floats are slow.
_FAINTEST = 40
# The prior's pull towards the first weights is worth one row, plus this many for each coordinate per row.
_SHRINKAGE = 8.0
# A weight below about this fades at each step, unless the gradient steadily holds it up.
_SMALL_WEIGHT = 1.6
_FADING = 0.08
_LEAST_DOUBT = 0.15


class WeightLearner:
    """Adam on the logs of the weights, plus one more parameter that scales them all."""

    def __init__(self, pairs: Pairs, classes: np.ndarray, first_weights: np.ndarray, doubts: np.ndarray) -> None:
        """`doubts` run from 0 to 1: the more a coordinate looks like noise, the faster its weight fades."""
        self._pairs, self._classes, self._first_weights = pairs, classes, first_weights
        self._doubts = np.maximum(doubts, _LEAST_DOUBT)
        self._logs, self._momentum, self._squares = np.zeros((3, len(first_weights) + 1))
        self._steps_taken = 0
        self._random = np.random.default_rng(0)

    @property
    def weights(self) -> np.ndarray:
        return self._first_weights * np.exp(self._logs[:-1] + self._logs[-1])

    def learn(self, queries: np.ndarray, steps: int) -> None:
        """Take some of the `STEPS` steps, on these rows' predictions alone."""
        passes = [self._random.permutation(queries) for _ in range(steps * BATCH // len(queries) + 1)]
        for batch in np.concatenate(passes)[: steps * BATCH].reshape(steps, BATCH):
            self._step(loss_gradient(self._pairs, self._classes, batch, self.weights))

    def _step(self, gradient: np.ndarray) -> None:
        weights, pace = self.weights, min(1, 1.5 * (1 - self._steps_taken / STEPS))
        self._steps_taken += 1
        prior = (1 + _SHRINKAGE * len(weights) / len(self._classes)) / len(self._classes)
        gradient = np.append(gradient + prior * self._logs[:-1], gradient.sum())
        self._momentum += 0.3 * (gradient - self._momentum)
        self._squares += 0.05 * (gradient**2 - self._squares)
        sizes = np.sqrt(self._squares / (1 - 0.95**self._steps_taken))
        # The shared part of the divisor keeps coordinates that hardly matter from wandering.
        divisors = sizes + sizes[:-1].mean() / 2 + 1e-5
        self._logs -= pace * _RATE * self._momentum / (1 - 0.7**self._steps_taken) / divisors
        self._logs[:-1] -= pace * _FADING * self._doubts * _SMALL_WEIGHT / (weights + _SMALL_WEIGHT)


def loss_gradient(pairs: Pairs, classes: np.ndarray, queries: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the queries' mean loss, with respect to the log of each weight."""
    batch = pairs.batch(queries)
    roots = batch.distances(weights)
    roots += _ROOT_OFFSET
    np.sqrt(roots, out=roots)
    votes = roots.min(axis=1, keepdims=True) - roots
    np.exp(np.maximum(votes, -_FAINTEST, out=votes), out=votes)
    pulls = (classes[queries, None] == classes).astype(np.float32)
    totals = votes.sum(axis=1)
    shares = np.einsum("ij,ij->i", votes, pulls) / totals
    pulls -= shares[:, None]
    pulls *= votes
    pulls /= roots
    pulls *= (0.5 / len(queries) / totals / (shares + _LEAST_SHARE))[:, None]
    return batch.pulled_terms(pulls)[: len(weights)] * weights
