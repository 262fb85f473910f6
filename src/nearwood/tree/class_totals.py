"""Each node's weight in each class, stored only where it is not 0, so that many classes cost little."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np


class ClassTotals(NamedTuple):
    cells: np.ndarray  # int64, ascending: the node times the number of classes, plus the class
    weights: np.ndarray  # positive
    classes: int

    @classmethod
    def of(cls, dense: np.ndarray, first_node: int = 0) -> Self:
        flat, classes = dense.ravel(), dense.shape[1]
        (cells,) = flat.nonzero()
        return cls(cells + first_node * classes, flat[cells], classes)

    @classmethod
    def joined(cls, parts: Sequence["ClassTotals"]) -> Self:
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
