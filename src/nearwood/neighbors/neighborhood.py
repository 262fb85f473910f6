"""What a search finds, and how such results are narrowed and merged."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nearwood.kernels.neighbors.layout import NO_ROW
from nearwood.table.target import Target


class Neighbors(NamedTuple):
    """For each query, its k nearest training rows in order of (distance, row number)."""

    distances: np.ndarray  # float64, queries by k
    rows: np.ndarray  # int64, queries by k
    target: Target  # of those rows
    unlisted: np.ndarray  # `Target.tallies` of the other rows at exactly the k-th distance

    @classmethod
    def none_yet(cls, queries: int, k: int, target: Target) -> "Neighbors":
        """Places for the results of several searches to `put`. Empty ones are infinitely far."""
        places = target.mapped(lambda array: np.zeros((queries, k), array.dtype))
        unlisted = np.zeros((queries, target.tally_width), np.int64)
        return cls(np.full((queries, k), np.inf), np.full((queries, k), NO_ROW), places, unlisted)

    @property
    def k(self) -> int:
        return self.distances.shape[1]

    def mapped(self, change: Callable[..., np.ndarray], unlisted: np.ndarray, *others: "Neighbors") -> "Neighbors":
        """With `change` applied to each array of queries by k, and to its like in the `others`."""
        distances, rows, targets, _ = zip(self, *others, strict=True)
        return Neighbors(change(*distances), change(*rows), self.target.mapped(change, *targets[1:]), unlisted)

    def take(self, queries: slice | np.ndarray) -> "Neighbors":
        return self.mapped(lambda array: array[queries], self.unlisted[queries])

    def put(self, queries: np.ndarray, found: "Neighbors") -> None:
        def assign(whole: np.ndarray, part: np.ndarray) -> np.ndarray:
            whole[queries] = part
            return whole

        self.mapped(assign, assign(self.unlisted, found.unlisted), found)

    def reordered(self, order: np.ndarray) -> "Neighbors":
        return self.mapped(lambda array: np.take_along_axis(array, order, 1), self.unlisted)

    def in_order_of_value(self) -> "Neighbors":
        """Equally distant rows by value and weight, so that a sum of floats over them does not depend on row order."""
        if not self.target.limb_count:
            return self
        if not len(queries := np.flatnonzero((self.distances[:, 1:] == self.distances[:, :-1]).any(axis=1))):
            return self
        tied, whole = self.take(queries), self.mapped(np.array, self.unlisted.copy())
        keys = [key for key in (tied.target.weights, tied.target.values, tied.distances) if key is not None]
        whole.put(queries, tied.reordered(np.lexsort(keys)))
        return whole

    def nearest(self, k: int) -> "Neighbors":
        """What a search for a smaller k would have found."""
        if k == self.k:
            return self
        tied = self.distances[:, k:] == self.distances[:, k - 1 : k]
        return self.mapped(lambda array: array[:, :k], self.target[:, k:].tallies(tied) + self.unlisted * tied[:, -1:])

    def without_copies(self, is_copy: np.ndarray, copies: Target, distances: np.ndarray) -> "Neighbors":
        """Leave out each query's own `copies`, which lie at these `distances`. `is_copy` marks the listed ones."""
        last = self.distances[:, -1:]
        unlisted_copies = (copies.tallies() - self.target.tallies(is_copy)) * (last == distances[:, None])
        others = self.reordered(np.argsort(is_copy, axis=1, kind="stable"))
        k, edge = self.k - copies.shape[1], others.distances[:, -copies.shape[1] - 1, None]
        is_tied = (others.distances[:, k:] == edge) & ~np.sort(is_copy, axis=1)[:, k:]
        unlisted = others.target[:, k:].tallies(is_tied) + (self.unlisted - unlisted_copies) * (last == edge)
        return others.mapped(lambda array: array[:, :k], unlisted)


# Takes some of the queries' numbers and their neighbours. Calls come from several threads, in any order.
Receiver = Callable[[np.ndarray, Neighbors], None]
# The same from the engine, which gives distances, rows and unlisted ties.
Delivery = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray], None]


def stacked(parts: Sequence[Neighbors]) -> Neighbors:
    """The results for one batch of queries after another."""
    return parts[0].mapped(
        lambda *arrays: np.concatenate(arrays), np.concatenate([p.unlisted for p in parts]), *parts[1:]
    )


def merged(parts: Sequence[Neighbors], k: int) -> Neighbors:
    """The result of one search over disjoint sets of rows. Each part lists k of its rows, or all that it has."""
    every = parts[0].mapped(lambda *arrays: np.hstack(arrays), np.zeros_like(parts[0].unlisted), *parts[1:])
    found = every.reordered(np.lexsort((every.rows, every.distances))).nearest(min(k, every.k))
    for part in parts:
        found.unlisted[:] += part.unlisted * (part.distances[:, -1:] == found.distances[:, -1:])
    return found
