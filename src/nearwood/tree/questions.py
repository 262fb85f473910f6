"""What a tree's nodes ask, in the user's own names and values."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nearwood.table.categories import MISSING, UNSEEN, Level
from nearwood.table.schema import Column, Schema, date_text
from nearwood.table.table import Table
from nearwood.tree.nodes import Tree

Operator = Literal["<=", ">", "==", "!=", "in", "not in", "any", "none"]

# Enough digits to show 43.35 for the midpoint 43.349999999999994, and enough to tell any two numbers apart.
PLAIN_DIGITS = 15
EXACT_DIGITS = 17
_OPPOSITES: dict[Operator, Operator] = {"<=": ">", "==": "!=", "in": "not in", "any": "none"}
_OPPOSITES |= {second: first for first, second in _OPPOSITES.items()}


@dataclass(frozen=True)
class Condition:
    """The rows that take one side of a split: the values that `operator` admits, and perhaps the gaps."""

    column: Column
    operator: Operator  # "any" admits every value and "none" no value; "not in" admits unseen categories
    gaps: bool
    threshold: float = 0.0  # finite
    levels: tuple[Level, ...] = ()

    def opposite(self) -> "Condition":
        return Condition(self.column, _OPPOSITES[self.operator], not self.gaps, self.threshold, self.levels)

    def _in_order(self) -> list[Level]:
        ranks = dict(zip(self.column.levels, self.column.ranks, strict=False))
        return sorted(self.levels, key=lambda level: ranks.get(level, 0))

    def _run(self) -> list[Level]:
        """The levels that it admits, in order, if they have one and follow each other in it."""
        listed, is_in = set(self.levels), self.operator == "in"
        ranked = sorted(
            pair for pair in zip(self.column.ranks, self.column.levels, strict=False) if (pair[1] in listed) == is_in
        )
        return [level for _, level in ranked] if ranked and ranked[-1][0] - ranked[0][0] < len(ranked) else []

    def words(self, digits: int | None = None, most_levels: int | None = None, gaps: bool = True) -> str:
        """One printable line, as in "mass <= 3500 or missing". Without `gaps`, it never adds "or missing"."""
        name = value_text(self.column.name)
        if self.operator == "any":
            return f"{name} is anything" if self.gaps else f"{name} is not missing"
        if self.operator == "none":
            return f"{name} is missing" if self.gaps else f"{name} is nothing"
        if len(run := self._run()) > 2:
            test = f"is {value_text(run[0])} to {value_text(run[-1])}"
        elif self.column.is_categorical:
            shown = [value_text(level, digits=EXACT_DIGITS) for level in self._in_order()[:most_levels]]
            if len(shown) < len(self.levels):
                shown.append(f"{len(self.levels) - len(shown):,} more")
            if len(self.levels) == 1:
                test = f"{'is' if self.operator == 'in' else 'is not'} {shown[0]}"
            else:
                test = f"{self.operator} {{{', '.join(shown)}}}"
        else:
            are_days = self.column.kind == "date" and self.column.largest > 0 and not self.column.largest % 1
            threshold = self.threshold // 1 if are_days and self.threshold % 1 == 0.5 else self.threshold
            test = f"{self.operator.replace('==', '=')} {value_text(threshold, self.column.kind, digits)}"
        if not (gaps and self.gaps):
            return f"{name} {test}"
        return f"{name} {test}, or is missing" if self.operator == "not in" else f"{name} {test} or missing"


@dataclass(frozen=True)
class Question:
    """A split. Rows that meet `condition` go to the node `left`, and all others to `left + 1`."""

    condition: Condition
    left: int

    @property
    def column(self) -> Column:
        return self.condition.column

    def side(self, left: bool) -> Condition:
        return self.condition if left else self.condition.opposite()

    def words(
        self, left: bool = True, digits: int | None = None, most_levels: int | None = None, gaps: bool = True
    ) -> str:
        return self.side(left).words(digits, most_levels, gaps)


def question_at(tree: Tree, schema: Schema, node: int) -> Question:
    """`node` is not a leaf."""
    branches = tree.branches
    column, default_left = schema.columns[branches.columns[node]], bool(branches.default_left[node])
    if column.is_categorical:
        codes = tree.listed_levels(node).tolist()
        levels = tuple(column.levels[code] for code in codes if code != MISSING)
        listed = Condition(column, "in" if levels else "none", MISSING in codes, levels=levels)
        condition = listed.opposite() if default_left else listed
    elif math.isinf(threshold := float(branches.thresholds[node])):
        condition = Condition(column, "any" if threshold > 0 and not tree.equality else "none", default_left)
    else:
        condition = Condition(column, "==" if tree.equality else "<=", default_left, threshold)
    return Question(condition, int(branches.lefts[node]))


def value_text(value: object, kind: str = "number", digits: int | None = None) -> str:
    """A name, label or cell on one printable line. Text is quoted only where it could be misread."""
    if isinstance(value, str):
        is_plain = value.isprintable() and value == value.strip() and value not in ("", "missing") and "," not in value
        return value if is_plain else repr(value)
    if not isinstance(value, float):
        return str(value)
    if kind == "date":
        return date_text(value)
    # Rounding spares the whole part, or 1700000002 would read as 1700000000.
    whole_digits = len(f"{abs(value):.0f}") if abs(value) < 1e16 else 0
    rounded = float(f"{value:.{max(digits or PLAIN_DIGITS, whole_digits)}g}")
    return repr(value if math.isinf(rounded) else rounded).removesuffix(".0")


@dataclass(frozen=True)
class Step:
    """A node on the way to the leaf. The root has no column and no condition."""

    column: str | None
    condition: str | None  # what the row met to get here
    rows: int  # training rows that got here
    counts: list[float]  # those rows, or their weights, by class
    mean: float | None = None  # of their numbers


def steps_to_leaf(tree: Tree, query: Table) -> list[Step]:
    """Climbs from the leaf that the model itself finds, so the two cannot disagree."""
    steps = []
    node = int(tree.leaves_of(query, 1)[0])
    while node:
        parent = int(tree.parents[node])
        question = question_at(tree, query.schema, parent)
        condition, value = question.side(node == question.left), query.column(question.column.name)[0].item()
        is_gap = query.cell(0, question.column.name) is None and value != UNSEEN
        # Rounding must not make it read as if 43.35 were above 43.35.
        looks_equal = value_text(value) == value_text(condition.threshold)
        words = condition.words(EXACT_DIGITS if looks_equal else None, gaps=is_gap)
        steps.append(_step(tree, node, question.column.name, words))
        node = parent
    return [_step(tree, 0, None, None), *reversed(steps)]


def _step(tree: Tree, node: int, column: str | None, condition: str | None) -> Step:
    mean = None if tree.moments is None else float(tree.predictions[node])
    return Step(column, condition, int(tree.sizes[node]), tree.counts(np.array([node]))[0].tolist(), mean)
