"""A file's cells under their column names, before any column has a type."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from nearwood.data.files.limits import require_size
from nearwood.data.files.values.column import FileColumn
from nearwood.data.files.values.words import cleaned, name_key
from nearwood.data.schema import Column
from nearwood.runtime.errors import InputError, listed

UNNAMED = "unnamed "  # and the column's position, where the header leaves a name out
HEADERLESS = "column"  # and the position, where there is no header


@dataclass(frozen=True, eq=False)
class Cells:
    frame: pl.DataFrame  # text, or the types that the file stores
    places: np.ndarray  # where each row is in the file, counted in `unit`s from 1
    unit: str = "line"
    source: str = ""
    separator: str = ""
    has_header: bool = True
    declared: tuple[Column, ...] = ()  # by ARFF and the course's JSON, whose last column is the label
    missing: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # what the reader skipped or chose, for the note
    short_lines: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # those with too few fields

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    @cached_property
    def _columns(self) -> dict[str, FileColumn]:
        return {}

    def column(self, name: str) -> FileColumn:
        if name not in self._columns:
            self._columns[name] = FileColumn(self.frame.get_column(name), self.missing)
        return self._columns[name]

    def describe(self, row: int, name: str) -> str:
        """One cell, for a message."""
        value = self.column(name).cells[int(row)]
        shown = "an empty cell" if value is None else repr(str(value)[:60])
        return f"{self.unit} {self.places[row]}, column {name!r}: {shown}"

    def kept(self, rows: np.ndarray, *remarks: str) -> "Cells":
        """The rows of a mask."""
        if rows.all():
            return self
        return replace(self, frame=self.frame.filter(rows), places=self.places[rows], remarks=self.remarks + remarks)


def joined(batches: Iterable[Cells]) -> Cells:
    """The batches of one file as one."""
    held, rows = [], 0
    for batch in batches:
        held.append(batch)
        rows += len(batch)
        require_size(rows, batch.frame.width)
    if len(held) == 1:
        return held[0]
    return replace(
        held[0],
        frame=pl.concat([batch.frame for batch in held], how="diagonal_relaxed"),
        places=np.concatenate([batch.places for batch in held]),
        short_lines=np.concatenate([batch.short_lines for batch in held]),
    )


def distinct_names(header: Sequence[str]) -> list[str]:
    """A usable name for each column. The second `size` becomes `size (2)`."""
    require_size(0, len(header))
    names = [" ".join(cleaned(name).split()) or f"{UNNAMED}{at}" for at, name in enumerate(header, 1)]
    # Polars would take these names for patterns.
    names = [f"[{name}]" if name == "*" or (name[0], name[-1]) == ("^", "$") else name for name in names]
    taken, seen = set(names), Counter[str]()
    for at, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[at] = f"{name} ({seen[name]})"
    return names


def matched_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """The file's name for each wanted column that it has, in any letter case or spacing."""
    wanted, present = list(wanted), set(names)
    found = {name: name for name in wanted if name in present}
    if len(found) < len(wanted):
        by_key: dict[str, list[str]] = {}
        for name in names:
            if name not in found:
                by_key.setdefault(name_key(name), []).append(name)
        for name in wanted:
            if name not in found and (alike := by_key.pop(name_key(name), None)):
                if len(alike) > 1:
                    raise InputError(f"{name!r} could be any of the columns {listed(alike)}; rename one")
                found[name] = alike[0]
    return found


def named_column(name: str, names: Sequence[str], option: str = "") -> str:
    """The column that the user means by `name`."""
    if found := matched_names([name], names):
        return found[name]
    by_key = {name_key(known): known for known in names}
    nearest = [by_key[key] for key in difflib.get_close_matches(name_key(name), by_key)]
    nearest += [known for key, known in by_key.items() if name_key(name) in key and known not in nearest]
    advice = f"did you mean {listed(nearest, 3)}?" if nearest else f"the columns are {listed(names, 12)}"
    raise InputError(f"there is no column {name!r}{f' for {option}' if option else ''}; {advice}")


def named_columns(given: Iterable[str], names: Sequence[str], option: str) -> set[str]:
    """The columns of an option, which may list several between commas."""
    parts = [part for name in given for part in ([name] if matched_names([name], names) else name.split(","))]
    return {named_column(part, names, option) for part in parts if part.strip()}
