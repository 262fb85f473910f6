"""Scoring and tuning estimators, with results that print as the command line's do."""

from typing import Any

from nearwood.analysis import metrics, tuning
from nearwood.data.frames import as_queries
from nearwood.data.labels import Labels
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.estimators.base import TableClassifier, checked_labels
from nearwood.estimators.catalog import kind_of
from nearwood.presentation.terminal_scores import evaluation_text, tuning_text
from nearwood.runtime.errors import InputError


class Evaluation(metrics.Evaluation):
    def __repr__(self) -> str:
        return evaluation_text(self)


class Tuning(tuning.Tuning):
    def __repr__(self) -> str:
        return tuning_text(self)


def evaluate(estimator: TableClassifier, X: Any, y: Any) -> Evaluation:
    """Score a fitted estimator on the rows `X` and their true classes `y`.

    The result has `accuracy`, `accuracy_interval`, `balanced_accuracy`, `auc`, `per_class`, `confusion` and
    `to_dict()`. Rows of a class that training lacked count as mistakes.

    Examples
    --------
    >>> from nearwood import KNNClassifier
    >>> model = KNNClassifier(1).fit([[0], [10]], ["low", "high"])
    >>> evaluate(model, [[1], [9], [4], [6]], ["low", "high", "high", "high"]).accuracy
    0.75
    """
    kind_of(estimator)
    table = estimator._queries(X)
    return Evaluation(**vars(metrics.evaluate_model(estimator.model_, table, checked_labels(y), estimator.n_jobs)))


def tune(
    estimator: TableClassifier,
    X: Any,
    y: Any,
    *,
    largest: int | None = None,
    validation: tuple[Any, Any] | None = None,
    folds: int | None = None,
) -> Tuning:
    """The training and held-out accuracy of every k or depth, with the estimator's other settings.

    The estimator is left as it was. The result has `best`, `values`, `training`, `held_out` and `to_dict()`.

    Parameters
    ----------
    largest : int or None
        The largest k or depth to try. None is 50 neighbours (10 when condensing), or the whole tree.
    validation : (X, y) or None
        Rows to score on.
    folds : int or None
        Cross-validate on this many stratified folds; 2 is swapped halves. With neither this nor `validation`,
        `KNNClassifier` leaves out one row at a time, and the others take five folds.

    Examples
    --------
    >>> from nearwood import TreeClassifier
    >>> tune(TreeClassifier(), [[x] for x in range(20)], [x > 9 for x in range(20)]).best
    1
    """
    kind, (table, labels) = kind_of(estimator), estimator._training_data(X, y)
    settings, held_out = estimator._model_settings(), validation_rows(validation, table.schema)
    scores = tuning.tune_model(
        kind, table, labels, settings, largest=largest, validation=held_out, folds=folds, n_jobs=estimator.n_jobs
    )
    return Tuning(**vars(scores))


def validation_rows(validation: tuple[Any, Any] | None, schema: Schema) -> tuple[Table, Labels] | None:
    if validation is None:
        return None
    if not isinstance(validation, tuple | list) or len(validation) != 2:
        raise InputError("validation must be a pair: (X, y)")
    return as_queries(validation[0], schema), checked_labels(validation[1])
