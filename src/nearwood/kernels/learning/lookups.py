"""Sums of broken lines, one for each column, and their gradient.

A cell lies a `fraction` of the way from the knot in its `slot` to the next. `values` is knots by functions: the last
is the column's own coordinate, and each other one adds to a coordinate that all the columns share.
"""

import numpy as np

from nearwood.kernels.jit import kernel, unsigned
from nearwood.kernels.learning.systems import Placing


@kernel
def add_coordinates(placing: Placing, values: np.ndarray, rows: np.ndarray, points: np.ndarray) -> None:
    """The shared coordinates come first, and then the numeric columns' own."""
    shared = values.shape[1] - 1
    for at in range(len(rows)):
        row, point = unsigned(rows[at]), points[at]
        for column in range(placing.slots.shape[1]):
            slot, fraction = unsigned(placing.slots[row, column]), placing.fractions[row, column]
            low, high = values[slot], values[slot + unsigned(1)]
            if column < placing.numeric:
                point[unsigned(shared + column)] = low[shared] + fraction * (high[shared] - low[shared])
            for function in range(shared):
                point[function] += low[function] + fraction * (high[function] - low[function])


@kernel
def add_pulls(placing: Placing, pulls: np.ndarray, rows: np.ndarray, point_pulls: np.ndarray) -> None:
    """From a gradient in the points to one in the values."""
    shared = pulls.shape[1] - 1
    for at in range(len(rows)):
        row, point = unsigned(rows[at]), point_pulls[at]
        for column in range(placing.slots.shape[1]):
            slot, fraction = unsigned(placing.slots[row, column]), placing.fractions[row, column]
            for side in range(2):
                knot, share = pulls[slot + unsigned(side)], fraction if side else np.float32(1) - fraction
                if column < placing.numeric:
                    knot[shared] += share * point[unsigned(shared + column)]
                for function in range(shared):
                    knot[function] += share * point[function]
