"""The nearest-neighbour estimator that learns its own distance."""

from typing import Any, Self

import numpy as np

from nearwood.data.frames import Features
from nearwood.data.labels import ClassWeight
from nearwood.estimators.knn import NeighborsClassifier
from nearwood.models.neighbors.auto.model import AutoModel


class AutoKNNClassifier(NeighborsClassifier[AutoModel]):
    """Exact k-nearest-neighbour classification that learns its distance, k and vote weights from the training rows.

    Parameters
    ----------
    n_neighbors : int or "auto"
        A number fixes k. The distance and the vote weights are learned either way. See `n_neighbors_`.
    n_jobs : int or None
        Threads. None uses every core that the process may use. The model is the same with any number.
    class_weight : dict, "balanced" or None
        Multiplies each class's votes.
    categorical_features, numeric_features : names, positions, a mask or None
        Columns to keep as categories, or as numbers or dates, whatever they look like. See `set_aside_`.

    Examples
    --------
    >>> rows = [[size, size * 37 % 11] for size in range(200)]
    >>> model = AutoKNNClassifier().fit(rows, ["large" if size >= 100 else "small" for size, _ in rows])
    >>> model.predict([[20, 3], [170, 3]]).tolist(), int(model.feature_importances_.argmax())
    (['small', 'large'], 0)
    """

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        n_jobs: int | None = None,
        class_weight: ClassWeight = None,
        categorical_features: Features = None,
        numeric_features: Features = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from the rows `X` and their labels `y`, and keep a copy of them."""
        return self._adopt(AutoModel.fit(*self._training_data(X, y), **self._model_settings()), y)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the distance between two training rows, on average. They add up to 1."""
        return self._by_input(self._fitted_model().importances())
