"""The six plots of a table, by name."""

from collections.abc import Iterator

from matplotlib.axes import Axes

from nearwood.analysis.summary import Summary, summarise
from nearwood.data.table import Table
from nearwood.presentation.plots.histograms import draw_column_histograms, draw_histogram
from nearwood.presentation.plots.measurements import Measurements
from nearwood.presentation.plots.pairs import draw_pair
from nearwood.presentation.plots.rows import draw_lines, draw_row_boxes
from nearwood.runtime.errors import InputError

_OF_ALL_COLUMNS = {
    "lines": draw_lines,
    "row_boxes": draw_row_boxes,
    "histogram": draw_histogram,
    "column_histograms": draw_column_histograms,
}
_OF_A_PAIR = {"most_correlated": "Most correlated pair", "least_correlated": "Least correlated pair"}


def draw_overview(table: Table, summary: Summary) -> Iterator[tuple[str, Axes]]:
    """Those that the table has the columns for, one at a time."""
    if summary.overall is None:
        return
    data = Measurements.of(table)
    for name, draw in _OF_ALL_COLUMNS.items():
        yield name, draw(data, None)
    if summary.most_correlated is not None:
        for name in _OF_A_PAIR:
            yield name, _draw_extreme_pair(table, summary, name)


def draw_one(table: Table, name: str, ax: Axes | None = None) -> Axes:
    if name in _OF_A_PAIR:
        return _draw_extreme_pair(table, summarise(table), name, ax)
    return _OF_ALL_COLUMNS[name](Measurements.of(table), ax)


def _draw_extreme_pair(table: Table, summary: Summary, name: str, ax: Axes | None = None) -> Axes:
    if (pair := getattr(summary, name)) is None:
        raise InputError("there is no pair to plot: it takes two numeric columns that both vary over three shared rows")
    return draw_pair(table, pair, _OF_A_PAIR[name], ax)
