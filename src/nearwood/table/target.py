"""What a model predicts. Searches, votes, trees, folds and scores reach it only through `Target`.

Each row has an additive statistic: for a class, a 1 in that class's place. A vote, the rows that tie at the k-th
distance, a shard's result and a tree's node are all sums of it, and a prediction is an estimate from such a sum.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nearwood.runtime.errors import InputError, listed, require_choice
from nearwood.table.categories import UNSEEN, Level, LevelIndex, as_level

ClassWeight = dict[Any, float] | str | None
# A heavier weight could overflow a vote.
HEAVIEST = 1e100


class Prediction(NamedTuple):
    values: np.ndarray  # as in `Target.values`
    probabilities: np.ndarray | None = None  # rows by classes, if they were asked for

    def take(self, rows: slice | np.ndarray) -> "Prediction":
        return Prediction(*(None if array is None else array[rows] for array in self))  # type: ignore[arg-type]

    def put(self, rows: slice | np.ndarray, part: "Prediction") -> None:
        for whole, array in zip(self, part, strict=True):
            if whole is not None:
                whole[rows] = array

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        columns: Any = zip(*parts, strict=True)
        return cls(*(None if arrays[0] is None else np.concatenate(arrays) for arrays in columns))  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """`read_table` returns one as `y`, so it also indexes and converts as an array does."""

    values: np.ndarray  # one for each row or, of a search's results, queries by k
    name: str | None = field(default=None, kw_only=True)  # of the column that they came from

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
        return replace(self, values=change(self.values, *(other.values for other in others)))

    @property
    def blank(self) -> Self:
        """Without rows: what a model needs to know of its target."""
        return self.mapped(lambda array: array[:0].copy())

    def followed_by(self, *others: "Target") -> Self:
        """The others are `like` this one, or each like the one before."""
        last: Any = (self, *others)[-1]
        return last.mapped(lambda *arrays: np.concatenate(arrays[1:]), self, *others)

    def sums_by_query(self, factors: np.ndarray | None = None) -> np.ndarray:
        return self.sums(np.arange(len(self))[:, None], len(self), factors)

    def tallies(self, counted: np.ndarray | None = None) -> np.ndarray:
        """Of each query's neighbours."""
        return self.tallies_of(np.arange(len(self))[:, None], len(self), counted)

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

    @property
    @abstractmethod
    def tally_width(self) -> int: ...

    @abstractmethod
    def tallies_of(self, groups: np.ndarray, count: int, counted: np.ndarray | None = None) -> np.ndarray:
        """The same over the `counted` rows, exactly: as the integers in which a search counts ties."""

    @abstractmethod
    def estimate(self, sums: np.ndarray, detailed: bool) -> Prediction:
        """The best prediction for the rows behind each sum."""

    @abstractmethod
    def losses(self, predicted: np.ndarray) -> np.ndarray:
        """What it costs to predict these values for the rows."""

    @abstractmethod
    def losses_of_sums(self, sums: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """The same for the rows behind each sum together."""

    @abstractmethod
    def scores(self, losses: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The figure that a user reads, from summed losses and the weight of their rows."""

    @abstractmethod
    def importance(self, class_weights: np.ndarray | None) -> np.ndarray:
        """What each row counts for in a score."""


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Target):
    """`values` are int32 positions in `classes`. The loss is 1 for a mistake."""

    classes: np.ndarray  # in the order that settles a tied vote: declared, else sorted

    def __repr__(self) -> str:
        return f"<Labels of {len(self):,} rows: {listed(self.classes.tolist())}>"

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
            return self
        positions = class_positions(self.classes.tolist(), known)
        if (is_new := (positions == UNSEEN) & (self.counts() > 0)).any():
            positions[is_new] = len(known) + np.arange(is_new.sum())
            known = np.array([*known.tolist(), *self.classes[is_new].tolist()], object)
        return replace(self, values=positions[self.values], classes=known)

    def strata(self) -> np.ndarray:
        return self.values

    def sums(self, groups: np.ndarray, count: int, factors: np.ndarray | None = None) -> np.ndarray:
        cells, width = groups * len(self.classes) + self.values, len(self.classes)
        totals = np.bincount(cells.ravel(), None if factors is None else factors.ravel(), count * width)
        return totals.reshape(count, width).astype(np.float64, copy=False)

    @property
    def tally_width(self) -> int:
        return len(self.classes)

    def tallies_of(self, groups: np.ndarray, count: int, counted: np.ndarray | None = None) -> np.ndarray:
        return self.sums(groups, count, counted).astype(np.int64)

    def estimate(self, sums: np.ndarray, detailed: bool) -> Prediction:
        """The heaviest class; the first, among equals."""
        return Prediction(sums.argmax(axis=1), sums / sums.sum(axis=1, keepdims=True) if detailed else None)

    def losses(self, predicted: np.ndarray) -> np.ndarray:
        return predicted != self.values

    def losses_of_sums(self, sums: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return sums.sum(axis=1) - sums[np.arange(len(sums)), predicted]

    def scores(self, losses: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The accuracy."""
        return (weights - losses) / weights

    def importance(self, class_weights: np.ndarray | None) -> np.ndarray:
        """A class that training lacked counts 1."""
        weights = np.ones(len(self.classes))
        if class_weights is not None:
            weights[: len(class_weights)] = class_weights
        return weights[self.values]


def classes_of(target: Target) -> np.ndarray:
    if not isinstance(target, Labels):
        raise InputError("this needs a target of classes")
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


def are_weights(amounts: np.ndarray) -> bool:
    return bool(((amounts >= 0) & (amounts <= HEAVIEST)).all())


def class_positions(labels: Iterable[Any], classes: np.ndarray) -> np.ndarray:
    """Each label's position among the classes, or UNSEEN."""
    codes = LevelIndex(list(map(as_level, classes.tolist()))).codes(list(map(as_level, labels)))
    return np.where(codes < 0, UNSEEN, codes)


def looks_continuous(counts: np.ndarray, are_whole: bool) -> bool:
    """Whether numbers that occur this often are amounts rather than classes."""
    is_scattered = 2 * len(counts) > counts.sum()
    if not are_whole:
        return bool(len(counts) > 20 or (is_scattered and len(counts) > 3))
    has_rare_values = len(counts) > 30 and 10 * np.count_nonzero(counts <= 2) >= len(counts)
    return bool(has_rare_values or (is_scattered and len(counts) > 10))


def plain_values(values: np.ndarray) -> list[Level]:
    """Classes as text, numbers and booleans."""
    return list(map(as_level, (values.astype(str) if values.dtype.kind in "mMS" else values).tolist()))
