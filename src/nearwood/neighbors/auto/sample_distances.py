"""Distances between all pairs of a sample's rows, in float32, for learning only."""

from typing import NamedTuple, Self

import numpy as np

from nearwood.neighbors.neighborhood import Neighbors
from nearwood.runtime.threads import spans
from nearwood.table.target import Labels

# Queries are measured in batches of this many. The kernels take coordinates and queries four at a time.
BATCH = 32
# Up to this many cells NumPy is done before Numba has loaded. Size alone decides, since the two round differently.
_MOST_PLAIN_CELLS = 14_000


class Pairs(NamedTuple):
    """A sample's rows, and the same rows as queries, which may be placed as if their labels were unknown."""

    rows: np.ndarray  # coordinates by rows
    queries: np.ndarray  # rows by coordinates
    caps: np.ndarray  # the largest term of each coordinate: 1 for category codes

    @classmethod
    def of(cls, rows: np.ndarray, queries: np.ndarray, are_codes: np.ndarray) -> Self:
        """Both arrays are rows by coordinates."""
        spare = -len(are_codes) % 4
        rows, queries = (np.pad(array.astype(np.float32), ((0, 0), (0, spare))) for array in (rows, queries))
        caps = np.pad(np.where(are_codes, 1, np.inf), (0, spare)).astype(np.float32)
        return cls(np.ascontiguousarray(rows.T), np.ascontiguousarray(queries), caps)

    def batch(self, queries: np.ndarray) -> "Batch":
        own = self.queries[queries]
        if self.rows.size > _MOST_PLAIN_CELLS:
            return Batch(self, queries, own, None)
        terms = self.rows[:, None] - own.T[:, :, None]
        np.abs(terms, out=terms)
        for at in np.flatnonzero(self.caps == 1).tolist():
            np.minimum(terms[at], 1, out=terms[at])
        return Batch(self, queries, own, terms.reshape(len(terms), -1))

    def neighbors(self, queries: np.ndarray, weights: np.ndarray, labels: Labels, k: int) -> Neighbors:
        """Each query's k nearest other rows. Of equally distant rows, the earlier are taken."""
        distances, rows = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        for span in spans(len(queries), BATCH):
            # Floats that are not negative sort as their bits do, so one integer holds a distance and its row.
            keys = self.batch(queries[span]).distances(weights).view(np.int32).astype(np.int64) << 32
            keys |= np.arange(len(labels))
            keys.partition(k - 1, axis=1)
            nearest = np.sort(keys[:, :k], axis=1)
            distances[span], rows[span] = (nearest >> 32).astype(np.int32).view(np.float32), nearest & 0xFFFFFFFF
        return Neighbors(distances, rows, labels[rows], np.zeros((len(queries), labels.tally_width), np.int64))


class Batch(NamedTuple):
    pairs: Pairs
    queries: np.ndarray  # row numbers
    own: np.ndarray  # queries by coordinates
    terms: np.ndarray | None  # coordinates by pairs, where NumPy does the work

    def distances(self, weights: np.ndarray) -> np.ndarray:
        """Queries by rows. A query is too far from its own row for that to count."""
        rows, _, caps = self.pairs
        padded = np.zeros(len(caps), np.float32)
        padded[: len(weights)] = weights
        if self.terms is not None:
            distances = (padded @ self.terms).reshape(len(self.own), -1)
        else:
            from nearwood.kernels.learning.pairs import add_distances

            distances = np.zeros((len(self.own), rows.shape[1]), np.float32)
            add_distances(rows, self.own, caps, padded, distances)
        distances[np.arange(len(self.own)), self.queries] = 1e30
        return distances

    def pulled_terms(self, pulls: np.ndarray) -> np.ndarray:
        """For each coordinate, padding included, the sum over pairs of its term times the pair's pull."""
        if self.terms is not None:
            return self.terms @ pulls.ravel()
        from nearwood.kernels.learning.pairs import add_pulled_terms

        totals = np.zeros_like(self.pairs.rows)
        add_pulled_terms(self.pairs.rows, self.own, self.pairs.caps, pulls, totals)
        return totals.sum(axis=1)
