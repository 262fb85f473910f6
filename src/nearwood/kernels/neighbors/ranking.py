"""The deciding distance, and each query's list of its best rows."""

import math

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.neighbors.layout import NO_ROW, Metric, Ranking, Rows, Statistics
from nearwood.kernels.neighbors.scalars import add_four_terms, ranks_after

_SAMPLE = 7


@step
def exact_distance(metric: Metric, rows: Rows, row: int, queries: Rows, query: int) -> float:
    """Operation for operation the same as `Distance.between`."""
    euclidean, scales, costs, four = metric.euclidean, metric.scales, metric.mismatch_costs, unsigned(4)
    total, values, wanted, column = 0.0, rows.numbers[row], queries.numbers[query], unsigned(0)
    while column + four <= unsigned(len(scales)):
        total, column = add_four_terms(total, euclidean, values, wanted, scales, column), column + four
    while column < unsigned(len(scales)):
        term = (values[column] - wanted[column]) / scales[column]
        total, column = total + (term * term if euclidean else abs(term)), column + unsigned(1)
    codes, levels, column = rows.codes[row], queries.codes[query], unsigned(0)
    while column + four <= unsigned(len(costs)):
        total, column = add_four_terms(total, euclidean, codes, levels, costs, column), column + four
    while column < unsigned(len(costs)):
        total, column = total + (codes[column] != levels[column]) * costs[column], column + unsigned(1)
    return math.sqrt(total) if euclidean else total


@step
def _count_ties(ranking: Ranking, statistics: Statistics, query: int, row: int, repeats: int) -> None:
    """For a row at the k-th distance that is not listed. With `repeats`, the rest of its chain is counted too."""
    edge = ranking.distances[query, unsigned(ranking.k - 1)]
    if ranking.unlisted_distances[query] != edge:
        for at in range(ranking.unlisted.shape[1] if ranking.unlisted_distances[query] >= 0 else 0):
            ranking.unlisted[query, at] = 0
        ranking.unlisted_distances[query] = edge
    tally, slot, count = ranking.unlisted[query], statistics.slots[row], statistics.limbs.shape[1]
    tally[slot] += repeats
    for at in range(count):
        limb = statistics.limbs_onward[row, at] if repeats > 1 else statistics.limbs[row, at]
        tally[len(tally) // (1 + count) + slot * count + at] += limb


@step
def offer(ranking: Ranking, statistics: Statistics, query: int, distance: float, row: int, repeats: int) -> bool:
    """List the row if it ranks high enough. If not, its `repeats` (itself included) fare the same."""
    distances, rows, last, one = ranking.distances[query], ranking.rows[query], unsigned(ranking.k - 1), unsigned(1)
    listed = ranks_after(distances[last], rows[last], distance, row)
    loser_distance, loser, losers = (distances[last], rows[last], 1) if listed else (distance, row, repeats)
    if listed:
        at = last
        if len(rows) > ranking.k:
            at, loser = unsigned(ranking.filled[query]), NO_ROW
            ranking.filled[query] += 1
        else:
            while at and ranks_after(distances[at - one], rows[at - one], distance, row):
                distances[at], rows[at], at = distances[at - one], rows[at - one], at - one
        distances[at], rows[at] = distance, row
    if loser_distance == distances[last] and loser != NO_ROW:
        _count_ties(ranking, statistics, query, loser, losers)
    return listed


@step
def _partition(distances: np.ndarray, rows: np.ndarray, start: int, end: int, share: float) -> int:
    """Divide a list around one of its rows, about `share` of the way through its ranks, and return that row's place."""
    one, last = unsigned(1), unsigned(end - 1)
    pivot = unsigned(start + (end - start) // 2)
    if end - start > 4 * _SAMPLE:
        stride, nearest = (end - start) // _SAMPLE, np.inf
        for candidate in range(start, start + _SAMPLE * stride, stride):
            rank = 0.5
            for other in range(start, start + _SAMPLE * stride, stride):
                rank += ranks_after(distances[candidate], rows[candidate], distances[other], rows[other])
            if abs(rank - share * _SAMPLE) < nearest:
                pivot, nearest = unsigned(candidate), abs(rank - share * _SAMPLE)
    distance, row, middle = distances[pivot], rows[pivot], unsigned(start)
    distances[pivot], rows[pivot] = distances[last], rows[last]
    for at in range(unsigned(start), last):  # it always swaps, so that no branch has to be guessed
        own_distance, own = distances[at], rows[at]
        distances[at], rows[at] = distances[middle], rows[middle]
        distances[middle], rows[middle] = own_distance, own
        middle += one if ranks_after(distance, row, own_distance, own) else unsigned(0)
    distances[last], rows[last] = distances[middle], rows[middle]
    distances[middle], rows[middle] = distance, row
    return signed(middle)


@step
def cut_back(ranking: Ranking, statistics: Statistics, query: int) -> None:
    """Keep the best k rows of a longer list."""
    distances, rows, last = ranking.distances[query], ranking.rows[query], ranking.k - 1
    start, end = 0, ranking.filled[query]
    while start < end - 1:
        middle = _partition(distances, rows, start, end, (last - start) / (end - start))
        start, end = middle + 1 if middle <= last else start, middle if middle >= last else end
    for at in range(ranking.k, ranking.filled[query]):
        if distances[at] == distances[last]:
            _count_ties(ranking, statistics, query, rows[at], signed(1))
    ranking.filled[query] = ranking.k


@kernel
def sort_longer_lists(ranking: Ranking, statistics: Statistics, ends: np.ndarray) -> None:
    """By quicksort. `ends` is a stack of k places."""
    for query in range(unsigned(len(ranking.rows))):
        cut_back(ranking, statistics, query)
        start, end, pending = 0, ranking.k - 1, 0
        while start < end - 1 or pending:
            if start < end - 1:
                ends[pending], pending = end, pending + 1
                end = _partition(ranking.distances[query], ranking.rows[query], start, end, 0.5)
            else:
                start, end, pending = end + 1, ends[pending - 1], pending - 1
