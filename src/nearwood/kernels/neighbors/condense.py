"""The sequential heart of one-pass condensing."""

import numpy as np

from nearwood.kernels.jit import kernel, step
from nearwood.kernels.neighbors.layout import Metric, Ranking, Rows, Statistics
from nearwood.kernels.neighbors.ranking import exact_distance, offer


@step
def _winner(ranking: Ranking, labels: np.ndarray, query: int, votes: np.ndarray) -> int:
    """The uniform vote with shared ties, in whole numbers. -1 where no row is listed."""
    distances, rows = ranking.distances[query], ranking.rows[query]
    places = sharers = 0
    for at in range(len(rows)):
        places += distances[at] == distances[-1] and rows[at] < len(labels)
    for label in range(len(votes)):
        unlisted = ranking.unlisted[query, label] if ranking.unlisted_distances[query] == distances[-1] else 0
        votes[label], sharers = unlisted * places, sharers + unlisted
    for at in range(len(rows)):
        if rows[at] < len(labels):
            votes[labels[rows[at]]] += places if distances[at] == distances[-1] else max(1, places + sharers)
    winner = 0
    for label in range(len(votes)):
        winner = label if votes[label] > votes[winner] else winner
    return winner if votes[winner] else -1


@kernel
def keep_misclassified(
    metric: Metric,
    rows: Rows,
    statistics: Statistics,
    first: int,
    ranking: Ranking,
    votes: np.ndarray,
    kept: np.ndarray,
) -> int:
    """Visit the rows from `first` on, whose `ranking` already covers the rows kept before it. Returns how many stay."""
    count, labels = 0, statistics.slots
    for query in range(len(ranking.rows)):
        for row in kept[:count]:
            distance = exact_distance(metric, rows, row, rows, first + query)
            if distance <= ranking.distances[query, -1]:
                offer(ranking, statistics, query, distance, row, 1)
        if _winner(ranking, labels, query, votes) != labels[first + query]:
            kept[count] = first + query
            count += 1
    return count
