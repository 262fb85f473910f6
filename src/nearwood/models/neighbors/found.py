"""What a search finds, and how such results are narrowed and merged."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class Neighbors(NamedTuple):
    """For each query, its k nearest training rows in order of (distance, row number)."""

    distances: np.ndarray  # float64, queries by k
    rows: np.ndarray  # int64, queries by k
    labels: np.ndarray  # int32, queries by k
    unlisted: np.ndarray  # int32, queries by classes: the other rows at exactly the k-th distance

    @property
    def k(self) -> int:
        return self.distances.shape[1]

    def take(self, queries: slice | np.ndarray) -> "Neighbors":
        return Neighbors(*(array[queries] for array in self))

    def nearest(self, k: int) -> "Neighbors":
        """What a search for a smaller k would have found."""
        if k == self.k:
            return self
        tied = self.distances[:, k:] == self.distances[:, k - 1 : k]
        unlisted = class_totals(self.labels[:, k:], tied, self.unlisted.shape[1]) + self.unlisted * tied[:, -1:]
        return Neighbors(self.distances[:, :k], self.rows[:, :k], self.labels[:, :k], unlisted.astype(np.int32))

    def without_copies(self, is_copy: np.ndarray, copies: int, labels: np.ndarray) -> "Neighbors":
        """Leave out each query's own `copies` rows, which lie at distance 0 and have the query's label.

        `is_copy` marks those that are listed. Any others are among the unlisted ties.
        """
        k, classes = self.k - copies, self.unlisted.shape[1]
        order = np.argsort(is_copy, axis=1, kind="stable")
        distances, rows, listed_labels, is_copy = (np.take_along_axis(a, order, 1) for a in (*self[:3], is_copy))
        unlisted = self.unlisted + class_totals(listed_labels[:, k:], ~is_copy[:, k:], classes).astype(np.int32)
        unlisted[np.arange(len(labels)), labels] -= copies - is_copy.sum(axis=1, dtype=np.int32)
        return Neighbors(distances[:, :k], rows[:, :k], listed_labels[:, :k], unlisted)


# Takes some of the queries' numbers and their neighbours. Calls come from several threads, in any order.
Receiver = Callable[[np.ndarray, Neighbors], None]


def merged(parts: Sequence[Neighbors], k: int) -> Neighbors:
    """The result of one search over disjoint sets of rows. Each part lists k of its rows, or all that it has."""
    distances, rows, labels = (np.concatenate([part[field] for part in parts], axis=1) for field in range(3))
    order = np.lexsort((rows, distances))
    distances, rows, labels = (np.take_along_axis(array, order, 1) for array in (distances, rows, labels))
    found = Neighbors(distances, rows, labels, np.zeros_like(parts[0].unlisted)).nearest(min(k, order.shape[1]))
    for part in parts:
        found.unlisted[:] += part.unlisted * (part.distances[:, -1:] == found.distances[:, -1:])
    return found


def class_totals(labels: np.ndarray, amounts: np.ndarray | None, classes: int) -> np.ndarray:
    """Queries by classes: each query's amounts (1 where None) added up by label, in order."""
    cells = labels + np.arange(0, len(labels) * classes, classes)[:, None]
    totals = np.bincount(cells.ravel(), None if amounts is None else amounts.ravel(), len(labels) * classes)
    return totals.reshape(len(labels), classes).astype(np.float64, copy=False)
