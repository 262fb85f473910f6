"""A target of numbers."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nearwood.runtime.errors import InputError
from nearwood.table.schema import Column
from nearwood.table.target import Extent, Prediction, Target, power_above

# The squared error of a larger number could overflow.
LARGEST_AMOUNT = 1e100
_STRATA = 10
# A difference of two sums of squares that is less than this share of them is rounding alone.
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False, repr=False)
class Amounts(Target):
    """`values` are float64, and the loss is the squared error.

    A row's statistic is its weight times (1, y, z**2). Here z is y's distance from the end of the extent that is
    nearer to 0, as a fraction of that extent, so that a large offset costs the squares no precision.
    """

    column: Column  # how training wrote the numbers

    @classmethod
    def of(cls, values: np.ndarray, column: Column, name: str | None = None) -> Self:
        """NaN is an unlabelled row, which must be left out before a model sees it."""
        ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return cls(values + 0.0, column, name=name, extent=Extent(*map(float, ends)))

    def __repr__(self) -> str:
        return f"<Amounts of {len(self):,} rows: from {self.extent.low:g} to {self.extent.high:g}>"

    def among(self, rows: np.ndarray) -> Self:
        part = super().among(rows)
        return replace(part, extent=Extent(*self.of(part.values, self.column).extent[:2], *part.extent[2:]))

    @property
    def _is_labelled(self) -> np.ndarray:
        return ~np.isnan(self.values)

    @property
    def slots(self) -> np.ndarray:
        return np.zeros(self.shape, np.int32)

    @property
    def slot_count(self) -> int:
        return 1

    @property
    def limb_count(self) -> int:
        return super().limb_count + 4

    @property
    def _magnitude(self) -> float:
        return power_above(max(-self.extent.low, self.extent.high))

    @property
    def _width(self) -> float:
        return power_above(self.extent.high - self.extent.low)

    def _squares(self, values: np.ndarray) -> np.ndarray:
        return np.square((values - min(max(0.0, self.extent.low), self.extent.high)) / self._width)

    def _fractions(self) -> list[np.ndarray]:
        own, weights = [self.values / self._magnitude, self._squares(self.values)], super()._fractions()
        return [*weights, *(weights[0] * each for each in own)] if weights else own

    def decoded(self, values: np.ndarray) -> np.ndarray:
        return values

    def admits(self, values: np.ndarray) -> bool:
        return bool(((values >= self.extent.low) & (values <= self.extent.high)).all())

    def empty_prediction(self, rows: int, detailed: bool) -> Prediction:
        return Prediction(np.empty(rows), None, np.empty((rows, 2)) if detailed else None)

    def like(self, trained: Target) -> Self:
        return replace(self, extent=trained.extent)

    def strata(self) -> np.ndarray:
        """Each row's decile."""
        ordered = np.sort(self.values)
        return np.searchsorted(np.unique(ordered[len(self) * np.arange(1, _STRATA) // _STRATA]), self.values, "right")

    def sums(self, groups: np.ndarray, count: int, factors: np.ndarray | None = None) -> np.ndarray:
        cells, factors = np.broadcast_to(groups, self.shape).ravel(), self._times_weights(factors)
        terms = [self.values, self._squares(self.values)]
        terms = [None, *terms] if factors is None else [factors, *(factors * term for term in terms)]  # type: ignore[list-item]
        return np.column_stack([np.bincount(cells, None if t is None else t.ravel(), count) for t in terms]) + 0.0

    def sums_in(self, tallies: np.ndarray) -> np.ndarray:
        *_, values, squares = self._tallied_fractions(tallies)[:, 0].T
        return np.column_stack([self.tallied_weights(tallies), values * self._magnitude, squares])

    def estimate(self, sums: np.ndarray, detailed: bool) -> Prediction:
        """The mean, clipped so that rounding cannot take it outside the training range."""
        means = np.clip(sums[:, 1] / sums[:, 0], self.extent.low, self.extent.high)
        if not detailed:
            return Prediction(means)
        spreads = np.sqrt(self._squared_errors(sums, means) / sums[:, 0])
        return Prediction(means, None, np.column_stack([spreads, np.zeros(len(sums))]))

    def losses(self, predicted: np.ndarray) -> np.ndarray:
        return np.square(predicted - self.values)

    def _squared_errors(self, sums: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """For each row of `sums`, the total squared error of the training rows that it adds up."""
        weights, totals, squares = sums.T
        means = np.divide(totals, weights, out=np.array(predicted), where=weights > 0)
        losses = squares - weights * (self._squares(means) - ((means - predicted) / self._width) ** 2)
        return np.where(losses > _ROUNDING * squares, losses, 0) * self._width**2


def amounts_in(target: Target) -> Amounts:
    if not isinstance(target, Amounts):
        raise InputError("this needs a target of numbers, and the target here is classes")
    return target


def require_classes(target: Target, reason: str) -> None:
    if isinstance(target, Amounts):
        raise InputError(
            f"the target {target.name!r} looks continuous, and {reason}; use `nearwood regress` or `nearwood fit`, or "
            f"give --categorical {target.name!r} if these are classes"
        )
