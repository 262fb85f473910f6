"""The estimator that runs a neighbour classifier on a Dask cluster."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_is_fitted

from nearwood.api.estimator import TableEstimator, note_inputs, sorted_order
from nearwood.api.neighbor_estimators import AutoKNNClassifier, KNNClassifier
from nearwood.api.targets import checked_labels
from nearwood.cluster.dask_frames import (
    FrameQueries,
    decoded_values,
    features_and_labels,
    frame_training,
    is_dask,
    ordered_probabilities,
    share_right,
)
from nearwood.cluster.file_parts import FileQueries, file_training
from nearwood.cluster.placement import ShardedTable
from nearwood.cluster.remote_examples import ClusterExamples
from nearwood.cluster.scatter import Queries
from nearwood.cluster.workers import Workers, unchanged
from nearwood.runtime.errors import InputError
from nearwood.table.frames import as_queries
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.target import classes_of


class ClusterClassifier(ClassifierMixin, BaseEstimator):
    """A neighbour classifier whose training rows stay on a Dask cluster. It predicts what `estimator` would.

    Rows may be a Dask dataframe, the path of a file, folder or glob that the workers can read, or a table in memory.

    Parameters
    ----------
    estimator : KNNClassifier or AutoKNNClassifier
        Gives the settings; it is not itself fitted. None is `KNNClassifier()`.
    client : dask.distributed.Client or None
        None is Dask's current client.
    """

    def __init__(self, estimator: KNNClassifier | AutoKNNClassifier | None = None, client: Any = None) -> None:
        self.estimator = estimator
        self.client = client

    def __sklearn_clone__(self) -> Self:
        """A client is a connection, which a copy shares."""
        return type(self)(clone(self.estimator, safe=False), self.client)

    def fit(self, X: Any, y: Any) -> Self:
        """`y` holds the labels or, for files and Dask dataframes, may name the column that does."""
        estimator = KNNClassifier() if self.estimator is None else self.estimator
        if not (isinstance(estimator, TableEstimator) and estimator.kind.runs_on_cluster):
            raise InputError(f"a cluster runs KNNClassifier or AutoKNNClassifier, not {type(estimator).__name__}")
        workers = Workers(self.client)
        if is_dask(X):
            training = frame_training(workers, X, y, estimator.categorical_features, estimator.numeric_features)
            checked_labels(classes_of(training.target))
        elif isinstance(X, str | os.PathLike):
            features = {kind: getattr(estimator, f"{kind}_features") for kind in ("categorical", "numeric")}
            options = ReadOptions(**features)
            if not isinstance(y, str) or any(name.isdigit() for name in options.categorical + options.numeric):
                raise InputError("with files, y, categorical_features and numeric_features must give columns by name")
            training = file_training(workers, X, y, options).rows
        else:
            training = ShardedTable.sent(workers, estimator._examples(X, y))
        self._examples = ClusterExamples(training)
        self.model_: Any = estimator.kind.model.fit(self._examples, **estimator._model_settings())
        self._order, self.n_neighbors_ = sorted_order(classes_of(training.target)), self.model_.setting
        self.classes_ = classes_of(training.target)[self._order]
        note_inputs(self, training.schema)
        return self

    def predict(self, X: Any) -> Any:
        """The class of each row: a Dask series for a Dask dataframe, and otherwise an array."""
        check_is_fitted(self)
        return self._answers(X, False, partial(decoded_values, self.model_.target), self.classes_[:0], "prediction")

    def predict_proba(self, X: Any) -> Any:
        """Rows by classes, in the order of `classes_`: a Dask dataframe for a Dask dataframe."""
        check_is_fitted(self)
        return self._answers(
            X, True, partial(ordered_probabilities, self._order), np.empty((0, len(self.classes_))), self.classes_
        )

    def kneighbors(self, X: Any, n_neighbors: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Arrays of the distances and numbers of each row's nearest training rows, counted across all parts."""
        check_is_fitted(self)
        workers, k = self._examples.sharded.workers, self.model_.checked_k(n_neighbors)
        batches = [workers.result(batch)[:2] for batch in self.model_.searcher.answers(self._queries(X), k, unchanged)]
        distances, rows = zip((np.empty((0, k)), np.empty((0, k), np.int64)), *batches, strict=True)
        return np.concatenate(distances), np.concatenate(rows)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are predicted rightly."""
        check_is_fitted(self)
        if not is_dask(X):
            return super().score(X, y, sample_weight)
        if sample_weight is not None:
            raise InputError("sample_weight is not supported with a Dask dataframe")
        X, y = features_and_labels(X, y)
        return share_right(self._examples.sharded.workers, self.predict(X), y)

    def _queries(self, X: Any) -> Queries:
        workers, schema = self._examples.sharded.workers, self.model_.schema
        if is_dask(X):
            return FrameQueries(workers, X, schema).queries
        if isinstance(X, str | os.PathLike):
            return FileQueries(workers, X, schema, DEFAULTS).queries
        return Queries.sent(workers, as_queries(X, schema, type(self).__name__))

    def _answers(self, X: Any, shares: bool, values: Callable[[Any], np.ndarray], empty: np.ndarray, names: Any) -> Any:
        workers = self._examples.sharded.workers
        if is_dask(X):
            frame = FrameQueries(workers, X, self.model_.schema)
            return frame.aligned(self._examples.predictions(self.model_, frame.queries, shares), values, empty, names)
        batches = self._examples.predictions(self.model_, self._queries(X), shares)
        return np.concatenate([empty, *(values(workers.result(batch)) for batch in batches)])
