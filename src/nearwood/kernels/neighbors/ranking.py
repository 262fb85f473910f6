"""The deciding distance, and each query's list of its best rows."""

import math

import numpy as np

from nearwood.kernels.jit import step, unsigned
from nearwood.kernels.neighbors.layout import Metric, Ranking, Rows, Statistics

# A longer list is kept as a heap. Either way the worst row comes first.
_LONGEST_SORTED = 64


@step
def exact_distance(metric: Metric, rows: Rows, row: int, queries: Rows, query: int) -> float:
    """Operation for operation the same as `Distance.between`."""
    total, values, wanted = 0.0, rows.numbers[row], queries.numbers[query]
    for column in range(len(values)):
        term = (values[column] - wanted[column]) / metric.scales[column]
        total += term * term if metric.euclidean else abs(term)
    for column in range(len(metric.mismatch_costs)):
        total += (rows.codes[row, column] != queries.codes[query, column]) * metric.mismatch_costs[column]
    return math.sqrt(total) if metric.euclidean else total


@step
def _after(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance > other_distance) | ((distance == other_distance) & (row > other_row))


@step
def _sift(distances: np.ndarray, rows: np.ndarray, size: int, distance: float, row: int) -> None:
    """Replace the top of a heap. The hole first sinks to the bottom, which needs no guessing of branches."""
    one, last = unsigned(1), unsigned(size - 1)
    at, child = unsigned(0), one
    while child < last:
        first, second = distances[child], distances[child + one]
        child += unsigned(rows[child + one] > rows[child] if first == second else second > first)
        distances[at], rows[at] = distances[child], rows[child]
        at, child = child, child + child + one
    if child == last:
        distances[at], rows[at], at = distances[child], rows[child], child
    while at and _after(distance, row, distances[(at - one) >> one], rows[(at - one) >> one]):
        parent = (at - one) >> one
        distances[at], rows[at], at = distances[parent], rows[parent], parent
    distances[at], rows[at] = distance, row


@step
def offer(ranking: Ranking, statistics: Statistics, query: int, distance: float, row: int, repeats: int) -> bool:
    """List the row if it ranks high enough. If not, its `repeats` (itself included) fare the same."""
    distances, rows = ranking.distances[query], ranking.rows[query]
    listed = _after(distances[0], rows[0], distance, row)
    loser_distance, loser, losers = (distances[0], rows[0], 1) if listed else (distance, row, repeats)
    if listed and len(rows) > _LONGEST_SORTED:
        _sift(distances, rows, len(rows), distance, row)
    elif listed:
        at = 1
        while at < len(rows) and (distances[at] > distance or (distances[at] == distance and rows[at] > row)):
            distances[at - 1], rows[at - 1] = distances[at], rows[at]
            at += 1
        distances[at - 1], rows[at - 1] = distance, row
    if loser_distance == distances[0] and loser < len(statistics.slots):
        if ranking.unlisted_distances[query] != loser_distance:
            _forget_ties(ranking, query)
            ranking.unlisted_distances[query] = loser_distance
        tally, slot, count = ranking.unlisted[query], statistics.slots[loser], statistics.limbs.shape[1]
        tally[slot] += losers
        for at in range(count):
            limb = statistics.limbs[loser, at] if listed else statistics.limbs_onward[loser, at]
            tally[len(tally) // (1 + count) + slot * count + at] += limb
    return listed


@step
def _forget_ties(ranking: Ranking, query: int) -> None:
    if ranking.unlisted_distances[query] >= 0:
        for at in range(ranking.unlisted.shape[1]):
            ranking.unlisted[query, at] = 0


@step
def finish(ranking: Ranking, query: int) -> None:
    """Put the nearest row first."""
    distances, rows = ranking.distances[query], ranking.rows[query]
    if ranking.unlisted_distances[query] != distances[0]:
        _forget_ties(ranking, query)
    if len(rows) > _LONGEST_SORTED:
        for last in range(len(rows) - 1, 0, -1):
            distance, row = distances[last], rows[last]
            distances[last], rows[last] = distances[0], rows[0]
            _sift(distances, rows, last, distance, row)
    else:
        for at in range(len(rows) // 2):
            last = len(rows) - 1 - at
            distances[at], distances[last] = distances[last], distances[at]
            rows[at], rows[last] = rows[last], rows[at]
