"""Confidence intervals and significance tests for held-out scores.

`losses` has one loss for each scored row. `units` gives each row a cluster number from 0: rows that share one, such as
a patient or a stretch of time, are not independent.
"""

import math
from statistics import NormalDist

import numpy as np

from nearwood.analysis.metrics import wilson_interval
from nearwood.runtime.threads import single_threaded_blas
from nearwood.table.scores import ACCURACY, Score

# Strict, since four models each get a try and scores from folds that share training rows vary more than they seem.
_CHANCE_OF_FALSE_WIN = 0.001
_CHANCE_OF_FALSE_LEAD = 0.025
_UNITS_FOR_NORMAL = 200
# Each fold's rows trained the other folds' models, so their errors are correlated (Bates, Hastie and Tibshirani,
# 2024). The benchmark `intervals` measures what this allowance achieves.
WORTH_OF_A_FOLD_ROW = 0.55
_BLOCKS, _DRAWS = 256, 1000


def effective_rows(losses: np.ndarray, units: np.ndarray) -> float:
    """The effective sample size: the rows divided by the design effect of their clusters (Korn and Graubard, 1998)."""
    count = int(units.max()) + 1
    if count == len(losses) or count == 1 or not losses.var():
        return count
    worth = losses.var() / max(_variance_of_mean(losses, units), 1e-300)
    few_units = (NormalDist().inv_cdf(0.975) / _critical_value(0.025, count)) ** 2
    return float(max(count, min(worth, len(losses)) * few_units))


def interval(score: Score, losses: np.ndarray, rows: float, bias: float = 0.0) -> tuple[float, float]:
    """The score's 95% interval, for an effective sample size of `rows`, with `bias` added to the mean loss."""
    mean = losses.mean() + bias
    if score == ACCURACY:
        return wilson_interval((1 - min(mean, 1)) * rows, rows)
    reach = NormalDist().inv_cdf(0.975) * losses.std() / math.sqrt(rows)
    # Losses have a long upper tail, so their mean is nearer to normal in logarithms.
    ends = mean * np.exp(np.clip(np.array([-reach, reach]) / mean, -50, 50)) if mean > 0 else np.zeros(2)
    low, high = sorted(score.of(np.minimum(ends, 1) if score.is_rate else ends).tolist())
    return low, high


def beats(losses: np.ndarray, baseline: np.ndarray, units: np.ndarray) -> bool:
    """Whether the best of the models is beyond reasonable doubt better than the baseline."""
    return _is_ahead(losses, baseline, units, _CHANCE_OF_FALSE_WIN)


def leads(losses: np.ndarray, other: np.ndarray, units: np.ndarray) -> bool:
    """Whether one model's lead over another is more than the noise."""
    return _is_ahead(losses, other, units, _CHANCE_OF_FALSE_LEAD)


@single_threaded_blas()
def selection_bias(losses: np.ndarray, units: np.ndarray, judged: np.ndarray | None = None) -> float:
    """How much lower the best mean loss is for being picked as the best. `losses` is models by rows.

    The choice is made again on each of many resamples, and scored on the rows that the resample left out: the
    bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018). A clear winner loses nothing.
    If `judged` is given, the choice is still made by `losses`, but the bias is measured in these.
    """
    rng, count = np.random.default_rng(0), int(units.max()) + 1
    blocks, width = (rng.permutation(count) % _BLOCKS)[units], min(count, _BLOCKS)

    def block_totals(by_model: np.ndarray) -> np.ndarray:
        """Blocks by models, negated so that the highest is the best."""
        return np.array([np.bincount(blocks, -1.0 * own, width) for own in by_model]).T

    totals = block_totals(losses)
    drawn = rng.multinomial(width, np.full(width, 1 / width), _DRAWS)
    choices, left_out = (drawn @ totals).argmax(axis=1), drawn == 0
    scores = left_out @ (totals if judged is None else block_totals(judged))
    shortfall = scores[:, totals.sum(axis=0).argmax()] - scores[np.arange(_DRAWS), choices]
    return max(0.0, float(shortfall.sum() / max(1, (left_out @ np.bincount(blocks)).sum())))


def _is_ahead(losses: np.ndarray, other: np.ndarray, units: np.ndarray, chance: float) -> bool:
    """A paired test, which for mistakes is McNemar's, made stricter where the gains cluster in units."""
    gains, count = 1.0 * other - losses, int(units.max()) + 1
    if count < 2:
        return False
    variance = max((gains**2).sum() / len(gains) ** 2, _variance_of_mean(gains, units))
    critical = NormalDist().inv_cdf(1 - chance) if count == len(gains) else _critical_value(chance, count)
    return bool(gains.mean() > critical * math.sqrt(variance))


def _variance_of_mean(values: np.ndarray, units: np.ndarray) -> float:
    """The cluster-robust estimate."""
    residuals = np.bincount(units, values - values.mean())
    return float((residuals**2).sum() * len(residuals) / (len(residuals) - 1) / len(values) ** 2)


def _critical_value(chance: float, units: int) -> float:
    """Student's t for a one-sided test, or the normal value where there are many units."""
    if units >= _UNITS_FOR_NORMAL:
        return NormalDist().inv_cdf(1 - chance)
    from scipy.special import stdtrit

    return float(stdtrit(units - 1, 1 - chance))
