"""A target of classes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nearwood.runtime.errors import InputError, listed, require_choice
from nearwood.table.categories import MISSING, UNSEEN, Level, LevelIndex, as_level
from nearwood.table.target import HEAVIEST, Prediction, Target, are_weights

ClassWeight = dict[Any, float] | str | None
MOST_FRACTIONAL_CLASSES = 20


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Target):
    """`values` are int32 positions in `classes`. The loss is 1 for a mistake."""

    classes: np.ndarray  # in the order that settles a tied vote: declared, else sorted

    def __repr__(self) -> str:
        return f"<Labels of {len(self):,} rows: {listed(self.classes.tolist())}>"

    @property
    def slots(self) -> np.ndarray:
        return self.values

    @property
    def slot_count(self) -> int:
        return len(self.classes)

    @property
    def _is_labelled(self) -> np.ndarray:
        return self.values != MISSING

    @classmethod
    def without_rows(cls, classes: np.ndarray, name: str | None = None) -> Self:
        return cls(np.empty(0, np.int32), classes, name=name)

    @classmethod
    def all_alike(cls, rows: int) -> Self:
        """For rows that have no target, and are only searched."""
        return cls(np.zeros(rows, np.int32), np.zeros(1))

    def counts(self) -> np.ndarray:
        return np.bincount(self.values, minlength=len(self.classes))

    def decoded(self, values: np.ndarray) -> np.ndarray:
        return self.classes[values]

    def admits(self, values: np.ndarray) -> bool:
        return bool(((values >= 0) & (values < len(self.classes))).all())

    def empty_prediction(self, rows: int, detailed: bool) -> Prediction:
        return Prediction(np.empty(rows, np.int32), np.empty((rows, len(self.classes))) if detailed else None)

    def like(self, trained: Target) -> Self:
        """Classes that the model never met follow its own."""
        known = classes_of(trained)
        if known is self.classes:
            return replace(self, extent=trained.extent, decision=trained.decision)
        positions = class_positions(self.classes.tolist(), known)
        if (is_new := (positions == UNSEEN) & (self.counts() > 0)).any():
            positions[is_new] = len(known) + np.arange(is_new.sum())
            known = np.array([*known.tolist(), *self.classes[is_new].tolist()], object)
        return replace(
            self, values=positions[self.values], classes=known, extent=trained.extent, decision=trained.decision
        )

    def strata(self) -> np.ndarray:
        return self.values

    def sums(self, groups: np.ndarray, count: int, factors: np.ndarray | None = None) -> np.ndarray:
        width = len(self.classes)
        cells = self.values if count == 1 else groups * width + self.values
        factors = self._times_weights(factors)
        totals = np.bincount(cells.ravel(), None if factors is None else factors.ravel(), count * width)
        return totals.reshape(count, width).astype(np.float64, copy=False)

    def sums_in(self, tallies: np.ndarray) -> np.ndarray:
        return self.tallied_weights(tallies)

    def estimate(self, sums: np.ndarray, detailed: bool) -> Prediction:
        """The heaviest class, and the first among equals, unless a threshold decides."""
        if self.decision.threshold is None:
            return Prediction(sums.argmax(axis=1), sums / sums.sum(axis=1, keepdims=True) if detailed else None)
        shares = sums / sums.sum(axis=1, keepdims=True)
        return Prediction(self.decision.classes_for(shares), shares if detailed else None)

    def losses(self, predicted: np.ndarray) -> np.ndarray:
        return predicted != self.values


def classes_of(target: Target) -> np.ndarray:
    if not isinstance(target, Labels):
        raise InputError("this needs a target of classes, and the target here is numbers")
    return target.classes


def weights_of_classes(class_weight: ClassWeight, classes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """One weight per class: the given ones, or "balanced", which makes every class weigh the same in all."""
    if not isinstance(class_weight, dict):
        require_choice("class_weight, unless it is a dict,", class_weight, (None, "balanced"))
        return counts.sum() / np.count_nonzero(counts) / np.where(counts > 0, counts, 1)
    named, known = set(map(as_level, class_weight)), set(map(as_level, classes.tolist()))
    # A fold may lack a weighted class, so a strange key is a mistake only beside a class with no weight.
    if (unknown := named - known) and known - named:
        raise InputError(f"class_weight names {unknown.pop()!r}, which is not a class")
    weights = np.array(weights_by_class(class_weight, classes))
    if not (are_weights(weights) and weights.any()):
        raise InputError(f"class weights must be from 0 to {HEAVIEST:g}, and not all zero")
    return weights


def weights_by_class(class_weight: dict[Any, float], classes: np.ndarray) -> list[float]:
    named = {as_level(label): weight for label, weight in class_weight.items()}
    return [float(named.get(as_level(label), 1)) for label in classes.tolist()]


def class_positions(labels: Iterable[Any], classes: np.ndarray) -> np.ndarray:
    """Each label's position among the classes, or UNSEEN."""
    codes = LevelIndex(list(map(as_level, classes.tolist()))).codes(list(map(as_level, labels)))
    return np.where(codes < 0, UNSEEN, codes)


def looks_continuous(counts: np.ndarray, are_whole: bool) -> bool:
    """Whether numbers that occur this often are amounts rather than classes."""
    is_scattered = 2 * len(counts) > counts.sum()
    if not are_whole:
        return bool(len(counts) > MOST_FRACTIONAL_CLASSES or (is_scattered and len(counts) > 3))
    has_rare_values = len(counts) > 30 and 10 * np.count_nonzero(counts <= 2) >= len(counts)
    return bool(has_rare_values or (is_scattered and len(counts) > 10))


def plain_values(values: np.ndarray) -> list[Level]:
    """Classes as text, numbers and booleans."""
    return list(map(as_level, (values.astype(str) if values.dtype.kind in "mMS" else values).tolist()))
