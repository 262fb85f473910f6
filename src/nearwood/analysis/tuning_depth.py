"""A tree's accuracy at every depth, from one growth for each set of held-out rows."""

from typing import Any

import numpy as np

from nearwood.data.categories import UNSEEN
from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.models.tree.depth import cross_validated_errors, held_out_mistakes, training_mistakes
from nearwood.models.tree.settings import TreeSettings
from nearwood.models.tree.tree import TreeModel
from nearwood.runtime.errors import InputError

# Validation rows, or each training row's fold.
HeldOut = tuple[Table, Labels] | np.ndarray


def scores_by_depth(
    table: Table, labels: Labels, rules: dict[str, Any], deepest: int | None, held_out: HeldOut, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Training and held-out accuracy at depth 0, 1, ..."""
    class_weight = rules.get("class_weight")
    class_weights = labels.class_weights(class_weight)
    if isinstance(held_out, tuple):
        model = TreeModel.fit(table, labels, max_depth=deepest, n_jobs=threads, **rules)
        truth = held_out[1].codes_in(model.classes)
        weights = importance(truth, class_weights)
        training = training_mistakes(model.tree) / model.tree.class_weights[0].sum()
        return 1 - training, 1 - held_out_mistakes(model.tree, held_out[0], truth, weights, threads) / weights.sum()
    settings = TreeSettings(deepest, **{name: value for name, value in rules.items() if name != "class_weight"})
    weights = class_weights[labels.codes]
    if not (counts := weights > 0).all():
        table, labels, held_out, weights = table[counts], labels[counts], held_out[counts], weights[counts]
    if len(folds := np.unique(held_out)) < 2:
        raise InputError("too few rows have any weight for some to be held out")
    masks = (held_out == fold for fold in folds)
    errors = cross_validated_errors(table, labels, None if class_weight is None else weights, masks, settings, threads)
    return 1 - errors[0], 1 - errors[1]


def importance(truth: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    """What each scored row counts for. A class that training lacked counts 1."""
    return np.where(truth == UNSEEN, 1.0, class_weights[np.maximum(truth, 0)])
