"""A table's statistics and plots."""

from typing import TYPE_CHECKING, Any

from nearwood.analysis import summary
from nearwood.analysis.histograms import Measurements
from nearwood.render.notebook import ShownAsText
from nearwood.render.summary_text import summary_text
from nearwood.table.frames import Features, as_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class PrintedSummary(ShownAsText, summary.Summary):
    def __repr__(self) -> str:
        return summary_text(self)


def describe(X: Any, *, categorical_features: Features = None, n_jobs: int | None = None) -> PrintedSummary:
    """Exact statistics of each column and of all the numbers together. It prints as `nearwood describe` does.

    The result has `rows`, `columns`, `overall`, `highest_mean`, `lowest_mean`, `highest_variance`, `lowest_variance`,
    `most_correlated`, `least_correlated` and `to_dict()`. Index it by a column's name for that column.

    Examples
    --------
    >>> summary = describe([[1, "oak"], [2, "elm"], [6, "oak"], [None, "oak"]])
    >>> summary["x0"].numbers.median, summary["x0"].gaps, summary["x1"].categories
    (2.0, 1, (('oak', 3), ('elm', 1)))
    """
    return PrintedSummary(**vars(summary.summarise(as_table(X, categorical_features, keep_all=True), n_jobs)))


def plot_lines(X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Each numeric column as a line over the rows."""
    return _plot(X, "lines", ax)


def plot_row_boxes(X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """A box plot of each row's numbers."""
    return _plot(X, "row_boxes", ax)


def plot_histogram(X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """One histogram of all the numbers."""
    return _plot(X, "histogram", ax)


def plot_column_histograms(X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """A histogram of each numeric column."""
    return _plot(X, "column_histograms", ax)


def plot_most_correlated(X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """A scatter plot of the two columns whose correlation is furthest from 0."""
    return _plot(X, "most_correlated", ax)


def plot_least_correlated(X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """A scatter plot of the two columns whose correlation is nearest to 0."""
    return _plot(X, "least_correlated", ax)


def _plot(X: Any, name: str, ax: "Axes | None") -> "Axes":
    from nearwood.render.plots import table_plots  # `describe` alone needs no Matplotlib

    table = as_table(X, keep_all=True)
    if name in table_plots.OF_ALL_COLUMNS:
        return table_plots.OF_ALL_COLUMNS[name](Measurements.of(table), ax)
    return table_plots.draw_extreme_pair(table, summary.summarise(table), name, ax)
