"""Users' names and labels as text that Matplotlib draws as it is."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager, rcParams

from nearwood.presentation.terminal import printable

# Matplotlib's own font, then the usual homes of the scripts that it lacks.
_FAMILIES = ("DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic", "Arial Unicode MS")


@cache
def font_families() -> list[str]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return [family for family in _FAMILIES if family in installed]


def literal(text: object, most: int = 60) -> str:
    """One line of at most about `most` letters, in which dollar signs start no formula."""
    line = shortened(printable(text), most)
    if not line.isascii():
        # Empty boxes would make all such names look alike.
        line = "".join(letter if ord(letter) in _drawable() else ascii(letter)[1:-1] for letter in line)
    return line.replace("$", r"\$") if rcParams["text.parse_math"] else line


def shortened(text: str, most: int) -> str:
    """Both ends stay, since long names often differ only at the end."""
    tail = (most - 1) // 2
    return text if len(text) <= most else f"{text[: most - 1 - tail]}…{text[len(text) - tail :]}"


def distinct_names(values: Iterable[object], most: int) -> list[str]:
    """Shortened names, numbered where shortening has made different ones alike."""
    names = [shortened(str(value), most) for value in values]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} ({at})" for at, name in enumerate(names, 1)]


@cache
def _drawable() -> frozenset[int]:
    paths = (font_manager.findfont(font_manager.FontProperties(family=[family])) for family in font_families())
    return frozenset(code for path in paths for code in font_manager.get_font(path).get_charmap())
