"""The page's tables and bars, cut down to what a reader can take in."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.metrics import Evaluation
from nearwood.analysis.summary import ColumnSummary, Summary
from nearwood.render.report.wording import abridged
from nearwood.render.summary_text import number_text
from nearwood.render.terminal import and_more, percent

MOST_MATRIX_CLASSES = 12
MOST_LISTED = 10
MOST_LISTED_COLUMNS = 500
MOST_LEAVES = 16
BARS = 20


class Matrix(NamedTuple):
    classes: list[Any]
    rows: list[list[tuple[int, float]]]  # each cell's count, and its share of the true class


class ColumnLine(NamedTuple):
    summary: ColumnSummary
    text: str
    sparkline: str  # an SVG path of bars in a box of 100 by 10


def matrix(evaluation: Evaluation) -> Matrix | None:
    """None where there are too many classes to read one."""
    # A class that only the test rows have is never predicted, so it gets a column of zeros.
    confusion = np.pad(evaluation.confusion, [(0, 0), (0, len(evaluation.classes) - evaluation.known)])
    present = np.flatnonzero(confusion.sum(axis=0) + confusion.sum(axis=1))
    if len(present) > MOST_MATRIX_CLASSES:
        return None
    counts = confusion[np.ix_(present, present)].tolist()
    cells = [[(count, count / max(1, sum(row))) for count in row] for row in counts]
    return Matrix([evaluation.classes[code] for code in present], cells)


def column_lines(summary: Summary, histograms: Mapping[str, np.ndarray]) -> list[ColumnLine]:
    return [_column_line(column, histograms.get(column.name)) for column in summary.columns[:MOST_LISTED_COLUMNS]]


def _column_line(column: ColumnSummary, counts: np.ndarray | None) -> ColumnLine:
    if column.categories:
        shown = [
            f"{abridged(level)} {percent(rows / (column.count + column.gaps), 0)}"
            for level, rows in column.categories[:3]
        ]
        text = and_more(shown, len(column.categories))
        return ColumnLine(column, text, _sparkline([rows for _, rows in column.categories[:BARS]]))
    if (numbers := column.numbers) is None or counts is None:
        return ColumnLine(column, "no values", "")
    values = [numbers.min, numbers.median, numbers.max, numbers.mean]
    if column.kind == "number" and 0 < (width := numbers.quantiles[95] - numbers.quantiles[5]) < math.inf:
        values = [round(value, max(0, 2 - math.floor(math.log10(width)))) for value in values]
    low, median, high, mean = (number_text(value, column.kind) for value in values)
    text = f"{low} to {high}, median {median}" + (f", mean {mean}" if column.kind == "number" else "")
    return ColumnLine(column, text, _sparkline(counts.tolist()))


def _sparkline(counts: list[int]) -> str:
    width, tallest = 100 / len(counts), max(counts)
    bars = ((at * width, max(0.4, 10 * count / tallest)) for at, count in enumerate(counts) if count)
    return "".join(f"M{left:.1f} 10v-{height:.1f}h{width - 1:.1f}V10z" for left, height in bars)
