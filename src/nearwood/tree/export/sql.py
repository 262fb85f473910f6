"""A tree as one SQL `CASE` expression, which gives the model's own answers or fails with an error."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal

import numpy as np

from nearwood.runtime.errors import InputError
from nearwood.table.categories import MISSING, Level
from nearwood.table.schema import EPOCH, Column, date_text
from nearwood.tree.export.dialects import Dialect, dialect_named
from nearwood.tree.export.forms import (
    category_texts,
    expected_form,
    gap_numbers,
    gap_texts,
    grouped_columns,
    largest_number,
)
from nearwood.tree.export.rules import INDENT, TICK, Rules, answers_of, rules_of, ticks_at
from nearwood.tree.questions import Condition
from nearwood.tree.tree_model import TreeModel

# SQL Server nests at most ten CASEs, and reading a column may take two. Deeper rules are joined with AND instead.
MOST_NESTED_CASES = 8
_OPERATORS = {"==": "=", "!=": "<>", "in": "IN", "not in": "NOT IN"}
_SCALE = 2**62


def to_sql(
    model: TreeModel, dialect: str | None = None, probability_of: Level | None = None, leaf_ids: bool = False
) -> str:
    """An expression over columns with the training table's own names. NULL and NaN are gaps."""
    answers = answers_of(model, probability_of, leaf_ids)
    rules, writer = rules_of(model, answers), _Writer(model, dialect_named(dialect), answers)
    spellings = Counter(name.lower() for name in model.schema.names)
    for name in (column.name for column in rules.columns()):
        if not name or spellings[name.lower()] > 1:
            problem = "differs from another only in letter case" if name else "is empty"
            raise InputError(f"SQL cannot name the column {name!r}: its name {problem}; rename it and fit again")
    if not rules.cases:
        return f"CASE WHEN 1 = 1 THEN {writer.answer(rules.answer, is_last=True)} END"
    return "\n".join(writer.case(rules, 0, [line for column in rules.columns() for line in writer.checks(column)]))


class _Writer:
    def __init__(self, model: TreeModel, dialect: Dialect, answers: list[Level]) -> None:
        self.dialect, self.schema, self.with_gaps = dialect, model.schema, model.columns_with_gaps()
        self.answers_are_text = any(isinstance(answer, str) for answer in answers)  # since a result has one type
        self.texts = {column.name: category_texts(column, self.schema) for column in self.schema.categorical}
        self.markers, self.grouped = gap_numbers(self.schema), grouped_columns(model)
        self.read: dict[str, tuple[str, str]] = {}

    def case(self, rules: Rules, depth: int, checks: Iterable[str] = ()) -> Iterator[str]:
        indent = INDENT * 2 * depth
        yield f"{indent}CASE"
        yield from (INDENT + line for line in checks)
        yield from self.branches(rules, depth, [])
        yield f"{indent}{INDENT}ELSE {self.answer(rules.answer, not depth)}"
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
                yield f"{when} {self.answer(then.answer)}"

    def answer(self, value: Level, is_last: bool = False) -> str:
        """One cast makes every answer a float, where PostgreSQL would give decimals."""
        if self.answers_are_text:
            return self.dialect.text(value if isinstance(value, str) else str(value))
        if isinstance(value, float):
            return self.dialect.cast(_double(value), "double") if is_last else _double(value)
        return self.dialect.truth(value) if isinstance(value, bool) else str(value)

    def named(self, column: Column) -> tuple[str, str]:
        """The column, and its text, trimmed and in lower case."""
        if column.name not in self.read:
            name = self.dialect.name(column.heading or column.name)
            self.read[column.name] = name, f"TRIM({self.dialect.cast(name, 'text')})"
        name, text = self.read[column.name]
        return name, text if column.is_categorical and not self.texts[column.name][1] else f"LOWER({text})"

    def gap_words(self, column: Column) -> str:
        """The spellings of a gap, as SQL literals. Empty for a column that had no gaps in training."""
        return ", ".join(map(self.dialect.text, gap_texts(column, self.schema))) * (column.name in self.with_gaps)

    def is_timed(self, column: Column) -> bool:
        """Whether the engine holds the column as a date or a duration, and not as a number."""
        return column.kind == "date" or (column.is_duration and self.dialect.duration is not None)

    def time_patterns(self, column: Column) -> tuple[str, str]:
        """How the dialect reads this date or duration, and how it writes a literal to compare with it."""
        return self.dialect.date if column.kind == "date" else self.dialect.duration or self.dialect.date

    def checks(self, column: Column) -> Iterator[str]:
        """The form that a column must have, and a branch that fails on any other unless the engine's cast will."""
        if column.is_categorical:
            return
        (name, text), dialect = self.named(column), self.dialect
        form = expected_form(column, column.name in self.grouped)
        message = f"{column.name} must be {form or 'a number'}"
        pattern = dialect.bad_date if column.kind == "date" else dialect.bad_number * (not self.is_timed(column))
        tests = [pattern.format(name, text=text)] if pattern else []
        if tests and (gaps := self.gap_words(column)):
            tests = [f"({tests[0]}) AND {text} NOT IN ({gaps})"]
        if (largest := largest_number(column)) and not self.is_timed(column):
            tests.append(f"ABS({self.value(column)}) > {_double(largest)}")
        if column.name in self.grouped:
            tests.append(f"{self.value(column)} <> {dialect.rounded.format(self.value(column))}")
        if form or tests:
            yield f"/* {re.sub(r'[^a-zA-Z0-9 ,.:%$_-]', '?', message)}{', or the query fails' * bool(tests)} */"
        if tests:
            failure = dialect.failure_with(message, text)
            yield f"WHEN CASE WHEN {' OR '.join(tests)} THEN {failure} END IS NOT NULL THEN NULL"

    def value(self, column: Column) -> str:
        """An expression for the column's number or time, which is NULL for a gap."""
        (name, text), dialect = self.named(column), self.dialect
        if self.is_timed(column):
            value = self.time_patterns(column)[0].format(name)
        else:
            value = dialect.cast(name, "double")
            for marker in self.markers:
                value = f"NULLIF({value}, {_double(marker)})"
        gaps = self.gap_words(column)
        return f"CASE WHEN {text} NOT IN ({gaps}) THEN {value} END" if gaps else value

    def test(self, condition: Condition) -> str:
        """True for the condition's rows; false or NULL for the others.

        Some engines keep NaN apart from NULL and rank it above every number. `x * 0 = 0` holds for numbers alone.
        """
        column, operator = condition.column, condition.operator
        if column.is_categorical:
            return self.membership(condition)
        value, has_nan = self.value(column), self.dialect.has_nan and not self.is_timed(column)
        is_gap = f"COALESCE({value} * 0, 1) <> 0" if has_nan else f"{value} IS NULL"
        is_value = f"{value} * 0 = 0" if has_nan else f"{value} IS NOT NULL"
        if operator == "any":
            return "1 = 1" if condition.gaps else is_value
        if operator == "none":
            return is_gap if condition.gaps else "1 = 0"
        test = f"{value} {self.comparison(condition)}"
        if condition.gaps:
            return f"{test} OR {is_gap}"
        return f"{test} AND {is_value}" if has_nan and operator in (">", "!=") else test

    def membership(self, condition: Condition) -> str:
        """A category is compared as text, since a loader may have made it text, a number or a boolean."""
        column, is_in = condition.column, condition.operator in ("in", "none")
        codes = column.index.codes(condition.levels).tolist() + [MISSING] * (condition.gaps == is_in)
        texts = ", ".join(self.dialect.text(text) for code in codes for text in self.texts[column.name][0][code])
        text = self.dialect.exact_text.format(f"COALESCE({self.named(column)[1]}, '')")
        return f"{text} {'NOT ' * (not is_in)}IN ({texts})" if texts else f"1 = {int(not is_in)}"

    def comparison(self, condition: Condition) -> str:
        column, operator = condition.column, _OPERATORS.get(condition.operator, condition.operator)
        if not self.is_timed(column):
            return f"{operator} {_double(condition.threshold)}"
        pattern = self.time_patterns(column)[1]

        def literal(ticks: int, is_start: bool = False) -> str:
            moment = (EPOCH + ticks * TICK).isoformat(" ", "microseconds")
            if pattern == "{moment}":  # as text, a day must not sort before its own midnight
                return f"'{moment.rstrip('0:.').rstrip() if is_start else moment}'"
            text = pattern.format(moment=f"'{moment}'", ticks=ticks, seconds=f"{Decimal(ticks).scaleb(-6):f}")
            return (
                f"{text} /* {date_text(condition.threshold)} */"
                if column.kind == "date" and "moment" not in pattern
                else text
            )

        first, last = ticks_at(condition)
        if condition.operator in ("<=", ">"):
            return f"{operator} {literal(last)}"
        return f"{'NOT ' * (condition.operator == '!=')}BETWEEN {literal(first, True)} AND {literal(last)}"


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
