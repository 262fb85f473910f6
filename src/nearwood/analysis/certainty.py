"""How far held-out scores can be trusted.

`right` marks the scored rows that a model got right. `units` numbers them from 0: rows that share a unit, such as a
patient or a stretch of time, are not separate pieces of evidence.
"""

import math
from statistics import NormalDist

import numpy as np

from nearwood.analysis.metrics import wilson_interval

# Strict, since four models each get a try and scores from folds that share training rows vary more than they seem.
_CHANCE_OF_FALSE_WIN = 0.001
_CHANCE_OF_FALSE_LEAD = 0.025
_UNITS_FOR_NORMAL = 200
_BLOCKS, _DRAWS = 256, 1000


def effective_rows(right: np.ndarray, units: np.ndarray) -> float:
    """How many independent rows would measure the accuracy as well (Korn and Graubard, 1998)."""
    count, accuracy = int(units.max()) + 1, right.mean()
    if count == len(right) or count == 1 or accuracy in (0, 1):
        return count
    worth = accuracy * (1 - accuracy) / max(_variance_of_mean(right, units), 1e-300)
    few_units = (NormalDist().inv_cdf(0.975) / _critical_value(0.025, count)) ** 2
    return float(max(count, min(worth, len(right)) * few_units))


def interval(accuracy: float, rows: float) -> tuple[float, float]:
    return wilson_interval(accuracy * rows, rows)


def beats(right: np.ndarray, baseline: np.ndarray, units: np.ndarray) -> bool:
    """Whether the best of the models is beyond reasonable doubt better than the baseline."""
    return _is_ahead(right, baseline, units, _CHANCE_OF_FALSE_WIN)


def leads(right: np.ndarray, other: np.ndarray, units: np.ndarray) -> bool:
    """Whether one model's lead over another is more than the noise."""
    return _is_ahead(right, other, units, _CHANCE_OF_FALSE_LEAD)


def luck_of_the_winner(rights: np.ndarray, units: np.ndarray) -> float:
    """How much of the best accuracy comes from being picked as the best. `rights` is models by rows.

    The choice is made again on each of many resamples, and scored on the rows that the resample left out: the
    bootstrap bias correction of Tsamardinos, Greasidou and Borboudakis (2018). A clear winner loses nothing.
    """
    rng, count = np.random.default_rng(0), int(units.max()) + 1
    blocks, width = (rng.permutation(count) % _BLOCKS)[units], min(count, _BLOCKS)
    totals = np.array([np.bincount(blocks, right, width) for right in rights]).T
    drawn = rng.multinomial(width, np.full(width, 1 / width), _DRAWS)
    choices, left_out = (drawn @ totals).argmax(axis=1), drawn == 0
    scores = left_out @ totals
    shortfall = scores[:, totals.sum(axis=0).argmax()] - scores[np.arange(_DRAWS), choices]
    return max(0.0, float(shortfall.sum() / max(1, (left_out @ np.bincount(blocks)).sum())))


def _is_ahead(right: np.ndarray, other: np.ndarray, units: np.ndarray, chance: float) -> bool:
    """McNemar's test on the rows where they differ, made stricter where those rows cluster in units."""
    gains, count = right.astype(np.int64) - other, int(units.max()) + 1
    if count < 2:
        return False
    variance = max(np.count_nonzero(gains) / len(gains) ** 2, _variance_of_mean(gains, units))
    critical = NormalDist().inv_cdf(1 - chance) if count == len(gains) else _critical_value(chance, count)
    return bool(gains.mean() > critical * math.sqrt(variance))


def _variance_of_mean(values: np.ndarray, units: np.ndarray) -> float:
    residuals = np.bincount(units, values - values.mean())
    return float((residuals**2).sum() * len(residuals) / (len(residuals) - 1) / len(values) ** 2)


def _critical_value(chance: float, units: int) -> float:
    if units >= _UNITS_FOR_NORMAL:
        return NormalDist().inv_cdf(1 - chance)
    from scipy.special import stdtrit

    return float(stdtrit(units - 1, 1 - chance))
