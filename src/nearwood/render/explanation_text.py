"""An explanation as text. What is too wide or long to read is cut, and said to be."""

from nearwood.analysis.explanation import RANGE_COVERAGE, Explanation
from nearwood.neighbors.reasons import Neighbor
from nearwood.render.terminal import percent, printable, screen_width, table, wrapped
from nearwood.runtime.errors import counted, figure
from nearwood.table.categories import Level
from nearwood.tree.questions import EXACT_DIGITS, Step, value_text

_MOST_NEIGHBORS = 15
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
    if path is not None:
        return f"{headline}\n\n{_path_text(explanation, path)}"
    ending = (
        _votes_text(explanation, classes, shares)
        if classes and shares
        else "The prediction is the mean of the voters' values, weighted by their votes."
    )
    return "\n\n".join([headline, *_neighbors_text(explanation, explanation.neighbors or []), ending])


def _label(explanation: Explanation, label: Level) -> str:
    return printable(label) if explanation.classes else figure(float(label), _DIGITS)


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
    return "\n\n".join(lines)


def _neighbors_text(explanation: Explanation, neighbors: list[Neighbor]) -> list[str]:
    names, listed = list(explanation.values), neighbors[:_MOST_NEIGHBORS]
    ranked = sorted(names, key=lambda name: -sum(neighbor.shares[name] for neighbor in listed))
    columns = sorted(ranked[:_MOST_COLUMNS], key=names.index)
    rows = [["this", "", "", "", *(_own_cell(explanation, name) for name in columns)]]
    for neighbor in listed:
        cells = [_cell(neighbor.values[name]) + _share(neighbor.shares[name]) for name in columns]
        rows.append(
            [
                str(neighbor.row),
                _label(explanation, neighbor.label),
                f"{neighbor.distance:.4g}",
                figure(neighbor.vote),
                *cells,
            ]
        )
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
    return [
        table(["row", "class" if explanation.classes else "value", "distance", "vote", *columns], rows, width),
        wrapped("\n".join(notes), width),
    ]


def _votes_text(explanation: Explanation, classes: list[Level], shares: list[float]) -> str:
    votes = explanation.votes or []
    ranked = sorted((at for at, vote in enumerate(votes) if vote), key=lambda at: -votes[at])
    rows = [[classes[at], figure(votes[at]), percent(shares[at])] for at in ranked]
    text = table(["class", "votes", "probability"], rows)
    if len(ranked) > 1 and votes[ranked[0]] == votes[ranked[1]]:
        text += f"\n\nThe vote is tied; the model's rule for ties gives it to {printable(explanation.prediction)}."
    return text


def _own_cell(explanation: Explanation, name: str, digits: int | None = None) -> str:
    value = explanation.values[name]
    if name not in explanation.unseen:
        return _cell(value, digits)
    return "unseen category" if value is None else f"{_cell(value)} (unseen)"


def _cell(value: Level | None, digits: int | None = None) -> str:
    return "missing" if value is None else value_text(value, digits=digits)


def _share(share: float) -> str:
    return "" if not share else " (<1%)" if share < 0.005 else f" ({percent(share, 0)})"
