"""Batches of columns as Polars frames, and those frames as CSV or Parquet."""

from collections.abc import Iterable, Mapping
from io import BufferedIOBase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from nearwood.runtime.errors import InputError
from nearwood.table.labels import Labels
from nearwood.table.target import Target

_STARTS_A_FORMULA = r"^\s*[=+\-@]"
# A lone sign, or a number as people write it: -5, +1.5e3, -1 234,50, -$3, -2%. None can call or refer to anything.
_IS_HARMLESS = r"^\s*[+-](\p{Sc}?[.,]?[0-9][0-9.,'\p{Zs}]*([eE][+-]?[0-9]+)?[%\p{Sc}]?)?\s*$"


def as_frame(batch: Mapping[str, Any]) -> pl.DataFrame:
    try:
        return pl.DataFrame({name: _series(column) for name, column in batch.items()})
    except UnicodeEncodeError as error:
        raise InputError(f"cannot write {error.object!r}: it is not valid Unicode") from None


def _series(column: Any) -> pl.Series:
    if isinstance(column, Labels):
        return _series(column.classes).gather(column.values)
    if isinstance(column, Target):
        return pl.Series(column.values)
    if isinstance(column, pl.Series):
        return column
    if column.dtype.kind in "mM" and np.datetime_data(column.dtype)[0] not in ("D", "ms", "us", "ns"):
        column = column.astype(f"{column.dtype.kind}8[ms]")
    if column.dtype.kind not in "OUT":
        return pl.Series(column)
    values = column.tolist()
    types = {type(value) for value in values}
    if types in ({bool}, {float}) or (types == {int} and max(map(abs, values)) < 2**63):
        return pl.Series(values)
    return pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)


def with_cells(column: pl.Series, rows: np.ndarray, cells: np.ndarray) -> pl.Series:
    """A copy of the column with these cells in those rows, and with its own type."""
    new, dtype = _series(cells), column.dtype
    if dtype == pl.Time:
        new = new.dt.total_nanoseconds()
    elif isinstance(dtype, pl.Datetime) and dtype.time_zone:
        new = new.dt.replace_time_zone("UTC").dt.convert_time_zone(dtype.time_zone)
    elif dtype.is_integer() and new.dtype.is_float():
        new = new.round()
    elif dtype == pl.Boolean and new.dtype == pl.String:  # as a workbook's are read
        new = new == "true"
    elif dtype in (pl.Categorical, pl.Enum):
        new = new.cast(pl.String)
    places = np.arange(len(column))
    places[rows] = len(column) + np.arange(len(rows))
    whole = column.cast(new.dtype) if dtype == pl.Null else column
    return pl.concat([whole, new.cast(whole.dtype)]).gather(places)


def _escaped(texts: pl.Series) -> pl.Series:
    is_formula = texts.str.contains(_STARTS_A_FORMULA)
    if not is_formula.any():
        return texts
    return ("'" + texts).zip_with(is_formula & ~texts.str.contains(_IS_HARMLESS), texts).alias(texts.name)


def write_text(frames: Iterable[pl.DataFrame], file: BinaryIO | BufferedIOBase, separator: str, escape: bool) -> None:
    """UTF-8, quoted only where needed. With `escape`, text that a spreadsheet would run gets a leading apostrophe."""
    for at, frame in enumerate(frames):
        columns = [plain_column(column) for column in frame]
        # The names are written as a row of cells, since two of them may be equal once escaped.
        for part in [columns] if at else [[pl.Series(name, [name]) for name in frame.columns], columns]:
            cells = [_escaped(column) if escape and column.dtype == pl.String else column for column in part]
            file.write(pl.DataFrame(cells).write_csv(include_header=False, separator=separator).encode())
        file.flush()


def plain_column(column: pl.Series) -> pl.Series:
    """The column in a type that CSV and xlsx can store."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
        raise InputError(f"column {column.name!r} holds lists, records or bytes; only a .parquet file can keep those")
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return column.dt.to_string("iso") if column.dtype == pl.Duration else column


def write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars cannot append to a Parquet file, so batches wait on disk and are then streamed into one."""
    with TemporaryDirectory(prefix="nearwood-") as folder:
        parts = []
        for at, frame in enumerate(frames):
            with (part := Path(folder, f"{at}.arrow")).open("wb") as spool:
                frame.write_ipc(spool, compression="lz4")
            parts.append(pl.scan_ipc(part, glob=False))
        try:
            pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(file)
        except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
            raise OSError(str(error)) from None
