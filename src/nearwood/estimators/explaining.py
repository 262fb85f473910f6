"""Explaining an estimator's prediction, with a result that prints as the command line's does."""

from functools import partial
from typing import Any

from nearwood.analysis import explain as analysis
from nearwood.data.conversion import written_value
from nearwood.data.frames import as_queries, row_count, source_of
from nearwood.estimators.base import TableClassifier
from nearwood.estimators.catalog import kind_of
from nearwood.presentation.terminal_explain import explanation_text
from nearwood.runtime.errors import InputError, RowError, require_whole_number


class Explanation(analysis.Explanation):
    def __repr__(self) -> str:
        return explanation_text(self)


def explain(estimator: TableClassifier, X: Any, row: int = 0) -> Explanation:
    """Why a fitted estimator gives the row of `X` at position `row` its class.

    The result has `prediction`, `probabilities` and `to_dict()`; for a tree, its `path`; for the other models,
    `neighbors`, `ties` and `votes`. Neighbours are numbered from 0, as in `kneighbors`.

    Examples
    --------
    >>> from nearwood import KNNClassifier
    >>> model = KNNClassifier(1, scale=None).fit([[0, 0], [10, 10]], ["low", "high"])
    >>> nearest = explain(model, [[9, 7]], 0).neighbors[0]
    >>> nearest.row, nearest.label, nearest.shares
    (1, 'high', {'x0': 0.25, 'x1': 0.75})
    """
    kind_of(estimator)
    model = estimator._fitted_model()
    require_whole_number("row", row, 0)
    if row >= row_count(X):
        raise InputError(f"there is no row {row}: X has {row_count(X):,}, counted from 0")
    try:
        query = as_queries(X, model.schema, type(estimator).__name__, slice(row, row + 1))
        written = partial(written_value, source_of(X, slice(row, row + 1)), model.schema, 0)
        found = analysis.explain_row(model, query, 0, n_jobs=estimator.n_jobs, row=int(row), written=written)
        return Explanation(**vars(found))
    except RowError as error:
        error.row += row
        raise
