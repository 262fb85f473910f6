"""The statistics of one set of numbers, read from their sorted order."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nearwood.runtime.threads import spans

PERCENTS = (5, 25, 50, 75, 95)
_CHUNK = 1 << 16
_DENSITY_CENTRES = 256


class NumberSummary(NamedTuple):
    count: int  # type: ignore[assignment]
    distinct: int
    min: float
    max: float
    mean: float
    deviation: float  # the population's: squares are divided by the count
    quantiles: dict[int, float]  # by percent, interpolated linearly
    mode: float  # the commonest value; the lowest among equals
    mode_count: int
    density_mode: float  # where the values lie thickest

    @property
    def median(self) -> float:
        return self.quantiles[50]

    @property
    def variance(self) -> float:
        return self.deviation * self.deviation

    def to_dict(self, value: Callable[[float], Any] = float) -> dict[str, Any]:
        """Plain values. Those on the column's own scale pass through `value`."""
        places = ("min", "max", "mean", "median", "mode", "density_mode")
        return {
            "count": self.count,
            "distinct": self.distinct,
            **{name: value(getattr(self, name)) for name in places},
            "mode_count": self.mode_count,
            "variance": self.variance if math.isfinite(self.variance) else None,
            "deviation": self.deviation,
            "quantiles": {f"{percent}%": value(quantile) for percent, quantile in self.quantiles.items()},
        }


def summarise_numbers(ordered: np.ndarray) -> NumberSummary | None:
    """`ordered` ascends, with any gaps last, as NumPy sorts them. None if all are gaps."""
    values = ordered[: np.searchsorted(ordered, np.nan)]
    if not len(values):
        return None
    quantiles = {percent: quantile(values, percent / 100) for percent in PERCENTS}
    mean, deviation = _moments(values, quantiles[50])
    distinct, mode, mode_count = _runs(values)
    # Silverman's rule of thumb. With half the values alike there is no spread, and no doubt about the mode.
    bandwidth = 0.9 * min(deviation, (quantiles[75] - quantiles[25]) / 1.34) * len(values) ** -0.2
    densest = _density_mode(values, bandwidth) if 0 < bandwidth < 1e300 else mode
    low, high = float(values[0]), float(values[-1])
    return NumberSummary(len(values), distinct, low, high, mean, deviation, quantiles, mode, mode_count, densest)


def quantile(values: np.ndarray, fraction: float) -> float:
    """Of ascending values without gaps."""
    below, share = divmod(fraction * (len(values) - 1), 1)
    low, high = float(values[int(below)]), float(values[min(int(below) + 1, len(values) - 1)])
    return low + (high / 2 - low / 2) * share * 2 if share else low  # halves cannot overflow


def unit_of(low: float, high: float) -> float:
    """A power of two that brings values between these near 1, so that their squares neither overflow nor vanish."""
    return math.ldexp(1.0, max(math.frexp(max(-low, high))[1] - 1, -1022))


def _moments(values: np.ndarray, median: float) -> tuple[float, float]:
    """The median is within one deviation of the mean, so measuring from it cancels at most one bit."""
    unit, sums, squares = unit_of(values[0], values[-1]), [], []
    for span in spans(len(values), _CHUNK):
        offsets = values[span] * (1 / unit)
        offsets -= median / unit
        sums.append(offsets.sum())
        squares.append(np.square(offsets, out=offsets).sum())
    shift = math.fsum(sums) / len(values)
    return (median / unit + shift) * unit, math.sqrt(max(math.fsum(squares) / len(values) - shift**2, 0)) * unit


def _runs(values: np.ndarray) -> tuple[int, float, int]:
    """How many runs of equal values there are, and the value and length of the first longest."""
    distinct, mode, longest, start = 0, float(values[0]), 1, 0
    while start < len(values):
        stop = int(np.searchsorted(values, values[min(start + _CHUNK, len(values)) - 1], "right"))
        chunk, start = values[start:stop], stop
        changes = chunk[1:] != chunk[:-1]
        distinct += int(np.count_nonzero(changes)) + 1
        if len(chunk) > longest and (chunk[longest:] == chunk[:-longest]).any():
            edges = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(chunk)]])
            at = np.diff(edges).argmax()
            mode, longest = float(chunk[edges[at]]), int(edges[at + 1] - edges[at])
    return distinct, mode, longest


def _density_mode(values: np.ndarray, bandwidth: float) -> float:
    """The value at which a Gaussian kernel density estimate is highest, of 256 spread evenly by rank.

    Candidates follow the ranks and not the range, so a wild value cannot thin them out.
    """
    ranks = np.linspace(0, len(values) - 1, min(len(values), _DENSITY_CENTRES)).round().astype(np.intp)
    centres = np.unique(values[ranks])
    steps = (np.arange(-16, 18) - 0.5) / 4  # cell edges, out to four bandwidths
    below = np.searchsorted(values, centres + steps[:, None] * bandwidth)
    heights = np.exp(-0.5 * (steps[1:] - 0.125) ** 2) @ np.diff(below, axis=0)
    return float(centres[np.argmax(heights >= heights.max() * (1 - 1e-12))])
