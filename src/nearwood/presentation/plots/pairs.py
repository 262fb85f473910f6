"""One column against another."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from nearwood.analysis.summary_bins import bin_edges, bulk_of
from nearwood.analysis.summary_pairs import Pair
from nearwood.data.table import Table
from nearwood.presentation.plots.measurements import noted
from nearwood.presentation.plots.palette import COLOURS
from nearwood.presentation.plots.style import dress, new_axes, shades

_MOST_DOTS = 5000
_CELLS_ACROSS = 120


def draw_pair(table: Table, pair: Pair, title: str, ax: Axes | None = None) -> Axes:
    """A dot for each row, or shading where dots would cover one another."""
    ax = ax or new_axes()
    x, y = table.column(pair.first), table.column(pair.second)
    shared = ~(np.isnan(x) | np.isnan(y))
    x, y = x[shared], y[shared]
    x_bulk, y_bulk = bulk_of(x), bulk_of(y)
    tame = x_bulk.holds(x) & y_bulk.holds(y)
    x, y, remark = x[tame], y[tame], ""
    if len(x) <= _MOST_DOTS:
        size, opacity = (18, 0.75) if len(x) <= 500 else (7, 0.4)
        ax.scatter(x, y, size, COLOURS[0], alpha=opacity, linewidths=0)
        for axis, values in ((ax.xaxis, x), (ax.yaxis, y)):
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=not (values % 1).any()))
    else:
        x_edges, y_edges = bin_edges(x_bulk, x, _CELLS_ACROSS), bin_edges(y_bulk, y, _CELLS_ACROSS)
        shape = len(y_edges) - 1, len(x_edges) - 1
        counts = np.bincount(_cells(y, y_edges) * shape[1] + _cells(x, x_edges), minlength=shape[0] * shape[1])
        filled = np.ma.masked_equal(counts.reshape(shape), 0)
        ax.pcolormesh(
            x_edges, y_edges, filled, cmap=shades(0.25), norm=LogNorm(1, max(counts.max(), 2)), rasterized=True
        )
        remark = f"{len(x):,} rows, darker where there are more"
    note = noted(remark, wild=x_bulk.wild + y_bulk.wild)
    return dress(ax, pair.first, pair.second, f"{title}: r = {pair.correlation:.3f}", note)


def _cells(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    places = (values - edges[0]) / (edges[-1] - edges[0]) * (len(edges) - 1)
    return np.minimum(places.astype(np.intp), len(edges) - 2)
