"""The CS760 course's JSON: declared features, the last of which is the label, and rows of values."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nearwood.runtime.errors import InputError, listed, naming
from nearwood.table.categories import MISSING, UNSEEN, as_level
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels
from nearwood.table.schema import Column, Schema
from nearwood.table.table import Table


def read_declared(path: str) -> Table:
    """Every column of a file, the label included. Messages count rows from 1."""
    with naming(path):
        try:
            document = json.loads(Path(path).read_bytes())
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"malformed JSON: {error}") from None
        return declared_table(document)


def split_label(everything: Table) -> Examples:
    *features, label = everything.schema.columns
    codes = everything.column(label.name)
    if not features or not label.is_categorical:
        raise InputError("the metadata must list at least one feature, and then the label with its classes")
    if (codes == MISSING).any():
        raise InputError(f"row {np.argmax(codes == MISSING) + 1}, column {label.name!r}: the label is missing")
    return Examples(
        everything.select([column.name for column in features]), Labels(codes, np.array(label.levels, object))
    )


def declared_table(document: Any) -> Table:
    """Every column of a parsed file, the label included. `null` is a gap."""
    try:
        features, rows = document["metadata"]["features"], document["data"]
    except (KeyError, TypeError):
        features = rows = None
    if not isinstance(features, list) or not isinstance(rows, list) or not features:
        raise InputError('expected {"metadata": {"features": [...]}, "data": [...]}')
    schema = Schema(tuple(_column(number, feature) for number, feature in enumerate(features, 1)))
    if not rows:
        raise InputError("it has no rows")
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list):
            raise InputError(f"row {number} is not a list of values")
        if len(row) != len(features):
            place = f"no value in column {schema.names[len(row)]!r}" if len(row) < len(features) else "too many values"
            raise InputError(f"row {number} has {place}: it has {len(row)}, and the metadata lists {len(features)}")
    columns = zip(schema.columns, zip(*rows, strict=True), strict=True)
    return Table.from_columns(schema, [(_codes if c.is_categorical else _numbers)(c, cells) for c, cells in columns])


def _column(number: int, feature: Any) -> Column:
    match feature:
        case [str(name), str(kind)] if kind.strip().lower() == "numeric":
            return Column(name)
        case [str(name), list(levels)] if all(isinstance(level, str | int | float) for level in levels):
            return Column(name, "category", tuple(dict.fromkeys(levels)))
    raise InputError(f'feature {number} of the metadata must be [name, "numeric"] or [name, [value, ...]]')


def _numbers(column: Column, cells: Sequence[Any]) -> np.ndarray:
    if not set(map(type, cells)) <= {int, float, type(None)}:
        row = next(row for row, cell in enumerate(cells) if type(cell) not in (int, float, type(None)))
        raise _cell_error(column, cells, row, "is not a number")
    try:
        numbers = np.array(cells, np.float64)
    except OverflowError:
        numbers = np.array([np.inf if abs(cell or 0) > 1e308 else 0 for cell in cells])
    if np.isinf(numbers).any():
        raise _cell_error(column, cells, int(np.isinf(numbers).argmax()), "is not a finite number")
    return numbers


def _codes(column: Column, cells: Sequence[Any]) -> np.ndarray:
    codes = column.index.codes([as_level(cell) for cell in cells])
    codes[codes == MISSING] = UNSEEN
    codes[[cell is None for cell in cells]] = MISSING
    if (codes == UNSEEN).any():
        problem = f"is not among the values that the metadata declares: {listed(column.levels)}"
        raise _cell_error(column, cells, int(np.argmax(codes == UNSEEN)), problem)
    return codes


def _cell_error(column: Column, cells: Sequence[Any], row: int, problem: str) -> InputError:
    return InputError(f"row {row + 1}, column {column.name!r}: {cells[row]!r:.60} {problem}")
