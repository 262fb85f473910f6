"""Axes, labels and legends in the one style."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Colormap, LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Annotation
from matplotlib.ticker import FuncFormatter, MaxNLocator

from nearwood.render.charts import MOST_IN_LEGEND
from nearwood.render.palette import COLOURS, GRID, INK, MUTED, PAPER, tint
from nearwood.render.plots.figure_files import plot_bytes
from nearwood.render.terminal import capitalised, distinct_labels, printable, shortened
from nearwood.runtime.errors import counted

SIZE = (6.4, 4.4)  # inches
WIDE = (7.6, 4.4)  # with room for a legend beside the axes
SMALL = 8.5  # points
_MOST_INSIDE = 5
_MOST_NAMED_TICKS = 40


class _ShownAxes(Axes):
    def _repr_png_(self) -> bytes:
        """A notebook shows these axes though pyplot does not know them."""
        return plot_bytes(self, "png", 100)


class _Note(Annotation):
    """The line under a plot, which a later plot on the same axes replaces."""


def new_axes(size: tuple[float, float] = SIZE) -> Axes:
    """Axes on a figure of their own, which needs no display and is freed like any other object."""
    figure = Figure(size, facecolor=PAPER, layout="constrained")
    return figure.add_subplot(axes_class=_ShownAxes, facecolor=PAPER)


def font(size: float = 10, colour: str = INK) -> dict[str, Any]:
    """Keywords for any call that makes text."""
    return {"fontsize": size, "color": colour, "fontfamily": font_families(), "usetex": False}


def style_axes(ax: Axes, x_label: str, y_label: str, title: str = "", note: str = "", grid: bool = True) -> Axes:
    """Label the axes and give them the style. The `note` says what was sampled or left out."""
    ax.set_xlabel(literal(x_label), **font())
    ax.set_ylabel(literal(y_label, 36), **font())
    set_heading(ax, title, note)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=SMALL, labelfontfamily=font_families())
    ax.set_axisbelow(True)
    if grid:
        ax.grid(color=GRID, linewidth=0.7)
    return ax


def set_heading(ax: Axes, title: str, note: str = "") -> None:
    """The note goes underneath, so that a caller's own `set_title` collides with nothing."""
    if title:
        ax.set_title(literal(title, 64), **font(11))
    for earlier in [text for text in ax.texts if isinstance(text, _Note)]:
        earlier.remove()
    if note:
        below: dict[str, Any] = {"xycoords": ax.xaxis.label if ax.axison else "axes fraction", "va": "top"}
        place = {"textcoords": "offset points", "ha": "center", "annotation_clip": False, "clip_on": False, **below}
        ax.add_artist(_Note(literal(note, 100), (0.5, 0), (0, -5), **place, **font(8, MUTED)))


def count_along(axis: Axis) -> None:
    """Ticks at whole numbers, with no exponent or offset."""
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(_count_text))


def amounts_along(axis: Axis) -> None:
    """Numbers in full, with no offset to add."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.12g}"))


def _count_text(count: float, _position: int) -> str:
    if abs(count) >= 1e5 and count % 1000 == 0:
        return f"{count / 1e6:g}M" if abs(count) >= 1e6 else f"{count / 1e3:g}k"
    return f"{round(count):,}"


def name_ticks(axis: Axis, values: Sequence[object]) -> None:
    """Names at 0, 1, ..., or at every few of those if they are many."""
    names, step = distinct_labels(values, 20), -(-len(values) // _MOST_NAMED_TICKS)
    is_crowded = axis is axis.axes.xaxis and len(names) * max(map(len, names)) > 50
    slant: dict[str, Any] = (
        {"rotation": 45 if len(names) <= 12 else 90, "ha": "right", "va": "center", "rotation_mode": "anchor"}
        if is_crowded
        else {}
    )
    axis.set_ticks(range(0, len(names), step), [literal(name) for name in names[::step]], usetex=False, **slant)


def shades(faintest: float) -> Colormap:
    """From a tint of the first colour to nearly black."""
    return LinearSegmentedColormap.from_list("shades", [tint(COLOURS[0], faintest), COLOURS[0], "#00263C"])


def add_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[object], place: str | None = None) -> None:
    """At `place` within the axes if it is short, else beside them. Names may start with an underscore."""
    inside = place is not None and len(names) <= _MOST_INSIDE
    shown, labels = list(handles), distinct_labels(names, 48 if inside else 32)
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


# Matplotlib's own font, then the usual homes of the scripts that it lacks.
_FAMILIES = ("DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


@cache
def font_families() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [family for family in _FAMILIES if family in installed]


def literal(text: object, most: int = 60) -> str:
    """One line of at most about `most` letters, in which dollar signs start no formula."""
    line = shortened(printable(text), most)
    if not line.isascii():
        # Empty boxes would make all such names look alike.
        line = "".join(letter if ord(letter) in _drawable() else ascii(letter)[1:-1] for letter in line)
    return line.replace("$", r"\$") if rcParams["text.parse_math"] else line


@cache
def _drawable() -> frozenset[int]:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[family])) for family in font_families())
    return frozenset(code for path in paths for code in font_manager.get_font(path).get_charmap())


def footnote(*remarks: str, wild: int = 0) -> str:
    """The line under a plot: the remarks that are not empty, and how many `wild` values were left out."""
    left_out = f"{counted(wild, 'far-out value')} not shown" if wild else ""
    return capitalised("; ".join(filter(None, [*remarks, left_out])))
