"""An explanation as text. What is too wide or long to read is cut, and said to be."""

import math
from functools import partial

from nearwood.analysis.explanation import RANGE_COVERAGE, Explanation
from nearwood.neighbors.voters import Balance, Neighbor
from nearwood.render.terminal import paragraphs, percent, printable, screen_width, shortened, table, wrapped
from nearwood.runtime.errors import counted, figure
from nearwood.table.categories import Level
from nearwood.tree.questions import EXACT_DIGITS, Step, value_text

_MOST_NEIGHBORS = 15
_MOST_COMPARABLES = 10
_MOST_REASONS = 5
_MOST_COLUMNS = 8
_MOST_CLASSES = 8
_MOST_STEPS = 60
_DIGITS = 5


def explanation_text(explanation: Explanation) -> str:
    classes, shares, path = explanation.classes, explanation.probabilities, explanation.path
    headline = f"Row {explanation.row}: {_label(explanation, explanation.prediction)}"
    if classes and shares:
        headline += f" (probability {percent(shares[classes.index(explanation.prediction)])})"
    elif explanation.range:
        low, high = (figure(end, _DIGITS) for end in explanation.range)
        headline += f" ({percent(RANGE_COVERAGE, 0)} range {low} to {high})"
    parts, neighbors = [headline, *_reasons_text(explanation)], explanation.neighbors or []
    if path is not None:
        return paragraphs([*parts, _path_text(explanation, path)])
    if not neighbors:
        return paragraphs(parts)
    if explanation.balance is not None:
        return paragraphs([*parts, *_appraisal_text(explanation, neighbors, explanation.balance)])
    ending = (
        _votes_text(explanation, classes, shares)
        if classes and shares
        else "The prediction is the mean of the voters' values, weighted by their votes."
    )
    return paragraphs([*parts, *_neighbors_text(explanation, neighbors), ending])


def _label(explanation: Explanation, label: Level) -> str:
    return printable(label) if explanation.classes else figure(float(label), _DIGITS)


def _amount(explanation: Explanation, value: float, sign: str = "") -> str:
    """A part of a probability, or of a number with as many decimals as the prediction shows."""
    if explanation.classes:
        return f"{value:{sign}z.1%}"
    size = max(abs(float(explanation.prediction)), *map(abs, explanation.range or [0]))
    decimals = _DIGITS - 1 - math.floor(math.log10(size if 0 < size < math.inf else 1))
    return f"{value:{sign}z,.{max(0, decimals)}f}" if -10 < decimals < 10 else f"{value:{sign}.4g}"


def _reasons_text(explanation: Explanation) -> list[str]:
    rows = [
        [each.column, _own_cell(explanation, each.column), _cell(each.usual), _amount(explanation, each.effect, "+")]
        for each in explanation.reasons[:_MOST_REASONS]
        if _amount(explanation, each.effect) != _amount(explanation, 0)
    ]
    return [table(["reason", "this row", "usual", "effect"], rows, screen_width())] if rows else []


def _appraisal_text(explanation: Explanation, neighbors: list[Neighbor], balance: Balance) -> list[str]:
    """The learned model's weightiest neighbours, and a line for each other term of its prediction."""
    amount, ties = partial(_amount, explanation), explanation.ties or []

    def value(label: Level) -> float:
        return float(label == explanation.prediction if explanation.classes else label)

    def adds(each: Neighbor) -> float:
        return each.weight * (value(each.label) + each.adjustment)

    ranked = sorted(neighbors, key=lambda each: -abs(each.weight))
    listed, rest = ranked[:_MOST_COMPARABLES], ranked[_MOST_COMPARABLES:]
    by_share = sorted(explanation.values, key=lambda name: -sum(each.shares[name] for each in listed))
    columns = list(dict.fromkeys([*(each.column for each in explanation.reasons[:3]), *by_share]))[:_MOST_REASONS]
    lines: list[tuple[str, str, str, float | None, float]] = [
        (_cited(each), _label(explanation, each.label), amount(each.adjustment, "+"), each.weight, adds(each))
        for each in listed
    ]
    if others := len(rest) + sum(tie.rows for tie in ties):
        added = sum(map(adds, rest)) + sum(tie.weight * value(tie.label) for tie in ties)
        weight = sum(each.weight for each in rest) + sum(tie.weight for tie in ties)
        lines.append((counted(others, "more row"), "", "", weight, added))
    if balance.weight:
        lines.append(("trend", amount(balance.trend), "", balance.weight, balance.weight * balance.trend))
    if balance.calibration:
        lines.append(("calibration", "", "", None, balance.calibration))
    lines.append(("total", "", "", 1.0, balance.total))
    rows = [["this", "", "", "", "", *(_own_cell(explanation, name) for name in columns)]]
    for at, (*first, share, added) in enumerate(lines):
        cells = [_cell(listed[at].values[name], 6) if at < len(listed) else "" for name in columns]
        rows.append([*first, "" if share is None else f"{share:z.1%}", amount(added), *cells])
    subject = f"counts 100% if it is {printable(explanation.prediction)} and 0% if not" if explanation.classes else ""
    note = (
        f"Each comparable row {subject or 'starts from its value'}, is adjusted for how it differs from this one, and "
        "adds that times its weight. The trend is what this row's own cells suggest."
    )
    header = [_row_heading(explanation), "class" if explanation.classes else "value", "adjustment", "weight", "adds"]
    return [table([*header, *columns], rows, screen_width()), wrapped(note, screen_width())]


def _row_heading(explanation: Explanation) -> str:
    return "row" if explanation.named_by is None else f"{explanation.named_by} (row)"


def _cited(neighbor: Neighbor) -> str:
    return str(neighbor.row) if neighbor.name is None else f"{shortened(neighbor.name, 40)} ({neighbor.row})"


def _path_text(explanation: Explanation, path: list[Step]) -> str:
    classes = explanation.classes or []
    ranked = sorted(range(len(classes)), key=lambda at: [-step.counts[at] for step in (path[-1], path[0])])
    shown = sorted(ranked[:_MOST_CLASSES])
    headings = [classes[at] for at in shown] or ["mean"]
    rows = [
        [
            step.condition or "all training rows",
            _own_cell(explanation, step.column, EXACT_DIGITS) if step.column is not None else "",
            f"{step.rows:,}",
            *([figure(step.counts[at]) for at in shown] if step.mean is None else [figure(step.mean, _DIGITS)]),
        ]
        for step in path
    ]
    if (hidden := len(rows) - _MOST_STEPS) > 1:
        middle = _MOST_STEPS // 2
        rows[middle : middle + hidden] = [[f"({counted(hidden, 'more step')})", *[""] * (len(headings) + 2)]]
    lines = [table(["path", "this row", "rows", *headings], rows, screen_width())]
    if len(shown) < len(classes):
        lines.append(f"These are the leaf's {len(shown)} leading classes, of {len(classes):,}.")
    if classes and any(sum(step.counts) != step.rows for step in path):
        lines.append("The classes' figures are sums of weights.")
    return paragraphs(lines)


def _neighbors_text(explanation: Explanation, neighbors: list[Neighbor]) -> list[str]:
    names, listed = list(explanation.values), neighbors[:_MOST_NEIGHBORS]
    ranked = sorted(names, key=lambda name: -sum(neighbor.shares[name] for neighbor in listed))
    columns = sorted(ranked[:_MOST_COLUMNS], key=names.index)
    rows = [["this", "", "", "", *(_own_cell(explanation, name) for name in columns)]]
    for neighbor in listed:
        cells = [_cell(neighbor.values[name]) + _share(neighbor.shares[name]) for name in columns]
        label = _label(explanation, neighbor.label)
        rows.append([_cited(neighbor), label, f"{neighbor.distance:.4g}", figure(neighbor.vote), *cells])
    whole = "squared distance" if explanation.metric == "euclidean" else "distance"
    notes = [f"In brackets: each column's share of the {whole} to that training row."]
    if len(columns) < len(names):
        notes.append(f"These are the {len(columns)} columns that add most, of {len(names):,}.")
    if len(listed) < len(neighbors):
        notes.append(f"These are the nearest {len(listed)} of {len(neighbors):,} neighbours.")
    if explanation.ties:
        others = counted(sum(tie.rows for tie in explanation.ties), "more training row")
        split = ", ".join(
            f"{tie.rows:,} {'with a mean of ' * (not explanation.classes)}{_label(explanation, tie.label)}"
            for tie in explanation.ties
        )
        notes.append(f"The last votes are shared with {others} at distance {neighbors[-1].distance:.4g}: {split}.")
    width = screen_width()
    header = [_row_heading(explanation), "class" if explanation.classes else "value", "distance", "vote"]
    return [table([*header, *columns], rows, width), wrapped("\n".join(notes), width)]


def _votes_text(explanation: Explanation, classes: list[Level], shares: list[float]) -> str:
    votes = explanation.votes or []
    ranked = sorted((at for at, vote in enumerate(votes) if vote), key=lambda at: -votes[at])
    rows = [[classes[at], figure(votes[at]), percent(shares[at])] for at in ranked]
    text = table(["class", "votes", "probability"], rows)
    tie = f"The vote is tied; the model's rule for ties gives it to {printable(explanation.prediction)}."
    return paragraphs([text, tie * (len(ranked) > 1 and votes[ranked[0]] == votes[ranked[1]])])


def _own_cell(explanation: Explanation, name: str, digits: int | None = None) -> str:
    value = explanation.values[name]
    if name not in explanation.unseen:
        return _cell(value, digits)
    return "unseen category" if value is None else f"{_cell(value)} (unseen)"


def _cell(value: Level | None, digits: int | None = None) -> str:
    return "missing" if value is None else value_text(value, digits=digits)


def _share(share: float) -> str:
    return "" if not share else " (<1%)" if share < 0.005 else f" ({percent(share, 0)})"
