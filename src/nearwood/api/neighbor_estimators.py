"""The nearest-neighbour estimators: plain, with a learned distance, and condensed."""

from typing import Any, TypeVar

import narwhals
import numpy as np

from nearwood.api.estimator import TableClassifier, TableEstimator, TableRegressor
from nearwood.neighbors.auto.auto_model import AutoModel
from nearwood.neighbors.condensed import CondensedModel
from nearwood.neighbors.knn import KNNModel
from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.registry import AUTO, CONDENSED, KNN
from nearwood.table.frames import Features
from nearwood.table.labels import ClassWeight

FittedNeighbors = TypeVar("FittedNeighbors", bound=NeighborModel)


class NeighborsEstimator(TableEstimator[FittedNeighbors]):
    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> tuple[np.ndarray, np.ndarray] | np.ndarray:
        """The distances and numbers of each row's nearest training rows, ranked by (distance, row number).

        Without `X`, those of the training rows. Each leaves out itself alone, so its duplicates remain neighbours.
        """
        model = self._fitted_model()
        distances, rows = model.nearest_rows(None if X is None else self._queries(X), n_neighbors, self.n_jobs)
        return (distances, rows) if return_distance else rows

    @property
    def n_neighbors_(self) -> int:
        """The k in use."""
        return self._fitted_model().k


class KNNClassifier(TableClassifier[KNNModel], NeighborsEstimator[KNNModel]):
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
    positive : a class or None
        The class to look for. None is the rarer of two.
    threshold : float or None
        Predict the positive class from this probability up, in place of the likeliest class.
    costs : dict or None
        As in `{"missed": 100, "false_alarm": 15}`. They choose the threshold: see `threshold_`.

    Examples
    --------
    >>> model = KNNClassifier(n_neighbors=1).fit([["oak", 1], ["elm", 5]], ["low", "high"])
    >>> model.predict([["fir", 4], ["oak", None]]).tolist()
    ['high', 'low']
    """

    kind = KNN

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
        positive: Any = None,
        threshold: float | None = None,
        costs: dict[str, float] | None = None,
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
        self.positive = positive
        self.threshold = threshold
        self.costs = costs


class KNNRegressor(TableRegressor[KNNModel], NeighborsEstimator[KNNModel]):
    """The weighted mean of the exact k nearest rows, in tables with numbers, categories and gaps.

    Parameters
    ----------
    n_neighbors : int or "auto"
        How many rows vote. "auto" picks the k up to 50 with the least leave-one-out squared error.
    metric, scale, weights, n_jobs, distance_ties, categorical_features, numeric_features
        As in `KNNClassifier`.

    Examples
    --------
    >>> model = KNNRegressor(n_neighbors=2).fit([["oak", 1], ["oak", 2], ["elm", 9]], ["$1,200", "$1,400", "$90"])
    >>> model.predict([["oak", 3]]).tolist()
    [1300.0]
    """

    kind = KNN

    def __init__(
        self,
        n_neighbors: int | str = 5,
        *,
        metric: str = "manhattan",
        scale: str | None = "standard",
        weights: str = "uniform",
        n_jobs: int | None = None,
        distance_ties: str = "share",
        categorical_features: Features = None,
        numeric_features: Features = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.weights = weights
        self.n_jobs = n_jobs
        self.distance_ties = distance_ties
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features


class AutoKNNClassifier(TableClassifier[AutoModel], NeighborsEstimator[AutoModel]):
    """A class from the exact nearest rows by a learned distance, each adjusted for how it differs from the query.

    Parameters
    ----------
    n_neighbors : int or "auto"
        How many comparable rows, up to 1,000. All else is learned either way. See `n_neighbors_`.
    n_jobs : int or None
        Threads. None uses every core that the process may use. The model is the same with any number.
    class_weight : dict, "balanced" or None
        Multiplies each class's probability.
    categorical_features, numeric_features : names, positions, a mask or None
        Columns to keep as categories, or as numbers or dates, whatever they look like. See `set_aside_`.
    positive, threshold, costs
        As in `KNNClassifier`.

    Examples
    --------
    >>> rows = [[size, size * 37 % 11] for size in range(200)]
    >>> model = AutoKNNClassifier().fit(rows, ["large" if size >= 100 else "small" for size, _ in rows])
    >>> model.predict([[20, 3], [170, 3]]).tolist(), int(model.feature_importances_.argmax())
    (['small', 'large'], 0)
    """

    kind = AUTO

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        n_jobs: int | None = None,
        class_weight: ClassWeight = None,
        categorical_features: Features = None,
        numeric_features: Features = None,
        positive: Any = None,
        threshold: float | None = None,
        costs: dict[str, float] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.positive = positive
        self.threshold = threshold
        self.costs = costs

    @property
    def feature_importances_(self) -> np.ndarray:
        """How far predictions move when each column is shuffled, as shares that add up to 1."""
        return self._importances()


class AutoKNNRegressor(TableRegressor[AutoModel], NeighborsEstimator[AutoModel]):
    """A number from the exact nearest rows by a learned distance, each adjusted for how it differs from the query.

    Parameters
    ----------
    n_neighbors, n_jobs, categorical_features, numeric_features
        As in `AutoKNNClassifier`.

    Examples
    --------
    >>> rows = [[area, "Ely" if area % 2 else "Ayr"] for area in range(40, 240, 3)]
    >>> model = AutoKNNRegressor().fit(rows, [1000 * area + 30_000 * (town == "Ely") for area, town in rows])
    >>> model.predict([[101, "Ayr"], [101, "Ely"]]).round(-3).tolist()
    [101000.0, 131000.0]
    """

    kind = AUTO

    def __init__(
        self,
        n_neighbors: int | str = "auto",
        *,
        n_jobs: int | None = None,
        categorical_features: Features = None,
        numeric_features: Features = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features

    @property
    def feature_importances_(self) -> np.ndarray:
        """As in `AutoKNNClassifier`."""
        return self._importances()


class CondensedKNNClassifier(TableClassifier[CondensedModel], NeighborsEstimator[CondensedModel]):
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
    positive, threshold, costs
        As in `KNNClassifier`.

    Examples
    --------
    >>> model = CondensedKNNClassifier(method="one_pass").fit([[0], [1], [9], [8]], ["a", "a", "b", "b"])
    >>> model.sample_indices_.tolist()
    [0, 2]
    """

    kind = CONDENSED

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
        positive: Any = None,
        threshold: float | None = None,
        costs: dict[str, float] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.scale = scale
        self.method = method
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.n_jobs = n_jobs
        self.positive = positive
        self.threshold = threshold
        self.costs = costs

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit, and return the kept rows of `X` and `y` in the types that they came in."""
        kept = self.fit(X, y).sample_indices_
        return _rows_of(X, kept), _rows_of(y, kept)

    @property
    def sample_indices_(self) -> np.ndarray:
        """The numbers of the kept training rows, ascending. `kneighbors` uses the same numbers."""
        model = self._fitted_model()
        return model.row_numbers(np.arange(len(model.searcher)))


def _rows_of(data: Any, rows: np.ndarray) -> Any:
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows]
    if type(data).__module__.startswith("pyarrow"):
        return data.take(rows)
    return narwhals.to_native(narwhals.from_native(data, allow_series=True, pass_through=True)[rows], pass_through=True)
