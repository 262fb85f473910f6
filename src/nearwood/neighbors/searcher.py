"""Exact search over a set of training rows, by whichever path suits the job."""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np

from nearwood.kernels import for_kernel
from nearwood.kernels.budget import plain_budget
from nearwood.kernels.neighbors.layout import Index
from nearwood.neighbors.distance import Distance, Points, Space
from nearwood.neighbors.neighborhood import Delivery, Neighbors, Receiver, merged
from nearwood.runtime.errors import RowError
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, spans, thread_count
from nearwood.table.holdout import Examples
from nearwood.table.table import Table, are_finite
from nearwood.table.target import Target

# Partitioning costs about as much as scanning this many columns of every leaf. A lone query counts as several.
_COLUMNS_WORTH_A_PARTITION = 9000
_QUERIES_PER_CALL = 8
_BATCH_CELLS = 1 << 22
_PAIRS_AT_ONCE = 1 << 16
_BLOCK_CELLS = 1 << 19
_FEW_QUERIES = 64
_TERMS_WORTH_THREADS = 1 << 18


class Searcher(ABC):
    """Training rows, here or on a cluster, that can be searched."""

    space: Space
    target: Target  # at least without rows

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def search(self, queries: Table, k: int, n_jobs: int | None, receive: Receiver) -> None:
        """Find each query's k nearest rows, a batch at a time, so that memory does not grow with the queries."""

    @abstractmethod
    def examples(self, rows: slice | np.ndarray = slice(None)) -> Examples:
        """Training rows as they were given, gaps included."""

    @abstractmethod
    def points_of(self, rows: np.ndarray, threads: int) -> tuple[Points, np.ndarray]:
        """Training rows as they are searched, at least these, and where each of these is among them."""

    def to_hold_out(self, threads: int) -> tuple[Examples, "Searcher"]:
        """The rows to leave out one at a time, and a searcher of just those."""
        return self.examples(), self

    def neighbors(self, queries: Table, k: int, threads: int) -> Neighbors:
        """All of a search's results at once."""
        found = Neighbors.none_yet(len(queries), k, self.target)
        self.search(queries, k, threads, found.put)
        return found


class RemoteExamples(Examples, ABC):
    """Rows that are searched where they lie."""

    @abstractmethod
    def searcher(self, space: Space) -> Searcher: ...


def searcher_for(examples: Examples, space: Space, threads: int) -> Searcher:
    if isinstance(examples, RemoteExamples):
        return examples.searcher(space)
    table, target = examples.table, examples.target.mapped(np.array)
    if table.is_frozen or space is not space.distance:
        return LocalSearcher(space, table.owned(), target)
    points, gaps = space.distance.points_and_gaps(table, threads)
    return LocalSearcher(space, Table(table.schema, *points), target, gaps, points)


class LocalSearcher(Searcher):
    """It owns its arrays. The index is built when the queries so far justify it; threads that race only waste time."""

    def __init__(
        self, space: Space, table: Table, target: Target, gaps: np.ndarray | None = None, points: Points | None = None
    ) -> None:
        """To save memory, `table` may be the `points`, with a packed bit in `gaps` for each number filled in."""
        self.space, self.target, self._rows, self._points = space, target, (table, gaps), points
        self._indexes: dict[bool, Index | None] = {}
        self._queries_seen = 0

    def __len__(self) -> int:
        return len(self.target)

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalSearcher, (self.space, self._rows[0], self.target, self._rows[1])

    def examples(self, rows: slice | np.ndarray = slice(None)) -> Examples:
        whole, gaps = self._rows
        table = whole[rows]
        if gaps is not None:
            is_gap = np.unpackbits(gaps[rows], axis=1, count=table.numbers.shape[1])
            table = Table(table.schema, np.where(is_gap, np.nan, table.numbers), table.codes)
        return Examples(table, self.target[rows])

    def points(self, threads: int) -> Points:
        if self._points is None:
            table, gaps = self._rows
            encoded = self.space.encoded(table, threads)
            if encoded.numbers.flags.carray and are_finite(encoded.numbers, threads):
                points, filled = Points(encoded.numbers, for_kernel(encoded.codes)), None
            else:
                points, filled = self.space.distance.points_and_gaps(encoded, threads, narrow=False)
            if self.space is self.space.distance:
                self._rows = Table(table.schema, *points), filled if gaps is None else gaps
            self._points = points
        return self._points

    def points_of(self, rows: np.ndarray, threads: int) -> tuple[Points, np.ndarray]:
        return self.points(threads), rows

    def search(self, queries: Table, k: int, n_jobs: int | None, receive: Receiver) -> None:
        distance, index, count = self.space.distance, None, len(queries)
        width, pairs = len(distance.scales) + len(distance.mismatches), count * len(self)
        # Counting the cores would be a good part of a job that is too small to share.
        is_small = pairs * width < _TERMS_WORTH_THREADS or (count == 1 and self._indexes.get(True) is not None)
        threads = 1 if is_small and n_jobs is None else thread_count(n_jobs)
        if not plain_budget.affords(pairs, width):
            index = self._index_for(count, width, threads)

        def deliver(
            start: int, at: np.ndarray, distances: np.ndarray, nearest: np.ndarray, unlisted: np.ndarray
        ) -> None:
            if distances[worst := distances[:, -1].argmax(), -1] == np.inf:
                problem = " is too far from the training rows for a float64; scale its values down"
                raise RowError(start + at[worst], problem)
            # Every row is in range by now, and NumPy gathers three times as fast in this mode.
            target = self.target.mapped(lambda own: own.take(nearest, mode="wrap"))
            receive(start + at if start else at, Neighbors(distances, nearest, target, unlisted))
            progress.advance(len(at))

        with Progress("Finding neighbours", count) as progress:
            for span in spans(count, size := _BATCH_CELLS // (width + 4)):
                points = distance.points(self.space.encoded(queries if count <= size else queries[span], threads))
                if index is None:
                    self._search_plainly(points, k, threads, partial(deliver, span.start))
                else:
                    from nearwood.neighbors.index import search_index

                    search_index(index, points, k, self.target.tally_width, threads, partial(deliver, span.start))

    def _search_plainly(self, queries: Points, k: int, threads: int, deliver: Delivery) -> None:
        """For a few queries, a large table is taken a block at a time: copying it whole would take longer."""
        distance, count = self.space.distance, len(queries.numbers)
        blocks = spans(len(self), max(k, _BLOCK_CELLS // (queries.numbers.shape[1] + queries.codes.shape[1])))
        if count > _FEW_QUERIES or len(blocks) < 3:
            plain_search(distance, self.points(threads), self.target, queries, k, threads, deliver)
            return
        known = self._points if self.space is distance else self.points(threads)

        def search(block: slice) -> Neighbors:
            rows, target = (
                distance.points(self._rows[0][block]) if known is None else known.take(block),
                self.target[block],
            )
            found = Neighbors.none_yet(count, min(k, len(target)), target)

            def keep(at: np.ndarray, distances: np.ndarray, nearest: np.ndarray, unlisted: np.ndarray) -> None:
                found.put(at, Neighbors(distances, nearest + block.start, target[nearest], unlisted))

            plain_search(distance, rows, target, queries, found.k, 1, keep)
            return found

        found = merged(run_all(search, blocks, threads), k)
        deliver(np.arange(count), found.distances, found.rows, found.unlisted)

    def _index_for(self, queries: int, width: int, threads: int) -> Index | None:
        self._queries_seen += queries + _QUERIES_PER_CALL
        partition, indexes = self._queries_seen * (max(width, 20) + 10) >= _COLUMNS_WORTH_A_PARTITION, self._indexes
        if partition not in indexes:
            from nearwood.neighbors.index import build_index

            indexes = self._indexes = {}  # the unpartitioned index goes first, to save memory
            indexes[partition] = build_index(self.space.distance, self.points(threads), self.target, partition, threads)
        return indexes[partition]


def plain_search(
    distance: Distance, rows: Points, target: Target, queries: Points, k: int, threads: int, deliver: Delivery
) -> None:
    """The search written out in NumPy, for jobs too small to be worth loading Numba."""
    columns = Points(np.asfortranarray(rows.numbers), np.asfortranarray(rows.codes))

    def search(span: slice) -> None:
        distances = distance.between(columns, Points(queries.numbers[span, None], queries.codes[span, None]))
        distances[np.isnan(distances)] = np.inf
        kth = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
        query, row = np.divmod(np.flatnonzero(distances <= kth), len(target))
        # The sort is stable, so equally distant rows stay in row order.
        row = row[np.lexsort((distances[query, row], query))]
        listed = np.arange(len(query)) - np.searchsorted(query, query) < k
        nearest, unlisted = row[listed].reshape(-1, k), target[row[~listed]].tallies_of(query[~listed], len(kth))
        deliver(np.arange(span.start, span.stop), np.take_along_axis(distances, nearest, 1), nearest, unlisted)

    run_all(search, spans(len(queries.numbers), _PAIRS_AT_ONCE // len(target)), threads)
