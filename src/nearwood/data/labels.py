"""The class of each row."""

from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from nearwood.data.arrays import as_level, factorized
from nearwood.data.schema import MISSING, Column, recoded, sorted_levels
from nearwood.runtime.errors import InputError, require_choice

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

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.classes))

    def codes_in(self, classes: np.ndarray) -> np.ndarray:
        """These rows' positions among a model's classes; UNSEEN where it has no such class."""
        known = Column("label", "category", tuple(classes.tolist()))
        return recoded(self.codes, known.codes_of(self.classes.tolist(), loosely=True))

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


def as_labels(values: Any) -> Labels:
    """Labels from a list, array or series, with the classes in sorted order."""
    if isinstance(values, Labels):
        return values
    array = np.asarray(values)
    if array.dtype.kind in "iu" and len(array) and array.min() >= 0 and array.max() <= len(array):
        present = np.bincount(array.astype(np.intp, copy=False)) > 0
        return Labels(np.flatnonzero(present).astype(array.dtype), (np.cumsum(present, dtype=np.int32) - 1)[array])
    found, codes = factorized(array)
    if (codes == MISSING).any():
        raise InputError(f"the label in row {np.argmax(codes == MISSING)} is missing (NaN); drop unlabelled rows first")
    classes = sorted_levels(found)
    dtype = object if array.dtype.kind == "S" else array.dtype  # the text of bytes is longer than they are
    return Labels(np.array(classes, dtype), Column("label", "category", classes).codes_of(found)[codes])
