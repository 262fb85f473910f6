"""Saving and loading models. A file holds arrays and JSON, so loading one runs no code."""

import json
import re
from dataclasses import asdict
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from nearwood.data.atomic import StrPath
from nearwood.data.files.options import DATE_ORDERS, DECIMAL_MARKS
from nearwood.data.labels import ClassWeight, weights_by_class
from nearwood.data.schema import Column, Level, Schema
from nearwood.models.catalog import KINDS, model_class
from nearwood.models.container import field, is_model_file, read_checked, unpacked_arrays, write_container
from nearwood.models.model import Model, State, checked_array
from nearwood.runtime.errors import InputError, require_choice

__all__ = ["SavedModel", "is_model_file", "load_model", "save_model"]

_CLASS_TYPES = re.compile(r"\|[OT]|\|b1|[<|][iu][1248]|<f[248]|<U\d{1,8}|<[Mm]8\[[A-Za-z]{1,2}\]")
# NumPy pads every label to its type's width. Past these bounds, labels are kept as Python strings instead.
_WIDEST_LABEL_BYTES = 1 << 12
_MOST_LABEL_BYTES = 1 << 27
_NOTATIONS = ("", *DECIMAL_MARKS, *DATE_ORDERS)


class SavedModel(NamedTuple):
    model: Any  # a `Model`
    target: str | None  # the name of the column that it predicts
    file_rows: np.ndarray | None  # each training row's number in its file, from 1; None where they are 1, 2, 3, ...
    class_weight: ClassWeight  # as it was given to `fit`
    settings: dict[str, Any]  # those of `Model.state`


def save_model(
    model: Model,
    path: StrPath,
    target: str | None = None,
    file_rows: np.ndarray | None = None,
    class_weight: ClassWeight = None,
) -> None:
    """The same model always makes the same bytes."""
    settings, arrays = model.state()
    if model.kind != "tree" and file_rows is not None and (file_rows != np.arange(1, len(file_rows) + 1)).any():
        arrays = arrays | {"file_rows": file_rows.astype(np.int64)}
    weights: Any = class_weight
    if isinstance(class_weight, dict):
        weights = weights_by_class(class_weight, model.classes)
    _class_weight(weights, model.classes)  # it may have been changed since the fit, to something that would not load
    header = {
        "kind": model.kind,
        "target": target,
        "columns": [asdict(column) for column in model.schema.columns],
        "named": model.schema.named,
        "classes": _classes_record(model.classes),
        "class_weight": weights,
        "settings": settings,
    }
    write_container(path, header, arrays)


def load_model(path: StrPath) -> SavedModel:
    """Raises InputError for any file that `save_model` could not have written."""
    text, data = read_checked(path)
    try:
        return _saved_model(json.loads(text), data)
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a sound model: {error}; fit it again") from None


def _saved_model(header: Any, data: memoryview) -> SavedModel:
    require_choice("its kind", kind := field(header, "kind", str), KINDS)
    schema = Schema(tuple(map(_column, field(header, "columns", list))), field(header, "named", bool))
    classes = _classes(field(header, "classes", dict))
    if not schema.columns or not len(classes):
        raise InputError("it has no columns or no classes")
    state = State(field(header, "settings", dict), unpacked_arrays(field(header, "arrays", list), data))
    model = model_class(kind).from_state(schema, classes, state)
    class_weight = _class_weight(field(header, "class_weight", list, str, NoneType), classes)
    return SavedModel(
        model, field(header, "target", str, NoneType), _file_rows(model, state), class_weight, state.settings
    )


def _column(record: Any) -> Column:
    require_choice("a column's kind", kind := field(record, "kind", str), ("number", "date", "category"))
    levels = _distinct(field(record, "levels", list))
    if levels and kind != "category":
        raise InputError(f"a {kind} column has categories")
    require_choice("a column's notation", notation := field(record, "notation", str), _NOTATIONS)
    return Column(field(record, "name", str), kind, tuple(levels), notation)


def _distinct(values: list[Any]) -> list[Level]:
    is_plain = all(type(value) in (str, int, float, bool) and value == value for value in values)
    if not is_plain or len(set(values)) < len(values):
        raise InputError("its classes or categories are not distinct texts and numbers")
    return values


def _classes_record(classes: np.ndarray) -> dict[str, Any]:
    dtype = "|T" if classes.dtype.kind == "T" else classes.dtype.str.replace(">", "<")
    if not _CLASS_TYPES.fullmatch(dtype):
        raise InputError(f"cannot save classes of type {classes.dtype}; use text, numbers, booleans or dates")
    values = classes.astype(np.int64) if classes.dtype.kind in "mM" else classes
    return {"dtype": "|O" if _is_too_padded(classes.dtype, len(classes)) else dtype, "values": values.tolist()}


def _classes(record: dict[str, Any]) -> np.ndarray:
    name, values = field(record, "dtype", str), _distinct(field(record, "values", list))
    try:
        if _CLASS_TYPES.fullmatch(name) and not _is_too_padded(dtype := np.dtype(name.lstrip("<|")), len(values)):
            with np.errstate(over="ignore"):
                classes = np.array(values, dtype)
            if _classes_record(classes) == record:
                return classes
    except TypeError:
        pass  # NumPy has no such type, or cannot make one of these values
    raise InputError("its classes do not have the type that it declares")


def _is_too_padded(dtype: np.dtype, count: int) -> bool:
    return dtype.kind == "U" and (dtype.itemsize > _WIDEST_LABEL_BYTES or dtype.itemsize * count > _MOST_LABEL_BYTES)


def _class_weight(weights: Any, classes: np.ndarray) -> ClassWeight:
    if weights in (None, "balanced"):
        return weights
    if len(weights) != len(classes) or not all(type(weight) is float and 0 <= weight < np.inf for weight in weights):
        raise InputError("its class_weight does not match its classes")
    return dict(zip(classes.tolist(), weights, strict=True))


def _file_rows(model: Any, state: State) -> np.ndarray | None:
    if "file_rows" not in state.arrays:
        return None
    rows = checked_array(state, "file_rows", np.int64, (None,))
    if model.kind == "tree" or len(rows) <= model.row_numbers(np.array(len(model.labels) - 1)) or (rows < 1).any():
        raise InputError("its row numbers do not match its training rows")
    return rows
