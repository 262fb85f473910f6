"""The colours and marks of every plot and page."""

from typing import Literal

Dashes = Literal["-", "--", ":", "-."]

# Okabe and Ito's set for colour-blind readers, with grey for its black and Tol's indigo for its faint yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555", "#332288")
INK = "#222222"
MUTED = "#6B6B6B"
GRID = "#E4E4E4"
PAPER = "#FFFFFF"

# Seven markers beside eight colours: no pair recurs before the 57th.
_MARKERS = ("o", "^", "s", "D", "v", "P", "X")
_DASHES: tuple[Dashes, ...] = ("-", "--", ":", "-.")


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def marker(position: int) -> str:
    return _MARKERS[position % len(_MARKERS)]


def dashes(position: int) -> Dashes:
    """A line style that changes each time the colours run out."""
    return _DASHES[position // len(COLOURS) % len(_DASHES)]


def tint(hex_colour: str, strength: float) -> str:
    """The colour mixed with white: 0 is white and 1 the colour itself."""
    return "#" + "".join(f"{round(255 - (255 - channel) * strength):02X}" for channel in bytes.fromhex(hex_colour[1:]))
