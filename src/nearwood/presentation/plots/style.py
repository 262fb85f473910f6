"""Axes, labels and legends in the one style."""

from collections.abc import Sequence
from typing import Any, cast

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from nearwood.presentation.plots.files import plot_bytes
from nearwood.presentation.plots.palette import GRID, INK, MUTED, PAPER
from nearwood.presentation.plots.text import distinct_names, font_families, literal

SIZE = (6.4, 4.2)  # inches
SMALL = 8.5  # points
MOST_IN_LEGEND = 16
_MOST_INSIDE = 5


class _ShownAxes(Axes):
    def _repr_png_(self) -> bytes:
        """A notebook shows these axes though pyplot does not know them."""
        return plot_bytes(self, "png", 100)


def new_axes(size: tuple[float, float] = SIZE) -> Axes:
    """Axes on a figure of their own, which needs no display and is freed like any other object."""
    figure = Figure(size, facecolor=PAPER, layout="constrained")
    return cast(Axes, figure.add_subplot(axes_class=_ShownAxes, facecolor=PAPER))


def font(size: float = 10, colour: str = INK) -> dict[str, Any]:
    """Keywords for any call that makes text."""
    return {"fontsize": size, "color": colour, "fontfamily": font_families(), "usetex": False}


def dress(ax: Axes, x_label: str, y_label: str, title: str = "", note: str = "", grid: bool = True) -> Axes:
    """Label the axes and give them the style. The `note`, under the title, says what was sampled or left out."""
    ax.set_xlabel(literal(x_label), **font())
    ax.set_ylabel(literal(y_label, 44), **font())
    set_heading(ax, title, note)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=SMALL, labelfontfamily=font_families())
    ax.set_axisbelow(True)
    if grid:
        ax.grid(color=GRID, linewidth=0.7)
    return ax


def set_heading(ax: Axes, title: str, note: str = "") -> None:
    if title:
        ax.set_title(literal(title, 64), loc="left", pad=19 if note else 8, **font(11))
    if note:
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points", "va": "bottom"}
        ax.annotate(literal(note, 100), (0, 1), (0, 4), **place, **font(8, MUTED))


def add_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[object], place: str | None = None) -> None:
    """At `place` within the axes if it is short, else beside them. Names may start with an underscore."""
    inside = place is not None and len(names) <= _MOST_INSIDE
    shown, labels = list(handles), distinct_names(names, 48 if inside else 32)
    if len(labels) > MOST_IN_LEGEND:
        shown[MOST_IN_LEGEND - 1 :] = [Line2D([], [], linestyle="none")]
        labels[MOST_IN_LEGEND - 1 :] = [f"and {len(labels) - MOST_IN_LEGEND + 1:,} more"]
    where: dict[str, Any] = {"loc": place} if inside else {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    legend = ax.legend(
        shown,
        [literal(label) for label in labels],
        frameon=inside,
        facecolor=PAPER,
        edgecolor=GRID,
        fontsize=SMALL,
        **where,
    )
    for text in legend.get_texts():
        text.set(**font(SMALL))
