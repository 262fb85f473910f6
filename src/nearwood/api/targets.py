"""A user's `y` as a `Target`."""

import warnings
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from nearwood.runtime.errors import InputError, require_choice
from nearwood.table.amounts import Amounts
from nearwood.table.categories import MISSING
from nearwood.table.column_cells import array_cells
from nearwood.table.frames import as_amounts, as_labels
from nearwood.table.inference import training_target
from nearwood.table.labels import Labels, looks_continuous
from nearwood.table.options import TASKS
from nearwood.table.profiles import profile_of
from nearwood.table.source import Source, named_column
from nearwood.table.target import Target, checked_weights

AnyTarget = TypeVar("AnyTarget", bound=Target)


def _flat(y: Any) -> np.ndarray:
    values = np.asarray(y)
    if np.ma.is_masked(y):
        values = np.where(y.mask, np.array(None), values)
    elif values.dtype.kind == "U" and not isinstance(y, np.ndarray) and (values == "nan").any():
        values = np.asarray(y, object)  # or a NaN among text would become the class "nan"
    if values.ndim != 1 or values.dtype.kind == "c":
        from sklearn.utils.validation import column_or_1d  # on use, so that `nearwood report` need not load it

        values = column_or_1d(values, warn=True)
    return values


def checked_amounts(y: Any) -> Amounts:
    if isinstance(y, Amounts):
        return y
    return _with_weights_of(y, as_amounts(_flat(y), name_of(y)))


def name_of(y: Any) -> str | None:
    return name if isinstance(name := getattr(y, "name", None), str) and name else None


def is_categorical(y: Any) -> bool:
    return not isinstance(y, np.ndarray) and getattr(getattr(y, "dtype", None), "name", "") == "category"


def _with_weights_of(y: Any, target: AnyTarget) -> AnyTarget:
    """A target from `read_table` may have been read with its weights."""
    return target.weighted(y.weights) if isinstance(y, Target) and y.weights is not None else target


def weighted(target: Target, sample_weight: Any) -> Target:
    if sample_weight is None:
        return target
    if len(weights := checked_weights(sample_weight, target)) and not weights.any():
        raise InputError("every row's weight is zero; at least one must be positive")
    return target.unweighted if (weights == 1).all() else target.weighted(weights)


def checked_labels(y: Any) -> Labels:
    if isinstance(y, Labels):
        return y
    labels = _with_weights_of(y, as_labels(_flat(y)))
    if any(isinstance(label, float) and not label.is_integer() for label in labels.classes.tolist()):
        raise InputError(
            "Unknown label type: y is continuous or infinite, and this is a classifier; give it classes, or use a "
            "regressor such as KNNRegressor"
        )
    return labels


def target_for_task(y: Any, task: str | None) -> Target:
    """Classes or numbers. With no `task`, it is inferred from the values as it would be in a file."""
    require_choice("task", task, (None, *TASKS))
    if task is None and not isinstance(y, Target) and not is_categorical(y):
        values = _flat(y)
        source = Source(("y",), lambda _: array_cells(values), range(len(values)))
        has_fractions = values.dtype.kind == "f" and (values % 1 > 0).any()
        if has_fractions or isinstance(training_target(profile_of(source, "y"), "y"), Amounts):
            task = "regress"
    return checked_amounts(y) if task == "regress" or (task is None and isinstance(y, Amounts)) else checked_labels(y)


def column_values(source: Source, name: str) -> np.ndarray:
    distinct, codes = source.cells(named_column(name, source.names)).factorized
    whole = [int(value) if isinstance(value, float) and value.is_integer() else value for value in distinct]
    return np.array([*whole, None], object)[codes]


def target_with_gaps(y: Any, task: str | None) -> Target:
    """Like `target_for_task`, but `y` may have gaps, whose rows are unlabelled."""
    if isinstance(y, Target) or (is_known := array_cells(_flat(y)).factorized[1] >= 0).all():
        return target_for_task(y, task)
    known = target_for_task(np.array(_flat(y)[is_known].tolist()), task)
    values = np.full(len(is_known), np.nan if isinstance(known, Amounts) else MISSING, known.values.dtype)
    values[is_known] = known.values
    return replace(known, values=values)


def refuse_amounts(labels: Labels) -> None:
    """Refuse whole numbers that seldom repeat, such as prices. Only warn if they look like class numbers from 0."""
    values = labels.classes.tolist()
    if len(values) <= 10 or not isinstance(values[-1], int | float) or not looks_continuous(labels.counts(), True):
        return
    found = f"y has {len(values):,} different numbers in {len(labels):,} rows, and this is a classifier"
    if not (0 <= values[0] < 10 and values[-1] <= 2 * len(values)):
        raise InputError(
            f"{found}; use a regressor or, if they really are classes, give them as text or as a pandas categorical"
        )
    warnings.warn(f"{found}, so each is taken for a class", stacklevel=5)
