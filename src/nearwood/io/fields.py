"""Where the rows and fields of delimited text lie, quotes considered."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl

from nearwood.io.limits import require_row_length, require_size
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
    next_line: int

    def __len__(self) -> int:
        return len(self.lines)

    def row_text(self, row: int) -> bytes:
        return self.text[self.starts[row] : self.starts[row + 1] - 1]

    def without_empty_lines(self, start: int) -> "Block":
        """From row `start` on. Polars would make a whole row of gaps of each."""
        lengths = np.diff(self.starts)
        kept = (lengths > 1) | (np.arange(len(self)) < start)
        if kept.all():
            return self
        text = np.delete(np.frombuffer(self.text, np.uint8), self.starts[:-1][~kept]).tobytes()
        starts = np.append(0, np.cumsum(lengths[kept]))
        return Block(text, self.separator, starts, self.lines[kept], self.widths[kept], self.next_line)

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
        pending, line = body[block.starts[-1] :] + pending, block.next_line
        require_row_length(len(pending), line, "; is a quote left open?")
        if chunk is None and pending:
            raise InputError(f'line {line} opens a quote (") that is never closed')
        if len(block):
            yield block


def _block(text: bytes, separator: bytes, line: int) -> Block:
    line_ends = np.flatnonzero(np.frombuffer(text, np.uint8) == _LINE_END)
    others = bytes(set(range(256)) - {separator[0], _LINE_END, _QUOTE})
    marks = np.frombuffer(text.translate(None, others), np.uint8)
    last_lines = np.arange(len(line_ends))  # of each row
    if b'"' in text:
        is_quote = marks == _QUOTE
        outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
        last_lines, marks = last_lines[outside[marks == _LINE_END]], marks[outside]
    widths = np.diff(np.flatnonzero(marks == _LINE_END), prepend=-1)
    first_lines = line + np.append(0, last_lines + 1)
    return Block(text, separator, np.append(0, line_ends[last_lines] + 1), first_lines[:-1], widths, first_lines[-1])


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
