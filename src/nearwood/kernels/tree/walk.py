"""Following rows down a fitted tree."""

import numpy as np

from nearwood.kernels.jit import kernel, step, unsigned
from nearwood.kernels.tree.arrays import Branches

_TOGETHER = 16


@step
def _is_listed(branches: Branches, node: int, code: int) -> bool:
    low, high = branches.level_ends[node - unsigned(1)] if node else 0, branches.level_ends[node]
    while low < high:
        middle = (low + high) // 2
        if branches.levels[middle] == code:
            return True
        low, high = (middle + 1, high) if branches.levels[middle] < code else (low, middle)
    return False


@kernel
def find_leaves(
    branches: Branches, places: np.ndarray, equality: bool, numbers: np.ndarray, codes: np.ndarray, nodes: np.ndarray
) -> None:
    """Take `nodes`, all at the root, to each row's leaf. Several rows descend in step, so that their loads overlap.

    `places` holds each node's column in `numbers`, or its complement for one in `codes`.
    """
    for first in range(0, len(nodes), _TOGETHER):
        descending = True
        while descending:
            descending = False
            for row in range(unsigned(first), unsigned(min(first + _TOGETHER, len(nodes)))):
                node = unsigned(nodes[row])
                left, place, default_left = branches.lefts[node], places[node], branches.default_left[node]
                if not left:
                    continue
                if place < 0:
                    goes_left = _is_listed(branches, node, codes[row, ~place]) != default_left
                else:
                    value, threshold = numbers[row, unsigned(place)], branches.thresholds[node]
                    goes_left = (value == threshold if equality else value <= threshold) | (
                        (value != value) & default_left
                    )
                nodes[row] = left + 1 - goes_left
                descending = True
