"""The k-nearest-neighbour estimator."""

from typing import Any, Self

import numpy as np

from nearwood.data.frames import Features
from nearwood.data.labels import ClassWeight
from nearwood.estimators.base import FittedModel, TableClassifier
from nearwood.kernels.budget import plain_budget
from nearwood.models.neighbors.knn import KNNModel

# A program that has waited for scikit-learn will hardly notice Numba, and is likely to search again and again.
plain_budget.terms = 0


class NeighborsClassifier(TableClassifier[FittedModel]):
    """An estimator whose model has `k` and `nearest_rows`."""

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """The distances and numbers of each row's nearest training rows, ranked by (distance, row number).

        Without `X`, those of the training rows. Each leaves out itself alone, so its duplicates remain neighbours.
        """
        model: Any = self._fitted_model()
        distances, rows = model.nearest_rows(None if X is None else self._queries(X), n_neighbors, self.n_jobs)
        return (distances, rows) if return_distance else rows

    @property
    def n_neighbors_(self) -> int:
        """The k in use."""
        model: Any = self._fitted_model()
        return model.k


class KNNClassifier(NeighborsClassifier[KNNModel]):
    """Exact k-nearest-neighbour classification of tables with numbers, categories and gaps.

    Parameters
    ----------
    n_neighbors : int or "auto"
        How many rows vote. "auto" picks the k up to 50 with the best leave-one-out accuracy: see `n_neighbors_`.
    metric : "manhattan" or "euclidean"
        In both, a categorical column contributes 0 or 1.
    scale : "standard", "range" or None
        What a numeric difference is divided by: the training column's standard deviation, its range, or 1.
    weights : "uniform", "distance", "inverse_square" or "smooth"
        A row at distance d votes 1, 1 / d, 1 / (d**2 + 1e-5), or exp(-sqrt(d)).
    n_jobs : int or None
        Threads. None uses every core that the process may use.
    distance_ties : "share" or "first"
        Rows at exactly the k-th distance share the remaining votes, or the earliest of them vote.
    vote_ties : "first" or "nearest"
        A tied vote goes to the first class, or to the tied class with the nearest neighbour.
    class_weight : dict, "balanced" or None
        Multiplies each class's votes.
    categorical_features, numeric_features : names, positions, a mask or None
        Columns to keep as categories, or as numbers or dates, whatever they look like. See `set_aside_`.

    Examples
    --------
    >>> model = KNNClassifier(n_neighbors=1).fit([["oak", 1], ["elm", 5]], ["low", "high"])
    >>> model.predict([["fir", 4], ["oak", None]]).tolist()
    ['high', 'low']
    """

    def __init__(
        self,
        n_neighbors: int | str = 5,
        *,
        metric: str = "manhattan",
        scale: str | None = "standard",
        weights: str = "uniform",
        n_jobs: int | None = None,
        distance_ties: str = "share",
        vote_ties: str = "first",
        class_weight: ClassWeight = None,
        categorical_features: Features = None,
        numeric_features: Features = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.weights = weights
        self.n_jobs = n_jobs
        self.distance_ties = distance_ties
        self.vote_ties = vote_ties
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features

    def fit(self, X: Any, y: Any) -> Self:
        """Keep a copy of the rows `X`, with their labels `y`."""
        return self._adopt(KNNModel.fit(*self._training_data(X, y), **self._model_settings()), y)
