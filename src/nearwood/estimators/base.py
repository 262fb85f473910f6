"""What the estimators share: turning users' data into tables, and a model's answers into labels."""

from collections.abc import Iterable
from functools import cache
from typing import Any, Generic, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from nearwood.data.arrays import as_level
from nearwood.data.frames import CategoricalFeatures, as_queries, as_table, for_each_batch, row_count
from nearwood.data.labels import Labels, as_labels
from nearwood.data.table import Table
from nearwood.models.model import Model
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count

FittedModel = TypeVar("FittedModel", bound=Model)


class TableClassifier(ClassifierMixin, BaseEstimator, Generic[FittedModel]):
    """A subclass's `fit` passes `_training_data` to its model and the fitted model to `_adopt`."""

    categorical_features: CategoricalFeatures
    n_jobs: int | None
    model_: FittedModel

    def predict(self, X: Any) -> np.ndarray:
        """The class of each row of `X`."""
        model = self._fitted_model()
        predictions = np.empty(row_count(X), self.classes_.dtype)

        def fill(rows: slice, queries: Table) -> None:
            predictions[rows] = self.classes_[model.predict(queries, self.n_jobs)]

        for_each_batch(X, model.schema, type(self).__name__, fill)
        return predictions

    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows by classes, in the order of `classes_`."""
        model = self._fitted_model()
        shares = np.empty((row_count(X), len(model.classes)))

        def fill(rows: slice, queries: Table) -> None:
            shares[rows] = model.predict_with_probabilities(queries, self.n_jobs)[1]

        for_each_batch(X, model.schema, type(self).__name__, fill)
        return shares

    def _training_data(self, X: Any, y: Any) -> tuple[Table, Labels]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        self._target_name = name if isinstance(name := getattr(y, "name", None), str) and name else None
        return as_table(X, self.categorical_features, thread_count(self.n_jobs)), checked_labels(y)

    def _model_settings(self) -> dict[str, Any]:
        """The constructor's parameters, which the model's `fit` takes under the same names."""
        estimator_class: Any = type(self)
        return {
            name: getattr(self, name) for name in _parameter_names(estimator_class) if name != "categorical_features"
        }

    def _adopt(self, model: FittedModel, y: Any = None) -> Self:
        self.model_ = model
        self.classes_ = _as_given(model.classes, y)
        self.n_features_in_ = len(model.schema.columns)
        if model.schema.named:
            self.feature_names_in_ = np.array(model.schema.names, object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        return self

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
