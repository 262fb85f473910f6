"""Frames as the sheets of an xlsx workbook, in which text is always text and never a formula."""

import math
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl
import xlsxwriter

from nearwood.io.write_frames import plain_column
from nearwood.runtime.atomic import StrPath
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress

MOST_SHEET_ROWS = 1_048_575  # below the header
MOST_SHEET_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
_MOST_DIGITS = 15
_FIRST_YEAR = 1901  # a spreadsheet's calendar starts in 1900, and gets that year wrong


def write_xlsx(sheets: Mapping[str | None, Iterable[pl.DataFrame]], file: BinaryIO, path: StrPath) -> None:
    """`sheets` maps each sheet's title, or None for the default title, to its frames."""
    held = {name: _within_limits(frames, path) for name, frames in sheets.items()}
    total = sum(len(frame) for frames in held.values() for frame in frames)
    with TemporaryDirectory(prefix="nearwood-") as folder, Progress("Writing", total) as progress:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        for name, frames in held.items():
            sheet, row = _WorksheetWriter(book, name, frames[0].columns), 0
            for frame in frames:
                for cells in frame.iter_rows():
                    sheet.write_row(row := row + 1, cells)
                progress.advance(len(frame))
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _within_limits(frames: Iterable[pl.DataFrame], path: StrPath) -> list[pl.DataFrame]:
    """Collect the frames and check xlsx's limits before the slow write. The row limit bounds their memory."""
    held, rows = [], 0
    for frame in frames:
        held.append(pl.DataFrame([plain_column(column) for column in frame]))
        rows += len(frame)
        texts = [pl.Series(frame.columns), *(column for column in frame if column.dtype == pl.String)]
        for is_past, limit in (
            (rows > MOST_SHEET_ROWS, f"{MOST_SHEET_ROWS:,} rows"),
            (frame.width > MOST_SHEET_COLUMNS, f"{MOST_SHEET_COLUMNS:,} columns"),
            (
                any((text.str.len_chars() > MOST_CHARACTERS).any() for text in texts),
                f"{MOST_CHARACTERS:,} characters in a cell",
            ),
        ):
            if is_past:
                raise InputError(f"cannot write {path}: xlsx holds at most {limit}; write to .csv or .parquet")
    return held


class _WorksheetWriter:
    def __init__(self, book: Any, title: str | None, names: list[str]) -> None:
        self.sheet = book.add_worksheet(title)
        self.day_format = book.add_format({"num_format": "yyyy-mm-dd"})
        self.moment_format = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.sheet.freeze_panes(1, 0)
        self.sheet.set_column(0, len(names) - 1, 20)
        self.write_row(0, names)

    def write_row(self, row: int, cells: Iterable[Any]) -> None:
        """A value that a spreadsheet would alter, such as a 16-digit identifier, is written as text."""
        for column, value in enumerate(cells):
            if value is None or value != value:
                continue
            if isinstance(value, bool):
                self.sheet.write_boolean(row, column, value)
            elif _is_spreadsheet_number(value):
                self.sheet.write_number(row, column, value)
            elif isinstance(value, date) and value.year >= _FIRST_YEAR and not getattr(value, "tzinfo", None):
                style = self.moment_format if isinstance(value, datetime) else self.day_format
                self.sheet.write_datetime(row, column, value, style)
            elif (text := str(value)).startswith("<r>") and text.endswith("</r>"):
                # XlsxWriter takes such a string for its own markup and copies it unescaped. Pieces of it are safe.
                self.sheet.write_rich_string(row, column, text[0], text[1], text[2:])
            else:
                self.sheet.write_string(row, column, text)


def _is_spreadsheet_number(value: object) -> bool:
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= _MOST_DIGITS
    return isinstance(value, float) and math.isfinite(value)
