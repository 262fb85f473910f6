"""The names of a file's columns, and those that its reader expects."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nearwood.io.limits import require_size
from nearwood.table.categories import cleaned
from nearwood.table.identifiers import is_code_name
from nearwood.table.options import ReadOptions
from nearwood.table.profiles import DECLARED
from nearwood.table.schema import Schema
from nearwood.table.source import UNNAMED, columns_among, matched_names


class Expected(NamedTuple):
    """The columns that the caller needs. They help to find the sheet, header and last row, and to skip the rest."""

    target: str | None = None
    schema: Schema | None = None  # the model's, in a file to predict for
    kept: tuple[str, ...] = ()  # columns that are wanted as they were written

    @property
    def names(self) -> Sequence[str]:
        return self.schema.names if self.schema else [] if self.target in (None, DECLARED) else [str(self.target)]

    def text_columns(self, names: Sequence[str], options: ReadOptions) -> set[str]:
        """The columns to read as text even if they hold only numbers, because their spelling matters."""
        wanted = [
            *self.kept,
            *options.categorical,
            *(text.partition("=")[0] for text in options.ordered),
            *([self.target] if self.target and options.task == "classify" else []),
            *(column.name for column in (self.schema.categorical if self.schema else ())),
        ]
        return columns_among(wanted, names) | set(filter(is_code_name, names))


def distinct_names(header: Sequence[str], options: ReadOptions) -> list[str]:
    """A usable name for each column. The second `size` becomes `size (2)`."""
    require_size(0, len(header))
    names = [_tidied(name) or f"{UNNAMED}{at}" for at, name in enumerate(header, 1)]
    renamed = {found: new for old, new in options.rename for found in matched_names([old], names).values()}
    names = [renamed.get(name, name) for name in names]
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


def headings_of(header: Iterable[str]) -> dict[str, str]:
    """For each name that was tidied, the file's own spelling, which exported code has to use."""
    header = list(header)
    return {_tidied(cell): cell for cell in header if _tidied(cell) and _tidied(cell) not in header}


def _tidied(name: str) -> str:
    return " ".join(cleaned(name).split())
