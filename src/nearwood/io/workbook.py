"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from nearwood.io import limits
from nearwood.io.column_names import Expected, headings_of
from nearwood.io.extra_rows import examples_only
from nearwood.io.header import SAMPLED_ROWS, Header, find_header
from nearwood.io.sheet import Sheet, series_of, text_of
from nearwood.io.totals import without_totals
from nearwood.runtime.errors import InputError, listed
from nearwood.table.options import ReadOptions
from nearwood.table.source import Source, matched_names

Place = tuple[int, int]  # row and column, from 0

_FILLED_ROW = re.compile(rb'row r="(\d{1,9})"[^<>/]*>\s*+(?:<[^<>]*/>\s*+)*+<(?!/)')  # not just formatted
_FAR_CELL = re.compile(rb' r="([A-Z]{2,7})(\d{1,9})"[^<>/]*>(?!</)')  # past column Z


def workbook_source(data: bytes, options: ReadOptions, expected: Expected) -> Source:
    with _damage_reported():
        if data.startswith(b"PK"):
            _refuse_vast_sheets(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _sheet_name(book, options, expected.names)
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        rows = sheet.to_python(empty_as_none=True)
        corner, merged = sheet.start or (0, 0), sheet.merged_cell_ranges
    _fill_merged_cells(rows, corner, merged)
    top = corner[0] + 1
    header = _header(rows, top, options, expected.names)
    body, texts = rows[header.first_row :], expected.text_columns(header.names, options)
    columns = dict(zip(header.names, zip(*body, strict=True) if body else [()] * len(header.names), strict=False))
    frame = pl.DataFrame([_series(name, values, name in texts) for name, values in columns.items()])
    remarks = ((f"read sheet {name!r}",) if len(book.sheet_names) > 1 else ()) + header.remarks
    headings = headings_of(cell for row in rows[: header.first_row][-1:] for cell in row if isinstance(cell, str))
    whole = Sheet(frame, top + np.arange(header.first_row, len(rows)), "row", "", header.is_written, remarks)
    found = examples_only(whole, expected.schema)

    def kept_values(name: str) -> list[Any]:
        return [columns[name][at] for at in (found.places - top - header.first_row).tolist()]

    if len(found) < len(whole):  # units or notes may have been all that made a column text
        mixed = [column.name for column in frame if column.dtype == pl.String]
        again = [_series(name, kept_values(name), name in texts) for name in mixed]
        found = replace(found, frame=found.frame.with_columns(again))

    def written(at: int) -> pl.Series:
        """A column with the type that the sheet stores, or as text if its types are mixed."""
        name = found.names[at]
        values = kept_values(name)
        series = series_of(name, values)
        return series if series.dtype == pl.Boolean else _series(name, values, False)

    return without_totals(replace(found.source(headings=headings), written=written), expected.schema, True)


def _series(name: str, values: Sequence[Any], as_text: bool) -> pl.Series:
    """A sheet stores whole numbers as floats. Its booleans are words, as they are once it is saved as CSV."""
    if as_text or (series := series_of(name, values)).dtype == pl.Boolean:
        return pl.Series(name, list(map(text_of, values)), pl.String)
    is_whole = series.dtype == pl.Float64 and ((series % 1 == 0) & (series.abs() < 2**53)).all()
    return series.cast(pl.Int64) if is_whole else series


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        damage = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
        if not isinstance(error, damage) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"the workbook is damaged or has a password ({error}); save it again as xlsx") from None


def _refuse_vast_sheets(data: bytes) -> None:
    """Calamine allocates the whole rectangle of a sheet, so one cell in the far corner could exhaust memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError("it is a zip archive but not an xlsx workbook; unpack it, or save it as xlsx or CSV")
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.require_document_size(unpacked)
        limits.require_expansion(len(data), unpacked)
        for member in archive.namelist():
            if "sheet" in member.lower() and member.endswith(".xml"):
                text = archive.read(member)
                far = _FAR_CELL.findall(text)
                letters = max((column for column, _ in far), key=lambda column: (len(column), column), default=b"Z")
                columns = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))
                rows = max(map(int, [*_FILLED_ROW.findall(text), *{row for _, row in far}]), default=0)
                limits.require_size(rows, columns, limits.MOST_SPARSE_CELLS)


def _fill_merged_cells(rows: list[list[Any]], corner: Place, merged: list[tuple[Place, Place]]) -> None:
    """Copy the value of a vertically merged cell, which only its first row stores, into the other rows."""
    filled_to: dict[int, int] = {}
    for (top, left), (bottom, right) in sorted(merged):
        first, column = top - corner[0], left - corner[1]
        if left == right and filled_to.get(column, 0) <= first < len(rows) and 0 <= column < len(rows[first]):
            filled_to[column] = bottom - corner[0] + 1
            for row in rows[first + 1 : max(filled_to[column], 0)]:
                row[column] = rows[first][column]


def _header(rows: list[list[Any]], top: int, options: ReadOptions, expected: Sequence[str]) -> Header:
    sample = rows[: SAMPLED_ROWS + (options.header or 0)]
    text = [[text_of(cell) or "" for cell in row] for row in sample]
    return find_header(text, list(range(top, top + len(sample))), "row", options, expected)


def _sheet_name(book: CalamineWorkbook, options: ReadOptions, expected: Sequence[str]) -> str:
    """The sheet that was asked for, or the only one that holds a table with the expected columns."""
    names = book.sheet_names
    if options.sheet is not None:
        wanted = str(options.sheet)
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        if found := matched_names([wanted], names).get(wanted) or numbered.get(wanted):
            return found
        raise InputError(f"there is no sheet {wanted!r}; the sheets are {listed(names)}")
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not shown:
        raise InputError(f"it shows no worksheet; choose one of {listed(names)} with --sheet")
    merits = {name: _merit(book, name, options, expected) for name in shown} if len(shown) > 1 else {shown[0]: ()}
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise InputError(f"the sheets {listed(best)} could each be the table; choose one with --sheet")
    return best[0]


def _merit(book: CalamineWorkbook, name: str, options: ReadOptions, expected: Sequence[str]) -> tuple[int, ...]:
    """A sort key: whether the sheet has the expected columns, then whether it holds a table."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(nrows=SAMPLED_ROWS + (options.header or 0), empty_as_none=True)
    try:
        header = _header(rows, sheet.start[0] + 1 if sheet.start else 1, options, expected)
        has_names = len(matched_names(expected, header.names)) == len(expected)
    except InputError:
        return ()
    return has_names, len(header.names) > 1 and len(rows) > header.first_row
