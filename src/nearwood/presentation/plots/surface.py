"""A decision surface, with the rows over it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from nearwood.analysis.summary_bins import spread_rows
from nearwood.analysis.surface import Span, Surface, decision_surface, surface_columns
from nearwood.data.labels import Labels
from nearwood.data.schema import date_text
from nearwood.data.table import Table
from nearwood.presentation.plots.measurements import noted
from nearwood.presentation.plots.palette import COLOURS, INK, PAPER, colour, marker, tint
from nearwood.presentation.plots.style import add_legend, dress, name_ticks, new_axes
from nearwood.presentation.terminal import counted

_MOST_DOTS = 4000
_MOST_RINGS = 2000
_JITTER = 0.3


def draw_model_surface(
    model: Any,
    table: Table,
    labels: Labels,
    columns: Sequence[str | int] | None = None,
    n_jobs: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """`table` is in the model's schema."""
    surface = decision_surface(partial(model.predict, n_jobs=n_jobs), table, surface_columns(model.schema, columns))
    kept = (model.training_rows(), model.labels) if model.kind == "condensed" else None
    return draw_surface(surface, model.classes, table, labels, _title(model), kept, ax)


def draw_surface(
    surface: Surface,
    classes: np.ndarray,
    table: Table,
    labels: Labels,
    title: str,
    kept: tuple[Table, Labels] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The `kept` rows are drawn larger and outlined."""
    ax = ax or new_axes((7, 4.8))
    x, y = surface.x, surface.y
    # Classes that the model never met follow its own.
    positions = Labels(labels.classes, np.arange(len(labels.classes))).codes_in(classes)
    is_new = (positions < 0) & (labels.counts() > 0)
    positions[is_new] = len(classes) + np.arange(is_new.sum())
    names = [*classes.tolist(), *labels.classes[is_new].tolist()]

    fills = to_rgba_array([tint(colour(at), (0.22, 0.42, 0.1)[at // len(COLOURS) % 3]) for at in range(len(classes))])
    extent = (x.low, x.high, y.low, y.high)
    ax.imshow(fills[surface.winners], origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    size = float(np.clip(9000 / len(table), 4, 22))
    dots = {"s": size, "edgecolors": PAPER, "linewidths": 0.3 * (size > 8), "alpha": 1 if kept is None else 0.5}
    shown = _scatter(ax, surface, table, positions[labels.codes], _MOST_DOTS, dots)
    handles = [_key(marker(at), colour(at), colour(at)) for at in range(len(names))]
    remarks = [f"{counted(surface.held, 'other column')} at typical values" if surface.held else ""]
    remarks.append(f"{shown:,} of {len(table):,} rows shown" if shown < len(table) else "")
    if kept is not None:
        rings = {"s": 28 if len(kept[0]) <= 200 else 15, "edgecolors": INK, "linewidths": 0.8, "zorder": 3}
        shown = _scatter(ax, surface, kept[0], kept[1].codes, _MOST_RINGS, rings)
        remarks.append(f"{shown:,} kept rows shown" if shown < len(kept[0]) else "")
        handles, names = [_key("o", PAPER, INK), *handles], [f"{len(kept[0]):,} kept", *names]
    ax.set(xlim=extent[:2], ylim=extent[2:])
    _mark(ax.xaxis, x)
    _mark(ax.yaxis, y)
    add_legend(ax, handles, names)
    return dress(ax, x.column.name, y.column.name, title, noted(*remarks), grid=False)


def _scatter(ax: Axes, surface: Surface, table: Table, codes: np.ndarray, most: int, style: dict[str, Any]) -> int:
    """Draw at most `most` rows, and return how many."""
    x, y = surface.x.places(table), surface.y.places(table)
    rows = np.flatnonzero(~(np.isnan(x) | np.isnan(y)))
    rows = rows[spread_rows(len(rows), most)]
    x, y = (
        places[rows] + _jitter(len(rows), seed) * span.column.is_categorical
        for seed, (places, span) in enumerate([(x, surface.x), (y, surface.y)])
    )
    present, counts = np.unique(codes[rows], return_counts=True)
    for code in present[np.argsort(-counts, kind="stable")].tolist():  # rare classes on top
        own = codes[rows] == code
        ax.scatter(x[own], y[own], color=colour(code), marker=marker(code), **style)
    return len(rows)


def _jitter(rows: int, seed: int) -> np.ndarray:
    """Rows of one category would otherwise cover one another."""
    return np.random.default_rng(seed).uniform(-_JITTER, _JITTER, rows)


def _key(shape: str, face: str, edge: str) -> Line2D:
    return Line2D([], [], linestyle="none", marker=shape, markerfacecolor=face, markeredgecolor=edge)


def _mark(axis: Axis, span: Span) -> None:
    if span.column.is_categorical:
        name_ticks(axis, [span.column.levels[code] for code in span.values])
    elif span.column.kind == "date":
        axis.set_major_locator(MaxNLocator(4, integer=True))
        axis.set_major_formatter(FuncFormatter(lambda days, _: date_text(days)))


def _title(model: Any) -> str:
    if model.kind == "tree":
        return f"Decision tree of depth {model.tree.depth}"
    return {"knn": "kNN", "condensed": "Condensed kNN", "auto": "Auto kNN"}[model.kind] + f", k = {model.k}"
