"""From a path or standard input to cells. The contents tell the format, whatever the file is called."""

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from nearwood.io.column_names import Expected
from nearwood.io.decoding import byte_chunks, read_all, text_chunks, with_line_feeds
from nearwood.runtime.atomic import StrPath
from nearwood.runtime.errors import InputError, naming
from nearwood.table.options import ReadOptions
from nearwood.table.source import Source

STANDARD_INPUT = "-"

_PARQUET = re.compile(rb"PAR1[^\w,;| \t\r\n]")
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_FORMATS = {
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": "packed in another way than gzip; unpack it first",
    rb"\x80[\x02-\x05]": "a pickle, which could run code when loaded; save the table as CSV or Parquet",
    rb"%PDF-|\x89PNG|ARROW1|SQLite format|\x93NUMPY|\s*<(\?xml|!DOCTYPE|html)": "not CSV, Parquet, xlsx, ARFF or JSON",
}
_JSON = re.compile(rb'\s*+(\{\s*+["}]|\[\s*+[\[{\]])')
_WRAPPED_JSON = re.compile(rb'\s*+(```|//)[^\n]*+\n\s*+(\{\s*+"|\[\s*+\{)')
_JSON_LINES = re.compile(rb"\s*+\{[^\n]*\}[ \t\r]*+\n\s*+\{")  # a second record on the line after the first
_ARFF = re.compile(rb"(?:\s*+%[^\n]*+)*+\s*+@(relation|attribute)\s", re.IGNORECASE)


def source_name(source: StrPath) -> str:
    return "standard input" if str(source) == STANDARD_INPUT else str(source)


def file_sources(path: StrPath, options: ReadOptions, expected: Expected, in_batches: bool) -> Iterator[Source]:
    """A file's batches: at least one, which may be empty. Only CSV, Parquet and JSON Lines yield several."""
    with naming(source_name(path)):
        try:
            with _opened(path) as file:
                for source in _sources(file, path, options, expected, in_batches):
                    yield source.in_file(source_name(path))
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror or error}") from None


def _opened(source: StrPath) -> AbstractContextManager[BinaryIO]:
    if str(source) != STANDARD_INPUT:
        return Path(source).open("rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("nothing is piped in; give a file's name")
    return nullcontext(sys.stdin.buffer)


def _sources(
    file: BinaryIO, path: StrPath, options: ReadOptions, expected: Expected, in_batches: bool
) -> Iterator[Source]:
    """Each format's library is loaded only for that format."""
    is_parquet = False
    if str(path) != STANDARD_INPUT and file.seekable():
        is_parquet = bool(_PARQUET.match(file.read(5)))
        file.seek(0)
    chunks = iter([b""]) if is_parquet else byte_chunks(file, in_batches)
    start = next(chunks)
    chunks = chain([start], chunks)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, start):
            raise InputError(f"it is {what}")
    if is_parquet or _PARQUET.match(start):
        from nearwood.io.parquet import parquet_sources

        return parquet_sources(str(path) if is_parquet else read_all(chunks), options, expected, in_batches)
    if start.startswith(_WORKBOOKS):
        from nearwood.io.workbook import workbook_source

        return iter([workbook_source(read_all(chunks), options, expected)])
    from nearwood.io import arff, delimited, records, sheet

    start = next(chunks := with_line_feeds(text_chunks(chunks, options.encoding)))
    chunks = chain([start], chunks)
    if _WRAPPED_JSON.match(start):
        raise InputError("line 1 is a comment or a code fence, which JSON does not allow; remove it")
    if _JSON_LINES.match(start):
        batches = records.json_lines_batches(chunks)
        return (
            records.renamed_source(each, options) for each in (batches if in_batches else [sheet.concatenated(batches)])
        )
    if _JSON.match(start):
        return iter([records.json_source(read_all(chunks), options)])
    if _ARFF.match(start):
        return iter([arff.arff_source(read_all(chunks).decode(), options)])
    return delimited.delimited_sources(chunks, options, expected, in_batches)
