"""Aligned plain text for a terminal, in which users' own text cannot move the cursor or break a line."""

import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence

# C0 and C1 controls, line separators, marks that reorder a line, and surrogates, which no encoding can write.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NUMBER = re.compile(r"[-+]?[\d.,]*(e[-+]?\d+)?%?")
UNDEFINED = "-"


def printable(text: object) -> str:
    """One line, with each control character spelled as in Python: \\n, \\x1b."""
    return _CONTROLS.sub(lambda found: repr(found[0])[1:-1], str(text))


def printable_lines(text: str) -> str:
    """The same for text whose line breaks are meant."""
    return "\n".join(map(printable, text.split("\n")))


def percent(fraction: float | None, digits: int = 1) -> str:
    return UNDEFINED if fraction is None else f"{fraction:.{digits}%}"


def decimal(value: float | None, digits: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:.{digits}f}"


def counted(count: int, noun: str) -> str:
    """As in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def table(
    header: Sequence[object] | None, rows: Iterable[Sequence[object]], width: int | None = None, repeated: int = 1
) -> str:
    """Columns two spaces apart: those that hold only numbers to the right, the others to the left.

    Columns that would pass `width` go on in a block below, which begins with the first `repeated` columns again.
    """
    body = [[printable(cell) for cell in row] for row in rows]
    lines = body if header is None else [[printable(cell) for cell in header], *body]
    columns = []
    for cells in zip(*lines, strict=True):
        is_numeric = all(map(_NUMBER.fullmatch, cells[len(lines) - len(body) :]))
        widths = [_width(cell) for cell in cells]
        widest = max(widths)
        gaps = [" " * (widest - width) for width in widths]
        columns.append([gap + cell if is_numeric else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    blocks = [columns[: repeated + 1]]
    for column in columns[repeated + 1 :]:
        if width is not None and _width("  ".join(cells[0] for cells in [*blocks[-1], column])) > width:
            blocks.append(columns[:repeated])
        blocks[-1].append(column)
    return "\n\n".join("\n".join("  ".join(line).rstrip() for line in zip(*block, strict=True)) for block in blocks)


def screen_width() -> int | None:
    """None where standard output is not a terminal."""
    return shutil.get_terminal_size().columns if sys.stdout is not None and sys.stdout.isatty() else None


def wrapped(text: str, width: int | None) -> str:
    """Each line broken between words, keeping its indent. A file's name or an option is never cut."""
    if width is None:
        return text
    indented = ((line, line[: len(line) - len(line.lstrip())]) for line in text.split("\n"))
    return "\n".join(
        textwrap.fill(line, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
        for line, indent in indented
    )


def _width(text: str) -> int:
    """Terminal cells: two for an East Asian wide character, none for a combining mark."""
    if text.isascii():
        return len(text)
    visible = [letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf")]
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in visible)
