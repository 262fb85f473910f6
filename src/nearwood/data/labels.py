"""The class of each row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from nearwood.data.categories import UNSEEN, LevelIndex, as_level
from nearwood.runtime.errors import InputError, listed, require_choice

ClassWeight = dict[Any, float] | str | None

# A heavier class weight could overflow a vote.
HEAVIEST = 1e100


@dataclass(frozen=True, eq=False)
class Labels:
    classes: np.ndarray  # in the order that settles a tied vote: declared, else sorted
    codes: np.ndarray  # int32 positions in `classes`
    name: str | None = None  # of the column that they came from

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def shape(self) -> tuple[int]:
        """With it, scikit-learn selects many rows at once."""
        return (len(self),)

    @overload
    def __getitem__(self, rows: int) -> Any: ...
    @overload
    def __getitem__(self, rows: slice | np.ndarray | tuple) -> "Labels": ...
    def __getitem__(self, rows: Any) -> Any:
        """One row's class, or some rows' labels. The classes stay, so codes mean the same in every subset."""
        if isinstance(rows, int | np.integer):
            return self.classes[self.codes[rows]]
        return Labels(self.classes, self.codes[rows], self.name)

    def __eq__(self, other: object) -> Any:
        """Row by row, as for an array."""
        return np.asarray(self) == other

    def __ne__(self, other: object) -> Any:
        return np.asarray(self) != other

    __hash__ = object.__hash__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.classes[self.codes], dtype)

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self))

    def __repr__(self) -> str:
        return f"<Labels of {len(self):,} rows: {listed(self.classes.tolist())}>"

    def tolist(self) -> list[Any]:
        return np.asarray(self).tolist()

    def to_numpy(self) -> np.ndarray:
        return np.asarray(self)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.classes))

    def codes_in(self, classes: np.ndarray) -> np.ndarray:
        """These rows' positions among a model's classes; UNSEEN where it has no such class."""
        return class_positions(self.classes.tolist(), classes)[self.codes]

    def class_weights(self, class_weight: ClassWeight) -> np.ndarray:
        """One weight per class: 1, the given ones, or "balanced", which makes every class weigh the same in all."""
        if not isinstance(class_weight, dict):
            require_choice("class_weight, unless it is a dict,", class_weight, (None, "balanced"))
            if class_weight is None:
                return np.ones(len(self.classes))
            counts = self.counts()
            return len(self) / np.count_nonzero(counts) / np.maximum(counts, 1)
        named, classes = set(map(as_level, class_weight)), set(map(as_level, self.classes.tolist()))
        # A fold may lack a weighted class, so a strange key is a mistake only beside a class with no weight.
        if (unknown := named - classes) and classes - named:
            raise InputError(f"class_weight names {unknown.pop()!r}, which is not a class")
        weights = np.array(weights_by_class(class_weight, self.classes))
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
