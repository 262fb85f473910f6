"""Converting imputed numbers and codes back to the type and spelling of their column."""

from typing import NamedTuple, Self

import numpy as np

from nearwood.table.schema import MICROSECONDS_A_DAY, Column
from nearwood.table.source import Cells

Filling = tuple[np.ndarray, np.ndarray]  # the rows, and their new cells


class Spelling(NamedTuple):
    """The known values of a column of text, such as $1,200 or 13/02/2024, in ascending order."""

    values: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(cls, cells: Cells, values: np.ndarray) -> Self | None:
        """`values` are the cells' numbers, with NaN for a gap. None if they are stored as numbers or dates."""
        if cells.has_quantities or np.isnan(values).all():
            return None
        distinct, rows = np.unique(values[known := ~np.isnan(values)], return_index=True)
        texts, codes = cells.factorized
        return cls(distinct, np.array(texts, object)[codes[known][rows]])

    def nearest(self, values: np.ndarray) -> np.ndarray:
        return self.cells[np.searchsorted(self.values[:-1] / 2 + self.values[1:] / 2, values)]


def cells_for(column: Column, values: np.ndarray, spelling: Spelling | None, step: float) -> np.ndarray:
    """Levels, text, dates, durations or floats. The last three are rounded to the `step`, unless that is 0."""
    if column.is_categorical:
        return np.array(column.levels, object)[values]
    if spelling is not None:
        return spelling.nearest(values)
    values = np.round(values / step) * step if step else values
    if column.kind == "date" or column.is_duration:
        return np.round(values * MICROSECONDS_A_DAY).astype(np.int64).view("m8[us]" if column.is_duration else "M8[us]")
    return values


def step_of(column: Column, values: np.ndarray) -> float:
    """Dates and durations are filled to the day or the second, where the known ones are that coarse."""
    if column.kind != "date" and not column.is_duration:
        return 0.0
    ticks = np.round(values[~np.isnan(values)] * MICROSECONDS_A_DAY)
    return next((step / MICROSECONDS_A_DAY for step in (MICROSECONDS_A_DAY, 1e6) if not (ticks % step).any()), 0.0)
