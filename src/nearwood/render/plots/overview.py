"""The six plots of a table, by name."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from nearwood.analysis.histograms import Measurements
from nearwood.analysis.summary import Summary
from nearwood.render.plots.distribution_plots import draw_column_histograms, draw_histogram, draw_pair
from nearwood.render.plots.row_plots import draw_lines, draw_row_boxes
from nearwood.runtime.errors import InputError
from nearwood.table.table import Table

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
