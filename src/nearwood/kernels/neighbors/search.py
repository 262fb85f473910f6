"""The search: skip nodes by their boxes, screen each leaf's rows as bytes, and measure the few that remain."""

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.neighbors.blocks import add_mismatches, score_differences, score_products, scores_within
from nearwood.kernels.neighbors.bounds import (
    HIGHEST_SCORE,
    Placement,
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
def _score_leaf(index: Index, leaf: int, size: int, queries: Rows, query: int, workspace: Workspace) -> Placement:
    grids, query_bytes, scores = index.grids, workspace.query_bytes, workspace.scores
    wanted, levels, first = queries.numbers[query], queries.codes[query], unsigned(grids.first_blocks[leaf])
    groups, blocks = (
        (len(wanted) + GROUP_COLUMNS - 1) // GROUP_COLUMNS,
        unsigned((size + BLOCK_ROWS - 1) // BLOCK_ROWS),
    )
    if index.metric.euclidean:
        placement = place_euclidean(index, leaf, wanted, workspace)
        for block in range(blocks):
            data, norms = grids.blocks[first + block], grids.norms[first + block]
            score_products(data, query_bytes, groups, norms, 2 * placement.factor, scores, block)
    else:
        placement = place_manhattan(index, leaf, wanted, workspace)
        for block in range(blocks):
            score_differences(grids.blocks[first + block], query_bytes, groups, scores, block)
    if len(levels):
        start, units, penalty = groups * GROUP_COLUMNS, index.estimator.category_units, mismatch_penalty(index, leaf)
        for column in range(len(levels)):
            query_bytes[start + column] = levels[column]
        for block in range(blocks):
            add_mismatches(grids.blocks[first + block], query_bytes, start, units, len(levels), penalty, scores, block)
    for padding in range(size, size + BLOCK_ROWS):
        scores[unsigned(padding)] = HIGHEST_SCORE + 1
    return placement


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
def _scan_leaf(
    index: Index, leaf: int, queries: Rows, query: int, reach: float, ranking: Ranking, workspace: Workspace
) -> float:
    """Offer the leaf's rows that may be within `reach`, and return the query's new reach."""
    members = index.nodes.order[index.nodes.starts[leaf] : index.nodes.ends[leaf]]
    scores, survivors, repeats = workspace.scores, workspace.survivors, index.repeats
    placement = _score_leaf(index, leaf, len(members), queries, query, workspace)
    limit, k = score_limit(index, leaf, placement, reach), ranking.rows.shape[1]
    # With no bound yet, the likeliest rows go first: they set one that spares most of the others.
    done, cut = -HIGHEST_SCORE, limit
    if limit == HIGHEST_SCORE and len(members) > k:
        cut = _score_of_best(scores, len(members), k)
    while done < cut:
        count = 0
        for block in range((len(members) + BLOCK_ROWS - 1) // BLOCK_ROWS):
            within = scores_within(scores, block, cut)
            if within:
                within &= ~scores_within(scores, block, done)
            while within:
                survivors[count] = at = block * BLOCK_ROWS + lowest_bit(within)
                prefetch(index.rows.numbers[members[at]])
                within &= within - 1
                count += 1
        for survivor in range(count):
            at = survivors[survivor]
            row = signed(members[at])
            if scores[at] > limit or (queries.numbers.shape[1] > 8 and row_bound(index, row, queries, query) > reach):
                continue
            distance = exact_distance(index.metric, index.rows, row, queries, query)
            while row >= 0:
                remaining = repeats.remaining[row] if len(repeats.remaining) else 1
                listed = offer(ranking, index.labels, query, distance, row, remaining)
                row = repeats.following[row] if listed and remaining > 1 else -1
            tighter = reach_of(index.metric.euclidean, ranking.distances[query, 0])
            if tighter < reach:
                reach, limit = tighter, score_limit(index, leaf, placement, tighter)
        done, cut = cut, limit
    return reach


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
            to_left = to_right = leaning = 0
            while visitors:
                member = lowest_bit(visitors)
                visitors &= visitors - 1
                query, reach = first + member, reaches[member]
                if nodes.starts[node] <= nodes.starts[homes[query]] < nodes.ends[node]:
                    if not right and homes_left < 0:
                        continue
                elif box_bound(index, node, queries, query) > reach:
                    continue
                if not right:
                    reaches[member] = _scan_leaf(index, node, queries, query, reach, ranking, workspace)
                    continue
                value = cell(queries, query, column)
                to_left |= (column_bound(index, node + 1, column, value) <= reach) << member
                to_right |= (column_bound(index, right, column, value) <= reach) << member
                leaning += 1 if value <= nodes.values[node] else -1
            near, far = (
                ((node + 1, to_left), (right, to_right)) if leaning >= 0 else ((right, to_right), (node + 1, to_left))
            )
            stack[pending, 0], stack[pending, 1] = far
            pending += far[1] != 0
            stack[pending, 0], stack[pending, 1] = near
            pending += near[1] != 0
        for member in range(count):
            finish(ranking, index.labels, first + member)
