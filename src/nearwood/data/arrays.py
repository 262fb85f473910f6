"""One column of a NumPy array or dataframe, as numbers or as category codes."""

import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from nearwood.data.schema import MISSING, UNSEEN, Column, Level, recoded, sorted_levels
from nearwood.runtime.errors import RowError

# A column before typing: an array, or the distinct values with each row's position among them.
Cells = np.ndarray | tuple[list[Level], np.ndarray]

_DAY = np.timedelta64(1, "D")


def is_gap(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and value is pandas.NA) or bool(value != value)


def factorized(cells: Cells) -> tuple[list[Level], np.ndarray]:
    """The distinct values other than gaps, and each row's position among them or MISSING."""
    if isinstance(cells, tuple):
        return cells
    if cells.dtype.kind in "biuf":
        distinct, codes = np.unique(cells, return_inverse=True)
        return without_gaps(distinct.tolist(), codes)
    values = cells.tolist()
    try:
        positions = {value: at for at, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise TypeError(f"each cell of the argument must be a string or a number, not {error}") from None
    return without_gaps(list(positions), np.fromiter(map(positions.__getitem__, values), np.int32, len(values)))


def without_gaps(distinct: list[Any], codes: np.ndarray) -> tuple[list[Level], np.ndarray]:
    present = np.array([not is_gap(value) for value in distinct], bool)
    levels = [as_level(value) for value, kept in zip(distinct, present, strict=True) if kept]
    return levels, recoded(codes, np.where(present, np.cumsum(present) - 1, MISSING))


def as_level(value: Any) -> Level:
    """Anything but text or a number is known by its text."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def inferred_column(name: str, cells: Cells, categorical: bool) -> tuple[Column, Cells]:
    """The column that `cells` make when no model has a say, and the cells in the form that suits it."""
    if not categorical and isinstance(cells, np.ndarray):
        if cells.dtype.kind in "iufmM":
            return Column(name, "date" if cells.dtype.kind == "M" else "number"), cells
        if cells.dtype.kind == "O" and (kind := _kind_of_objects(cells)) != "category":
            return Column(name, "date" if kind == "date" else "number"), cells
    levels, codes = factorized(cells)
    return Column(name, "category", sorted_levels(set(levels))), (levels, codes)


def _kind_of_objects(cells: np.ndarray) -> str:
    def holds_only(*wanted: type) -> bool:
        return all(is_gap(value) or (isinstance(value, wanted) and not isinstance(value, bool)) for value in cells)

    if holds_only():
        return "category"  # nothing but gaps, so later rows may hold anything
    if holds_only(int, float, Decimal, np.integer, np.floating) or holds_only(timedelta, np.timedelta64):
        return "number"
    return "date" if holds_only(date, np.datetime64) else "category"


def typed_cells(column: Column, cells: Cells) -> np.ndarray:
    """`cells` as the numbers or codes that `column` calls for."""
    if column.is_categorical:
        levels, codes = factorized(cells)
        if not column.levels:  # training saw only gaps: a number adds nothing, as in any constant column
            return recoded(codes, np.array([UNSEEN if isinstance(level, str) else MISSING for level in levels]))
        return recoded(codes, column.codes_of(levels))
    if isinstance(cells, tuple):
        cells = np.array([*cells[0], None], object)[cells[1]]
    if cells.dtype.kind in "biuf":
        return cells
    if cells.dtype.kind in "mM":
        return (cells - np.datetime64("1970-01-01") if cells.dtype.kind == "M" else cells) / _DAY
    return np.array([_as_number(column, row, value) for row, value in enumerate(cells.tolist())], np.float64)


def _as_number(column: Column, row: int, value: Any) -> float:
    try:
        if is_gap(value):
            return np.nan
        if isinstance(value, timedelta | np.timedelta64):
            return float(np.timedelta64(value, "us") / _DAY)
        if column.kind == "number" or isinstance(value, int | float):
            return float(value)
        if isinstance(value, datetime) and value.tzinfo:
            return value.timestamp() / 86_400
        return float((np.datetime64(value, "us") - np.datetime64("1970-01-01")) / _DAY)
    except (ValueError, TypeError, OverflowError):
        raise RowError(row, f", column {column.name!r}: {value!r} is not a {column.kind}") from None
