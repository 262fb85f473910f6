"""CSV, TSV and their kin."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import polars as pl

from nearwood.io.extra_rows import short_row_error
from nearwood.io.fields import Block, blocks
from nearwood.io.header import SAMPLED_ROWS, Header, find_header
from nearwood.io.sheet import Sheet
from nearwood.runtime.errors import InputError
from nearwood.table.notation import looks_like_number
from nearwood.table.options import ReadOptions
from nearwood.table.source import name_key

# Of equally good separators the first wins: commas also turn up inside numbers.
_SEPARATORS = "\t;|,"
_MOST_ABSENT_FIELDS = 1 << 22  # in one block; so many cannot all be in blank rows and notes
_SAMPLED_BYTES = 1 << 20


def delimited_batches(
    start: bytes, rest: Iterator[bytes], options: ReadOptions, expected: Sequence[str]
) -> Iterator[Sheet]:
    """`start` is the first chunk of the text. `expected` holds names that the header should have."""
    separator = options.separator or _separator(start[:_SAMPLED_BYTES].decode(errors="replace"), expected)
    header = None
    for block in blocks(chain([start], rest), separator.encode()):
        first = 0
        if header is None:
            header, is_padded = _header(block, options, expected)
            first = header.first_row
        if len(header.names) > 1:
            block = block.without_empty_lines(first)
        lines, absent = block.lines[first:], np.maximum(len(header.names) - block.widths[first:], 0)
        if absent.sum() > _MOST_ABSENT_FIELDS:
            raise short_row_error(lines[absent.argmax()], len(header.names), separator)
        frame = block.frame(first, len(block), len(header.names))
        if is_padded:
            frame = frame.select(pl.all().str.strip_chars())
        frame.columns = header.names
        _refuse_long_rows(block, first, len(header.names))
        yield Sheet(
            frame,
            lines,
            separator=separator,
            has_header=header.is_written,
            remarks=header.remarks,
            short_lines=lines[block.widths[first:] < header.named_width],
        )
    if header is None:
        raise InputError("it is empty")


def _separator(sample: str, expected: Sequence[str]) -> str:
    """The mark that splits most lines into the same number of fields."""
    if told := re.match(r'"?sep=([ -!#-~\t])"?\n', sample):
        return told[1]
    unquoted = re.sub(r'"[^"]*"', "q", "\n".join(sample.split("\n", 4 * SAMPLED_ROWS)[: 4 * SAMPLED_ROWS]))
    lines = [line for line in unquoted.split("\n") if line.strip()][:SAMPLED_ROWS]
    lines = [line for line in lines if not line.startswith("#")] or lines
    first, _, rest = sample.partition("\n")
    if [name_key(first.strip('"'))] == list(map(name_key, expected[:2])) and first.lower() not in rest.lower():
        return "\x1f"  # one column, whose commas are its own

    def agreement(mark: str) -> int:
        counts = Counter(line.count(mark) for line in lines if mark in line)
        return max(counts.values(), default=0)

    best = max(_SEPARATORS, key=agreement)
    words = [line.split() for line in lines]
    widths = {len(row) for row in words[1:] or words}
    spare = (0, 1) if sample.startswith('"') else (0,)  # R names no column for its row names
    is_aligned = len(widths) == 1 and len(words[0]) > 1 and min(widths) - len(words[0]) in spare
    if is_aligned and agreement(best) < len(lines) and any(map(looks_like_number, words[-1])):
        return " "
    return best if agreement(best) else ","


def _header(block: Block, options: ReadOptions, expected: Sequence[str]) -> tuple[Header, bool]:
    """The header, and whether the fields are padded with spaces."""
    sampled = min(len(block), SAMPLED_ROWS + (options.header or 0))
    widths = block.widths[:sampled].tolist()
    fields = block.frame(0, sampled, max(widths)).rows()
    rows = [[cell or "" for cell in row[:width]] for row, width in zip(fields, widths, strict=True)]
    is_padded = any(cell != cell.strip() for cell in rows[-1])
    header = find_header(rows, block.lines[:sampled].tolist(), "line", options.header, expected)
    below = {width for width in widths[header.first_row :] if width > 1}
    if header.is_written and below == {len(header.names) + 1} and block.row_text(header.first_row - 1)[:1] == b'"':
        header = header.with_row_names() if any(row[-1] for row in rows[header.first_row :]) else header
    return header, is_padded


def _refuse_long_rows(block: Block, first: int, width: int) -> None:
    """Fields past the header's must be empty."""
    for row in (first + np.flatnonzero(block.widths[first:] > width)).tolist():
        text = block.row_text(row).replace(b'""', b"")
        spare = text.count(block.separator, len(text.rstrip(block.separator + b" ")))
        if block.widths[row] - spare > width and not text.startswith(b"#"):
            raise InputError(
                f"line {block.lines[row]} has {block.widths[row]} fields, but the header has {width}; put quotes "
                f"around a value that holds {block.separator.decode()!r}, or give --separator or --header"
            )
