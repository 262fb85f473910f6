"""The six plots of a table: its columns over the rows, their distributions, and pairs of them."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from nearwood.analysis.correlations import Pair
from nearwood.analysis.histograms import (
    Measurements,
    bin_counts,
    bin_edges,
    box_statistics,
    bulk_of,
    grid_counts,
    spread_rows,
    stretch_means,
    usual_bins,
    widened,
)
from nearwood.analysis.summary import Summary
from nearwood.render.charts import MOST_IN_LEGEND
from nearwood.render.palette import COLOURS, INK, MUTED, PAPER, colour, dashes, tint
from nearwood.render.plots.style import (
    SIZE,
    WIDE,
    add_legend,
    count_along,
    font,
    footnote,
    name_ticks,
    new_axes,
    shades,
    style_axes,
)
from nearwood.render.summary_text import number_text
from nearwood.runtime.errors import InputError, counted
from nearwood.table.table import Table

_MOST_POINTS = 400
_MOST_CROWDED_POINTS = 60
_MOST_BANDS = 4
_MOST_BOXES = 60
_MOST_CELLS_IN_A_BOX = 20_000
_LEAST_SHARE = 0.25  # of a common axis, that every varying column must fill
_MOST_STRIPS = 30
_STRIP_INCHES = 0.32
_SHADED_BINS = 40
_MOST_DOTS = 5000
_CELLS_ACROSS = 120


def draw_lines(data: Measurements, ax: Axes | None = None) -> Axes:
    """Each column over the rows, counted from 1. A long table is averaged over stretches of rows."""
    ax, data, is_crowded = ax or new_axes(WIDE), data.on_one_scale(), len(data.names) > MOST_IN_LEGEND
    starts, x, stretch = _stretches(data.rows, _MOST_CROWDED_POINTS if is_crowded else _MOST_POINTS)
    means = [stretch_means(data.inliers(at), starts) for at in range(len(data.names))]
    remarks = [f"mean of every {stretch}"] if stretch else []
    if is_crowded:
        lines = [np.column_stack([x, y]) for y in means]
        opacity = max(0.08, min(0.7, 15 / len(means)))
        ax.add_collection(LineCollection(lines, colors=COLOURS[0], linewidths=0.6, alpha=opacity, rasterized=True))
        remarks.append(f"a line for each of {len(means):,} columns")
    else:
        handles = []
        for at, y in enumerate(means):
            # A value between two gaps has no line to show it.
            beside = np.isnan(np.pad(y, 1, constant_values=np.nan))
            alone = {"marker": ".", "markevery": lone.tolist()} if (lone := beside[:-2] & beside[2:]).any() else {}
            handles += ax.plot(x, y, color=colour(at), linestyle=dashes(at), linewidth=1.1, **alone)
            if stretch and len(means) <= _MOST_BANDS:
                low, high = (extreme.reduceat(data.inliers(at), starts) for extreme in (np.fmin, np.fmax))
                ax.fill_between(x, low, high, color=colour(at), alpha=0.15, linewidth=0)
                remarks = [f"mean and range of every {stretch}"]
        add_legend(ax, handles, data.names)
    ax.autoscale_view()
    count_along(ax.xaxis)
    return style_axes(ax, "Row", data.value_label, "Each column over the rows", footnote(*remarks, wild=data.bulk.wild))


def draw_row_boxes(data: Measurements, ax: Axes | None = None) -> Axes:
    """The spread of each row's values, or of each stretch of rows in a long table."""
    ax, data = ax or new_axes(), data.on_one_scale()
    starts, x, stretch = _stretches(data.rows, _MOST_BOXES)
    most_rows = max(_MOST_CELLS_IN_A_BOX // len(data.names), 1)
    stops = [*starts[1:], data.rows]
    chosen = [
        np.arange(start, stop)[spread_rows(stop - start, most_rows)] for start, stop in zip(starts, stops, strict=True)
    ]
    cells = np.split(data.inlier_rows(np.concatenate(chosen)), np.cumsum([len(rows) for rows in chosen])[:-1])
    filled = [at for at, values in enumerate(cells) if not np.isnan(values).all()]
    line = {"color": COLOURS[0], "linewidth": 0.8}
    if filled:
        ax.bxp(
            [box_statistics(cells[at]) for at in filled],
            x[filled],
            widths=0.7 * data.rows / len(starts),
            patch_artist=True,
            manage_ticks=False,
            showcaps=False,
            boxprops={"facecolor": tint(COLOURS[0], 0.25), "edgecolor": COLOURS[0], "linewidth": 0.8},
            whiskerprops=line,
            medianprops={"color": COLOURS[1], "linewidth": 1.4, "solid_capstyle": "butt"},
            flierprops={"marker": ".", "markersize": 3, "markeredgewidth": 0, "markerfacecolor": INK},
        )
    remark = f"a box for every {stretch}" if stretch else ""
    if sum(map(len, chosen)) < data.rows:
        remark += f", from a sample of {most_rows:,}"
    count_along(ax.xaxis)
    return style_axes(ax, "Row", data.value_label, "Spread within each row", footnote(remark, wild=data.bulk.wild))


def _stretches(rows: int, most: int) -> tuple[np.ndarray, np.ndarray, str]:
    """Where each starts, its middle counted from 1, and its length in words unless that is one row."""
    length = -(-rows // most)
    starts = np.arange(0, rows, length)
    return starts, starts + (length + 1) / 2, counted(length, "row") if length > 1 else ""


def draw_histogram(data: Measurements, ax: Axes | None = None) -> Axes:
    ax, data = ax or new_axes(), data.on_one_scale()
    edges = _shared_edges(data, data.rows * len(data.names))
    counts = np.sum([bin_counts(data.inliers(at), edges) for at in range(len(data.names))], axis=0)
    ax.bar(edges[:-1], counts, np.diff(edges), align="edge", color=COLOURS[0], edgecolor=PAPER, linewidth=0.4)
    count_along(ax.yaxis)
    return style_axes(ax, data.value_label, "Count", "Distribution of all values", footnote(wild=data.bulk.wild))


def draw_column_histograms(data: Measurements, ax: Axes | None = None) -> Axes:
    """One under another: on one axis if the columns share a scale, else each over its own range."""
    columns, widths = len(data.names), [bulk.high - bulk.low for bulk in data.bulks if bulk.high > bulk.low]
    shares_scale = _LEAST_SHARE * (data.bulk.high - data.bulk.low) <= min(widths, default=0)
    shared = _shared_edges(data, data.rows * 8) if shares_scale else None
    if columns <= _MOST_STRIPS:
        ax = _strips(data, shared, ax or new_axes((SIZE[0], max(SIZE[1], 1 + _STRIP_INCHES * columns))))
        remark = "each scaled to its tallest bar"
    else:
        ax = _shaded(data, shared, ax or new_axes((SIZE[0], 7)))
        remark = f"{columns:,} columns, darker where values are commoner"
    name_ticks(ax.yaxis, data.names)
    ax.set_ylim(columns - 0.5, -0.5)
    if shared is None:
        ax.set_xticks([0, 1], ["lowest", "highest"])
    x_label = "Value within the column's range" if shared is None else "Value"
    return style_axes(
        ax, x_label, "Column", "Distribution of each column", footnote(remark, wild=data.bulk.wild), False
    )


def _shared_edges(data: Measurements, count: int) -> np.ndarray:
    return bin_edges(data.bulk, data.inlier_rows(spread_rows(data.rows, 256)), usual_bins(count))


def _strips(data: Measurements, shared: np.ndarray | None, ax: Axes) -> Axes:
    for at, bulk in enumerate(data.bulks):
        values, floor = data.inliers(at), at + 0.4
        if shared is None:
            counts = bin_counts(values, bin_edges(bulk, values, usual_bins(len(values))))
            counts = np.pad(counts.sum(keepdims=True), 10) if bulk.low == bulk.high else counts
            edges = np.linspace(0, 1, len(counts) + 1)
            for x, side, value in ((-0.015, "right", bulk.low), (1.015, "left", bulk.high)):
                ax.text(x, floor, number_text(value), ha=side, va="bottom", **font(7.5, MUTED))
        else:
            counts, edges = bin_counts(values, shared), shared
        tops = floor - 0.8 * counts / max(counts.max(), 1)
        bars = [
            [(left, floor), (left, top), (right, top), (right, floor)]
            for left, right, top in zip(edges[:-1], edges[1:], tops, strict=True)
        ]
        ax.add_collection(PolyCollection(bars, facecolors=COLOURS[0], edgecolors=PAPER, linewidths=0.4))
        ax.plot(edges[[0, -1]], [floor, floor], color=COLOURS[0], linewidth=0.6)
    if shared is None:
        ax.set_xlim(-0.22, 1.22)
    return ax


def _shaded(data: Measurements, shared: np.ndarray | None, ax: Axes) -> Axes:
    own = [np.linspace(*widened(bulk.low, bulk.high), _SHADED_BINS + 1) for bulk in data.bulks]
    counts = np.array(
        [bin_counts(data.inliers(at), edges if shared is None else shared) for at, edges in enumerate(own)]
    )
    left, right = (0, 1) if shared is None else shared[[0, -1]]
    shares, extent = counts / np.maximum(counts.max(axis=1, keepdims=True), 1), (left, right, len(own) - 0.5, -0.5)
    ax.imshow(shares, shades(0), extent=extent, aspect="auto", interpolation="nearest", vmin=0)
    return ax


def draw_pair(table: Table, pair: Pair, title: str, ax: Axes | None = None) -> Axes:
    """A dot for each row, or shading where dots would cover one another."""
    ax = ax or new_axes()
    x, y = table.column(pair.first), table.column(pair.second)
    shared = ~(np.isnan(x) | np.isnan(y))
    x, y = x[shared], y[shared]
    x_bulk, y_bulk = bulk_of(x), bulk_of(y)
    inliers = x_bulk.holds(x) & y_bulk.holds(y)
    x, y, remark = x[inliers], y[inliers], ""
    if len(x) <= _MOST_DOTS:
        size, opacity = (18, 0.75) if len(x) <= 500 else (7, 0.4)
        ax.scatter(x, y, size, COLOURS[0], alpha=opacity, linewidths=0)
        for axis, values in ((ax.xaxis, x), (ax.yaxis, y)):
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=not (values % 1).any()))
    else:
        x_edges, y_edges = bin_edges(x_bulk, x, _CELLS_ACROSS), bin_edges(y_bulk, y, _CELLS_ACROSS)
        counts = grid_counts(x, y, x_edges, y_edges)
        filled = np.ma.masked_equal(counts, 0)
        ax.pcolormesh(
            x_edges, y_edges, filled, cmap=shades(0.25), norm=LogNorm(1, max(counts.max(), 2)), rasterized=True
        )
        remark = f"{len(x):,} rows, darker where there are more"
    note = footnote(remark, wild=x_bulk.wild + y_bulk.wild)
    return style_axes(ax, pair.first, pair.second, f"{title}: r = {pair.correlation:.3f}", note)


OF_ALL_COLUMNS = {
    "lines": draw_lines,
    "row_boxes": draw_row_boxes,
    "histogram": draw_histogram,
    "column_histograms": draw_column_histograms,
}
_OF_A_PAIR = {"most_correlated": "Most correlated pair", "least_correlated": "Least correlated pair"}


def draw_overview(table: Table, summary: Summary, data: Measurements) -> Iterator[tuple[str, Axes]]:
    """Those that the table has the columns for, one at a time."""
    for name, draw in OF_ALL_COLUMNS.items():
        yield name, draw(data, None)
    if summary.most_correlated is not None:
        for name in _OF_A_PAIR:
            yield name, draw_extreme_pair(table, summary, name)


def draw_extreme_pair(table: Table, summary: Summary, name: str, ax: Axes | None = None) -> Axes:
    if (pair := getattr(summary, name)) is None:
        raise InputError("there is no pair to plot: it takes two numeric columns that both vary over three shared rows")
    return draw_pair(table, pair, _OF_A_PAIR[name], ax)
