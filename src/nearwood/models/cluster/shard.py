"""A run of consecutive training rows, as a worker holds it."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
from dask.sizeof import sizeof

from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.models.neighbors.distance import Distance, Points
from nearwood.models.neighbors.found import Neighbors
from nearwood.models.neighbors.search import Searcher


class Block(NamedTuple):
    """Some training rows, in the schema and classes of the whole table."""

    table: Table
    labels: Labels


# A part's rows, or a function that reads them from its file.
Part = Block | Callable[[], Block]


class Ruler(NamedTuple):
    """A distance with a name, by which a shard knows it again after each journey from the client."""

    name: str
    distance: Distance
    encode: Callable[[Table], Table] | None = None  # what a learned distance does to rows before it measures them

    def prepared(self, table: Table) -> Table:
        return table if self.encode is None else self.encode(table)


@sizeof.register(Table)
def _table_bytes(table: Table) -> int:
    return table.numbers.nbytes + table.codes.nbytes


def block_of(part: Part, rows: slice | np.ndarray = slice(None)) -> Block:
    table, labels = part if isinstance(part, Block) else part()
    if isinstance(rows, slice) and len(chosen := range(len(table))[rows]) < len(table):
        rows = np.arange(chosen.start, chosen.stop)  # a view would keep the whole part in memory
    return Block(table[rows], labels[rows])


class Allowance(NamedTuple):
    """What a shard may use of its worker."""

    threads: int
    kept_rows: int  # how many rows may stay in memory between passes; the others are read again for each
    takes_turns: bool  # whether the worker's other shards must give way while this one is searched
    weight: int  # the bytes that Dask counts for it


# A worker serves one shard at a time, with all its threads, so that shards can be few and large.
_turn = threading.Lock()
_shards: WeakSet["Shard"] = WeakSet()


class Shard:
    """Reads its rows when first asked, and builds its index when first searched.

    Its pickle is only the recipe. So when Dask spills or moves a shard of files, nothing large is written or sent,
    and the rows are read again on next use.
    """

    def __init__(self, parts: list[Part], spans: list[slice], start: int, allowance: Allowance) -> None:
        self._parts = parts
        self._spans = spans
        self.start = start
        self.allowance = allowance
        self._kept: dict[int, Block] = {}
        self._searcher: tuple[str, Searcher] | None = None

    def __len__(self) -> int:
        return sum(span.stop - span.start for span in self._spans)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, (self._parts, self._spans, self.start, self.allowance)

    def __sizeof__(self) -> int:
        return self.allowance.weight

    def over_blocks(self, function: Callable[[int, Block], Any]) -> list[Any]:
        """`function(number of its first row, block)` for the rows as they were given, gaps included."""
        results, done = [], 0
        with _turn:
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

    def neighbors(self, ruler: Ruler, queries: Table, k: int) -> Neighbors:
        """Each query's k nearest rows here, or all of them, by their numbers in the whole table."""
        with _turn:
            _shards.add(self)
            if self.allowance.takes_turns:
                for other in set(_shards) - {self}:
                    other._release()
            if self._searcher is None or self._searcher[0] != ruler.name:
                self._searcher = None
                self._searcher = ruler.name, self._gathered(ruler)
            found = self._searcher[1].neighbors(queries, min(k, len(self)), self.allowance.threads)
        found.rows[:] += self.start
        return found

    def _release(self) -> None:
        self._kept, self._searcher = {}, None

    def _gathered(self, ruler: Ruler) -> Searcher:
        """Each block is dropped once it is copied, so that the rows are never in memory twice."""
        done = 0
        for at, (part, span) in enumerate(zip(self._parts, self._spans, strict=True)):
            table, labels = self._kept.pop(at) if at in self._kept else block_of(part, span)
            arrays = (*ruler.distance.points(ruler.prepared(table)), labels.codes)
            if not done:
                wholes = [np.empty((len(self), *array.shape[1:]), array.dtype) for array in arrays]
            for whole, array in zip(wholes, arrays, strict=True):
                whole[done : done + len(table)] = array
            done += len(table)
        return Searcher(ruler.distance, Points(*wholes[:2]), Labels(labels.classes, wholes[2]))
