"""Columns whose new values lie far from those that a model was trained on."""

import math
from typing import Literal, NamedTuple

import numpy as np

from nearwood.runtime.errors import figure
from nearwood.table.categories import MISSING, UNSEEN
from nearwood.table.schema import Column, Schema, date_text
from nearwood.table.sketch import Sketch, level_counts
from nearwood.table.table import Table
from nearwood.table.target import Target

# A column has drifted if its old and new distributions are this far apart, and chance could not explain that. The
# distance is Kolmogorov-Smirnov's for numbers, and the total variation for categories.
_FAR = 0.3
_FAR_BEYOND = 0.04  # the share that may lie a whole range outside training's
_CHANCE = 2.4  # Kolmogorov's statistic at 1 in 50,000
_KEPT_CELLS = 1 << 17
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


class Drift(NamedTuple):
    column: str
    share: float  # of the rows that would have to change to restore the training distribution
    how: str  # in words


class DriftWatch:
    """Compares batches of new rows with training's. It counts all categories, and samples numbers evenly."""

    def __init__(self, schema: Schema, sketch: Sketch | None) -> None:
        self._schema, self._sketch = schema, sketch
        self._numbers, self._counts = np.empty((0, len(schema.numeric))), level_counts(Table.empty(schema, 0))
        self._rows, self._step = 0, 1

    def see(self, table: Table) -> "DriftWatch":
        self._counts = [old + new for old, new in zip(self._counts, level_counts(table), strict=True)]
        while (self._rows + len(table)) // self._step > max(1000, _KEPT_CELLS // table.shape[1]):
            self._numbers, self._step = self._numbers[::2], 2 * self._step
        self._numbers = np.concatenate([self._numbers, table.numbers[-self._rows % self._step :: self._step]])
        self._rows += len(table)
        return self

    def moved(self) -> list[Drift]:
        """The columns that have drifted, the furthest first."""
        if (sketch := self._sketch) is None or not self._rows:
            return []
        numbers = zip(self._schema.numeric, sketch.quantiles, sketch.gaps, self._numbers.T, strict=True)
        levels = zip(self._schema.categorical, sketch.counts_by_column(self._schema), self._counts, strict=True)
        found = [_of_numbers(*each, sketch.rows) for each in numbers] + [_of_levels(*each) for each in levels]
        return sorted(filter(None, found), key=lambda drift: -drift.share)


def _noise(*rows: float) -> float:
    """The largest distance that chance explains between samples of these sizes."""
    return _CHANCE * math.sqrt(sum(1 / each for each in rows))


def _of_numbers(column: Column, quantiles: np.ndarray, gaps: int, cells: np.ndarray, rows: int) -> Drift | None:
    old, new = quantiles[~np.isnan(quantiles)], np.sort(cells[~np.isnan(cells)])
    was, now = gaps / rows, 1 - len(new) / len(cells)
    if abs(now - was) > max(_FAR, _noise(rows, len(cells))):
        return Drift(column.name, abs(now - was), f"{now:.0%} gaps, was {was:.0%}")
    if not len(old) or not len(new):
        return None
    text = date_text if column.kind == "date" else figure
    steps = [np.abs(new.searchsorted(old, side) / len(new) - old.searchsorted(old, side) / len(old)) for side in _SIDES]
    noise, middle = _noise(rows - gaps, len(new)), f"median {text(new[len(new) // 2])}, was {text(old[len(old) // 2])}"
    if (share := float(np.max(steps))) - 1 / len(old) > max(_FAR, noise):
        return Drift(column.name, share, middle)
    # A change of unit leaves most of a column in place if most of it is 0.
    with np.errstate(over="ignore"):
        reach = old[-1] - old[0]
        beyond = float(np.mean((new > old[-1] + reach) | (new < old[0] - reach)))
    expected = 1 / len(old) + 3 / (rows - gaps)
    if beyond > max(_FAR_BEYOND, expected + 5 * math.sqrt(expected / len(new)) + 2 / len(new)):
        return Drift(column.name, beyond, f"{beyond:.0%} lie far outside the usual {text(old[0])} to {text(old[-1])}")
    return None


def _of_levels(column: Column, old: np.ndarray, new: np.ndarray) -> Drift | None:
    before, after, sizes = old / old.sum(), new / new.sum(), (old.sum(), new.sum())
    # Among many levels, two samples of one table differ by this much.
    usual = np.minimum(0.4 * np.sqrt(before * (1 / sizes[0] + 1 / sizes[1])), before).sum()
    if (share := float(np.abs(after - before).sum() / 2)) - usual <= max(_FAR, _noise(*sizes)):
        return None
    at = int((after - before).argmax())
    name = {UNSEEN: "new categories", MISSING: "gaps"}.get(at + UNSEEN) or repr(column.levels[at + UNSEEN])
    return Drift(column.name, share, f"{after[at]:.0%} {name}, was {before[at]:.0%}")


def target_drift(trained: Target, values: np.ndarray) -> list[Drift]:
    low, high = trained.extent[:2]
    if (share := float(np.mean((values < low) | (values > high)))) <= max(2 * _FAR, _noise(len(values))):
        return []
    how = f"{share:.0%} lie outside training's {figure(low)} to {figure(high)}"
    return [Drift(trained.name or "the target", share, how)]
