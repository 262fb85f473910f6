"""Each kind of model, and what the layers above need to know of it before its code is loaded."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from nearwood.model import Model

CRITERIA = ("entropy", "gini", "error", "squared_error")  # in the order of the kernels' constants
SPLITS = ("threshold", "equality")


class Parameter(NamedTuple):
    """The setting that tuning chooses."""

    name: str  # in `fit`
    flag: str
    symbol: str
    label: str
    first: int
    is_size: bool = False  # whether a smaller value wins unless a larger one is clearly better


K = Parameter("n_neighbors", "-k", "k", "Neighbours (k)", 1)
DEPTH = Parameter("max_depth", "--max-depth", "depth", "Depth of the tree", 0)
LEAVES = Parameter("max_leaf_nodes", "--max-leaves", "leaves", "Leaves of the tree", 1, is_size=True)


class Kind(NamedTuple):
    name: str  # after --model, and in model files
    home: str  # its `Model` class
    estimator: str  # how its estimators' names begin
    title: str  # in the report
    parameter: Parameter
    settings: tuple[str, ...]  # the others that the command line offers
    # Whether the report chooses the parameter.
    is_tuned: Literal["always", "by itself", "never"]
    complexity: int  # of equally good models, the report prefers the least complex
    colour: int
    runs_on_cluster: bool = False
    takes_numbers: bool = True
    size: Parameter | None = None  # which the report tunes instead

    def tuned(self, settings: Mapping[str, object]) -> Parameter:
        return self.size if self.size and settings.get(self.size.name) is not None else self.parameter

    @property
    def model(self) -> "type[Model]":
        """Imported on use, to keep commands quick to start."""
        module, _, name = self.home.rpartition(".")
        return getattr(import_module(f"nearwood.{module}"), name)


AUTO = Kind(
    "auto",
    home="neighbors.auto.auto_model.AutoModel",
    estimator="AutoKNN",
    title="Learned-distance kNN",
    parameter=K,
    settings=("class_weight",),
    is_tuned="by itself",
    complexity=2,
    colour=0,
    runs_on_cluster=True,
)
KNN = Kind(
    "knn",
    home="neighbors.knn.KNNModel",
    estimator="KNN",
    title="Tuned kNN",
    parameter=K,
    settings=("metric", "scale", "weights", "distance_ties", "vote_ties", "class_weight"),
    is_tuned="always",
    complexity=1,
    colour=1,
    runs_on_cluster=True,
)
CONDENSED = Kind(
    "condensed",
    home="neighbors.condensed.CondensedModel",
    estimator="CondensedKNN",
    title="Condensed kNN",
    parameter=K,
    settings=("metric", "scale", "method"),
    is_tuned="never",
    complexity=3,
    colour=3,
    takes_numbers=False,
)
TREE = Kind(
    "tree",
    home="tree.tree_model.TreeModel",
    estimator="Tree",
    title="Tuned tree",
    parameter=DEPTH,
    settings=(LEAVES.name, "criterion", "splits", "min_samples_leaf", "ccp_alpha", "class_weight"),
    is_tuned="always",
    complexity=0,
    colour=2,
    size=LEAVES,
)
# The first that takes all of a command's options is its default.
KINDS = {kind.name: kind for kind in (AUTO, KNN, CONDENSED, TREE)}
