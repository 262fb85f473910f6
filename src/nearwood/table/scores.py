"""The scores that models are tuned and judged by. Each is derived from the mean of a per-row loss."""

from typing import Any, NamedTuple

import numpy as np

from nearwood.runtime.errors import InputError, figure, require_choice
from nearwood.table.amounts import Amounts
from nearwood.table.target import Prediction, Target

# A probability counts as at least this, so that one 0 cannot outweigh every other row.
LEAST_PROBABILITY = 1e-4


class Score(NamedTuple):
    name: str  # after --score
    key: str  # in JSON
    title: str
    is_rate: bool = False  # from 0 to 1, and the higher the better

    @property
    def needs_probabilities(self) -> bool:
        return self in (LOG_LOSS, AUC)

    @property
    def row_by_row(self) -> "Score":
        """The score to tune by. AUC and balanced accuracy depend on all the rows at once, so they have stand-ins."""
        return {AUC: LOG_LOSS, BALANCED: ACCURACY}.get(self, self)

    def losses(self, truth: Target, prediction: Prediction) -> np.ndarray:
        if self.needs_probabilities:
            shares = prediction.probabilities
            assert shares is not None
            if self == AUC:
                return _ranking_losses(truth.values, shares)
            is_known = truth.values < shares.shape[1]
            return log_losses(shares[np.arange(len(truth)), truth.values * is_known] * is_known)
        if self == BALANCED:
            counts = np.bincount(truth.values)
            return truth.losses(prediction.values) * len(truth) / (counts[truth.values] * np.count_nonzero(counts))
        return np.abs(prediction.values - truth.values) if self == MAE else truth.losses(prediction.values)

    def of(self, losses: Any, weights: Any = 1.0) -> Any:
        """The figure that a user reads, from summed losses and the weight of their rows."""
        if self.is_rate:
            return (weights - losses) / weights
        return np.sqrt(losses / weights) if self == RMSE else losses / weights

    def text(self, value: float) -> str:
        return (
            f"{value:.1%}" if self in (ACCURACY, BALANCED) else figure(value) if self in FOR_NUMBERS else f"{value:.3f}"
        )


LOG_LOSS = Score("log-loss", "log_loss", "log loss")
ACCURACY = Score("accuracy", "accuracy", "accuracy", True)
BALANCED = Score("balanced", "balanced_accuracy", "balanced accuracy", True)
AUC = Score("auc", "auc", "AUC", True)
RMSE = Score("rmse", "rmse", "RMSE")
MAE = Score("mae", "mae", "MAE")
FOR_CLASSES, FOR_NUMBERS = (LOG_LOSS, ACCURACY, BALANCED, AUC), (RMSE, MAE)
BY_KEY = {score.key: score for score in FOR_CLASSES + FOR_NUMBERS}


def plain_score(target: Target) -> Score:
    """RMSE or accuracy; or log loss where there is a threshold, which accuracy would work against."""
    return RMSE if isinstance(target, Amounts) else ACCURACY if target.decision.threshold is None else LOG_LOSS


def proper_score(target: Target) -> Score:
    return RMSE if isinstance(target, Amounts) else LOG_LOSS


def score_named(name: str, target: Target) -> Score:
    by_name = {spelling: score for score in BY_KEY.values() for spelling in (score.key, score.name)}
    if name not in by_name:
        require_choice("score", name, [score.name for score in BY_KEY.values()])
    scores, kind = (FOR_NUMBERS, "numbers") if isinstance(target, Amounts) else (FOR_CLASSES, "classes")
    if by_name[name] not in scores:
        raise InputError(
            f"the target is {kind}, so the score must be {' or '.join(s.name for s in scores)}, not {name}"
        )
    return by_name[name]


def log_losses(own_probabilities: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(own_probabilities, LEAST_PROBABILITY))


def _ranking_losses(codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Per-row losses whose mean is 1 - macro AUC, and whose spread gives its standard error (DeLong et al., 1988)."""
    total, classes = np.zeros(len(codes)), 0
    for code in np.unique(codes[codes < shares.shape[1]]).tolist():
        if (is_own := codes == code).all():
            continue
        own, others = shares[is_own, code], shares[~is_own, code]
        wins, defeats = _share_below(own, others), 1 - _share_below(others, own)
        total[is_own] += (wins.mean() - wins) * len(codes) / len(own)
        total[~is_own] += (wins.mean() - defeats) * len(codes) / len(others)
        total, classes = total + 1 - wins.mean(), classes + 1
    return total / classes if classes else total + 0.5


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (others.searchsorted(values) + others.searchsorted(values, "right")) / (2 * len(others))
