"""Aligned plain text for a terminal, in which users' own text cannot move the cursor or break a line."""

import io
import re
import shutil
import sys
import textwrap
from collections import Counter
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


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(fraction: float | None, digits: int = 1) -> str:
    return UNDEFINED if fraction is None else f"{fraction:.{digits}%}"


def decimal(value: float | None, digits: int = 3) -> str:
    return UNDEFINED if value is None else f"{value:z.{digits}f}"


class TextTable(str):
    """A table as text that keeps its cells, so that a notebook can show it as HTML."""

    lines: list[list[str]]
    headers: int
    are_numeric: list[bool]


class Paragraphs(str):
    """Text that keeps its parts, so that a notebook can show each as HTML."""

    parts: list[str]


def paragraphs(parts: Iterable[str]) -> str:
    """The parts that are not empty, with a blank line between them."""
    text = Paragraphs("\n\n".join(parts := list(filter(None, parts))))
    text.parts = parts
    return text


def table(
    header: Sequence[object] | None, rows: Iterable[Sequence[object]], width: int | None = None, repeated: int = 1
) -> str:
    """Columns two spaces apart: those that hold only numbers to the right, the others to the left.

    Columns that would pass `width` go on in a block below, which begins with the first `repeated` columns again.
    """
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table as Grid
    from rich.text import Text

    lines = [list(map(printable, line)) for line in ([] if header is None else [header]) + list(rows)]
    columns = list(zip(*lines, strict=True))
    widths, blocks = [max(map(cell_len, cells)) for cells in columns], [list(range(min(repeated + 1, len(columns))))]
    for at in range(repeated + 1, len(columns)):
        if width is not None and sum(widths[each] + 2 for each in blocks[-1]) + widths[at] > width:
            blocks.append(list(range(repeated)))
        blocks[-1].append(at)

    are_numeric = [all(map(_NUMBER.fullmatch, cells[header is not None :])) for cells in columns]

    def rendered(block: list[int]) -> str:
        grid, shown = Grid.grid(padding=(0, 2)), [at for at in block if widths[at]]
        for at in shown:
            grid.add_column(justify="right" if are_numeric[at] else "left", width=widths[at], no_wrap=True)
        # One cell of many lines for each column, since Rich spends most of its time by the cell.
        grid.add_row(*(Text("\n".join(columns[at])) for at in shown))
        console = Console(file=io.StringIO(), width=sum(widths) + 2 * len(widths) + 1, height=25, force_jupyter=False)
        return "\n".join("".join(part.text for part in line).rstrip() for line in console.render_lines(grid, pad=False))

    text = TextTable("\n\n".join(map(rendered, blocks)))
    text.lines, text.headers, text.are_numeric = lines, int(header is not None), are_numeric
    return text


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


def shortened(text: str, most: int) -> str:
    """At most `most` letters. The middle is cut, since long names often differ only at the end."""
    tail = (most - 1) // 2
    return text if len(text) <= most else f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"


def and_more(shown: Sequence[str], total: int) -> str:
    """The first few of `total` things, as in "a, b and 3 more"."""
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def distinct_labels(values: Iterable[object], most: int) -> list[str]:
    """Shortened names, numbered where shortening has made different ones alike."""
    names = [shortened(str(value), most) for value in values]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({at})" for at, name in enumerate(names, 1)]
