"""The search: skip nodes by their boxes, screen each leaf's rows as bytes, and measure the few that remain."""

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.neighbors.blocks import add_mismatches, score_differences, score_products, scores_within
from nearwood.kernels.neighbors.bounds import (
    HIGHEST_SCORE,
    box_bound,
    column_bound,
    mismatch_penalty,
    place_euclidean,
    place_manhattan,
    reach_of,
    row_bound,
    score_limit,
)
from nearwood.kernels.neighbors.layout import BLOCK_ROWS, GROUP_COLUMNS, NO_ROW, Index, Ranking, Rows, Workspace
from nearwood.kernels.neighbors.partition import cell
from nearwood.kernels.neighbors.ranking import exact_distance, finish, offer
from nearwood.kernels.neighbors.scalars import bit_count, lowest_bit, prefetch


@step
def _score_leaf(index: Index, leaf: int, lanes: int, workspace: Workspace) -> None:
    """Score the leaf's rows for each lane, and list the blocks that have one within the lane's limit."""
    grids, units, first = index.grids, index.estimator.category_units, unsigned(index.grids.first_blocks[leaf])
    groups = (index.rows.numbers.shape[1] + GROUP_COLUMNS - 1) // GROUP_COLUMNS
    size, penalty = (
        index.nodes.ends[leaf] - index.nodes.starts[leaf],
        mismatch_penalty(index, leaf) if len(units) else 0,
    )
    for block in range(unsigned((size + BLOCK_ROWS - 1) // BLOCK_ROWS)):
        data = grids.blocks[first + block]
        for at in range(unsigned(lanes)):
            lane, query_bytes, scores = workspace.lanes[at], workspace.query_bytes[at], workspace.scores[at]
            if index.metric.euclidean:
                score_products(data, query_bytes, groups, grids.norms[first + block], 2 * lane.factor, scores, block)
            else:
                score_differences(data, query_bytes, groups, scores, block)
            if len(units):
                add_mismatches(data, query_bytes, groups * GROUP_COLUMNS, units, len(units), penalty, scores, block)
            workspace.hit_blocks[at, unsigned(lane.hits)] = block
            lane.hits += scores_within(scores, block, lane.limit) != 0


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
            count += bit_count(scores_within(scores, block, middle))
        if k <= count <= k + k // 4 + 1:
            return middle
        below, above = (middle, above) if count < k else (below, middle)
    return above


@step
def _measure_survivors(
    index: Index, leaf: int, at: int, queries: Rows, query: int, reach: float, ranking: Ranking, workspace: Workspace
) -> float:
    """Offer the rows that scored within the limit of lane `at`, and return its query's new reach."""
    members = index.nodes.order[index.nodes.starts[leaf] : index.nodes.ends[leaf]]
    lane, scores, survivors, repeats = workspace.lanes[at], workspace.scores[at], workspace.survivors, index.repeats
    for padding in range(BLOCK_ROWS):
        scores[unsigned(len(members) + padding)] = HIGHEST_SCORE + 1
    # With no bound yet, the likeliest rows go first: they set one that spares most of the others.
    done, limit, k = -HIGHEST_SCORE, lane.limit, ranking.rows.shape[1]
    cut = _score_of_best(scores, len(members), k) if limit == HIGHEST_SCORE and len(members) > k else limit
    while done < cut:
        count = 0
        for hit in range(lane.hits):
            block = workspace.hit_blocks[at, hit]
            within = scores_within(scores, block, cut) & ~scores_within(scores, block, done)
            while within:
                survivors[unsigned(count)] = place = unsigned(block * BLOCK_ROWS + lowest_bit(within))
                prefetch(index.rows.numbers[unsigned(members[place])])
                within &= within - 1
                count += 1
        for survivor in range(count):
            place = unsigned(survivors[survivor])
            row = signed(members[place])
            if scores[place] > limit or (
                queries.numbers.shape[1] > 8 and row_bound(index, row, queries, query) > reach
            ):
                continue
            distance = exact_distance(index.metric, index.rows, row, queries, query)
            while row >= 0:
                remaining = repeats.remaining[row] if len(repeats.remaining) else 1
                listed = offer(ranking, index.labels, query, distance, row, remaining)
                row = repeats.following[row] if listed and remaining > 1 else -1
            tighter = reach_of(index.metric.euclidean, ranking.distances[query, 0])
            if tighter < reach:
                reach, limit = tighter, score_limit(index, leaf, lane, tighter)
        done, cut = cut, limit
    return reach


@step
def _enter_lane(
    index: Index, leaf: int, at: int, queries: Rows, query: int, reach: float, workspace: Workspace
) -> None:
    lane, query_bytes, levels = workspace.lanes[at], workspace.query_bytes[at], queries.codes[query]
    if index.metric.euclidean:
        place_euclidean(index, leaf, queries.numbers[query], lane, query_bytes, workspace.positions)
    else:
        place_manhattan(index, leaf, queries.numbers[query], lane, query_bytes)
    for column in range(len(levels)):
        query_bytes[unsigned(len(query_bytes) - len(levels) + column)] = levels[column]
    lane.limit, lane.hits = score_limit(index, leaf, lane, reach), 0


@kernel
def search(index: Index, queries: Rows, homes: np.ndarray, ranking: Ranking, workspace: Workspace) -> None:
    """Fill `ranking`. Queries walk the tree in groups, so that a leaf is read once for all of them.

    Each first scans its home leaf, for a bound to prune with. A set of a group's queries is a bit mask.
    """
    nodes, stack, reaches = index.nodes, workspace.stack, workspace.reaches
    for first in range(0, len(homes), len(reaches)):
        count = min(len(reaches), len(homes) - first)
        stack[0, 0], stack[0, 1] = 0, 0
        for member in range(count):
            reaches[member], ranking.unlisted_distances[first + member] = np.inf, -1.0
            for at in range(ranking.rows.shape[1]):
                ranking.distances[first + member, at], ranking.rows[first + member, at] = np.inf, NO_ROW
            stack[0, 1] |= 1 << member
            stack[count - member, 0], stack[count - member, 1] = homes[first + member], 1 << member
        pending, homes_left = count + 1, count
        while pending and not workspace.stop[0]:
            pending -= 1
            homes_left -= 1
            node, visitors = stack[pending, 0], stack[pending, 1]
            right, column = nodes.rights[node], nodes.columns[node]
            to_left = to_right = leaning = lanes = 0
            while visitors:
                member = lowest_bit(visitors)
                visitors &= visitors - 1
                query, reach = first + member, reaches[member]
                if nodes.starts[node] <= nodes.starts[homes[query]] < nodes.ends[node]:
                    is_wanted = right != 0 or homes_left >= 0
                else:
                    is_wanted = not box_bound(index, node, queries, query) > reach
                if is_wanted and right:
                    value = cell(queries, query, column)
                    to_left |= (column_bound(index, node + 1, column, value) <= reach) << member
                    to_right |= (column_bound(index, right, column, value) <= reach) << member
                    leaning += 1 if value <= nodes.values[node] else -1
                elif is_wanted:
                    _enter_lane(index, node, lanes, queries, query, reach, workspace)
                    workspace.lanes[lanes].member = member
                    lanes += 1
                if lanes == len(workspace.lanes) or (lanes and not visitors):
                    _score_leaf(index, node, lanes, workspace)
                    for at in range(lanes):
                        member = workspace.lanes[at].member
                        if workspace.lanes[at].hits:
                            reach = reaches[member]
                            reaches[member] = _measure_survivors(
                                index, node, at, queries, first + member, reach, ranking, workspace
                            )
                    lanes = 0
            near, far = (
                ((node + 1, to_left), (right, to_right)) if leaning >= 0 else ((right, to_right), (node + 1, to_left))
            )
            stack[pending, 0], stack[pending, 1] = far
            pending += far[1] != 0
            stack[pending, 0], stack[pending, 1] = near
            pending += near[1] != 0
        for member in range(count):
            finish(ranking, index.labels, first + member)
