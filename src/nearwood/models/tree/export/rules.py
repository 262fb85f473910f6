"""A tree as "if, else if, else" lists, nested as little as possible.

At each split, the side that nests less becomes a case and the other side continues the list. A chain of any length is
then one flat list, and n leaves nest at most log2(n) deep, so code that recurses over rules is safe.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearwood.data.categories import MISSING, Level
from nearwood.data.schema import Schema
from nearwood.models.tree.questions import Condition, question_at
from nearwood.models.tree.tree import TreeModel

INDENT = "    "


class Leaf(NamedTuple):
    label: Level
    rows: int
    share: float  # of the leaf's training weight, for `label`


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
    model = replace(model, tree=model.tree.simplified())
    tree, lefts = model.tree, model.tree.branches.lefts.tolist()
    labels = (model.classes.astype(str) if model.classes.dtype.kind in "mMS" else model.classes).tolist()
    labels = [label.item() if isinstance(label, np.generic) else label for label in labels]
    nesting = [0] * len(tree)
    for node in np.flatnonzero(~tree.is_leaf)[::-1].tolist():
        less, more = sorted(nesting[lefts[node] : lefts[node] + 2])
        nesting[node] = max(less + 1, more)

    def rules_from(node: int) -> Rules:
        cases = []
        while left := lefts[node]:
            question = question_at(model, node)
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
        winner = tree.predictions[node]
        return Rules(cases, Leaf(labels[winner], int(tree.sizes[node]), float(tree.shares[node, winner])))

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
