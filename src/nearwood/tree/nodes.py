"""A fitted tree as flat arrays. Nothing here recurses, so depth is no obstacle."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nearwood.kernels.arguments import for_kernel
from nearwood.kernels.tree.arrays import Branches
from nearwood.runtime.threads import run_all, spans
from nearwood.table.amounts import Amounts
from nearwood.table.holdout import Examples
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target

_ROWS_PER_TASK = 1 << 15
_ROWS_THAT_SHOW_A_SPREAD = 20


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are in breadth-first order, from the root at 0."""

    branches: Branches
    sizes: np.ndarray  # training rows at each node
    sums: np.ndarray  # of those rows' statistics: by class, their counts or their weights
    target: Target  # without rows
    equality: bool
    moments: np.ndarray | None = None  # for numbers, each node's mean and deviation, more exactly than `sums` give them

    @classmethod
    def of_numbers(
        cls,
        branches: Branches,
        sizes: np.ndarray,
        weights: np.ndarray,
        moments: np.ndarray,
        target: Amounts,
        equality: bool,
    ) -> "Tree":
        return cls(branches, sizes, target.sums_from(weights, *moments.T), target, equality, moments)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return self.branches.lefts == 0

    @cached_property
    def parents(self) -> np.ndarray:
        """The nth split has the nth pair of children. The root stands for its own parent."""
        return np.append(0, np.repeat(np.flatnonzero(~self.is_leaf), 2))

    @cached_property
    def predictions(self) -> np.ndarray:
        return self.target.estimate(self.sums, False).values if self.moments is None else self.moments[:, 0].copy()

    @property
    def weights(self) -> np.ndarray:
        """Of each node's training rows."""
        return self.sums[:, : self.target.slot_count].sum(axis=1)

    @cached_property
    def estimates(self) -> Prediction:
        """Each node's prediction, in detail. A few rows say little of their spread, so they take their parent's."""
        if self.moments is None:
            return self.target.estimate(self.sums, True)
        doubts = np.column_stack([self.moments[:, 1], np.zeros(len(self))])
        for layer in self.layers:
            parents = np.repeat(self.splits_in(layer), 2)
            children = layer.stop + np.arange(len(parents))
            is_small = self.sizes[children] < _ROWS_THAT_SHOW_A_SPREAD
            doubts[children[is_small]] = doubts[parents[is_small]]
        return Prediction(self.predictions, None, doubts)

    @property
    def shares(self) -> np.ndarray:
        """Nodes by classes."""
        assert self.estimates.probabilities is not None
        return self.estimates.probabilities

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

    def losses_by_depth(self, sums: np.ndarray, target: Target) -> np.ndarray:
        """At depth 0, 1, ...: the loss of the rows whose statistics add up to `sums` at each node."""
        losses, starts = target.losses_of_sums(sums, self.predictions), [layer.start for layer in self.layers]
        return np.add.reduceat(losses * ~self.is_leaf, starts) + np.cumsum(
            np.add.reduceat(losses * self.is_leaf, starts)
        )

    def sums_of(self, rows: Examples, weights: np.ndarray | None, threads: int) -> np.ndarray:
        """Like `sums`, for other rows with these `weights`."""
        sums = rows.target.unweighted.sums(self.leaves_of(rows.table, threads).astype(np.int64), len(self), weights)
        for layer in reversed(self.layers):
            nodes = self.splits_in(layer)
            lefts = self.branches.lefts[nodes]
            sums[nodes] = sums[lefts] + sums[lefts + 1]
        return sums

    def impurities(self, criterion: str) -> np.ndarray:
        """Each node's impurity (entropy in bits, or variance) times its share of all the weight."""
        if self.moments is not None:
            impurity = self.moments[:, 1] ** 2
        elif criterion == "entropy":
            impurity = -(self.shares * np.log2(np.where(self.shares > 0, self.shares, 1))).sum(axis=1)
        else:
            impurity = 1 - ((self.shares**2).sum(axis=1) if criterion == "gini" else self.shares.max(axis=1))
        return impurity * self.weights / self.weights[0]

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
        moments = None if self.moments is None else self.moments[kept]
        return Tree(branches, self.sizes[kept], self.sums[kept], self.target, self.equality, moments)

    def cut_at(self, depth: int) -> "Tree":
        return self if depth >= self.depth else self.collapsed(np.arange(len(self)) >= self.layers[depth].start)

    def simplified(self) -> "Tree":
        """The tree without the splits below which every leaf predicts the same. Predictions stay the same."""
        agreed = self.is_leaf.copy()
        for layer in reversed(self.layers):
            nodes = self.splits_in(layer)
            lefts = self.branches.lefts[nodes]
            agreed[nodes] = agreed[lefts] & agreed[lefts + 1] & (self.predictions[lefts] == self.predictions[lefts + 1])
        return self.collapsed(agreed)
