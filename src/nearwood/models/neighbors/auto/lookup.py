"""Functions of one column, each stored as a small table of its values."""

from typing import NamedTuple

import numpy as np


class Lookup(NamedTuple):
    """Several functions of a number or a category.

    A number between two knots gets a blend of their values, and one beyond them gets the nearer end's.
    The last row of `values` is for a gap in a number, and for any category that is not a knot.
    """

    is_categorical: bool
    knots: np.ndarray  # float64, ascending: numbers or category codes
    values: np.ndarray  # float64, knots + 1 by functions

    def at(self, cells: np.ndarray) -> np.ndarray:
        """Cells by functions. No cell's result depends on another's."""
        knots, values = self.knots, self.values
        if self.is_categorical:
            slots = np.searchsorted(knots, cells)
            return values.take(np.where(np.append(knots, np.nan)[slots] == cells, slots, len(knots)), axis=0)
        if not len(knots):
            return np.repeat(values, len(cells), axis=0)
        cells = np.clip(cells, knots[0], knots[-1])
        # A gap sorts after the appended infinity, which sends it to the last row.
        slots = np.searchsorted(np.append(knots, np.inf), cells, "right") - 1
        starts, widths = np.append(knots, 0), np.append(np.diff(knots), [1, 1])
        fractions = np.fmax((cells - starts[slots]) / widths[slots], 0)
        found = np.diff(values, axis=0, append=values[-1:]).take(slots, axis=0)
        found *= fractions[:, None]
        found += values.take(slots, axis=0)
        return found

    def with_values(self, values: np.ndarray) -> "Lookup":
        return Lookup(self.is_categorical, self.knots, values)
