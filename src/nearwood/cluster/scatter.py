"""Searching the shards for batches of queries, and merging what they find on the workers."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self

from distributed import Future

from nearwood.cluster.placement import PlacedShard, ShardedTable
from nearwood.cluster.shard import NamedSpace, Shard
from nearwood.cluster.sharding import message_spans, pieces, row_bytes, smallest_limit
from nearwood.cluster.workers import Workers
from nearwood.neighbors.neighborhood import Neighbors, merged, stacked
from nearwood.runtime.errors import RowError
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans
from nearwood.table.table import Table

BATCH_ROWS = 1 << 15
# With more queries than this for each training row, indexing a copy on every worker costs less than merging.
QUERIES_WORTH_COPIES = 0.25
_MERGED_AT_ONCE = 4
_MERGE_CELLS = 1 << 18
_LARGEST_BATCH_BYTES = 1 << 29

# Runs on a worker, and turns a batch's neighbours into the result to return, such as predictions.
Answer = Callable[[Neighbors], Any]


class Queries(NamedTuple):
    """Tables on the workers, in a model's schema."""

    tables: list[Future]
    lengths: list[int]

    @classmethod
    def sent(cls, workers: Workers, table: Table) -> Self:
        """Send the client's rows to the workers."""
        cuts = message_spans(table)
        return cls([workers.send(table[cut]) for cut in cuts], [cut.stop - cut.start for cut in cuts])


def search_shards(
    training: ShardedTable, named: NamedSpace, queries: Queries, k: int, answer: Answer
) -> Iterator[Future]:
    """The finished answer for each batch of queries, in order. Only a few batches are under way at a time."""
    workers, count = training.workers, sum(queries.lengths)
    teams = [training.shards]  # each team of shards covers the whole table
    if len(training.shards) > 1 and count >= QUERIES_WORTH_COPIES * len(training):
        teams = [[copy] for copy in training.copies()] or teams
    size = min(_batch_rows(training, k), -(-count // len(teams)))
    takes_turns = training.plan.allowance.takes_turns
    ahead = 1 if takes_turns else 2 * len(teams)

    def start(span: slice, team: list[PlacedShard]) -> tuple[int, deque[Future], Future]:
        chosen, cuts = pieces(queries.lengths, span)
        batch = workers.submit(_batch, named, [queries.tables[at] for at in chosen], cuts, priority=1)
        found = searches = training.submit(team, _search, named, batch, span.start, k)
        while len(found) > _MERGED_AT_ONCE:
            found = [workers.submit(_merge, found[some], k, priority=1) for some in spans(len(found), _MERGED_AT_ONCE)]
        return span.stop - span.start, deque(searches), workers.submit(_conclude, found, k, answer, priority=1)

    def finish(rows: int, searches: deque[Future], answered: Future) -> Future:
        share = rows / len(searches)
        while searches:
            workers.finish(searches.popleft())
            progress.advance(share)
        return workers.finish(answered)

    with Progress("Finding neighbours", count) as progress:
        under_way: deque[tuple[int, deque[Future], Future]] = deque()
        for number, span in enumerate(spans(count, size)):
            # Of shards that take turns, the last to be searched is still in memory, so it goes first next time.
            turn = (-1) ** number if takes_turns else 1
            under_way.append(start(span, teams[number % len(teams)][::turn]))
            if len(under_way) == ahead:
                yield finish(*under_way.popleft())
        while under_way:
            yield finish(*under_way.popleft())


def _bytes_per_query(training: ShardedTable, k: int) -> int:
    """What a shard receives and returns for one query."""
    target = training.target
    neighbor_bytes = 16 + sum(array.itemsize for array in (target.values, target.weights) if array is not None)
    return row_bytes(training.schema) + k * neighbor_bytes + 8 * target.tally_width


def _batch_rows(training: ShardedTable, k: int) -> int:
    """Queries per batch. Shards that take turns are indexed again for each batch, so then batches fill the memory."""
    allowance = min(smallest_limit(training.workers.present()) // 32, _LARGEST_BATCH_BYTES)
    most = max(1, allowance // _bytes_per_query(training, k))
    return most if training.plan.allowance.takes_turns else min(most, BATCH_ROWS)


def _batch(named: NamedSpace, tables: list[Table], cuts: list[slice]) -> Table:
    return named.space.encoded(Table.concatenate([table[cut] for table, cut in zip(tables, cuts, strict=True)]))


def _search(shard: Shard, named: NamedSpace, batch: Table, start: int, k: int) -> Neighbors:
    try:
        return shard.neighbors(named, batch, k)
    except RowError as error:
        raise RowError(start + error.row, error.args[1]) from None


def _merge(found: list[Neighbors], k: int) -> Neighbors:
    if len(found) == 1:
        return found[0]
    runs = [merged([each.take(span) for each in found], k) for span in spans(len(found[0].rows), _MERGE_CELLS // k)]
    return stacked(runs)


def _conclude(found: list[Neighbors], k: int, answer: Answer) -> Any:
    return answer(_merge(found, k))
