"""NumPy arrays and pandas, Polars or Arrow tables, as a `Source` and then as a `Table`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from nearwood.runtime.errors import InputError, RowError, listed
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans
from nearwood.table.amounts import LARGEST_AMOUNT, Amounts, amounts_in
from nearwood.table.categories import MISSING, LevelIndex, recoded, sorted_levels
from nearwood.table.column_cells import array_cells, arrow_cells, object_cells, pandas_cells, polars_cells, table_cells
from nearwood.table.conversion import matrix_table, query_table, target_of, training_table
from nearwood.table.identifiers import may_count_rows
from nearwood.table.inference import lone_target, plan_for
from nearwood.table.labels import Labels
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.profiles import profile_of
from nearwood.table.schema import Column, Schema, require_distinct
from nearwood.table.source import Cells, Source, named_column
from nearwood.table.table import Table, are_finite

# Columns by name, by position or by a mask.
Features = Sequence[str | int | bool] | np.ndarray | None

_BATCH_CELLS = 1 << 21
_ALL = slice(None)


def as_table(
    data: Any,
    categorical: Features = None,
    numeric: Features = None,
    threads: int = 1,
    keep_all: bool = False,
    ignored: tuple[str, ...] = (),
) -> Table:
    """Training rows, whose columns mean what they would in a file. With `keep_all`, none is set aside."""
    if isinstance(data, Table) and categorical is None and numeric is None and not ignored:
        return data
    source = source_of(data)
    require_distinct(source.names)
    options = (
        DEFAULTS if categorical is None and numeric is None else feature_options(source.names, categorical, numeric)
    )
    if ignored:
        options = replace(options, ignore=tuple(named_column(name, source.names) for name in ignored))
    if source.matrix is not None and not (options.categorical or options.numeric or ignored):
        # Skip inference for an array, and for a numeric dataframe with no column that may be an identifier.
        first_rows = zip(source.names, source.matrix.T, strict=True) if source.named else ()
        if not any(may_count_rows(name, values) for name, values in first_rows):
            return matrix_table(source, _schema_of_numbers(source.names, source.named), threads)
    schema = plan_for(
        profile_of(source, None, options), options, keep_all or isinstance(data, Table) or not len(source)
    ).schema
    if isinstance(data, Table):  # it keeps how its file was read
        written = {column.name: column for column in data.schema.numeric}
        columns = tuple(new if new.is_categorical else written.get(new.name, new) for new in schema.columns)
        schema = replace(data.schema, columns=columns, inputs=data.schema.names if ignored else data.schema.inputs)
    return training_table(source, schema, threads)


@lru_cache(8)
def _schema_of_numbers(names: tuple[str, ...], named: bool) -> Schema:
    """Cached, because cross-validation and grid search pass the same columns many times."""
    return Schema(tuple(map(Column, names)), named)


def as_queries(data: Any, schema: Schema, model_name: str = "the model", rows: slice = _ALL) -> Table:
    """`data` in a model's columns: by name where both sides have names, else by position."""
    if isinstance(data, Table) and data.schema == schema and data.schema.reading.missing == schema.reading.missing:
        return Table(schema, data.stored[rows], data.codes[rows])
    # The commonest case, which has nothing to match or interpret.
    is_array = type(data) is np.ndarray and data.dtype == np.float64 and data.shape[1:] == (len(schema.columns),)
    if is_array and schema.is_plain and not schema.named and are_finite(numbers := data[rows]):
        return Table(schema, numbers, np.empty((len(numbers), 0), np.int32))
    return query_table(source_of(data, rows), schema, model_name=model_name).table


def rows_per_batch(schema: Schema) -> int:
    return _BATCH_CELLS // len(schema.columns)


def for_each_batch(data: Any, schema: Schema, model_name: str, use: Callable[[slice, Table], None]) -> None:
    """Convert and use a large input a slice at a time, so that no second copy of it is held."""
    batches = spans(row_count(data), rows_per_batch(schema))
    if len(batches) <= 1:
        use(_ALL, as_queries(data, schema, model_name))
        return
    notations: dict[str, str] = {}
    with Progress("Predicting", len(batches)) as progress:
        for batch in batches:
            table, notations, _ = query_table(source_of(data, batch), schema, earlier=notations, model_name=model_name)
            try:
                use(batch, table)
            except RowError as error:
                error.row += batch.start
                raise
            progress.advance()


def row_count(data: Any) -> int:
    shape = data.shape if hasattr(data, "shape") else (len(data),) if isinstance(data, list) else np.asarray(data).shape
    return shape[0] if shape else 0


def feature_options(names: Sequence[str], categorical: Features, numeric: Features) -> ReadOptions:
    def chosen(parameter: str, features: Features) -> tuple[str, ...]:
        given = [] if features is None else [features] if isinstance(features, str | int) else list(features)
        if given and all(isinstance(feature, bool | np.bool_) for feature in given):
            if len(given) != len(names):
                raise InputError(f"{parameter} masks {len(given)} columns, but there are {len(names)}")
            return tuple(name for name, marked in zip(names, given, strict=True) if marked)
        known: dict[Any, str] = {**dict(enumerate(names)), **{name: name for name in names}} if given else {}
        if unknown := [feature for feature in given if feature not in known]:
            raise InputError(f"{parameter} names {listed(unknown)}, but the columns are {listed(names)}")
        return tuple(known[feature] for feature in given)

    return ReadOptions(
        categorical=chosen("categorical_features", categorical), numeric=chosen("numeric_features", numeric)
    )


def source_of(data: Any, rows: slice = _ALL) -> Source:
    """Some rows of the user's data. Messages count them from 0."""
    pandas, matrix = sys.modules.get("pandas"), None
    cells_of: Callable[[Any], Cells]
    if is_pandas := pandas is not None and isinstance(data, pandas.DataFrame):
        frame, labels = data if rows == _ALL else data.iloc[rows], data.columns.tolist()
        names = () if labels == list(range(len(labels))) else tuple(map(str, labels))
        if set(frame.dtypes.tolist()) in ({np.dtype("f8")}, {np.dtype("f4")}, {np.dtype("i8")}):
            matrix = frame.to_numpy()
        columns, cells_of = [series for _, series in frame.items()] if matrix is None else matrix.T, pandas_cells
    elif isinstance(data, Table):
        names, columns, cells_of = data.schema.names * data.schema.named, data.schema.columns, table_cells(data, rows)
    elif hasattr(data, "columns") or hasattr(data, "column_names"):
        names, columns, cells_of = _other_columns(data, rows)
    else:
        data = _as_array(data)
        names, columns, cells_of = (), data[rows].T, array_cells
        matrix = data[rows] if data.dtype.kind in "iuf" else None
    if not len(columns):
        raise InputError(f"found 0 feature(s) (shape=({len(data)}, 0)) while a minimum of 1 is required.")
    return Source(
        names or _positions(len(columns)),
        lambda at: (cells_of if matrix is None else array_cells)(columns[at]),
        range(len(data))[rows],
        named=bool(names),
        has_header=is_pandas or bool(names),
        matrix=matrix,
    )


@lru_cache(8)
def _positions(count: int) -> tuple[str, ...]:
    return tuple(f"x{at}" for at in range(count))


def _as_array(data: Any) -> np.ndarray:
    if hasattr(data, "toarray"):
        raise TypeError("sparse input is not supported; pass a dense table, with categories as they are")
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError("every row must have the same number of cells, with one value in each") from None
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        array = np.asarray(data, object)  # or the numbers beside text would become text
    if isinstance(data, np.ma.MaskedArray):
        array = np.ma.filled(data.astype(float if array.dtype.kind in "iuf" else object), np.nan)
    if array.ndim != 2:
        raise InputError(f"expected a 2D table, not {array.ndim}D. Reshape your data: one row is [[a, b, c]]")
    return array


def _other_columns(data: Any, rows: slice) -> tuple[tuple[str, ...], list[Any], Callable[[Any], Cells]]:
    if not hasattr(data, "shape") or type(data).__module__.startswith("dask"):
        raise InputError("this dataframe is lazy; collect it first, or give a Dask one to ClusterClassifier")
    if type(data).__module__.startswith("polars"):
        return tuple(data.columns), data[rows].get_columns(), polars_cells
    if not type(data).__module__.startswith("pyarrow"):
        import narwhals

        data = narwhals.from_native(data, eager_only=True).to_arrow()
    return tuple(data.column_names), data[rows].columns, arrow_cells


def as_amounts(values: np.ndarray, name: str | None = None) -> Amounts:
    """Numbers from a flat array. Text such as $1,200 is read as it is in any other column."""
    column = Column(name or "y")
    if values.dtype.kind in "biuf" and (np.abs(numbers := values.astype(np.float64)) <= LARGEST_AMOUNT).all():
        return Amounts.of(numbers, column, name)
    source = Source((column.name,), lambda _: array_cells(values), range(len(values)))
    options = ReadOptions(task="regress")
    blank = lone_target(profile_of(source, column.name), column.name, options)
    amounts = target_of(source, column.name, blank, options)
    if not (is_known := amounts.is_usable).all():
        raise InputError(f"the target in row {is_known.argmin()} is missing (NaN); drop unlabelled rows first")
    return replace(amounts_in(amounts), name=name)


def as_labels(values: Any) -> Labels:
    """Labels from a list, array or series, with the classes in sorted order."""
    if isinstance(values, Labels):
        return values
    array = np.asarray(values)
    if array.dtype.kind in "iu" and len(array) and array.min() >= 0 and array.max() <= len(array):
        present = np.bincount(array.astype(np.intp, copy=False)) > 0
        (classes,) = present.nonzero()
        codes = array.astype(np.int32) if len(classes) == len(present) else (present.cumsum(dtype=np.int32) - 1)[array]
        return Labels(codes, classes.astype(array.dtype))
    if array.dtype.kind in "biufmM":
        classes, codes = np.unique(array, return_inverse=True)
        codes[array != array] = MISSING
    else:
        found, codes = object_cells(array, "category").factorized
        # The text of bytes is longer than they are.
        classes = np.array(sorted_levels(found), object if array.dtype.kind == "S" else array.dtype)
        codes = recoded(codes, LevelIndex(classes.tolist()).codes(found))
    if (codes == MISSING).any():
        raise InputError(f"the label in row {np.argmax(codes == MISSING)} is missing (NaN); drop unlabelled rows first")
    return Labels(codes.astype(np.int32), classes)
