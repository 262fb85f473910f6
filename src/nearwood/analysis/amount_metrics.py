"""How far predicted numbers lie from the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.drift import Drift
from nearwood.analysis.histograms import bulk_of, spread_rows
from nearwood.model import Model
from nearwood.runtime.threads import single_threaded_blas
from nearwood.table.amounts import amounts_in
from nearwood.table.holdout import Examples
from nearwood.table.target import Prediction, Target

COVERAGES = (0.8, 0.9)
_BLOCKS, _DRAWS = 1000, 2000
_TAILS = (0.025, 0.975)

Interval = tuple[float, float]


class Errors(NamedTuple):
    """None is a figure that these rows leave undefined."""

    rmse: float
    mae: float
    r2: float | None
    median_percentage_error: float | None  # as a fraction, over the rows whose number is not 0


class Coverage(NamedTuple):
    asked: float
    held: float  # the share of the rows that lie in their range
    median_width: float


class Band(NamedTuple):
    """Rows whose predictions run from `low` to `high`."""

    low: float
    high: float
    rows: int
    median_error: float
    median_percentage_error: float | None
    mean_residual: float  # the actual number less the predicted one
    held: float | None  # the share of the rows that lie in their range


class ErrorSample(NamedTuple):
    """Some scored rows to draw, without the wild values that would stretch the axes, and the errors of them all."""

    name: str  # of the target
    actual: np.ndarray
    predicted: np.ndarray
    rows: int  # that were scored
    errors: Errors

    @classmethod
    def of(cls, truth: Target, predicted: np.ndarray, most: int = 5000) -> "ErrorSample":
        rows = spread_rows(len(truth), most)
        actual, own = amounts_in(truth).values[rows], predicted[rows]
        shown = bulk_of(actual).holds(actual) & bulk_of(own).holds(own)
        return cls(truth.name or "value", actual[shown], own[shown], len(truth), errors_of(truth.values, predicted))


@dataclass(frozen=True, eq=False)
class AmountEvaluation:
    """The intervals are at 95%. The `baseline` always answers the `training_mean`."""

    rows: int
    rmse: float
    mae: float
    r2: float | None
    median_percentage_error: float | None
    rmse_interval: Interval | None
    mae_interval: Interval | None
    r2_interval: Interval | None
    median_percentage_error_interval: Interval | None
    training_mean: float
    baseline: Errors
    ranges: list[Coverage]
    drift: Sequence[Drift] = ()

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        plain = {name: list(value) if type(value) is tuple else value for name, value in vars(self).items()}
        lists = {name: [each._asdict() for each in getattr(self, name)] for name in ("ranges", "drift")}
        return plain | {"baseline": self.baseline._asdict(), **lists}


def evaluate_amounts(model: Model, examples: Examples, prediction: Prediction, n_jobs: int | None) -> AmountEvaluation:
    truth = amounts_in(examples.target).values
    ranges, coverages, mean = model.ranges(n_jobs), [], model.training_mean
    for asked in filter(ranges.can_cover, COVERAGES):
        low, high = ranges.around(prediction, asked, model.target)
        coverages.append(
            Coverage(asked, float(np.mean((low <= truth) & (truth <= high))), float(np.median(high - low)))
        )
    errors, intervals = errors_of(truth, prediction.values), intervals_of(truth, prediction.values)
    return AmountEvaluation(len(truth), *errors, *intervals, mean, errors_of(truth, mean), coverages)


def bands_of(truth: np.ndarray, predicted: np.ndarray, ends: np.ndarray | None) -> list[Band]:
    """The errors of all the rows, then of each fifth by prediction. `ends` holds the ranges' lows and highs."""
    fifths = np.searchsorted(np.quantile(predicted, np.arange(1, 5) / 5), predicted)
    is_held = None if ends is None else (ends[0] <= truth) & (truth <= ends[1])

    def band(rows: np.ndarray) -> Band:
        own, residuals = predicted[rows], truth[rows] - predicted[rows]
        low, high, median_error = float(own.min()), float(own.max()), float(np.median(np.abs(residuals)))
        percentage = errors_of(truth[rows], own).median_percentage_error
        held = None if is_held is None else float(is_held[rows].mean())
        return Band(low, high, len(own), median_error, percentage, float(residuals.mean()), held)

    return [band(fifths >= 0), *(band(fifths == fifth) for fifth in np.unique(fifths))]


def errors_of(truth: np.ndarray, predicted: np.ndarray | float) -> Errors:
    rmse, mae, r2 = (float(each[0]) for each in _figures(_terms(truth, predicted).sum(axis=0, keepdims=True)))
    shares = _relative_errors(truth, predicted)
    return Errors(rmse, mae, r2 if math.isfinite(r2) else None, float(np.median(shares)) if len(shares) else None)


def intervals_of(
    truth: np.ndarray, predicted: np.ndarray
) -> tuple[Interval | None, Interval | None, Interval | None, Interval | None]:
    """The 95% interval of each of the `Errors`, by a seeded block bootstrap or, for the median, by order statistics."""
    if len(truth) < 2:
        return None, None, None, None
    rng, count = np.random.default_rng(0), min(len(truth), _BLOCKS)
    blocks = rng.permutation(len(truth)) % count
    totals = np.column_stack([np.bincount(blocks, term) for term in _terms(truth, predicted).T])
    with single_threaded_blas():
        drawn = rng.multinomial(count, np.full(count, 1 / count), _DRAWS) @ totals
    rmse, mae, r2 = map(_percentile_interval, _figures(drawn))
    shares = np.sort(_relative_errors(truth, predicted))
    outside = max(0, math.floor(len(shares) / 2 - 0.98 * math.sqrt(len(shares)) - 0.5))
    return rmse, mae, r2, (float(shares[outside]), float(shares[-1 - outside])) if len(shares) > 1 else None


def _terms(truth: np.ndarray, predicted: np.ndarray | float) -> np.ndarray:
    """For each row, the five terms whose sums give RMSE, MAE and R squared."""
    errors, centred = np.abs(predicted - truth), truth - np.median(truth)
    return np.column_stack([np.ones(len(truth)), errors**2, errors, centred, centred**2])


def _figures(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RMSE, MAE and R squared, from sums of `_terms`."""
    squared, absolute, mean, square = (totals[:, 1:] / totals[:, :1]).T
    variance = square - mean**2
    with np.errstate(over="ignore"):
        return np.sqrt(squared), absolute, 1 - squared / np.where(variance > 1e-12 * square, variance, np.nan)


def _percentile_interval(draws: np.ndarray) -> Interval | None:
    if not len(draws := draws[np.isfinite(draws)]):
        return None
    low, high = np.quantile(draws, _TAILS).tolist()
    return low, high


def _relative_errors(truth: np.ndarray, predicted: np.ndarray | float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.minimum(np.abs((predicted - truth)[truth != 0] / truth[truth != 0]), 1e300)
