"""Neighbour search, imputation and the audit: the tools that need no fitted classifier or regressor."""

import sys
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nearwood.analysis.auditing import Audit, audit_of
from nearwood.api.estimator import BaseTableEstimator, set_input_attributes
from nearwood.api.targets import column_values, name_of, target_with_gaps
from nearwood.kernels.budget import plain_budget
from nearwood.neighbors.filling import USUAL_K, Filler, gaps_in
from nearwood.neighbors.similarity import similarity_model
from nearwood.render.audit_text import audit_text
from nearwood.render.notebook import ShownAsText
from nearwood.runtime.errors import require_whole_number
from nearwood.runtime.threads import thread_count
from nearwood.table.conversion import source_names
from nearwood.table.dataset import Dataset
from nearwood.table.filled_cells import Filling, Spelling, cells_for, step_of
from nearwood.table.frames import Features, as_queries, as_table, source_of
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels
from nearwood.table.options import DEFAULTS
from nearwood.table.source import matched_names
from nearwood.table.table import Table


class _UnsupervisedEstimator(BaseTableEstimator):
    n_neighbors: int

    def _training(self, X: Any) -> Examples:
        require_whole_number("k (n_neighbors)", self.n_neighbors, 1)
        plain_budget.waive()
        table = as_table(X, self.categorical_features, self.numeric_features, thread_count(self.n_jobs))
        examples = Examples(table, Labels.all_alike(len(table))).require_rows()
        set_input_attributes(self, table.schema)
        return examples


class NearestNeighbors(_UnsupervisedEstimator):
    """Exact search for the rows most like others, in tables with numbers, categories and gaps.

    Parameters
    ----------
    n_neighbors : int
    column_weights : dict or None
        For columns by name or position, what their differences are multiplied by. Any others have 1.
    metric, scale, n_jobs, categorical_features, numeric_features
        As in `KNNClassifier`.

    Examples
    --------
    >>> search = NearestNeighbors(2, scale=None).fit([["oak", 1], ["elm", 1], ["oak", 5]])
    >>> [found.tolist() for found in search.kneighbors([["oak", 2]])]
    [[[1.0, 2.0]], [[0, 1]]]
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: str = "manhattan",
        scale: str | None = "standard",
        column_weights: dict[Any, float] | None = None,
        n_jobs: int | None = None,
        categorical_features: Features = None,
        numeric_features: Features = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.column_weights = column_weights
        self.n_jobs = n_jobs
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of the rows. For a distance learned from `y`, use an `AutoKNN` estimator's `kneighbors`."""
        settings = thread_count(self.n_jobs), self.metric, self.scale, self.column_weights
        self.model_ = similarity_model(self._training(X), self.n_neighbors, *settings)
        return self

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """As in `KNNClassifier`."""
        check_is_fitted(self)
        queries = None if X is None else as_queries(X, self.model_.schema, type(self).__name__)
        distances, rows = self.model_.nearest_rows(queries, n_neighbors, self.n_jobs)
        return (distances, rows) if return_distance else rows


class KNNImputer(OneToOneFeatureMixin, TransformerMixin, _UnsupervisedEstimator):
    """Fills the gaps in numbers, dates and categories from the nearest training rows that have a value there.

    The result has the type, the columns and the known cells of what was given.

    Parameters
    ----------
    n_neighbors : int
        How many rows have a say.
    n_jobs, categorical_features, numeric_features
        As in `KNNClassifier`.

    Examples
    --------
    >>> KNNImputer(1).fit_transform([["oak", 1], ["elm", 9], [None, 8], ["oak", None]]).tolist()
    [['oak', 1], ['elm', 9], ['elm', 8], ['oak', 1]]
    """

    def __init__(
        self,
        n_neighbors: int = USUAL_K,
        *,
        n_jobs: int | None = None,
        categorical_features: Features = None,
        numeric_features: Features = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features

    def fit(self, X: Any, y: Any = None) -> Self:
        """Keep a copy of the rows, which are all that later gaps are filled from."""
        table, source = self._training(X).table, source_of(X)
        self.filler_ = Filler.fit(table, self.n_neighbors, thread_count(self.n_jobs))
        texts = table.schema.numeric if source.matrix is None else ()
        self._spellings = {c.name: Spelling.of(source.cells(c.name), table.column(c.name)) for c in texts}
        return self

    def transform(self, X: Any) -> Any:
        """A copy of `X` with its gaps filled. It has training's columns, in training's order."""
        check_is_fitted(self)
        schema, source = self.filler_.table.schema, source_of(X)
        if source.named and schema.named and source.names != schema.input_names:
            # scikit-learn labels the result with training's names, by position.
            found = matched_names(schema.input_names, source.names)
            X = _columns_of(X, [source.positions[found[name]] for name in schema.input_names if name in found])
        return self._filled(X, as_queries(X, schema, type(self).__name__))

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> Any:
        """The same as `fit` and then `transform`, in less time."""
        return self.fit(X)._filled(X, self.filler_.table)

    def _filled(self, X: Any, queries: Table) -> Any:
        filled, source = self.filler_.filled(queries, thread_count(self.n_jobs)), source_of(X)
        if isinstance(X, Table) and X.schema == queries.schema:
            return filled
        names, fillings = source_names(source, queries.schema), {}
        for column in queries.schema.columns:
            if len(rows := np.flatnonzero(gaps_in(queries, column.name) > gaps_in(filled, column.name))):
                is_text = not source.cells(names[column.name]).has_quantities
                spelling = self._spellings.get(column.name) if is_text else None
                step = step_of(column, self.filler_.table.column(column.name))
                cells = cells_for(column, filled.column(column.name)[rows], spelling, step)
                fillings[source.positions[names[column.name]]] = rows, cells
        return _with_fillings(X, fillings)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _columns_of(X: Any, positions: list[int]) -> Any:
    if hasattr(X, "iloc"):  # pandas
        return X.iloc[:, positions]
    return X.select(positions) if hasattr(X, "set_column") else X[:, positions]  # PyArrow or Polars


def _with_fillings(X: Any, fillings: dict[int, Filling]) -> Any:
    """A copy, with new cells in the columns at these positions."""
    library = type(X).__module__.partition(".")[0]
    if isinstance(X, Table):
        return as_table(_with_fillings(X.to_polars(), fillings), keep_all=True)
    if library in ("polars", "pyarrow"):
        import polars

        from nearwood.io.write_frames import with_cells

        if library == "polars":
            return X.with_columns(with_cells(X.to_series(at), *filling) for at, filling in fillings.items())
        for at, filling in fillings.items():
            X = X.set_column(
                at, X.field(at), with_cells(polars.Series(X.column(at)), *filling).to_arrow().cast(X.field(at).type)
            )
        return X
    if "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame):
        X = X.copy()
        for at, filling in fillings.items():
            X.isetitem(at, _pandas_column(X.iloc[:, at], *filling))
        return X
    copy = np.array(X)
    if copy.dtype.kind in "US" or (np.ma.is_masked(X) and copy.dtype.kind != "f"):
        copy = np.array(X, object)
    for at, (rows, cells) in fillings.items():
        copy[rows, at] = cells
    return copy


def _pandas_column(column: Any, rows: np.ndarray, cells: np.ndarray) -> Any:
    pandas = sys.modules["pandas"]
    new = pandas.Series(cells)
    if column.dtype.name == "category":
        column = column.cat.add_categories(new.drop_duplicates()[lambda own: ~own.isin(column.cat.categories)].tolist())
    elif column.dtype.kind in "iu":
        new = new.astype(float).round()
    elif column.dtype.kind == "M" and (zone := column.dt.tz) is not None:
        new = new.dt.tz_localize("UTC").dt.tz_convert(zone)
    elif column.isna().all() and cells.dtype.kind != "f":  # an empty column's type is arbitrary
        column = column.astype(new.dtype)
    values = column.array.copy()
    values[rows] = new.astype(column.dtype).array
    return pandas.Series(values, column.index, column.dtype)


class PrintedAudit(ShownAsText, Audit):
    def __repr__(self) -> str:
        return audit_text(self)


def audit(
    X: Any,
    y: Any = None,
    *,
    task: str | None = None,
    categorical_features: Features = None,
    numeric_features: Features = None,
    n_jobs: int | None = None,
) -> PrintedAudit:
    """Ranked lists of the doubtful values of `y`, the near-duplicate rows and the odd rows, each with its reason.

    The result has `labels`, `duplicates`, `odd` and `to_dict()`, with rows counted from 0. Its `label_scores` has one
    for each row, lowest for the most doubtful. `y` may have gaps, or name a column of `X`.
    `task` is "classify" or "regress", or else as the values of `y` suggest.

    Examples
    --------
    >>> minutes = [[20 + at * 7 % 31] for at in range(40)]
    >>> audit([*minutes, [99_999]]).odd[0][:3]
    (40, 'x0', 99999.0)
    """
    threads, source, name = thread_count(n_jobs), source_of(X), y if isinstance(y, str) else name_of(y)
    ignored = (name,) if name is not None and (isinstance(y, str) or name in source.names) else ()
    table, target = as_table(X, categorical_features, numeric_features, threads, ignored=ignored), None
    if y is not None:
        target = replace(target_with_gaps(column_values(source, y) if isinstance(y, str) else y, task), name=name)
        target = Examples(table, target).target  # checks that the lengths agree
    if isinstance(X, Table):  # which has lost the columns that were set aside
        table = replace(table, schema=replace(table.schema, set_aside={}))
    return PrintedAudit(**vars(audit_of(Dataset.of(source, table, None, DEFAULTS, ()), target, threads)))
