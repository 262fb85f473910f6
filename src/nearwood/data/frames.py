"""NumPy arrays and pandas, Polars or Arrow tables, as a `Table`."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from nearwood.data.arrays import Cells, inferred_column, typed_cells, without_gaps
from nearwood.data.schema import Column, Schema
from nearwood.data.table import Table, require_columns
from nearwood.runtime.errors import InputError, RowError, listed
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans

CategoricalFeatures = Sequence[str | int | bool] | np.ndarray | None

_BATCH_CELLS = 1 << 21
_FEW_ROWS = 64


def is_frame(data: object) -> bool:
    return hasattr(data, "columns") or hasattr(data, "column_names")


def as_table(data: Any, categorical_features: CategoricalFeatures = None) -> Table:
    """Text, boolean and categorical columns become categories, as do those named, numbered or masked."""
    if isinstance(data, Table):
        if categorical_features is not None:
            raise InputError("a Table's columns already have their types; leave categorical_features unset")
        return data
    source = _Source(data)
    chosen = _chosen_names(source.names, categorical_features)
    if source.matrix is not None and not chosen:
        return _numeric_table(Schema(tuple(map(Column, source.names)), source.named), source.matrix)
    typed = [inferred_column(name, source.cells(at), name in chosen) for at, name in enumerate(source.names)]
    schema = Schema(tuple(column for column, _ in typed), source.named)
    return _finite(Table.from_columns(schema, [typed_cells(column, cells) for column, cells in typed]))


def as_queries(data: Any, schema: Schema, model_name: str = "the model") -> Table:
    """`data` in a model's columns: by name where both sides have names, else by position."""
    if isinstance(data, Table):
        return data.conformed(schema)
    source = _Source(data, has_types=True)
    positions: Sequence[int] = range(len(schema.columns))
    if source.named and schema.named and source.names != schema.names:
        require_columns(schema, source.names)
        if repeated := [name for name in schema.names if source.names.count(name) > 1]:
            raise InputError(f"more than one column is named {listed(repeated)}; give each its own name")
        positions = [source.names.index(name) for name in schema.names]
    elif source.width != len(positions):
        raise InputError(
            f"X has {source.width} features, but {model_name} is expecting {len(positions)} features as input"
        )
    elif source.matrix is not None and not schema.categorical:
        return _numeric_table(schema, source.matrix)
    values = [typed_cells(column, source.cells(at)) for column, at in zip(schema.columns, positions, strict=True)]
    return _finite(Table.from_columns(schema, values))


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


def row_count(data: Any) -> int:
    shape = data.shape if hasattr(data, "shape") else (len(data),) if isinstance(data, list) else np.asarray(data).shape
    return shape[0] if shape else 0


class _Source:
    """The user's data, column by column, and as one `matrix` where it is all numbers."""

    cells: Callable[[int], Cells]

    def __init__(self, data: Any, has_types: bool = False) -> None:
        """With `has_types`, a model will decide what each column is, so the data's own types do not matter."""
        self.matrix: np.ndarray | None = None
        self._names: tuple[str, ...] = ()
        pandas = sys.modules.get("pandas")
        if pandas is not None and isinstance(data, pandas.DataFrame):
            self._from_pandas(data, has_types)
        elif is_frame(data):
            self._from_other_frame(data)
        else:
            self._from_array(data)
        if not self.width:
            raise InputError(f"found 0 feature(s) (shape=({len(data)}, 0)) while a minimum of 1 is required.")
        self.named = bool(self._names)

    @property
    def names(self) -> tuple[str, ...]:
        return self._names or tuple(f"x{at}" for at in range(self.width))

    def _from_array(self, data: Any) -> None:
        if hasattr(data, "toarray"):
            raise TypeError("sparse input is not supported; pass a dense table, with categories as they are")
        array = np.asarray(data)
        if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
            array = np.asarray(data, object)  # or the numbers beside text would become text
        if isinstance(data, np.ma.MaskedArray):
            array = np.ma.filled(data.astype(float if array.dtype.kind in "iuf" else object), np.nan)
        if array.ndim != 2:
            raise InputError(f"expected a 2D table, not {array.ndim}D. Reshape your data: one row is [[a, b, c]]")
        if array.dtype.kind == "c":
            raise InputError("Complex data not supported")
        self.width = array.shape[1]
        self.matrix = array if array.dtype.kind in "iuf" else None
        self.cells = lambda at: array[:, at]

    def _from_pandas(self, frame: Any, has_types: bool) -> None:
        names = frame.columns.tolist()
        self.width = len(names)
        if names != list(range(self.width)):
            self._names = tuple(map(str, names))
        kinds = {dtype.kind for dtype in frame.dtypes.tolist()}
        if (kinds == {"f"} or kinds == {"i"}) and (matrix := frame.to_numpy()).dtype.kind != "O":
            self.matrix = matrix
            self.cells = lambda at: matrix[:, at]
        elif has_types and len(frame) < _FEW_ROWS and kinds <= set("biufO"):
            objects = frame.to_numpy(object)  # much quicker than making a series of each column
            self.cells = lambda at: objects[:, at]
        else:
            self.cells = lambda at: _pandas_cells(frame.iloc[:, at])

    def _from_other_frame(self, data: Any) -> None:
        import narwhals

        if not hasattr(data, "shape") or type(data).__module__.startswith("dask"):
            raise InputError("this dataframe is lazy; collect it first, or give a Dask one to ClusterClassifier")
        frame = narwhals.from_native(data, eager_only=True)
        self._names = tuple(frame.columns)
        self.width = len(self._names)
        self.cells = lambda at: _series_cells(frame.get_column(self._names[at]))


def _pandas_cells(series: Any) -> Cells:
    kind = series.dtype.kind
    if kind == "c":
        raise InputError("Complex data not supported")
    if kind in "iuf":
        return (
            series.to_numpy()
            if isinstance(series.dtype, np.dtype) or not series.hasnans
            else series.to_numpy(np.float64, na_value=np.nan)
        )
    if kind in "mM":
        return series.to_numpy("datetime64[us]" if kind == "M" else "timedelta64[us]")
    if series.dtype == object and sys.modules["pandas"].api.types.infer_dtype(series) != "string":
        return series.to_numpy()
    codes, distinct = series.factorize()
    return without_gaps(distinct.tolist(), codes)


def _series_cells(series: Any) -> Cells:
    import narwhals

    dtype = series.dtype
    if dtype.is_nested():
        raise InputError(f"column {series.name!r} holds lists or records, not one value in each cell")
    if dtype == narwhals.Decimal:
        series = series.cast(narwhals.Float64)
    if dtype.is_numeric() or dtype in (narwhals.Date, narwhals.Datetime, narwhals.Duration):
        return series.to_numpy()
    if dtype not in (narwhals.String, narwhals.Categorical, narwhals.Enum) or len(series) < _FEW_ROWS:
        return np.array(series.to_list(), object)
    series = series.cast(narwhals.String)
    distinct = series.drop_nulls().unique().to_list()
    if not distinct:
        return [], np.full(len(series), -1, np.int32)
    codes = series.fill_null(distinct[0]).replace_strict(distinct, range(len(distinct)), return_dtype=narwhals.Int32)
    return distinct, np.where(series.is_null().to_numpy(), -1, codes.to_numpy())


def _chosen_names(names: tuple[str, ...], features: CategoricalFeatures) -> set[str]:
    if features is None:
        return set()
    chosen = [features] if isinstance(features, str) else list(features)
    if chosen and all(isinstance(feature, bool | np.bool_) for feature in chosen):
        if len(chosen) != len(names):
            raise InputError(f"categorical_features masks {len(chosen)} columns, but there are {len(names)}")
        return {name for name, marked in zip(names, chosen, strict=True) if marked}
    known: dict[Any, str] = {**dict(enumerate(names)), **{name: name for name in names}}
    if unknown := [feature for feature in chosen if feature not in known]:
        raise InputError(f"categorical_features names {listed(unknown)}, but the columns are {listed(names)}")
    return {known[feature] for feature in chosen}


def _numeric_table(schema: Schema, matrix: np.ndarray) -> Table:
    return _finite(Table(schema, matrix.astype(np.float64, copy=False), np.empty((len(matrix), 0), np.int32)))


def _finite(table: Table) -> Table:
    for span in spans(len(table), _BATCH_CELLS // len(table.schema.columns)):
        if (infinite := np.isinf(table.numbers[span])).any():
            row, at = np.argwhere(infinite)[0]
            name = table.schema.numeric[at].name
            raise RowError(span.start + row, f", column {name!r} is infinity; use a finite number, or NaN for a gap")
    return table
