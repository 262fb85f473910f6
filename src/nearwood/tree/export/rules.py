"""A tree as "if, else if, else" lists, nested as little as possible.

At each split, the side that nests less becomes a case and the other side continues the list. A chain of any length is
then one flat list, and n leaves nest at most log2(n) deep, so code that recurses over rules is safe.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from nearwood.runtime.errors import InputError
from nearwood.table.amounts import Amounts
from nearwood.table.categories import Level
from nearwood.table.decisions import DecisionOptions
from nearwood.table.labels import plain_values
from nearwood.table.schema import EPOCH, MICROSECONDS_A_DAY, Column
from nearwood.tree.questions import Condition, question_at
from nearwood.tree.tree_model import TreeModel

INDENT = "    "
TICK = timedelta(microseconds=1)
_TICKS = range((datetime.min - EPOCH) // TICK, (datetime.max - EPOCH) // TICK + 1)


class Rules(NamedTuple):
    """The first case whose condition holds decides."""

    cases: list[tuple[Condition, "Rules"]]
    answer: Level  # where no condition holds
    node: int  # the tree node that gives that answer

    def conditions(self) -> Iterator[Condition]:
        for condition, rules in self.cases:
            yield condition
            yield from rules.conditions()

    def columns(self) -> list[Column]:
        """The columns that the conditions test."""
        return list({condition.column.name: condition.column for condition in self.conditions()}.values())


def class_code(model: TreeModel, label: Level) -> int:
    if isinstance(model.target, Amounts):
        raise InputError("this tree predicts numbers, so it has no class's probability to give")
    return DecisionOptions(label).positive_in(model.target)


def answers_of(model: TreeModel, probability_of: Level | None = None, leaf_ids: bool = False) -> list[Level]:
    """What each node gives: its prediction, its probability of one class, or its number."""
    tree, nodes = model.tree, np.arange(len(model.tree))
    if probability_of is not None and leaf_ids:
        raise InputError("an export gives either a probability or the leaves' numbers; ask for one at a time")
    if probability_of is not None:
        return (tree.totals.at(nodes, np.array(class_code(model, probability_of))) / tree.weights).tolist()
    return [*range(len(tree))] if leaf_ids else plain_values(model.target.decoded(tree.predictions))


def rules_of(model: TreeModel, answers: list[Level]) -> Rules:
    """The tree's rules, without the splits below which every leaf gives the same answer."""
    tree, answers = model.tree, list(answers)
    lefts, nesting = tree.branches.lefts.tolist(), [0] * len(tree)
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        left = lefts[node]
        if not lefts[left] and not lefts[left + 1] and answers[left] == answers[left + 1]:
            lefts[node], answers[node] = 0, answers[left]
        else:
            less, more = sorted(nesting[left : left + 2])
            nesting[node] = max(less + 1, more)

    def rules_from(node: int) -> Rules:
        cases = []
        while left := lefts[node]:
            question = question_at(tree, model.schema, node)
            if nesting[left] == nesting[left + 1]:  # free to choose, so say "is" rather than "is not"
                takes_left = question.condition.operator != "not in"
            else:
                takes_left = nesting[left] < nesting[left + 1]
            cases.append((question.side(takes_left), rules_from(left + 1 - takes_left)))
            node = left + takes_left
        return Rules(cases, answers[node], node)

    return rules_from(0)


def ticks_at(condition: Condition) -> tuple[int, int]:
    """Of a date or a duration: the first microsecond at or above the threshold, and the last at or below it."""
    first, last = (search(_TICKS, condition.threshold, key=_days) for search in (bisect_left, bisect_right))
    if not last or first == len(_TICKS):
        raise InputError(f"cannot export column {condition.column.name!r}: it splits outside the years 1 to 9999")
    return _TICKS[first], _TICKS[last - 1]


def _days(ticks: int) -> float:
    return float(ticks) / MICROSECONDS_A_DAY
