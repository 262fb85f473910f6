"""What a user can say to settle how a file is read."""

import codecs
from dataclasses import dataclass, replace
from typing import Any

from nearwood.runtime.errors import InputError, require_choice

DECIMAL_MARKS = (".", ",")
EVERY_COLUMN = "\0every"  # among the columns to keep
DATE_ORDERS = ("dmy", "mdy")
TASKS = ("classify", "regress")
SCORE_NAMES = ("log-loss", "accuracy", "balanced", "auc", "rmse", "mae")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the file. Each field is the command-line option of the same name."""

    sheet: str | int | None = None  # a name, or a number from 1
    separator: str | None = None  # one character, or "tab" or "space"
    decimal: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    header: int | None = None  # the line that names the columns, from 1; 0 where none does
    missing: tuple[str, ...] = ()  # more spellings of a gap
    ignore: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    ordered: tuple[str, ...] = ()  # categories with an order, each as "size=S,M,L" or, if they sort rightly, "size"
    rename: tuple[tuple[str, str], ...] = ()  # the file's name and the model's: a dict, pairs, or texts "OLD=NEW"
    task: str | None = None  # whether the target is classes or numbers
    weight: str | None = None  # the column that holds each training row's weight

    def __post_init__(self) -> None:
        require_choice("--decimal", self.decimal, (None, *DECIMAL_MARKS))
        require_choice("--date-order", self.date_order, (None, *DATE_ORDERS))
        require_choice("--task", self.task, (None, *TASKS))
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise InputError(f"--header must be a line number, or 0 for a file without a header, not {self.header!r}")
        for name in ("missing", "ignore", "numeric", "categorical", "ordered"):
            values = () if getattr(self, name) is None else getattr(self, name)
            object.__setattr__(
                self, name, (str(values),) if isinstance(values, str | int | float) else tuple(map(str, values))
            )
        given: Any = [self.rename] if isinstance(self.rename, str) else self.rename or ()
        pairs = [
            pair.split("=", 1) if isinstance(pair, str) else pair
            for pair in (given.items() if isinstance(given, dict) else given)
        ]
        if any(len(pair) != 2 or not all(isinstance(name, str) and name.strip() for name in pair) for pair in pairs):
            raise InputError("--rename takes OLD=NEW: the column's name in the file, and then its name in training")
        object.__setattr__(self, "rename", tuple(map(tuple, pairs)))
        if self.separator is not None:
            separator = _SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise InputError(f"--separator must be one ASCII character, 'tab' or 'space', not {self.separator!r}")
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, UnicodeError):
                raise InputError(f"--encoding {self.encoding!r} is unknown; try utf-8, cp1252 or utf-16") from None

    def notation(self, kind: str) -> str | None:
        """The decimal mark or the date order that the user gave for this kind of column."""
        return self.date_order if kind == "date" else self.decimal

    def remembered(self) -> "ReadOptions":
        """The options that a model saves. It needs none about columns, which its schema settles, or the sheet."""
        return replace(
            self, sheet=None, ignore=(), numeric=(), categorical=(), ordered=(), rename=(), task=None, weight=None
        )


DEFAULTS = ReadOptions()
