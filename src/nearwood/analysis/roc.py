"""ROC curves and the area under them."""

from typing import NamedTuple

import numpy as np


class Roc(NamedTuple):
    """The complete curve from (0, 0) to (1, 1), with one point for each distinct score."""

    false_positive_rates: np.ndarray
    true_positive_rates: np.ndarray

    @property
    def auc(self) -> float:
        """The chance that a positive row outscores a negative one, with ties counting half."""
        heights = self.true_positive_rates
        return float(np.diff(self.false_positive_rates) @ (heights[1:] + heights[:-1]) / 2)


def roc(is_positive: np.ndarray, scores: np.ndarray) -> Roc | None:
    """None where the rows are all of one class, since the curve is then undefined."""
    if is_positive.all() or not is_positive.any():
        return None
    order = np.argsort(-scores)
    last_of_each_score = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    positives = np.append(0, np.cumsum(is_positive[order])[last_of_each_score])
    negatives = np.append(0, last_of_each_score + 1) - positives
    return Roc(negatives / negatives[-1], positives / positives[-1])
