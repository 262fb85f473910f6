"""The most and the least correlated pair of columns."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nearwood.analysis.number_summary import NumberSummary, unit_of
from nearwood.runtime.threads import spans
from nearwood.table.table import Table

# Any two points lie on a line.
FEWEST_SHARED_ROWS = 3
_BLOCK_COLUMNS = 1024
_CHUNK_CELLS = 1 << 19
# A spread this small a part of the sum of squares that it came from is mostly rounding.
_CANCELLED = 1e-6


class Pair(NamedTuple):
    first: str
    second: str
    correlation: float  # Pearson's r, over the rows that have both values


def extreme_pairs(table: Table, columns: Mapping[str, NumberSummary]) -> tuple[Pair | None, Pair | None]:
    """The pairs whose r is furthest from 0 and nearest to it; the first, among equals."""
    varied = [(name, numbers) for name, numbers in columns.items() if numbers.distinct > 1]
    blocks = [dict(varied[span]) for span in spans(len(varied), _BLOCK_COLUMNS)]
    candidates = []
    for at, left in enumerate(blocks):
        for right in blocks[at:]:
            r = _correlations(table, left, right)
            if left is right:
                r[np.tri(len(r), dtype=bool)] = np.nan
            if not np.isnan(sizes := np.abs(r).round(12)).all():
                for best in (np.nanargmax(sizes), np.nanargmin(sizes)):
                    row, column = divmod(int(best), len(right))
                    candidates.append(Pair(list(left)[row], list(right)[column], float(r[row, column])))
    return max(candidates, key=_size, default=None), min(candidates, key=_size, default=None)


def _size(pair: Pair) -> float:
    return round(abs(pair.correlation), 12)


def _correlations(table: Table, left: dict[str, NumberSummary], right: dict[str, NumberSummary]) -> np.ndarray:
    """Pearson's r, left by right columns. NaN where either is constant over the rows that they share."""
    has_gaps = any(numbers.count < len(table) for numbers in (*left.values(), *right.values()))
    totals = np.zeros((6 if has_gaps else 1, len(left), len(right)))
    scores_of_left, scores_of_right = _StandardScores(table, left), _StandardScores(table, right)
    for span in spans(len(table), _CHUNK_CELLS // len(left)):
        x = scores_of_left[span]
        y = x if left is right else scores_of_right[span]
        if has_gaps:
            in_x, in_y = (np.isfinite(side).astype(float) for side in (x, y))
            x[in_x == 0], y[in_y == 0] = 0, 0
            totals[1] += in_x.T @ in_y
            totals[2:4] += x.T @ in_y, (x * x).T @ in_y
            totals[4:] = totals[2:4].mT if left is right else totals[4:] + np.stack([in_x.T @ y, in_x.T @ (y * y)])
        totals[0] += x.T @ y
    if not has_gaps:
        return np.clip(totals[0] / len(table), -1, 1) * (1 if len(table) >= FEWEST_SHARED_ROWS else np.nan)
    products, rows, x_sums, x_squares, y_sums, y_squares = totals
    rows[rows < FEWEST_SHARED_ROWS] = np.nan
    x_spread, y_spread = x_squares - x_sums**2 / rows, y_squares - y_sums**2 / rows
    with np.errstate(invalid="ignore", divide="ignore"):
        r = (products - x_sums * y_sums / rows) / np.sqrt(x_spread * y_spread)
    # The shared rows can lie far from a column's mean, as when the other column lacks the row of a wild value.
    doubtful = (x_spread <= x_squares * _CANCELLED) | (y_spread <= y_squares * _CANCELLED)
    left_names, right_names = list(left), list(right)
    for row, column in np.argwhere(np.triu(doubtful, 1) if left is right else doubtful):
        r[row, column] = _correlation(table.column(left_names[row]), table.column(right_names[column]))
    return np.clip(r, -1, 1)


class _StandardScores:
    """The columns' z-scores, computed for one slice of rows at a time."""

    def __init__(self, table: Table, columns: dict[str, NumberSummary]) -> None:
        self.numbers, self.places = table.numbers, [table.schema.places[name] for name in columns]
        figures = [(unit_of(numbers.min, numbers.max), numbers.mean, numbers.deviation) for numbers in columns.values()]
        self.units, means, deviations = np.transpose(figures)
        self.means, self.deviations = means / self.units, deviations / self.units

    def __getitem__(self, rows: slice) -> np.ndarray:
        scores = self.numbers[rows][:, self.places]
        scores /= self.units
        scores -= self.means
        scores /= self.deviations
        return scores


def _correlation(x: np.ndarray, y: np.ndarray) -> float:
    shared = ~(np.isnan(x) | np.isnan(y))
    sides = [side[shared] for side in (x, y)]
    if any(side.min() == side.max() for side in sides):
        return np.nan
    return float(np.corrcoef([side / unit_of(side.min(), side.max()) for side in sides])[0, 1])
