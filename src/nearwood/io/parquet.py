"""Parquet files. Arrow reads them, since Polars ends the process on some damage and refuses some time zones."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from nearwood.io import limits
from nearwood.io.column_names import Expected, distinct_names, headings_of
from nearwood.runtime.errors import InputError
from nearwood.table.column_cells import arrow_cells
from nearwood.table.options import ReadOptions
from nearwood.table.source import Cells, Source, columns_among, matched_names

BATCH_CELLS = 1 << 22
_TEXTS = ("string", "large_string", "string_view")
_PERIOD_UNITS = {"A": "Y", "Y": "Y", "Q": "3M", "M": "M", "D": "D", "H": "h", "h": "h", "T": "m", "min": "m", "s": "s"}


class _Leaf(NamedTuple):
    """A column, once structs are flattened."""

    name: str
    path: tuple[int, ...]  # its position at each level of structs
    field: Any


def parquet_sources(file: str | bytes, options: ReadOptions, expected: Expected, in_batches: bool) -> Iterator[Source]:
    """Reads only the columns that are needed, so an unreadable column elsewhere does no harm."""
    with _damage_reported():
        data = pa.BufferReader(file) if isinstance(file, bytes) else pa.OSFile(file)
        fields = list((stored := pq.ParquetFile(data, arrow_extensions_enabled=False)).schema_arrow)
        leaves = list(_leaves(fields))
        if not leaves:
            raise InputError("it has no columns")
        names, rows = distinct_names([leaf.name for leaf in leaves], options), stored.metadata.num_rows
        wanted = _wanted(names, options, expected)
        roots = sorted({leaf.path[0] for name, leaf in zip(names, leaves, strict=True) if name in wanted})
        step = max(BATCH_CELLS // len(names) if in_batches else rows, 1)
        limits.require_size(min(step, rows), len(wanted))
        texts = [field.name for field in fields if str(field.type) in _TEXTS]
        reader = pq.ParquetFile(data, metadata=stored.metadata, read_dictionary=texts, arrow_extensions_enabled=False)
        chosen: list[str] | None = [fields[at].name for at in roots]
        if len({field.name for field in fields}) < len(fields) or any("." in field.name for field in fields):
            chosen, roots = None, list(range(len(fields)))  # Arrow selects by dotted names
        start = 0
        for batch in reader.iter_batches(step, columns=chosen) if rows > step else [reader.read(chosen)]:
            columns, places = dict(zip(roots, batch.columns, strict=True)), range(start + 1, start + 1 + len(batch))
            yield replace(_source(names, leaves, columns, places), headings=headings_of(leaf.name for leaf in leaves))
            start += len(batch)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        reason = str(error).partition("\n")[0][:200]
        if isinstance(error, NotImplementedError):
            raise InputError(f"the Parquet file uses what Arrow cannot read ({reason})") from None
        raise InputError(f"the Parquet file is damaged or cut short ({reason})") from None


def _leaves(fields: Iterable[Any], prefix: str = "", path: tuple[int, ...] = ()) -> Iterator[_Leaf]:
    """Flatten structs, down to the nesting limit."""
    for at, field in enumerate(fields):
        if pa.types.is_struct(field.type) and len(path) + 1 < limits.DEEPEST_NESTING:
            yield from _leaves(field.type, f"{prefix}{field.name}.", (*path, at))
        else:
            yield _Leaf(prefix + field.name, (*path, at), field)


def _wanted(names: list[str], options: ReadOptions, expected: Expected) -> set[str]:
    needed = columns_among([*expected.kept, *expected.names, *filter(None, (expected.target, options.weight))], names)
    if expected.schema is None:
        return set(names) - (columns_among(options.ignore, names) - needed)
    is_by_name = len(matched_names(expected.names, names)) == len(expected.names)
    return needed | ({f"{name} (2)" for name in needed} & set(names)) if is_by_name else set(names)


def _source(names: list[str], leaves: list[_Leaf], columns: dict[int, Any], places: range) -> Source:
    def column(at: int) -> Any:
        _, (root, *inner), field = leaves[at]
        array = reduce(lambda struct, position: struct.flatten()[position], inner, columns[root])
        if pa.types.is_timestamp(array.type) and array.type.tz:
            return array.cast(pa.timestamp(array.type.unit, "UTC"))
        return _periods_as_dates(array, field)

    def cells(at: int) -> Cells:
        with _damage_reported():
            column(at).validate(full=True)
            return arrow_cells(column(at), in_file=True)

    def written(at: int) -> Any:
        import polars

        series = polars.Series(column(at))  # plain text was read as a dictionary
        return series.cast(polars.String) if str(leaves[at].field.type) in _TEXTS else series

    return Source(tuple(names), cells, places, written=written)


def _periods_as_dates(array: Any, field: Any) -> Any:
    """pandas stores a period as the number of such periods since 1970."""
    if is_extension := isinstance(field.type, pa.ExtensionType):
        array = array.cast(field.type.storage_type)
    about = (
        field.type.__arrow_ext_serialize__()
        if is_extension
        else (field.metadata or {}).get(b"ARROW:extension:metadata", b"")
    )
    found = re.fullmatch(rb'\{"freq": "(\w+)(-DEC)?"\}', about)
    if not (unit := found and _PERIOD_UNITS.get(found[1].decode())):
        return array
    moments = array.fill_null(0).to_numpy(zero_copy_only=False).astype(f"datetime64[{unit}]").astype("datetime64[us]")
    return pa.array(moments, mask=array.is_null().to_numpy(zero_copy_only=False))
