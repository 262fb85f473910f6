"""Histograms and axis ranges that a few wild values cannot stretch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearwood.analysis.summary import plain_number_names
from nearwood.runtime.errors import InputError
from nearwood.table.table import Table

# A value is wild if it lies this many times the width of the middle 90% beyond it.
_WILD_WIDTHS = 10
# More than this share of far values is the data's own shape.
_MOST_WILD_SHARE = 0.2
_LARGEST_DRAWN = 1e300  # an axis's own arithmetic overflows soon after
# Columns are unlike if one's range is less than a part in so many of the range of them all.
_UNLIKE = 12
_MOST_SAMPLED = 1 << 14


class Bulk(NamedTuple):
    """The range of the values that are not wild."""

    low: float
    high: float
    wild: int  # how many lie outside it

    def holds(self, values: np.ndarray) -> np.ndarray:
        return (values >= self.low) & (values <= self.high)


class Histogram(NamedTuple):
    edges: np.ndarray  # one more than the counts
    counts: np.ndarray
    wild: int  # values outside the edges


def bulk_of(values: np.ndarray) -> Bulk:
    """Gaps are ignored. With no other values, it runs from 0 to 0."""
    values = values[~np.isnan(values)]
    sample = np.sort(values[spread_rows(len(values), _MOST_SAMPLED)])
    sample = sample[np.abs(sample) <= _LARGEST_DRAWN]
    if not len(sample):
        return Bulk(0.0, 0.0, len(values))
    trimmed = min(math.ceil(0.05 * (len(sample) - 1)), (len(sample) - 1) // 2)
    low, high = float(sample[trimmed]), float(sample[-1 - trimmed])
    width = high - low
    if not width:  # nearly all alike, so the few others set the scale
        others = np.sort(np.abs(values[(values != low) & (np.abs(values) <= _LARGEST_DRAWN)] - low))
        width = float(others[(len(others) - 1) // 2]) if len(others) else 0.0
    reach = _WILD_WIDTHS * width
    kept = values[(values >= max(low - reach, -_LARGEST_DRAWN)) & (values <= min(high + reach, _LARGEST_DRAWN))]
    if len(kept) < (1 - _MOST_WILD_SHARE) * len(values):
        kept = values[np.abs(values) <= _LARGEST_DRAWN]
    return Bulk(float(kept.min()), float(kept.max()), len(values) - len(kept))


def histogram(values: np.ndarray, bins: int | None = None) -> Histogram:
    """One column's bulk, in at most about `bins` equal bins."""
    bulk = bulk_of(values)
    edges = bin_edges(bulk, values, bins or usual_bins(len(values)))
    return Histogram(edges, bin_counts(values, edges), bulk.wild)


def usual_bins(count: int) -> int:
    """The Rice rule, within what a plot can show."""
    return min(max(round(2 * count ** (1 / 3)), 8), 80)


def bin_edges(bulk: Bulk, values: np.ndarray, bins: int) -> np.ndarray:
    """Whole numbers get bins of a whole width, or some bins would hold more of them than others."""
    low, high = widened(bulk.low, bulk.high)
    sample = values[spread_rows(len(values), 256)]
    if max(-low, high) < 1e12 and not (sample % 1 > 0).any() and bulk.low % 1 == bulk.high % 1 == 0:
        width = math.ceil((bulk.high - bulk.low + 1) / bins)
        return bulk.low - 0.5 + width * np.arange((bulk.high - bulk.low) // width + 2)
    return np.linspace(low, high, bins + 1)


def bin_counts(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.histogram(values, edges)[0]


def widened(low: float, high: float) -> tuple[float, float]:
    """A range wide enough to divide, even if its ends are equal or a rounding error apart."""
    size = max(abs(low), abs(high))
    if high - low > max(size * 1e-12, 1e-280):
        return low, high
    margin = size * 0.05 if size > 1e-280 else 0.5
    return low - margin, high + margin


def spread_rows(rows: int, most: int) -> np.ndarray | slice:
    """All rows, or `most` in ascending order: one at random from each stretch, since a fixed step can meet a period."""
    if rows <= most:
        return slice(None)
    starts = np.arange(most + 1) * rows // most
    return np.random.default_rng(0).integers(starts[:-1], starts[1:])


@dataclass(frozen=True, eq=False)
class Measurements:
    """The numeric columns that hold any values, dates aside."""

    names: list[str]
    columns: list[np.ndarray]
    bulks: list[Bulk]
    unit: str = "Value"

    @classmethod
    def of(cls, table: Table) -> Self:
        names = [name for name in plain_number_names(table) if not np.isnan(table.column(name)).all()]
        if not names:
            raise InputError("there is nothing to plot: no column holds numbers")
        columns = [table.column(name) for name in names]
        return cls(names, columns, [bulk_of(column) for column in columns])

    @property
    def rows(self) -> int:
        return len(self.columns[0])

    @cached_property
    def bulk(self) -> Bulk:
        lows, highs, wild = zip(*self.bulks, strict=True)
        return Bulk(min(lows), max(highs), sum(wild))

    def tame(self, at: int, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A column with gaps in place of its wild values."""
        values, bulk = self.columns[at][rows], self.bulks[at]
        return np.where(bulk.holds(values), values, np.nan) if bulk.wild else values

    def tame_rows(self, rows: slice | np.ndarray) -> np.ndarray:
        return np.column_stack([self.tame(at, rows) for at in range(len(self.columns))])

    @property
    def value_label(self) -> str:
        return self.names[0] if len(self.names) == 1 else self.unit

    def on_one_scale(self) -> "Measurements":
        """As they are if they measure like things. Otherwise each is standardised, or years would lie beside prices."""
        varying = [bulk for bulk in self.bulks if bulk.high > bulk.low]
        if not varying or self.bulk.high / 2 - self.bulk.low / 2 <= _UNLIKE * min(
            b.high / 2 - b.low / 2 for b in varying
        ):
            return self
        columns = []
        for at, bulk in enumerate(self.bulks):
            shares = (self.columns[at] / 2 - bulk.low / 2) / ((bulk.high / 2 - bulk.low / 2) or 1)
            tame = shares[bulk.holds(self.columns[at])]
            columns.append((shares - tame.mean()) / (tame.std() or 1) if len(tame) else shares * np.nan)
        return Measurements(self.names, columns, list(map(bulk_of, columns)), "Standard deviations from the mean")
