"""How to divide rows among workers: as few shards as their memory allows, since large shards prune best."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearwood.cluster.shard import Allowance
from nearwood.cluster.workers import Worker
from nearwood.runtime.threads import spans
from nearwood.table.schema import Schema
from nearwood.table.table import Table

# Shares of a worker's memory limit. By default Dask spills when its values reach 60% or the process 70%, starts no
# task above 80%, and kills the process at 95%. So a shard may pass the first marks, but only while it is searched.
_VALUES_SHARE = 0.5
_RESTING_SHARE = 0.7
_SEARCHING_SHARE = 0.85
# The baseline memory of a worker that has loaded Dask, NumPy, Polars and Numba.
PROCESS_BYTES = 350_000_000
_MESSAGE_BYTES = 1 << 22
_UNLIMITED = 1 << 50
_MOST_SHARD_ROWS = 1 << 30


class ShardPlan(NamedTuple):
    spans: list[slice]  # each shard's rows
    allowance: Allowance  # of each shard
    copy_allowance: Allowance | None  # of a copy of the whole table, if each worker has room for one


def row_bytes(schema: Schema) -> int:
    """The bytes of a row's values and label."""
    return 8 * len(schema.numeric) + 4 * len(schema.categorical) + 4


def indexed_bytes(schema: Schema) -> int:
    """A row's bytes in an index, including the working space to build it."""
    return row_bytes(schema) + len(schema.columns) + 16


def smallest_limit(workers: Sequence[Worker]) -> int:
    return min(worker.memory_limit or _UNLIMITED for worker in workers)


def plan_shards(
    lengths: Sequence[int], own: int, indexed: int, from_files: bool, workers: Sequence[Worker]
) -> ShardPlan:
    """`own` and `indexed` are the bytes of a row as it is given and as it is searched."""
    rows, limit, threads = sum(lengths), smallest_limit(workers), min(worker.threads for worker in workers)

    def room(share: float) -> float:
        reading = max(lengths) * (own + indexed)  # a part's cells and its table
        return max(share * limit - PROCESS_BYTES - reading, limit / 16)

    # Rows that cannot be read again from a file stay in memory beside their index, until Dask itself spills them.
    each = max(own, indexed) if from_files else own + indexed
    resting, searching = (
        min(max(1, int(room(share) / each)), _MOST_SHARD_ROWS)
        for share in (_RESTING_SHARE, _SEARCHING_SHARE if from_files else _RESTING_SHARE)
    )
    per_worker = math.ceil(rows / len(workers) / searching)
    count = min(per_worker * len(workers), rows)
    takes_turns = rows > resting * len(workers)

    def weight(shard_rows: float) -> int:
        """The size to report to Dask, scaled so that the shards reach `_VALUES_SHARE` just as they fill the room."""
        return int(_VALUES_SHARE * limit * each * shard_rows / room(_RESTING_SHARE))

    kept_rows = int(room(_RESTING_SHARE) / own / per_worker)
    counted = min(rows / count, resting / per_worker) if from_files else rows / count
    return ShardPlan(
        [slice(*pair) for pair in pairwise(rows * at // count for at in range(count + 1))],
        Allowance(threads, kept_rows, takes_turns, weight(counted)),
        Allowance(threads, 0, False, weight(rows)) if rows + rows / count <= resting else None,
    )


def message_spans(table: Table) -> list[slice]:
    """Runs of rows that are small enough to pass through the scheduler."""
    return spans(len(table), _MESSAGE_BYTES // row_bytes(table.schema))


def pieces(lengths: Sequence[int], span: slice) -> tuple[list[int], list[slice]]:
    """Which parts hold the rows in `span`, and where in each: with lengths 3, 0, 4, rows 2:5 are 2:3 and 0:2."""
    ends = np.cumsum(lengths)
    starts = ends - lengths
    firsts, lasts = np.maximum(starts, span.start) - starts, np.minimum(ends, span.stop) - starts
    chosen = np.flatnonzero(firsts < lasts).tolist()
    return chosen, [slice(int(firsts[at]), int(lasts[at])) for at in chosen]
