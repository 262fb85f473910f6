"""Between a target and the trend's scores: standardised numbers, or the log odds of classes."""

from typing import NamedTuple, Self

import numpy as np

from nearwood.table.amounts import Amounts
from nearwood.table.target import Target

# Rarer classes share the last score, in proportion to their rows.
MOST_GROUPS = 32


class Scoring(NamedTuple):
    """An outcome is a row's standardised number, or a 1 under its class. The trend expects one."""

    usual: np.ndarray  # the mean and the deviation, or each class's share of the rows
    groups: np.ndarray  # the score that each class follows; empty for numbers

    @classmethod
    def of(cls, target: Target) -> Self:
        weights = target.importance(None)
        if isinstance(target, Amounts):
            mean, reach = np.average(target.values, weights=weights), np.ptp(target.values) or 1.0
            deviation = reach * np.sqrt(np.average(((target.values - mean) / reach) ** 2, weights=weights))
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
        if not classes:
            return len(self.usual) == 2 and bool((np.abs(self.usual) < 1e101).all() and self.usual[1] > 0)
        are_shares = len(self.usual) == classes and ((self.usual > 1e-30) & (self.usual <= 1)).all()
        return bool(are_shares and ((self.groups >= 0) & (self.groups < MOST_GROUPS)).all())

    def goals(self, target: Target) -> np.ndarray:
        """Rows by scores: what `linked` scores should come to."""
        if not self.has_classes:
            return self.outcomes(target)
        return np.eye(max(2, self.width))[self.groups[target.values], -self.width :]

    def linked(self, scores: np.ndarray, axis: int = -1) -> np.ndarray:
        """The numbers as they are, or the groups' probabilities."""
        if not self.has_classes:
            return scores
        if scores.shape[axis] == 1:
            return 1 / (1 + np.exp(np.minimum(-scores, 60)))
        odds = np.exp(np.maximum(scores - scores.max(axis, keepdims=True), -60))
        return odds / odds.sum(axis, keepdims=True)

    def losses(self, scores: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """For each row, the squared error or the log loss."""
        linked = self.linked(scores)
        if not self.has_classes:
            return np.square(linked - goals)[..., 0]
        return -np.log((1 - np.abs(linked - goals) if self.width == 1 else linked * goals).sum(axis=-1) + 1e-6)

    def outcomes(self, target: Target) -> np.ndarray:
        """With one more axis than the target has."""
        if self.has_classes:
            return (target.values[..., None] == np.arange(len(self.usual))).astype(np.float64)
        return (target.values[..., None] - self.usual[0]) / self.usual[1]

    def expected(self, scores: np.ndarray) -> np.ndarray:
        """The outcomes that these scores stand for."""
        linked = self.linked(scores)
        if not self.has_classes:
            return linked
        linked = np.concatenate([1 - linked, linked], axis=-1) if self.width == 1 else linked
        return linked.take(self.groups, axis=-1) * (self.usual / np.bincount(self.groups, self.usual)[self.groups])
