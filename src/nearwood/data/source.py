"""Reaching the columns of a NumPy array or a pandas, Polars or Arrow table."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from nearwood.data.arrays import Cells, factorized, without_gaps
from nearwood.runtime.errors import InputError

_FEW_ROWS = 64


def _is_frame(data: object) -> bool:
    return hasattr(data, "columns") or hasattr(data, "column_names")


class Source:
    """The user's data, column by column, and as one `matrix` where it is all numbers."""

    cells: Callable[[int], Cells]

    def __init__(self, data: Any, has_types: bool = False) -> None:
        """With `has_types`, a model will decide what each column is, so the data's own types do not matter."""
        self.matrix: np.ndarray | None = None
        self._names: tuple[str, ...] = ()
        pandas = sys.modules.get("pandas")
        self.is_pandas = pandas is not None and isinstance(data, pandas.DataFrame)
        if self.is_pandas:
            self._from_pandas(data, has_types)
        elif _is_frame(data):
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
        if (kinds == {"f"} or kinds == {"i"}) and (matrix := frame.to_numpy()).dtype.kind in kinds:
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
        if type(data).__name__ == "RecordBatch":
            data = sys.modules["pyarrow"].table(data)
        frame = narwhals.from_native(data, eager_only=True)
        self._names = tuple(frame.columns)
        self.width = len(self._names)
        self.cells = lambda at: _series_cells(frame.get_column(self._names[at]))


def _pandas_cells(series: Any) -> Cells:
    kind = series.dtype.kind
    if kind == "c":
        raise InputError("Complex data not supported")
    if kind in "iuf":
        if isinstance(series.dtype, np.dtype) or not series.hasnans:
            return series.to_numpy()
        numbers = series.to_numpy(np.float64, na_value=np.nan)
        return series.to_numpy(object) if kind != "f" and _may_be_rounded(numbers) else numbers
    if str(arrow_type := getattr(series.dtype, "pyarrow_dtype", "")).startswith(("date", "decimal")):
        return sys.modules["pyarrow"].array(series, arrow_type).to_numpy(zero_copy_only=False)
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
        numbers = series.to_numpy()
        if not (dtype.is_integer() and numbers.dtype.kind == "f" and _may_be_rounded(numbers)):
            return numbers
    if dtype not in (narwhals.String, narwhals.Categorical, narwhals.Enum):
        return np.array(series.to_list(), object)
    # An Arrow dictionary may hold values of any type.
    if len(series) < _FEW_ROWS or [*map(type, series.drop_nulls().head(1).to_list())] != [str]:
        return factorized(np.array(series.to_list(), object))
    series = series.cast(narwhals.String)
    distinct = series.drop_nulls().unique().to_list()
    codes = series.fill_null(distinct[0]).replace_strict(distinct, range(len(distinct)), return_dtype=narwhals.Int32)
    return distinct, np.where(series.is_null().to_numpy(), -1, codes.to_numpy())


def _may_be_rounded(integers: np.ndarray) -> bool:
    """A gap turns integers into floats, which would merge long identifiers."""
    return bool((np.abs(integers) >= 2**53).any())
