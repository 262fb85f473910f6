"""Scoring and tuning estimators, with results that print as the command line's do."""

from typing import Any

from nearwood.analysis import metrics, tuning
from nearwood.data.frames import as_queries
from nearwood.estimators.auto import AutoKNNClassifier
from nearwood.estimators.base import TableClassifier, checked_labels
from nearwood.estimators.condensed import CondensedKNNClassifier
from nearwood.estimators.knn import KNNClassifier
from nearwood.estimators.tree import TreeClassifier
from nearwood.presentation.terminal_scores import evaluation_text, tuning_text
from nearwood.runtime.errors import InputError

_KINDS = {AutoKNNClassifier: "auto", KNNClassifier: "knn", CondensedKNNClassifier: "condensed", TreeClassifier: "tree"}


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
    >>> model = KNNClassifier(1).fit([[0], [10]], ["low", "high"])
    >>> evaluate(model, [[1], [9], [4], [6]], ["low", "high", "high", "high"]).accuracy
    0.75
    """
    _require_estimator(estimator)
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
    >>> tune(TreeClassifier(), [[x] for x in range(20)], [x > 9 for x in range(20)]).best
    1
    """
    _require_estimator(estimator)
    table, labels = estimator._training_data(X, y)
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise InputError("validation must be a pair: (X, y)")
        validation = as_queries(validation[0], table.schema), checked_labels(validation[1])
    kind = next(kind for estimator_class, kind in _KINDS.items() if isinstance(estimator, estimator_class))
    settings, n_jobs = estimator._model_settings(), estimator.n_jobs
    scores = tuning.tune_model(
        kind, table, labels, settings, largest=largest, validation=validation, folds=folds, n_jobs=n_jobs
    )
    return Tuning(**vars(scores))


def _require_estimator(estimator: object) -> None:
    if not isinstance(estimator, tuple(_KINDS)):
        raise TypeError(f"expected a nearwood estimator, such as KNNClassifier(), not {estimator!r}")
