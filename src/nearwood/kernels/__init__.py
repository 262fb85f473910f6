"""Compiled loops over arrays. Importing most modules here loads Numba, so callers import them on use."""

import numpy as np


def for_kernel(array: np.ndarray) -> np.ndarray:
    """The array or a copy, C-ordered and writable, because Numba compiles again for each other kind."""
    return array if array.flags.carray else np.array(array, order="C")
