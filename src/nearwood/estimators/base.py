"""What the estimators share: turning users' data into tables, and a model's answers into labels."""

import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from nearwood.data.categories import as_level
from nearwood.data.frames import Features, as_labels, as_queries, as_table, for_each_batch, row_count
from nearwood.data.labels import Labels, looks_continuous
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.models.model import Model
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count

FittedModel = TypeVar("FittedModel", bound=Model)


class TableClassifier(ClassifierMixin, BaseEstimator, Generic[FittedModel]):
    """A subclass's `fit` passes `_training_data` to its model and the fitted model to `_adopt`."""

    categorical_features: Features
    numeric_features: Features
    n_jobs: int | None
    model_: FittedModel

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of `X`."""
        model = self._fitted_model()
        predictions, classes = np.empty(row_count(X), self.classes_.dtype), self.classes_[np.argsort(self._order)]

        def fill(rows: slice, queries: Table) -> None:
            predictions[rows] = classes[model.predict(queries, self.n_jobs)]

        for_each_batch(X, model.schema, type(self).__name__, fill)
        return predictions

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows by classes, in the order of `classes_`."""
        model = self._fitted_model()
        shares = np.empty((row_count(X), len(model.classes)))

        def fill(rows: slice, queries: Table) -> None:
            shares[rows] = model.predict_with_probabilities(queries, self.n_jobs)[1][:, self._order]

        for_each_batch(X, model.schema, type(self).__name__, fill)
        return shares

    def _training_data(self, X: Any, y: Any) -> tuple[Table, Labels]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        self._target_name = name if isinstance(name := getattr(y, "name", None), str) and name else None
        labels = checked_labels(y)
        if getattr(getattr(y, "dtype", None), "name", "") != "category" and not isinstance(y, Labels):
            refuse_amounts(labels)
        return as_table(X, self.categorical_features, self.numeric_features, thread_count(self.n_jobs)), labels

    def _model_settings(self) -> dict[str, Any]:
        """The constructor's parameters, which the model's `fit` takes under the same names."""
        estimator_class: Any = type(self)
        return {
            name: getattr(self, name) for name in _parameter_names(estimator_class) if not name.endswith("_features")
        }

    def _adopt(self, model: FittedModel, y: Any = None) -> Self:
        self.model_, self._order = model, sorted_order(model.classes)
        self.classes_ = _as_given(model.classes, y)[self._order]
        note_inputs(self, model.schema)
        return self

    def _by_input(self, of_columns: np.ndarray) -> np.ndarray:
        """With a 0 for each column of `X` that was set aside."""
        figures = dict(zip(self.model_.schema.names, of_columns.tolist(), strict=True))
        return np.array([figures.get(name, 0.0) for name in self.model_.schema.input_names])

    def _fitted_model(self) -> FittedModel:
        if "model_" not in vars(self):
            check_is_fitted(self)
        return self.model_

    def _queries(self, X: Any) -> Table:
        return as_queries(X, self._fitted_model().schema, type(self).__name__)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@cache
def _parameter_names(estimator_class: Any) -> list[str]:
    """scikit-learn inspects the signature at every call, which takes longer than fitting a small table."""
    return estimator_class._get_param_names()


def _as_given(classes: np.ndarray, y: Any) -> np.ndarray:
    """The classes as the user's own values. Models know an interval, an enum member or bytes only by its text."""
    if (
        classes.dtype != object
        or isinstance(y, Labels)
        or not isinstance(y, Iterable)
        or isinstance(next(iter(y)), str)
    ):
        return classes
    given = {as_level(label): label for label in dict.fromkeys(np.asarray(y, object).ravel().tolist())}
    return np.fromiter((given.get(label, label) for label in classes), object, len(classes))


def checked_labels(y: Any) -> Labels:
    if isinstance(y, Labels):
        return y
    values = np.asarray(y)
    if np.ma.is_masked(y):
        values = np.where(y.mask, np.array(None), values)
    elif values.dtype.kind == "U" and not isinstance(y, np.ndarray) and (values == "nan").any():
        values = np.asarray(y, object)  # or a NaN among text would become the class "nan"
    if values.ndim != 1 or values.dtype.kind == "c":
        values = column_or_1d(values, warn=True)
    labels = as_labels(values)
    if any(isinstance(label, float) and not label.is_integer() for label in labels.classes.tolist()):
        raise InputError("Unknown label type: y is continuous or infinite, and this is a classifier; give it classes")
    return labels


def sorted_order(classes: np.ndarray) -> np.ndarray:
    """scikit-learn's scorers take `classes_` to be sorted, where a model keeps the order that settles tied votes."""
    values = classes.tolist()
    return np.array(sorted(range(len(values)), key=lambda at: (isinstance(values[at], str), values[at])), np.intp)


def note_inputs(estimator: Any, schema: Schema) -> None:
    estimator.n_features_in_, estimator.set_aside_ = len(schema.input_names), dict(schema.set_aside)
    if schema.named:
        estimator.feature_names_in_ = np.array(schema.input_names, object)
    else:
        vars(estimator).pop("feature_names_in_", None)


def refuse_amounts(labels: Labels) -> None:
    """Whole numbers that seldom repeat, such as prices. Numbers that count the classes from about 0 get a warning."""
    values = labels.classes.tolist()
    if len(values) <= 10 or not isinstance(values[-1], int | float) or not looks_continuous(labels.counts(), True):
        return
    found = f"y has {len(values):,} different numbers in {len(labels):,} rows, and this is a classifier"
    if not (0 <= values[0] < 10 and values[-1] <= 2 * len(values)):
        raise InputError(f"{found}; if they really are classes, give them as text or as a pandas categorical")
    warnings.warn(f"{found}, so each is taken for a class", stacklevel=4)
