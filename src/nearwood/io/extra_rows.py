"""Rows of a sheet or a text file that are not examples: blank ones, units, repeated headers, totals and footnotes."""

import re

import numpy as np
import polars as pl

from nearwood.io.header import is_quantity, quantity_columns
from nearwood.io.sheet import Sheet
from nearwood.io.totals import total_rows
from nearwood.runtime.errors import InputError
from nearwood.table.categories import may_be_gap
from nearwood.table.conversion import source_names
from nearwood.table.schema import Schema
from nearwood.table.source import UNNAMED, name_key

_SAMPLED_ROWS = 30
_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£°].?|[mckµn]?[mgls]([/^²³].*)?|years?|yrs?|days?|min|h|lbs?|in|ft|usd|eur")


def examples_only(cells: Sheet, schema: Schema | None, is_first: bool = True, is_last: bool = True) -> Sheet:
    """`is_first` and `is_last` say where in its file a batch lies. A file to predict for has a `schema`."""
    named = [name for name in cells.names if not name.startswith(UNNAMED)] or list(cells.names)
    if len(cells) and len(cells.names) == 1:
        cells = _without_final_blanks(cells) if is_last else cells
    elif len(cells):
        cells = _without_blanks_and_notes(cells, schema, named, is_last)
    if len(cells) and cells.has_header:
        cells = _without_repeated_headers(cells, named)
    if len(cells) > 1 and len(named) > 1 and is_first and cells.has_header and _starts_with_units(cells):
        cells = _without(cells, _untrained(cells, schema, np.array([0])), "units")
    if len(cells) > 2 and len(named) > 1:
        cells = _without(cells, _untrained(cells, schema, total_rows(cells, is_last, schema is not None)), "totals")
    if len(short := cells.short_lines[np.isin(cells.short_lines, cells.places)]):
        raise short_row_error(short[0], len(named), cells.separator)
    return cells


def short_row_error(line: int, width: int, separator: str) -> InputError:
    return InputError(
        f"line {line} has fewer fields than the header's {width}, so its values may be in the wrong columns; "
        f"write a {separator!r} for each gap, or give --separator or --header"
    )


def _untrained(cells: Sheet, schema: Schema | None, rows: np.ndarray) -> np.ndarray:
    """Those of the rows that hold no trained category. A row that holds one is an example, whatever else it says."""
    if schema is None or not len(rows):
        return rows
    source, is_trained = cells.kept(np.isin(np.arange(len(cells)), rows)).source, np.zeros(len(rows), bool)
    names = source_names(source, schema)
    for column in schema.categorical:
        is_trained |= source.cells(names[column.name]).codes(column, ()) >= 0
    return rows[~is_trained]


def _without(cells: Sheet, rows: np.ndarray, what: str) -> Sheet:
    if not len(rows):
        return cells
    kept = np.ones(len(cells), bool)
    kept[rows] = False
    more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
    return cells.kept(kept, f"skipped {what} on {cells.unit} {cells.places[rows[0]]}{more}")


def _is_blank(cells: pl.Series) -> np.ndarray:
    return (cells.str.strip_chars().fill_null("") == "").to_numpy()


def _without_final_blanks(cells: Sheet) -> Sheet:
    """In a file of one column a blank line is a gap, so that predictions stay in step with the lines."""
    column = cells.frame.to_series()
    filled = np.flatnonzero(~_is_blank(column) | column.eq_missing("").to_numpy())  # "" is a gap written on purpose
    return cells.kept(np.arange(len(cells)) <= (filled[-1] if len(filled) else -1))


def _without_blanks_and_notes(cells: Sheet, schema: Schema | None, named: list[str], is_last: bool) -> Sheet:
    suspects = np.flatnonzero(_is_blank(cells.frame[named[-1]]))
    suspects = np.union1d(suspects, np.flatnonzero(cells.frame[cells.names[0]].str.starts_with("#").fill_null(False)))
    if not len(suspects):
        return cells
    rows = cells.frame[suspects]
    counts = rows.select(pl.sum_horizontal(pl.all().str.strip_chars().fill_null("") != "")).to_series().to_numpy()
    is_short = np.isin(cells.places[suspects], cells.short_lines)
    is_comment = is_short & rows.to_series().str.contains("^(#|```)").fill_null(False).to_numpy()
    blank, notes = suspects[counts == 0], suspects[is_comment]
    if is_last:
        notes = np.union1d(notes, _footnotes(cells, blank, suspects[counts == 1])).astype(np.intp)
    blank_places = cells.places[blank]
    cells = _without(cells, _untrained(cells, schema, notes), "a note")
    is_blank = np.isin(cells.places, blank_places)
    # A row of bare separators amid the data could have been an example, so it is worth a mention.
    amid = is_blank & ~np.isin(cells.places, cells.short_lines) & ~np.logical_and.accumulate(is_blank[::-1])[::-1]
    return _without(cells, np.flatnonzero(amid), "an empty row").kept(~is_blank[~amid])


def _footnotes(cells: Sheet, blank: np.ndarray, lone: np.ndarray) -> list[int]:
    """Sentences on their own below the table, such as `Source: the 2020 census`."""
    is_spare = np.zeros(len(cells), bool)
    is_spare[blank] = is_spare[lone] = True
    if is_spare.all():
        return []
    end = int(np.flatnonzero(~is_spare)[-1]) + 1
    notes = []
    for row in lone[lone >= end][:_SAMPLED_ROWS].tolist():
        at, text = next((at, text.strip()) for at, text in enumerate(cells.frame.row(row)) if text and text.strip())
        above = cells.frame.to_series(at).head(end).tail(1000).drop_nulls().to_list()
        if text in above or is_quantity(text) or may_be_gap(text):
            continue
        is_wordier = len(text.split()) > 1 + max((len(other.split()) for other in above), default=0)
        follows_blank = cells.places[row] - cells.places[end - 1] > np.count_nonzero((lone >= end) & (lone <= row))
        if is_wordier or re.match(r"[*(]|[\w ]+: ", text) or (" " in text and follows_blank):
            notes.append(row)
    return notes


def _without_repeated_headers(cells: Sheet, named: list[str]) -> Sheet:
    """A file pasted below another brings its header along."""
    rows = np.flatnonzero((cells.frame[named[0]] == named[0]).fill_null(False))
    if not len(rows):
        return cells
    found = pl.DataFrame([cells.frame[name].gather(rows) for name in named[:8]])
    keys = [name_key(name) for name in named[:8]]
    same = [[name_key(cell or "") for cell in row] == keys for row in found.rows()]
    return _without(cells, rows[np.array(same)], "a repeated header")


def _starts_with_units(cells: Sheet) -> bool:
    """Whether the first row has words, and no number, above the columns of numbers, and no example's words."""
    first, *below = ([(cell or "").strip() for cell in row] for row in cells.frame.head(_SAMPLED_ROWS)[:, :40].rows())
    if any(map(is_quantity, first)):
        return False
    quantities = quantity_columns(below)
    units = [first[at] for at in quantities if not may_be_gap(first[at])]
    words = [at for at, cell in enumerate(first) if at not in quantities and not may_be_gap(cell)]
    if not units or any((cells.frame.to_series(at).slice(1) == first[at]).any() for at in words):
        return False
    return any(_UNIT.fullmatch(unit.lower()) for unit in units) or (len(units) > 1 and (not words or len(below) > 5))
