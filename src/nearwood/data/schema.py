"""The names and types of a table's columns."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from nearwood.runtime.errors import InputError, listed

Level = str | int | float | bool

# Category codes other than a level's position.
MISSING = -1
UNSEEN = -2


@dataclass(frozen=True)
class Column:
    """A date is a number: days since 1970-01-01, with the time of day as the fraction."""

    name: str
    kind: Literal["number", "date", "category"] = "number"
    levels: tuple[Level, ...] = ()
    # How the training file wrote it (a decimal mark, "dmy" or "mdy"), which a short test file may not reveal.
    notation: str = field(default="", compare=False)

    @property
    def is_categorical(self) -> bool:
        return self.kind == "category"

    def codes_of(self, values: Sequence[Level], loosely: bool = False) -> np.ndarray:
        """Each value's position among the levels, or UNSEEN.

        The number 1 always finds the level "1". Text finds a level in another letter case or spacing only `loosely`.
        """
        codes = np.array([self._positions.get(value, UNSEEN) for value in values], np.int32)
        for at in np.flatnonzero(codes == UNSEEN).tolist():
            code = self._folded_positions.get(folded(values[at]))
            if code is not None and (loosely or isinstance(values[at], str) != isinstance(self.levels[code], str)):
                codes[at] = code
        return codes

    @cached_property
    def _positions(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _folded_positions(self) -> dict[str, int]:
        return {folded(level): code for level, code in reversed(self._positions.items())}


@dataclass(frozen=True)
class Schema:
    """Columns in the user's order. Those of a plain array are not `named`: they are x0, x1, ... by position."""

    columns: tuple[Column, ...]
    named: bool = True

    def __post_init__(self) -> None:
        require_distinct(self.names)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def numeric(self) -> tuple[Column, ...]:
        """The columns of `Table.numbers`."""
        return tuple(column for column in self.columns if not column.is_categorical)

    @cached_property
    def categorical(self) -> tuple[Column, ...]:
        """The columns of `Table.codes`."""
        return tuple(column for column in self.columns if column.is_categorical)

    @cached_property
    def places(self) -> dict[str, int]:
        """Each column's position within `Table.numbers` or `Table.codes`."""
        return {column.name: at for group in (self.numeric, self.categorical) for at, column in enumerate(group)}

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return dict(zip(self.names, self.columns, strict=True))

    def __getitem__(self, name: str) -> Column:
        if name not in self.by_name:
            raise InputError(f"there is no column {name!r}; the columns are {listed(self.names)}")
        return self.by_name[name]


def require_distinct(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"more than one column is named {listed(repeated)}; give each its own name")


def folded(value: Level) -> str:
    """A spelling that ignores letter case, spacing and the difference between 1 and 1.0."""
    if isinstance(value, float) and math.isfinite(value) and value.is_integer():
        value = int(value)
    return " ".join(str(value).split()).casefold()


def sorted_levels(values: Iterable[Level]) -> tuple[Level, ...]:
    """Numbers, then text. Sorting keeps codes independent of the order of the rows."""
    return tuple(sorted(values, key=lambda value: (isinstance(value, str), value)))


def recoded(codes: np.ndarray, new_codes: np.ndarray) -> np.ndarray:
    """`new_codes[codes]`, with MISSING and UNSEEN left as they are."""
    return np.append(new_codes, [UNSEEN, MISSING]).astype(np.int32)[codes]
