"""Exact nearest-neighbour and decision-tree classification and regression for real tables."""

from importlib import import_module
from typing import Any

from nearwood.runtime.errors import InputError
from nearwood.runtime.version import __version__

# Loaded on first use, so that the command line never pays for scikit-learn or Matplotlib.
_MODULES = {
    "api.cluster_estimators": ["ClusterClassifier", "ClusterRegressor"],
    "api.describing": [
        "describe",
        "plot_column_histograms",
        "plot_histogram",
        "plot_least_correlated",
        "plot_lines",
        "plot_most_correlated",
        "plot_row_boxes",
    ],
    "api.neighbor_estimators": [
        "AutoKNNClassifier",
        "AutoKNNRegressor",
        "CondensedKNNClassifier",
        "KNNClassifier",
        "KNNRegressor",
    ],
    "api.plotting": [
        "plot_curves",
        "plot_learning",
        "plot_predicted",
        "plot_residuals",
        "plot_roc",
        "plot_surface",
        "plot_tree",
        "plot_tune",
    ],
    "api.reporting": ["report"],
    "api.results": ["drift", "evaluate", "explain", "reasons", "tune"],
    "api.row_tools": ["KNNImputer", "NearestNeighbors", "audit"],
    "api.saving": ["load", "save"],
    "api.tree_estimators": ["TreeClassifier", "TreeRegressor"],
    "io.reading": ["read_table"],
    "render.plots.figure_files": ["save_plot"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

# The cluster's estimators need an extra, without which `from nearwood import *` must still work.
__all__ = ["InputError", "__version__", *(name for name in _HOMES if not name.startswith("Cluster"))]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nearwood' has no attribute {name!r}")
    return getattr(import_module(f"nearwood.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
