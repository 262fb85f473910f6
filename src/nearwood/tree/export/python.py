"""A tree as a Python module that needs nothing but the standard library."""

import keyword
import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from nearwood.table.categories import Level, folded
from nearwood.table.schema import EPOCH, Column, Schema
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

# Python's compiler recurses once for each `elif`. Every branch returns, so a longer list can say `if` throughout.
_MOST_ELIFS = 12
_TAKEN_NAMES = ("row", "datetime", "timedelta", "float")

_IS_GAP = """def _is_gap(value, gaps=()):
    if isinstance(value, str):
        return value.strip().lower() in ("", "nan", *gaps)
    return value is None or type(value).__name__ == "NAType" or value != value or value in gaps"""

_READERS = {
    "number": """def _number(value, gaps=()):
    return None if _is_gap(value, gaps) or _is_gap(float(value), gaps) else float(value)""",
    "date": """def _date(value, gaps=()):
    if _is_gap(value, gaps):
        return None
    moment = datetime.fromisoformat(str(value).strip())
    return moment.astimezone(timezone.utc).replace(tzinfo=None) if moment.tzinfo else moment""",
    "category": """def _category(value):
    if not isinstance(value, str) and _is_gap(value):
        return None
    value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, (str, int, float)) else str(value)""",
}

_DAYS = """def _days(value):
    value = value.astype("m8[us]").item() if type(value).__name__ == "timedelta64" else value
    return value // timedelta(microseconds=1) / 86400e6 if isinstance(value, timedelta) else value"""

_EXPECTING = """def _expecting(form, read, value, gaps=(), largest=None, whole=False):
    try:
        found = read(value, gaps)
        if found is None or not (largest and abs(found) > largest or whole and found % 1):
            return found
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{form}, not {value!r}")"""

_AMONG = '''def _among(levels, others, value):
    """A level is found in any letter case or spacing, or by one of its `others`. The number 1 finds "1"."""

    def spelling(level):
        whole = isinstance(level, float) and level.is_integer()
        return " ".join(str(int(level) if whole else level).split()).casefold()

    if value is None or value in levels:
        return value
    found = (level for level in levels if spelling(level) == spelling(value))
    return next(found, others.get(spelling(value), value))'''


def to_python(model: TreeModel, probability_of: Level | None = None, leaf_ids: bool = False) -> str:
    """Source that defines `predict(row)`, where `row` maps column names to values."""
    rules = rules_of(model, answers_of(model, probability_of, leaf_ids))
    used = {column.name for column in rules.columns()}
    columns = [column for column in model.schema.columns if column.name in used]
    variables, kinds, grouped = _variables(columns), {column.kind for column in columns}, grouped_columns(model)
    outcome = "class of" if model.tree.moments is None else "number for"
    outcome = "leaf of" if leaf_ids else outcome if probability_of is None else "probability for"
    body = [f'"""The {outcome} `row`, which maps column names to values. None or NaN is a gap."""']
    body += [
        f"{variables[column.name]} = {_reading(column, model.schema, column.name in grouped)}" for column in columns
    ]
    body += _statements(rules, variables)
    has_durations = any(column.is_duration for column in columns)
    imports = ["datetime"] * ("date" in kinds) + ["timedelta"] * has_durations + ["timezone"] * ("date" in kinds)
    parts = [f"from datetime import {', '.join(imports)}"] if imports else []
    parts.append("\n".join(["def predict(row):", *(INDENT + line for line in body)]))
    parts += [_IS_GAP] * bool(columns) + [_DAYS] * has_durations + [_EXPECTING] * any(map(expected_form, columns))
    parts += [source for kind, source in _READERS.items() if kind in kinds]
    parts += [_AMONG] if "category" in kinds else []
    return "\n\n\n".join(parts)


def _variables(columns: list[Column]) -> dict[str, str]:
    """A distinct ASCII identifier for each column, as near to its name as may be."""
    variables, taken = {}, {*_TAKEN_NAMES, *keyword.kwlist}
    for at, column in enumerate(columns):
        name = re.sub(r"[^A-Za-z0-9]+", "_", column.name).strip("_")
        if not name.isidentifier():
            name = f"column_{name or at}"
        while name in taken:
            name += f"_{at}"
        taken.add(name)
        variables[column.name] = name
    return variables


def _reading(column: Column, schema: Schema, is_grouped: bool) -> str:
    cell = f"row[{_literal(column.name)}]"
    if column.heading:
        cell = f"row[{_literal(column.heading)}] if {_literal(column.heading)} in row else {cell}"
    if column.is_categorical:
        texts, known = category_texts(column, schema)[0], set(map(folded, column.levels))
        others = {folded(text): column.levels[code] if code >= 0 else None for code in texts for text in texts[code]}
        pairs = ", ".join(f"{_literal(text)}: {_literal(level)}" for text, level in others.items() if text not in known)
        return f"_among([{_literals(column.levels)}], {{{pairs}}}, _category({cell}))"
    gaps = _literals([*gap_texts(column, schema)[1:], *(gap_numbers(schema) if column.kind == "number" else [])])
    arguments = [f"_days({cell})" if column.is_duration else cell] + [f"gaps=[{gaps}]"] * bool(gaps)
    if not (form := expected_form(column, is_grouped)):
        return f"_number({', '.join(arguments)})"
    arguments += [f"largest={largest!r}" for largest in filter(None, [largest_number(column)])]
    arguments += ["whole=True"] * is_grouped
    return f"_expecting({_literal(f'{column.name} must be {form}')}, _{column.kind}, {', '.join(arguments)})"


def _statements(rules: Rules, variables: dict[str, str], indent: str = "") -> Iterator[str]:
    is_short = 0 < len(rules.cases) <= _MOST_ELIFS
    for at, (condition, then) in enumerate(rules.cases):
        yield f"{indent}{'elif' if at and is_short else 'if'} {_test(condition, variables[condition.column.name])}:"
        yield from _statements(then, variables, indent + INDENT)
    if is_short:
        yield f"{indent}else:"
    yield f"{indent}{INDENT * is_short}return {_literal(rules.answer)}"


def _test(condition: Condition, name: str) -> str:
    operator = condition.operator
    if operator == "any":
        return "True" if condition.gaps else f"{name} is not None"
    if operator == "none":
        return f"{name} is None" if condition.gaps else "False"
    if condition.column.is_categorical:
        levels: list[Level | None] = [*condition.levels]
        if condition.gaps == (operator == "in"):
            levels.append(None)
        if len(levels) == 1:
            return f"{name} {'==' if operator == 'in' else '!='} {_literal(levels[0])}"
        return f"{name} {operator} {{{_literals(levels)}}}"
    if condition.column.kind == "number":
        test = f"{name} {operator} {condition.threshold!r}"
    else:
        first, last = (EPOCH + ticks * TICK for ticks in ticks_at(condition))
        test = f"{name} {operator} {_moment(last)}"
        if operator in ("==", "!=") and first != last:
            test = f"{'not ' * (operator == '!=')}{_moment(first)} <= {name} <= {_moment(last)}"
    return f"{name} is None or {test}" if condition.gaps else f"{name} is not None and {test}"


def _moment(moment: datetime) -> str:
    return repr(moment).removeprefix("datetime.").replace(", 0, 0)", ")")


def _literal(value: Level | None) -> str:
    if isinstance(value, float) and math.isinf(value):
        return f'float("{value}")'
    if not isinstance(value, str):
        return repr(value)
    text = str.__repr__(value)  # a subclass, such as an enumeration's member, would print its own name
    return text if '"' in value else f'"{text[1:-1]}"'


def _literals(values: Iterable[Level | None]) -> str:
    return ", ".join(map(_literal, values))
