"""One column of a NumPy array or of a pandas, Polars or Arrow table, as `Cells`."""

import sys
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from nearwood.runtime.errors import InputError
from nearwood.table.categories import MISSING, Level, as_level, recoded
from nearwood.table.schema import MICROSECONDS_A_DAY, Column
from nearwood.table.source import Cells, Stored
from nearwood.table.table import Table

_ROWS_WORTH_FACTORIZE = 100
_EXACT_INTEGERS = 2**53


def table_cells(table: Table, rows: slice) -> Callable[[Column], Cells]:
    def cells_of(column: Column) -> Cells:
        cells = table.column(column.name)[rows]
        if not column.is_categorical:
            return Cells(column.kind, cells)
        return Cells("category", cells, list(column.levels)).in_order(
            column.levels[at] for at in np.argsort(column.ranks)
        )

    return cells_of


def array_cells(array: np.ndarray) -> Cells:
    kind = array.dtype.kind
    if kind == "c":
        raise InputError("Complex data not supported")
    if kind in "iuf":
        return Cells("number", array)
    if kind in "mM":
        ticks = array.astype(f"{kind}8[us]")
        days = np.where(np.isnat(ticks), np.nan, ticks.view(np.int64) / MICROSECONDS_A_DAY)
        cells = Cells("date" if kind == "M" else "number", days)
        cells.are_durations = kind == "m"
        return cells
    if kind == "b":
        return Cells("category", array.astype(np.int32), [False, True])
    return object_cells(array)


def object_cells(array: np.ndarray, stored: Stored = "values") -> Cells:
    values = array.tolist()
    try:
        positions = {value: at for at, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise TypeError(f"each cell of the argument must be a string or a number, not {error}") from None
    return _value_cells(list(positions), np.fromiter(map(positions.__getitem__, values), np.int32, len(values)), stored)


def _value_cells(distinct: list[Any], codes: np.ndarray, stored: Stored = "values") -> Cells:
    """Cells from distinct Python values, some of which may be gaps, and each row's position among them."""
    if set(map(type, distinct)) <= {str}:
        return Cells(stored, codes, distinct)
    levels = [_level(value, stored) for value in distinct]
    positions = {level: at for at, level in enumerate(dict.fromkeys(level for level in levels if level is not None))}
    codes = recoded(codes, np.array([MISSING if level is None else positions[level] for level in levels]))
    return Cells("category" if set(map(type, positions)) == {bool} else stored, codes, list(positions))


def _level(value: Any, stored: Stored) -> Level | None:
    if is_gap(value):
        return None
    if stored != "category" and isinstance(value, timedelta | np.timedelta64):
        return float(np.timedelta64(value, "us").astype(np.int64) / MICROSECONDS_A_DAY)
    if stored != "category" and isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    return str(value) if isinstance(value, np.datetime64) else as_level(value)


def is_gap(value: object) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _number_cells(pieces: list[np.ndarray], are_integers: bool, exact: Callable[[], Any]) -> Cells:
    """Falls back on the `exact` values where gaps made floats of integers too long for them, such as identifiers."""
    if pieces[0].dtype.kind in "mM":
        return array_cells(np.concatenate(pieces))
    cells = Cells("number", pieces, are_integers=are_integers and any(piece.dtype.kind == "f" for piece in pieces))
    is_rounded = cells.are_integers and cells.extent(())[1] >= _EXACT_INTEGERS
    return object_cells(np.array(exact(), object)) if is_rounded else cells


def _nested_cells(rows: int) -> Cells:
    """A placeholder for a column of lists, records or bytes."""
    return Cells("nested", np.zeros(rows, np.int32), ["[...]"])


def pandas_cells(series: Any) -> Cells:
    if isinstance(dtype := series.dtype, np.dtype) and (dtype.kind != "O" or len(series) < _ROWS_WORTH_FACTORIZE):
        return array_cells(series.values)
    if (values := series.array).dtype.name == "category":
        cells = _value_cells(dtype.categories.tolist(), values.codes.astype(np.int32), "category")
        return cells.in_order(cells.factorized[0] if dtype.ordered else ())
    if hasattr(dtype, "pyarrow_dtype"):
        return arrow_cells(sys.modules["pyarrow"].array(values, dtype.pyarrow_dtype))
    if dtype.kind in "iuf":
        numbers = series.to_numpy(np.float64, na_value=np.nan) if series.hasnans else series.to_numpy()
        return _number_cells([numbers], dtype.kind != "f", series.tolist)
    if dtype.kind == "M":
        return array_cells(series.to_numpy("datetime64[us]"))
    if dtype.name.startswith("period"):
        return array_cells(values.to_timestamp().to_numpy())
    # pandas' own table for Python strings ends each at a NUL character. One gap makes it take its general table.
    is_python = isinstance(dtype, np.dtype) or getattr(dtype, "storage", None) == "python"
    try:
        codes, distinct = sys.modules["pandas"].factorize(np.append(values, [None]) if is_python else series.values)
    except TypeError:
        return array_cells(series.to_numpy())  # which says what is wrong
    return _value_cells(np.asarray(distinct, object).tolist(), codes[: len(series)])


def polars_cells(series: Any, typed_categories: bool = True) -> Cells:
    """Uses no operation that waits for Polars' thread pool, since that would hang in a forked process."""
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_nested() or dtype == polars.Binary:
        return _nested_cells(len(series))
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        categories = polars.Categories.random()
        coded = series.cast(polars.String).cast(polars.Categorical(categories))  # the categories last while it does
        codes = coded.to_physical().to_numpy()
        codes = (np.fmax(codes, MISSING) if series.null_count() else codes).astype(np.intp)  # a null is NaN
        is_category = typed_categories and dtype != polars.String
        cells = _value_cells(categories.to_series().to_list(), codes, "category" if is_category else "values")
        return cells.in_order(dtype.categories if dtype == polars.Enum else ())
    if dtype == polars.Time:
        cells = Cells("number", series.to_physical().to_numpy() / (1000 * MICROSECONDS_A_DAY))
        cells.are_durations = True
        return cells
    if dtype.is_numeric() or dtype.is_temporal():
        is_wide = dtype in (polars.Decimal, polars.Int128, polars.UInt128)
        chunks = (series.cast(polars.Float64) if is_wide else series).get_chunks() or [series]
        return _number_cells([chunk.to_numpy() for chunk in chunks], dtype.is_integer(), series.to_list)
    return array_cells(series.to_numpy())


def arrow_cells(array: Any, in_file: bool = False) -> Cells:
    """Arrow's own conversion to NumPy loads pandas, so numbers are taken from their buffers."""
    arrow, dtype = sys.modules["pyarrow"], array.type
    types, chunks = arrow.types, getattr(array, "chunks", [array])
    if types.is_nested(dtype) or (in_file and "binary" in str(dtype)):
        return _nested_cells(len(array))
    if types.is_dictionary(dtype) or "string" in str(dtype):
        coded = [chunk if types.is_dictionary(dtype) else chunk.dictionary_encode() for chunk in chunks]
        positions: dict[Any, int] = {}
        codes = [np.empty(0, np.int32)]
        for chunk in coded:
            own = [positions.setdefault(value, len(positions)) for value in chunk.dictionary.to_pylist()]
            codes.append(
                recoded(_arrow_numbers([chunk.indices], np.dtype(np.intp), MISSING)[0], np.array(own, np.int32))
            )
        stored: Stored = "category" if types.is_dictionary(dtype) and not in_file else "values"
        cells = _value_cells(list(positions), np.concatenate(codes), stored)
        return cells.in_order(cells.factorized[0] if types.is_dictionary(dtype) and dtype.ordered else ())
    if types.is_boolean(dtype):
        codes = _arrow_numbers([chunk.cast(arrow.int8()) for chunk in chunks], np.dtype(np.int32), MISSING)
        return _value_cells([False, True], np.concatenate(codes), "values")
    if types.is_floating(dtype) or types.is_integer(dtype):
        own_type = _arrow_dtype(dtype)
        numbers = _arrow_numbers(
            chunks, np.dtype(float) if array.null_count and own_type.kind != "f" else own_type, np.nan
        )
        return _number_cells(numbers, types.is_integer(dtype), array.to_pylist)
    if types.is_timestamp(dtype) or types.is_duration(dtype) or types.is_date32(dtype):
        ticks = np.concatenate(_arrow_numbers(chunks, np.dtype(np.int64), np.iinfo(np.int64).min))
        return array_cells(ticks.view(f"{'m' if types.is_duration(dtype) else 'M'}8[{getattr(dtype, 'unit', 'D')}]"))
    return object_cells(np.fromiter(array.to_pylist(), object, len(array)))


def _arrow_dtype(dtype: Any) -> np.dtype:
    types = sys.modules["pyarrow"].types
    return np.dtype(
        f"{'f' if types.is_floating(dtype) else 'u' if types.is_unsigned_integer(dtype) else 'i'}{dtype.bit_width // 8}"
    )


def _arrow_numbers(chunks: list[Any], dtype: np.dtype, gap: float) -> list[np.ndarray]:
    parts = []
    for chunk in filter(len, chunks):
        (valid, data), span = chunk.buffers(), slice(chunk.offset, chunk.offset + len(chunk))
        values = np.frombuffer(data, _arrow_dtype(chunk.type), span.stop)[span].astype(
            dtype, copy=bool(chunk.null_count)
        )
        if chunk.null_count:
            is_null = np.unpackbits(~np.frombuffer(valid, np.uint8), count=span.stop, bitorder="little")
            values[is_null[span].view(bool)] = gap
        parts.append(values)
    return parts or [np.empty(0, dtype)]
