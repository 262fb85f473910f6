"""Each kind of model, and what the layers above need to know of it before its code is loaded."""

import math
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from nearwood.model import Model

METRICS = ("manhattan", "euclidean")
SCALES = ("standard", "range", None)
WEIGHTS = ("uniform", "distance", "inverse_square", "smooth")
DISTANCE_TIES, VOTE_TIES = ("share", "first"), ("first", "nearest")
CRITERIA = ("entropy", "gini", "error", "squared_error")  # in the order of the kernels' constants
SPLITS = ("threshold", "equality")


class Setting(NamedTuple):
    """An argument of a model's `fit` that the command line offers."""

    flag: str
    # Its choices, the default first; or the least whole number; or `float` from 0; or `dict`, for each class's weight.
    values: tuple[str | None, ...] | int | type
    help: str
    takes_auto: bool = False
    takes_numbers: bool = True


SETTINGS = {
    "n_neighbors": Setting("-k", 1, "how many rows vote (default: knn 5, condensed 1)", takes_auto=True),
    "metric": Setting("--metric", METRICS, "the distance"),
    "scale": Setting("--scale", SCALES, "what divides a difference in a number"),
    "weights": Setting("--weights", WEIGHTS, "a vote by its distance"),
    "distance_ties": Setting("--distance-ties", DISTANCE_TIES, "who votes of the rows tied for k-th place"),
    "vote_ties": Setting("--vote-ties", VOTE_TIES, "the class that wins a tied vote", takes_numbers=False),
    "class_weight": Setting("--class-weight", dict, "balanced, or pairs such as yes=5,no=1", takes_numbers=False),
    "method": Setting("--method", ("consistent", "one_pass"), "how rows are chosen", takes_numbers=False),
    "max_depth": Setting("--max-depth", 0, "the most questions (default: any)", takes_auto=True),
    "max_leaf_nodes": Setting("--max-leaves", 1, "the most leaves, grown best first", takes_auto=True),
    "criterion": Setting("--criterion", CRITERIA, "what a split lowers (for numbers, always the last)"),
    "splits": Setting("--splits", SPLITS, "what a node asks"),
    "min_samples_leaf": Setting("--min-samples-leaf", 1, "the fewest rows in a leaf"),
    "ccp_alpha": Setting("--ccp-alpha", float, "prune: the cost of a leaf (default 0)"),
}


class Parameter(NamedTuple):
    """The setting that tuning chooses."""

    name: str  # in SETTINGS
    symbol: str
    label: str
    first: int
    is_size: bool = False  # whether a smaller value wins unless a larger one is clearly better


K = Parameter("n_neighbors", "k", "Neighbours (k)", 1)
DEPTH = Parameter("max_depth", "depth", "Depth of the tree", 0)
LEAVES = Parameter("max_leaf_nodes", "leaves", "Leaves of the tree", 1, is_size=True)


class Kind(NamedTuple):
    name: str  # after --model, and in model files
    home: str  # its `Model` class
    estimator: str  # how its estimators' names begin
    title: str  # in the report
    parameter: Parameter
    settings: tuple[str, ...]  # its others in SETTINGS
    # Whether the report chooses the parameter.
    is_tuned: Literal["always", "by itself", "never"]
    complexity: int  # of equally good models, the report prefers the least complex
    colour: int
    runs_on_cluster: bool = False
    takes_numbers: bool = True
    size: Parameter | None = None  # which the report tunes instead
    kernels: tuple[str, ...] = ()  # the folders of those that a second process may compile for it
    most_rows_by_classes: float = math.inf  # past which the report leaves it out

    def tuned(self, settings: Mapping[str, object]) -> Parameter:
        return self.size if self.size and settings.get(self.size.name) is not None else self.parameter

    @property
    def model(self) -> "type[Model]":
        """Imported on use, to keep commands quick to start."""
        module, _, name = self.home.rpartition(".")
        return getattr(import_module(module), name)


AUTO = Kind(
    "auto",
    home="nearwood.neighbors.auto.auto_model.AutoModel",
    estimator="AutoKNN",
    title="Learned-distance kNN",
    parameter=K,
    settings=("class_weight",),
    is_tuned="by itself",
    complexity=2,
    colour=0,
    kernels=("boosting", "learning"),
    runs_on_cluster=True,
)
KNN = Kind(
    "knn",
    home="nearwood.neighbors.knn.KNNModel",
    estimator="KNN",
    title="Tuned kNN",
    parameter=K,
    settings=("metric", "scale", "weights", "distance_ties", "vote_ties", "class_weight"),
    is_tuned="always",
    complexity=1,
    colour=1,
    kernels=("neighbors", "moments"),
    runs_on_cluster=True,
)
CONDENSED = Kind(
    "condensed",
    home="nearwood.neighbors.condensed.CondensedModel",
    estimator="CondensedKNN",
    title="Condensed kNN",
    parameter=K,
    settings=("metric", "scale", "method"),
    is_tuned="never",
    complexity=3,
    colour=3,
    takes_numbers=False,
    most_rows_by_classes=20_000_000,  # condensing holds a count for each
)
TREE = Kind(
    "tree",
    home="nearwood.tree.tree_model.TreeModel",
    estimator="Tree",
    title="Tuned tree",
    parameter=DEPTH,
    settings=(LEAVES.name, "criterion", "splits", "min_samples_leaf", "ccp_alpha", "class_weight"),
    is_tuned="always",
    complexity=0,
    colour=2,
    kernels=("tree",),
    size=LEAVES,
)
# The first that takes all of a command's options is its default.
KINDS = {kind.name: kind for kind in (AUTO, KNN, CONDENSED, TREE)}
