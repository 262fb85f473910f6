"""Scanning one leaf: screen its rows as bytes, and measure the few that remain."""

import numpy as np

from nearwood.kernels.jit import signed, step, unsigned
from nearwood.kernels.neighbors.blocks import score_blocks, scores_between
from nearwood.kernels.neighbors.bounds import (
    HIGHEST_SCORE,
    mismatch_penalty,
    place_euclidean,
    place_manhattan,
    reach_of,
    row_bound,
    set_limits,
)
from nearwood.kernels.neighbors.grid import early_groups
from nearwood.kernels.neighbors.layout import (
    BLOCK_ROWS,
    GROUP_COLUMNS,
    SURVIVORS_AT_ONCE,
    Index,
    Ranking,
    Rows,
    Workspace,
)
from nearwood.kernels.neighbors.ranking import exact_distance, offer
from nearwood.kernels.neighbors.scalars import bit_count, lowest_bit, prefetch

# Of blocks that stay in the first-level cache while every lane scores them.
_TILE_BYTES = 12_000


@step
def enter_lane(index: Index, leaf: int, at: int, queries: Rows, query: int, reach: float, workspace: Workspace) -> None:
    lane, query_bytes, levels = workspace.lanes[at], workspace.query_bytes[at], queries.codes[query]
    if index.metric.euclidean:
        place_euclidean(index, leaf, queries.numbers[query], lane, query_bytes, workspace.positions)
    else:
        place_manhattan(index, leaf, queries.numbers[query], lane, query_bytes)
    for column in range(len(levels)):
        query_bytes[unsigned(len(query_bytes) - len(levels) + column)] = levels[column]
    lane.query, lane.hits = query, 0
    set_limits(index, leaf, lane, reach)


@step
def score_leaf(index: Index, leaf: int, lanes: int, workspace: Workspace) -> None:
    """Score the leaf's rows for each lane, and list the blocks that have one within the lane's limit.

    In a wide table a lane first tries only the columns before the checkpoint, until a row gets past those.
    """
    node, units, euclidean = index.nodes[leaf], index.estimator.category_units, index.metric.euclidean
    numeric, stride, first = index.rows.numbers.shape[1], index.blocks.shape[1], node.first_block
    groups, early = (numeric + GROUP_COLUMNS - 1) // GROUP_COLUMNS, early_groups(numeric)
    blocks, penalty = (signed(node.end - node.start) + BLOCK_ROWS - 1) // BLOCK_ROWS, mismatch_penalty(index, leaf)
    start, tile = 0, int(_TILE_BYTES / stride) + 1
    while start < blocks:
        for at in range(unsigned(lanes)):
            lane = workspace.lanes[at]
            is_early = early > 0 and lane.early_limit < HIGHEST_SCORE
            while True:
                hits = score_blocks(
                    (index.blocks[first], stride, index.norms[int(is_early), unsigned(first if euclidean else 0)]),
                    (euclidean, early if is_early else groups, units, 0 if is_early else len(units), penalty),
                    (workspace.query_bytes[at], 2 * lane.factor, lane.early_limit if is_early else lane.limit),
                    (start, min(start + tile, blocks)),
                    (workspace.scores[at], workspace.hit_blocks[at], lane.hits),
                )
                if not is_early or hits == lane.hits:
                    break
                is_early, lane.early_limit = False, HIGHEST_SCORE
            lane.hits = hits
        start += tile


@step
def _score_of_best(scores: np.ndarray, size: int, k: int) -> int:
    """A score that a little over k of the rows are within."""
    low = high = scores[0]
    for at in range(size):
        low, high = min(low, scores[at]), max(high, scores[at])
    below, above = signed(low) - 1, signed(high)
    while above - below > 1:
        middle, count = below + (above - below + 3) // 4, 0
        for block in range((size + BLOCK_ROWS - 1) // BLOCK_ROWS):
            count += bit_count(scores_between(scores, block, -HIGHEST_SCORE, middle))
        if k <= count <= k + k // 4 + 1:
            return middle
        below, above = (middle, above) if count < k else (below, middle)
    return above


@step
def _measure(
    index: Index, count: int, queries: Rows, query: int, reach: float, ranking: Ranking, workspace: Workspace
) -> float:
    """Offer the first `count` survivors, and return the new reach. All are measured first, so the work overlaps."""
    survivors, distances, repeats = workspace.survivors, workspace.distances, index.repeats
    if queries.numbers.shape[1] > GROUP_COLUMNS:
        kept = unsigned(0)
        for at in range(count):
            survivors[kept] = survivors[at]
            kept += unsigned(not row_bound(index, survivors[at], queries, query) > reach)
        count = kept
    for at in range(count):
        distances[at] = exact_distance(index.metric, index.rows, survivors[at], queries, query)
    for at in range(count):
        row = signed(survivors[at]) if distances[at] <= ranking.distances[query, 0] else -1
        while row >= 0:
            remaining = repeats.remaining[row] if len(repeats.remaining) else 1
            listed = offer(ranking, index.statistics, query, distances[at], row, remaining)
            row = repeats.following[row] if listed and remaining > 1 else -1
    return reach_of(index.metric.euclidean, ranking.distances[query, 0])


@step
def measure_survivors(
    index: Index, leaf: int, at: int, queries: Rows, reach: float, ranking: Ranking, workspace: Workspace
) -> float:
    """Offer the rows that scored within the limit of lane `at`, and return its query's new reach."""
    start, size = signed(index.nodes[leaf].start), signed(index.nodes[leaf].end - index.nodes[leaf].start)
    lane, scores, k = workspace.lanes[at], workspace.scores[at], ranking.rows.shape[1]
    for padding in range(BLOCK_ROWS):
        scores[unsigned(size + padding)] = HIGHEST_SCORE + 1
    # With no bound yet, the likeliest rows go first: they set one that spares most of the others.
    done, cut = -HIGHEST_SCORE, lane.limit
    if cut == HIGHEST_SCORE and size > k:
        cut = _score_of_best(scores, size, k)
    hit, count = 0, unsigned(0)
    while done < cut:
        block = workspace.hit_blocks[at, unsigned(hit)]
        within = scores_between(scores, block, done, cut)
        while within:
            row = unsigned(index.order[unsigned(start + block * BLOCK_ROWS + lowest_bit(within))])
            prefetch(index.rows.numbers[row])
            prefetch(index.statistics.slots[row:])
            workspace.survivors[count] = row
            within, count = within & (within - 1), count + unsigned(1)
        hit += 1
        if count and (hit == lane.hits or count >= SURVIVORS_AT_ONCE):
            reach, count = _measure(index, count, queries, lane.query, reach, ranking, workspace), unsigned(0)
            if hit < lane.hits or cut < lane.limit:
                set_limits(index, leaf, lane, reach)
                cut = min(cut, lane.limit)
        if hit == lane.hits:
            done, cut, hit = cut, lane.limit, 0
    return reach
