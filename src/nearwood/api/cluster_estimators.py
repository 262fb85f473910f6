"""The estimators that run a neighbour model on a Dask cluster."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_regressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.validation import check_is_fitted

from nearwood.api.estimator import TableEstimator, set_input_attributes, sorted_order
from nearwood.api.neighbor_estimators import KNNClassifier, KNNRegressor
from nearwood.api.targets import checked_labels
from nearwood.cluster.dask_frames import (
    FrameQueries,
    decoded_values,
    frame_score,
    frame_training,
    is_dask,
    ordered_probabilities,
    range_ends,
    split_off_columns,
)
from nearwood.cluster.file_parts import FileQueries, file_training
from nearwood.cluster.placement import ShardedTable
from nearwood.cluster.remote_examples import ClusterExamples
from nearwood.cluster.scatter import Queries
from nearwood.cluster.workers import Workers, unchanged
from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.runtime.errors import InputError
from nearwood.table.amounts import require_classes
from nearwood.table.frames import as_queries
from nearwood.table.labels import classes_of
from nearwood.table.options import DEFAULTS, ReadOptions


class ClusterEstimator(BaseEstimator):
    _default: ClassVar[type[TableEstimator]]

    def __init__(self, estimator: TableEstimator | None = None, client: Any = None) -> None:
        self.estimator = estimator
        self.client = client

    def __sklearn_clone__(self) -> Self:
        """A clone shares the client, which is a connection and cannot be copied."""
        return type(self)(clone(self.estimator, safe=False), self.client)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """For files and Dask dataframes, `y` and `sample_weight` may name the columns that hold them."""
        estimator, is_number = self._default() if self.estimator is None else self.estimator, is_regressor(self)
        if not (
            isinstance(estimator, TableEstimator)
            and estimator.kind.runs_on_cluster
            and is_regressor(estimator) == is_number
        ):
            name = self._default.__name__
            raise InputError(f"{type(self).__name__} runs {name} or Auto{name}, not {type(estimator).__name__}")
        workers, kept = Workers(self.client), None
        features = {kind: getattr(estimator, f"{kind}_features") for kind in ("categorical", "numeric")}
        if is_dask(X):
            training = frame_training(workers, X, y, sample_weight, is_number, **features)
            if not is_number:
                checked_labels(classes_of(training.target))  # refuses fractions
        elif isinstance(X, str | os.PathLike):
            options = ReadOptions(**features, task="regress" if is_number else None, weight=sample_weight)
            are_names = isinstance(y, str) and isinstance(sample_weight, str | None)
            if not are_names or any(name.isdigit() for name in options.categorical + options.numeric):
                raise InputError(
                    "with files, y, sample_weight, categorical_features and numeric_features must give columns by name"
                )
            training = file_training(workers, X, y, options).rows
            if not is_number:
                require_classes(training.target, "this is a classifier")
        else:
            examples, kept = estimator._training(X, y, sample_weight)
            training = ShardedTable.sent(workers, examples)
        self._examples = estimator._with_decision_options(ClusterExamples(training))
        model = estimator.kind.model.fit(self._examples, **estimator._model_settings())
        assert isinstance(model, NeighborModel)  # as `runs_on_cluster` promises
        self.model_ = model if kept is None else model.renumbered(kept)
        self.n_neighbors_ = model.setting
        set_input_attributes(self, training.schema)
        return self

    def predict(self, X: Any) -> Any:
        """A Dask series for a Dask dataframe, and otherwise an array."""
        check_is_fitted(self)
        target = self.model_.target
        return self._answers(X, False, partial(decoded_values, target), target.decoded(target.values), "prediction")

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Arrays of the distances and numbers of each row's nearest training rows, counted across all parts."""
        check_is_fitted(self)
        workers, k = self._examples.sharded.workers, self.model_.checked_k(n_neighbors)
        answers = self._examples.searcher(self.model_.searcher.space).answers(self._queries(X), k, unchanged)
        batches = [workers.result(batch)[:2] for batch in answers]
        distances, rows = zip((np.empty((0, k)), np.empty((0, k), np.int64)), *batches, strict=True)
        return np.concatenate(distances), self.model_.row_numbers(np.concatenate(rows))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, or R squared."""
        check_is_fitted(self)
        if not is_dask(X):
            return (r2_score if is_regressor(self) else accuracy_score)(y, self.predict(X), sample_weight=sample_weight)
        if sample_weight is not None:
            raise InputError("score takes no sample_weight with a Dask dataframe")
        X, y = split_off_columns(X, y=y)
        return frame_score(self._examples.sharded.workers, self.predict(X), y, is_regressor(self))

    def _queries(self, X: Any) -> Queries:
        workers, schema = self._examples.sharded.workers, self.model_.schema
        if is_dask(X):
            return FrameQueries(workers, X, schema).queries
        if isinstance(X, str | os.PathLike):
            return FileQueries(workers, X, schema, DEFAULTS).queries
        return Queries.sent(workers, as_queries(X, schema, type(self).__name__))

    def _answers(
        self, X: Any, detailed: bool, values: Callable[[Any], np.ndarray], empty: np.ndarray, names: Any
    ) -> Any:
        """The `values` of each batch of predictions, joined. `empty` and `names` give its type and columns."""
        workers = self._examples.sharded.workers
        if is_dask(X):
            frame = FrameQueries(workers, X, self.model_.schema)
            return frame.aligned(self._examples.predictions(self.model_, frame.queries, detailed), values, empty, names)
        batches = self._examples.predictions(self.model_, self._queries(X), detailed)
        return np.concatenate([empty, *(values(workers.result(batch)) for batch in batches)])


class ClusterClassifier(ClassifierMixin, ClusterEstimator):
    """A neighbour classifier whose training rows stay on a Dask cluster. It predicts what `estimator` would.

    Rows may be a Dask dataframe, the path of a file, folder or glob that the workers can read, or a table in memory.

    Parameters
    ----------
    estimator : KNNClassifier or AutoKNNClassifier
        Gives the settings; it is not itself fitted. None is `KNNClassifier()`.
    client : dask.distributed.Client or None
        None is Dask's current client.
    """

    _default = KNNClassifier
    score = ClusterEstimator.score

    @property
    def classes_(self) -> np.ndarray:
        classes = classes_of(self.model_.target)
        return classes[sorted_order(classes)]

    def predict_proba(self, X: Any) -> Any:
        """Rows by classes, in the order of `classes_`: a Dask dataframe for a Dask dataframe."""
        check_is_fitted(self)
        order = sorted_order(classes_of(self.model_.target))
        return self._answers(X, True, partial(ordered_probabilities, order), np.empty((0, len(order))), self.classes_)


class ClusterRegressor(RegressorMixin, ClusterEstimator):
    """The same as `ClusterClassifier`, for `KNNRegressor` or `AutoKNNRegressor`."""

    _default = KNNRegressor
    score = ClusterEstimator.score

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Any, Any]:
        """The low and high ends of ranges that hold this share of new rows' numbers."""
        check_is_fitted(self)
        (ranges := self.model_.ranges()).require_coverage(coverage)
        ends = self._answers(
            X, True, partial(range_ends, ranges, coverage, self.model_.target), np.empty((0, 2)), ["low", "high"]
        )
        return (ends["low"], ends["high"]) if is_dask(X) else (ends[:, 0], ends[:, 1])
