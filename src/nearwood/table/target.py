"""What a model predicts. Searches, votes, trees, folds and scores reach it only through `Target`.

Each row has an additive statistic: its weight in its class's place or, for a number, its weight, times the number and
times its square. A vote, the rows that tie at the k-th distance, a shard's result and a tree's node are all sums of it,
and a prediction is an estimate from such a sum.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import itemgetter, or_
from typing import Any, NamedTuple, Self

import numpy as np

from nearwood.kernels.moments.limbs import LIMB_BITS, limbs
from nearwood.runtime.errors import InputError

# A heavier weight could overflow a vote.
HEAVIEST = 1e100
_MOST_COUNTED = 1 << 31
_TALLY_UNITS = 2.0**30


class Prediction(NamedTuple):
    values: np.ndarray  # as in `Target.values`
    probabilities: np.ndarray | None = None  # rows by classes, if details were asked for
    difficulties: np.ndarray | None = None  # for numbers instead: the spread and distance of the rows behind each

    def take(self, rows: slice | np.ndarray) -> "Prediction":
        return Prediction(*(None if array is None else array[rows] for array in self))  # type: ignore[arg-type]

    def decided(self, decision: "Decision") -> "Prediction":
        """With the classes that a threshold gives, if there is one."""
        if decision.threshold is None or self.probabilities is None:
            return self
        return self._replace(values=decision.classes_for(self.probabilities))

    def put(self, rows: slice | np.ndarray, part: "Prediction") -> None:
        for whole, array in zip(self, part, strict=True):
            if whole is not None:
                whole[rows] = array

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        columns: Any = zip(*parts, strict=True)
        return cls(*(None if arrays[0] is None else np.concatenate(arrays) for arrays in columns))  # type: ignore[arg-type]


class Decision(NamedTuple):
    """How probabilities become a class. With no threshold, the likeliest is predicted."""

    positive: int | None = None
    threshold: float | None = None  # the least probability at which the positive class is predicted
    costs: tuple[float, float] | None = None  # of a missed positive row, and of a false alarm

    def classes_for(self, shares: np.ndarray) -> np.ndarray:
        if self.threshold is None or self.positive is None:
            return shares.argmax(axis=1)
        others = np.where(np.arange(shares.shape[1]) == self.positive, -1, shares).argmax(axis=1)
        return np.where(shares[:, self.positive] >= self.threshold, self.positive, others)


class Extent(NamedTuple):
    """Of a whole target's numbers and weights. Its parts share it, so that they all round to the same grid."""

    low: float = math.inf
    high: float = -math.inf
    lightest: float = math.inf
    heaviest: float = 0.0
    whole_total: float = 0.0  # of the weights; infinite unless they are all whole numbers

    def __or__(self, other: "Extent") -> "Extent":
        ends = zip((min, max, min, max), self, other, strict=False)
        return Extent(*(end(a, b) for end, a, b in ends), self.whole_total + other.whole_total)  # type: ignore[call-arg]


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """`read_table` returns one as `y`, so it also indexes and converts as an array does."""

    values: np.ndarray  # one for each row or, of a search's results, queries by k
    name: str | None = field(default=None, kw_only=True)  # of the column that they came from
    weights: np.ndarray | None = field(default=None, kw_only=True)  # shaped like `values`, and positive
    extent: Extent = field(default=Extent(), kw_only=True)
    decision: Decision = field(default=Decision(), kw_only=True)  # for classes

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __getitem__(self, rows: Any) -> Any:
        """One row's value, or some rows' target."""
        if isinstance(rows, int | np.integer):
            return self.decoded(self.values[rows])
        return self.mapped(lambda array: array[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.decoded(self.values), dtype)

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self))

    def __eq__(self, other: object) -> Any:
        return np.asarray(self) == other

    def __ne__(self, other: object) -> Any:
        return np.asarray(self) != other

    __hash__ = object.__hash__

    def tolist(self) -> list[Any]:
        return np.asarray(self).tolist()

    def to_numpy(self) -> np.ndarray:
        return np.asarray(self)

    def mapped(self, change: Callable[..., np.ndarray], *others: "Target") -> Self:
        """With `change` applied to each per-row array, and to its like in the `others`. Values keep their meaning."""
        weights = None if self.weights is None else change(self.weights, *(other.weights for other in others))
        values = change(self.values, *(each.values for each in others)) if others else change(self.values)
        return self._with(values=values, weights=weights)

    def _with(self, **fields: Any) -> Self:
        changed = object.__new__(type(self))  # `replace` would take longer than most changes
        vars(changed).update(vars(self), **fields)
        return changed

    def with_decision(self, decision: Decision) -> Self:
        return self._with(decision=decision)

    def weighted(self, weights: np.ndarray) -> Self:
        """Rows that weigh 0 must be left out before a model sees them."""
        lightest, total = weights.min(initial=np.inf, where=weights > 0), weights.sum()
        ends = float(lightest), float(weights.max(initial=0)), math.inf if (weights % 1).any() else float(total)
        return replace(self, weights=weights, extent=Extent(*self.extent[:2], *ends))

    def among(self, rows: np.ndarray) -> Self:
        """Some rows as a whole target, with their own extent."""
        part = self[rows]
        return part if part.weights is None else part.weighted(part.weights)

    @property
    def is_usable(self) -> np.ndarray:
        """Marks the rows that have a value and some weight."""
        return self._is_labelled if self.weights is None else self._is_labelled & (self.weights > 0)

    @property
    @abstractmethod
    def _is_labelled(self) -> np.ndarray: ...

    @property
    def unweighted(self) -> Self:
        return self if self.weights is None else replace(self, weights=None, extent=Extent(*self.extent[:2]))

    @property
    def weights_are_counts(self) -> bool:
        """Whole numbers from 1 say how many times each row occurs. Other weights multiply a row's vote."""
        return self.weights is not None and self.extent.lightest == 1 and self.extent.whole_total < _MOST_COUNTED

    @property
    def blank(self) -> Self:
        """Without rows: what a model needs to know of its target."""
        return self.mapped(lambda array: array[:0].copy())

    def followed_by(self, *others: "Target") -> Self:
        """The others are `like` this one, or each like the one before."""
        last: Any = (self, *others)[-1]
        whole = last.mapped(lambda *arrays: np.concatenate(arrays[1:]), self, *others)
        return replace(whole, extent=reduce(or_, (other.extent for other in others), self.extent))

    def importance(self, class_weights: np.ndarray | None) -> np.ndarray:
        """What each row counts for in a score. A class that training lacked counts 1."""
        factors = np.ones(self.slot_count)
        if class_weights is not None:
            factors[: len(class_weights)] = class_weights
        return self._times_weights(factors[self.slots])

    def _times_weights(self, factors: np.ndarray | None) -> Any:
        return factors if self.weights is None else self.weights if factors is None else factors * self.weights

    def sums_by_query(self, factors: np.ndarray | None = None) -> np.ndarray:
        return self.sums(np.arange(len(self))[:, None], len(self), factors)

    def tallies(self, counted: np.ndarray | None = None) -> np.ndarray:
        """Of each query's neighbours."""
        return self.tallies_of(np.arange(len(self))[:, None], len(self), counted)

    @property
    def limb_count(self) -> int:
        return 2 * (self.weights is not None)

    @property
    def tally_width(self) -> int:
        return self.slot_count * (1 + self.limb_count)

    def tallies_of(self, groups: np.ndarray, count: int, counted: np.ndarray | None = None) -> np.ndarray:
        """Like `sums` over the `counted` rows, but in integers, which add up alike in any order.

        A tally holds each slot's rows, and then each slot's sums of `limbs`.
        """
        cells, slots = groups * self.slot_count + self.slots, count * self.slot_count
        cells = cells.ravel() if counted is None else cells[counted]
        rows = np.bincount(cells, minlength=slots).reshape(count, self.slot_count)
        if not self.limb_count:
            return rows
        totals = np.zeros((self.limb_count, slots), np.int64)
        for total, limb in zip(
            totals, self.mapped(np.ravel if counted is None else itemgetter(counted)).limbs().T, strict=True
        ):
            np.add.at(total, cells, limb)
        return np.hstack([rows, totals.T.reshape(count, self.slot_count * self.limb_count)])

    def limbs(self) -> np.ndarray:
        """Rows by `limb_count`: each of `_fractions` as a fixed-point number in two halves."""
        halves = np.empty((len(self), self.limb_count), np.int64)
        for at, fraction in enumerate(self._fractions()):
            halves[:, 2 * at], halves[:, 2 * at + 1] = limbs(fraction, 0.0, _TALLY_UNITS, 1.0, False)
        return halves

    def _fractions(self) -> list[np.ndarray]:
        """What a tally adds up beside the rows, each scaled to at most 1. No weight may round to 0."""
        return [] if self.weights is None else [np.maximum(self.weights / power_above(self.extent.heaviest), 2.0**-50)]

    def tallied_rows(self, tallies: np.ndarray) -> np.ndarray:
        """Tallies by slots."""
        return tallies[:, : self.slot_count]

    def tallied_weights(self, tallies: np.ndarray) -> np.ndarray:
        """Tallies by slots."""
        return self.tallied_rows(tallies) if self.weights is None else self._tallied_fractions(tallies)[..., 0]

    def _tallied_fractions(self, tallies: np.ndarray) -> np.ndarray:
        """Tallies by slots by fractions, with the weights at their own scale again."""
        halves = tallies[:, self.slot_count :].reshape(len(tallies), self.slot_count, self.limb_count)
        unit = (1 if self.weights is None else power_above(self.extent.heaviest)) / _TALLY_UNITS
        return (halves[..., ::2] + halves[..., 1::2] * 2.0**-LIMB_BITS) * unit

    @property
    @abstractmethod
    def slots(self) -> np.ndarray:
        """For each row, as int32, where its statistic is added: under its class, or all in one place."""

    @property
    @abstractmethod
    def slot_count(self) -> int: ...

    @abstractmethod
    def decoded(self, values: np.ndarray) -> np.ndarray:
        """Values or predictions as the user knows them."""

    @abstractmethod
    def admits(self, values: np.ndarray) -> bool:
        """Whether these could be its values."""

    @abstractmethod
    def empty_prediction(self, rows: int, detailed: bool) -> Prediction: ...

    @abstractmethod
    def like(self, trained: "Target") -> Self:
        """These rows in the terms of a model's target."""

    @abstractmethod
    def strata(self) -> np.ndarray:
        """A number from 0 for each row, whose proportions every fold and sample keeps."""

    @abstractmethod
    def sums(self, groups: np.ndarray, count: int, factors: np.ndarray | None = None) -> np.ndarray:
        """For each of `count` groups, its rows' statistics times their `factors`, added in order as floats."""

    @abstractmethod
    def sums_in(self, tallies: np.ndarray) -> np.ndarray:
        """The `sums` of the rows behind each tally."""

    @abstractmethod
    def estimate(self, sums: np.ndarray, detailed: bool) -> Prediction:
        """The best prediction for the rows behind each sum."""

    @abstractmethod
    def losses(self, predicted: np.ndarray) -> np.ndarray:
        """What it costs to predict these values for the rows."""


def power_above(magnitude: float) -> float:
    """A power of two, by which a division is exact."""
    return math.ldexp(1.0, math.frexp(magnitude)[1])


def checked_weights(sample_weight: Any, target: Target) -> np.ndarray:
    """One for each row, times the target's own."""
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape not in ((), target.shape):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {len(target):,} rows")
    if not are_weights(weights := weights * target.importance(None)):
        raise InputError(f"sample weights must be finite, not negative, and at most {HEAVIEST:g}")
    return weights


def are_weights(amounts: np.ndarray) -> bool:
    return bool(((amounts >= 0) & (amounts <= HEAVIEST)).all())
