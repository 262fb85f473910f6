"""The decision-tree estimators."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch

from nearwood.api.estimator import TableClassifier, TableEstimator, TableRegressor
from nearwood.registry import TREE
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count
from nearwood.table.frames import Features, row_count
from nearwood.table.holdout import Examples
from nearwood.table.labels import ClassWeight
from nearwood.table.scores import ACCURACY, RMSE
from nearwood.tree.export.python import to_python
from nearwood.tree.export.text import rule_table, to_text
from nearwood.tree.pruning import pruning_path
from nearwood.tree.tree_model import TreeModel


class TreeEstimator(TableEstimator[TreeModel]):
    kind = TREE

    @property
    def max_depth_(self) -> int | None:
        """The depth limit in use."""
        return self._fitted_model().settings.max_depth

    @property
    def max_leaf_nodes_(self) -> int | None:
        """The budget of leaves in use."""
        return self._fitted_model().settings.max_leaf_nodes

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the fall in impurity."""
        return self._importances()

    def get_depth(self) -> int:
        return self._fitted_model().tree.depth

    def get_n_leaves(self) -> int:
        return int(self._fitted_model().tree.is_leaf.sum())

    def apply(self, X: Any) -> np.ndarray:
        """The number of each row's leaf."""
        return self._fitted_model().tree.leaves_of(self._queries(X), thread_count(self.n_jobs))

    def to_python(self, *, probability_of: Any = None, leaf_ids: bool = False) -> str:
        """Source that defines `predict(row)`, where `row` maps column names to values. None or NaN is a gap.

        It gives the prediction, or the `probability_of` a class, or with `leaf_ids` what `apply` gives.
        """
        return to_python(self._fitted_model(), probability_of, leaf_ids)

    def to_sql(self, dialect: str | None = None, *, probability_of: Any = None, leaf_ids: bool = False) -> str:
        """The same as one `CASE` expression over columns with the training table's names. NULL or NaN is a gap.

        `dialect` is "sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery", "snowflake" or "spark".
        """
        from nearwood.tree.export.sql import to_sql

        return to_sql(self._fitted_model(), dialect, probability_of, leaf_ids)

    def to_text(self, *, probability_of: Any = None) -> str:
        """Rules to read, with each leaf's training rows and its class, or the rate of the one that is asked for."""
        return to_text(self._fitted_model(), probability_of)

    def to_rules(self, *, probability_of: Any = None) -> Any:
        """A Polars table with each leaf's number, rule, rows, prediction and rate, the highest first."""
        from nearwood.io.write_frames import as_frame

        return as_frame(rule_table(self._fitted_model(), probability_of))

    def errors_by_depth(self, X: Any = None, y: Any = None) -> np.ndarray:
        """The error rate, or for numbers the mean squared error, with this tree cut at depth 0, 1, ...

        It is measured on `X` and `y`, or else on the training rows.
        """
        tree = self._fitted_model().tree
        if X is None:
            return tree.by_depth(tree.training_losses()) / tree.weights[0]
        if y is None or len(y) != row_count(X) or not len(y):
            raise InputError("errors_by_depth needs one label for each row, and at least one row")
        rows = Examples(self._queries(X), self._target(y).like(tree.target))
        score = ACCURACY if tree.moments is None else RMSE
        return tree.by_depth(tree.losses(rows, np.ones(len(rows)), score, thread_count(self.n_jobs))) / len(rows)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the tree grown on these rows shrinks, and its leaves' `impurities` at each."""
        model = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).model_
        alphas, impurities = pruning_path(model.tree, model.settings.criterion)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class TreeClassifier(TableClassifier[TreeModel], TreeEstimator):
    """A greedy decision tree with exact splits, for tables with numbers, categories and gaps.

    Parameters
    ----------
    max_depth : int, "auto" or None
        0 is the most common label and 1 a stump. "auto" chooses by five-fold cross-validation: see `max_depth_`.
    max_leaf_nodes : int, "auto" or None
        Grow best first to so many leaves. "auto" takes the fewest whose held-out log loss is within one standard
        error of the best: see `max_leaf_nodes_`.
    criterion : "entropy", "gini" or "error"
        "error" splits only where mistakes strictly fall.
    min_samples_leaf : int
        The fewest training rows in a leaf.
    min_weight_fraction_leaf : float
        The least share of all the training weight in a leaf.
    splits : "threshold" or "equality"
        Nodes ask `x <= threshold` and `x in levels`, or `x == value`.
    ccp_alpha : float
        The cost of a leaf in cost-complexity pruning. 0 prunes nothing.
    class_weight : dict, "balanced" or None
        Multiplies the weight of each class's rows.
    categorical_features, numeric_features : names, positions, a mask or None
        Columns to keep as categories, or as numbers or dates, whatever they look like. See `set_aside_`.
    n_jobs : int or None
        Threads. None uses every core that the process may use.
    positive, threshold, costs
        As in `KNNClassifier`.

    Examples
    --------
    >>> model = TreeClassifier().fit([["oak", 1], ["elm", 5], ["ash", 2]], ["hard", "soft", "hard"])
    >>> model.predict([["elm", None], ["fir", 3]]).tolist()
    ['soft', 'hard']
    """

    def __init__(
        self,
        max_depth: int | str | None = None,
        *,
        max_leaf_nodes: int | str | None = None,
        criterion: str = "entropy",
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        splits: str = "threshold",
        ccp_alpha: float = 0.0,
        class_weight: ClassWeight = None,
        categorical_features: Features = None,
        numeric_features: Features = None,
        n_jobs: int | None = None,
        positive: Any = None,
        threshold: float | None = None,
        costs: dict[str, float] | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.criterion = criterion
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.splits = splits
        self.ccp_alpha = ccp_alpha
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.n_jobs = n_jobs
        self.positive = positive
        self.threshold = threshold
        self.costs = costs


class TreeRegressor(TableRegressor[TreeModel], TreeEstimator):
    """A greedy decision tree with exact splits, whose leaves predict the mean of their rows.

    Parameters
    ----------
    max_depth : int, "auto" or None
        0 is the mean and 1 a stump. "auto" chooses by five-fold cross-validation: see `max_depth_`.
    criterion : "squared_error"
    max_leaf_nodes, min_samples_leaf, min_weight_fraction_leaf, splits, ccp_alpha
        As in `TreeClassifier`.
    categorical_features, numeric_features, n_jobs
        As in `TreeClassifier`.

    Examples
    --------
    >>> model = TreeRegressor(1).fit([["oak", 1], ["elm", 5], ["ash", 2]], [10, 90, 20])
    >>> model.predict([["elm", None], ["fir", 3]]).tolist()
    [90.0, 15.0]
    """

    def __init__(
        self,
        max_depth: int | str | None = None,
        *,
        max_leaf_nodes: int | str | None = None,
        criterion: str = "squared_error",
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        splits: str = "threshold",
        ccp_alpha: float = 0.0,
        categorical_features: Features = None,
        numeric_features: Features = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.criterion = criterion
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.splits = splits
        self.ccp_alpha = ccp_alpha
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.n_jobs = n_jobs
