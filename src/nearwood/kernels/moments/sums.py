"""Column totals of a large table in one pass."""

import numpy as np

from nearwood.kernels.jit import kernel, step
from nearwood.kernels.moments.limbs import limbs

_limbs = step(limbs)


@kernel
def widen_extremes(numbers: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    for row in range(len(numbers)):
        for column in range(len(low)):
            value, lowest, highest = numbers[row, column], low[column], high[column]
            low[column] = value if value < lowest else lowest
            high[column] = value if value > highest else highest


@kernel
def add_limbs(numbers: np.ndarray, grid: np.ndarray, squared: bool, totals: np.ndarray) -> None:
    """`grid` holds each column's centre and two factors; `totals` its two sums and its count."""
    for row in range(len(numbers)):
        for column in range(numbers.shape[1]):
            value = numbers[row, column]
            upper, lower = _limbs(value, grid[0, column], grid[1, column], grid[2, column], squared)
            totals[0, column] += upper if value == value else 0.0
            totals[1, column] += lower if value == value else 0.0
            totals[2, column] += 1.0 if value == value else 0.0
