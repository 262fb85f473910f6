"""Each kind of model, by the name that --model and model files use."""

from importlib import import_module
from typing import Any

_CLASSES = {
    "auto": ("neighbors.auto", "AutoModel"),
    "knn": ("neighbors.knn", "KNNModel"),
    "condensed": ("neighbors.condensed", "CondensedModel"),
    "tree": ("tree.tree", "TreeModel"),
}
KINDS = tuple(_CLASSES)


def model_class(kind: str) -> Any:
    """A `Model` class with `fit(table, labels, **settings)`. It is imported on use, to keep commands quick to start."""
    module, name = _CLASSES[kind]
    return getattr(import_module(f"nearwood.models.{module}"), name)
