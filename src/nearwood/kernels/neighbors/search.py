"""Walking the tree, and skipping nodes by their boxes.

Queries go in groups, so that a leaf is read once for all of them. A set of a group's queries is a bit mask.
"""

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.neighbors.bounds import box_bound, column_bound
from nearwood.kernels.neighbors.layout import LOW, MOST_QUERIES_TOGETHER, NO_ROW, Index, Ranking, Rows, Workspace
from nearwood.kernels.neighbors.leaf import enter_lane, measure_survivors, score_leaf
from nearwood.kernels.neighbors.partition import cell
from nearwood.kernels.neighbors.scalars import larger, lowest_bit, smaller


@step
def _start_for(index: Index, queries: Rows, homes: np.ndarray, first: int, count: int, workspace: Workspace) -> int:
    """Where a group's walk begins: as far above its homes as any of its queries can reach."""
    nodes, reach, node = index.nodes, 0.0, unsigned(0)
    for query in range(unsigned(first), unsigned(first + count)):
        reach = larger(workspace.reaches[query], reach)
    extent = workspace.extent
    for column in range(len(extent)):
        low, high = np.inf, -np.inf
        for query in range(unsigned(first), unsigned(first + count)):
            low, high = smaller(cell(queries, query, column), low), larger(cell(queries, query, column), high)
        extent[column, 0], extent[column, 1] = low, high
    while nodes[node].right:
        left, right, column = node + unsigned(1), unsigned(nodes[node].right), unsigned(nodes[node].column)
        near, far = (right, left) if homes[first] >= signed(right) else (left, right)
        nearest = smaller(larger(index.boxes[far, LOW, column], extent[column, 0]), extent[column, 1])
        if not column_bound(index, far, column, nearest) > reach:
            break
        node = near
    return node


@kernel
def search(index: Index, queries: Rows, homes: np.ndarray, ranking: Ranking, workspace: Workspace) -> None:
    """Fill `ranking`. Each query first scans its home leaf, for a bound to prune with."""
    nodes, stack, reaches = index.nodes, workspace.stack, workspace.reaches
    for first in range(0, len(homes), MOST_QUERIES_TOGETHER):
        count, pending, everyone = min(MOST_QUERIES_TOGETHER, len(homes) - first), 0, 0
        for member in range(count):
            query = unsigned(first + member)
            reaches[query], ranking.unlisted_distances[query] = np.inf, -1.0
            for place in range(unsigned(ranking.rows.shape[1])):
                ranking.distances[query, place], ranking.rows[query, place] = np.inf, NO_ROW
            if not (pending and stack[pending - 1, 0] == homes[query]):
                stack[pending, 0], stack[pending, 1] = homes[query], 0
                pending += 1
            stack[pending - 1, 1] |= 1 << member
            everyone |= 1 << member
        at_home = True
        while (pending or at_home) and not workspace.stop[0]:
            if not pending:
                stack[0, 0], stack[0, 1] = _start_for(index, queries, homes, first, count, workspace), everyone
                pending, at_home = 1, False
            pending -= 1
            node, visitors = unsigned(stack[unsigned(pending), 0]), stack[unsigned(pending), 1]
            left, right, column = node + unsigned(1), unsigned(nodes[node].right), unsigned(nodes[node].column)
            to_left = to_right = leaning = lanes = 0
            while visitors:
                member = lowest_bit(visitors)
                visitors &= visitors - 1
                query = unsigned(first + member)
                reach = reaches[query]
                if nodes[node].start <= nodes[unsigned(homes[query])].start < nodes[node].end:
                    is_wanted = right != 0 or at_home
                else:
                    is_wanted = not box_bound(index, node, queries, query) > reach
                if is_wanted and right:
                    value = cell(queries, query, column)
                    is_left = value <= nodes[node].value
                    reaches_over = (
                        column_bound(index, left + (right - left) * unsigned(is_left), column, value) <= reach
                    )
                    to_left |= (is_left | reaches_over) << member
                    to_right |= ((not is_left) | reaches_over) << member
                    leaning += 2 * is_left - 1
                elif is_wanted:
                    enter_lane(index, node, unsigned(lanes), queries, query, reach, workspace)
                    lanes += 1
                if lanes == len(workspace.lanes) or (lanes and not visitors):
                    score_leaf(index, node, lanes, workspace)
                    measure_survivors(index, node, lanes, queries, ranking, workspace)
                    lanes = 0
            near, far = ((left, to_left), (right, to_right)) if leaning >= 0 else ((right, to_right), (left, to_left))
            stack[unsigned(pending), 0], stack[unsigned(pending), 1] = far
            pending += far[1] != 0
            stack[unsigned(pending), 0], stack[unsigned(pending), 1] = near
            pending += near[1] != 0
