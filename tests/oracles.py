"""The contract, written as plainly as possible. Nothing here imports nearwood."""

import math
from fractions import Fraction

import numpy as np


def is_gap(value):
    return value is None or value != value


def column_scale(values, scale):
    if scale is None:
        return 1.0
    if not values or min(values) == max(values):
        return math.inf
    if scale == "range":
        return max(values) - min(values)
    mean = sum(map(Fraction, values)) / len(values)
    return math.sqrt(sum((Fraction(value) - mean) ** 2 for value in values) / len(values))


def column_mean(values):
    return float(sum(map(Fraction, values)) / len(values)) if values else 0.0


def distance(row, query, means, scales, metric):
    """Rows are (numbers, categories)."""
    total = 0.0
    for x, q, mean, scale in zip(row[0], query[0], means, scales, strict=True):
        term = abs((mean if is_gap(x) else x) - (mean if is_gap(q) else q)) / scale
        total += term * term if metric == "euclidean" else term
    for x, q in zip(row[1], query[1], strict=True):
        total += x != q
    return math.sqrt(total) if metric == "euclidean" else float(total)


def ranked(rows, query, means, scales, metric):
    return sorted((distance(row, query, means, scales, metric), number) for number, row in enumerate(rows))


def votes(ranking, labels, classes, k, weights="uniform", distance_ties="share"):
    totals = [Fraction(0)] * classes
    for number, vote in each_vote(ranking, k, weights, distance_ties):
        totals[labels[number]] += vote
    return totals


def weighted_mean(ranking, values, row_weights, k, weights="uniform", distance_ties="share"):
    cast = [
        (vote * Fraction(row_weights[number]), values[number])
        for number, vote in each_vote(ranking, k, weights, distance_ties)
    ]
    return float(sum(vote * Fraction(value) for vote, value in cast) / sum(vote for vote, _ in cast))


def each_vote(ranking, k, weights, distance_ties):
    edge = ranking[k - 1][0]
    nearer = sum(d < edge for d, _ in ranking)
    tied = sum(d == edge for d, _ in ranking)
    for place, (d, number) in enumerate(ranking):
        if distance_ties == "first":
            share = int(place < k)
        else:
            share = 1 if d < edge else Fraction(k - nearer, tied) if d == edge else 0
        if weights == "inverse_square":
            share *= Fraction(1 / (d * d + 1e-5))
        elif weights == "distance":
            share *= int(d == 0) if ranking[0][0] == 0 else Fraction(1 / d)
        elif weights == "smooth":
            share *= Fraction(math.exp(-math.sqrt(d)))
        yield number, share


def brute_force(numbers, codes, query_numbers, query_codes, scales, costs, metric):
    """The whole queries-by-rows matrix of distances, for tables too large for the loops above."""
    total = np.zeros((len(query_numbers), len(numbers)))
    for column, scale in enumerate(scales):
        term = np.abs(numbers[:, column] - query_numbers[:, column, None]) / scale
        total += term * term if metric == "euclidean" else term
    for column, cost in enumerate(costs):
        total += (codes[:, column] != query_codes[:, column, None]) * (cost * cost if metric == "euclidean" else cost)
    return np.sqrt(total) if metric == "euclidean" else total
