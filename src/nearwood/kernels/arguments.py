"""Preparing arrays for kernels. This module does not load Numba."""

import numpy as np


def for_kernel(array: np.ndarray) -> np.ndarray:
    """The array or a copy, C-ordered and writable, because Numba compiles again for each other kind."""
    return array if array.flags.carray else np.array(array, order="C")
