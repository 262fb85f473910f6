"""The estimator of each kind of model."""

from typing import Any

from nearwood.estimators.auto import AutoKNNClassifier
from nearwood.estimators.condensed import CondensedKNNClassifier
from nearwood.estimators.knn import KNNClassifier
from nearwood.estimators.tree import TreeClassifier

ESTIMATORS: dict[str, Any] = {
    "auto": AutoKNNClassifier,
    "knn": KNNClassifier,
    "condensed": CondensedKNNClassifier,
    "tree": TreeClassifier,
}


def kind_of(estimator: object) -> str:
    """Raises TypeError for anything but these estimators."""
    for kind, estimator_class in ESTIMATORS.items():
        if isinstance(estimator, estimator_class):
            return kind
    raise TypeError(f"expected a nearwood estimator, such as KNNClassifier(), not {estimator!r}")
