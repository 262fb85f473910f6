"""A table's numbers in the order of its rows: as lines, and as a box for each row."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from nearwood.analysis.histograms import Measurements, box_statistics, spread_rows, stretch_means
from nearwood.render.charts import MOST_IN_LEGEND
from nearwood.render.palette import COLOURS, INK, colour, dashes, tint
from nearwood.render.plots.style import WIDE, add_legend, count_along, footnote, new_axes, style_axes
from nearwood.runtime.errors import counted

_MOST_POINTS = 400
_MOST_CROWDED_POINTS = 60
_MOST_BANDS = 4
_MOST_BOXES = 60
_MOST_CELLS_IN_A_BOX = 20_000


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
