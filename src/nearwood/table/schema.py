"""What a table's columns mean. A model keeps its training table's schema, and reads every later row by it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal

from nearwood.runtime.errors import InputError, listed
from nearwood.table.categories import Level, LevelIndex
from nearwood.table.options import DEFAULTS, ReadOptions

EPOCH = datetime(1970, 1, 1)
MICROSECONDS_A_DAY = 86_400e6
ColumnKind = Literal["number", "date", "category"]
COLUMN_KINDS: tuple[ColumnKind, ...] = ("number", "date", "category")


@dataclass(frozen=True)
class Column:
    """A date is a number: days since 1970-01-01, with the time of day as the fraction."""

    name: str
    kind: ColumnKind = "number"
    levels: tuple[Level, ...] = ()
    # The rest is how training wrote the column, which a few later rows may not reveal.
    notation: str = field(default="", compare=False)  # a decimal mark, "dmy" or "mdy"
    unit: str = field(default="", compare=False)
    largest: float = field(default=0.0, compare=False)  # magnitude, to tell whether a bare 0.45 or 45 is 45%
    lenient: bool = field(default=False, compare=False)  # a cell that is no number or date is a gap
    spellings: tuple[Level, ...] = field(default=(), compare=False)  # of levels and gaps, beside the levels' own
    ranks: tuple[int, ...] = field(default=(), compare=False)  # of the levels, from 0, if they have an order
    heading: str = field(default="", compare=False)  # the name as its file has it, if that is untidy
    time_form: str = field(default="", compare=False)  # of a number of days: "duration" as a type, or "clock" as 12:30

    @property
    def is_categorical(self) -> bool:
        return self.kind == "category"

    @property
    def is_duration(self) -> bool:
        return self.time_form == "duration"

    @cached_property
    def index(self) -> LevelIndex:
        return LevelIndex(self.levels)


@dataclass(frozen=True)
class Schema:
    """The columns in use, in the user's order. Those of an array are not `named`: they are x0, x1, ... by position."""

    columns: tuple[Column, ...]
    named: bool = True
    set_aside: Mapping[str, str] = field(default_factory=dict, compare=False)  # the other columns, and why
    inputs: tuple[str, ...] = field(default=(), compare=False)  # the columns of an estimator's X, if there are more
    reading: ReadOptions = field(default=DEFAULTS, compare=False)  # the options that the training file needed

    def __post_init__(self) -> None:
        require_distinct(self.names)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.inputs or self.names

    @cached_property
    def numeric(self) -> tuple[Column, ...]:
        """The columns of `Table.numbers`."""
        return tuple(column for column in self.columns if not column.is_categorical)

    @cached_property
    def categorical(self) -> tuple[Column, ...]:
        """The columns of `Table.codes`."""
        return tuple(column for column in self.columns if column.is_categorical)

    @cached_property
    def is_plain(self) -> bool:
        """Whether an array of numbers needs no interpreting."""
        are_bare = all(column.kind == "number" and not column.unit for column in self.columns)
        return are_bare and not self.inputs and not self.reading.missing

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
    if len(set(names := list(names))) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"more than one column is named {listed(repeated)}; give each its own name")


def date_text(days: float, second_digits: int = 0) -> str:
    """A date column's number as an ISO date, with the time of day where it has one."""
    try:
        moment = EPOCH + timedelta(seconds=round(days * 86_400, second_digits))
    except OverflowError:
        return f"day {days:g} after 1970-01-01"
    return moment.isoformat(" ").removesuffix(" 00:00:00")
