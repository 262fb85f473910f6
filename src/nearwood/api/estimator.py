"""What the estimators share: turning users' data into examples, and a model's answers into users' values."""

import inspect
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from nearwood.analysis.relations import UNRELATED, Relations
from nearwood.api.targets import checked_amounts, checked_labels, is_categorical, name_of, refuse_amounts, weighted
from nearwood.kernels.budget import plain_budget
from nearwood.model import Model
from nearwood.registry import Kind
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count
from nearwood.table.categories import as_level
from nearwood.table.dataset import Dataset
from nearwood.table.decisions import DecisionOptions
from nearwood.table.frames import Features, as_queries, as_table, for_each_batch, row_count, rows_per_batch, source_of
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels, classes_of
from nearwood.table.options import DEFAULTS
from nearwood.table.row_names import RowNames, identifier_columns
from nearwood.table.schema import Schema
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target

FittedModel = TypeVar("FittedModel", bound=Model)
AnyExamples = TypeVar("AnyExamples", bound=Examples)
_NOT_SETTINGS = ("categorical_features", "numeric_features", *DecisionOptions._fields)


class BaseTableEstimator(BaseEstimator):
    """The base of estimators whose `X` is a table with numbers, categories and gaps."""

    categorical_features: Features
    numeric_features: Features
    n_jobs: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TableEstimator(BaseTableEstimator, Generic[FittedModel]):
    """A subclass names its `kind`, and takes that model's settings as the parameters of its constructor."""

    kind: ClassVar[Kind]
    model_: FittedModel
    _row_names: RowNames | None = None

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        group: str | None = None,
        near_copies: bool = False,
        time: str | None = None,
        in_order: bool = False,
    ) -> Self:
        """Learn from the rows `X` and their targets `y`. A neighbour model keeps a copy of them.

        A weight of 0 leaves a row out. Whole numbers from 1 count each row that many times. Any other weights multiply
        a neighbour's vote. The other arguments say which rows must not judge one another, as in `report`: `group` and
        `time` name columns of `X`, which are then not learned from.
        """
        threads = thread_count(self.n_jobs)
        examples, rows = self._training(X, y, sample_weight, Relations(group, near_copies, time, in_order), threads)
        model = self.kind.model.fit(
            self._with_decision_options(examples), **self._model_settings() | {"n_jobs": threads}
        )
        model = model if rows is None else model.renumbered(rows)
        columns = identifier_columns(model.schema)[:1] if model.rows_spanned and not isinstance(X, Table) else ()
        self._row_names = RowNames.of([source_of(X)], columns) if columns else None
        return self._adopt(model, y)

    def _prediction(self, X: Any, detailed: bool) -> Prediction:
        model = self._fitted_model()
        if (rows := row_count(X)) <= rows_per_batch(model.schema):
            return model.predict(as_queries(X, model.schema, type(self).__name__), self.n_jobs, detailed)
        whole = model.target.empty_prediction(rows, detailed)

        def fill(rows: slice, queries: Table) -> None:
            whole.put(rows, model.predict(queries, self.n_jobs, detailed))

        for_each_batch(X, model.schema, type(self).__name__, fill)
        return whole

    def _target(self, y: Any, is_training: bool = False) -> Target:
        raise NotImplementedError

    def _training(
        self, X: Any, y: Any, sample_weight: Any = None, relations: Relations = UNRELATED, threads: int | None = None
    ) -> tuple[Examples, np.ndarray | None]:
        """The rows whose weight is above 0, and their row numbers, or None if no row was dropped."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        # Always use the kernels: loading Numba costs little beside scikit-learn, and more searches usually follow.
        plain_budget.waive()
        target = self._target(y, is_training=True)
        target = target if target.name == (name := name_of(y)) else replace(target, name=name)
        threads = threads or thread_count(self.n_jobs)
        if not relations.given:
            table = as_table(X, self.categorical_features, self.numeric_features, threads)
            return Examples(table, weighted(target, sample_weight)).usable()
        table = as_table(X, self.categorical_features, self.numeric_features, threads, ignored=relations.columns())
        every = Examples(table, weighted(target, sample_weight))
        return relations.among(Dataset.of(source_of(X), table, every.target, DEFAULTS, ()), threads), every.usable()[1]

    def _scored_examples(self, X: Any, y: Any, schema: Schema | None = None) -> Examples:
        """Labelled rows in the columns of `schema`, or of the fitted model."""
        return Examples(
            as_queries(X, schema or self._fitted_model().schema, type(self).__name__), self._target(y).unweighted
        )

    def _model_settings(self) -> dict[str, Any]:
        own_class: Any = type(self)
        return {name: getattr(self, name) for name in _parameter_names(own_class) if name not in _NOT_SETTINGS}

    def _with_decision_options(self, examples: AnyExamples) -> AnyExamples:
        asked = DecisionOptions(*(getattr(self, name, None) for name in DecisionOptions._fields))
        return examples.set_decision(asked, getattr(self, "class_weight", None))

    def _adopt(self, model: Any, y: Any = None) -> Self:
        """Set the fitted attributes from a model that was just fitted or loaded."""
        self.model_ = model
        set_input_attributes(self, model.schema)
        return self

    def _fitted_model(self) -> FittedModel:
        if "model_" not in vars(self):
            check_is_fitted(self)
        plain_budget.waive()
        return self.model_

    def _queries(self, X: Any) -> Table:
        return as_queries(X, self._fitted_model().schema, type(self).__name__)

    def _importances(self) -> np.ndarray:
        """The importance of each column of `X`, which is 0 for one that was set aside."""
        schema, shares = self._fitted_model().schema, self.model_.importances(self.n_jobs)
        by_name = {} if shares is None else dict(zip(schema.names, shares.tolist(), strict=True))
        return np.array([by_name.get(name, 0.0) for name in schema.input_names])


class TableClassifier(ClassifierMixin, TableEstimator[FittedModel]):
    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of `X`."""
        values = self._prediction(X, False).values
        return self._model_classes[values]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows by classes, in the order of `classes_`."""
        shares = self._prediction(X, True).probabilities
        assert shares is not None
        return shares if (np.diff(self._order) > 0).all() else shares[:, self._order]

    @property
    def threshold_(self) -> float | None:
        """The probability from which the positive class is predicted. None where the likeliest class is."""
        return self._fitted_model().target.decision.threshold

    def _target(self, y: Any, is_training: bool = False) -> Target:
        labels = checked_labels(y)
        if is_training and not (isinstance(y, Labels) or is_categorical(y)):
            refuse_amounts(labels)
        return labels

    def _adopt(self, model: Any, y: Any = None) -> Self:
        classes = classes_of(model.target)
        self._order, self._model_classes = sorted_order(classes), _as_given(classes, y)
        self.classes_ = self._model_classes[self._order]
        return super()._adopt(model)


class TableRegressor(RegressorMixin, TableEstimator[FittedModel]):
    def predict(self, X: Any) -> np.ndarray:
        """The number for each row of `X`."""
        return self._prediction(X, False).values

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """The low and high ends of ranges that hold this share of new rows' numbers.

        The first call measures the model's errors on held-out training rows.
        """
        model = self._fitted_model()
        return model.ranges(self.n_jobs).around(self._prediction(X, True), coverage, model.target)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R squared: the share of the variance of `y` that the predictions explain."""
        return super().score(X, checked_amounts(y).values, sample_weight)

    def _target(self, y: Any, is_training: bool = False) -> Target:
        return checked_amounts(y)


def require_estimator(estimator: object) -> None:
    if not isinstance(estimator, TableEstimator):
        raise TypeError(f"expected a nearwood estimator, such as KNNClassifier(), not {estimator!r}")


@cache
def _parameter_names(estimator_class: Any) -> list[str]:
    """`get_params` inspects the signature at every call, which takes longer than fitting a small table."""
    return list(inspect.signature(estimator_class).parameters)


def _as_given(classes: np.ndarray, y: Any) -> np.ndarray:
    """The classes as the user's own values. Models know an interval, an enum member or bytes only by its text."""
    if classes.dtype != object or isinstance(y, Labels) or not isinstance(y, Iterable):
        return classes
    if getattr(y, "ndim", 1) == 1 and isinstance(next(iter(y)), str):  # a dataframe yields its column's name
        return classes
    given = {as_level(label): label for label in dict.fromkeys(np.asarray(y, object).ravel().tolist())}
    return np.fromiter((given.get(label, label) for label in classes), object, len(classes))


def sorted_order(classes: np.ndarray) -> np.ndarray:
    """The order that sorts a model's classes, as scikit-learn expects. The model's own order settles tied votes."""
    values = classes.tolist()
    return np.array(sorted(range(len(values)), key=lambda at: (isinstance(values[at], str), values[at])), np.intp)


def set_input_attributes(estimator: Any, schema: Schema) -> None:
    """Set `n_features_in_`, `feature_names_in_` and `set_aside_`."""
    estimator.n_features_in_, estimator.set_aside_ = len(schema.input_names), dict(schema.set_aside)
    if schema.named:
        estimator.feature_names_in_ = np.array(schema.input_names, object)
    else:
        vars(estimator).pop("feature_names_in_", None)
