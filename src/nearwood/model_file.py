"""Saving and loading models: what the fields and arrays of `io/container.py` mean. Loading one runs no code."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

import numpy as np

from nearwood.io.container import field, read_container, require_unchanged, unpacked_arrays, write_container
from nearwood.model import Model, State, checked_array, stored_array
from nearwood.ranges import Ranges
from nearwood.registry import KINDS
from nearwood.runtime.atomic import StrPath
from nearwood.runtime.errors import InputError, require_choice
from nearwood.runtime.threads import thread_count
from nearwood.table.amounts import LARGEST_AMOUNT, Amounts
from nearwood.table.categories import Level
from nearwood.table.labels import ClassWeight, Labels, classes_of, weights_by_class
from nearwood.table.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions
from nearwood.table.row_names import RowNames
from nearwood.table.schema import COLUMN_KINDS, Column, Schema
from nearwood.table.sketch import Sketch
from nearwood.table.target import Decision, Extent, Target

_CLASS_TYPES = re.compile(r"\|[OT]|\|b1|[<|][iu][1248]|<f[248]|<U\d{1,8}|<[Mm]8\[[A-Za-z]{1,2}\]")
# NumPy pads every label to its type's width. Past these bounds, labels are kept as Python strings instead.
_WIDEST_LABEL_BYTES = 1 << 12
_MOST_LABEL_BYTES = 1 << 27
_NOTATIONS = {"number": ("", *DECIMAL_MARKS), "date": ("", *DATE_ORDERS), "category": ("",)}


class SavedModel(NamedTuple):
    model: Model
    file_rows: np.ndarray | None  # each training row's number in its file, from 1; None where they are 1, 2, 3, ...
    class_weight: ClassWeight  # as it was given to `fit`
    settings: dict[str, Any]  # those of `Model.state`
    row_names: RowNames | None = None

    def row_numbers(self, rows: np.ndarray) -> np.ndarray:
        """Training rows as their file counts them."""
        return rows + 1 if self.file_rows is None else self.file_rows[rows]


def save_model(
    model: Model,
    path: StrPath,
    target: str | None = None,
    file_rows: np.ndarray | None = None,
    class_weight: ClassWeight = None,
    n_jobs: int | None = None,
    row_names: RowNames | None = None,
) -> None:
    """The same model always makes the same bytes."""
    settings, arrays = model.state(thread_count(n_jobs))
    if model.rows_spanned and file_rows is not None and (file_rows != np.arange(1, len(file_rows) + 1)).any():
        arrays = arrays | {"file_rows": file_rows.astype(np.int64)}
    weights: Any = class_weight
    if isinstance(class_weight, dict):
        weights = weights_by_class(class_weight, classes_of(model.target))
    header = {
        "kind": model.kind.name,
        "target": model.target.name if target is None else target,
        "columns": [asdict(column) for column in model.schema.columns],
        "named": model.schema.named,
        "set_aside": list(model.schema.set_aside.items()),
        "inputs": model.schema.inputs,
        "reading": asdict(model.schema.reading),
        "class_weight": weights,
        "settings": settings,
    }
    if (sketch := model.sketch(n_jobs)) is not None:
        arrays = arrays | {f"outline_{name}": array for name, array in sketch._asdict().items()}
    if model.rows_spanned and row_names is not None:
        header["row_names"], arrays["row_names"] = row_names.title, np.frombuffer(row_names.lines, np.uint8)
    if isinstance(model.target, Amounts):
        header["amounts"] = {"column": asdict(model.target.column), "ends": model.target.extent[:2]}
        arrays = arrays | {f"range_{name}": array for name, array in model.ranges(n_jobs)._asdict().items()}
    else:
        header |= {"classes": _classes_record(classes_of(model.target)), "decision": model.target.decision._asdict()}
    try:  # by the loader itself, so that no file is written that would not load
        header = json.loads(json.dumps(header, default=lambda number: number.item()))
        _saved_model(header, arrays)
    except ValueError as error:
        raise InputError(f"this model cannot be saved: {error}") from None
    write_container(path, header, arrays)


def mapped_model(path: StrPath) -> tuple[SavedModel, Callable[[], None]]:
    """For a short job, which should not wait for a copy of the arrays. Call the check before giving out results."""
    check = partial(require_unchanged, path, Path(path).stat())
    return load_model(path, mapped=True), check


def load_model(path: StrPath, mapped: bool = False) -> SavedModel:
    """Raises InputError for any file that `save_model` could not have written."""
    version, text, data = read_container(path, mapped)
    try:
        header = json.loads(text)
        arrays = unpacked_arrays(field(header, "arrays", list), data)
        return _saved_model(_from_format_1(header) if version == 1 else header, arrays)
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a sound model: {error}; fit it again") from None


def _from_format_1(header: Any) -> dict[str, Any]:
    """It kept a column's unit after its notation, as in ". $", and nothing else of how the file was read."""
    columns = []
    for record in field(header, "columns", list):
        notation, _, unit = field(record, "notation", str).partition(" ")
        columns.append(
            record
            | {
                "notation": notation,
                "unit": unit,
                "largest": 0.0,
                "lenient": False,
                "spellings": [],
                "ranks": [],
                "heading": "",
                "time_form": "",
            }
        )
    return header | {"columns": columns, "set_aside": [], "inputs": [], "reading": {}, "decision": Decision()._asdict()}


def _saved_model(header: Any, arrays: dict[str, np.ndarray]) -> SavedModel:
    require_choice("its kind", kind := field(header, "kind", str), list(KINDS))
    schema, target, state = _schema(header), _target(header), State(field(header, "settings", dict), arrays)
    if not schema.columns or not target.slot_count:
        raise InputError("it has no columns or no classes")
    model = KINDS[kind].model.from_state(schema, target, state)
    if isinstance(target, Amounts):
        ranges = Ranges(*(checked_array(state, f"range_{name}", np.float64, (None,)) for name in Ranges._fields))
        if not (ranges.is_sound and KINDS[kind].takes_numbers):
            raise InputError("its ranges are out of order")
        model.keep_ranges(ranges)
    if "outline_counts" in arrays:
        quantiles = checked_array(state, "outline_quantiles", np.float64, (None, None))
        counts = (checked_array(state, f"outline_{name}", np.int64, (None,)) for name in ("gaps", "counts"))
        if not (sketch := Sketch(quantiles, *counts)).is_sound(schema):
            raise InputError("its sketch of the training columns does not match them")
        model.with_sketch(sketch)
    names = None
    if "row_names" in header:
        names = RowNames(field(header, "row_names", str), stored_array(state, "row_names", np.uint8, (None,)).tobytes())
        if names.rows < model.rows_spanned:
            raise InputError("its rows' names do not match its training rows")
    class_weight = _class_weight(field(header, "class_weight", list, str, NoneType), target)
    return SavedModel(model, _file_rows(model, state), class_weight, state.settings, names)


def _target(header: Any) -> Target:
    name = field(header, "target", str, NoneType)
    if "amounts" not in header:
        classes = _classes(field(header, "classes", dict))
        return Labels.without_rows(classes, name).with_decision(_decision(header, len(classes)))
    column, ends = _column(field(header["amounts"], "column", dict)), field(header["amounts"], "ends", list)
    are_ends = list(map(type, ends)) == [float, float] and -LARGEST_AMOUNT <= ends[0] <= ends[1] <= LARGEST_AMOUNT
    if not are_ends or column.kind != "number":
        raise InputError("its target's numbers are out of range")
    return Amounts(np.empty(0), column, name=name, extent=Extent(*ends))


def _decision(header: Any, classes: int) -> Decision:
    record = field(header, "decision", dict)
    positive, threshold = field(record, "positive", int, NoneType), field(record, "threshold", float, NoneType)
    costs = field(record, "costs", list, NoneType)
    if not (
        (threshold is None and costs is None if positive is None else 0 <= positive < classes)
        and (threshold is None or 0 < threshold <= 1)
        and (costs is None or (list(map(type, costs)) == [float, float] and 0 < min(costs) <= sum(costs) < math.inf))
    ):
        raise InputError("its positive class, threshold or costs are out of range")
    return Decision(positive, threshold, costs and tuple(costs))


def _schema(header: Any) -> Schema:
    columns, inputs = tuple(map(_column, field(header, "columns", list))), _distinct(field(header, "inputs", list))
    try:
        set_aside, reading = dict(field(header, "set_aside", list)), ReadOptions(**field(header, "reading", dict))
    except (TypeError, AttributeError):
        raise InputError("its record of how the training table was read is malformed") from None
    are_texts = all(type(text) is str for text in [*inputs, *set_aside, *set_aside.values()])
    if not are_texts or (inputs and not {column.name for column in columns} <= set(inputs)):
        raise InputError("its input columns do not match its columns")
    return Schema(columns, field(header, "named", bool), set_aside, tuple(map(str, inputs)), reading.remembered())


def _column(record: Any) -> Column:
    require_choice("a column's kind", kind := field(record, "kind", str), COLUMN_KINDS)
    levels, spellings = (tuple(_distinct(field(record, name, list))) for name in ("levels", "spellings"))
    if levels and kind != "category":
        raise InputError(f"a {kind} column has categories")
    require_choice("a column's notation", notation := field(record, "notation", str), _NOTATIONS[kind])
    written = field(record, "unit", str), field(record, "largest", float), field(record, "lenient", bool)
    ranks = field(record, "ranks", list)
    if ranks and (set(map(type, ranks)) != {int} or sorted(ranks) != list(range(len(levels)))):
        raise InputError("the order of a column's categories does not match them")
    return Column(
        field(record, "name", str),
        kind,
        levels,
        notation,
        *written,
        spellings,
        tuple(ranks),
        field(record, "heading", str),
        field(record, "time_form", str),
    )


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


def _class_weight(weights: Any, target: Target) -> ClassWeight:
    if weights in (None, "balanced"):
        return weights
    classes = classes_of(target)
    if len(weights) != len(classes) or not all(type(weight) is float and 0 <= weight < np.inf for weight in weights):
        raise InputError("its class_weight does not match its classes")
    return dict(zip(classes.tolist(), weights, strict=True))


def _file_rows(model: Model, state: State) -> np.ndarray | None:
    if "file_rows" not in state.arrays:
        return None
    rows = checked_array(state, "file_rows", np.int64, (None,))
    if not 0 < model.rows_spanned <= len(rows) or (rows < 1).any():
        raise InputError("its row numbers do not match its training rows")
    return rows
