"""A file's rows under their column names, as a Polars frame."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from nearwood.io.limits import require_size
from nearwood.table.column_cells import polars_cells
from nearwood.table.source import Source


@dataclass(frozen=True, eq=False)
class Sheet:
    frame: pl.DataFrame  # text, or the types that the file stores
    places: np.ndarray  # where each row is in the file, counted in `unit`s from 1
    unit: str = "line"
    separator: str = ""
    has_header: bool = True
    remarks: tuple[str, ...] = ()  # what the reader skipped or chose, for the note
    ragged: Mapping[int, int] = field(default_factory=dict)  # the fields on each line that has too few or too many

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    def texts(self, rows: slice | np.ndarray) -> list[list[str]]:
        return stripped_texts(self.frame[rows].rows())

    def without(self, rows: np.ndarray | Sequence[int], what: str = "") -> "Sheet":
        """Drop these rows. If `what` describes them, add a remark that they were skipped."""
        if not len(rows):
            return self
        kept = np.ones(len(self), bool)
        kept[rows] = False
        remarks = self.remarks + (skipped(what, self.unit, self.places[~kept]),) * bool(what)
        return replace(self, frame=self.frame.filter(kept), places=self.places[kept], remarks=remarks)

    def source(self, **details: Any) -> Source:
        columns = self.frame.get_columns()
        return Source(
            self.names,
            lambda at: polars_cells(columns[at], typed_categories=False),
            self.places,
            self.unit,
            has_header=self.has_header,
            separator=self.separator,
            remarks=self.remarks,
            written=columns.__getitem__,
            **details,
        )


def stripped_texts(rows: Iterable[Sequence[Any]]) -> list[list[str]]:
    return [["" if cell is None else str(cell).strip() for cell in row] for row in rows]


def skipped(what: str, unit: str, places: np.ndarray) -> str:
    return f"skipped {what} on {unit} {places[0]}" + (f" and {len(places) - 1:,} more" if len(places) > 1 else "")


def concatenated(batches: Iterable[Sheet]) -> Sheet:
    """The batches of one file as one. A column of numbers in some and of text in others is text."""
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        require_size(rows, batch.frame.width)
    if len(held) == 1:
        return held[0]
    return replace(
        held[0],
        frame=pl.concat([batch.frame for batch in held], how="diagonal_relaxed", rechunk=False),
        places=np.concatenate([batch.places for batch in held]),
        remarks=tuple(dict.fromkeys(remark for batch in held for remark in batch.remarks)),
    )


def series_of(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values, from a workbook or JSON: numbers, booleans or dates where all are such, else text."""
    kinds = set(map(type, values)) - {type(None)}
    with suppress(OverflowError, TypeError):  # too many digits for a number, so perhaps an identifier
        if kinds in ({bool}, {int}, {date}, {datetime}):
            return pl.Series(name, values, pl.Int64 if int in kinds else None)
        if kinds and kinds <= {int, float}:
            return pl.Series(name, values, pl.Float64)
    return pl.Series(name, values if kinds <= {str} else list(map(text_of, values)), pl.String)


def text_of(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, timedelta):
        return repr(value / timedelta(days=1))
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else str(value)
