"""Lower bounds on the distance to a box, to a row, and to the rounded rows of a leaf.

All are in the units of the metric's sum: squared for Euclidean. docs/exactness.md derives them.
"""

import math

import numpy as np

from nearwood.kernels.jit import signed, step
from nearwood.kernels.neighbors.grid import WIDEST, early_groups, grid_edge
from nearwood.kernels.neighbors.layout import CENTRE, GROUP_COLUMNS, HIGH, LOW, Index, Lane, Rows
from nearwood.kernels.neighbors.scalars import larger, loose_add, smaller

HIGHEST_SCORE = 2**31 - 2


@step
def reach_of(euclidean: bool, distance: float) -> float:
    """No row whose bound is above this can be as near as `distance`. The margins cover rounding and underflow."""
    return (distance * distance if euclidean else distance) * (1 + 1e-9) + 1e-300


@step
def _term(euclidean: bool, gap: float) -> float:
    return gap * gap if euclidean else abs(gap)


@step
def column_bound(index: Index, node: int, column: int, value: float) -> float:
    """What one column adds, at least, for any row of the node."""
    low, high, numeric = index.boxes[node, LOW, column], index.boxes[node, HIGH, column], index.rows.numbers.shape[1]
    gap = value - smaller(larger(value, low), high)
    if signed(column) < numeric:
        return _term(index.metric.euclidean, gap * index.screen.reciprocals[column])
    return (gap != 0) * index.metric.mismatch_costs[signed(column) - numeric]


@step
def box_bound(index: Index, node: int, queries: Rows, query: int) -> float:
    low, high, wanted, levels = (
        index.boxes[node, LOW],
        index.boxes[node, HIGH],
        queries.numbers[query],
        queries.codes[query],
    )
    total = 0.0
    for column in range(len(wanted)):
        gap = wanted[column] - smaller(larger(wanted[column], low[column]), high[column])
        total = loose_add(total, _term(index.metric.euclidean, gap * index.screen.reciprocals[column]))
    for column in range(len(levels)):
        absent = (levels[column] < low[len(wanted) + column]) | (levels[column] > high[len(wanted) + column])
        total += absent * index.metric.mismatch_costs[column]
    return total


@step
def row_bound(index: Index, row: int, queries: Rows, query: int) -> float:
    """The numeric part of the distance, without its divisions and its fixed order."""
    total, values, wanted = 0.0, index.rows.numbers[row], queries.numbers[query]
    for column in range(len(values)):
        gap = (values[column] - wanted[column]) * index.screen.reciprocals[column]
        total = loose_add(total, _term(index.metric.euclidean, gap))
    return total


@step
def place_manhattan(index: Index, leaf: int, wanted: np.ndarray, lane: Lane, query_bytes: np.ndarray) -> None:
    low, high, centre = index.boxes[leaf, LOW], index.boxes[leaf, HIGH], index.boxes[leaf, CENTRE]
    reciprocals, steps, edge = index.screen.reciprocals, index.nodes[leaf].steps, grid_edge(bool(0), len(wanted))
    outside = error = 0.0
    for column in range(len(wanted)):
        inside = smaller(larger(wanted[column], low[column]), high[column])
        position = smaller(larger((inside - centre[column]) * reciprocals[column] * steps, -edge), edge)
        rounded = np.rint(position)
        outside = loose_add(outside, abs(wanted[column] - inside) * reciprocals[column])
        error = loose_add(error, abs(position - rounded))
        query_bytes[column] = np.int32(rounded + edge + 1)
    lane.outside, lane.error = outside, error


@step
def place_euclidean(
    index: Index, leaf: int, wanted: np.ndarray, lane: Lane, query_bytes: np.ndarray, positions: np.ndarray
) -> None:
    """Clipping a far query would lose most of what tells the rows apart, so its bytes take longer steps instead."""
    low, high, centre = index.boxes[leaf, LOW], index.boxes[leaf, HIGH], index.boxes[leaf, CENTRE]
    reciprocals, steps, edge = index.screen.reciprocals, index.nodes[leaf].steps, grid_edge(bool(1), len(wanted))
    far = edge * np.floor(WIDEST * 64**2 / ((edge + 1) * (edge + 1) * larger(len(wanted), 1)))
    outside, furthest = 0.0, np.int32(0)
    for column in range(len(wanted)):
        value, middle, reciprocal = wanted[column], centre[column], reciprocals[column]
        # On a side where rows were clipped to the grid, the query must be too.
        clipped_below = (low[column] - middle) * reciprocal * steps < -edge
        clipped_above = (high[column] - middle) * reciprocal * steps > edge
        gap = larger(larger((low[column] - value) * clipped_below, (value - high[column]) * clipped_above), 0.0)
        outside = loose_add(outside, (gap * reciprocal) * (gap * reciprocal))
        position = larger((value - middle) * reciprocal * steps, -edge if clipped_below else -far)
        position = smaller(position, edge if clipped_above else far)
        positions[column] = position
        furthest = max(furthest, np.int32(abs(position) + 0.5))
    factor = int((furthest - 0.5) / edge) + 1
    shrink = 1 / factor
    error = rounded_offset = exact_offset = 0.0
    for column in range(len(wanted)):
        position = positions[column]
        units = np.rint(position * shrink)
        rounded = units * factor
        shift = 2 * (edge + 1) * rounded  # the rows' bytes count from the grid's edge, not its centre
        error = loose_add(error, (position - rounded) * (position - rounded))
        rounded_offset = loose_add(rounded_offset, rounded * rounded + shift)
        exact_offset = loose_add(exact_offset, position * position + shift)
        query_bytes[column] = np.int32(units)
    lane.outside, lane.error, lane.factor = outside, math.sqrt(error), factor
    early_offset = 0
    for column in range(early_groups(len(wanted)) * GROUP_COLUMNS):
        whole = signed(np.int8(query_bytes[column])) * factor
        early_offset += whole * (whole + 2 * (int(edge) + 1))
    lane.rounded_offset, lane.exact_offset, lane.early_offset = rounded_offset, exact_offset, early_offset


@step
def mismatch_penalty(index: Index, leaf: int) -> tuple[int, int]:
    """One category unit in score, rounded down, and how many of its bits are a fraction.

    It is held low enough that all units together fit in 30 bits.
    """
    penalty = _term(index.metric.euclidean, index.nodes[leaf].steps) * index.screen.unit_cost
    penalty = smaller(penalty, 2**30 / larger(index.screen.most_units * len(index.metric.mismatch_costs), 255))
    return (int(penalty * 256), 8) if penalty < 2**15 else (int(penalty), 0)


@step
def set_limits(index: Index, leaf: int, lane: Lane, reach: float) -> None:
    """No row of the leaf that scores above the lane's limits is within `reach`."""
    grid, left = index.nodes[leaf], reach - lane.outside
    if left < 0:
        limit = early_limit = -np.inf
    elif index.metric.euclidean:
        radius = math.sqrt(left) * grid.steps + grid.error
        widened = (radius + lane.error) * (radius + lane.error)
        by_cross_term = radius * radius + 2 * lane.error * grid.radius - lane.exact_offset
        limit, early_limit = smaller(widened - lane.rounded_offset, by_cross_term), widened - lane.early_offset
    else:
        limit = early_limit = left * grid.steps + grid.error + lane.error
    # NaN, from two infinities, lets every row through.
    lane.limit = larger(smaller(limit + 1, HIGHEST_SCORE), -HIGHEST_SCORE)
    lane.early_limit = larger(smaller(early_limit + 1, HIGHEST_SCORE), -HIGHEST_SCORE)
