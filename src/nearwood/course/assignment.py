"""The assignment's four computations, under the course's own rules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearwood.kernels.budget import plain_budget
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.knn import KNNModel
from nearwood.neighbors.vote import Voting
from nearwood.runtime.threads import thread_count
from nearwood.table.holdout import Examples
from nearwood.table.table import Table


class ChosenK(NamedTuple):
    validation_accuracies: list[float]  # for k = 1, 2, ...
    best_k: int
    test_accuracy: float


def course_model(train: Examples, k: int, weights: str = "uniform") -> KNNModel:
    """Standardised Manhattan plus Hamming. A constant column has scale 1, and the earlier of two rows is nearer."""
    distance = Distance.measure(train, "manhattan", "standard", thread_count(None))
    distance = replace(distance, scales=np.where(np.isinf(distance.scales), 1.0, distance.scales))
    return KNNModel.over(train, distance, k, Voting(weights, distance_ties="first"))


def vote_counts(train: Examples, test: Examples, k: int) -> np.ndarray:
    """Test rows by classes: how many of the k nearest training rows have each class."""
    model = course_model(train, k)
    return model.voting.votes(model.neighbors(test.table)).astype(np.int64)


def accuracies(train: Examples, test: Examples, largest_k: int) -> list[float]:
    """The test accuracy for k = 1, 2, ..., from one search. Where k exceeds the training rows, all of them vote."""
    if len(train.table):
        model = course_model(train, min(largest_k, len(train.table)))
        predictions = np.array([each.values for each in model.voting.for_each_k(model.neighbors(test.table))])
    else:
        predictions = np.zeros((1, len(test)), np.int32)  # no votes at all is a tie, for the first class
    found = [int((winners == test.target.values).sum()) / len(winners) for winners in predictions]
    return found + found[-1:] * (largest_k - len(found))


def tuned(train: Examples, validation: Examples, test: Examples, largest_k: int) -> ChosenK:
    """Choose k on the validation rows, then train on both sets and score the test rows."""
    both = Examples(Table.concatenate([train.table, validation.table]), train.target.followed_by(validation.target))
    plain_budget.expect(len(train.table) * len(validation.table) + len(both) * len(test.table), test.table.shape[1])
    scores = accuracies(train, validation, largest_k)
    best = scores.index(max(scores)) + 1
    return ChosenK(scores, best, accuracies(both, test, best)[-1])


def prefix_sizes(rows: int) -> list[int]:
    return [tenths * rows // 10 for tenths in range(1, 11)]


def prefix_accuracies(train: Examples, test: Examples, ks: Sequence[int]) -> dict[int, list[float]]:
    """For each k, the test accuracy after training on each prefix."""
    sizes = prefix_sizes(len(train.table))
    plain_budget.expect(sum(sizes) * len(test.table), test.table.shape[1])
    by_size = [accuracies(train.subset(slice(size)), test, max(ks)) for size in sizes]
    return {k: [scores[k - 1] for scores in by_size] for k in ks}


def confidences(train: Examples, test: Examples, k: int) -> np.ndarray:
    """Each test row's share of the weighted votes for the first class, which is the positive one."""
    model = course_model(train, k, "inverse_square")
    votes = model.voting.votes(model.neighbors(test.table))
    return votes[:, 0] / votes.sum(axis=1)


def lecture_roc(is_positive: np.ndarray, confidence: np.ndarray) -> list[tuple[float, float]]:
    """The points that the lectures' walk prints: a subset of the complete curve, without its origin."""
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    points, true, false, true_when_printed, previous = [], 0, 0, 0, None
    for row in np.argsort(-confidence, kind="stable"):
        if not is_positive[row] and confidence[row] != previous and true > true_when_printed:
            points.append((false / negatives, true / positives))
            true_when_printed = true
        true, false, previous = true + bool(is_positive[row]), false + (not is_positive[row]), confidence[row]
    return [*points, (1.0, 1.0)]
