"""Column means and deviations whose bits do not depend on row order or on how the rows are divided.

Floating-point sums depend on their order; integer sums do not. So each value is rounded to a 64-bit fixed-point
number, on a grid set by its column's extremes, and those are added exactly.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from nearwood.runtime.threads import run_all, spans

_LIMB_BITS = 32
_CHUNK_CELLS = 1 << 16
_PART_CELLS = 1 << 20

# Applies a function to every part of a numeric table, here or on other machines, and returns the results.
OverParts = Callable[[Callable[[np.ndarray], Any]], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Extremes:
    """Of each column's non-missing values. A column with none has 0 for both."""

    low: np.ndarray
    high: np.ndarray


def over_rows(numbers: np.ndarray, threads: int) -> OverParts:
    parts = [numbers[span] for span in spans(len(numbers), _PART_CELLS // max(1, numbers.shape[1]))]
    return lambda function: run_all(function, parts, threads)


def column_extremes(over_parts: OverParts) -> Extremes:
    lows, highs = zip(*over_parts(_part_extremes), strict=True)
    return Extremes(np.nan_to_num(np.fmin.reduce(lows)), np.nan_to_num(np.fmax.reduce(highs)))


def column_means(over_parts: OverParts, extremes: Extremes) -> np.ndarray:
    exponents = np.frexp(np.maximum(-extremes.low, extremes.high))[1]
    averages = _fixed_point_averages(over_parts, None, exponents)
    return np.clip(np.ldexp(averages, exponents), extremes.low, extremes.high)


def column_deviations(over_parts: OverParts, extremes: Extremes, means: np.ndarray) -> np.ndarray:
    """Population standard deviations."""
    exponents = np.frexp(np.maximum(extremes.high - means, means - extremes.low))[1]
    return np.ldexp(np.sqrt(_fixed_point_averages(over_parts, means, exponents)), exponents)


def _columns_of_chunks(part: np.ndarray) -> Iterable[np.ndarray]:
    """Cache-sized copies with the longer side contiguous, along which NumPy is quick."""
    rows = max(16, _CHUNK_CELLS // max(1, part.shape[1]))
    order: Any = "C" if part.shape[1] < 48 or part.flags.f_contiguous else "F"
    return (np.array(part[span].T, order=order) for span in spans(len(part), rows))


def _part_extremes(part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    low, high = np.full((2, part.shape[1]), np.nan)
    for columns in _columns_of_chunks(part):
        low, high = np.fmin(low, np.fmin.reduce(columns, axis=1)), np.fmax(high, np.fmax.reduce(columns, axis=1))
    return low, high


def _fixed_point_averages(over_parts: OverParts, centres: np.ndarray | None, exponents: np.ndarray) -> np.ndarray:
    totals = sum(part.astype(object) for part in over_parts(partial(_part_sums, centres=centres, exponents=exponents)))
    return np.array(
        [
            float(Fraction((upper << _LIMB_BITS) + lower, max(count, 1) << 2 * _LIMB_BITS))
            for upper, lower, count in np.transpose(totals)
        ]
    )


def _part_sums(part: np.ndarray, centres: np.ndarray | None, exponents: np.ndarray) -> np.ndarray:
    """Per column: both limbs' sums and the count, of the values or of their squared distances from `centres`."""
    totals = np.zeros((3, part.shape[1]), np.int64)
    # Two factors, because one power of two may be too large for a float.
    shift = (_LIMB_BITS if centres is None else _LIMB_BITS // 2) - exponents[:, None]
    first, second = np.ldexp(1.0, np.minimum(shift, 1000)), np.ldexp(1.0, np.maximum(shift - 1000, 0))
    for values in _columns_of_chunks(part):
        if centres is not None:
            values -= centres[:, None]
        values *= first
        if (shift > 1000).any():
            values *= second
        if centres is not None:
            values *= values
        upper = np.rint(values)
        totals[2] += values.shape[1]
        if np.isnan(upper_sums := upper.sum(axis=1)).any():
            gaps = np.isnan(values)
            totals[2] -= gaps.sum(axis=1)
            values[gaps] = upper[gaps] = 0
            upper_sums = upper.sum(axis=1)
        values -= upper
        values *= 2.0**_LIMB_BITS
        totals[0] += upper_sums.astype(np.int64)
        totals[1] += np.rint(values, out=values).sum(axis=1).astype(np.int64)
    return totals
