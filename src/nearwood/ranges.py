"""Conformal ranges around predicted numbers (Papadopoulos, Vovk and Gammerman, 2011).

A prediction's likely error is modelled from the spread of the rows behind it, their distance, and its own size. Each
held-out error is divided by its likely error, and a range reaches as far as the wanted share of those ratios does. So
the coverage holds even where that model is wrong.
"""

import math
from collections.abc import Callable, Sequence
from numbers import Real
from typing import NamedTuple, Self

import numpy as np

from nearwood.runtime.errors import InputError, counted
from nearwood.table.holdout import Examples, Split, out_of_fold
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target

KNOTS = 7
_MOST_RATIOS = 1000
# The powers of the spread and the distance before any evidence, and the least that they may be.
_FIRST_POWERS = (0.5, 0.25)
_LEAST_POWER = 0.1
_PRIOR_ROWS = 20
# The likely error is this quantile of the errors, since ranges are asked for near it.
_QUANTILE = 0.85
_ROUNDS = 30
_FLOOR = 0.15  # of the mean: what is added to a spread or a distance, so that one of 0 promises no certainty


class HeldOutRows(NamedTuple):
    """Some training rows' numbers, and the detailed prediction for each that was made without it."""

    truth: Target
    prediction: Prediction
    groups: np.ndarray | None = None

    @classmethod
    def of_splits(
        cls, examples: Examples, splits: Sequence[Split], predict: Callable[[Examples, Table], Prediction]
    ) -> Self:
        rows, prediction = out_of_fold(splits, predict)
        return cls(examples.target[rows], prediction, None if examples.groups is None else examples.groups[rows])


class Ranges(NamedTuple):
    floors: np.ndarray  # of the spread and the distance
    powers: np.ndarray  # of the same
    knots: np.ndarray  # ascending predictions
    levels: np.ndarray  # the log of the likely error at each knot, where the two other factors are 1
    ratios: np.ndarray  # of held-out errors to likely ones, ascending
    shares: np.ndarray  # of new rows whose ratio will be at most each of those

    @classmethod
    def measured(cls, truth: Target, prediction: Prediction, groups: np.ndarray | None = None) -> Self:
        """From held-out rows, in any order. Those of one group err together, and so say less."""
        if not len(truth):
            return cls(np.ones(2), np.zeros(2), np.zeros(1), np.zeros(1), np.empty(0), np.empty(0))
        assert prediction.difficulties is not None
        columns = (
            prediction.values,
            np.abs(prediction.values - truth.values),
            truth.importance(None),
            *prediction.difficulties.T,
        )
        rows = np.column_stack(columns)[by_value := np.lexsort(columns[::-1])]
        (values, errors, weights), difficulties = rows.T[:3], rows[:, 3:]
        weights, means = weights / weights.mean(), difficulties.mean(axis=0)
        knots = np.unique(values[np.linspace(0, len(values) - 1, 2 * KNOTS + 1).astype(int)[1::2]])
        floors = np.where(means > 0, _FLOOR * means, 1)
        hats = [np.interp(values, knots, own) for own in np.eye(len(knots))]
        # An error of exactly 0 has no logarithm, and any small one says the same of an upper quantile.
        logs = np.log(np.maximum(errors, 1e-3 * errors.mean() or 1.0))
        rows_per_draw = 1.0 if groups is None else _design_effect(logs, groups[by_value])
        fitted = _upper_quantile(np.log1p(difficulties / floors), np.column_stack(hats), logs, weights / rows_per_draw)
        model = cls(floors, fitted[:2], knots, fitted[2:], np.empty(0), np.empty(0))
        ratios = errors / model.likely_errors(Prediction(values, None, difficulties))
        order = np.argsort(ratios, kind="stable")
        # The new row, or its group, is the one more in the divisor. The widest range still serves as it would for rows.
        counts, kept = weights[order].cumsum(), _thinned(len(order))
        shares = np.append(counts[:-1] / (len(order) + rows_per_draw), counts[-1] / (len(order) + 1))
        return model._replace(ratios=ratios[order][kept], shares=shares[kept])

    def likely_errors(self, prediction: Prediction) -> np.ndarray:
        assert prediction.difficulties is not None
        logs = np.log1p(prediction.difficulties / self.floors) * self.powers
        return np.exp(np.minimum(np.interp(prediction.values, self.knots, self.levels) + logs[:, 0] + logs[:, 1], 600))

    def can_cover(self, coverage: float) -> bool:
        return bool(len(self.shares) and self.shares[-1] >= coverage - 1e-12)

    def require_coverage(self, coverage: float) -> None:
        if isinstance(coverage, bool) or not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise InputError(f"the coverage must be above 0 and below 1, such as 0.9, not {coverage!r}")
        if not self.can_cover(coverage):
            share = self.shares[-1] if len(self.shares) else 0
            needed, rows = math.ceil(coverage / (1 - coverage) - 1e-9), round(share / (1 - share))
            raise InputError(
                f"a {100 * coverage:g}% range needs the errors of {counted(needed, 'held-out row')}, and this model "
                f"has {rows:,}; ask for less coverage"
            )

    def around(self, prediction: Prediction, coverage: float, trained: Target) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends. Where training had no negative number, no range reaches below 0."""
        self.require_coverage(coverage)
        reach = self.ratios[np.searchsorted(self.shares, coverage - 1e-12)] * self.likely_errors(prediction)
        floor = np.minimum(prediction.values, 0) if trained.extent.low >= 0 else -np.inf
        return np.maximum(prediction.values - reach, floor), prediction.values + reach

    @property
    def is_sound(self) -> bool:
        return bool(
            all(np.isfinite(array).all() and array.ndim == 1 for array in self)
            and len(self.floors) == len(self.powers) == 2
            and len(self.knots) == len(self.levels) > 0
            and len(self.ratios) == len(self.shares)
            and (self.floors > 0).all()
            and (self.shares < 1).all()
            and all((np.diff(array, prepend=0) >= 0).all() for array in (self.ratios, self.shares))
        )


def _design_effect(values: np.ndarray, groups: np.ndarray) -> float:
    """How many of these rows say as much about their mean as one independent row."""
    offsets = values - values.mean()
    return max(1.0, math.fsum(np.bincount(groups, offsets) ** 2) / (np.square(offsets).sum() or 1))


def _thinned(count: int) -> np.ndarray:
    """Positions that are spread evenly, and all of the last ones, which the widest ranges need."""
    return np.union1d(np.linspace(0, count - 1, _MOST_RATIOS).astype(int), np.arange(max(0, count - 50), count))


def _upper_quantile(factors: np.ndarray, hats: np.ndarray, logs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The factors' powers and the knots' levels: a quantile regression, by reweighted least squares.

    The prior keeps the powers near their first values and each level near the next.
    """
    design, steps = np.hstack([factors, hats]), np.diff(np.eye(hats.shape[1]), axis=0)
    prior, first = np.zeros((design.shape[1],) * 2), np.zeros(design.shape[1])
    prior[:2, :2], prior[2:, 2:], first[:2] = _PRIOR_ROWS * np.eye(2), _PRIOR_ROWS / 2 * steps.T @ steps, _FIRST_POWERS
    pulls = weights
    for _ in range(_ROUNDS):
        # BLAS would round differently on different numbers of threads.
        gram = np.einsum("ij,ik->jk", design * pulls[:, None], design) + prior
        fitted = np.linalg.solve(gram, np.einsum("ij,i->j", design, pulls * logs) + prior @ first)
        for at in np.flatnonzero(fitted[:2] < _LEAST_POWER).tolist():
            prior[at, at], first[at] = 1e9, _LEAST_POWER * 1.01
        residuals = logs - np.einsum("ij,j->i", design, fitted)
        pulls = weights * np.where(residuals > 0, _QUANTILE, 1 - _QUANTILE) * 2 / np.maximum(np.abs(residuals), 0.1)
    return fitted
