"""Plots of estimators. Each draws on `ax`, or on a figure of its own, and returns the axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nearwood.analysis.class_curves import class_rocs
from nearwood.analysis.learning import learning_curves
from nearwood.analysis.metrics import require_test_rows
from nearwood.analysis.surface import decision_surface, surface_columns
from nearwood.analysis.tuning import Tuning
from nearwood.data.categories import Level
from nearwood.data.frames import as_labels, as_table
from nearwood.data.table import Table
from nearwood.estimators.base import TableClassifier, checked_labels
from nearwood.estimators.catalog import kind_of
from nearwood.estimators.scoring import tune, validation_rows
from nearwood.estimators.tree import TreeClassifier
from nearwood.presentation.plots.curves import Series, draw_class_rocs, draw_curves, draw_learning, draw_tuning
from nearwood.presentation.plots.surface import draw_model_surface, draw_surface
from nearwood.presentation.plots.tree import draw_tree
from nearwood.presentation.terminal import counted
from nearwood.runtime.errors import InputError, listed


def plot_tune(
    estimator: TableClassifier | Tuning, X: Any = None, y: Any = None, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Training and held-out accuracy by k or depth. Give it the arguments of `tune`, or its result."""
    if isinstance(estimator, Tuning):
        if X is not None or options:
            raise InputError("this tuning is already done, so it takes no rows or options")
        return draw_tuning(estimator, ax)
    return draw_tuning(tune(estimator, X, y, **options), ax)


def plot_learning(
    estimator: TableClassifier,
    X: Any,
    y: Any,
    *,
    ks: Sequence[int] | None = None,
    steps: int = 10,
    repeats: int = 5,
    validation: tuple[Any, Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Held-out accuracy by the number of training rows. The estimator is left as it was.

    Parameters
    ----------
    ks : list of int or None
        A curve for each of these numbers of neighbours, in place of the estimator's own.
    steps, repeats : int
        How many sizes to try, and how many stratified draws of each. The band spans the draws.
    validation : (X, y) or None
        Rows to score on. Without them, each draw holds out a fifth of the rows.
    """
    kind = kind_of(estimator)
    table, labels = estimator._training_data(X, y)
    request: dict[str, Any] = {"ks": ks, "steps": steps, "repeats": repeats, "n_jobs": estimator.n_jobs}
    request["validation"] = validation_rows(validation, table.schema)
    return draw_learning(learning_curves(kind, table, labels, estimator._model_settings(), **request), ax)


def plot_roc(
    estimator: Any, X: Any, y: Any, *, positive: Level | None = None, name: str = "", ax: Axes | None = None
) -> Axes:
    """The complete ROC curves of any fitted classifier on the test rows `X`, with their AUC.

    Each class stands against the rest, unless `positive` picks one. Of two classes, the second is the positive one.
    To compare models, draw them on the same axes and give each a `name`.
    """
    labels, probabilities = checked_labels(y), np.asarray(estimator.predict_proba(X))
    if len(labels) != len(probabilities):
        raise InputError(f"there are {len(probabilities):,} rows to score but {len(labels):,} labels")
    classes = np.asarray(estimator.classes_)
    if isinstance(estimator, TableClassifier):  # in the order of the file, as on the command line
        classes, probabilities = classes[own := np.argsort(estimator._order)], probabilities[:, own]
    curves = class_rocs(classes, labels, probabilities, positive)
    return draw_class_rocs(curves, counted(len(labels), "test row"), name, ax)


def plot_surface(
    estimator: Any, X: Any, y: Any, columns: Sequence[str | int] | None = None, *, ax: Axes | None = None
) -> Axes:
    """What any fitted classifier predicts over two `columns`, under the rows `X` coloured by `y`.

    `columns` are names or positions, and may be left out if there are only two. Any others stand at their median or
    commonest category. The rows that a `CondensedKNNClassifier` kept are outlined.
    """
    is_ours = isinstance(estimator, TableClassifier)
    table, labels = estimator._queries(X) if is_ours else as_table(X, keep_all=True), checked_labels(y)
    require_test_rows(table, labels)
    if is_ours:
        return draw_model_surface(estimator.model_, table, labels, columns, estimator.n_jobs, ax)
    classes = np.asarray(estimator.classes_)

    def predict(grid: Table) -> np.ndarray:
        return as_labels(estimator.predict(_shaped_like(X, grid))).codes_in(classes)

    surface = decision_surface(predict, table, surface_columns(table.schema, columns))
    return draw_surface(surface, classes, table, labels, type(estimator).__name__, ax=ax)


def plot_tree(estimator: TreeClassifier, *, depth: int | None = None, ax: Axes | None = None) -> Axes:
    """A fitted tree's questions and leaves, down to `depth` (by default 4)."""
    if not isinstance(estimator, TreeClassifier):
        raise TypeError(f"expected a fitted TreeClassifier, not {estimator!r}")
    return draw_tree(estimator._fitted_model(), depth, ax)


def plot_curves(x: Any, curves: Mapping[str, Any], x_label: str, y_label: str, *, ax: Axes | None = None) -> Axes:
    """Rates of your own, from 0 to 1, over the whole numbers `x`, in the style of the other plots."""
    if uneven := [name for name, rates in curves.items() if len(rates) != len(x)]:
        raise InputError(f"each curve needs one rate for each of the {len(x):,} values of x, unlike {listed(uneven)}")
    return draw_curves([Series(name, x, rates) for name, rates in curves.items()], x_label, y_label, ax=ax)


def _shaped_like(X: Any, grid: Table) -> Any:
    """The grid in the form that another library's estimator was fitted to."""
    if isinstance(X, Table):
        return grid
    if any(column.kind == "date" for column in grid.schema.columns):
        raise InputError("only nearwood's own estimators can be drawn over a table with dates")
    if not grid.schema.named and not grid.schema.categorical:
        return grid.numbers
    cells = {
        column.name: np.array([*column.levels, None], object)[grid.column(column.name)]
        if column.is_categorical
        else grid.column(column.name)
        for column in grid.schema.columns
    }
    if not grid.schema.named:
        return np.column_stack(list(cells.values()))
    import narwhals

    return narwhals.from_dict(cells, backend=narwhals.get_native_namespace(X)).to_native()
