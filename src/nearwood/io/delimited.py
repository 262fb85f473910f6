"""CSV, TSV and other delimited text.

The first lines settle the layout. Polars then parses each block of lines once, into typed columns. A block that it
cannot take, with ragged rows or odd quotes, goes to the standard library's more forgiving parser.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from nearwood.io import limits
from nearwood.io.column_names import Expected, headings_of
from nearwood.io.decoding import count_of
from nearwood.io.extra_rows import example_sheets, ragged_error
from nearwood.io.header import SAMPLED_ROWS, Header, find_header
from nearwood.io.number_columns import NumberColumns
from nearwood.io.sheet import Sheet, concatenated
from nearwood.io.totals import without_totals
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import ahead
from nearwood.table.notation import looks_like_number
from nearwood.table.options import ReadOptions
from nearwood.table.source import Source, name_key

# Of equally good separators the first wins: commas also turn up inside numbers.
_SEPARATORS = "\t;|,"
_MOST_ABSENT_FIELDS = 1 << 22  # in one block; more than blank rows and notes could explain
_LINES_TO_CLOSE_A_QUOTE = 200


class Records(NamedTuple):
    rows: list[list[str]]
    lines: list[int]  # the line on which each row starts
    rest: bytes  # a last record whose quote is still open


def delimited_sources(
    chunks: Iterator[bytes], options: ReadOptions, expected: Expected, in_batches: bool
) -> Iterator[Source]:
    sampled = SAMPLED_ROWS + (options.header or 0)
    start, head = _first_lines(chunks, SAMPLED_ROWS + sampled)
    separator = options.separator or _separator(b"".join(head).decode(), expected.names)
    rows, lines, rest = _records(_single_spaced(b"".join(head), separator), separator, 1)
    if rest and not any(map(any, rows)):
        raise _open_quote(1)
    is_quoted = start[:100].lstrip().startswith(b'"')
    header = find_header(rows[:sampled], lines[:sampled], "line", options, expected.names, is_quoted)
    line = [*lines, 1 + len(head) - len(rest.splitlines())][header.first_row]
    skip, sample = sum(map(len, head[: line - 1])), rows[header.first_row :]
    numbers = NumberColumns(header.names, sample, separator, options, expected, len(start))
    layout = _Layout(header, separator, max(len(header.names), min(map(len, filter(None, sample)), default=0)), numbers)
    sheets = example_sheets(
        layout.sheets(chain([start[skip:]], chunks if in_batches else ahead(chunks)), line),
        expected.schema,
        numbers.typed,
    )
    headings = headings_of(chain(*rows[: header.first_row][-1:]))
    if in_batches:
        for sheet, is_last in sheets:
            yield without_totals(replace(numbers.source(sheet), headings=headings), expected.schema, is_last)
    else:
        whole = numbers.source(concatenated(numbers.unify_types([sheet for sheet, _ in sheets])))
        yield without_totals(replace(whole, headings=headings), expected.schema, True)


def _first_lines(chunks: Iterator[bytes], count: int) -> tuple[bytes, list[bytes]]:
    """Consume chunks until they hold `count` complete lines. Returns the consumed bytes and those lines."""
    start = b""
    for chunk in chunks:
        start += chunk
        lines = list(islice(io.BytesIO(start), count + 1))
        limits.require_row_length(len(lines[-1]) if lines else 0, len(lines))
        if len(lines) > count or (len(start) > limits.LONGEST_ROW and len(lines) > 2):
            return start, lines[:-1]
    return start, list(io.BytesIO(start))


def _separator(sample: str, expected: Sequence[str]) -> str:
    """The mark that splits most lines into the same number of fields."""
    sample = sample.replace("\r", "")
    if told := re.match(r'"?sep=([ -!#-~\t])"?\n', sample):
        return told[1]
    unquoted = re.sub(r'"[^"]*"', "q", sample)
    lines = [line for line in unquoted.split("\n") if line.strip()][:SAMPLED_ROWS]
    lines = [line for line in lines if not line.startswith("#")] or lines
    first, _, rest = sample.partition("\n")
    if [name_key(first.strip('"'))] == list(map(name_key, expected[:2])) and first.lower() not in rest.lower():
        return "\x1f"  # a single column: its commas are not separators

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


@dataclass
class _Layout:
    header: Header
    separator: str
    width: int  # the header's, and the separators that trail every row
    numbers: NumberColumns

    def sheets(self, chunks: Iterator[bytes], line: int) -> Iterator[Sheet]:
        """Parse the chunks into one or more blocks of rows. `line` is the number of the first line."""
        pending, is_first = b"", True
        for chunk in chain(chunks, [None]):
            if chunk is None and not (pending.strip() or is_first):
                return
            text = pending + (b"\n" * bool(pending) if chunk is None else chunk)
            has_quotes = b'"' in text
            cut = len(text) if chunk is None else _end_of_last_row(text) if has_quotes else text.rfind(b"\n") + 1
            block, pending = _single_spaced(text[:cut], self.separator), text[cut:]
            if block or chunk is None:
                line_count = count_of(b"\n", block)
                if (sheet := self._parse_with_polars(block, line, line_count, has_quotes)) is None:
                    records = _records(block, self.separator, line)
                    sheet, pending = self._from_records(records), records.rest + pending
                    line_count -= records.rest.count(b"\n")
                line, is_first = line + line_count, False
                yield sheet
            limits.require_row_length(len(pending), line, "; is a quote left open?")
            if chunk is None and pending:
                raise _open_quote(line)

    def _parse_with_polars(self, block: bytes, line: int, line_count: int, has_quotes: bool) -> Sheet | None:
        names, mark = self.header.names, self.separator.encode()
        is_odd = has_quotes and (
            count_of(b'"', block) % 2 or b'\\"' in block or (mark != b" " and mark + b' "' in block)
        )
        if is_odd or not block or line_count * self.width > 2 * len(block):  # Polars pads every short line
            return None
        spare = {f"\0{at}": pl.String for at in range(self.width - len(names))}
        for types, gaps in self.numbers.schemas():
            try:
                frame = pl.read_csv(
                    block, has_header=False, separator=self.separator, schema=types | spare, null_values=gaps or None
                )
            except pl.exceptions.PolarsError:
                continue
            if not self.numbers.lost_zeros(block, frame, self.separator):
                break
        else:
            return None
        spans = np.ones(len(frame), np.int64) if len(frame) == line_count else 1 + _count_in_cells(frame, "\n")
        if spans.sum() != line_count or any(frame[name].count() for name in spare):
            return None
        if frame[names[self.header.named_width - 1]].has_nulls():  # a gap, or a row that is too short
            quoted = _count_in_cells(frame, self.separator).sum() if has_quotes else 0
            if count_of(mark, block) - quoted != len(frame) * (self.width - 1):
                return None
        return self._sheet(frame.drop(list(spare)) if spare else frame, line + np.cumsum(spans) - spans, {})

    def _from_records(self, records: Records) -> Sheet:
        names, width, least = self.header.names, len(self.header.names), self.header.named_width
        kept = [(line, row) for line, row in zip(records.lines, records.rows, strict=True) if row or width == 1]
        ragged = {
            line: len(row)
            for line, row in kept
            if len(row) != width and (max(len(row), 1) < least or any(map(str.strip, row[width:])))
        }
        if sum(width - min(fields, width) for fields in ragged.values()) > _MOST_ABSENT_FIELDS:
            raise ragged_error(*next(iter(ragged.items())), width, self.separator)
        rows = [row if len(row) == width else [*row, *[None] * width][:width] for _, row in kept]
        frame = pl.DataFrame(
            dict(zip(names, zip(*rows, strict=True), strict=False)) if rows else None, dict.fromkeys(names, pl.String)
        )
        return self._sheet(frame, np.array([line for line, _ in kept], np.int64), ragged)

    def _sheet(self, frame: pl.DataFrame, lines: np.ndarray, ragged: dict[int, int]) -> Sheet:
        return Sheet(frame, lines, "line", self.separator, self.header.is_written, self.header.remarks, ragged)


def _end_of_last_row(text: bytes) -> int:
    """The offset after the last line end outside quotes, or after the very last one if none is near the end."""
    cut = last = text.rfind(b"\n") + 1
    quotes = count_of(b'"', text) - text.count(b'"', cut)
    for _ in range(_LINES_TO_CLOSE_A_QUOTE):
        if not quotes % 2:
            return cut
        earlier = text.rfind(b"\n", 0, cut - 1) + 1
        quotes, cut = quotes - text.count(b'"', earlier, cut), earlier
        if not cut:
            break
    return last


def _single_spaced(text: bytes, separator: str) -> bytes:
    """Where the separator is a space, any run of spaces and tabs is one."""
    if separator != " ":
        return text
    return re.sub(
        rb'(?m)("[^"]*")|^[ \t]+|[ \t]++(?=\r?$)|([ \t]{2,}|\t)',
        lambda found: found[1] or (found[2] and b" ") or b"",
        text,
    )


def _count_in_cells(frame: pl.DataFrame, text: str) -> np.ndarray:
    counts = pl.sum_horizontal(pl.int_range(pl.len()) * 0, pl.col(pl.String).str.count_matches(text, literal=True))
    return frame.select(counts).to_series().to_numpy()


def _records(block: bytes, separator: str, line: int) -> Records:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LONGEST_ROW))
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=separator != " ")

    def is_regular(lines: Iterable[str]) -> bool:
        try:
            return all(row is not None for row in reader(lines, strict=True))
        except csv.Error as error:
            return "end of data" in str(error)

    written = lines = list(io.StringIO(block.decode(), newline="\n"))
    if b'\\"' in block and not is_regular(lines):  # a backslash escapes the quotes
        lines = [re.sub(r'\\(["\\])', lambda found: '""' if found[1] == '"' else "\\", text) for text in lines]
    rows, starts, done = list[list[str]](), list[int](), 0
    parser = reader(chain(lines, ["\n"]))  # only a quote that is still open reaches into the added line
    try:
        for row in parser:
            if parser.line_num > len(lines):
                return Records(rows, starts, "".join(written[done:]).encode())
            if parser.line_num > done + 1 and not is_regular(
                re.sub(r'" +(?=\W|$)', '"', text) for text in lines[done : parser.line_num]
            ):
                raise _open_quote(line + done)
            rows.append(row)
            starts.append(line + done)
            done = parser.line_num
    except csv.Error as error:
        raise InputError(f"line {line + done} cannot be read: {error}") from None
    return Records(rows, starts, b"")


def _open_quote(line: int) -> InputError:
    return InputError(f'line {line} opens a quote (") that does not close at the end of its field')
