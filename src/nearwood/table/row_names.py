"""What a user calls each training row, so that an explanation can cite it by more than its number."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nearwood.table.identifiers import IDENTIFIER, ROW_COUNTER
from nearwood.table.schema import Schema
from nearwood.table.source import Cells, Source, named_column


def identifier_columns(schema: Schema) -> tuple[str, ...]:
    """The columns set aside as identifiers, then those set aside as row counters."""
    return tuple(
        name for reason in (IDENTIFIER, ROW_COUNTER) for name, own in schema.set_aside.items() if own == reason
    )


class RowNames(NamedTuple):
    title: str
    lines: bytes  # one for each row, in UTF-8

    @classmethod
    def of(cls, sources: Sequence[Source], columns: Sequence[str]) -> Self | None:
        if not columns:
            return None
        names: list[str] = []
        for source in sources:
            texts = [_texts(source.cells(named_column(name, source.names))) for name in columns]
            names += texts[0] if len(texts) == 1 else map(", ".join, zip(*texts, strict=True))
        return cls(", ".join(columns), "\n".join(names).encode(errors="replace"))

    @property
    def rows(self) -> int:
        return self.lines.count(b"\n") + 1

    def at(self, rows: Sequence[int]) -> list[str]:
        ends = np.flatnonzero(np.frombuffer(b"\n" + self.lines + b"\n", np.uint8) == ord("\n"))
        return [self.lines[ends[row] : ends[row + 1] - 1].decode(errors="replace") for row in rows]


def _texts(cells: Cells) -> list[str]:
    distinct, codes = cells.factorized
    texts = [str(value).removesuffix(".0" * isinstance(value, float)).replace("\n", " ") for value in distinct]
    return np.array([*texts, ""], object)[codes].tolist()
