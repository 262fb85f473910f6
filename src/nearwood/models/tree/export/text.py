"""A tree as rules for people to read."""

from collections.abc import Iterator

from nearwood.models.tree.export.rules import INDENT, Leaf, Rules, rules_of
from nearwood.models.tree.questions import value_text
from nearwood.models.tree.tree import TreeModel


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
    return f"{value_text(leaf.label)} ({leaf.share:.1%} of {leaf.rows:,} row{'' if leaf.rows == 1 else 's'})"
