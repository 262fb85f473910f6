"""Building the index that the compiled search walks. Importing this module loads Numba."""

import numpy as np

from nearwood.data.repeats import identical_rows, row_hashes
from nearwood.kernels.neighbors import layout
from nearwood.kernels.neighbors.bounds import WIDEST
from nearwood.kernels.neighbors.grid import encode_leaves
from nearwood.kernels.neighbors.layout import Estimator, Grids, Index, Metric, Nodes, Repeats, Rows, Splits
from nearwood.kernels.neighbors.partition import LARGEST_SAMPLE, split_rows
from nearwood.models.neighbors.distance import Distance, Points
from nearwood.runtime.threads import run_all, spans

LARGEST_LEAF = 2048
_CELLS_PER_TASK = 1 << 20
_REPEAT_SAMPLE = 2048
_LARGEST_MAGNITUDE = 1e150


def compiled_metric(distance: Distance) -> Metric:
    return Metric(distance.metric == "euclidean", distance.scales, distance.mismatch_costs)


def padded_width(numeric_columns: int) -> int:
    return -(-numeric_columns // layout.GROUP_COLUMNS) * layout.GROUP_COLUMNS


def build_index(distance: Distance, points: Points, labels: np.ndarray, partition: bool, threads: int) -> Index | None:
    """Without `partition`, leaves are runs of consecutive rows: quick to build, but few can be skipped.

    None means that the table is beyond what the bounds are proved for.
    """
    rows, estimator = Rows(*points), _estimator(distance)
    numeric, width = rows.numbers.shape[1], rows.numbers.shape[1] + rows.codes.shape[1]
    if width > WIDEST or not np.isfinite(estimator.unit_cost):
        return None
    order, repeats = _distinct_rows(rows, labels)
    if partition:
        weights = np.concatenate([estimator.reciprocals, distance.mismatches * 1.5])
        splits = _split_by_value(rows, weights, order, _leaf_size(numeric, width), threads)
    else:
        splits = _split_evenly(len(order), LARGEST_LEAF // 2)
    nodes = _linked(splits, order, width)
    metric = compiled_metric(distance)
    index = Index(rows, labels, repeats, metric, estimator, nodes, _empty_grids(nodes, rows, metric.euclidean))

    leaves = np.flatnonzero(nodes.rights == 0)
    tasks = spans(len(leaves), len(leaves) * _CELLS_PER_TASK // (len(order) * (width + 8)))
    run_all(lambda span: encode_leaves(index, leaves[span], np.zeros(padded_width(numeric), np.uint8)), tasks, threads)
    _merge_boxes(nodes)
    magnitudes = np.maximum(-nodes.lows[0, :numeric], nodes.highs[0, :numeric])
    return index if (magnitudes < _LARGEST_MAGNITUDE / np.maximum(estimator.reciprocals, 1)).all() else None


def _leaf_size(numeric: int, width: int) -> int:
    """The more columns, the less boxes prune, and the more a leaf must hold to repay its visit."""
    return 96 if width <= 4 else 256 if numeric <= 8 and width <= 12 else LARGEST_LEAF


def _estimator(distance: Distance) -> Estimator:
    reciprocals = 1 / np.maximum(distance.scales, 1e-100)
    reciprocals[reciprocals < 1e-100] = 0
    costs = distance.mismatch_costs
    dearest = float(costs.max(initial=0))
    units = np.floor(costs / (dearest or 1) * layout.HEAVIEST_CATEGORY).astype(np.uint8)
    return Estimator(reciprocals, units, dearest / layout.HEAVIEST_CATEGORY)


def _distinct_rows(rows: Rows, labels: np.ndarray) -> tuple[np.ndarray, Repeats]:
    """The rows to index. Where a sample shows many repeats, only the first of each is indexed."""
    count, blocks = len(labels), (*rows, labels[:, None])
    if count > _REPEAT_SAMPLE:
        sample = np.arange(min(_REPEAT_SAMPLE, count // 16)) * 2_147_483_659 % count  # a prime stride fits no pattern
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
            return np.sort(chained[ends - sizes]), Repeats(following, remaining)
    return np.arange(count, dtype=np.int32), Repeats(np.empty(0, np.int32), np.empty(0, np.int32))


def _split_by_value(rows: Rows, weights: np.ndarray, order: np.ndarray, leaf_size: int, threads: int) -> Splits:
    least = leaf_size // 6
    slots = len(order) // least + 1
    starts, middles, ends, columns = np.zeros((4, slots), np.int64)
    splits = Splits(starts, middles, ends, columns, np.zeros(slots))
    whole_task = max(leaf_size, min(max(len(order) // (4 * threads), 1 << 15), 1 << 20))

    def split(span: tuple[int, int]) -> None:
        """A large part is split once, so that its halves can go to different threads."""
        size = span[1] - span[0]
        spare = np.empty(size + LARGEST_SAMPLE, np.int32)
        scratch = np.empty(layout.DEEPEST, np.int64), spare, np.empty(len(weights) + LARGEST_SAMPLE)
        split_rows(rows, weights, order, span, (least, size - 1 if size > whole_task else leaf_size), splits, scratch)

    parts = [(0, len(order))]
    while parts:
        run_all(split, parts, threads)
        large = [(start, end) for start, end in parts if end - start > whole_task]
        cuts = [int(middles[(starts == start) & (ends == end)][0]) for start, end in large]
        parts = [half for (start, end), cut in zip(large, cuts, strict=True) for half in ((start, cut), (cut, end))]
    return Splits(*(field[ends > 0] for field in splits))


def _split_evenly(count: int, leaf_size: int) -> Splits:
    middles = np.arange(leaf_size, count, leaf_size)
    halves = (middles // leaf_size & -(middles // leaf_size)) * leaf_size  # the lowest set bit tells a split's level
    ends = np.minimum(middles + halves, count)
    return Splits(middles - halves, middles, ends, np.zeros_like(middles), np.full(len(middles), np.inf))


def _linked(splits: Splits, order: np.ndarray, width: int) -> Nodes:
    """The splits, which ascend by their middles, and the leaves between them, as one tree with empty boxes."""
    edges = np.concatenate([[0], splits.middles, [len(order)]])
    leaf_zeros = np.zeros(len(edges) - 1, np.int64)
    starts, ends = np.concatenate([splits.starts, edges[:-1]]), np.concatenate([splits.ends, edges[1:]])
    preorder = np.argsort((starts << 32) - ends)
    starts, ends = starts[preorder], ends[preorder]
    middles, columns, values = (
        np.concatenate([field, leaf_zeros])[preorder] for field in (splits.middles, splits.columns, splits.values)
    )
    lows, highs = np.full((len(starts), width), np.inf), np.full((len(starts), width), -np.inf)
    return Nodes(order, starts, ends, np.searchsorted(starts, middles), columns, values, lows, highs)


def _empty_grids(nodes: Nodes, rows: Rows, euclidean: bool) -> Grids:
    blocks = np.where(nodes.rights == 0, -((nodes.starts - nodes.ends) // layout.BLOCK_ROWS), 0)
    total, numeric = int(blocks.sum()), rows.numbers.shape[1]
    block_bytes = (padded_width(numeric) + rows.codes.shape[1]) * layout.BLOCK_ROWS
    storage = np.zeros(total * block_bytes + 64, np.uint8)
    aligned = storage[-storage.ctypes.data % 64 :][: total * block_bytes].reshape(total, block_bytes)
    norms = np.zeros((total if euclidean else 0, layout.BLOCK_ROWS), np.int32)
    steps, errors, radii = np.zeros((3, len(blocks)))
    return Grids(np.empty((len(blocks), numeric)), steps, errors, radii, np.cumsum(blocks) - blocks, aligned, norms)


def _merge_boxes(nodes: Nodes) -> None:
    levels, level = [], np.zeros(1, np.int64)
    while len(level := level[nodes.rights[level] > 0]):
        levels.append(level)
        level = np.concatenate([level + 1, nodes.rights[level]])
    for level in reversed(levels):
        for edges, outermost in ((nodes.lows, np.minimum), (nodes.highs, np.maximum)):
            edges[level] = outermost(edges.take(level + 1, axis=0), edges.take(nodes.rights[level], axis=0))
