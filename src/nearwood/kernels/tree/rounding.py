"""Numbers as fixed-point amounts. Each node has a grid of its own, so a wild value blurs no node that lacks it."""

import numpy as np

from nearwood.kernels.jit import kernel, unsigned
from nearwood.kernels.tree.arrays import SplitRules


@kernel
def descend(
    values: np.ndarray, lefts: np.ndarray, goes_left: np.ndarray, nodes: np.ndarray, first: int, ends: np.ndarray
) -> None:
    """Move each row's node on to its child, and widen `ends` to the values of each node from the `first` on."""
    for row in range(len(nodes)):
        left = lefts[unsigned(nodes[row])]
        nodes[row] = node = left + 1 - goes_left[row] if left else nodes[row]
        if node >= first:
            at, value = unsigned(node - first), values[row]
            ends[at, 0], ends[at, 1] = min(ends[at, 0], value), max(ends[at, 1], value)


@kernel
def round_amounts(
    rules: SplitRules, values: np.ndarray, nodes: np.ndarray, first: int, grids: np.ndarray, totals: np.ndarray
) -> None:
    """A node's grid is its centre, its reach and its units. Its `totals` get the amounts and their squares."""
    for row in range(len(nodes)):
        if nodes[row] >= first:
            at = unsigned(nodes[row] - first)
            offset = (values[row] - grids[at, 0]) / grids[at, 1]
            amount = offset * grids[at, 2] * (rules.weights[row] if len(rules.weights) else 1)
            rules.amounts[row] = whole = int(np.rint(amount))
            totals[at, 0] += whole
            totals[at, 1] += int(np.rint(amount * offset))
