"""A tree for people: as indented rules, and as a table with a line for each leaf."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nearwood.runtime.errors import counted, figure
from nearwood.table.categories import Level
from nearwood.table.labels import classes_of, plain_values
from nearwood.tree.export.rules import INDENT, Rules, answers_of, class_code, rules_of
from nearwood.tree.questions import Condition, question_at, value_text
from nearwood.tree.tree_model import TreeModel


def to_text(model: TreeModel, probability_of: Level | None = None) -> str:
    """Each leaf has its training rows, and the true share among them of its class or of the one that is asked for."""
    tree, with_gaps = model.tree, model.columns_with_gaps()
    labels, rules = answers_of(model), rules_of(model, answers_of(model, leaf_ids=True))
    asked = None if probability_of is None else class_code(model, probability_of)

    def outcome(node: int) -> str:
        rows = counted(int(tree.sizes[node]), "row")
        if tree.moments is not None:
            return f"{figure(float(labels[node]), 6)} (mean of {rows})"
        [counts] = tree.counts(np.array([node]))
        share = counts[tree.predictions[node] if asked is None else asked] / counts.sum()
        return (
            f"{value_text(labels[node])} ({share:.1%} of {rows})"
            if asked is None
            else f"{share:.1%} {value_text(probability_of)} (of {rows})"
        )

    def lines(rules: Rules, indent: str) -> Iterator[str]:
        for at, (condition, then) in enumerate(rules.cases):
            opening = f"{indent}{'else if' if at else 'if'} {condition.words(gaps=condition.column.name in with_gaps)}:"
            if then.cases:
                yield opening
                yield from lines(then, indent + INDENT)
            else:
                yield f"{opening} {outcome(then.node)}"
        yield f"{indent}else: {outcome(rules.node)}"

    text = "\n".join(lines(rules, "")) if rules.cases else f"always: {outcome(rules.node)}"
    positive, threshold, _ = model.target.decision
    if threshold is None or asked is not None:
        return text
    label = value_text(plain_values(classes_of(model.target))[positive or 0])
    return f"{text}\n({label} is predicted from a probability of {threshold:.1%} up)"


def rule_table(model: TreeModel, probability_of: Level | None = None) -> dict[str, Any]:
    """Columns with each leaf's number, rule, training rows and prediction, the highest rate or number first.

    The rate is the true share of the class that is asked for, or else of the positive one, or of the leaf's own.
    """
    tree, with_gaps, leaves = model.tree, model.columns_with_gaps(), np.flatnonzero(model.tree.is_leaf)
    paths: dict[int, dict[tuple[str, str], Condition]] = {0: {}}
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        question, path = question_at(tree, model.schema, node), paths.pop(node)
        for child in (question.left, question.left + 1):
            paths[child] = _narrowed(path, question.side(child == question.left))
    words = (
        " and ".join(_bracketed(each, with_gaps) for each in paths[leaf].values()) or "always"
        for leaf in leaves.tolist()
    )
    table = {"leaf": leaves, "rule": np.array(list(words), object), "rows": tree.sizes[leaves]}
    table["prediction"], key = model.target.decoded(tree.predictions[leaves]), "prediction"
    if tree.moments is None or probability_of is not None:
        asked = model.target.decision.positive if probability_of is None else class_code(model, probability_of)
        key = "rate" if asked is None else f"rate_{plain_values(classes_of(model.target))[asked]}"
        counts = (tree.counts(leaves[at : at + 1])[0] for at in range(len(leaves)))
        codes = tree.predictions[leaves] if asked is None else np.full(len(leaves), asked)
        table[key] = np.array([own[code] / own.sum() for own, code in zip(counts, codes, strict=True)])
    order = np.argsort(-table[key], kind="stable")
    return {name: cells[order] for name, cells in table.items()}


def _narrowed(path: dict[tuple[str, str], Condition], condition: Condition) -> dict[tuple[str, str], Condition]:
    """A later bound on a column replaces an earlier one on the same side, and two sets of levels become one."""
    name, operator = condition.column.name, condition.operator
    key = (name, "in" if operator == "not in" else f"{operator}{condition.threshold if operator == '!=' else ''}")
    if (earlier := path.get(key)) is not None:
        condition = replace(condition, gaps=condition.gaps and earlier.gaps)
        if key[1] == "in":
            first, second = sorted((earlier, condition), key=lambda each: each.operator)
            if first.operator == "not in":
                levels = tuple(dict.fromkeys(first.levels + second.levels))
            else:
                levels = tuple(level for level in first.levels if (level in second.levels) == (second.operator == "in"))
            condition = replace(condition, operator=first.operator if levels else "none", levels=levels)
    return path | {key: condition}


def _bracketed(condition: Condition, with_gaps: set[str]) -> str:
    has_gaps = condition.column.name in with_gaps
    return f"({condition.words()})" if has_gaps and condition.gaps else condition.words(gaps=False)
