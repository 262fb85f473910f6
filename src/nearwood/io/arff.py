"""Weka's ARFF, dense or sparse."""

import re

import numpy as np
import polars as pl

from nearwood.io import limits
from nearwood.io.objects import as_text
from nearwood.io.sheet import Sheet, distinct_names
from nearwood.runtime.errors import InputError, listed
from nearwood.table.schema import Column

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
# A quote counts only at the start of a value, and one that is never closed runs to the end of the line.
_VALUE = re.compile(rf"""\s*+(?:{_QUOTED}|['"].*(?=,))?[^,]*+,""")
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|['\"].*|[^%]|(?<=[^\s}}])%)*+")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def is_arff(start: bytes) -> bool:
    return bool(re.match(rb"(?:\s*+%[^\n]*+)*+\s*+@(relation|attribute)\s", start, re.IGNORECASE))


def arff_cells(text: str) -> Sheet:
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
    names = distinct_names([name for name, _, _ in attributes])
    data = dict(content)
    limits.require_size(len(data), len(names), limits.MOST_SPARSE_CELLS)
    omitted = [levels[0] if levels else "0" for _, _, levels in attributes]
    rows = [_row(number, line, omitted) for number, line in data.items()]
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    frame = pl.DataFrame([_unquoted_column(as_text(*named)) for named in zip(names, columns, strict=True)])
    declared = tuple(
        Column(name, "category" if levels else "number", levels)
        for name, (_, kind, levels) in zip(names, attributes, strict=True)
        if kind not in ("string", "date")  # their values tell what they are
    )
    cells = Sheet(frame, np.array(list(data), np.int64), separator=",", declared=declared)
    _refuse_undeclared_values(cells)
    return cells


def _without_comment(line: str) -> str:
    found = _UP_TO_COMMENT.match(line) if "%" in line else None
    return (found[0] if found else line).strip()


def _attribute(number: int, line: str) -> tuple[str, str, tuple[str, ...]]:
    """Its name, its type and any levels."""
    if found := _ATTRIBUTE.fullmatch(line):
        name, kind = _unquoted(found[1]), found[2].strip()
        if kind.startswith("{") and kind.endswith("}") and kind[1:-1].strip():
            return name, "nominal", tuple(dict.fromkeys(map(_unquoted, _values(kind[1:-1]))))
        if known := re.match("numeric|real|integer|string|date", kind.lower()):
            return name, known[0], ()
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


def _refuse_undeclared_values(cells: Sheet) -> None:
    for column in cells.declared:
        if column.is_categorical and not (known := cells.frame[column.name].is_in(column.levels)).all():
            place = cells.source.describe(known.fill_null(True).arg_min() or 0, column.name)
            raise InputError(f"{place} is not among the values that its @attribute declares: {listed(column.levels)}")
