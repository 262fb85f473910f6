"""Plots of estimators. Each draws on `ax`, or on a figure of its own, and returns the axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nearwood.analysis.amount_metrics import ErrorSample
from nearwood.analysis.learning_curves import learning_curves
from nearwood.analysis.metrics import class_rocs
from nearwood.analysis.relations import Relations
from nearwood.analysis.surface import decision_surface, model_surface, surface_columns
from nearwood.analysis.tuning import Tuning
from nearwood.api.estimator import TableEstimator, require_estimator
from nearwood.api.results import tune, validation_rows
from nearwood.api.targets import checked_amounts, checked_labels
from nearwood.api.tree_estimators import TreeEstimator
from nearwood.render.charts import (
    Chart,
    Series,
    class_roc_chart,
    learning_curves_chart,
    predicted_chart,
    residuals_chart,
    tuning_chart,
)
from nearwood.render.plots.curves import draw_chart
from nearwood.render.plots.surface_plot import draw_surface
from nearwood.render.plots.tree_diagram import draw_tree
from nearwood.runtime.errors import InputError, counted, listed
from nearwood.table.amounts import amounts_in
from nearwood.table.categories import Level
from nearwood.table.frames import as_labels, as_table
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels
from nearwood.table.table import Table
from nearwood.table.target import Prediction


def plot_tune(
    estimator: TableEstimator | Tuning, X: Any = None, y: Any = None, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Training and held-out accuracy or RMSE by k or depth. Give it the arguments of `tune`, or its result."""
    if isinstance(estimator, Tuning):
        if X is not None or options:
            raise InputError("this tuning is already done, so it takes no rows or options")
        return draw_chart(tuning_chart(estimator), ax)
    return draw_chart(tuning_chart(tune(estimator, X, y, **options)), ax)


def plot_learning(
    estimator: TableEstimator,
    X: Any,
    y: Any,
    *,
    ks: Sequence[int] | None = None,
    steps: int = 10,
    repeats: int = 5,
    validation: tuple[Any, Any] | None = None,
    sample_weight: Any = None,
    group: str | None = None,
    near_copies: bool = False,
    time: str | None = None,
    in_order: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Held-out accuracy or RMSE by the number of training rows. The estimator is left as it was.

    Parameters
    ----------
    ks : list of int or None
        A curve for each of these numbers of neighbours, in place of the estimator's own.
    steps, repeats : int
        How many sizes to try, and how many stratified draws of each. The band spans the draws.
    validation : (X, y) or None
        Rows to score on. Without them, each draw holds out a fifth of the rows.
    sample_weight, group, near_copies, time, in_order
        As in `fit`. With related rows, whole groups are held out, or the latest rows.
    """
    require_estimator(estimator)
    examples, _ = estimator._training(X, y, sample_weight, Relations(group, near_copies, time, in_order))
    held_out, settings = validation_rows(estimator, validation, examples.schema), estimator._model_settings()
    curves = learning_curves(
        estimator.kind, examples, settings, ks=ks, steps=steps, repeats=repeats, validation=held_out
    )
    return draw_chart(learning_curves_chart(curves), ax)


def plot_roc(
    estimator: Any, X: Any, y: Any, *, positive: Level | None = None, name: str = "", ax: Axes | None = None
) -> Axes:
    """The complete ROC curves of any fitted classifier on the test rows `X`, with their AUC.

    Each class stands against the rest, unless `positive` picks one. Of two classes, the rarer is the positive one.
    To compare models, draw them on the same axes and give each a `name`.
    """
    if isinstance(estimator, TableEstimator):  # with the classes in the order of the file, as on the command line
        prediction, trained = estimator._prediction(X, True), estimator.model_.target
    else:
        probabilities, trained = np.asarray(estimator.predict_proba(X)), _classes_of_other(estimator)
        prediction = Prediction(probabilities.argmax(axis=1), probabilities)
    if len(labels := checked_labels(y)) != len(prediction.values):
        raise InputError(f"there are {len(prediction.values):,} rows to score but {len(labels):,} labels")
    curves = class_rocs(trained, labels, prediction, positive)
    return draw_chart(class_roc_chart(curves, counted(len(labels), "test row"), name), ax)


def plot_predicted(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Any fitted regressor's predictions for the test rows `X`, against their numbers `y`."""
    return draw_chart(predicted_chart(*_error_sample(estimator, X, y)), ax)


def plot_residuals(estimator: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Any fitted regressor's errors on the test rows `X`, by its prediction."""
    return draw_chart(residuals_chart(*_error_sample(estimator, X, y)), ax)


def _error_sample(estimator: Any, X: Any, y: Any) -> tuple[ErrorSample, str]:
    if isinstance(estimator, TableEstimator):
        amounts_in(estimator._fitted_model().target)  # refuses a classifier
    truth, predicted = checked_amounts(y), np.asarray(estimator.predict(X), np.float64)
    if truth.shape != predicted.shape or not len(truth):
        raise InputError(f"there are {len(predicted):,} rows to score and {len(truth):,} numbers")
    return ErrorSample.of(truth, predicted), counted(len(truth), "test row")


def plot_surface(
    estimator: Any, X: Any, y: Any, columns: Sequence[str | int] | None = None, *, ax: Axes | None = None
) -> Axes:
    """What a nearwood estimator or any classifier predicts over two `columns`, under the rows `X` coloured by `y`.

    `columns` are names or positions, and may be left out if there are only two. Any others stand at their median or
    commonest category. The rows that a `CondensedKNNClassifier` kept are outlined.
    """
    if isinstance(estimator, TableEstimator):
        examples, model = estimator._scored_examples(X, y).require_rows("labelled rows to show"), estimator.model_
        surface = model_surface(model, examples.table, columns, estimator.n_jobs)
        return draw_surface(surface, model.target, examples, model.title, model.kept_examples(), ax)
    table, trained = as_table(X, keep_all=True), _classes_of_other(estimator)
    examples = Examples(table, checked_labels(y)).require_rows("labelled rows to show")

    def predict(grid: Table) -> np.ndarray:
        return as_labels(estimator.predict(_shaped_like(X, grid))).like(trained).values

    surface = decision_surface(predict, table, surface_columns(table.schema, columns))
    return draw_surface(surface, trained, examples, type(estimator).__name__, ax=ax)


def _classes_of_other(estimator: Any) -> Labels:
    return Labels.without_rows(np.asarray(estimator.classes_))


def plot_tree(estimator: TreeEstimator, *, depth: int | None = None, ax: Axes | None = None) -> Axes:
    """A fitted tree's questions and leaves, down to `depth`. By default that is 4, or all of up to 16 leaves."""
    if not isinstance(estimator, TreeEstimator):
        raise TypeError(f"expected a fitted TreeClassifier or TreeRegressor, not {estimator!r}")
    return draw_tree(estimator._fitted_model(), depth, ax)


def plot_curves(x: Any, curves: Mapping[str, Any], x_label: str, y_label: str, *, ax: Axes | None = None) -> Axes:
    """Rates of your own, from 0 to 1, over the whole numbers `x`, in the style of the other plots."""
    if uneven := [name for name, rates in curves.items() if len(rates) != len(x)]:
        raise InputError(f"each curve needs one rate for each of the {len(x):,} values of x, unlike {listed(uneven)}")
    return draw_chart(Chart([Series(name, x, rates) for name, rates in curves.items()], x_label, y_label), ax)


def _shaped_like(X: Any, grid: Table) -> Any:
    """The grid in the form that another library's estimator was fitted to."""
    if isinstance(X, Table):
        return grid
    if any(column.kind == "date" for column in grid.schema.columns):
        raise InputError("only nearwood's own estimators can be drawn over a table with dates")
    if not grid.schema.named and not grid.schema.categorical:
        return grid.numbers
    cells = {name: grid.values_of(name) for name in grid.schema.names}
    if not grid.schema.named:
        return np.column_stack(list(cells.values()))
    import narwhals

    return narwhals.from_dict(cells, backend=narwhals.get_native_namespace(X)).to_native()
