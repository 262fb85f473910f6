"""Accuracy against k, depth or training rows, and ROC curves."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import ArrayLike

from nearwood.analysis.roc import Roc
from nearwood.presentation.plots.palette import INK, MUTED, colour, dashes, marker
from nearwood.presentation.plots.style import MOST_IN_LEGEND, add_legend, count_along, dress, new_axes
from nearwood.presentation.plots.text import distinct_names, literal, shortened
from nearwood.presentation.terminal import counted

if TYPE_CHECKING:
    from nearwood.analysis.learning import LearningCurves
    from nearwood.analysis.tuning import Tuning

_MOST_MARKED_POINTS = 30
_NAME_LETTERS = 20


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


class _Curve(Line2D):
    """A later plot on the same axes finds these, to go on with the colours and the legend."""

    name: str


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
    for line in series:
        curve = _add_curve(ax, line.name, line.x, line.y, np.size(line.x) <= _MOST_MARKED_POINTS)
        if line.band is not None:
            ax.fill_between(line.x, *line.band, color=curve.get_color(), alpha=0.13, linewidth=0)
    handles: list[Line2D] = list(_curves(ax))
    names = [curve.name for curve in _curves(ax)]
    if highlight is not None:
        handles += ax.plot(highlight.x, highlight.y, "o", markersize=11, markerfacecolor="none", markeredgecolor=INK)
        names.append(highlight.name)
    count_along(ax.xaxis)
    if percent:
        low, high = ax.get_ylim()
        margin = (min(high, 1) - max(low, 0)) * 0.05
        ax.set_ylim(max(low, -margin), min(high, 1 + margin), auto=None)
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
    if not _curves(ax):
        ax.plot([0, 1], [0, 1], color=MUTED, linestyle=":", linewidth=1)
    for name, curve in zip(distinct_names(curves, _NAME_LETTERS), curves.values(), strict=True):
        _add_curve(ax, f"{name} (AUC {curve.auc:.3f})", curve.false_positive_rates, curve.true_positive_rates)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    add_legend(ax, _curves(ax), [curve.name for curve in _curves(ax)], "lower right")
    return dress(ax, "False positive rate", "True positive rate", title, note)


def draw_class_rocs(curves: Mapping[Any, Roc], scored: str, model_name: str = "", ax: Axes | None = None) -> Axes:
    """Curves by class. Of more than a legend can name, the lowest are drawn: those are the ones to look at."""
    shown = list(curves)
    if len(curves) == 1:
        note = f"{scored}; {shortened(str(shown[0]), 30)} is positive"
        return draw_roc({model_name or str(shown[0]): curves[shown[0]]}, note=note, ax=ax)
    aucs = {label: curve.auc for label, curve in curves.items()}
    note = f"{scored}; mean AUC {np.mean(list(aucs.values())):.3f}"
    if len(shown) > MOST_IN_LEGEND:
        shown = sorted(shown, key=aucs.__getitem__)[:MOST_IN_LEGEND]
        note += f"; the lowest {len(shown)} of {len(curves):,} classes"
    named = {f"{model_name}: {label}" if model_name else str(label): curves[label] for label in shown}
    return draw_roc(named, title="ROC curves, each class against the rest", note=note, ax=ax)


def _curves(ax: Axes) -> list[_Curve]:
    return [line for line in ax.lines if isinstance(line, _Curve)]


def _add_curve(ax: Axes, name: str, x: ArrayLike, y: ArrayLike, marked: bool = False) -> _Curve:
    at = len(_curves(ax))
    curve = _Curve(x, y, color=colour(at), linestyle=dashes(at), marker=marker(at) if marked else "", markersize=4)
    curve.name = name
    curve.set_label(literal(name))
    ax.add_line(curve)
    ax.autoscale_view()
    return curve
