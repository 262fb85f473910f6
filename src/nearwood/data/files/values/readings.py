"""A column read as numbers or dates in both of their notations, and the choice between the two."""

from dataclasses import dataclass

import numpy as np

from nearwood.data.files.options import DATE_ORDERS, DECIMAL_MARKS

NOTATIONS = {"number": DECIMAL_MARKS, "date": DATE_ORDERS}

_CLEAR_MAJORITY = 10


@dataclass(frozen=True, eq=False)
class Readings:
    """`1,234` is 1234 in the first notation and 1.234 in the second. NaN marks what a notation cannot read."""

    first: np.ndarray
    second: np.ndarray  # the very array `first` where the notation makes no difference
    unit: str = ""

    def __getitem__(self, rows: np.ndarray) -> "Readings":
        first = self.first[rows]
        return Readings(first, first if self.second is self.first else self.second[rows], self.unit)

    def values(self, notation: str = "") -> np.ndarray:
        """A cell that only one notation can read is read that way."""
        if self.second is self.first:
            return self.first
        is_second = notation in (DECIMAL_MARKS[1], DATE_ORDERS[1])
        chosen, other = (self.second, self.first) if is_second else (self.first, self.second)
        return np.where(np.isnan(chosen), other, chosen)

    def votes(self) -> tuple[int, int]:
        """How many cells only the first notation can read, and how many only the second."""
        if self.second is self.first:
            return 0, 0
        first, second = np.isnan(self.first), np.isnan(self.second)
        return int(np.count_nonzero(second & ~first)), int(np.count_nonzero(first & ~second))

    def first_ambiguous(self) -> int | None:
        if self.second is self.first:
            return None
        differ = (self.first < self.second) | (self.first > self.second)
        return int(differ.argmax()) if differ.any() else None


def elected(kind: str, votes: tuple[int, int]) -> str:
    """The notation that the cells show, or "" where they show none or disagree."""
    for notation, own, other in zip(NOTATIONS[kind], votes, reversed(votes), strict=True):
        if own > _CLEAR_MAJORITY * other:
            return notation
    return ""
