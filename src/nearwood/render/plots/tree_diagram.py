"""A tree as a diagram that reads from left to right, so that long questions have room."""

import itertools
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from nearwood.render.palette import MUTED, PAPER, colour, tint
from nearwood.render.plots.style import font, font_families, literal, new_axes, set_heading
from nearwood.render.terminal import distinct_labels, shortened
from nearwood.runtime.errors import InputError, counted, figure, require_whole_number
from nearwood.table.labels import classes_of
from nearwood.tree.nodes import Tree
from nearwood.tree.questions import question_at, value_text
from nearwood.tree.tree_model import TreeModel

USUAL_DEPTH = 4
MOST_DEPTH = 20
MOST_ENDS = 256

# In inches, on a figure that is sized to the tree.
_BOX_WIDTH, _BOX_HEIGHT, _BAR_HEIGHT = 1.85, 0.56, 0.05
_STEP_ACROSS, _STEP_DOWN = 2.35, 0.66
_POINTS = 8.5
_LINE_LETTERS = 27
_DIGITS = 7
_NOTE_STEP, _LETTER_WIDTH = 0.17, 0.066
_MOST_IN_KEY = 16
_RARE = 0.3  # a positive class below this share has its rate shown in every leaf


def draw_tree(model: TreeModel, depth: int | None = None, ax: Axes | None = None) -> Axes:
    """The first `depth` questions of every path. Under each box, a bar shows its rows' classes or their mean."""
    whole = model.tree
    shown = whole.cut_at(_checked_depth(whole, depth))  # its nodes keep their numbers, being in breadth-first order
    x, y = _places(shown)
    names = distinct_labels(classes_of(model.target).tolist(), _LINE_LETTERS - 3) if whole.moments is None else []
    notes: list[str] = []
    texts = [_words(model, node, names, shown.is_leaf[node], notes) for node in range(len(shown))]
    width, foot, points = max(x.max() + _BOX_WIDTH + 0.1, 4.3), y.max() + _BOX_HEIGHT + 0.15, _POINTS
    key, lines = _key(shown, names, width), _note_lines(notes, width)
    key_height = _NOTE_STEP * (max((line for _, line, _, _ in key), default=-1) + 1)
    height = foot + key_height + _NOTE_STEP * len(lines)
    if ax is None:
        ax = new_axes((width + 0.1, height + 0.6))
        ax.set_aspect("equal")
    else:
        room = ax.get_window_extent()
        points *= min(min(room.width / width, room.height / height) / ax.figure.dpi, 1.5)

    small: dict[str, Any] = {"va": "center", "in_layout": False, **font(points * 0.9, "#4A4A4A")}
    for left, line, code, name in key:
        if code is not None:
            ax.add_artist(Rectangle((left, foot + line * _NOTE_STEP), 0.11, 0.11, facecolor=colour(code), linewidth=0))
        ax.text(left + 0.16 * (code is not None), foot + line * _NOTE_STEP + 0.06, literal(name), **small)
    for at, text in enumerate(lines):
        ax.text(0, foot + key_height + at * _NOTE_STEP + 0.06, literal(text, len(text)), **small)
    for node, (words, details) in enumerate(texts):
        _draw_box(ax, whole, node, x[node], y[node], len(shown))
        inside: dict[str, Any] = {"ha": "center", "va": "center", "in_layout": False}
        weight = "bold" if shown.is_leaf[node] else "normal"
        middle, size = x[node] + _BOX_WIDTH / 2, points * _shrinkage(words, weight)
        ax.text(middle, y[node] + 0.19, words, fontweight=weight, linespacing=1, **inside, **font(size))
        ax.text(middle, y[node] + 0.42, details, **inside, **font(points * 0.85, "#4A4A4A"))
    _draw_branches(ax, model, shown, x, y + _BOX_HEIGHT / 2, points * 0.9)
    ax.set(xlim=(-0.05, width - 0.05), ylim=(height - 0.05, -0.05))
    ax.set_axis_off()
    note = f"Depth {whole.depth}, {counted(*model.size)}"
    note += f"; shown to depth {shown.depth}" if shown is not whole else ""
    has_gaps = {model.schema.names[at] for at in shown.branches.columns[~shown.is_leaf]} & model.columns_with_gaps()
    set_heading(ax, "Decision tree", note + "; a gap follows the *" * bool(has_gaps))
    return ax


def _key(shown: Tree, names: list[str], width: float) -> list[tuple[float, int, int | None, str]]:
    """The place, the line, the class and the name of each entry: the predicted classes, then the commonest."""
    codes = [*shown.predictions[shown.is_leaf].tolist(), *np.argsort(-shown.counts(np.zeros(1, int))[0]).tolist()]
    codes = list(dict.fromkeys(codes)) if names else []
    entries: list[tuple[int | None, str]] = [(code, names[code]) for code in sorted(codes[:_MOST_IN_KEY])]
    entries += [(None, f"and {len(codes) - _MOST_IN_KEY:,} more")] * (len(codes) > _MOST_IN_KEY)
    key, left, line = [], 0.0, 0
    for code, name in entries:
        room = 0.35 + _LETTER_WIDTH * len(name)
        left, line = (0.0, line + 1) if left and left + room > width else (left, line)
        key.append((left, line, code, name))
        left += room
    return key


def _note_lines(notes: list[str], width: float) -> list[str]:
    letters = int(width / _LETTER_WIDTH)
    ending = " ... (the text export has it all)"
    return [line for note in notes for line in textwrap.wrap(note, letters, max_lines=6, placeholder=ending)]


def _checked_depth(tree: Tree, depth: int | None) -> int:
    if depth is None:
        return tree.depth if len(tree) < 2 ** (USUAL_DEPTH + 1) else USUAL_DEPTH
    require_whole_number("the depth to draw", depth, 0)
    # A tree cut below its n-th node has (n + 1) / 2 ends.
    deepest = max(at for at, layer in enumerate(tree.layers[: MOST_DEPTH + 1]) if layer.stop < 2 * MOST_ENDS)
    if min(depth, tree.depth) > deepest:
        raise InputError(
            f"this tree is too large to draw to depth {depth}; ask for at most {deepest}, or export it as text"
        )
    return depth


def _places(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Each box's top left corner. Every end has a line of its own, and a question stands midway between its answers."""
    lefts, ends, first = tree.branches.lefts, np.ones(len(tree)), np.zeros(len(tree))
    x, splits = np.zeros(len(tree)), [tree.splits_in(layer) for layer in tree.layers]
    for nodes in reversed(splits):
        ends[nodes] = ends[lefts[nodes]] + ends[lefts[nodes] + 1]
    for nodes in splits:
        first[lefts[nodes]], first[lefts[nodes] + 1] = first[nodes], first[nodes] + ends[lefts[nodes]]
        x[lefts[nodes]] = x[lefts[nodes] + 1] = x[nodes] + _STEP_ACROSS
    y = first * _STEP_DOWN
    for nodes in reversed(splits):
        y[nodes] = (y[lefts[nodes]] + y[lefts[nodes] + 1]) / 2
    return x, y


def _words(model: TreeModel, node: int, names: list[str], is_end: bool, notes: list[str]) -> tuple[str, str]:
    """A box's main text, and the smaller line under it. A question too long for it adds to `notes`."""
    tree = model.tree
    rows = counted(int(tree.sizes[node]), "row")
    further = "" if tree.is_leaf[node] else ", split further"
    if tree.moments is not None:
        mean = figure(tree.predictions[node], 5)
        return (mean, rows + further) if is_end else (_question(model, node, notes), f"mean {mean}, {rows}")
    if not is_end:
        return _question(model, node, notes), rows
    winner = tree.predictions[node]
    [everyone], positive = tree.counts(np.zeros(1, int)), model.target.decision.positive
    shown = positive if positive is not None and everyone[positive] < _RARE * everyone.sum() else winner
    share = (counts := tree.counts(np.array([node]))[0])[shown] / counts.sum()
    percent = f"{share if share in (0, 1) else np.clip(share, 0.01, 0.99):.0%}"
    rate = percent if shown == winner else f"{percent} {literal(names[shown], 10)}"
    return literal(names[winner]), f"{rate} of {rows}{further}"


def _question(model: TreeModel, node: int, notes: list[str]) -> str:
    """The node's question on two lines. One that must be shortened to fit is added to `notes` in full."""
    question = question_at(model.tree, model.schema, node)
    name = value_text(question.column.name)
    whole = question.words(digits=_DIGITS, gaps=False)
    if len(lines := textwrap.wrap(whole, _LINE_LETTERS, break_on_hyphens=False)) <= 2:
        return "\n".join(map(literal, lines))
    notes.append(f"[{len(notes) + 1}] {whole}")
    for letters, levels in itertools.product((2 * _LINE_LETTERS, _LINE_LETTERS, _LINE_LETTERS // 2), (5, 3, 2, 1)):
        words = question.words(digits=_DIGITS, most_levels=levels, gaps=False)
        text = f"[{len(notes)}] " + words.replace(name, shortened(name, letters), 1)
        if len(lines := textwrap.wrap(text, _LINE_LETTERS, break_on_hyphens=False)) <= 2:
            return "\n".join(map(literal, lines))
    return f"{literal(text[:_LINE_LETTERS])}\n{literal(text[_LINE_LETTERS:], _LINE_LETTERS)}"


def _shrinkage(words: str, weight: str) -> float:
    """What the font must be multiplied by for wide letters to stay in their box."""
    properties = FontProperties(family=font_families(), weight=weight, size=_POINTS)
    widths = (text_to_path.get_text_width_height_descent(line, properties, False)[0] for line in words.splitlines())
    return min(1, 0.92 * _BOX_WIDTH * 72 / max([1, *widths]))


def _draw_box(ax: Axes, tree: Tree, node: int, x: float, y: float, shown: int) -> None:
    """A box and its bar: class shares, or the mean's place among those of the first `shown` nodes."""
    if tree.moments is None:
        [counts] = tree.counts(np.array([node]))
        shares, fill = counts / counts.sum(), tint(colour(tree.predictions[node]), 0.2)
    else:
        means = tree.predictions[:shown]
        shares = np.array([(means[node] - means.min()) / (np.ptp(means) or 1)])
        fill = tint(colour(0), 0.06 + 0.3 * shares[0])
    fill = fill if tree.is_leaf[node] else PAPER
    ax.add_artist(Rectangle((x, y), _BOX_WIDTH, _BOX_HEIGHT, facecolor=fill, edgecolor=tint(MUTED, 0.6), linewidth=0.7))
    widths, top = shares * _BOX_WIDTH, y + _BOX_HEIGHT - _BAR_HEIGHT
    starts = x + np.cumsum(widths) - widths
    for code in np.flatnonzero(shares >= 0.002).tolist():
        ax.add_artist(Rectangle((starts[code], top), widths[code], _BAR_HEIGHT, facecolor=colour(code), linewidth=0))


def _draw_branches(ax: Axes, model: TreeModel, tree: Tree, x: np.ndarray, y: np.ndarray, points: float) -> None:
    elbows, with_gaps = [], model.columns_with_gaps()
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        start, turn = x[node] + _BOX_WIDTH, x[node] + _BOX_WIDTH + 0.14
        question = question_at(model.tree, model.schema, node)
        star = "*" * (question.column.name in with_gaps)
        answers = (f"yes{star}", "no") if question.condition.gaps else ("yes", f"no{star}")
        for child, answer in enumerate(answers, question.left):
            elbows.append([(start, y[node]), (turn, y[node]), (turn, y[child]), (x[child], y[child])])
            ax.text((turn + x[child]) / 2, y[child] - 0.03, answer, ha="center", va="bottom", **font(points, MUTED))
    ax.add_collection(LineCollection(elbows, colors=MUTED, linewidths=0.8), autolim=False)
