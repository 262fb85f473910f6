"""The one table type that every reader makes and every model takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import numpy as np

from nearwood.data.schema import Column, Level, Schema, recoded
from nearwood.runtime.errors import InputError, listed

EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of numbers and categories. The arrays may be the caller's own, so nothing writes to them."""

    schema: Schema
    numbers: np.ndarray  # float64, rows by numeric columns, in any memory order; finite, or NaN for a gap
    codes: np.ndarray  # int32, rows by categorical columns; a level's position, MISSING or UNSEEN

    @classmethod
    def from_columns(cls, schema: Schema, values: Sequence[np.ndarray]) -> Self:
        """`values` holds one array of numbers or codes for each of the schema's columns."""
        rows = len(values[0]) if values else 0
        numbers = np.empty((rows, len(schema.numeric)), order="F")
        codes = np.empty((rows, len(schema.categorical)), np.int32, order="F")
        for column, cells in zip(schema.columns, values, strict=True):
            (codes if column.is_categorical else numbers)[:, schema.places[column.name]] = cells
        return cls(schema, numbers, codes)

    @classmethod
    def concatenate(cls, tables: Sequence["Table"]) -> Self:
        """The rows of tables that share a schema."""
        numbers, codes = [table.numbers for table in tables], [table.codes for table in tables]
        return cls(tables[0].schema, np.concatenate(numbers), np.concatenate(codes))

    def __len__(self) -> int:
        return len(self.numbers)

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {listed(self.schema.names)}>"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.schema.columns)

    def __getitem__(self, rows: slice | np.ndarray | tuple) -> "Table":
        """The rows that a slice, a mask or an array of row numbers selects."""
        return Table(self.schema, self.numbers[rows], self.codes[rows])

    def column(self, name: str) -> np.ndarray:
        """One column's numbers or codes."""
        return (self.codes if self.schema[name].is_categorical else self.numbers)[:, self.schema.places[name]]

    def select(self, names: Sequence[str]) -> "Table":
        schema = Schema(tuple(self.schema[name] for name in names), self.schema.named)
        return Table.from_columns(schema, [self.column(name) for name in names])

    def cell(self, row: int, name: str) -> Level | None:
        """A value as the user knows it. None is a gap or an unseen category."""
        column, value = self.schema[name], self.column(name)[row].item()
        if column.is_categorical:
            return column.levels[value] if value >= 0 else None
        if np.isnan(value):
            return None
        return date_text(value) if column.kind == "date" else value

    def conformed(self, schema: Schema) -> "Table":
        """These rows in the columns and category codes of `schema`, matched by name."""
        if self.schema is schema or self.schema == schema:
            return self
        require_columns(schema, self.schema.names)
        return Table.from_columns(schema, [self._conformed_column(column) for column in schema.columns])

    def _conformed_column(self, wanted: Column) -> np.ndarray:
        found, cells = self.schema[wanted.name], self.column(wanted.name)
        if found.is_categorical != wanted.is_categorical:
            raise InputError(f"column {wanted.name!r} holds a {found.kind} here but held a {wanted.kind} in training")
        return recoded(cells, wanted.codes_of(found.levels, loosely=True)) if wanted.is_categorical else cells


def require_columns(schema: Schema, names: Sequence[str]) -> None:
    present = set(names)
    if absent := [name for name in schema.names if name not in present]:
        raise InputError(f"columns used in training are missing: {listed(absent)}; found {listed(names)}")


def date_text(days: float) -> str:
    """A date column's number as an ISO date, with the time of day where it has one."""
    try:
        moment = EPOCH + timedelta(seconds=round(days * 86_400))
    except OverflowError:
        return f"day {days:g} after 1970-01-01"
    return moment.isoformat(" ").removesuffix(" 00:00:00")
