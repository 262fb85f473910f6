"""A tree as a Python module that needs nothing but the standard library."""

import keyword
import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from nearwood.table.categories import Level
from nearwood.table.schema import Column
from nearwood.tree.export.rules import INDENT, Rules, moments_at, rules_of
from nearwood.tree.questions import Condition
from nearwood.tree.tree_model import TreeModel

# Python's compiler recurses once for each `elif`. Every branch returns, so a longer list can say `if` throughout.
_MOST_ELIFS = 12
_TAKEN_NAMES = ("row", "datetime", "float")

_IS_GAP = """def _is_gap(value):
    return value is None or type(value).__name__ == "NAType" or value != value"""

_READERS = {
    "number": """def _number(value):
    return None if _is_gap(value) or _is_gap(float(value)) else float(value)""",
    "date": """def _date(value):
    if _is_gap(value):
        return None
    moment = datetime.fromisoformat(str(value))
    return moment.astimezone(timezone.utc).replace(tzinfo=None) if moment.tzinfo else moment""",
    "category": """def _category(value):
    if _is_gap(value):
        return None
    value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, (str, int, float)) else str(value)""",
}

_AMONG = '''def _among(levels, value):
    """A level is found in any letter case or spacing. The number 1 finds "1", and True finds "true"."""

    def spelling(level):
        whole = isinstance(level, float) and level.is_integer()
        return " ".join(str(int(level) if whole else level).split()).casefold()

    if value is None or value in levels:
        return value
    return next((level for level in levels if spelling(level) == spelling(value)), value)'''


def to_python(model: TreeModel) -> str:
    """Source that defines `predict(row)`, where `row` maps column names to values."""
    rules = rules_of(model, every_spelling=True)
    used = {condition.column.name for condition in rules.conditions()}
    columns = [column for column in model.schema.columns if column.name in used]
    variables, kinds = _variables(columns), {column.kind for column in columns}
    outcome = "class of" if model.tree.moments is None else "number for"
    body = [f'"""The {outcome} `row`, which maps column names to values. None or NaN is a gap."""']
    body += [f"{variables[column.name]} = {_reading(column)}" for column in columns]
    body += _statements(rules, variables)
    parts = ["from datetime import datetime, timezone"] if "date" in kinds else []
    parts.append("\n".join(["def predict(row):", *(INDENT + line for line in body)]))
    parts += [_IS_GAP] if columns else []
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


def _reading(column: Column) -> str:
    value = f"_{column.kind}(row[{_literal(column.name)}])"
    return f"_among([{_literals(column.levels)}], {value})" if column.is_categorical else value


def _statements(rules: Rules, variables: dict[str, str], indent: str = "") -> Iterator[str]:
    is_short = 0 < len(rules.cases) <= _MOST_ELIFS
    for at, (condition, then) in enumerate(rules.cases):
        yield f"{indent}{'elif' if at and is_short else 'if'} {_test(condition, variables[condition.column.name])}:"
        yield from _statements(then, variables, indent + INDENT)
    if is_short:
        yield f"{indent}else:"
    yield f"{indent}{INDENT * is_short}return {_literal(rules.otherwise.label)}"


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
        first, last = moments_at(condition)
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
