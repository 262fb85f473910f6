"""Exact nearest-neighbour and decision-tree classification for real tables."""

from importlib import import_module
from typing import Any

from nearwood.runtime.errors import InputError
from nearwood.runtime.version import __version__

# Loaded on first use, so that the command line never pays for scikit-learn or Matplotlib.
_HOMES = {
    "AutoKNNClassifier": "estimators.auto",
    "ClusterClassifier": "estimators.cluster",
    "evaluate": "estimators.scoring",
    "read_table": "data.files.reading",
    "explain": "estimators.explaining",
    "load": "estimators.files",
    "save": "estimators.files",
    "report": "estimators.report",
    "tune": "estimators.scoring",
    "CondensedKNNClassifier": "estimators.condensed",
    "KNNClassifier": "estimators.knn",
    "TreeClassifier": "estimators.tree",
}

__all__ = ["InputError", "__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nearwood' has no attribute {name!r}")
    return getattr(import_module(f"nearwood.{_HOMES[name]}"), name)
