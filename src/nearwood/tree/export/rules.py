"""A tree as "if, else if, else" lists, nested as little as possible.

At each split, the side that nests less becomes a case and the other side continues the list. A chain of any length is
then one flat list, and n leaves nest at most log2(n) deep, so code that recurses over rules is safe.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from nearwood.runtime.errors import InputError, counted, figure
from nearwood.table.categories import MISSING, Level
from nearwood.table.schema import EPOCH, Schema
from nearwood.table.target import plain_values
from nearwood.tree.questions import Condition, question_at, value_text
from nearwood.tree.tree_model import TreeModel

INDENT = "    "


class Leaf(NamedTuple):
    label: Level
    rows: int
    share: float | None  # of the leaf's training weight, for `label`; None for a number


class Rules(NamedTuple):
    """The first case whose condition holds decides."""

    cases: list[tuple[Condition, "Rules"]]
    otherwise: Leaf

    def conditions(self) -> Iterator[Condition]:
        for condition, rules in self.cases:
            yield condition
            yield from rules.conditions()


def rules_of(model: TreeModel, every_spelling: bool = False) -> Rules:
    """Code needs `every_spelling` that training met of a category or a gap. A reader needs one."""
    tree = model.tree.simplified()
    lefts, labels = tree.branches.lefts.tolist(), plain_values(model.target.decoded(tree.predictions))
    nesting = [0] * len(tree)
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        less, more = sorted(nesting[lefts[node] : lefts[node] + 2])
        nesting[node] = max(less + 1, more)

    def rules_from(node: int) -> Rules:
        cases = []
        while left := lefts[node]:
            question = question_at(tree, model.schema, node)
            if nesting[left] == nesting[left + 1]:  # free to choose, so say "is" rather than "is not"
                takes_left = question.condition.operator != "not in"
            else:
                takes_left = nesting[left] < nesting[left + 1]
            condition = (
                _with_spellings(question.side(takes_left), model.schema)
                if every_spelling
                else question.side(takes_left)
            )
            cases.append((condition, rules_from(left + 1 - takes_left)))
            node = left + takes_left
        share = float(tree.shares[node, tree.predictions[node]]) if tree.moments is None else None
        return Rules(cases, Leaf(labels[node], int(tree.sizes[node]), share))

    return rules_from(0)


def _with_spellings(condition: Condition, schema: Schema) -> Condition:
    column, lists_members = condition.column, condition.operator in ("in", "none")
    listed = set(column.index.codes(condition.levels).tolist()) | (
        {MISSING} if condition.gaps == lists_members else set()
    )
    codes = column.index.codes(column.spellings, schema.reading.missing).tolist()
    if not (others := [spelling for spelling, code in zip(column.spellings, codes, strict=True) if code in listed]):
        return condition
    return replace(condition, operator="in" if lists_members else "not in", levels=(*condition.levels, *others))


_TICK = timedelta(microseconds=1)
_TICKS = range((datetime.min - EPOCH) // _TICK, (datetime.max - EPOCH) // _TICK + 1)


def moments_at(condition: Condition) -> tuple[datetime, datetime]:
    """The first microsecond that the model finds at or above the threshold, and the last at or below it."""
    first = bisect_left(_TICKS, condition.threshold, key=_days)
    last = bisect_right(_TICKS, condition.threshold, key=_days) - 1
    if last < 0 or first == len(_TICKS):
        raise InputError(f"cannot export column {condition.column.name!r}: it splits outside the years 1 to 9999")
    return EPOCH + _TICKS[first] * _TICK, EPOCH + _TICKS[last] * _TICK


def _days(ticks: int) -> float:
    return float(ticks) / 86_400e6


def to_text(model: TreeModel) -> str:
    """Each prediction comes with its leaf's training rows and the predicted class's share of them."""
    rules = rules_of(model)
    return "\n".join(_lines(rules, "")) if rules.cases else f"always: {_outcome(rules.otherwise)}"


def _lines(rules: Rules, indent: str) -> Iterator[str]:
    for at, (condition, then) in enumerate(rules.cases):
        opening = f"{indent}{'else if' if at else 'if'} {condition.words()}:"
        if then.cases:
            yield opening
            yield from _lines(then, indent + INDENT)
        else:
            yield f"{opening} {_outcome(then.otherwise)}"
    yield f"{indent}else: {_outcome(rules.otherwise)}"


def _outcome(leaf: Leaf) -> str:
    if leaf.share is None:
        return f"{figure(float(leaf.label), 6)} (mean of {counted(leaf.rows, 'row')})"
    return f"{value_text(leaf.label)} ({leaf.share:.1%} of {counted(leaf.rows, 'row')})"
