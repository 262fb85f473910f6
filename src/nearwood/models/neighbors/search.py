"""Exact search over a set of training rows, by whichever path suits the job."""

from functools import partial
from typing import Any

import numpy as np

from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.kernels.budget import plain_budget
from nearwood.kernels.neighbors.layout import Index
from nearwood.models.neighbors.distance import Distance, Points
from nearwood.models.neighbors.found import Neighbors, Receiver
from nearwood.models.neighbors.plain_search import plain_search
from nearwood.runtime.errors import RowError
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans

# Partitioning costs about as much as scanning this many columns of every leaf. A lone query counts as several.
_COLUMNS_WORTH_A_PARTITION = 9000
_QUERIES_PER_CALL = 8
_BATCH_CELLS = 1 << 22


class Searcher:
    """The index is built when the queries so far justify it. Threads that race to build it only waste time."""

    def __init__(self, distance: Distance, points: Points, labels: Labels) -> None:
        self.distance = distance
        self.points = points
        self.labels = labels
        self._indexes: dict[bool, Index | None] = {}
        self._queries_seen = 0

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[Any, ...]:
        return Searcher, (self.distance, self.points, self.labels)

    def search(self, queries: Table, k: int, threads: int, receive: Receiver) -> None:
        """Find each query's k nearest rows, a batch at a time, so that memory does not grow with the queries."""
        width, classes = len(queries.schema.columns), len(self.labels.classes)
        index = None
        if not plain_budget.affords(len(queries) * len(self), width):
            index = self._index_for(len(queries), threads)

        def deliver(start: int, at: np.ndarray, found: Neighbors) -> None:
            if (worst := found.distances[:, -1]).max() == np.inf:
                problem = " is too far from the training rows for a float64; scale its values down"
                raise RowError(start + at[worst.argmax()], problem)
            receive(start + at, found)
            progress.advance(len(at))

        with Progress("Finding neighbours", len(queries)) as progress:
            for span in spans(len(queries), _BATCH_CELLS // (width + 4)):
                points, deliver_batch = self.distance.points(queries[span]), partial(deliver, span.start)
                if index is None:
                    plain_search(self.distance, self.points, self.labels, points, k, threads, deliver_batch)
                else:
                    from nearwood.models.neighbors.index_search import search_index

                    search_index(index, points, k, classes, threads, deliver_batch)

    def _index_for(self, queries: int, threads: int) -> Index | None:
        self._queries_seen += queries + _QUERIES_PER_CALL
        width = self.points.numbers.shape[1] + self.points.codes.shape[1]
        partition, indexes = self._queries_seen * (max(width, 20) + 10) >= _COLUMNS_WORTH_A_PARTITION, self._indexes
        if partition not in indexes:
            from nearwood.models.neighbors.index import build_index

            indexes = self._indexes = {}  # the unpartitioned index goes first, to save memory
            indexes[partition] = build_index(self.distance, self.points, self.labels.codes, partition, threads)
        return indexes[partition]

    def neighbors(self, queries: Table, k: int, threads: int) -> Neighbors:
        """All of a search's results at once."""
        shape = (len(queries), k)
        unlisted = np.empty((len(queries), len(self.labels.classes)), np.int32)
        found = Neighbors(np.empty(shape), np.empty(shape, np.int64), np.empty(shape, np.int32), unlisted)

        def keep(at: np.ndarray, batch: Neighbors) -> None:
            for whole, part in zip(found, batch, strict=True):
                whole[at] = part

        self.search(queries, k, threads, keep)
        return found
