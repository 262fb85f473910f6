"""Column totals of a large table in one pass.

Cells come as one flat array, and are taken in runs of whole rows: one row of a narrow table would not fill a vector.
"""

import numpy as np

from nearwood.kernels.jit import kernel, step
from nearwood.kernels.moments.limbs import limbs

_limbs = step(limbs)


@kernel
def widen_extremes(cells: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    for start in range(0, len(cells), len(low)):
        run = cells[start : start + len(low)]
        for at in range(len(run)):
            value, lowest, highest = np.float64(run[at]), low[at], high[at]
            low[at] = value if value < lowest else lowest
            high[at] = value if value > highest else highest


@kernel
def add_limbs(cells: np.ndarray, grid: np.ndarray, squared: bool, totals: np.ndarray) -> None:
    """For each place in a run, `grid` holds the centre and two factors, and `totals` the two sums and the count."""
    for start in range(0, len(cells), grid.shape[1]):
        run = cells[start : start + grid.shape[1]]
        for at in range(len(run)):
            value = np.float64(run[at])
            upper, lower = _limbs(value, grid[0, at], grid[1, at], grid[2, at], squared)
            totals[0, at] += upper if value == value else 0.0
            totals[1, at] += lower if value == value else 0.0
            totals[2, at] += 1.0 if value == value else 0.0
