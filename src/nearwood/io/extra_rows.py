"""Rows of a sheet or a text file that are not examples: blank ones, more headers, titles and notes.

They are recognised by comparison with the table's other rows. In a file to predict for, a row that holds a trained
category is an example whatever else it says.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from nearwood.io.header import is_quantity, quantity_columns
from nearwood.io.sheet import Sheet, concatenated, skipped
from nearwood.runtime.errors import InputError
from nearwood.table.categories import may_be_gap
from nearwood.table.conversion import source_names
from nearwood.table.schema import Schema
from nearwood.table.source import UNNAMED, Source, name_key

_COMPARED_ROWS = 200
_MOST_HEADER_ROWS = 5
_UNIT = re.compile(r"[(\[].*[)\]]|[%$€£°].?|[mckµn]?[mgls]([/^²³].*)?|years?|yrs?|days?|min|h|lbs?|in|ft|usd|eur")
_OPENS_NOTES = re.compile(r"[-=_*]{3,}$|[*(\[†].|[\w ]+: |(?i:notes?|footnotes?|sources?):?$|\w{1,2}[.)/] ")


def example_sheets(
    sheets: Iterator[Sheet], schema: Schema | None, typed: Callable[[Sheet], Sheet]
) -> Iterator[tuple[Sheet, bool]]:
    """Each block's examples, and whether it is the last.

    A last block that is much smaller joins the one before, since it may be too short to recognise notes and totals in.
    """
    held, is_first = [next(sheets)], True
    for sheet in sheets:
        held.append(sheet)
        while len(held) > 1 and sum(map(len, held[1:])) >= min(len(held[0]), 5 * _COMPARED_ROWS):
            yield typed(examples_only(held.pop(0), schema, is_first, False)), False
            is_first = False
    ragged = {line: fields for sheet in held for line, fields in sheet.ragged.items()}
    yield typed(examples_only(replace(concatenated(held), ragged=ragged), schema, is_first)), True


def examples_only(sheet: Sheet, schema: Schema | None, is_first: bool = True, is_last: bool = True) -> Sheet:
    named = [name for name in sheet.names if not name.startswith(UNNAMED)] or list(sheet.names)
    if len(sheet.names) == 1:
        sheet = _without_final_blanks(sheet) if is_last else sheet
        sheet = sheet.without(_repeated_headers(sheet, named), "a repeated header")
    elif len(sheet):
        sheet = _without_blanks_and_titles(sheet, schema, named, is_last)
        if is_first and sheet.has_header and len(sheet) > 1:
            sheet = sheet.without(
                _untrained(sheet, schema, _extra_header_rows(sheet, schema is None)), "more of the header"
            )
    if sheet.ragged and len(lines := sheet.places[np.isin(sheet.places, list(sheet.ragged))]):
        raise ragged_error(lines[0], sheet.ragged[lines[0]], len(sheet.names), sheet.separator)
    return sheet


def ragged_error(line: int, fields: int, width: int, separator: str) -> InputError:
    options = "--separator space if a run of them is one" if separator == "\t" else "--separator or --header"
    if fields > width:
        problem = f"{fields} fields, but the header has {width}; put quotes around a value that holds {separator!r}"
    else:
        problem = f"fewer fields than the header's {width}, so its values may be in the wrong columns; "
        problem += f"write a {separator!r} for each gap"
    return InputError(f"line {line} has {problem}, or give {options}")


def holds_trained_category(source: Source, schema: Schema | None) -> np.ndarray:
    found = np.zeros(len(source), bool)
    if schema is not None and len(source):
        names = source_names(source, schema, True)
        for column in schema.categorical:
            found |= source.cells(names[column.name]).codes(column, ()) >= 0
    return found


def _untrained(sheet: Sheet, schema: Schema | None, rows: np.ndarray | Sequence[int]) -> np.ndarray:
    """Those of `rows` that hold no category seen in training."""
    rows = np.asarray(rows, np.intp)
    chosen = replace(sheet, frame=sheet.frame[rows], places=sheet.places[rows])
    return rows[~holds_trained_category(chosen.source(file="."), schema)]


def _is_filled(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars().fill_null("") != "") if column.dtype == pl.String else column.is_not_null()


def _without_final_blanks(sheet: Sheet) -> Sheet:
    """In a file of one column a blank line is a gap, so that predictions stay in step with the lines."""
    column = sheet.frame.to_series()
    is_quoted_gap = column.cast(pl.String).eq_missing("")  # "" is a gap written on purpose
    filled = np.flatnonzero(_is_filled(column) | is_quoted_gap)
    return sheet.without(np.arange(filled[-1] + 1 if len(filled) else 0, len(sheet)))


def _without_blanks_and_titles(sheet: Sheet, schema: Schema | None, named: list[str], is_last: bool) -> Sheet:
    filled = np.full(len(sheet), len(sheet.names), np.int32)
    # A row with at most one value is blank in one of any two columns, so test two first. Typed ones are fastest.
    pair = sorted(sheet.frame, key=lambda column: (column.dtype == pl.String, column.null_count()))[:2]
    may_be_blank = any(column.dtype == pl.String or column.has_nulls() for column in pair)
    if may_be_blank and len(sparse := np.flatnonzero(~(_is_filled(pair[0]) & _is_filled(pair[1])))):
        filled[sparse] = sum(_is_filled(column).to_numpy().astype(np.int32) for column in sheet.frame[sparse])
    headers = _repeated_headers(sheet, named)
    is_ragged = np.isin(sheet.places, list(sheet.ragged)) if sheet.ragged else np.zeros(len(sheet), bool)
    notes = [row for row in np.flatnonzero(is_ragged).tolist() if str(sheet.frame[row, 0]).startswith(("#", "```"))]
    for row in headers.tolist():  # a section's title stands above its header
        while row and filled[row - 1] <= 1 and (not filled[row - 1] or _is_title(sheet, row - 1)):
            row -= 1
            if filled[row]:
                notes.append(row)
    if is_last:
        notes += _footnotes(sheet, filled, is_ragged)
    is_blank = filled == 0
    if not (notes or len(headers) or is_blank.any()):
        return sheet
    # A row of bare separators amid the data could have been an example, so it is worth a mention.
    amid = is_blank & ~is_ragged & ~np.logical_and.accumulate(is_blank[::-1])[::-1]
    kinds = {
        "a note": _untrained(sheet, schema, sorted(set(notes))),
        "a repeated header": headers,
        "an empty row": np.flatnonzero(amid),
    }
    remarks = tuple(skipped(what, sheet.unit, sheet.places[rows]) for what, rows in kinds.items() if len(rows))
    sheet = replace(sheet, remarks=sheet.remarks + remarks)
    return sheet.without(np.concatenate([*kinds.values(), np.flatnonzero(is_blank)]))


def _repeated_headers(sheet: Sheet, named: list[str]) -> np.ndarray:
    """The rows that repeat the header, as when files were concatenated."""
    if not sheet.has_header or any(sheet.frame[name].dtype != pl.String for name in named[:8]):
        return np.empty(0, np.intp)
    rows = np.flatnonzero(sheet.frame[named[0]].str.strip_chars().eq_missing(named[0]))
    keys = list(map(name_key, named[:8]))
    # A header that was put together from two rows, or renamed, matches in most of its names.
    matches = [
        sum(name_key(cell or "") == key for cell, key in zip(row, keys, strict=True))
        for row in sheet.frame[rows, named[:8]].rows()
    ]
    return rows[2 * np.array(matches, int) > len(keys)]


def _is_title(sheet: Sheet, row: int) -> bool:
    [cells] = sheet.texts(slice(row, row + 1))
    return (
        bool(cells[0])
        and not is_quantity(cells[0])
        and (sheet.frame.to_series().cast(pl.String) == cells[0]).sum() == 1
    )


class _ColumnSample:
    """Each column's values in a sample of rows, to compare a doubtful row against."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows, self.quantities = len(rows), set(quantity_columns(rows[:20]))
        self.values = [set(column) - {""} for column in zip(*rows, strict=True)]

    def agreement(self, row: list[str]) -> tuple[int, list[int]]:
        """The number of cells that fit their column, and the numeric or categorical columns whose cell does not."""
        like, unlike = 0, []
        for at, (cell, seen) in enumerate(zip(row, self.values, strict=False)):
            if not cell or may_be_gap(cell):
                continue
            if cell in seen or (is_quantity(cell) and (at in self.quantities or not seen or is_quantity(min(seen)))):
                like += 1
            elif at in self.quantities or (self.rows >= 10 and 0 < 3 * len(seen) <= self.rows):
                unlike.append(at)
        return like, unlike


def _extra_header_rows(sheet: Sheet, is_training: bool) -> list[int]:
    """Leading rows that continue the header: units, types, flags or a survey's choices."""
    rows, found = sheet.texts(slice(_COMPARED_ROWS)), list[int]()
    most = min(_MOST_HEADER_ROWS, max(1, len(rows) // 4))
    usual = _ColumnSample(rows[most:])
    for at, row in enumerate(rows[:most]):
        like, unlike = usual.agreement(row)
        if like or not unlike:
            break
        words = [column for column in unlike if column not in usual.quantities]
        if any((sheet.frame.to_series(column).slice(most).cast(pl.String) == row[column]).any() for column in words):
            break
        has_unit = any(_UNIT.fullmatch(row[column].lower()) for column in unlike if column in usual.quantities)
        stands_alone = sum(map(bool, row)) == 1 and bool(words) and (is_training or bool(found))
        if not (len(unlike) > 1 or has_unit or stands_alone):
            break
        found.append(at)
    return found


def _footnotes(sheet: Sheet, filled: np.ndarray, is_ragged: np.ndarray) -> list[int]:
    """Below the last example, everything from the first row that reads as a note, such as `Source: the census`."""
    if not len(whole := np.flatnonzero((filled > 1) & ~is_ragged)):
        return []
    usual = _ColumnSample(
        sheet.texts(whole[:: max(1, len(whole) // _COMPARED_ROWS)][: max(1, min(_COMPARED_ROWS, len(whole) * 3 // 4))])
    )
    longest = [max((len(value.split()) for value in values), default=0) for values in usual.values]
    start, ending = len(sheet), reversed(range(len(sheet)))
    for row in (row for row in ending if filled[row]):
        [cells] = sheet.texts(slice(row, row + 1))
        like, unlike = usual.agreement(cells)
        if not is_ragged[row] and like > len(unlike):
            break
        at, text = max(enumerate(cells), key=lambda cell: len(cell[1].split()))
        is_set_apart = row > 0 and (not filled[row - 1] or sheet.places[row] > sheet.places[row - 1] + 1)
        is_sparse = is_ragged[row] or filled[row] == 1
        is_strange = text not in usual.values[at] and not is_quantity(text)
        is_prose = len(text.split()) > 1 + longest[at] or bool(_OPENS_NOTES.match(text))
        if is_strange and (
            (is_set_apart and " " in text and (is_sparse or unlike))
            or (is_prose and not like and (is_sparse or unlike))
        ):
            start = row
        elif not (is_sparse or unlike):
            break
    return [row for row in range(start, len(sheet)) if filled[row]]
