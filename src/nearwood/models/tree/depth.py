"""The error at every depth from one growth, and choosing a depth by it."""

from collections.abc import Iterable, Sequence

import numpy as np

from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.models.tree.nodes import Tree
from nearwood.models.tree.pruning import pruned
from nearwood.models.tree.settings import TreeSettings

AUTO_FOLDS = 5


def training_mistakes(tree: Tree) -> np.ndarray:
    """The weight of training rows misclassified at depth 0, 1, ... up to the tree's own."""
    return _mistakes_by_depth(tree, tree.class_weights)


def held_out_mistakes(
    tree: Tree, table: Table, truth: np.ndarray, weights: np.ndarray | None, threads: int
) -> np.ndarray:
    """The same for other rows. `truth` holds class positions, negative for a class that the tree does not know."""
    classes = tree.class_weights.shape[1] + 1
    cells = tree.leaves_of(table, threads).astype(np.int64) * classes + np.where(truth < 0, classes - 1, truth)
    arrivals = np.bincount(cells, weights, len(tree) * classes).reshape(len(tree), classes)
    for layer in reversed(tree.layers):
        nodes = tree.splits_in(layer)
        lefts = tree.branches.lefts[nodes]
        arrivals[nodes] = arrivals[lefts] + arrivals[lefts + 1]
    return _mistakes_by_depth(tree, arrivals)


def _mistakes_by_depth(tree: Tree, arrivals: np.ndarray) -> np.ndarray:
    wrong = arrivals.sum(axis=1) - arrivals[np.arange(len(tree)), tree.predictions]
    starts = [layer.start for layer in tree.layers]
    in_leaves = np.add.reduceat(wrong * tree.is_leaf, starts)
    return np.add.reduceat(wrong * ~tree.is_leaf, starts) + np.cumsum(in_leaves)


def added_up(curves: Sequence[np.ndarray]) -> np.ndarray:
    """The sum of curves by depth. Past its own depth, a tree stays as it is."""
    longest = max(map(len, curves))
    return np.sum([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves], axis=0)


def cross_validated_errors(
    table: Table,
    labels: Labels,
    weights: np.ndarray | None,
    held_out: Iterable[np.ndarray],
    settings: TreeSettings,
    threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Training and held-out error rates at depth 0, 1, ..., pooled over one growth for each mask of held-out rows."""
    from nearwood.models.tree.grower import grow

    training, testing, trained, tested = [], [], 0.0, 0.0
    for out in held_out:
        kept_weights, out_weights = (None, None) if weights is None else (weights[~out], weights[out])
        tree = grow(table[~out], labels[~out], kept_weights, settings, threads)
        tree = pruned(tree, settings.criterion, settings.ccp_alpha)
        training.append(training_mistakes(tree))
        testing.append(held_out_mistakes(tree, table[out], labels.codes[out], out_weights, threads))
        trained += tree.class_weights[0].sum()
        tested += out.sum() if out_weights is None else out_weights.sum()
    return added_up(training) / trained, added_up(testing) / tested


def best_depth(errors: np.ndarray) -> int:
    """The shallowest of the most accurate."""
    return int(np.argmax(errors <= errors.min() + 1e-12))
