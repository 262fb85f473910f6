"""An exhaustive splitter that tries every question. Nothing here imports nearwood."""

import math
from itertools import combinations


def impurity(rows, labels, weights, criterion):
    if criterion == "squared_error":
        mean = math.fsum(weights[row] * labels[row] for row in rows) / math.fsum(weights[row] for row in rows)
        return math.fsum(weights[row] * (labels[row] - mean) ** 2 for row in rows)
    totals = {}
    for row in rows:
        totals[labels[row]] = totals.get(labels[row], 0) + weights[row]
    whole = sum(totals.values())
    if criterion == "entropy":
        return -sum(part * math.log(part / whole) for part in totals.values())
    return whole - (sum(part**2 for part in totals.values()) / whole if criterion == "gini" else max(totals.values()))


def left_sides(values, rows, categorical, equality):
    """Every set of rows that one column can send left, in the order that settles equal splits."""
    gaps = {row for row in rows if values[row] is None}
    distinct = sorted({values[row] for row in rows if row not in gaps})
    if categorical and not equality:
        for size in range(1, len(distinct) + 1):
            for subset in combinations(distinct, size):
                yield {row for row in rows if values[row] in subset}
        return
    for value in distinct:
        left = {row for row in rows - gaps if (values[row] == value if equality else values[row] <= value)}
        yield left
        yield left | gaps


def best_split(columns, rows, labels, weights, criterion, equality, least_rows):
    """(impurity, column, left rows), or None. `columns` holds (values, is categorical)."""
    best, unsplit = None, impurity(rows, labels, weights, criterion)
    for number, (values, categorical) in enumerate(columns):
        for left in left_sides(values, rows, categorical, equality):
            if min(len(left), len(rows - left)) >= least_rows:
                score = impurity(left, labels, weights, criterion) + impurity(rows - left, labels, weights, criterion)
                if best is None or score < best[0] - 1e-9:
                    best = (score, number, left)
    is_pure = len({labels[row] for row in rows}) == 1
    return None if is_pure or (best and criterion == "error" and best[0] > unsplit - 1e-9) else best
