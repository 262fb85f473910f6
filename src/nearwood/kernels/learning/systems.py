"""The arrays that the learning kernels share."""

from typing import NamedTuple, Self

import numpy as np

LANES = 32


class Placing(NamedTuple):
    """Where each cell lies among all the columns' knots."""

    slots: np.ndarray  # int32, rows by columns
    fractions: np.ndarray  # float32
    numeric: int  # so many columns come first


class Systems(NamedTuple):
    """One system of equations for each query, in blocks of `LANES`."""

    points: np.ndarray  # blocks by points by columns by lanes
    noises: np.ndarray  # blocks by neighbours by lanes
    weights: np.ndarray
    distances: np.ndarray  # blocks by points by points by lanes
    factors: np.ndarray
    spare: np.ndarray

    @classmethod
    def empty(cls, queries: int, k: int, columns: int) -> Self:
        blocks = -(-queries // LANES)
        shapes = [(blocks, k + 1, columns), *[(blocks, k)] * 2, *[(blocks, k + 1, k + 1)] * 2, (k + 1,)]
        return cls(*(np.empty((*shape, LANES), np.float32) for shape in shapes))
