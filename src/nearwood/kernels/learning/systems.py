"""The arrays that the learning kernels share."""

from typing import NamedTuple, Self

import numpy as np

LANES = 32  # queries that are solved side by side, along the arrays' last axis


class KnotPlaces(NamedTuple):
    """Where each cell lies among all the columns' knots."""

    slots: np.ndarray  # int32, rows by columns
    fractions: np.ndarray  # float32: how far each cell lies from its slot's knot towards the next
    numeric: int  # how many columns are numeric; they come first


class Systems(NamedTuple):
    """One kriging system for each query, in blocks of `LANES`."""

    points: np.ndarray  # blocks by points by columns by lanes
    noises: np.ndarray  # blocks by neighbours by lanes
    weights: np.ndarray  # the solutions, shaped like the noises
    distances: np.ndarray  # blocks by points by points by lanes
    factors: np.ndarray  # L D L' of the covariances, shaped like the distances
    scratch: np.ndarray

    @classmethod
    def empty(cls, queries: int, k: int, columns: int) -> Self:
        blocks = -(-queries // LANES)
        shapes = [(blocks, k + 1, columns), *[(blocks, k)] * 2, *[(blocks, k + 1, k + 1)] * 2, (k + 1,)]
        return cls(*(np.empty((*shape, LANES), np.float32) for shape in shapes))
