"""Accuracy against k, depth or training rows, and ROC curves."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, StrMethodFormatter
from numpy.typing import ArrayLike

from nearwood.analysis.roc import Roc
from nearwood.presentation.plots.palette import INK, MUTED, colour, dashes, marker
from nearwood.presentation.plots.style import add_legend, dress, new_axes
from nearwood.presentation.plots.text import shortened
from nearwood.presentation.terminal import counted

if TYPE_CHECKING:
    from nearwood.analysis.learning import LearningCurves
    from nearwood.analysis.tuning import Tuning

_MOST_MARKED_POINTS = 30


class Series(NamedTuple):
    name: str
    x: ArrayLike  # whole numbers
    y: ArrayLike  # NaN where there is no score
    band: tuple[ArrayLike, ArrayLike] | None = None  # its lower and upper edge


class Highlight(NamedTuple):
    """A point to ring, such as the best k."""

    name: str
    x: float
    y: float


def draw_curves(
    series: Sequence[Series],
    x_label: str,
    y_label: str = "Accuracy",
    *,
    title: str = "",
    note: str = "",
    highlight: Highlight | None = None,
    percent: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Lines with optional bands. With `percent`, y holds fractions."""
    ax = ax or new_axes()
    handles, names = [], [line.name for line in series]
    for at, line in enumerate(series):
        mark = marker(at) if np.size(line.x) <= _MOST_MARKED_POINTS else ""
        handles += ax.plot(line.x, line.y, color=colour(at), linestyle=dashes(at), marker=mark, markersize=4)
        if line.band is not None:
            ax.fill_between(line.x, *line.band, color=colour(at), alpha=0.15, linewidth=0)
    if highlight is not None:
        handles += ax.plot(highlight.x, highlight.y, "o", markersize=11, markerfacecolor="none", markeredgecolor=INK)
        names.append(highlight.name)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if percent:
        low, high = ax.get_ylim()
        margin = (min(high, 1) - max(low, 0)) * 0.04
        ax.set_ylim(max(low, -margin), min(high, 1 + margin))
        ax.yaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(value * 100, 8):g}%"))
    add_legend(ax, handles, names, "best")
    return dress(ax, x_label, y_label, title, note)


def draw_tuning(tuning: "Tuning", ax: Axes | None = None) -> Axes:
    parameter, values = tuning.parameter, tuning.values
    return draw_curves(
        [Series("held out", values, tuning.held_out), Series("training", values, tuning.training)],
        "Depth of the tree" if parameter == "depth" else "Neighbours (k)",
        "Weighted accuracy" if tuning.weighted else "Accuracy",
        title=f"Accuracy by {parameter}",
        note=f"{counted(tuning.rows, 'row')} scored by {tuning.method}",
        highlight=Highlight(
            f"best: {parameter} = {tuning.best}, {tuning.best_accuracy:.1%}", tuning.best, tuning.best_accuracy
        ),
        ax=ax,
    )


def draw_learning(curves: "LearningCurves", ax: Axes | None = None) -> Axes:
    draws, rows = counted(curves.repeats, "stratified draw"), counted(curves.rows, "row")
    lines = zip(curves.names, curves.means, curves.lows, curves.highs, strict=True)
    return draw_curves(
        [Series(name, curves.sizes, mean, (low, high)) for name, mean, low, high in lines],
        "Training rows",
        "Held-out accuracy",
        title="Learning curve" + "s" * (len(curves.names) > 1),
        note=f"Mean and range of {draws}, each scored on {rows}",
        ax=ax,
    )


def draw_roc(curves: Mapping[str, Roc], *, title: str = "ROC curve", note: str = "", ax: Axes | None = None) -> Axes:
    """Every point of each named curve, with its AUC in the legend."""
    ax = ax or new_axes()
    ax.plot([0, 1], [0, 1], color=MUTED, linestyle=":", linewidth=1)
    handles = [ax.plot(*curve, color=colour(at), linestyle=dashes(at))[0] for at, curve in enumerate(curves.values())]
    names = [f"{shortened(name, 20)} (AUC {curve.auc:.3f})" for name, curve in curves.items()]
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    add_legend(ax, handles, names, "lower right")
    return dress(ax, "False positive rate", "True positive rate", title, note)
