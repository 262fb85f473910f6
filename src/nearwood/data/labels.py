"""The class of each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwood.data.arrays import factorized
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

    def __getitem__(self, rows: slice | np.ndarray | tuple) -> "Labels":
        """Some rows' labels. The classes stay, so codes mean the same in every subset."""
        return Labels(self.classes, self.codes[rows], self.name)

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
        classes = self.classes.tolist()
        # A fold may lack a weighted class, so a strange key is a mistake only beside a class with no weight.
        if (unknown := set(class_weight) - set(classes)) and set(classes) - set(class_weight):
            raise InputError(f"class_weight names {unknown.pop()!r}, which is not a class")
        weights = np.array([class_weight.get(label, 1.0) for label in classes], np.float64)
        if not (are_weights(weights) and weights.any()):
            raise InputError(f"class weights must be from 0 to {HEAVIEST:g}, and not all zero")
        return weights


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
    return Labels(np.array(classes, array.dtype), Column("label", "category", classes).codes_of(found)[codes])
