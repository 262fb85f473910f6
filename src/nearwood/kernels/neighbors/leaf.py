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
    MOST_IN_REGISTERS,
    SURVIVORS_AT_ONCE,
    Index,
    Ranking,
    Rows,
    Workspace,
)
from nearwood.kernels.neighbors.ranking import cut_back, exact_distance, offer
from nearwood.kernels.neighbors.scalars import bit_count, lowest_bit, prefetch

# Of blocks that stay in the first-level cache while every lane scores them.
_TILE_BYTES = 12_000
# In a wider table, a bound without divisions first thins out the survivors.
_WIDEST_MEASURED_AT_ONCE = 24


@step
def enter_lane(index: Index, leaf: int, at: int, queries: Rows, query: int, reach: float, workspace: Workspace) -> None:
    lane, query_bytes, levels = workspace.lanes[at], workspace.query_bytes[at], queries.codes[query]
    if index.metric.euclidean:
        place_euclidean(index, leaf, queries.numbers[query], lane, query_bytes, workspace.positions)
    else:
        place_manhattan(index, leaf, queries.numbers[query], lane, query_bytes)
    for column in range(len(levels)):
        query_bytes[unsigned(len(query_bytes) - len(levels) + column)] = levels[column]
    lane.query, lane.hits, lane.done = query, 0, -HIGHEST_SCORE
    set_limits(index, leaf, lane, reach)


@step
def score_leaf(index: Index, leaf: int, lanes: int, workspace: Workspace) -> None:
    """Score the leaf's rows for each lane, and list the blocks that have one within the lane's limit."""
    node, units, euclidean = index.nodes[leaf], index.estimator.category_units, index.metric.euclidean
    numeric, stride, first = index.rows.numbers.shape[1], index.blocks.shape[1], node.first_block
    groups, early = (numeric + GROUP_COLUMNS - 1) // GROUP_COLUMNS, early_groups(numeric)
    blocks, penalty = (signed(node.end - node.start) + BLOCK_ROWS - 1) // BLOCK_ROWS, mismatch_penalty(index, leaf)
    for at in range(lanes, (lanes + MOST_IN_REGISTERS - 1) & -MOST_IN_REGISTERS):
        idle = workspace.lanes[unsigned(at)]
        idle.hits, idle.limit, idle.early_limit = 0, -HIGHEST_SCORE, -HIGHEST_SCORE
    start, tile, normed = 0, int(_TILE_BYTES / stride) + 1, unsigned(first if euclidean else 0)
    while start < blocks:
        score_blocks(
            (index.blocks[first], stride, index.norms[0, normed], index.norms[1, normed]),
            (euclidean, early, groups),
            (units, len(units), penalty),
            (workspace.lanes, lanes, workspace.query_bytes, workspace.query_bytes.shape[1]),
            (start, min(start + tile, blocks)),
            (workspace.scores, workspace.hit_blocks, workspace.hit_blocks.shape[1]),
        )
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
def _measure(index: Index, count: int, queries: Rows, ranking: Ranking, workspace: Workspace) -> None:
    """Offer the first `count` survivors. All are measured first, so that the work overlaps."""
    survivors, reaches, repeats = workspace.survivors, workspace.reaches, index.repeats
    if queries.numbers.shape[1] > _WIDEST_MEASURED_AT_ONCE:
        kept = unsigned(0)
        for at in range(count):
            query, row = survivors[at].query, survivors[at].row
            survivors[kept].query, survivors[kept].row = query, row
            kept += unsigned(not row_bound(index, row, queries, query) > reaches[query])
        count = kept
    for at in range(count):
        survivors[at].distance = exact_distance(
            index.metric, index.rows, survivors[at].row, queries, survivors[at].query
        )
    for at in range(count):
        query, distance, last = unsigned(survivors[at].query), survivors[at].distance, unsigned(ranking.k - 1)
        row = signed(survivors[at].row) if distance <= ranking.distances[query, last] else -1
        while row >= 0:
            remaining = repeats.remaining[row] if len(repeats.remaining) else 1
            listed = offer(ranking, index.statistics, query, distance, row, remaining)
            filled = ranking.filled[query]
            if listed and (filled == ranking.k or filled == ranking.rows.shape[1]):
                cut_back(ranking, index.statistics, query)
            reaches[query] = reach_of(index.metric.euclidean, ranking.distances[query, last])
            row = repeats.following[row] if listed and remaining > 1 else -1


@step
def _first_cut(index: Index, leaf: int, at: int, k: int, workspace: Workspace) -> int:
    """With no bound yet, the likeliest rows go first: they set one that spares most of the others."""
    lane, scores, size = (
        workspace.lanes[at],
        workspace.scores[at],
        signed(index.nodes[leaf].end - index.nodes[leaf].start),
    )
    last = lane.hits - 1
    for padding in range(size - workspace.hit_blocks[at, unsigned(last)] * BLOCK_ROWS, BLOCK_ROWS):
        scores[unsigned(last * BLOCK_ROWS + padding)] = HIGHEST_SCORE + 1
    return _score_of_best(scores, size, k) if lane.limit == HIGHEST_SCORE and size > k else HIGHEST_SCORE


@step
def measure_survivors(
    index: Index, leaf: int, lanes: int, queries: Rows, ranking: Ranking, workspace: Workspace
) -> None:
    """Offer the rows that scored within their lanes' limits. Several lanes' rows are fetched together."""
    start, count, at, hit, cut, is_unfinished = signed(index.nodes[leaf].start), unsigned(0), unsigned(0), 0, 0, False
    while at < unsigned(lanes):
        lane = workspace.lanes[at]
        if hit or (lane.hits and lane.done > -HIGHEST_SCORE):
            set_limits(index, leaf, lane, workspace.reaches[lane.query])
            cut = cut if hit else HIGHEST_SCORE
        elif lane.hits:
            cut = _first_cut(index, leaf, at, ranking.k, workspace)
        scores, hits, done, limit = workspace.scores[at], lane.hits, lane.done, max(min(cut, lane.limit), lane.done)
        while hit < hits and count < SURVIVORS_AT_ONCE:
            within = scores_between(scores, hit, done, limit)
            while within:
                place = start + workspace.hit_blocks[at, unsigned(hit)] * BLOCK_ROWS + lowest_bit(within)
                row = unsigned(index.order[unsigned(place)])
                prefetch(index.rows.numbers[row])
                prefetch(index.statistics.slots[row : row + unsigned(1)])
                workspace.survivors[count].query, workspace.survivors[count].row = lane.query, row
                within, count = within & (within - 1), count + unsigned(1)
            hit += 1
        if hit == hits:
            lane.hits, lane.done = hits * (cut < lane.limit), cut
            at, hit, is_unfinished = at + unsigned(1), 0, is_unfinished or lane.hits > 0
        if count >= SURVIVORS_AT_ONCE or at == unsigned(lanes):
            _measure(index, count, queries, ranking, workspace)
            count = unsigned(0)
        if at == unsigned(lanes) and is_unfinished:
            at, is_unfinished = unsigned(0), False
