"""A tree as one standard SQL `CASE` expression, which SQLite and DuckDB evaluate exactly as the model does."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from nearwood.runtime.errors import InputError
from nearwood.table.categories import Level
from nearwood.table.schema import Column
from nearwood.table.target import Labels, plain_values
from nearwood.tree.export.rules import INDENT, Rules, moments_at, rules_of
from nearwood.tree.questions import Condition
from nearwood.tree.tree_model import TreeModel

# SQLite's parser overflows at about 17 nested CASEs. Deeper rules are joined with AND instead.
MOST_NESTED_CASES = 10
_OPERATORS = {"==": "=", "!=": "<>", "in": "IN", "not in": "NOT IN"}
_UNWRITABLE = re.compile("[\x00\ud800-\udfff]")
_SCALE = 2**62


def to_sql(model: TreeModel) -> str:
    """An expression over columns with the training table's names. NULL and NaN are gaps."""
    rules = rules_of(model, every_spelling=True)
    spellings = Counter(name.lower() for name in model.schema.names)
    for name in dict.fromkeys(condition.column.name for condition in rules.conditions()):
        if not name or spellings[name.lower()] > 1:
            problem = "differs from another only in letter case" if name else "is empty"
            raise InputError(f"SQL cannot name the column {name!r}: its name {problem}; rename it and fit again")
    as_text = isinstance(model.target, Labels) and _are_mixed(plain_values(model.target.classes))
    if not rules.cases:
        return f"CASE WHEN 1 = 1 THEN {_literal(rules.otherwise.label, as_text)} END"
    return "\n".join(_Writer(model, as_text).case(rules, 0))


class _Writer:
    def __init__(self, model: TreeModel, labels_as_text: bool) -> None:
        self.labels_as_text = labels_as_text
        columns = model.schema.categorical
        self.mixed_columns = {column.name for column in columns if _are_mixed(column.levels)}
        self.may_hold_nan = {column.name for column in model.schema.columns if _may_hold_nan(column)}

    def case(self, rules: Rules, depth: int) -> Iterator[str]:
        indent = INDENT * 2 * depth
        yield f"{indent}CASE"
        yield from self.branches(rules, depth, [])
        yield f"{indent}{INDENT}ELSE {_literal(rules.otherwise.label, self.labels_as_text)}"
        yield f"{indent}END"

    def branches(self, rules: Rules, depth: int, outer_tests: list[str]) -> Iterator[str]:
        for condition, then in rules.cases:
            tests = [*outer_tests, self.test(condition)]
            joined = " AND ".join(f"({test})" for test in tests) if outer_tests else tests[0]
            when = f"{INDENT * (2 * depth + 1)}WHEN {joined} THEN"
            if then.cases and depth + 1 < MOST_NESTED_CASES:
                yield when
                yield from self.case(then, depth + 1)
            else:
                yield from self.branches(then, depth, tests)
                yield f"{when} {_literal(then.otherwise.label, self.labels_as_text)}"

    def test(self, condition: Condition) -> str:
        """True for the condition's rows; false or NULL for the others.

        DuckDB keeps NaN apart from NULL and ranks it above every number. `x * 0 = 0` holds for numbers alone.
        """
        column, operator = condition.column, condition.operator
        name = _quoted(column.name, '"')
        may_hold_nan = column.name in self.may_hold_nan
        is_gap = f"{name} IS NULL OR {name} * 0 <> 0" if may_hold_nan else f"{name} IS NULL"
        is_value = f"{name} * 0 = 0" if may_hold_nan else f"{name} IS NOT NULL"
        if operator == "any":
            return "1 = 1" if condition.gaps else is_value
        if operator == "none":
            return is_gap if condition.gaps else "1 = 0"
        test, passes_nan = self.comparison(condition, name), may_hold_nan and operator in (">", "!=", "not in")
        if condition.gaps:
            return f"{test} OR {name} IS NULL" if passes_nan else f"{test} OR {is_gap}"
        return f"{test} AND {is_value}" if passes_nan else test

    def comparison(self, condition: Condition, name: str) -> str:
        column, operator = condition.column, _OPERATORS.get(condition.operator, condition.operator)
        if column.is_categorical:
            levels = (_literal(level, column.name in self.mixed_columns) for level in condition.levels)
            return f"{name} {operator} ({', '.join(levels)})"
        if column.kind == "number":
            # SQLite compares large integers exactly, where the model rounds them to float64 first.
            return f"{name}{' * 1e0' * (abs(condition.threshold) >= 2**53)} {operator} {_double(condition.threshold)}"
        # ISO text sorts as time does, and serves for a DATE, a TIMESTAMP and SQLite's text alike.
        text, (first, last) = f"REPLACE(CAST({name} AS VARCHAR), 'T', ' ')", moments_at(condition)
        longest = last.isoformat(" ", "microseconds")
        if condition.operator in ("<=", ">"):
            return f"{text} {operator} '{longest}'"
        shortest = first.isoformat(" ", "microseconds").rstrip("0:.").rstrip()
        return f"{text} {'NOT ' * (condition.operator == '!=')}BETWEEN '{shortest}' AND '{longest}'"


def _are_mixed(values: list[Level] | tuple[Level, ...]) -> bool:
    """A SQL column has one type, so text beside numbers must all be text."""
    return len({isinstance(value, str) for value in values}) > 1


def _may_hold_nan(column: Column) -> bool:
    return column.kind != "date" and not any(isinstance(level, str | bool) for level in column.levels)


def _literal(value: Level, as_text: bool) -> str:
    if as_text or isinstance(value, str):
        return _quoted(value if isinstance(value, str) else str(value), "'")
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return _double(value) if isinstance(value, float) else str(value)


def _quoted(text: str, quote: str) -> str:
    if _UNWRITABLE.search(text):
        raise InputError(f"SQL cannot hold the text {text!r}; remove its NUL or surrogate and fit again")
    return quote + text.replace(quote, quote * 2) + quote


def _double(value: float) -> str:
    """An expression that an engine reads as exactly this float64."""
    if math.isinf(value):
        raise InputError("SQL has no literal for infinity, which is a category of this tree; rename it and fit again")
    if 0 < abs(value) < 1e-200:  # SQLite misreads the smallest numbers, but divides by a power of two exactly
        return f"{_double(value * _SCALE)} / {_SCALE}"
    text = repr(value)
    if len(text) <= 8 and "e" not in text and float(np.float32(value)) == value:
        return text.removesuffix(".0")
    # SQLite rounds twice, which can go wrong for digits that lie almost halfway to the next float64.
    spacing = math.ulp(math.nextafter(abs(value), 0))
    if abs(Decimal(text) - Decimal(value)) > Decimal("0.48") * Decimal(spacing):
        text = f"{value:.17e}"
    # Without an exponent DuckDB reads a DECIMAL, which it would round to the column's type.
    return text if "e" in text else f"{text}e0"
