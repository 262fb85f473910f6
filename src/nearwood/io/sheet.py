"""A file's cells under their column names, before any column has a type."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from nearwood.io.limits import require_size
from nearwood.table.categories import cleaned
from nearwood.table.frames import polars_cells
from nearwood.table.schema import Column
from nearwood.table.source import UNNAMED, Source


@dataclass(frozen=True, eq=False)
class Sheet:
    frame: pl.DataFrame  # text, or the types that the file stores
    places: np.ndarray  # where each row is in the file, counted in `unit`s from 1
    unit: str = "line"
    file: str = ""
    separator: str = ""
    has_header: bool = True
    declared: tuple[Column, ...] = ()  # by ARFF and the course's JSON, whose last column is the label
    remarks: tuple[str, ...] = ()  # what the reader skipped or chose, for the note
    short_lines: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # those with too few fields

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.frame.columns)

    @cached_property
    def source(self) -> Source:
        frame = self.frame
        return Source(
            self.names,
            lambda at: polars_cells(frame.to_series(at), typed_categories=False),
            self.places,
            self.unit,
            self.file,
            has_header=self.has_header,
            separator=self.separator,
            declared=self.declared,
            remarks=self.remarks,
            written=frame,
        )

    def kept(self, rows: np.ndarray, *remarks: str) -> "Sheet":
        """The rows of a mask."""
        if rows.all():
            return self
        return replace(self, frame=self.frame.filter(rows), places=self.places[rows], remarks=self.remarks + remarks)


def joined(batches: Iterable[Sheet]) -> Sheet:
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
