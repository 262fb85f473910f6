"""Where the rows and fields of delimited text lie, quotes considered."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from nearwood.data.files.limits import require_row_length, require_size
from nearwood.runtime.errors import InputError

_QUOTE, _LINE_END = b'"\n'


@dataclass(frozen=True, eq=False)
class Block:
    """Whole rows. Polars reads their fields, but tells neither a row's line nor whether it was short."""

    text: bytes
    separator: bytes
    starts: np.ndarray  # of each row in `text`, and then the end of the last
    lines: np.ndarray  # on which each row starts
    widths: np.ndarray  # fields in each row

    def __len__(self) -> int:
        return len(self.lines)

    def row_text(self, row: int) -> bytes:
        return self.text[self.starts[row] : self.starts[row + 1] - 1]

    def frame(self, start: int, stop: int, width: int) -> pl.DataFrame:
        """The first `width` fields of some rows, as text."""
        require_size(stop - start, width)
        header = self.separator.join(b"c%d" % at for at in range(width + (width == 1)))
        rows = memoryview(self.text)[self.starts[start] : self.starts[stop]]
        frame = pl.read_csv(
            b"".join([header, b"\n", rows]),
            separator=self.separator.decode(),
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        return frame.select("c0") if width == 1 else frame


def blocks(chunks: Iterable[bytes], separator: bytes) -> Iterator[Block]:
    pending, line = b"", 1
    for chunk in chain(chunks, [None]):
        if chunk is None and not pending:
            return
        text = pending + (b"\n" if chunk is None else chunk)
        cut = text.rfind(b"\n") + 1
        body, pending = text[:cut], text[cut:]
        if separator == b" ":
            body = re.sub(rb'(?m)("[^"]*")|^ +| ++$|( ) +', rb"\1\2", body)
        if b'"' in body and not _has_regular_quotes(body, separator):
            body, unclosed = _with_regular_quotes(body, separator, line)
            pending = unclosed + pending
        block = _block(body, separator, line)
        line += body.count(b"\n") if b'"' in body else len(block)
        pending = body[block.starts[-1] :] + pending
        line -= body.count(b"\n", block.starts[-1])
        require_row_length(len(pending), line, "; is a quote left open?")
        if chunk is None and pending:
            raise InputError(f'line {line} opens a quote (") that is never closed')
        if len(block):
            yield block


def _block(text: bytes, separator: bytes, line: int) -> Block:
    data = np.frombuffer(text, np.uint8)
    marks = np.flatnonzero((data == separator[0]) | (data == _LINE_END))
    if b'"' in text:
        line_ends = marks[data[marks] == _LINE_END]
        marks = marks[~np.logical_xor.accumulate(data == _QUOTE)[marks]]
    last_marks = np.flatnonzero(data[marks] == _LINE_END)
    starts = np.append(0, marks[last_marks] + 1)
    earlier_lines = np.searchsorted(line_ends, starts[:-1]) if b'"' in text else np.arange(len(last_marks))
    return Block(text, separator, starts, line + earlier_lines, np.diff(last_marks, prepend=-1))


def _has_regular_quotes(text: bytes, separator: bytes) -> bool:
    """Whether every quote opens a field, closes one or is doubled. `text` ends with a line end."""
    data = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(data == _QUOTE)
    beside = np.concatenate([data[quotes[::2] - 1], data[quotes[1::2] + 1]])
    return bool(((beside == separator[0]) | (beside == _LINE_END) | (beside == _QUOTE)).all())


def _with_regular_quotes(text: bytes, separator: bytes, line: int) -> tuple[bytes, bytes]:
    """Drop spaces around quoted fields, and quote fields such as `5" pipe`. A field still open is returned apart."""
    mark = re.escape(separator)
    space = b"" if separator == b" " else b" *+"
    field = re.compile(
        rb'(?<![^%s\n])(?:%s(?P<quoted>"(?:[^"]++|"")*+")%s(?=[%s\n])|(?P<open>%s"(?:[^"]++|"")*+\Z)'
        rb'|(?P<bare>[^%s\n"]*+"[^%s\n]*+))' % (mark, space, space, mark, space, mark, mark)
    )
    unclosed = b""

    def repaired(found: re.Match[bytes]) -> bytes:
        nonlocal unclosed
        if found["open"]:
            unclosed = found["open"].lstrip()[1:]
            return b'"'
        if found["quoted"]:
            return found["quoted"]
        if found["bare"].lstrip().startswith(b'"') and found["bare"].count(b'"') == 1:
            place = line + text.count(b"\n", 0, found.start())
            raise InputError(f'line {place} opens a quote (") that does not close at the end of its field')
        return b'"' + found["bare"].replace(b'"', b'""') + b'"'

    return field.sub(repaired, text), unclosed
