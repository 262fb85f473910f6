"""The link between a target and the trend's raw scores, which are standardised numbers or the log odds of classes."""

from typing import NamedTuple, Self

import numpy as np

from nearwood.table.amounts import Amounts
from nearwood.table.target import Target

# Rarer classes share the last score, in proportion to their rows.
MOST_GROUPS = 32


class Link(NamedTuple):
    """An outcome is a row's standardised number or its one-hot class. A group is the classes that share a score."""

    usual: np.ndarray  # the mean and the standard deviation, or each class's share of the rows
    groups: np.ndarray  # the score that each class follows; empty for numbers

    @classmethod
    def of(cls, target: Target) -> Self:
        weights = target.importance(None)
        if isinstance(target, Amounts):
            mean, span = np.average(target.values, weights=weights), np.ptp(target.values) or 1.0
            deviation = span * np.sqrt(np.average(((target.values - mean) / span) ** 2, weights=weights))
            return cls(np.array([mean, deviation or 1.0]), np.empty(0, np.int64))
        counts = np.bincount(target.values, weights / weights.mean(), target.slot_count)
        last = min(int(np.count_nonzero(counts)), MOST_GROUPS) - 1
        groups = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), last)
        return cls((counts + 0.1 / len(counts)) / (counts.sum() + 0.1), groups)

    @property
    def has_classes(self) -> bool:
        return bool(len(self.groups))

    @property
    def width(self) -> int:
        """How many scores. Two groups need only one."""
        return int(self.groups.max()) + 1 if self.groups.max(initial=0) > 1 else 1

    def is_sound(self, classes: int) -> bool:
        """Whether values from a model file are in range. `classes` is 0 for numbers."""
        if not classes:
            return len(self.usual) == 2 and bool((np.abs(self.usual) < 1e101).all() and self.usual[1] > 0)
        are_shares = len(self.usual) == classes and ((self.usual > 1e-30) & (self.usual <= 1)).all()
        return bool(are_shares and ((self.groups >= 0) & (self.groups < MOST_GROUPS)).all())

    def responses(self, target: Target) -> np.ndarray:
        """Rows by scores: what the trend is fitted to. That is the standardised number, or the one-hot group."""
        if not self.has_classes:
            return self.outcomes(target)
        return np.eye(max(2, self.width))[self.groups[target.values], -self.width :]

    def inverse_link(self, scores: np.ndarray, axis: int = -1) -> np.ndarray:
        """The identity for numbers. For classes, the groups' probabilities by the sigmoid or softmax."""
        if not self.has_classes:
            return scores
        if scores.shape[axis] == 1:
            return 1 / (1 + np.exp(np.minimum(-scores, 60)))
        odds = np.exp(np.maximum(scores - scores.max(axis, keepdims=True), -60))
        return odds / odds.sum(axis, keepdims=True)

    def losses(self, scores: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """For each row, the squared error or the log loss."""
        means = self.inverse_link(scores)
        if not self.has_classes:
            return np.square(means - responses)[..., 0]
        return -np.log((1 - np.abs(means - responses) if self.width == 1 else means * responses).sum(axis=-1) + 1e-6)

    def outcomes(self, target: Target) -> np.ndarray:
        """Each row's outcome, along a new last axis."""
        if self.has_classes:
            return (target.values[..., None] == np.arange(len(self.usual))).astype(np.float64)
        return (target.values[..., None] - self.usual[0]) / self.usual[1]

    def expected(self, scores: np.ndarray) -> np.ndarray:
        """The expected outcomes, given these scores."""
        means = self.inverse_link(scores)
        if not self.has_classes:
            return means
        means = np.concatenate([1 - means, means], axis=-1) if self.width == 1 else means
        return means.take(self.groups, axis=-1) * (self.usual / np.bincount(self.groups, self.usual)[self.groups])
