"""A user's `y` as a `Target`."""

import warnings
from typing import Any

import numpy as np

from nearwood.runtime.errors import InputError
from nearwood.table.frames import as_labels
from nearwood.table.target import Labels, looks_continuous


def checked_labels(y: Any) -> Labels:
    if isinstance(y, Labels):
        return y
    values = np.asarray(y)
    if np.ma.is_masked(y):
        values = np.where(y.mask, np.array(None), values)
    elif values.dtype.kind == "U" and not isinstance(y, np.ndarray) and (values == "nan").any():
        values = np.asarray(y, object)  # or a NaN among text would become the class "nan"
    if values.ndim != 1 or values.dtype.kind == "c":
        from sklearn.utils.validation import column_or_1d  # which the report, on the command line, never needs

        values = column_or_1d(values, warn=True)
    labels = as_labels(values)
    if any(isinstance(label, float) and not label.is_integer() for label in labels.classes.tolist()):
        raise InputError("Unknown label type: y is continuous or infinite, and this is a classifier; give it classes")
    return labels


def refuse_amounts(labels: Labels) -> None:
    """Whole numbers that seldom repeat, such as prices. Numbers that count the classes from about 0 get a warning."""
    values = labels.classes.tolist()
    if len(values) <= 10 or not isinstance(values[-1], int | float) or not looks_continuous(labels.counts(), True):
        return
    found = f"y has {len(values):,} different numbers in {len(labels):,} rows, and this is a classifier"
    if not (0 <= values[0] < 10 and values[-1] <= 2 * len(values)):
        raise InputError(f"{found}; if they really are classes, give them as text or as a pandas categorical")
    warnings.warn(f"{found}, so each is taken for a class", stacklevel=4)
