"""The one table type that every reader makes and every model takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearwood.runtime.errors import listed
from nearwood.runtime.threads import run_all, spans
from nearwood.table.categories import Level
from nearwood.table.schema import MICROSECONDS_A_DAY, Schema, date_text

# The search compiles again for float32 rows, which only a large table repays.
CELLS_WORTH_FLOAT32 = 1 << 22
_CELLS_PER_TASK = 1 << 19


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of numbers and categories. The arrays may be the caller's own, so nothing writes to them.

    `read_table` returns one, so it also indexes and converts as a dataframe does.
    """

    schema: Schema
    stored: np.ndarray  # the `numbers`, or a user's large float32 array of them if it has no gaps
    codes: np.ndarray  # int32, rows by categorical columns; a level's position, MISSING or UNSEEN

    @cached_property
    def numbers(self) -> np.ndarray:
        """float64, rows by numeric columns, in any memory order; finite, or NaN for a gap."""
        return self.stored.astype(np.float64, copy=False)

    @classmethod
    def empty(cls, schema: Schema, rows: int) -> Self:
        """For its maker to fill, a column at a time."""
        numbers = np.empty((rows, len(schema.numeric)), order="F")
        return cls(schema, numbers, np.empty((rows, len(schema.categorical)), np.int32, order="F"))

    @classmethod
    def from_columns(cls, schema: Schema, values: Sequence[np.ndarray]) -> Self:
        """`values` holds one array of numbers or codes for each of the schema's columns."""
        table = cls.empty(schema, len(values[0]) if values else 0)
        for name, cells in zip(schema.names, values, strict=True):
            table.column(name)[:] = cells
        return table

    @classmethod
    def concatenate(cls, tables: Sequence["Table"]) -> Self:
        """The rows of tables that share a schema."""
        numbers, codes = [table.numbers for table in tables], [table.codes for table in tables]
        return cls(tables[0].schema, np.concatenate(numbers), np.concatenate(codes))

    def frozen(self) -> Self:
        """Once its maker has filled it. A model need not copy such a table."""
        self.stored.flags.writeable = self.codes.flags.writeable = False
        return self

    def owned(self) -> "Table":
        """A table that no caller can change."""
        return self if self.is_frozen else Table(self.schema, self.stored.copy("K"), self.codes.copy("K"))

    @property
    def is_frozen(self) -> bool:
        return all(array.flags.owndata and not array.flags.writeable for array in (self.stored, self.codes))

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {listed(self.schema.names)}>"

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.schema.columns)

    @property
    def columns(self) -> list[str]:
        return list(self.schema.names)

    def __getitem__(self, key: Any) -> Any:
        """As in Polars: `X[rows]`, `X[0]` and `X[["a", "b"]]` are tables, and `X["a"]` and `X[:, 0]` are arrays."""
        if isinstance(key, tuple):
            rows, columns = key
            names = columns if _are_names(columns) else np.array(self.schema.names)[columns].tolist()
            return self[names][rows] if isinstance(names, str) else self[rows].select(names)
        if _are_names(key):
            return self.values_of(key) if isinstance(key, str) else self.select(key)
        rows = [key] if isinstance(key, int | np.integer) else key
        return Table(self.schema, self.stored[rows].astype(np.float64, copy=False), self.codes[rows])

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(np.asarray(self))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """Rows by columns: floats if all the columns are numbers, else objects."""
        if all(column.kind == "number" for column in self.schema.columns):
            return np.array(self.numbers, dtype, copy=copy)
        columns = [self.values_of(name).astype(object) for name in self.schema.names]
        return np.asarray(np.column_stack(columns), dtype)

    def to_numpy(self) -> np.ndarray:
        return np.array(self)

    def to_pandas(self) -> Any:
        import pandas

        columns = {name: self.values_of(name) for name in self.schema.names}
        return pandas.DataFrame(columns).astype({column.name: "category" for column in self.schema.categorical})

    def to_polars(self) -> Any:
        import polars

        columns: dict[str, Any] = {name: self.values_of(name) for name in self.schema.names}
        for name in (column.name for column in self.schema.categorical):
            texts = [None if value is None else str(value) for value in columns[name]]
            columns[name] = polars.Series(texts, dtype=polars.Categorical)
        return polars.DataFrame(columns, nan_to_null=True)

    def head(self, rows: int = 5) -> "Table":
        return self[:rows]

    def select(self, names: Sequence[str]) -> "Table":
        schema = replace(self.schema, columns=tuple(self.schema[name] for name in names), inputs=())
        return Table.from_columns(schema, [self.column(name) for name in names])

    def drop(self, columns: str | Sequence[str]) -> "Table":
        dropped = {self.schema[name].name for name in ([columns] if isinstance(columns, str) else columns)}
        return self.select([name for name in self.schema.names if name not in dropped])

    def values_of(self, name: str) -> np.ndarray:
        """One column as its user knows it: floats, datetimes, or categories with None for a gap."""
        column, cells = self.schema[name], self.column(name)
        if column.is_categorical:
            return np.array([*column.levels, None, None], object)[cells]
        return np.round(cells * MICROSECONDS_A_DAY).astype("datetime64[us]") if column.kind == "date" else cells

    def column(self, name: str) -> np.ndarray:
        """One column's numbers or codes."""
        return (self.codes if self.schema[name].is_categorical else self.numbers)[:, self.schema.places[name]]

    def row(self, row: int) -> dict[str, Level | None]:
        return {name: self.cell(row, name) for name in self.schema.names}

    def cell(self, row: int, name: str) -> Level | None:
        """A value as the user knows it. None is a gap or an unseen category."""
        column, value = self.schema[name], self.column(name)[row].item()
        if column.is_categorical:
            return column.levels[value] if value >= 0 else None
        if np.isnan(value):
            return None
        return date_text(value) if column.kind == "date" else value


def are_finite(numbers: np.ndarray, threads: int = 1) -> bool:
    """Whether there is no gap and no infinity."""
    if numbers.size <= _CELLS_PER_TASK:
        return np.count_nonzero(np.isfinite(numbers)) == numbers.size
    cuts = spans(len(numbers), _CELLS_PER_TASK // max(1, numbers.shape[1]))
    return all(run_all(lambda cut: np.isfinite(numbers[cut]).all(), cuts, threads))


def _are_names(key: Any) -> bool:
    return isinstance(key, str) or (isinstance(key, list | np.ndarray) and len(key) > 0 and isinstance(key[0], str))
