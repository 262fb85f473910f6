"""Weka's ARFF, dense or sparse."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from nearwood.io import limits
from nearwood.io.column_names import distinct_names
from nearwood.io.sheet import Sheet
from nearwood.runtime.errors import InputError, listed
from nearwood.table.options import ReadOptions
from nearwood.table.schema import Column
from nearwood.table.source import Source, columns_among

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
# A quote counts only at the start of a value, and one that is never closed runs to the end of the line.
_VALUE = re.compile(rf"""\s*+(?:{_QUOTED}|['"].*(?=,))?[^,]*+,""")
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|['\"].*|[^%]|(?<=[^\s}}])%)*+")
_WEIGHT = re.compile(r"[,\s]\s*\{\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*\}$")
_WEIGHT_COLUMN = "{weight}"
_DIRECTIVES = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j", "H": "%H", "h": "%I"}
_DIRECTIVES |= {"m": "%M", "s": "%S", "S": "%f", "a": "%p", "EEEE": "%A", "E": "%a", "Z": "%z", "X": "%z", "z": "%Z"}
_INFERRED_KINDS = ("string", "date")  # such a column's type is inferred from its values
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class _Attribute(NamedTuple):
    name: str
    kind: str  # "nominal", "numeric", "real", "integer", "string" or "date"
    levels: tuple[str, ...] = ()
    date_format: str | None = None


def arff_source(text: str, options: ReadOptions) -> Source:
    lines = ((number, _without_comment(line)) for number, line in enumerate(text.split("\n"), 1))
    content = ((number, line) for number, line in lines if line)
    attributes = []
    for number, line in content:
        if line.lower().startswith("@data"):
            break
        if not line.lower().startswith("@relation"):
            attributes.append(_attribute(number, line))
    else:
        raise InputError("it has no @data line")
    if not attributes:
        raise InputError("it has no @attribute line")
    names = distinct_names([attribute.name for attribute in attributes], options)
    by_name = dict(zip(names, attributes, strict=True))
    data = dict(content)
    limits.require_size(len(data), len(names), limits.MOST_SPARSE_CELLS)
    omitted = [attribute.levels[0] if attribute.levels else "0" for attribute in attributes]  # in a sparse row
    weights = {number: found for number, line in data.items() if line[-1] == "}" and (found := _WEIGHT.search(line))}
    rows = [
        _row(number, line[: weights[number].start()] if number in weights else line, omitted)
        for number, line in data.items()
    ]
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    frame = pl.DataFrame([_unquoted_column(pl.Series(*named, pl.String)) for named in zip(names, columns, strict=True)])
    declared = tuple(
        Column(name, "category" if attribute.levels else "number", attribute.levels)
        for name, attribute in by_name.items()
        if attribute.kind not in _INFERRED_KINDS
    )
    sheet = Sheet(frame, np.array(list(data), np.int64), separator=",")
    used = set(names) - columns_among(options.ignore, names)
    _refuse_undeclared_values(sheet, [column for column in declared if column.name in used])
    formats = {name: each.date_format for name, each in by_name.items() if each.date_format is not None}
    frame = frame.with_columns(_dates(sheet, name, pattern) for name, pattern in formats.items() if name in used)
    if weights:
        frame = frame.with_columns(
            pl.Series(_WEIGHT_COLUMN, [float(weights[n][1]) if n in weights else 1.0 for n in data])
        )
    target = None if attributes[-1].kind in _INFERRED_KINDS else names[-1]
    return replace(sheet, frame=frame).source(
        declared=declared, target=target, weight=_WEIGHT_COLUMN if weights else None
    )


def _dates(sheet: Sheet, name: str, pattern: str) -> pl.Series:
    """Parse a date column by its declared `pattern`, which is in the syntax of Java's SimpleDateFormat."""

    def directive(found: re.Match[str]) -> str:
        text = found[0]
        return (
            _DIRECTIVES.get(text[:4], _DIRECTIVES.get(text[0], ""))
            if text[0].isalpha()
            else text.strip("'").replace("%", "%%")
        )

    form, moments = re.sub(r"'[^']*'|([A-Za-z])\1*|%", directive, pattern), {}
    for text in sheet.frame[name].drop_nulls().unique(maintain_order=True):
        try:
            moment = datetime.strptime(text, form)
        except ValueError:
            place = sheet.source().describe(int((sheet.frame[name] == text).arg_max() or 0), name)
            raise InputError(
                f"{place} does not have the date format that its @attribute declares, {pattern!r}"
            ) from None
        moments[text] = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return sheet.frame[name].replace_strict(moments, default=None, return_dtype=pl.Datetime)


def _without_comment(line: str) -> str:
    found = _UP_TO_COMMENT.match(line) if "%" in line else None
    return (found[0] if found else line).strip()


def _attribute(number: int, line: str) -> _Attribute:
    if found := _ATTRIBUTE.fullmatch(line):
        name, kind = _unquoted(found[1]), found[2].strip()
        if kind.startswith("{") and kind.endswith("}") and kind[1:-1].strip():
            return _Attribute(name, "nominal", tuple(dict.fromkeys(map(_unquoted, _values(kind[1:-1])))))
        if known := re.match("numeric|real|integer|string|date", kind.lower()):
            date_format = _unquoted(kind[4:]) if known[0] == "date" and kind[4:] else None
            return _Attribute(name, known[0], date_format=date_format)
    raise InputError(f"line {number}: expected @attribute, a name, and numeric, string, date or {{value, ...}}")


def _values(text: str) -> list[str]:
    if "'" in text or '"' in text:
        return [value[:-1] for value in _VALUE.findall(text + ",")]
    return text.split("," if "," in text else "\t")


def _row(number: int, line: str, omitted: list[str]) -> list[str]:
    if line.startswith("{") and line.endswith("}"):
        row = list(omitted)
        for entry in filter(str.strip, _values(line[1:-1])):
            found = re.fullmatch(r"\s*([0-9]{1,9})\s+(.+)", entry)
            if not found or int(found[1]) >= len(row):
                raise InputError(f"line {number}: {entry.strip()[:60]!r} is not an attribute's number and a value")
            row[int(found[1])] = found[2]
        return row
    row = _values(line.removesuffix(","))
    if len(row) < len(omitted):  # spaces separate values too
        row = re.findall(rf"{_QUOTED}|[^\s,]+", line)
    if len(row) != len(omitted):
        raise InputError(f"line {number} has {len(row)} values, but there are {len(omitted)} attributes")
    return row


def _unquoted(value: str) -> str:
    value = value.strip()
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), value[1:-1])


def _unquoted_column(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    quoted = cells.filter(cells.str.contains("^['\"]")).unique().to_list()
    return cells.replace({"?": None} | {value: _unquoted(value) for value in quoted})


def _refuse_undeclared_values(sheet: Sheet, declared: list[Column]) -> None:
    for column in declared:
        if column.is_categorical and not (known := sheet.frame[column.name].is_in(column.levels)).all():
            place = sheet.source().describe(known.fill_null(True).arg_min() or 0, column.name)
            raise InputError(f"{place} is not among the values that its @attribute declares: {listed(column.levels)}")
