"""Parquet files."""

import io
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import polars as pl

from nearwood.io import limits
from nearwood.io.panics import without_panic_text
from nearwood.io.sheet import Sheet, distinct_names
from nearwood.runtime.errors import InputError

BATCH_CELLS = 1 << 22


def parquet_batches(file: BinaryIO | bytes, in_batches: bool) -> Iterator[Sheet]:
    """An open file, not a path, so that Polars never takes a name for a pattern or an address."""
    try:
        scan = pl.scan_parquet(io.BytesIO(file) if isinstance(file, bytes) else file)
        rows, width = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
        if not width:
            raise InputError("it has no columns")
        step = max(BATCH_CELLS // width if in_batches else rows, 1)
        limits.require_size(min(step, rows), width)
        for start in range(0, max(rows, 1), step):
            with without_panic_text():
                stored = scan.slice(start, step).collect()
            columns = list(_flattened(stored.get_columns(), "", 1))
            names = distinct_names([name for name, _ in columns])
            frame = pl.DataFrame([cells.alias(name) for name, (_, cells) in zip(names, columns, strict=True)])
            yield Sheet(frame, start + 1 + np.arange(len(frame)), "row")
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"the Parquet file is damaged or cut short ({reason})") from None


def _flattened(columns: list[pl.Series], prefix: str, depth: int) -> Iterator[tuple[str, pl.Series]]:
    if depth > limits.DEEPEST_NESTING:
        raise InputError(limits.TOO_DEEP)
    for cells in columns:
        if cells.dtype == pl.Struct:
            yield from _flattened(cells.struct.unnest().get_columns(), f"{prefix}{cells.name}.", depth + 1)
        else:
            yield prefix + cells.name, cells
