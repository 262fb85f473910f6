"""A table's summary as text."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nearwood.render.terminal import UNDEFINED, and_more, paragraphs, printable, table
from nearwood.runtime.errors import counted
from nearwood.table.schema import date_text

if TYPE_CHECKING:
    from nearwood.analysis.number_summary import NumberSummary
    from nearwood.analysis.summary import ColumnSummary, Summary

_MOST_CATEGORIES = 6
_ALL = "(all numbers)"


def number_text(value: float, kind: str = "number") -> str:
    """Seven significant digits, but every digit of a whole part that floats still count exactly."""
    if kind == "date":
        return date_text(value)
    return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.7g}"


def summary_text(summary: "Summary") -> str:
    numeric = [column for column in summary.columns if column.kind == "number"]
    measured = [(column.name, column.gaps, column.numbers) for column in numeric]
    if len(numeric) > 1:
        measured.append((_ALL, sum(column.gaps for column in numeric), summary.overall))
    parts = [f"{counted(summary.rows, 'row')}, {counted(len(summary.columns), 'column')}"]
    if measured:
        parts += _number_tables(measured)
    if dates := [_date_row(column) for column in summary.columns if column.kind == "date"]:
        parts.append(table(["date column", "values", "gaps", "earliest", "median", "latest"], dates))
    if categories := [_category_row(column) for column in summary.columns if column.kind == "category"]:
        parts.append(table(["category column", "values", "gaps", "distinct", "commonest"], categories))
    if sum(column.count > 0 for column in numeric) > 1:
        parts.append(table(None, _extremes(summary)))
    return paragraphs(parts)


def _number_tables(measured: Sequence[tuple[str, int, "NumberSummary | None"]]) -> list[str]:
    """Two tables, since one would be too wide for a terminal."""
    centres, spreads = [], []
    for name, gaps, numbers in measured:
        if numbers is None:
            centres.append([name, "0", f"{gaps:,}", *[UNDEFINED] * 5])
            continue
        mode = [number_text(numbers.mode), f"{numbers.mode_count:,}", number_text(numbers.density_mode)]
        centres.append(
            [name, f"{numbers.count:,}", f"{gaps:,}", *map(number_text, (numbers.mean, numbers.variance)), *mode]
        )
        spreads.append([name, *map(number_text, (numbers.min, *numbers.quantiles.values(), numbers.max))])
    tables = [table(["column", "values", "gaps", "mean", "variance", "mode", "times", "density mode"], centres)]
    return tables + [table(["column", "min", "5%", "25%", "median", "75%", "95%", "max"], spreads)] * bool(spreads)


def _date_row(column: "ColumnSummary") -> list[str]:
    numbers = column.numbers
    dates = [UNDEFINED] * 3 if numbers is None else map(date_text, (numbers.min, numbers.median, numbers.max))
    return [column.name, f"{column.count:,}", f"{column.gaps:,}", *dates]


def _category_row(column: "ColumnSummary") -> list[str]:
    shown = [f"{printable(level)} ({rows:,})" for level, rows in column.categories[:_MOST_CATEGORIES]]
    commonest = and_more(shown, len(column.categories))
    return [column.name, f"{column.count:,}", f"{column.gaps:,}", f"{len(column.categories):,}", commonest]


def _extremes(summary: "Summary") -> Iterator[tuple[str, str]]:
    for statistic in ("mean", "variance"):
        for side in ("highest", "lowest"):
            name = getattr(summary, f"{side}_{statistic}")
            yield f"{side} {statistic}", f"{name} ({number_text(getattr(summary[name].numbers, statistic))})"
    for words, pair in (("most correlated", summary.most_correlated), ("least correlated", summary.least_correlated)):
        if pair is not None:
            yield words, f"{pair.first} and {pair.second} (r = {pair.correlation:.3f})"
