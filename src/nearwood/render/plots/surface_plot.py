"""A decision surface, with the rows over it."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from nearwood.analysis.histograms import spread_rows, widened
from nearwood.analysis.surface import GridAxis, Surface
from nearwood.render.palette import COLOURS, INK, PAPER, colour, marker, tint
from nearwood.render.plots.style import (
    SMALL,
    add_legend,
    amounts_along,
    font,
    footnote,
    literal,
    name_ticks,
    new_axes,
    shades,
    style_axes,
)
from nearwood.runtime.errors import counted
from nearwood.table.amounts import Amounts
from nearwood.table.holdout import Examples
from nearwood.table.labels import classes_of
from nearwood.table.schema import date_text
from nearwood.table.table import Table
from nearwood.table.target import Target

_MOST_DOTS = 4000
_MOST_RINGS = 2000
_JITTER = 0.3


def draw_surface(
    surface: Surface,
    trained: Target,
    examples: Examples,
    title: str,
    kept: Examples | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The `kept` rows are drawn larger and outlined."""
    ax = ax or new_axes((7, 4.8))
    x, y = surface.x, surface.y
    table, labels = examples.table, examples.target.like(trained)
    extent = (x.low, x.high, y.low, y.high)
    show = partial(ax.imshow, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    size = float(np.clip(9000 / len(table), 4, 22))
    dots: dict[str, Any] = {
        "s": size,
        "edgecolors": PAPER,
        "linewidths": 0.3 * (size > 8),
        "alpha": 1 if kept is None else 0.5,
    }
    names = [] if isinstance(labels, Amounts) else classes_of(labels).tolist()
    if names:
        fills = [tint(colour(at), (0.22, 0.42, 0.1)[at // len(COLOURS) % 3]) for at in range(len(names))]
        show(to_rgba_array(fills)[surface.predictions])
    else:
        dots |= {
            "cmap": shades(0.05),
            "norm": Normalize(*widened(*np.quantile(labels.values, [0.01, 0.99]))),
            "linewidths": 0.3,
        }
        bar = ax.figure.colorbar(show(surface.predictions, cmap=dots["cmap"], norm=dots["norm"]), ax=ax, extend="both")
        bar.set_label(literal(trained.name or "Prediction", 36), **font())
        bar.ax.tick_params(labelsize=SMALL)
        amounts_along(bar.ax.yaxis)
    shown = _scatter(ax, surface, table, labels.values, _MOST_DOTS, dots)
    handles = [_legend_marker(marker(at), colour(at), colour(at)) for at in range(len(names))]
    remarks = [f"{counted(surface.held, 'other column')} at typical values" if surface.held else ""]
    remarks.append(f"{shown:,} of {len(table):,} rows shown" if shown < len(table) else "")
    if kept is not None:
        rings = {"s": 28 if len(kept) <= 200 else 15, "edgecolors": INK, "linewidths": 0.8, "zorder": 3}
        shown = _scatter(ax, surface, kept.table, kept.target.values, _MOST_RINGS, rings)
        remarks.append(f"{shown:,} kept rows shown" if shown < len(kept) else "")
        handles, names = [_legend_marker("o", PAPER, INK), *handles], [f"{len(kept):,} kept", *names]
    ax.set(xlim=extent[:2], ylim=extent[2:])
    _set_ticks(ax.xaxis, x)
    _set_ticks(ax.yaxis, y)
    if names:
        add_legend(ax, handles, names)
    return style_axes(ax, x.column.name, y.column.name, title, footnote(*remarks), grid=False)


def _scatter(ax: Axes, surface: Surface, table: Table, codes: np.ndarray, most: int, style: dict[str, Any]) -> int:
    """Draw at most `most` rows, and return how many."""
    x, y = surface.x.places(table), surface.y.places(table)
    rows = np.flatnonzero(~(np.isnan(x) | np.isnan(y)))
    rows = rows[spread_rows(len(rows), most)]
    x, y = (
        places[rows] + _jitter(len(rows), seed) * side.column.is_categorical
        for seed, (places, side) in enumerate([(x, surface.x), (y, surface.y)])
    )
    if "cmap" in style:
        ax.scatter(x, y, c=codes[rows], **style)
        return len(rows)
    present, counts = np.unique(codes[rows], return_counts=True)
    for code in present[np.argsort(-counts, kind="stable")].tolist():  # rare classes on top
        own = codes[rows] == code
        ax.scatter(x[own], y[own], color=colour(code), marker=marker(code), **style)
    return len(rows)


def _jitter(rows: int, seed: int) -> np.ndarray:
    """Rows of one category would otherwise cover one another."""
    return np.random.default_rng(seed).uniform(-_JITTER, _JITTER, rows)


def _legend_marker(shape: str, face: str, edge: str) -> Line2D:
    return Line2D([], [], linestyle="none", marker=shape, markerfacecolor=face, markeredgecolor=edge)


def _set_ticks(axis: Axis, side: GridAxis) -> None:
    if side.column.is_categorical:
        name_ticks(axis, [side.column.levels[code] for code in side.values])
    elif side.column.kind == "date":
        axis.set_major_locator(MaxNLocator(4, integer=True))
        axis.set_major_formatter(FuncFormatter(lambda days, _: date_text(days)))
