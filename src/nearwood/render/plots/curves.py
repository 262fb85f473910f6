"""A `Chart` in Matplotlib."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from nearwood.render.charts import Chart
from nearwood.render.palette import INK, MUTED, colour, dashes, marker
from nearwood.render.plots.style import add_legend, amounts_along, count_along, literal, new_axes, style_axes

_MOST_MARKED_POINTS = 30


class _Curve(Line2D):
    """A later plot on the same axes finds these, to go on with the colours and the legend."""

    name: str


def draw_chart(chart: Chart, ax: Axes | None = None) -> Axes:
    ax, is_roc = ax or new_axes(), chart.x_scale == "rate"
    for line in chart.series if not _curves(ax) else ():
        if line.is_guide:
            ax.plot(line.x, line.y, color=MUTED, linestyle=":" if is_roc else "-", linewidth=1)
    for line in chart.series:
        if line.is_dots:
            size = float(np.clip(9000 / np.size(line.x), 5, 22))
            ax.scatter(line.x, line.y, s=size, color=colour(0), alpha=0.7 if size > 12 else 0.3, linewidths=0)
        elif not line.is_guide:
            curve = _add_curve(ax, line.name, line.x, line.y, not is_roc and np.size(line.x) <= _MOST_MARKED_POINTS)
            if line.band is not None:
                ax.fill_between(line.x, *line.band, color=curve.get_color(), alpha=0.13, linewidth=0)
    handles: list[Line2D] = list(_curves(ax))
    names = [curve.name for curve in _curves(ax)]
    if (point := chart.highlight) is not None:
        handles += ax.plot(point.x, point.y, "o", markersize=11, markerfacecolor="none", markeredgecolor=INK)
        names.append(point.name)
    if is_roc:
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    else:
        (amounts_along if chart.x_scale == "amount" else count_along)(ax.xaxis)
        if chart.y_scale == "rate":
            _show_percentages(ax)
        else:
            amounts_along(ax.yaxis)
    if handles:
        add_legend(ax, handles, names, "lower right" if is_roc else "best")
    return style_axes(ax, chart.x_label, chart.y_label, chart.title, chart.note)


def _show_percentages(ax: Axes) -> None:
    low, high = ax.get_ylim()
    margin = (min(high, 1) - max(low, 0)) * 0.05
    ax.set_ylim(max(low, -margin), min(high, 1 + margin), auto=None)
    ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value * 100, 8):g}%"))


def _curves(ax: Axes) -> list[_Curve]:
    return [line for line in ax.lines if isinstance(line, _Curve)]


def _add_curve(ax: Axes, name: str, x: ArrayLike, y: ArrayLike, marked: bool) -> _Curve:
    at = len(_curves(ax))
    curve = _Curve(x, y, color=colour(at), linestyle=dashes(at), marker=marker(at) if marked else "", markersize=4)
    curve.name = name
    curve.set_label(literal(name))
    ax.add_line(curve)
    ax.autoscale_view()
    return curve
