"""Building the index, and running the compiled search over it on threads. Importing this module loads Numba."""

import numpy as np

from nearwood.kernels import for_kernel
from nearwood.kernels.neighbors import layout
from nearwood.kernels.neighbors.grid import WIDEST, encode_leaves
from nearwood.kernels.neighbors.layout import (
    HIGH,
    LOW,
    Index,
    Metric,
    Ranking,
    Repeats,
    Rows,
    Screen,
    Splits,
    Statistics,
    Workspace,
)
from nearwood.kernels.neighbors.partition import find_homes
from nearwood.kernels.neighbors.ranking import sort_longer_lists
from nearwood.kernels.neighbors.search import search
from nearwood.neighbors.distance import Distance, Points
from nearwood.neighbors.leaves import LARGEST_LEAF, scattered, split_by_value, split_evenly
from nearwood.neighbors.neighborhood import Delivery
from nearwood.runtime.threads import run_all, spans
from nearwood.table.copies import identical_rows, row_hashes
from nearwood.table.target import Target

_CELLS_PER_TASK = 1 << 20
_REPEAT_SAMPLE = 2048
_FEWEST_UNITS = 8
_LARGEST_MAGNITUDE = 1e150


def compiled_metric(distance: Distance) -> Metric:
    return Metric(distance.metric == "euclidean", distance.scales, distance.mismatch_costs)


def padded_width(numeric_columns: int) -> int:
    return -(-numeric_columns // layout.GROUP_COLUMNS) * layout.GROUP_COLUMNS


def build_index(distance: Distance, points: Points, target: Target, partition: bool, threads: int) -> Index | None:
    """Without `partition`, leaves are runs of consecutive rows: quick to build, but few can be skipped.

    None means that the table is beyond what the bounds are proved for.
    """
    rows, screen, slots, limbs = Rows(*points), _screen(distance), for_kernel(target.slots), target.limbs()
    numeric, width = rows.numbers.shape[1], rows.numbers.shape[1] + rows.codes.shape[1]
    if width > WIDEST or not np.isfinite(screen.unit_cost):
        return None
    order, repeats, onward = _distinct_rows(rows, slots, limbs)
    if partition:
        weights = np.concatenate([screen.reciprocals, distance.mismatches * 1.5])
        splits = split_by_value(rows, weights, order, threads)
    else:
        splits = split_evenly(len(order))
    nodes, metric = _linked(splits, len(order)), compiled_metric(distance)
    storage = _leaf_storage(nodes, rows, metric.euclidean)
    index = Index(rows, Statistics(slots, limbs, onward), repeats, metric, screen, order, nodes, *storage)

    (leaves,) = (nodes["right"] == 0).nonzero()
    tasks = spans(len(leaves), len(leaves) * _CELLS_PER_TASK // (len(order) * (width + 8)))
    run_all(lambda span: encode_leaves(index, leaves[span], np.zeros(padded_width(numeric), np.uint8)), tasks, threads)
    _merge_boxes(nodes["right"], index.boxes)
    magnitudes = np.maximum(-index.boxes[0, LOW, :numeric], index.boxes[0, HIGH, :numeric])
    return index if (magnitudes < _LARGEST_MAGNITUDE / np.maximum(screen.reciprocals, 1)).all() else None


def _screen(distance: Distance) -> Screen:
    reciprocals = 1 / np.maximum(distance.scales, 1e-100)
    reciprocals[reciprocals < 1e-100] = 0
    costs = distance.mismatch_costs
    dearest, most = float(costs.max(initial=0)), max(_FEWEST_UNITS, 255 // max(1, len(costs)))
    units = np.floor(costs / (dearest or 1) * most).astype(np.uint32) * np.uint32(0x01010101)
    return Screen(reciprocals, units, dearest / most, most, 255 // most)


def _distinct_rows(rows: Rows, slots: np.ndarray, limbs: np.ndarray) -> tuple[np.ndarray, Repeats, np.ndarray]:
    """The rows to index, and `limbs_onward`. Where a sample shows many repeats, only the first of each is indexed."""
    count, blocks = len(slots), (*rows, slots[:, None])
    if count > _REPEAT_SAMPLE:
        sample = scattered(count, min(_REPEAT_SAMPLE, count // 16))
        hashes = np.sort(row_hashes(*(block[sample] for block in blocks)))
        if (hashes[1:] == hashes[:-1]).mean() > 0.1:
            groups = identical_rows(*blocks)
            chained = np.sort(groups << 32 | np.arange(count)).astype(np.int32)
            sizes = np.bincount(groups)
            ends = np.cumsum(sizes)
            following, remaining = np.empty((2, count), np.int32)
            following[chained[:-1]] = chained[1:]
            following[chained[ends - 1]] = -1
            remaining[chained] = np.repeat(ends, sizes) - np.arange(count)
            running, onward = limbs[chained].cumsum(axis=0), np.empty_like(limbs)
            onward[chained] = np.repeat(running[ends - 1], sizes, axis=0) - running + limbs[chained]
            return np.sort(chained[ends - sizes]).astype(np.uint32), Repeats(following, remaining), onward
    return np.arange(count, dtype=np.uint32), Repeats(np.empty(0, np.int32), np.empty(0, np.int32)), limbs


def _linked(splits: Splits, rows: int) -> np.ndarray:
    """The splits, which ascend by their middles, and the leaves between them, as one tree."""
    if not (count := len(splits.middles)):
        return np.array([(0, rows, 0, 0, 0, 0, 0, 0, 0)], layout.NODE)
    nodes, edges = np.zeros(2 * count + 1, layout.NODE), np.concatenate([[0], splits.middles, [rows]])
    starts, ends = np.concatenate([splits.starts, edges[:-1]]), np.concatenate([splits.ends, edges[1:]])
    preorder = np.argsort((starts << 32) - ends)
    nodes["start"], nodes["end"], inner = starts, ends, nodes[:count]
    inner["right"] = np.searchsorted(starts[preorder], splits.middles)
    inner["column"], inner["value"] = splits.columns, splits.values
    return nodes.take(preorder)


def _leaf_storage(nodes: np.ndarray, rows: Rows, euclidean: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Empty boxes, blocks and norms. Each leaf is told its first block."""
    counts = (nodes["end"] - nodes["start"] + (layout.BLOCK_ROWS - 1)) // layout.BLOCK_ROWS * (nodes["right"] == 0)
    nodes["first_block"] = counts.cumsum() - counts
    total, numeric, categorical = int(counts.sum()), rows.numbers.shape[1], rows.codes.shape[1]
    block_bytes = (padded_width(numeric) + categorical) * layout.BLOCK_ROWS
    unaligned = np.zeros(total * block_bytes + 64, np.uint8)
    blocks = unaligned[-unaligned.ctypes.data % 64 :][: total * block_bytes].reshape(total, block_bytes)
    boxes = np.empty((len(nodes), 3, numeric + categorical))
    boxes[:, LOW], boxes[:, HIGH] = np.inf, -np.inf
    return boxes, blocks, np.zeros((2, total if euclidean else 1, layout.BLOCK_ROWS), np.int32)


def _merge_boxes(rights: np.ndarray, boxes: np.ndarray) -> None:
    levels, level = [], np.zeros(1, np.int64)
    while len(level := level[rights[level] > 0]):
        levels.append(level)
        level = np.concatenate([level + 1, rights[level]])
    for level in reversed(levels):
        left, right = boxes.take(level + 1, axis=0), boxes.take(rights[level], axis=0)
        np.minimum(left[:, LOW], right[:, LOW], out=left[:, LOW])
        np.maximum(left[:, HIGH], right[:, HIGH], out=left[:, HIGH])
        boxes[level] = left


_LONGEST_SORTED = 64
_RESULT_CELLS_PER_TASK = 1 << 17
# In bytes screened if nothing is pruned. Less than this is not worth a thread.
_SMALLEST_TASK = 1 << 23
_LARGEST_TASK = 1 << 34


def search_index(index: Index, queries: Points, k: int, tally_width: int, threads: int, deliver: Delivery) -> None:
    """Queries are taken in the order of their leaves, so that those of one task need the same rows."""
    (numbers, codes), count, stop = queries, len(queries.numbers), np.zeros(1, np.uint8)
    homes, order = np.zeros(count, np.int64), np.arange(count)
    if len(index.nodes) > 1:
        run_all(
            lambda at: find_homes(index.nodes, Rows(numbers[at], codes[at]), homes[at]), spans(count, 1 << 16), threads
        )
        order = np.sort(homes << 32 | order) & 0xFFFFFFFF if count > 1 else order

    def run(span: slice) -> None:
        chosen = order[span]
        ranking = _empty_ranking(len(chosen), k, tally_width)
        batch = Rows(numbers.take(chosen, axis=0), codes.take(chosen, axis=0))
        search(index, batch, homes[chosen], ranking, _workspace(index, len(chosen), stop))
        if not stop[0]:
            if k > _LONGEST_SORTED:
                sort_longer_lists(ranking, index.statistics, np.empty(k, np.int64))
            distances, rows = ranking.distances[:, :k], ranking.rows[:, :k]
            if np.count_nonzero(ranking.unlisted):
                ranking.unlisted[ranking.unlisted_distances != distances[:, -1]] = 0
            deliver(chosen, distances, rows, ranking.unlisted)

    work = index.blocks.size + 2000 * k
    size = max(-(-count // threads) if count < 256 * threads else count // (4 * threads), _SMALLEST_TASK // work)
    size = min(size, _RESULT_CELLS_PER_TASK // (k + tally_width) + 16)
    if len(index.order) > 100 * len(index.nodes):  # large leaves are seldom skipped, so keep the progress bar moving
        size = min(size, max(layout.MOST_QUERIES_TOGETHER, _LARGEST_TASK // work))
    run_all(run, spans(count, size), threads, cancel=(lambda: stop.fill(1)) if count * work > 1 << 28 else None)


def _empty_ranking(queries: int, k: int, tally_width: int) -> Ranking:
    """Its lists are not initialised: the search does that."""
    shape, unlisted = (queries, k if k <= _LONGEST_SORTED else k + k // 2), np.zeros((queries, tally_width), np.int64)
    return Ranking(
        k, np.empty(shape), np.empty(shape, np.int64), unlisted, np.empty(queries), np.zeros(queries, np.int64)
    )


def _workspace(index: Index, queries: int, stop: np.ndarray) -> Workspace:
    numeric, categorical = index.rows.numbers.shape[1], index.rows.codes.shape[1]
    lanes = min(layout.LANES, -(-queries // layout.MOST_IN_REGISTERS) * layout.MOST_IN_REGISTERS)
    return Workspace(
        stack=np.empty((layout.DEEPEST + layout.MOST_QUERIES_TOGETHER, 2), np.int64),
        reaches=np.empty(queries),
        extent=np.empty((numeric + categorical, 2)),
        positions=np.empty(numeric),
        lanes=np.zeros(lanes, layout.LANE),
        query_bytes=np.zeros((lanes, padded_width(numeric) + 4 * categorical), np.uint8),
        scores=np.empty((lanes, LARGEST_LEAF), np.int32),
        hit_blocks=np.empty((lanes, LARGEST_LEAF // layout.BLOCK_ROWS), np.int32),
        survivors=np.empty(layout.SURVIVORS_AT_ONCE + layout.BLOCK_ROWS, layout.SURVIVOR),
        least_scores=np.empty(LARGEST_LEAF, np.int32),
        stop=stop,
    )
