"""The condensed nearest-neighbour estimator."""

from typing import Any, Self

import narwhals
import numpy as np

from nearwood.data.frames import Features
from nearwood.estimators.knn import NeighborsClassifier
from nearwood.models.neighbors.condensed import CondensedModel


class CondensedKNNClassifier(NeighborsClassifier[CondensedModel]):
    """Nearest neighbours over only those training rows that the classification needs.

    Parameters
    ----------
    n_neighbors : int
        How many kept rows vote. While fewer are kept, all of them do.
    metric, scale, categorical_features, numeric_features, n_jobs
        As in `KNNClassifier`. Scales come from all the training rows.
    method : "consistent" or "one_pass"
        "consistent" keeps rows until every other row is classified correctly, whatever their order. "one_pass" visits
        the rows once, in order, and keeps each that those kept before it misclassify.

    Examples
    --------
    >>> model = CondensedKNNClassifier(method="one_pass").fit([[0], [1], [9], [8]], ["a", "a", "b", "b"])
    >>> model.sample_indices_.tolist()
    [0, 2]
    """

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        metric: str = "manhattan",
        scale: str | None = "standard",
        method: str = "consistent",
        categorical_features: Features = None,
        numeric_features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.method = method
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Choose the rows of `X` to keep."""
        return self._adopt(CondensedModel.fit(*self._training_data(X, y), **self._model_settings()), y)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit, and return the kept rows of `X` and `y` in the types that they came in."""
        kept = self.fit(X, y).sample_indices_
        return _rows_of(X, kept), _rows_of(y, kept)

    @property
    def sample_indices_(self) -> np.ndarray:
        """The numbers of the kept training rows, ascending. `kneighbors` uses the same numbers."""
        return self._fitted_model().kept


def _rows_of(data: Any, rows: np.ndarray) -> Any:
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows]
    if type(data).__module__.startswith("pyarrow"):
        return data.take(rows)
    return narwhals.to_native(narwhals.from_native(data, allow_series=True, pass_through=True)[rows], pass_through=True)
