"""A model's predictions on a grid over two columns."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nearwood.analysis.histograms import bulk_of, widened
from nearwood.model import Model
from nearwood.runtime.errors import InputError, listed
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans
from nearwood.table.categories import MISSING
from nearwood.table.schema import Column, Schema
from nearwood.table.table import Table

MOST_LEVELS = 30
_STEPS = 400
# With more columns each prediction costs more, and a slice has less fine detail to show.
_STEPS_OF_A_SLICE = 150
_MARGIN = 0.04
_BATCH_CELLS = 1 << 21


class GridAxis(NamedTuple):
    """One axis of the grid."""

    column: Column
    values: np.ndarray  # each cell's number or category code
    low: float  # the outer edges on the plot, where categories stand at 0, 1, ...
    high: float

    def places(self, table: Table) -> np.ndarray:
        """Where each row stands along this side: NaN for a gap, a wild value or a category that is not shown."""
        cells = table.column(self.column.name)
        if not self.column.is_categorical:
            return np.where((cells >= self.low) & (cells <= self.high), cells, np.nan)
        at = np.minimum(np.searchsorted(self.values, cells), len(self.values) - 1)
        return np.where(self.values[at] == cells, at, np.nan)


class Surface(NamedTuple):
    x: GridAxis
    y: GridAxis
    predictions: np.ndarray  # y by x: positions among the classes, or numbers
    held: int  # how many other columns stood at their typical value


def decision_surface(predict: Callable[[Table], np.ndarray], table: Table, columns: Sequence[str]) -> Surface:
    """The grid covers the table's rows. Its other columns stand at their median or commonest category."""
    schema, held = table.schema, len(table.schema.columns) - 2
    x, y = (_grid_axis(table, name, _STEPS_OF_A_SLICE if held else _STEPS) for name in columns)
    grid = dict(zip(columns, (side.ravel() for side in np.meshgrid(x.values, y.values)), strict=True))
    typical = {name: _typical(table, name) for name in schema.names if name not in grid}
    count, predictions = len(x.values) * len(y.values), []
    with Progress("Predicting", count) as progress:
        for span in spans(count, _BATCH_CELLS // len(schema.columns)):
            rows = span.stop - span.start
            cells = [grid[name][span] if name in grid else np.full(rows, typical[name]) for name in schema.names]
            predictions.append(predict(Table.from_columns(schema, cells)))
            progress.advance(rows)
    return Surface(x, y, np.concatenate(predictions).reshape(len(y.values), -1), held)


def surface_columns(schema: Schema, columns: Sequence[str | int] | None) -> list[str]:
    """The two names. They may be given by position, and left out if there are no others."""
    if len(schema.names) < 2:
        raise InputError(f"a decision surface needs two columns, but there is only {listed(schema.names)}")
    if columns is None and len(schema.names) > 2:
        raise InputError(f"choose the two columns to draw, out of {listed(schema.names)}")
    by_position: dict[object, str] = dict(enumerate(schema.names))
    given = schema.names if columns is None else [columns] if isinstance(columns, str | int) else columns
    names = [schema[by_position.get(column, str(column))].name for column in given]
    if len(names) != 2 or names[0] == names[1]:
        raise InputError(f"a decision surface needs two different columns, not {listed(names)}")
    return names


def _grid_axis(table: Table, name: str, steps: int) -> GridAxis:
    column, cells = table.schema[name], table.column(name)
    present = cells[cells >= 0] if column.is_categorical else cells[~np.isnan(cells)]
    if not len(present):
        raise InputError(f"column {name!r} has no values to draw; choose another")
    if column.is_categorical:
        counts = np.bincount(present)
        codes = np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), MOST_LEVELS)])
        return GridAxis(column, codes, -0.5, len(codes) - 0.5)
    low, high = widened(*bulk_of(present)[:2])
    edges = np.linspace(low - _MARGIN * (high - low), high + _MARGIN * (high - low), steps + 1)
    return GridAxis(column, edges[:-1] + np.diff(edges) / 2, edges[0], edges[-1])


def _typical(table: Table, name: str) -> float:
    cells = table.column(name)
    if table.schema[name].is_categorical:
        return int(np.bincount(cells[cells >= 0]).argmax()) if (cells >= 0).any() else MISSING
    present = cells[~np.isnan(cells)]
    return float(np.quantile(present, 0.5, method="lower")) if len(present) else np.nan


def model_surface(model: Model, table: Table, columns: Sequence[str | int] | None, n_jobs: int | None) -> Surface:
    return decision_surface(
        lambda grid: model.predict(grid, n_jobs).values, table, surface_columns(model.schema, columns)
    )
