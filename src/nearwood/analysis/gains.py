"""Gains, precision and recall, calibration and costs, from the probabilities of one positive class."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearwood.table.target import Decision

_THRESHOLDS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
_BINS, _FEWEST_IN_A_BIN = 10, 20


class Outcome(NamedTuple):
    """The result of flagging every row at or above one probability. None is an undefined figure."""

    threshold: float
    flagged: int
    found: int  # positive rows among those
    missed: int
    precision: float | None
    recall: float | None
    cost: float | None


class Cost(NamedTuple):
    """What the mistakes cost, beside the cost of flagging no row and of flagging every row."""

    missed: int
    false_alarms: int
    total: float
    per_row: float
    flagging_none: float
    flagging_all: float

    @classmethod
    def of(cls, is_positive: np.ndarray, is_flagged: np.ndarray, costs: tuple[float, float]) -> "Cost":
        missed, alarms, positives = (
            int(np.sum(each)) for each in (is_positive > is_flagged, is_flagged > is_positive, is_positive)
        )
        total, rows = missed * costs[0] + alarms * costs[1], len(is_positive)
        return cls(missed, alarms, total, total / rows, positives * costs[0], (rows - positives) * costs[1])


def cumulative_counts(is_positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many rows, and how many positive rows, have at least each distinct score, highest first. Both start at 0."""
    order = np.argsort(-scores)
    last_of_each_score = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    return np.append(0, last_of_each_score + 1), np.append(0, np.cumsum(is_positive[order])[last_of_each_score])


@dataclass(frozen=True, eq=False)
class RankedRows:
    """Held-out rows, with a model's probability that each is positive."""

    is_positive: np.ndarray
    probabilities: np.ndarray

    @cached_property
    def _counts(self) -> tuple[np.ndarray, np.ndarray]:
        return cumulative_counts(self.is_positive, self.probabilities)

    @property
    def gains(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of the rows that are looked at, and of the positive ones that are found."""
        rows, found = self._counts
        return rows / rows[-1], found / found[-1]

    @property
    def top_tenth(self) -> float:
        """The share of the positive rows that are in the tenth with the highest probabilities. Ties share."""
        return float(np.interp(0.1, *self.gains))

    @property
    def precision_by_recall(self) -> tuple[np.ndarray, np.ndarray]:
        """The corners of the step curve: recalls, then precisions."""
        rows, found = self._counts
        precisions = found[1:] / rows[1:]
        return np.repeat(found / found[-1], 2)[1:-1], np.repeat(precisions, 2)

    @property
    def calibration(self) -> tuple[np.ndarray, np.ndarray]:
        """In bins of about equal rows: the mean probability, and the share that are positive."""
        count = int(np.clip(len(self.probabilities) // _FEWEST_IN_A_BIN, 2, _BINS))
        edges = np.quantile(self.probabilities, np.arange(1, count) / count)
        bins = np.unique(np.searchsorted(edges, self.probabilities), return_inverse=True)[1]
        sizes = np.bincount(bins)
        return np.bincount(bins, self.probabilities) / sizes, np.bincount(bins, self.is_positive) / sizes

    def outcomes(self, decision: Decision) -> list[Outcome]:
        """At the decision's own threshold, and at round ones that flag some rows but not all."""
        low, high = self.probabilities.min(), self.probabilities.max()
        thresholds = {each for each in _THRESHOLDS if low < each <= high} | {decision.threshold or 0.5}
        return [self._outcome(threshold, decision.costs) for threshold in sorted(thresholds)]

    def _outcome(self, threshold: float, costs: tuple[float, float] | None) -> Outcome:
        is_flagged, positives = self.probabilities >= threshold, int(self.is_positive.sum())
        flagged, found = int(is_flagged.sum()), int((is_flagged & self.is_positive).sum())
        cost = costs and Cost.of(self.is_positive, is_flagged, costs).total
        return Outcome(
            threshold, flagged, found, positives - found, found / flagged if flagged else None, found / positives, cost
        )
