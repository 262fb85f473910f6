"""Gradient-boosted trees, for the interactions in the trend. Importing this module loads Numba."""

from typing import NamedTuple

import numpy as np

from nearwood.kernels.boosting.oblivious import add_by_leaf, add_trees, choose_questions
from nearwood.neighbors.auto.forest import FOREST_DEPTH, MOST_BINS
from nearwood.neighbors.auto.link import Link
from nearwood.runtime.threads import run_all

_LEARNING_RATE = 0.12
_MOST_TREES = 200
_MOST_LEAF_VALUES = 2000  # trees times scores
_TREES_AT_ONCE = 10
_PATIENCE = 20  # trees
_SHARE_OF_ROWS = _SHARE_OF_COLUMNS = 0.6
_L2_PENALTY = 3.0  # in rows


class BoostingData(NamedTuple):
    """What every fold's trees learn from."""

    bins: np.ndarray  # binnings by rows
    offered: np.ndarray  # folds by columns: the binnings that each may ask about
    chances: np.ndarray  # each column's relative probability of being sampled for a tree
    link: Link
    responses: np.ndarray  # rows by scores
    weights: np.ndarray


class _Booster:
    """The trees of one fold, and every row's scores by them."""

    def __init__(self, data: BoostingData, is_out: np.ndarray, scores: np.ndarray, fold: int) -> None:
        self.data, self.random = data, np.random.default_rng(fold)
        self.training, self.held_out = np.flatnonzero(~is_out), np.flatnonzero(is_out)
        self.scores = np.array(scores.T, np.float32, order="C")
        self.responses = np.array(data.responses.T, np.float32, order="C")
        offered = data.offered[fold]
        self.columns = np.column_stack([offered, data.bins.max(axis=1)[offered].astype(np.int64) + 1])
        self.leaves = np.empty(len(is_out), np.uint8)
        self.histograms = np.empty((2**FOREST_DEPTH // 2 + 1, 2, MOST_BINS), np.float32)
        self.weights = data.weights.astype(np.float32)
        self.questions: list[np.ndarray] = []
        self.values: list[np.ndarray] = []

    def grow(self, trees: int) -> float:
        """Add this many trees, and return the held-out rows' summed loss."""
        for _ in range(trees):
            self._add_tree()
        link, out = self.data.link, self.held_out
        return float(link.losses(self.scores[:, out].T, self.data.responses[out]) @ self.data.weights[out])

    def _add_tree(self) -> None:
        bins, chances, link, count = self.data.bins, self.data.chances, self.data.link, len(self.scores)
        rows = self.training[self.random.random(len(self.training), np.float32) < _SHARE_OF_ROWS]
        means, weights = link.inverse_link(self.scores.take(rows, axis=1), 0), self.weights.take(rows)
        derivatives = np.empty((len(rows), 2 * count), np.float32)  # negative gradients, then hessians
        derivatives[:, :count] = ((self.responses.take(rows, axis=1) - means) * weights).T
        derivatives[:, count:] = (means * (1 - means) * weights).T if link.has_classes else weights[:, None]
        for_splits = derivatives
        if count > 1:  # the questions are chosen to tell a random half of the classes from the others
            sides = self.random.choice(np.array([-1, 1], np.float32), count)
            for_splits = np.column_stack(
                [derivatives[:, :count] @ sides, np.maximum(1 - (sides @ means) ** 2, 0) * weights]
            )
        columns = self.columns[self.random.random(len(chances)) < chances * max(_SHARE_OF_COLUMNS, 4 / len(chances))]
        penalty = np.float32(_L2_PENALTY * (0.2 if link.has_classes else 1.5))
        questions, totals = np.empty((1, FOREST_DEPTH, 2), np.int32), np.zeros((2**FOREST_DEPTH, 2 * count), np.float32)
        choose_questions(bins, columns, rows, for_splits, penalty, self.histograms, questions[0], self.leaves)
        add_by_leaf(self.leaves, rows, derivatives, totals)
        values = np.ascontiguousarray((_LEARNING_RATE * totals[:, :count] / (totals[:, count:] + penalty)).T[None])
        add_trees(bins, questions, values, self.leaves, self.scores)
        self.questions.append(questions)
        self.values.append(values)


def boosted(
    data: BoostingData, folds: np.ndarray, initial_scores: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Trees for each fold's `initial_scores`, grown without that fold, and stopped early by all the folds' loss.

    Returns all the trees' questions and values, and the new scores as folds by rows by scores.
    """
    boosters = [_Booster(data, folds == fold, scores, fold) for fold, scores in enumerate(initial_scores)]
    least, best, scores = np.inf, 0, initial_scores
    for trees in range(_TREES_AT_ONCE, min(_MOST_TREES, _MOST_LEAF_VALUES // data.link.width) + 1, _TREES_AT_ONCE):
        if (loss := sum(run_all(lambda booster: booster.grow(_TREES_AT_ONCE), boosters, threads))) < least:
            least, best, scores = loss, trees, np.array([booster.scores.T for booster in boosters])
        elif trees - best >= _PATIENCE:
            break
    questions = np.concatenate([tree for booster in boosters for tree in booster.questions[:best]])
    return questions, np.concatenate([tree for booster in boosters for tree in booster.values[:best]]), scores
