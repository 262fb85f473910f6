"""Scanning one leaf: screen its rows as bytes, and measure the few that remain."""

import numpy as np

from nearwood.kernels.jit import signed, step, unsigned
from nearwood.kernels.neighbors.blocks import keep_least, score_blocks, scores_between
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
# In a wider table, a bound without divisions first thins out the survivors. In one of over 8 columns it does so too
# while few of them prove to be near, as on a coarse grid.
_WIDEST_MEASURED_AT_ONCE = 24


@step
def enter_lane(index: Index, leaf: int, at: int, queries: Rows, query: int, reach: float, workspace: Workspace) -> None:
    lane, query_bytes, levels = workspace.lanes[at], workspace.query_bytes[at], queries.codes[query]
    if index.metric.euclidean:
        place_euclidean(index, leaf, queries.numbers[query], lane, query_bytes, workspace.positions)
    else:
        place_manhattan(index, leaf, queries.numbers[query], lane, query_bytes)
    for place in range(4 * len(levels)):
        query_bytes[unsigned(len(query_bytes) - 4 * len(levels) + place)] = levels[place >> 2]
    lane.query, lane.hits, lane.done = query, 0, -HIGHEST_SCORE
    set_limits(index, leaf, lane, reach)


@step
def score_leaf(index: Index, leaf: int, lanes: int, workspace: Workspace) -> None:
    """Score the leaf's rows for each lane, and list the blocks that have one within the lane's limit."""
    node, units, euclidean = index.nodes[leaf], index.screen.category_units, index.metric.euclidean
    numeric, stride, first = index.rows.numbers.shape[1], index.blocks.shape[1], node.first_block
    groups, early = (numeric + GROUP_COLUMNS - 1) // GROUP_COLUMNS, early_groups(numeric)
    blocks, run = (signed(node.end - node.start) + BLOCK_ROWS - 1) // BLOCK_ROWS, index.screen.categories_per_byte
    costs = units, len(units), run, (len(units) + run - 1) // run, mismatch_penalty(index, leaf)
    for at in range(lanes, (lanes + MOST_IN_REGISTERS - 1) & -MOST_IN_REGISTERS):
        idle = workspace.lanes[unsigned(at)]
        idle.hits, idle.limit, idle.early_limit = 0, -HIGHEST_SCORE, -HIGHEST_SCORE
    start, tile, normed = 0, int(_TILE_BYTES / stride) + 1, unsigned(first if euclidean else 0)
    while start < blocks:
        score_blocks(
            (index.blocks[first], stride, index.norms[0, normed], index.norms[1, normed]),
            (euclidean, early, groups),
            costs,
            (workspace.lanes, lanes, workspace.query_bytes, workspace.query_bytes.shape[1]),
            (start, min(start + tile, blocks)),
            (workspace.scores, workspace.hit_blocks, workspace.hit_blocks.shape[1]),
        )
        start += tile


@step
def _score_of_best(scores: np.ndarray, blocks: int, k: int, least: np.ndarray) -> int:
    """A score that a little over k of the rows are within. Only the least score of each of a few sets is looked at."""
    places, place = min(blocks, 3 * k // BLOCK_ROWS + 1), 0
    for at in range(unsigned(places * BLOCK_ROWS)):
        least[at] = scores[at]
    for block in range(places, blocks):
        keep_least(least, place, scores, block)
        place = place + 1 if place + 1 < places else 0
    below, above = HIGHEST_SCORE, -HIGHEST_SCORE
    for at in range(unsigned(places * BLOCK_ROWS)):
        below, above = min(below, least[at] - 1), max(above, least[at] if least[at] <= HIGHEST_SCORE else above)
    while above - below > 1:
        middle, count = (below + above) >> 1, 0
        for block in range(places):
            count += bit_count(scores_between(least, block, -HIGHEST_SCORE, middle))
        if k <= count <= k + k // 8:
            return middle
        below, above = (middle, above) if count < k else (below, middle)
    return above


@step
def _measure(index: Index, count: int, thins: bool, queries: Rows, ranking: Ranking, workspace: Workspace) -> int:
    """Offer the first `count` survivors, and count the near ones. All are measured first, so that the work overlaps."""
    survivors, reaches, repeats = workspace.survivors, workspace.reaches, index.repeats
    for at in range(count):
        survivors[at].row = row = index.order[survivors[at].row]
        prefetch(index.rows.numbers[row])
    for at in range(count if queries.codes.shape[1] else unsigned(0)):
        prefetch(index.rows.codes[survivors[at].row])
    if thins:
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
    near = 0
    for at in range(count):
        query, distance, last = unsigned(survivors[at].query), survivors[at].distance, unsigned(ranking.k - 1)
        link = signed(survivors[at].row) if distance <= ranking.distances[query, last] else -1
        near += link >= 0
        while link >= 0:
            remaining = repeats.remaining[link] if len(repeats.remaining) else 1
            listed = offer(ranking, index.statistics, query, distance, link, remaining)
            filled = ranking.filled[query]
            if listed and (filled == ranking.k or filled == ranking.rows.shape[1]):
                cut_back(ranking, index.statistics, query)
            reaches[query] = reach_of(index.metric.euclidean, ranking.distances[query, last])
            link = repeats.following[link] if listed and remaining > 1 else -1
    return near


@step
def _first_cut(index: Index, leaf: int, at: int, k: int, workspace: Workspace) -> int:
    """The score up to which a lane's rows are measured first. It also puts the last block's padding out of reach.

    With no bound yet, the likeliest rows go first: they set one that spares most of the others.
    """
    lane, scores, node = workspace.lanes[at], workspace.scores[at], index.nodes[leaf]
    size, last = signed(node.end - node.start), lane.hits - 1
    for padding in range(size - workspace.hit_blocks[at, unsigned(last)] * BLOCK_ROWS, BLOCK_ROWS):
        scores[unsigned(last * BLOCK_ROWS + padding)] = HIGHEST_SCORE + 1
    if lane.limit < HIGHEST_SCORE or size <= k:
        return HIGHEST_SCORE
    return _score_of_best(scores, lane.hits, k, workspace.least_scores)


@step
def measure_survivors(
    index: Index, leaf: int, lanes: int, queries: Rows, ranking: Ranking, workspace: Workspace
) -> None:
    """Offer the rows that scored within their lanes' limits. Several lanes' rows are fetched together.

    A lane whose first cut fell short of its limit keeps its hits, for a second round over the lanes.
    """
    start, count, at, hit, cut, is_unfinished = signed(index.nodes[leaf].start), unsigned(0), unsigned(0), 0, 0, False
    width, near = queries.numbers.shape[1], SURVIVORS_AT_ONCE
    while at < unsigned(lanes):
        lane = workspace.lanes[at]
        if hit or (lane.hits and lane.done > -HIGHEST_SCORE):
            set_limits(index, leaf, lane, workspace.reaches[lane.query])
            cut = cut if hit else HIGHEST_SCORE
        elif lane.hits:
            cut = _first_cut(index, leaf, at, ranking.k, workspace)
        scores, hits, done, limit = workspace.scores[at], lane.hits, lane.done, max(min(cut, lane.limit), lane.done)
        survivors, blocks, query = workspace.survivors, workspace.hit_blocks[at], lane.query
        while hit < hits and count < SURVIVORS_AT_ONCE:
            within, first = scores_between(scores, hit, done, limit), start + blocks[unsigned(hit)] * BLOCK_ROWS
            while True:  # a block's first place is written even if it has none, which spares guessing a branch
                survivors[count].query, survivors[count].row = query, first + lowest_bit(within)
                count, within = count + unsigned(within != 0), within & (within - 1)
                if not within:
                    break
            hit += 1
        if hit == hits:
            lane.hits, lane.done = hits * (cut < lane.limit), cut
            at, hit, is_unfinished = at + unsigned(1), 0, is_unfinished or lane.hits > 0
        if count >= SURVIVORS_AT_ONCE or at == unsigned(lanes):
            thins = width > (GROUP_COLUMNS if near < SURVIVORS_AT_ONCE // 4 else _WIDEST_MEASURED_AT_ONCE)
            near, count = _measure(index, count, thins, queries, ranking, workspace), unsigned(0)
        if at == unsigned(lanes) and is_unfinished:
            at, is_unfinished = unsigned(0), False
