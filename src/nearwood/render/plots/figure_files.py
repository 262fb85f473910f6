"""Figures as PDF, PNG or SVG. The same figure always gives the same bytes."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearwood.runtime.atomic import StrPath, atomic_write
from nearwood.runtime.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Without these, a file would record when it was made.
_METADATA: dict[str, dict[str, None]] = {"pdf": {"CreationDate": None}, "png": {}, "svg": {"Date": None}}
FORMATS = tuple(_METADATA)
DOTS_PER_INCH = 150

_SALTED_ID = re.compile(rb'(?:(?<= id=")|(?<=url\(#)|(?<=href="#))\w*[0-9a-f]{10}(?=[")])')


def plot_format(path: StrPath) -> str:
    """The format that the name asks for. It loads no Matplotlib, so call it before any long work."""
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in FORMATS:
        raise InputError(f"cannot tell how to draw {path}: end its name with .pdf, .png or .svg")
    return suffix


def save_plot(plot: "Axes | Figure", path: StrPath, dpi: float = DOTS_PER_INCH) -> None:
    """Write a figure, or the figure of some axes, as PDF, PNG or SVG. A failure leaves an older file whole."""
    content = plot_bytes(plot, plot_format(path), dpi)
    with atomic_write(path) as file:
        file.write(content)


def plot_bytes(plot: "Axes | Figure", file_format: str, dpi: float = DOTS_PER_INCH) -> bytes:
    figure: Any = plot.get_figure(root=True)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, dpi=dpi, metadata=_METADATA[file_format])
    return _with_steady_ids(buffer.getvalue()) if file_format == "svg" else buffer.getvalue()


def _with_steady_ids(svg: bytes) -> bytes:
    """Matplotlib salts ids at random unless a global setting is changed. These follow the picture's content."""
    import hashlib

    prefix = hashlib.sha256(_SALTED_ID.sub(b"", svg)).hexdigest()[:8].encode()
    numbers: dict[bytes, int] = {}
    return _SALTED_ID.sub(lambda found: b"n%s-%d" % (prefix, numbers.setdefault(found[0], len(numbers))), svg)
