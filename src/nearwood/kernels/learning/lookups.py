"""Sums of piecewise-linear functions, one for each column, and their gradient.

A cell lies a `fraction` of the way from the knot in its `slot` to the next. `values` is knots by functions: the last
is the column's own coordinate, and each other one adds to a coordinate that all the columns share.
"""

import numpy as np

from nearwood.kernels.jit import kernel, unsigned
from nearwood.kernels.learning.systems import KnotPlaces


@kernel
def add_coordinates(places: KnotPlaces, values: np.ndarray, rows: np.ndarray, points: np.ndarray) -> None:
    """Add the coordinates of the `rows` to `points`: the shared ones first, and then the numeric columns' own."""
    shared = values.shape[1] - 1
    for at in range(len(rows)):
        row, point = unsigned(rows[at]), points[at]
        for column in range(places.slots.shape[1]):
            slot, fraction = unsigned(places.slots[row, column]), places.fractions[row, column]
            low, high = values[slot], values[slot + unsigned(1)]
            if column < places.numeric:
                point[unsigned(shared + column)] = low[shared] + fraction * (high[shared] - low[shared])
            for function in range(shared):
                point[function] += low[function] + fraction * (high[function] - low[function])


@kernel
def add_value_gradients(places: KnotPlaces, in_values: np.ndarray, rows: np.ndarray, in_points: np.ndarray) -> None:
    """Backpropagate through `add_coordinates`: given the gradient `in_points`, add to that `in_values`."""
    shared = in_values.shape[1] - 1
    for at in range(len(rows)):
        row, point = unsigned(rows[at]), in_points[at]
        for column in range(places.slots.shape[1]):
            slot, fraction = unsigned(places.slots[row, column]), places.fractions[row, column]
            for side in range(2):
                knot, share = in_values[slot + unsigned(side)], fraction if side else np.float32(1) - fraction
                if column < places.numeric:
                    knot[shared] += share * point[unsigned(shared + column)]
                for function in range(shared):
                    knot[function] += share * point[function]
