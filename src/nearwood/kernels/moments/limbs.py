"""Rounding to fixed point, written so that NumPy can apply it to arrays and Numba to single numbers."""

from typing import Any

import numpy as np

LIMB_BITS = 32


def limbs(value: Any, centre: Any, factor: Any, second_factor: Any, squared: bool) -> tuple[Any, Any]:
    """The whole part of the scaled value, and 32 more bits of it, each a whole number in a float64."""
    scaled = (value - centre) * factor * second_factor
    if squared:
        scaled = scaled * scaled
    upper = np.rint(scaled)
    return upper, np.rint((scaled - upper) * 2.0**LIMB_BITS)
