"""The figures behind the plots of a table: histograms, boxes, and axis ranges that outliers cannot stretch."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearwood.analysis.summary import plain_number_names
from nearwood.runtime.errors import InputError
from nearwood.table.table import Table

# A value is wild, an outlier too far out to draw, if it lies this many times the width of the middle 90% beyond it.
_WILD_WIDTHS = 10
# More than this share of far values is the data's own shape.
_MOST_WILD_SHARE = 0.2
_LARGEST_DRAWN = 1e300  # an axis's own arithmetic overflows soon after
# Columns are unlike if one's range is less than a part in so many of the range of them all.
_UNLIKE = 12
_MOST_SAMPLED = 1 << 14
_MOST_FLIERS = 20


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
    """The range without the wild values. Gaps are ignored, and with no other values it runs from 0 to 0."""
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


def grid_counts(x: np.ndarray, y: np.ndarray, x_edges: np.ndarray, y_edges: np.ndarray) -> np.ndarray:
    """A 2-D histogram, y by x. The bins are equal, so it can divide where `np.histogram2d` must search."""

    def bins(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
        places = (values - edges[0]) / (edges[-1] - edges[0]) * (len(edges) - 1)
        return np.minimum(places.astype(np.intp), len(edges) - 2)

    height, width = len(y_edges) - 1, len(x_edges) - 1
    return np.bincount(bins(y, y_edges) * width + bins(x, x_edges), minlength=height * width).reshape(height, width)


def stretch_means(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The mean from each of the `starts` to the next, without the gaps."""
    present = ~np.isnan(values)
    counts = np.add.reduceat(present, starts, dtype=np.int64)
    return np.add.reduceat(np.where(present, values, 0), starts) / np.where(counts, counts, np.nan)


def box_statistics(cells: np.ndarray) -> dict[str, object]:
    """Tukey's box, with the keys of Matplotlib's `bxp`. Whiskers reach the last values within 1.5 boxes' lengths."""
    values = np.sort(cells[~np.isnan(cells)])
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    near = (values >= lower - 1.5 * (upper - lower)) & (values <= upper + 1.5 * (upper - lower))
    far = values[~near]
    fliers = far[np.linspace(0, len(far) - 1, min(len(far), _MOST_FLIERS)).astype(int)]
    whiskers = {"whislo": values[near].min(initial=lower), "whishi": values[near].max(initial=upper)}
    return {"q1": lower, "med": median, "q3": upper, "fliers": fliers, **whiskers}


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

    def inliers(self, at: int, rows: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A column with gaps in place of its wild values."""
        values, bulk = self.columns[at][rows], self.bulks[at]
        return np.where(bulk.holds(values), values, np.nan) if bulk.wild else values

    def inlier_rows(self, rows: slice | np.ndarray) -> np.ndarray:
        return np.column_stack([self.inliers(at, rows) for at in range(len(self.columns))])

    @property
    def value_label(self) -> str:
        return self.names[0] if len(self.names) == 1 else self.unit

    def on_one_scale(self) -> "Measurements":
        """The columns as they are if their ranges are alike, and otherwise standardised."""
        half_widths = [bulk.high / 2 - bulk.low / 2 for bulk in self.bulks if bulk.high > bulk.low]
        if not half_widths or self.bulk.high / 2 - self.bulk.low / 2 <= _UNLIKE * min(half_widths):
            return self
        columns = []
        for at, bulk in enumerate(self.bulks):
            shares = (self.columns[at] / 2 - bulk.low / 2) / ((bulk.high / 2 - bulk.low / 2) or 1)
            inliers = shares[bulk.holds(self.columns[at])]
            columns.append((shares - inliers.mean()) / (inliers.std() or 1) if len(inliers) else shares * np.nan)
        return Measurements(self.names, columns, list(map(bulk_of, columns)), "Standard deviations from the mean")
