"""Explaining, scoring and tuning estimators, with results that print as the command line's do."""

from functools import partial
from typing import Any

import numpy as np

from nearwood.analysis.amount_metrics import AmountEvaluation
from nearwood.analysis.drift import Drift, DriftWatch
from nearwood.analysis.explanation import Explanation, explain_row
from nearwood.analysis.metrics import Evaluation, evaluate_model
from nearwood.analysis.reasons import column_effects
from nearwood.analysis.relations import Relations
from nearwood.analysis.tuning import Tuning, tune_model
from nearwood.api.estimator import TableEstimator, require_estimator
from nearwood.render.explanation_text import explanation_text
from nearwood.render.notebook import ShownAsText
from nearwood.render.scores_text import evaluation_text, tuning_text
from nearwood.runtime.errors import InputError, RowError, require_whole_number
from nearwood.table.conversion import source_names, written_value
from nearwood.table.decisions import DecisionOptions
from nearwood.table.frames import as_queries, for_each_batch, row_count, source_of
from nearwood.table.holdout import Examples
from nearwood.table.schema import Schema
from nearwood.table.table import Table


class PrintedExplanation(ShownAsText, Explanation):
    def __repr__(self) -> str:
        return explanation_text(self)


def explain(estimator: TableEstimator, X: Any, row: int = 0) -> PrintedExplanation:
    """Why a fitted estimator gives the row of `X` at position `row` its prediction.

    The result has `prediction`, `probabilities` or `range`, `reasons` and `to_dict()`; for a tree, its `path`; for the
    other models, `neighbors`, `ties` and `votes`, and for the learned one its `balance`. Neighbours are numbered from
    0, as in `kneighbors`.

    Examples
    --------
    >>> from nearwood import KNNClassifier
    >>> model = KNNClassifier(1, scale=None).fit([[0, 0], [10, 10]], ["low", "high"])
    >>> nearest = explain(model, [[9, 7]], 0).neighbors[0]
    >>> nearest.row, nearest.label, nearest.shares
    (1, 'high', {'x0': 0.25, 'x1': 0.75})
    """
    require_estimator(estimator)
    model = estimator._fitted_model()
    require_whole_number("row", row, 0)
    if row >= row_count(X):
        raise InputError(f"there is no row {row}: X has {row_count(X):,}, counted from 0")
    try:
        query = as_queries(X, model.schema, type(estimator).__name__, slice(row, row + 1))
        written = partial(written_value, source_of(X, slice(row, row + 1)), model.schema, 0)
        found = explain_row(model, query, int(row), written, row_names=estimator._row_names, n_jobs=estimator.n_jobs)
        return PrintedExplanation(**vars(found))
    except RowError as error:
        error.row += row
        raise


def reasons(estimator: TableEstimator, X: Any, *, probability_of: Any = None) -> np.ndarray:
    """An array shaped like `X`: what each cell adds to its row's prediction.

    That is the predicted number, or the predicted class's probability, less what it would be with the column's usual
    value in that cell. `probability_of` names one class for every row. Of each row, the 15 cells that look likeliest to
    matter are tried. The others get 0, as do the columns that the model does not use.

    Examples
    --------
    >>> from nearwood import TreeRegressor
    >>> model = TreeRegressor().fit([[1, 7], [1, 8], [1, 9], [5, 8]], [10, 10, 10, 40])
    >>> reasons(model, [[5, 9], [1, 7]]).tolist()
    [[30.0, 0.0], [0.0, 0.0]]
    """
    require_estimator(estimator)
    model = estimator._fitted_model()
    header = source_of(X, slice(0))
    names = source_names(header, model.schema, model_name=type(estimator).__name__)
    effects, places = (
        np.zeros((row_count(X), len(header.names))),
        [header.positions[names[name]] for name in model.schema.names],
    )
    toward = None if probability_of is None else DecisionOptions(probability_of).positive_in(model.target)

    def fill(rows: slice, queries: Table) -> None:
        prediction = model.predict(queries, estimator.n_jobs, True)
        effects[rows, places] = column_effects(model, queries, prediction, estimator.n_jobs, toward)

    for_each_batch(X, model.schema, type(estimator).__name__, fill)
    return effects


def drift(estimator: TableEstimator, X: Any) -> list[Drift]:
    """The columns of `X` that lie far from the training rows', each with its `column`, `share` and `how`.

    Examples
    --------
    >>> from nearwood import TreeClassifier
    >>> model = TreeClassifier().fit([[minutes] for minutes in range(100)], [0, 1] * 50)
    >>> drift(model, [[60 * minutes] for minutes in range(100)])[0].how
    'median 3,000, was 50'
    """
    require_estimator(estimator)
    model = estimator._fitted_model()
    return DriftWatch(model.schema, model.sketch(estimator.n_jobs)).see(estimator._queries(X)).moved()


class PrintedEvaluation(ShownAsText, Evaluation):
    def __repr__(self) -> str:
        return evaluation_text(self)


class PrintedAmountEvaluation(ShownAsText, AmountEvaluation):
    def __repr__(self) -> str:
        return evaluation_text(self)


def evaluate(estimator: TableEstimator, X: Any, y: Any, **decision_options: Any) -> Any:
    """Score a fitted estimator on the rows `X` and their true classes or numbers `y`.

    For classes the result has `accuracy`, `accuracy_interval`, `balanced_accuracy`, `auc`, `per_class` and `confusion`;
    rows of a class that training lacked count as mistakes. For numbers it has `rmse`, `mae`, `r2` and
    `median_percentage_error`, each with its `_interval`, and `baseline` and `ranges`.
    Both have `drift` and `to_dict()`.

    `positive`, `threshold` and `costs` take the place of the estimator's own, and with costs the result has a `cost`.

    Examples
    --------
    >>> from nearwood import KNNClassifier
    >>> model = KNNClassifier(1).fit([[0], [10]], ["low", "high"])
    >>> evaluate(model, [[1], [9], [4], [6]], ["low", "high", "high", "high"]).accuracy
    0.75
    """
    require_estimator(estimator)
    examples = estimator._scored_examples(X, y)
    found = evaluate_model(estimator.model_, examples, estimator.n_jobs, DecisionOptions(**decision_options))
    return (PrintedEvaluation if isinstance(found, Evaluation) else PrintedAmountEvaluation)(**vars(found))


class PrintedTuning(ShownAsText, Tuning):
    def __repr__(self) -> str:
        return tuning_text(self)


def tune(
    estimator: TableEstimator,
    X: Any,
    y: Any,
    *,
    largest: int | None = None,
    validation: tuple[Any, Any] | None = None,
    folds: int | None = None,
    score: str | None = None,
    sample_weight: Any = None,
    group: str | None = None,
    near_copies: bool = False,
    time: str | None = None,
    in_order: bool = False,
) -> PrintedTuning:
    """The training and held-out accuracy or RMSE of every k or depth, with the estimator's other settings.

    A tree with `max_leaf_nodes` is tuned by its leaves. The estimator is left as it was. The result has `best`,
    `values`, `training`, `held_out` and `to_dict()`.

    Parameters
    ----------
    largest : int or None
        The largest k or depth to try. None is 50 neighbours (10 when condensing), or the whole tree.
    validation : (X, y) or None
        Rows to score on.
    folds : int or None
        Cross-validate on this many stratified folds; 2 is swapped halves. With neither this nor `validation`,
        plain kNN leaves out one row at a time, and the others take five folds.
    score : "accuracy", "balanced", "log-loss", "rmse", "mae" or None
        None is accuracy or RMSE.
    sample_weight, group, near_copies, time, in_order
        As in `fit`. With related rows, whole groups are held out, or the latest rows.

    Examples
    --------
    >>> from nearwood import TreeClassifier
    >>> tune(TreeClassifier(), [[x] for x in range(20)], [x > 9 for x in range(20)]).best
    1
    """
    require_estimator(estimator)
    examples, _ = estimator._training(X, y, sample_weight, Relations(group, near_copies, time, in_order))
    held_out, settings = validation_rows(estimator, validation, examples.schema), estimator._model_settings()
    found = tune_model(
        estimator.kind, examples, settings, largest=largest, validation=held_out, folds=folds, score=score
    )
    return PrintedTuning(**vars(found))


def validation_rows(estimator: TableEstimator, validation: tuple[Any, Any] | None, schema: Schema) -> Examples | None:
    if validation is not None and (not isinstance(validation, tuple | list) or len(validation) != 2):
        raise InputError("validation must be a pair: (X, y)")
    return None if validation is None else estimator._scored_examples(*validation, schema)
