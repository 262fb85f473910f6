"""JSON and JSON Lines.

The standard parser is used because it names the line of a mistake, takes the NaN that Python writes, and leaves a
column of mixed types as it was written.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from nearwood.io import limits
from nearwood.io.column_names import distinct_names
from nearwood.io.course_json import declared_table
from nearwood.io.sheet import Sheet, series_of
from nearwood.runtime.errors import InputError
from nearwood.table.frames import source_of
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.source import HEADERLESS, Source


def json_source(text: bytes, options: ReadOptions) -> Source:
    match document := _parsed(text, 1):
        case {"metadata": {"features": _}, "data": _}:
            return _course_source(document, options)
    return renamed_source(_json_sheet(document), options)


def renamed_source(sheet: Sheet, options: ReadOptions) -> Source:
    return replace(sheet.source(), names=tuple(distinct_names(sheet.names, options)))


def _json_sheet(document: Any) -> Sheet:
    match document:
        case {"columns": list(names), "data": list(rows)}:
            return _from_lists(rows, list(map(str, names)))
        case [list(first), *rows] if all(isinstance(name, str) for name in first):
            return _from_lists(rows, first)
        case [list(first), *_]:
            return _from_lists(document, [f"{HEADERLESS}{at}" for at in range(1, len(first) + 1)])
        case list():
            return _from_records(document)
    if not isinstance(document, dict):
        raise InputError('expected a list of records, such as [{"size": 1, "kind": "a"}]')
    tables = [value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(tables) > 1:
        raise InputError("it holds more than one list of records; save the table as a file of its own")
    return _from_records(tables[0] if tables else _transposed(document))


def json_lines_batches(chunks: Iterable[bytes]) -> Iterator[Sheet]:
    """A key that earlier batches had is a column of gaps in a batch that lacks it."""
    pending, line = b"", 1
    names: dict[str, None] = {}
    for chunk in chain(chunks, [b"\n"]):
        *lines, pending = (pending + chunk).split(b"\n")
        limits.require_row_length(len(pending), line + len(lines))
        numbered = {number: text for number, text in enumerate(lines, line) if text.strip()}
        line += len(lines)
        if numbered:
            cells = _from_records(_parsed_lines(numbered), np.array(list(numbered)))
            names |= dict.fromkeys(cells.names)
            limits.require_size(len(cells), len(names), limits.MOST_SPARSE_CELLS)
            absent = [pl.lit(None).alias(name) for name in names.keys() - set(cells.names)]
            yield Sheet(cells.frame.with_columns(absent)[list(names)], cells.places)


def _parsed_lines(lines: dict[int, bytes]) -> list[Any]:
    try:
        records = json.loads(b"[" + b",".join(lines.values()) + b"]")
    except (ValueError, RecursionError):
        records = []
    # One call is much quicker. Line by line finds the mistake.
    return records if len(records) == len(lines) else [_parsed(text, number) for number, text in lines.items()]


def _parsed(text: bytes, line: int) -> Any:
    try:
        return json.loads(text.decode())
    except json.JSONDecodeError as error:
        before = error.doc[: error.pos].rstrip()[-1:]
        problem = "a comma follows the last item" if before == "," and error.doc[error.pos :][:1] in "]}" else error.msg
        raise InputError(f"malformed JSON on line {line + error.lineno - 1}, column {error.colno}: {problem}") from None
    except ValueError as error:
        raise InputError(f"malformed JSON: {error}") from None
    except RecursionError:
        raise InputError(limits.TOO_DEEP) from None


def _transposed(document: dict[str, Any]) -> list[Any]:
    """The records of an object of columns, as pandas writes it. Any other object is one record."""
    kinds = set(map(type, document.values()))
    if kinds == {list}:
        if len(set(map(len, document.values()))) > 1:
            raise InputError("its columns have different lengths")
        return [dict(zip(document, row, strict=True)) for row in zip(*document.values(), strict=True)]
    if kinds != {dict}:
        return [document]
    if all(key.isdigit() for key in document):
        return list(document.values())
    rows = dict.fromkeys(chain.from_iterable(document.values()))
    limits.require_size(len(rows), len(document), limits.MOST_SPARSE_CELLS)
    return [{name: column.get(row) for name, column in document.items()} for row in rows]


def _from_lists(rows: list[Any], names: list[str]) -> Sheet:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, list) or len(row) != len(names):
            raise InputError(f"record {number} is not a list of {len(names)} values")
    names = distinct_names(names, DEFAULTS)
    return _from_records([dict(zip(names, row, strict=True)) for row in rows])


def _from_records(records: list[Any], lines: np.ndarray | None = None) -> Sheet:
    """Messages cite a record by its line if `lines` are given, else by its position."""
    places, unit = (np.arange(1, len(records) + 1), "record") if lines is None else (lines, "line")
    if set(map(type, records)) - {dict}:
        at = next(at for at, record in enumerate(records) if not isinstance(record, dict))
        raise InputError(f'{unit} {places[at]} is not an object, such as {{"size": 1, "kind": "a"}}')
    columns: list[tuple[str, list[Any]]] = []
    _flatten(records, "", 1, columns)
    if not columns:
        raise InputError("it has no rows" if not records else "its records are empty")
    names = distinct_names([name for name, _ in columns], DEFAULTS)
    try:
        frame = pl.DataFrame([series_of(name, values) for name, (_, values) in zip(names, columns, strict=True)])
    except UnicodeError:
        raise InputError("malformed JSON: a \\u escape is half of a pair") from None
    return Sheet(frame, places, unit)


def _flatten(records: list[dict[str, Any]], prefix: str, depth: int, columns: list[tuple[str, list[Any]]]) -> None:
    """{"size": {"width": 1}} gives the column size.width."""
    if depth > limits.DEEPEST_NESTING:
        raise InputError(limits.TOO_DEEP)
    keys = dict.fromkeys(chain.from_iterable(records))
    limits.require_size(len(records), len(columns) + len(keys), limits.MOST_SPARSE_CELLS)
    for key in keys:
        values = [record.get(key) for record in records]
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {dict}:
            _flatten([value or {} for value in values], f"{prefix}{key}.", depth + 1, columns)
            continue
        if kinds & {list, dict}:
            _refuse_deep_values(values, depth)
        columns.append((prefix + key, values))


def _refuse_deep_values(values: list[Any], depth: int) -> None:
    for _ in range(depth, limits.DEEPEST_NESTING + 1):
        nested = [value.values() if type(value) is dict else value for value in values if type(value) in (list, dict)]
        if not nested:
            return
        values = list(chain.from_iterable(nested))
    raise InputError(limits.TOO_DEEP)


def _course_source(document: Any, options: ReadOptions) -> Source:
    table = declared_table(document)
    limits.require_size(*table.shape)
    names, written = distinct_names(table.schema.names, options), table.to_polars().get_columns()
    declared = tuple(replace(column, name=name) for name, column in zip(names, table.schema.columns, strict=True))
    places, target = range(1, len(table) + 1), names[-1] if declared[-1].is_categorical else None
    return replace(
        source_of(table),
        names=tuple(names),
        places=places,
        declared=declared,
        target=target,
        written=written.__getitem__,
    )
