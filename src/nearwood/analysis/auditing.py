"""A table's doubtful labels, near-duplicates and odd rows."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.doubts import Doubt, TargetChecks
from nearwood.analysis.near_copies import MOST_NEAR_COPIES, column_subsets, count_near_copies, linked_groups, links_of
from nearwood.analysis.odd_rows import OddRow, odd_rows
from nearwood.neighbors.auto.auto_model import AutoModel
from nearwood.neighbors.similarity import Nearby
from nearwood.table.amounts import Amounts
from nearwood.table.dataset import Dataset
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels
from nearwood.table.row_names import RowNames, identifier_columns
from nearwood.table.table import Table
from nearwood.table.target import Target

# By chance alone, one table in twenty would show a near-duplicate.
_CHANCE_IN_A_TABLE = 0.05
_SAME_NUMBER = 0.05  # of the target's deviation
_ROWS_SEARCHED_TWICE = 100_000


class Duplicates(NamedTuple):
    rows: list[int]
    differing: list[str]  # the columns in which they are not all equal, the target included


@dataclass(frozen=True, eq=False)
class Audit:
    """Rows are numbered as their source counts them: from 1 in a file, and from 0 in memory."""

    rows: int
    label_scores: np.ndarray | None  # for each row, lowest for the most doubtful; NaN for an unlabelled one
    labels: list[Doubt]
    duplicates: list[Duplicates]
    odd: list[OddRow]
    has_classes: bool = True
    named_by: str | None = None
    names: dict[int, str] | None = None  # of the rows that are listed

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        lists = {name: [each._asdict() for each in getattr(self, name)] for name in ("labels", "duplicates", "odd")}
        found = {"rows": self.rows, **lists, "named_by": self.named_by, "names": self.names}
        return json.loads(json.dumps(found), parse_constant=str)


def audit_of(dataset: Dataset, target: Target | None, threads: int, kept: tuple[str, ...] = ()) -> Audit:
    """`dataset` has every row and no labels. `target` has a value or a gap for each."""
    table, numbers = dataset.examples.require_rows().table, dataset.row_numbers
    scores, doubts = (None, []) if target is None else _doubts(table, target, threads)
    nearby = Nearby.of(table, np.arange(len(table)), 2 * MOST_NEAR_COPIES, threads)
    labels = [each._replace(row=int(numbers[each.row]), neighbors=numbers[each.neighbors].tolist()) for each in doubts]
    groups, odd = _duplicates(table, target, nearby, threads), odd_rows(table, nearby)
    names = RowNames.of(dataset.parts, kept or identifier_columns(table.schema)[:1])
    listed = sorted(
        {*(each.row for each in doubts), *(each.row for each in odd), *(row for each in groups for row in each.rows)}
    )
    return Audit(
        len(table),
        scores,
        labels,
        [each._replace(rows=numbers[each.rows].tolist()) for each in groups],
        [each._replace(row=int(numbers[each.row])) for each in odd],
        isinstance(target, Labels),
        names and names.title,
        names and dict(zip(numbers[listed].tolist(), names.at(listed), strict=True)),
    )


def _doubts(table: Table, target: Target, threads: int) -> tuple[np.ndarray, list[Doubt]]:
    """Each row's score, which is NaN without a target, and the doubtful rows."""
    rows, scores = np.flatnonzero(target.is_usable), np.full(len(table), np.nan)
    examples = Examples(table if len(rows) == len(table) else table[rows], target.among(rows).unweighted)
    if not len(rows) or not examples.copies.any():
        scores[rows] = 1
        return scores, []
    model, prediction = AutoModel.fit_and_check(examples, threads)
    checks = TargetChecks.of(examples.target, prediction)
    scores[rows], found = checks.scores, checks.doubts(examples, np.arange(len(rows)), model, threads)
    return scores, [each._replace(row=int(rows[each.row]), neighbors=rows[each.neighbors].tolist()) for each in found]


def _duplicates(table: Table, target: Target | None, nearby: Nearby, threads: int) -> list[Duplicates]:
    """Groups of near-duplicates: first those that agree in the target, then those that differ in fewest columns."""
    chance, links = _CHANCE_IN_A_TABLE / len(table), []
    for view in column_subsets(table):
        if view is not table and len(table) > _ROWS_SEARCHED_TWICE:
            break
        own = nearby if view is table else Nearby.of(view, nearby.rows, 2 * MOST_NEAR_COPIES, threads)
        links.append(links_of(own, count_near_copies(view, own, chance)))
    pairs = np.hstack(links)
    if isinstance(target, Amounts) and target.is_usable.any():  # like things with unlike prices are different things
        pairs = pairs[:, ~(np.abs(np.subtract(*target.values[pairs])) > _SAME_NUMBER * np.nanstd(target.values))]
    groups = linked_groups(
        pairs, len(table), Examples(table, Labels.all_alike(len(table)) if target is None else target).copies
    )
    rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    if not len(rows := rows[np.argsort(groups[rows], kind="stable")]):
        return []
    starts = np.flatnonzero(np.diff(groups[rows], prepend=-1))
    columns = {name: table.column(name) for name in table.schema.names}
    target_name = "" if target is None else target.name or "the target"
    columns |= {} if target is None else {target_name: target.values}
    cells = np.nan_to_num(np.column_stack([own[rows] for own in columns.values()]), nan=-np.inf, neginf=-np.inf)
    differ, names = np.maximum.reduceat(cells, starts) != np.minimum.reduceat(cells, starts), np.array(list(columns))
    found = [
        Duplicates(own.tolist(), names[mask].tolist())
        for own, mask in zip(np.split(rows, starts[1:]), differ, strict=True)
    ]
    return sorted(
        found, key=lambda each: (target_name in each.differing, len(each.differing), -len(each.rows), each.rows[0])
    )
