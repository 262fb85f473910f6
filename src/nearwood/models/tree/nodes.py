"""A fitted tree as flat arrays. Nothing here recurses, so depth is no obstacle."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearwood.data.table import Table
from nearwood.kernels.arguments import for_kernel
from nearwood.kernels.tree.layout import Branches
from nearwood.runtime.threads import run_all, spans

_ROWS_PER_TASK = 1 << 15


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are in breadth-first order, from the root at 0."""

    branches: Branches
    sizes: np.ndarray  # training rows at each node
    class_weights: np.ndarray  # nodes by classes: their counts, or their weights where rows have them
    equality: bool

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.branches.lefts == 0

    @cached_property
    def predictions(self) -> np.ndarray:
        """Each node's heaviest class; the first, among equals."""
        return self.class_weights.argmax(axis=1).astype(np.int32)

    @cached_property
    def shares(self) -> np.ndarray:
        """Nodes by classes: the predicted probabilities."""
        return self.class_weights / self.class_weights.sum(axis=1, keepdims=True)

    @cached_property
    def layers(self) -> list[slice]:
        """The nodes at each depth."""
        splits_before, layers = np.cumsum(~self.is_leaf), [slice(0, 1)]
        while (end := layers[-1].stop) < len(self):
            layers.append(slice(end, 1 + 2 * int(splits_before[end - 1])))
        return layers

    @property
    def depth(self) -> int:
        return len(self.layers) - 1

    def splits_in(self, layer: slice) -> np.ndarray:
        return layer.start + np.flatnonzero(~self.is_leaf[layer])

    def listed_levels(self, node: int) -> np.ndarray:
        """The category codes, perhaps with MISSING, that go against the node's default side."""
        ends = self.branches.level_ends
        return self.branches.levels[ends[node - 1] if node else 0 : ends[node]]

    def leaves_of(self, table: Table, threads: int) -> np.ndarray:
        from nearwood.kernels.tree.walk import find_leaves

        schema, leaves = table.schema, np.zeros(len(table), np.int32)
        places = [~schema.places[c.name] if c.is_categorical else schema.places[c.name] for c in schema.columns]
        node_places = np.array(places, np.int32).take(self.branches.columns)

        def walk(span: slice) -> None:
            numbers, codes = for_kernel(table.numbers[span]), for_kernel(table.codes[span])
            find_leaves(self.branches, node_places, self.equality, numbers, codes, leaves[span])

        run_all(walk, spans(len(table), _ROWS_PER_TASK), threads)
        return leaves

    def impurities(self, criterion: str) -> np.ndarray:
        """Each node's impurity (entropy in bits) times its share of all the weight."""
        totals, shares = self.class_weights.sum(axis=1), self.shares
        if criterion == "entropy":
            impurity = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)
        else:
            impurity = 1 - ((shares**2).sum(axis=1) if criterion == "gini" else shares.max(axis=1))
        return impurity * totals / totals[0]

    def collapsed(self, into_leaves: np.ndarray) -> "Tree":
        """The tree with each marked node made a leaf."""
        branches, splits, kept = self.branches, ~self.is_leaf & ~into_leaves, np.zeros(len(self), bool)
        kept[0] = True
        for layer in self.layers:
            lefts = branches.lefts[layer][splits[layer] & kept[layer]]
            kept[lefts] = kept[lefts + 1] = True
        splits &= kept
        level_counts = np.diff(branches.level_ends, prepend=0)
        branches = Branches(
            np.where(splits, np.cumsum(kept)[branches.lefts] - 1, 0)[kept].astype(np.int32),
            branches.columns[kept],
            branches.thresholds[kept],
            branches.default_left[kept],
            np.cumsum((level_counts * splits)[kept]),
            branches.levels[np.repeat(splits, level_counts)],
        )
        return Tree(branches, self.sizes[kept], self.class_weights[kept], self.equality)

    def cut_at(self, depth: int) -> "Tree":
        return self if depth >= self.depth else self.collapsed(np.arange(len(self)) >= self.layers[depth].start)

    def simplified(self) -> "Tree":
        """The tree without the splits below which every leaf predicts the same class. Predictions stay the same."""
        agreed = self.is_leaf.copy()
        for layer in reversed(self.layers):
            nodes = self.splits_in(layer)
            lefts = self.branches.lefts[nodes]
            agreed[nodes] = agreed[lefts] & agreed[lefts + 1] & (self.predictions[lefts] == self.predictions[lefts + 1])
        return self.collapsed(agreed)
