"""Running the compiled search over batches of queries, on threads. Importing this module loads Numba."""

import numpy as np

from nearwood.kernels.neighbors import layout
from nearwood.kernels.neighbors.layout import Index, Ranking, Rows, Workspace
from nearwood.kernels.neighbors.partition import find_homes
from nearwood.kernels.neighbors.search import search
from nearwood.models.neighbors.distance import Points
from nearwood.models.neighbors.found import Neighbors, Receiver
from nearwood.models.neighbors.index import padded_width
from nearwood.models.neighbors.partition import LARGEST_LEAF
from nearwood.runtime.threads import run_all, spans

_RESULT_CELLS_PER_TASK = 1 << 17
# In bytes screened if nothing is pruned. Less than this is not worth a thread.
_SMALLEST_TASK = 1 << 23
_LARGEST_TASK = 1 << 34


def search_index(index: Index, queries: Points, k: int, classes: int, threads: int, receive: Receiver) -> None:
    """Queries are taken in the order of their leaves, so that those of one task need the same rows."""
    count, stop = len(queries.numbers), np.zeros(1, np.uint8)
    homes = np.zeros(count, np.int64)
    run_all(lambda at: find_homes(index.nodes, Rows(*queries.take(at)), homes[at]), spans(count, 1 << 16), threads)
    order = np.sort(homes << 32 | np.arange(count)) & 0xFFFFFFFF if count > 1 else np.zeros(1, np.int64)

    def run(span: slice) -> None:
        chosen = order[span]
        ranking = _empty_ranking(len(chosen), k, classes)
        batch = Rows(queries.numbers.take(chosen, axis=0), queries.codes.take(chosen, axis=0))
        search(index, batch, homes[chosen], ranking, _workspace(index, stop))
        if not stop[0]:
            receive(chosen, Neighbors(*ranking[:4]))

    work = index.blocks.size + 2000 * k
    size = max(-(-count // threads) if count < 256 * threads else count // (4 * threads), _SMALLEST_TASK // work)
    size = min(size, _RESULT_CELLS_PER_TASK // (k + classes) + 16)
    if len(index.order) > 100 * len(index.nodes):  # large leaves are seldom skipped, so keep the progress bar moving
        size = min(size, max(layout.MOST_QUERIES_TOGETHER, _LARGEST_TASK // work))
    run_all(run, spans(count, size), threads, cancel=(lambda: stop.fill(1)) if count * work > 1 << 28 else None)


def _empty_ranking(queries: int, k: int, classes: int) -> Ranking:
    shape, unlisted = (queries, k), np.zeros((queries, classes), np.int32)
    return Ranking(np.empty(shape), np.empty(shape, np.int64), np.empty(shape, np.int32), unlisted, np.empty(queries))


def _workspace(index: Index, stop: np.ndarray) -> Workspace:
    numeric, categorical = index.rows.numbers.shape[1], index.rows.codes.shape[1]
    return Workspace(
        stack=np.empty((layout.DEEPEST + layout.MOST_QUERIES_TOGETHER, 2), np.int64),
        reaches=np.empty(layout.MOST_QUERIES_TOGETHER),
        extent=np.empty((numeric + categorical, 2)),
        positions=np.empty(numeric),
        lanes=np.empty(layout.LANES, layout.LANE),
        query_bytes=np.zeros((layout.LANES, padded_width(numeric) + categorical), np.uint8),
        scores=np.empty((layout.LANES, LARGEST_LEAF + layout.BLOCK_ROWS), np.int32),
        hit_blocks=np.empty((layout.LANES, LARGEST_LEAF // layout.BLOCK_ROWS), np.int32),
        survivors=np.empty(layout.SURVIVORS_AT_ONCE + layout.BLOCK_ROWS, np.uint32),
        distances=np.empty(layout.SURVIVORS_AT_ONCE + layout.BLOCK_ROWS),
        stop=stop,
    )
