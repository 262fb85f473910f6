"""NumPy arrays and pandas, Polars or Arrow tables, as a `Table`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nearwood.data.arrays import factorized, inferred_column, typed_cells
from nearwood.data.schema import Column, Level, Schema, require_distinct
from nearwood.data.source import Source
from nearwood.data.table import Table, require_columns
from nearwood.runtime.errors import InputError, RowError, listed
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, spans

CategoricalFeatures = Sequence[str | int | bool] | np.ndarray | None

_BATCH_CELLS = 1 << 21


def as_table(data: Any, categorical_features: CategoricalFeatures = None, threads: int = 1) -> Table:
    """Text, boolean and categorical columns become categories, as do those named, numbered or masked."""
    if isinstance(data, Table):
        if categorical_features is not None:
            raise InputError("a Table's columns already have their types; leave categorical_features unset")
        return data
    source = Source(data)
    chosen = _chosen_names(source.names, categorical_features)
    if source.matrix is not None and not chosen:
        return _numeric_table(Schema(tuple(map(Column, source.names)), source.named), source.matrix, threads)
    typed = [inferred_column(name, source.cells(at), name in chosen) for at, name in enumerate(source.names)]
    schema = Schema(tuple(column for column, _ in typed), source.named)
    return _finite(Table.from_columns(schema, [typed_cells(column, cells) for column, cells in typed]))


def as_queries(data: Any, schema: Schema, model_name: str = "the model") -> Table:
    """`data` in a model's columns: by name where both sides have names, else by position."""
    if isinstance(data, Table):
        return data.conformed(schema)
    source = Source(data, has_types=True)
    positions = _positions(source, schema, model_name)
    if source.matrix is not None and not schema.categorical and isinstance(positions, range):
        return _numeric_table(schema, source.matrix)
    values = [typed_cells(column, source.cells(at)) for column, at in zip(schema.columns, positions, strict=True)]
    return _finite(Table.from_columns(schema, values))


def _positions(source: Source, schema: Schema, model_name: str = "the model") -> Sequence[int]:
    """Where each of the model's columns stands in the source."""
    width = len(schema.columns)
    if source.named and schema.named and source.names != schema.names:
        require_columns(schema, source.names)
        require_distinct(name for name in source.names if name in schema.by_name)
        return [source.names.index(name) for name in schema.names]
    if source.width != width:
        raise InputError(f"X has {source.width} features, but {model_name} is expecting {width} features as input")
    if source.is_pandas and source.named != schema.named:
        # pandas numbers the columns that have no names, and those numbers can be shuffled like names.
        numbers = [str(at) for at in range(width)]
        wanted, found = (schema.names, numbers) if schema.named else (numbers, source.names)
        if set(wanted) == set(found):
            return [found.index(name) for name in wanted]
    return range(width)


def for_each_batch(data: Any, schema: Schema, model_name: str, use: Callable[[slice, Table], None]) -> None:
    """Convert and use a large input a slice at a time, so that no second copy of it is held."""
    batches = spans(row_count(data), _BATCH_CELLS // len(schema.columns))
    if len(batches) <= 1:
        use(slice(None), as_queries(data, schema, model_name))
        return
    with Progress("Predicting", len(batches)) as progress:
        for batch in batches:
            try:
                use(batch, as_queries(getattr(data, "iloc", data)[batch], schema, model_name))
            except RowError as error:
                error.row += batch.start
                raise
            progress.advance()


def cell_of(data: Any, row: int, name: str, schema: Schema) -> Level | None:
    """One cell as the user gave it, from the column that `as_queries` would take for `name`."""
    source = Source(getattr(data, "iloc", data)[row : row + 1], has_types=True)
    levels = factorized(source.cells(_positions(source, schema)[schema.names.index(name)]))[0]
    return levels[0] if levels else None


def row_count(data: Any) -> int:
    shape = data.shape if hasattr(data, "shape") else (len(data),) if isinstance(data, list) else np.asarray(data).shape
    return shape[0] if shape else 0


def _chosen_names(names: tuple[str, ...], features: CategoricalFeatures) -> set[str]:
    if features is None:
        return set()
    chosen = [features] if isinstance(features, str | int) else list(features)
    if chosen and all(isinstance(feature, bool | np.bool_) for feature in chosen):
        if len(chosen) != len(names):
            raise InputError(f"categorical_features masks {len(chosen)} columns, but there are {len(names)}")
        return {name for name, marked in zip(names, chosen, strict=True) if marked}
    known: dict[Any, str] = {**dict(enumerate(names)), **{name: name for name in names}}
    if unknown := [feature for feature in chosen if feature not in known]:
        raise InputError(f"categorical_features names {listed(unknown)}, but the columns are {listed(names)}")
    return {known[feature] for feature in chosen}


def _numeric_table(schema: Schema, matrix: np.ndarray, threads: int = 1) -> Table:
    return _finite(Table(schema, matrix.astype(np.float64, copy=False), np.empty((len(matrix), 0), np.int32)), threads)


def _finite(table: Table, threads: int = 1) -> Table:
    def check(span: slice) -> None:
        if (infinite := np.isinf(table.numbers[span])).any():
            row, at = np.argwhere(infinite)[0]
            name = table.schema.numeric[at].name
            raise RowError(span.start + row, f", column {name!r} is infinity; use a finite number, or NaN for a gap")

    run_all(check, spans(len(table), _BATCH_CELLS // len(table.schema.columns)), threads)
    return table
