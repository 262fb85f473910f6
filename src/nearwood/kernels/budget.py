"""Whether a job is worth loading Numba for, and what to call at the first compile. This module does not load it."""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec

# What ranking a pair of rows costs in NumPy, in columns.
_TERMS_PER_PAIR = 4


class PlainBudget:
    """NumPy does a process's work until that would have cost as much as loading Numba."""

    def __init__(self) -> None:
        self.terms = 4e8

    def expect(self, pairs: int, columns: int) -> None:
        """Hear of several searches to come, so as not to begin in NumPy a job that would end in Numba."""
        if pairs * (columns + _TERMS_PER_PAIR) > self.terms:
            self.waive()

    def waive(self) -> None:
        """For a process that will live long enough to repay loading Numba."""
        self.terms = 0

    def affords(self, pairs: int, columns: int) -> bool:
        self.terms -= pairs * (columns + _TERMS_PER_PAIR)
        return self.terms >= 0 or not _has_numba()


plain_budget = PlainBudget()
# Each is called once, with the name of the folder of the first kernel that the cache lacks.
on_first_compile: list[Callable[[str], None]] = []


@cache
def _has_numba() -> bool:
    return find_spec("numba") is not None
