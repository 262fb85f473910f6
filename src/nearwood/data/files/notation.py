"""Settling what `1,234` and `01/02/2024` mean in a column, or saying that nothing does."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from nearwood.data.files.cells import Cells
from nearwood.data.files.options import ReadOptions
from nearwood.data.files.values.readings import elected
from nearwood.runtime.errors import InputError

_AMBIGUITIES = {
    "number": "could have a decimal mark or a thousands separator; give --decimal . or --decimal ,",
    "date": "could have the day or the month first; give --date-order dmy or --date-order mdy",
}


@dataclass(frozen=True)
class Evidence:
    """What reading a column as one kind, "number" or "date", shows. The strings describe the first such cell."""

    kind: str
    readable: int = 0
    strays: int = 0
    stray: str = ""
    infinite: str = ""
    ambiguous: str = ""
    votes: tuple[int, int] = (0, 0)
    usual: str = ""  # the notation that files like this one have, if they have one
    units: frozenset[str] = frozenset()

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(
            self.kind,
            self.readable + other.readable,
            self.strays + other.strays,
            self.stray or other.stray,
            self.infinite or other.infinite,
            self.ambiguous or other.ambiguous,
            (self.votes[0] + other.votes[0], self.votes[1] + other.votes[1]),
            self.usual or other.usual,
            self.units | other.units,
        )


def evidence_of(cells: Cells, name: str, kind: str, prefix: str = "") -> Evidence:
    """`prefix` goes before the place of a cell."""
    readings, strays = cells.column(name).read(kind)
    values = readings.values()
    infinite, ambiguous = np.flatnonzero(np.isinf(values)), readings.first_ambiguous()
    usual = ""
    if kind == "number" and ambiguous is not None:
        has_point = "." in cells.column(name).cells[ambiguous]
        # Beside a bare 950, the mark in 1,234 groups thousands.
        has_hundreds = ((readings.first == readings.second) & (np.abs(values) >= 100) & (np.abs(values) < 1000)).any()
        if has_point and cells.separator != ";":
            usual = "."
        elif has_hundreds:
            usual = "," if has_point else "."
    return Evidence(
        kind,
        len(values) - int(np.count_nonzero(np.isnan(values))),
        len(strays),
        prefix + cells.describe(strays[0], name) if len(strays) else "",
        prefix + cells.describe(infinite[0], name) if len(infinite) else "",
        prefix + cells.describe(ambiguous, name) if ambiguous is not None else "",
        readings.votes(),
        usual,
        frozenset([readings.unit] if readings.unit else []),
    )


def file_notations(columns: Iterable[Evidence]) -> dict[str, str]:
    """For each kind, the notation that no column of the file contradicts."""
    shown = {(column.kind, elected(column.kind, column.votes)) for column in columns if any(column.votes)}
    kinds = [kind for kind, _ in shown]
    return {kind: notation for kind, notation in shown if kinds.count(kind) == 1}


def settled(column: Evidence, in_file: dict[str, str], options: ReadOptions, trained: str = "") -> str:
    """The column's own cells come first, then the user's word, the other columns, and the training file."""
    if column.infinite:
        raise InputError(f"{column.infinite} is not a finite number; correct it, or make it a gap with --missing")
    own = elected(column.kind, column.votes)
    if own or not column.ambiguous:
        return own
    told = options.date_order if column.kind == "date" else options.decimal
    inferred = "" if any(column.votes) else in_file.get(column.kind) or trained or column.usual
    if not (told or inferred):
        raise InputError(f"{column.ambiguous} {_AMBIGUITIES[column.kind]}")
    return told or inferred


def stored_notation(notation: str, unit: str) -> str:
    """`Column.notation`: the decimal mark or date order, then a space and the unit if there is one."""
    return f"{notation} {unit}" if unit else notation


def notation_and_unit(stored: str) -> tuple[str, str]:
    notation, _, unit = stored.partition(" ")
    return notation, unit
