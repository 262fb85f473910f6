"""Scoring a split as weight moves between its sides.

Entropy and Gini need only the sum of one term per class. Terms are fixed-point integers, so a running sum of them
never drifts, and a split's score does not depend on the order in which its rows arrived. For squared error all rows
are in one class, and a side's terms are its rows' amounts.
"""

import math
from typing import NamedTuple

import numpy as np

from nearwood.kernels.jit import step, unsigned
from nearwood.kernels.tree.arrays import (
    AMOUNT_UNITS,
    ENTROPY,
    ERROR,
    GINI,
    SQUARED_ERROR,
    WEIGHTED_UNITS,
    Packing,
    SplitRules,
    SplitWorkspace,
)
from nearwood.kernels.tree.entries import label_of, row_of


class Sides(NamedTuple):
    """The totals of the two sides. Their weights per class are in the workspace."""

    left_rows: int
    right_rows: int
    left_weight: int
    right_weight: int
    left_terms: int
    right_terms: int


@step
def weight_of(rules: SplitRules, packing: Packing, entry: int) -> int:
    return rules.weights[row_of(packing, entry)] if len(rules.weights) else 1


@step
def amount_of(rules: SplitRules, packing: Packing, entry: int) -> int:
    return rules.amounts[row_of(packing, entry)] if rules.criterion == SQUARED_ERROR else 0


@step
def _term(rules: SplitRules, weight: int, whole: int) -> int:
    """Weighted terms are relative to the `whole` node, so that small nodes keep their precision."""
    if not len(rules.weights):
        return rules.terms[unsigned(weight)]
    share = weight / whole
    return int(WEIGHTED_UNITS * share * (share if rules.criterion == GINI else math.log(share + 1e-300)))


@step
def tolerance(rules: SplitRules, rows: int, classes: int) -> float:
    """Scores closer than this differ only by rounding: their splits are equal."""
    if rules.criterion == ERROR:
        return 0.5
    if rules.criterion == SQUARED_ERROR:
        return (2e-15 * AMOUNT_UNITS + 4 * rows) * AMOUNT_UNITS
    if len(rules.weights):
        return WEIGHTED_UNITS * 1e-13
    return 1e-14 * rules.terms[rows] + 2 * min(rows, classes) + 2 if rules.criterion == ENTROPY else 2e-15 * rows


@step
def all_on_the_right(
    rules: SplitRules, packing: Packing, entries: np.ndarray, totals: np.ndarray, workspace: SplitWorkspace
) -> Sides:
    """Start a node, whose `totals` are its weights per class. A small one touches only the classes that it has."""
    whole = terms = 0
    if rules.criterion == SQUARED_ERROR:
        whole, terms = totals[0], totals[1]
    elif len(entries) * 4 < len(totals) and rules.criterion != ERROR:
        for entry in entries:
            whole += weight_of(rules, packing, entry)
            workspace.left[label_of(packing, entry)] = -1
        for entry in entries:
            label = label_of(packing, entry)
            if workspace.left[label]:
                workspace.left[label], workspace.right[label] = 0, totals[label]
                terms += _term(rules, totals[label], whole)
    else:
        for weight in totals:
            whole += weight
        for each in range(len(totals)):
            workspace.left[each], workspace.right[each] = 0, totals[each]
            terms += _term(rules, totals[each], whole)
    return Sides(0, len(entries), 0, whole, 0, terms)


@step
def moved_left(
    rules: SplitRules, sides: Sides, workspace: SplitWorkspace, label: int, rows: int, weight: int, amount: int
) -> Sides:
    """Negative rows move to the right."""
    left_gain, right_gain = amount, -amount
    if rules.criterion != SQUARED_ERROR:
        left, right, whole = workspace.left[label], workspace.right[label], sides.left_weight + sides.right_weight
        workspace.left[label], workspace.right[label] = left + weight, right - weight
        left_gain = _term(rules, left + weight, whole) - _term(rules, left, whole)
        right_gain = _term(rules, right - weight, whole) - _term(rules, right, whole)
    return Sides(
        sides.left_rows + rows,
        sides.right_rows - rows,
        sides.left_weight + weight,
        sides.right_weight - weight,
        sides.left_terms + left_gain,
        sides.right_terms + right_gain,
    )


@step
def with_entry(
    rules: SplitRules, packing: Packing, sides: Sides, workspace: SplitWorkspace, entry: int, sign: int
) -> Sides:
    """With one row moved to the left, or with a `sign` of -1 to the right."""
    weight, amount = weight_of(rules, packing, entry), amount_of(rules, packing, entry)
    return moved_left(rules, sides, workspace, label_of(packing, entry), sign, sign * weight, sign * amount)


@step
def least_entropy(rules: SplitRules, workspace: SplitWorkspace, zeros: int, ones: int) -> int:
    """No score is lower while up to this many unweighted rows of two classes move left, in whatever order.

    Entropy is concave, so it is least where all or none of each class have moved.
    """
    terms, left, right, least = rules.terms, workspace.left, workspace.right, 1 << 62
    for corner in range(4):
        a, b = zeros * (corner & 1), ones * (corner >> 1)
        w, x, y, z = unsigned(left[0] + a), unsigned(left[1] + b), unsigned(right[0] - a), unsigned(right[1] - b)
        least = min(least, terms[w + x] - terms[w] - terms[x] + terms[y + z] - terms[y] - terms[z])
    return least


@step
def score(rules: SplitRules, sides: Sides, workspace: SplitWorkspace) -> float:
    """The sides' weighted impurity, up to a constant of the node. Infinite where a side is too small."""
    left, right = sides.left_weight, sides.right_weight
    if min(sides.left_rows, sides.right_rows) < rules.least_rows or min(left, right) < rules.least_weight:
        return np.inf
    if rules.criterion == ENTROPY:
        whole = left + right
        return float(_term(rules, left, whole) + _term(rules, right, whole) - sides.left_terms - sides.right_terms)
    if rules.criterion == SQUARED_ERROR:
        contrast = float(sides.left_terms) * right - float(sides.right_terms) * left
        return -contrast * contrast / (float(left) * right)
    if rules.criterion == GINI:
        return -(sides.left_terms / left + sides.right_terms / right) * (left + right if len(rules.weights) else 1)
    left_most = right_most = most = 0
    for label in range(len(workspace.left)):
        left_most, right_most = max(left_most, workspace.left[label]), max(right_most, workspace.right[label])
        most = max(most, workspace.left[label] + workspace.right[label])
    return float(most - left_most - right_most) if left_most + right_most > most else np.inf
