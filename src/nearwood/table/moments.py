"""Column means and deviations whose bits do not depend on row order or on how the rows are divided.

Floating-point sums depend on their order; integer sums do not. So each value is rounded to a 64-bit fixed-point
number, on a grid set by its column's extremes, and those are added exactly.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from nearwood.kernels import for_kernel
from nearwood.kernels.budget import plain_budget
from nearwood.kernels.moments.limbs import LIMB_BITS, limbs
from nearwood.runtime.threads import run_all, spans

# Sums of this many 32-bit limbs are exact in a float64.
_CHUNK_CELLS = 1 << 20
# What a cell costs in NumPy, in the budget's terms.
_TERMS_PER_CELL = 8
_FEW_CELLS = 4096

# Applies a function to every part of a numeric table, here or on other machines, and returns the results. The function
# also gets how many times each row occurs, where that is not once.
OverParts = Callable[[Callable[..., Any]], Iterable[Any]]


@dataclass(frozen=True, eq=False)
class Extremes:
    """Of each column's non-missing values. A column with none has 0 for both."""

    low: np.ndarray
    high: np.ndarray


def over_rows(numbers: np.ndarray, counts: np.ndarray | None, threads: int) -> OverParts:
    cuts, arrays = (
        spans(len(numbers), _CHUNK_CELLS // max(1, numbers.shape[1])),
        [numbers, counts][: 1 + (counts is not None)],
    )
    return lambda function: run_all(lambda cut: function(*(array[cut] for array in arrays)), cuts, threads)  # type: ignore[index]


def column_extremes(over_parts: OverParts) -> Extremes:
    lows, highs = zip(*over_parts(_part_extremes), strict=True)
    low, high = reduce(np.minimum, lows), reduce(np.maximum, highs)
    empty = low > high
    low[empty] = high[empty] = 0
    return Extremes(low, high)


def column_means(over_parts: OverParts, extremes: Extremes) -> np.ndarray:
    exponents = np.frexp(np.maximum(-extremes.low, extremes.high))[1]
    means = np.ldexp(_averages(over_parts, 0.0, LIMB_BITS - exponents, squared=False), exponents)
    return np.minimum(np.maximum(means, extremes.low), extremes.high)


def column_deviations(over_parts: OverParts, extremes: Extremes, means: np.ndarray) -> np.ndarray:
    """Population standard deviations."""
    exponents = np.frexp(np.maximum(extremes.high - means, means - extremes.low))[1]
    return np.ldexp(np.sqrt(_averages(over_parts, means, LIMB_BITS // 2 - exponents, squared=True)), exponents)


def _averages(over_parts: OverParts, centres: np.ndarray | float, shifts: np.ndarray, squared: bool) -> np.ndarray:
    """Of the values less their `centres` and times 2**shifts, perhaps squared, as fractions of 2**LIMB_BITS."""
    grid, half = np.empty((3, len(shifts))), shifts // 2  # two factors, as one may be too large for a float64
    grid[0], grid[1], grid[2] = centres, np.ldexp(1.0, half), np.ldexp(1.0, shifts - half)
    totals = reduce(lambda a, b: a.astype(object) + b, over_parts(partial(_part_sums, grid, squared)))
    # Python's integers cannot overflow, and their quotient is correctly rounded.
    return np.array(
        [((up << LIMB_BITS) + low) / ((count or 1) << 2 * LIMB_BITS) for up, low, count in totals.T.tolist()]
    )


def _chunks(part: np.ndarray) -> list[np.ndarray]:
    return [part[span] for span in spans(len(part), _CHUNK_CELLS // part.shape[1])] if part.size else []


def _rows_in_a_run(chunk: np.ndarray) -> int:
    """Enough to make a whole number of vectors."""
    return 1 if chunk.size <= _FEW_CELLS else max(1, 256 // chunk.shape[1] // 8 * 8, min(8, 512 // chunk.shape[1]))


def _part_extremes(part: np.ndarray, _: object = None) -> tuple[np.ndarray, np.ndarray]:
    if 0 < part.size <= _FEW_CELLS:
        return np.fmin.reduce(part, dtype=np.float64, initial=np.inf), np.fmax.reduce(
            part, dtype=np.float64, initial=-np.inf
        )
    low, high = np.full(part.shape[1], np.inf), np.full(part.shape[1], -np.inf)
    for chunk in _chunks(part):
        if plain_budget.affords(chunk.size, _TERMS_PER_CELL):
            low, high = np.fmin(low, np.fmin.reduce(chunk)), np.fmax(high, np.fmax.reduce(chunk))
        else:
            from nearwood.kernels.moments.sums import widen_extremes

            ends = np.repeat([[low], [high]], _rows_in_a_run(chunk), axis=1)
            widen_extremes(for_kernel(chunk).ravel(), *ends.reshape(2, -1))
            low, high = ends[0].min(axis=0), ends[1].max(axis=0)
    return low, high


def _part_sums(grid: np.ndarray, squared: bool, part: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Per column: the sums of both limbs, and the count of values."""
    if counts is not None:  # one binary digit of the counts at a time, so that the sums stay exact
        whole = counts.astype(np.int64)
        digits = range(int(whole.max()).bit_length())
        return sum(_part_sums(grid, squared, part[whole >> at & 1 == 1]).astype(object) << at for at in digits)  # type: ignore[return-value]
    totals = np.zeros((3, part.shape[1]), np.int64)
    for chunk in _chunks(part):
        if plain_budget.affords(chunk.size, _TERMS_PER_CELL):
            upper, lower = limbs(chunk, grid[0], grid[1], grid[2], squared)
            sums = np.array([np.nansum(upper, axis=0), np.nansum(lower, axis=0), (~np.isnan(chunk)).sum(axis=0)])
        else:
            from nearwood.kernels.moments.sums import add_limbs

            grids = grid[:, None].repeat(_rows_in_a_run(chunk), axis=1)
            sums = np.zeros(grids.shape)
            add_limbs(for_kernel(chunk).ravel(), grids.reshape(3, -1), squared, sums.reshape(3, -1))
            sums = sums.sum(axis=1)
        totals += sums.astype(np.int64)
    return totals
