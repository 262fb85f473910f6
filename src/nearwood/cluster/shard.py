"""A run of consecutive training rows, as a worker holds it."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
from dask.sizeof import sizeof

from nearwood.neighbors.distance import Points, Space
from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.searcher import LocalSearcher
from nearwood.table.holdout import Examples
from nearwood.table.table import Table
from nearwood.table.target import Target

# A part's rows, or a function that reads them from its file.
Part = Examples | Callable[[], Examples]


class NamedSpace(NamedTuple):
    """A space with a unique name. Pickling loses object identity, so a shard caches its index by the name."""

    name: str
    space: Space
    target: Target  # without rows, and with the extent of the whole table


@sizeof.register(Examples)
def _examples_bytes(examples: Examples) -> int:
    return sizeof(examples.table) + examples.target.values.nbytes


@sizeof.register(Table)
def _table_bytes(table: Table) -> int:
    return table.numbers.nbytes + table.codes.nbytes


def block_of(part: Part, rows: slice | np.ndarray = slice(None)) -> Examples:
    block = part if isinstance(part, Examples) else part()
    if isinstance(rows, slice) and len(chosen := range(len(block))[rows]) < len(block):
        rows = np.arange(chosen.start, chosen.stop)  # a view would keep the whole part in memory
    return block.subset(rows)


class Allowance(NamedTuple):
    """What a shard may use of its worker."""

    threads: int
    kept_rows: int  # how many rows may stay in memory between passes; the others are read again for each
    takes_turns: bool  # whether the worker must evict its other shards while this one is searched
    weight: int  # the bytes that Dask counts for it


# A worker serves one shard at a time, with all its threads, so that shards can be few and large.
_worker_lock = threading.Lock()
_shards: WeakSet["Shard"] = WeakSet()


class Shard:
    """Reads its rows when first asked, and builds its index when first searched.

    It pickles without its cached rows and index. So when Dask spills or moves a shard of files, nothing large is
    written or sent, and the rows are read again on next use.
    """

    def __init__(self, parts: list[Part], spans: list[slice], start: int, allowance: Allowance) -> None:
        self._parts = parts
        self._spans = spans
        self.start = start
        self.allowance = allowance
        self._kept: dict[int, Examples] = {}
        self._searcher: tuple[str, LocalSearcher] | None = None

    def __len__(self) -> int:
        return sum(span.stop - span.start for span in self._spans)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self._parts, self._spans, self.start, self.allowance)

    def __sizeof__(self) -> int:
        return self.allowance.weight

    def over_blocks(self, function: Callable[[int, Examples], Any]) -> list[Any]:
        """`function(number of its first row, block)` for the rows as they were given, gaps included."""
        results, done = [], 0
        with _worker_lock:
            _shards.add(self)
            if self.allowance.takes_turns:
                for shard in _shards:
                    shard._searcher = None
            for at, (part, span) in enumerate(zip(self._parts, self._spans, strict=True)):
                block = self._kept.get(at) or block_of(part, span)
                results.append(function(self.start + done, block))
                done += len(block.table)
                if done <= self.allowance.kept_rows and self._searcher is None:
                    self._kept[at] = block
        return results

    def neighbors(self, named: NamedSpace, queries: Table, k: int) -> Neighbors:
        """Each query's k nearest rows here, or all of them, by their numbers in the whole table."""
        with _worker_lock:
            found = self._searcher_in(named).neighbors(queries, min(k, len(self)), self.allowance.threads)
        found.rows[:] += self.start
        return found

    def points(self, named: NamedSpace, rows: np.ndarray) -> Points:
        """The points of the `rows` that this shard holds. `rows` are numbered in the whole table."""
        own = rows[(rows >= self.start) & (rows < self.start + len(self))] - self.start
        with _worker_lock:
            return self._searcher_in(named).points(1).take(own)

    def _searcher_in(self, named: NamedSpace) -> LocalSearcher:
        _shards.add(self)
        if self.allowance.takes_turns:
            for other in set(_shards) - {self}:
                other._release()
        if self._searcher is None or self._searcher[0] != named.name:
            self._searcher = None
            self._searcher = named.name, self._build_searcher(named.space, named.target)
        return self._searcher[1]

    def _release(self) -> None:
        self._kept, self._searcher = {}, None

    def _build_searcher(self, space: Space, trained: Target) -> LocalSearcher:
        """Encode the rows into one searcher. Each block is dropped once copied, so no row is in memory twice."""
        done, targets = 0, []
        for at, (part, span) in enumerate(zip(self._parts, self._spans, strict=True)):
            block = self._kept.pop(at) if at in self._kept else block_of(part, span)
            arrays = space.distance.points(table := space.encoded(block.table))
            if not done:
                points = Points(*(np.empty((len(self), array.shape[1]), array.dtype) for array in arrays))
            for whole, array in zip(points, arrays, strict=True):
                whole[done : done + len(table)] = array
            done += len(table)
            targets.append(block.target)
        target = targets[0].followed_by(*targets[1:]).like(trained)
        return LocalSearcher(space.distance, Table(table.schema, *points), target, points=points)
