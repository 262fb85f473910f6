"""Predicted numbers against the truth."""

import numpy as np
from matplotlib.axes import Axes

from nearwood.analysis.amount_metrics import errors_of
from nearwood.analysis.histograms import spread_rows
from nearwood.render.palette import MUTED, colour
from nearwood.render.plots.style import amounts_along, footnote, new_axes, style_axes
from nearwood.runtime.errors import figure
from nearwood.table.target import Target

_MOST_DOTS = 5000


def draw_predicted(truth: Target, predicted: np.ndarray, scored: str, ax: Axes | None = None) -> Axes:
    """`scored` says which rows these are."""
    ax, name = ax or new_axes((5.6, 5.2)), truth.name or "value"
    note = _scatter(ax, truth.values, predicted, truth, predicted, scored)
    ends = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.plot(ends, ends, color=MUTED, linewidth=1)
    ax.set(xlim=ends, ylim=ends)
    return style_axes(ax, f"Actual {name}", f"Predicted {name}", "Predicted against actual", note)


def draw_residuals(truth: Target, predicted: np.ndarray, scored: str, ax: Axes | None = None) -> Axes:
    ax = ax or new_axes()
    note = _scatter(ax, predicted, truth.values - predicted, truth, predicted, scored)
    ax.axhline(0, color=MUTED, linewidth=1)
    return style_axes(ax, f"Predicted {truth.name or 'value'}", "Actual minus predicted", "Residuals", note)


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray, truth: Target, predicted: np.ndarray, scored: str) -> str:
    """Draw a sample of the rows as dots, and return the note for under the plot."""
    rows, errors = spread_rows(len(x), _MOST_DOTS), errors_of(truth.values, predicted)
    size = float(np.clip(9000 / len(x), 5, 22))
    ax.scatter(x[rows], y[rows], s=size, color=colour(0), alpha=0.7 if size > 12 else 0.3, linewidths=0)
    amounts_along(ax.xaxis)
    amounts_along(ax.yaxis)
    shown = f"{_MOST_DOTS:,} shown" * (len(x) > _MOST_DOTS)
    return footnote(scored, shown, f"RMSE {figure(errors.rmse)}", "" if errors.r2 is None else f"R² {errors.r2:.3f}")
