"""A fitted tree as flat arrays. Nothing here recurses, so depth is no obstacle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearwood.kernels import for_kernel
from nearwood.kernels.tree.arrays import Branches
from nearwood.runtime.threads import run_all, spans
from nearwood.table.holdout import Examples
from nearwood.table.scores import LOG_LOSS, Score, log_losses
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target

_ROWS_PER_TASK = 1 << 15
_CELLS_AT_ONCE = 1 << 20
_ROWS_THAT_SHOW_A_SPREAD = 20


class ClassTotals(NamedTuple):
    """Each node's weight in each class, stored only where it is not 0, so that many classes cost little."""

    cells: np.ndarray  # int64, ascending: the node times the number of classes, plus the class
    weights: np.ndarray  # positive
    classes: int

    @classmethod
    def of(cls, dense: np.ndarray, first_node: int = 0) -> Self:
        flat, classes = dense.ravel(), dense.shape[1]
        (cells,) = flat.nonzero()
        return cls(cells + first_node * classes, flat[cells], classes)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        cells, weights, classes = zip(*parts, strict=True)
        return cls(np.concatenate(cells), np.concatenate(weights), classes[0])

    @property
    def nodes(self) -> np.ndarray:
        """The node of each stored weight."""
        return self.cells // self.classes

    def by_node(self, combine: np.ufunc, values: np.ndarray | None = None) -> np.ndarray:
        """Combining each node's weights, or `values` that stand in their places."""
        starts = np.flatnonzero(np.diff(self.nodes, prepend=-1))
        return combine.reduceat(self.weights if values is None else values, starts)

    def impurities(self, criterion: str) -> np.ndarray:
        """Entropy is in bits."""
        shares = self.weights / self.by_node(np.add)[self.nodes]
        if criterion == "entropy":
            return -self.by_node(np.add, shares * np.log2(np.maximum(shares, 1e-300)))
        return 1 - (self.by_node(np.add, shares**2) if criterion == "gini" else self.by_node(np.maximum, shares))

    def dense(self, nodes: np.ndarray) -> np.ndarray:
        """Those nodes by classes."""
        starts, ends = self.cells.searchsorted([nodes * np.int64(self.classes), (nodes + 1) * np.int64(self.classes)])
        rows = np.repeat(np.arange(len(nodes)), ends - starts)
        stored = np.arange(len(rows)) + (ends - np.cumsum(ends - starts))[rows]
        found = np.zeros((len(nodes), self.classes))
        found[rows, self.cells[stored] % self.classes] = self.weights[stored]
        return found

    def at(self, nodes: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The weight of each node in the class beside it. A class that training lacked has none."""
        cells = nodes * np.int64(self.classes) + classes
        stored = np.minimum(self.cells.searchsorted(cells), len(self.cells) - 1)
        return self.weights[stored] * ((self.cells[stored] == cells) & (classes < self.classes))

    def among(self, kept: np.ndarray) -> "ClassTotals":
        """Of the marked nodes, numbered afresh."""
        nodes, classes = np.divmod(self.cells[stored := kept[self.nodes]], self.classes)
        return ClassTotals((np.cumsum(kept) - 1)[nodes] * self.classes + classes, self.weights[stored], self.classes)

    def is_sound(self, nodes: int) -> bool:
        are_weights = ((self.weights > 0) & (self.weights < 1e300)).all() and (np.diff(self.cells) > 0).all()
        return bool(are_weights and np.array_equal(np.unique(self.nodes), np.arange(nodes)))


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are in breadth-first order, from the root at 0."""

    branches: Branches
    sizes: np.ndarray  # training rows at each node
    totals: ClassTotals  # of those rows' weights, class weights included; numbers are all of one class
    target: Target  # without rows
    equality: bool
    moments: np.ndarray | None = None  # for numbers, each node's mean and deviation
    class_weights: np.ndarray | None = None
    turns: np.ndarray | None = None  # if it was grown best first, when each node was split, from 0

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
        if self.moments is not None:
            return self.moments[:, 0].copy()
        parts = (np.arange(span.start, span.stop) for span in spans(len(self), _CELLS_AT_ONCE // self.totals.classes))
        return np.concatenate([self.target.estimate(self.totals.dense(nodes), False).values for nodes in parts])

    @cached_property
    def weights(self) -> np.ndarray:
        """Of each node's training rows."""
        return self.totals.by_node(np.add)

    def counts(self, nodes: np.ndarray) -> np.ndarray:
        """Those nodes by classes: their training rows as they really were, without the class weights."""
        totals = self.totals.dense(nodes)
        if self.class_weights is None:
            return totals
        counts = totals / np.where(self.class_weights > 0, self.class_weights, 1)
        return np.where(np.abs(counts - counts.round()) < 1e-6 * counts, counts.round(), counts)

    def estimates(self, nodes: np.ndarray) -> Prediction:
        """Those nodes' predictions, in detail."""
        if self.moments is not None:
            return Prediction(self.predictions[nodes], None, self._difficulties[nodes])
        if len(nodes) > len(self):
            return self.estimates(np.arange(len(self))).take(nodes)
        return self.target.estimate(self.totals.dense(nodes), True)

    @cached_property
    def _difficulties(self) -> np.ndarray:
        """A few rows say little of their spread, so they take their parent's."""
        assert self.moments is not None
        difficulties = np.column_stack([self.moments[:, 1], np.zeros(len(self))])
        for layer in self.layers[1:]:
            small = layer.start + np.flatnonzero(self.sizes[layer] < _ROWS_THAT_SHOW_A_SPREAD)
            difficulties[small] = difficulties[self.parents[small]]
        return difficulties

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

    def training_losses(self) -> np.ndarray:
        """Each node's mistakes or squared error, on its own training rows."""
        if self.moments is not None:
            return self.weights * self.moments[:, 1] ** 2
        return self.weights - self.totals.at(np.arange(len(self)), self.predictions)

    def losses(self, rows: Examples, weights: np.ndarray, score: Score, threads: int) -> np.ndarray:
        """Each node's summed loss on those of the rows that pass through it."""
        totals, nodes, truth = np.zeros(len(self)), self.leaves_of(rows.table, threads), rows.target.unweighted
        while len(nodes):
            if score == LOG_LOSS:
                own = log_losses(self.totals.at(nodes, truth.values) / self.weights[nodes])
            else:
                own = score.losses(truth, Prediction(self.predictions[nodes]))
            np.add.at(totals, nodes, own * weights)
            below = np.flatnonzero(nodes)
            nodes, truth, weights = self.parents[nodes[below]], truth[below], weights[below]
        return totals

    def by_depth(self, losses: np.ndarray) -> np.ndarray:
        """From each node's loss, the whole tree's if it is cut at depth 0, 1, ..."""
        starts = [layer.start for layer in self.layers]
        return np.add.reduceat(losses * ~self.is_leaf, starts) + np.cumsum(
            np.add.reduceat(losses * self.is_leaf, starts)
        )

    def by_leaves(self, losses: np.ndarray) -> np.ndarray:
        """From each node's loss, the whole tree's if its growth had stopped at 1, 2, ... leaves."""
        assert self.turns is not None
        nodes = (splits := np.flatnonzero(~self.is_leaf))[np.argsort(self.turns[splits])]
        lefts = self.branches.lefts[nodes]
        return np.maximum(np.cumsum(np.append(losses[0], losses[lefts] + losses[lefts + 1] - losses[nodes])), 0)

    def impurities(self, criterion: str) -> np.ndarray:
        """Each node's impurity (entropy in bits, or variance) times its share of all the weight."""
        impurity = self.totals.impurities(criterion) if self.moments is None else self.moments[:, 1] ** 2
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
        moments, turns = (None if each is None else each[kept] for each in (self.moments, self.turns))
        totals = self.totals.among(kept)
        return replace(self, branches=branches, sizes=self.sizes[kept], totals=totals, moments=moments, turns=turns)

    def cut_at(self, depth: int) -> "Tree":
        return self if depth >= self.depth else self.collapsed(np.arange(len(self)) >= self.layers[depth].start)

    def cut_to(self, leaves: int) -> "Tree":
        assert self.turns is not None
        return self.collapsed(self.turns >= leaves - 1)
