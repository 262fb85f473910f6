"""From a path or standard input to cells. The contents tell the format, whatever the file is called."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from nearwood.io.arff import arff_cells, is_arff
from nearwood.io.decoding import byte_chunks, text_chunks, whole
from nearwood.io.delimited import delimited_batches
from nearwood.io.extra_rows import examples_only
from nearwood.io.parquet import parquet_batches
from nearwood.io.records import is_json_lines, json_cells, json_lines_batches
from nearwood.io.sheet import Sheet, joined
from nearwood.runtime.atomic import StrPath
from nearwood.runtime.errors import InputError, naming
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.schema import Schema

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


class Expected(NamedTuple):
    """What is known of a file beforehand, which helps to find its sheet, its header and its last example."""

    names: Sequence[str] = ()
    schema: Schema | None = None  # the model's, in a file to predict for


NOTHING_EXPECTED = Expected()


def source_name(source: StrPath) -> str:
    return "standard input" if str(source) == STANDARD_INPUT else str(source)


def read_cells(source: StrPath, options: ReadOptions = DEFAULTS, expected: Expected = NOTHING_EXPECTED) -> Sheet:
    """All of a file's cells, of which there may be no rows."""
    with naming(source_name(source)):
        return joined(cell_batches(source, options, expected, in_batches=False))


def cell_batches(source: StrPath, options: ReadOptions, expected: Expected, in_batches: bool = True) -> Iterator[Sheet]:
    """At least one batch. Only CSV, Parquet and JSON Lines come in several. Messages do not name the file."""
    try:
        with _opened(source) as file:
            for cells in _batches(file, source, options, expected, in_batches):
                yield replace(cells, file=source_name(source))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror or error}") from None


def _opened(source: StrPath) -> AbstractContextManager[BinaryIO]:
    if str(source) != STANDARD_INPUT:
        return Path(source).open("rb")
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError("nothing is piped in; give a file's name")
    return nullcontext(sys.stdin.buffer)


def _batches(
    file: BinaryIO, source: StrPath, options: ReadOptions, expected: Expected, in_batches: bool
) -> Iterator[Sheet]:
    if str(source) != STANDARD_INPUT and file.seekable():
        is_parquet = _PARQUET.match(file.read(5))
        file.seek(0)
        if is_parquet:
            yield from parquet_batches(file, in_batches)
            return
    chunks = byte_chunks(file)
    start = next(chunks)
    for signature, what in _OTHER_FORMATS.items():
        if re.match(signature, start):
            raise InputError(f"it is {what}")
    if _PARQUET.match(start):
        yield from parquet_batches(whole(chain([start], chunks)), in_batches)
    elif start.startswith(_WORKBOOKS):
        from nearwood.io.workbook import workbook_cells

        yield examples_only(workbook_cells(whole(chain([start], chunks)), options, expected.names), expected.schema)
    else:
        yield from _text_batches(text_chunks(chain([start], chunks), options.encoding), options, expected, in_batches)


def _text_batches(
    chunks: Iterator[bytes], options: ReadOptions, expected: Expected, in_batches: bool
) -> Iterator[Sheet]:
    start = next(chunks, b"")
    if _WRAPPED_JSON.match(start):
        raise InputError("line 1 is a comment or a code fence, which JSON does not allow; remove it")
    if is_json_lines(start):
        yield from json_lines_batches(chain([start], chunks))
    elif _JSON.match(start):
        yield json_cells(whole(chain([start], chunks)))
    elif is_arff(start):
        yield arff_cells(whole(chain([start], chunks)).decode())
    elif in_batches:
        yield from _examples(delimited_batches(start, chunks, options, expected.names), expected.schema)
    else:
        yield examples_only(joined(delimited_batches(start, chunks, options, expected.names)), expected.schema)


def _examples(batches: Iterator[Sheet], schema: Schema | None) -> Iterator[Sheet]:
    """The last two batches go together, since the very last may hold too little to tell totals and notes by."""
    held, is_first = [], True
    for batch in batches:
        held.append(batch)
        if len(held) > 2:
            yield examples_only(held.pop(0), schema, is_first, is_last=False)
            is_first = False
    yield examples_only(joined(held), schema, is_first)
