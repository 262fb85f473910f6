"""How to divide rows among workers: as few shards as their memory allows, since large shards prune best."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.models.cluster.workers import Worker
from nearwood.runtime.threads import spans

# By default Dask spills when its values reach 60% of a worker's limit or the process 70%, and pauses at 80%.
_VALUES_SHARE = 0.55
_PROCESS_SHARE = 0.7
# A worker that has loaded Dask, NumPy, Polars and Numba.
PROCESS_BYTES = 350_000_000
_MESSAGE_BYTES = 1 << 22
_UNLIMITED = 1 << 50
_MOST_SHARD_ROWS = 1 << 30


class Plan(NamedTuple):
    spans: list[slice]  # each shard's rows
    threads: int  # for each shard
    row_weight: float  # what Dask should count for a row, so that its values reach their share as the room fills
    resident: bool  # every shard can stay in memory; otherwise they take turns
    copyable: bool  # each worker could hold the whole table


def row_bytes(schema: Schema) -> int:
    """A row's values and label, and its share of the index."""
    return 9 * len(schema.numeric) + 5 * len(schema.categorical) + 20


def smallest_limit(workers: Sequence[Worker]) -> int:
    return min(worker.memory_limit or _UNLIMITED for worker in workers)


def plan_shards(lengths: Sequence[int], bytes_per_row: int, workers: Sequence[Worker]) -> Plan:
    rows, limit, threads = sum(lengths), smallest_limit(workers), min(worker.threads for worker in workers)
    reading = 2 * max(lengths) * bytes_per_row  # a part's cells and its table
    room = max(_PROCESS_SHARE * limit - PROCESS_BYTES - reading, limit / 16)
    rows_that_fit = min(max(1, int(room / bytes_per_row)), _MOST_SHARD_ROWS)
    count, resident = len(workers), rows <= rows_that_fit * len(workers)
    if not resident:
        # Each thread takes a shard at a time. With room for two each, some survive from one pass to the next.
        lanes = sum(worker.threads for worker in workers)
        largest = rows_that_fit / (2 * max(worker.threads for worker in workers))
        count, threads = math.ceil(rows / largest / lanes) * lanes, 1
    count = min(count, rows)
    edges = [rows * at // count for at in range(count + 1)]
    row_weight = bytes_per_row * _VALUES_SHARE * limit / room
    return Plan([slice(*pair) for pair in pairwise(edges)], threads, row_weight, resident, rows <= rows_that_fit)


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
