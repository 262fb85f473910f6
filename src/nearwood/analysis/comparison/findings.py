"""What in a table deserves a look before anyone trusts a model of it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwood.analysis.comparison.splits import Rows
from nearwood.data.categories import Level
from nearwood.data.holdout import stratified_folds, stratified_order
from nearwood.data.repeats import identical_rows
from nearwood.models.neighbors.found import Neighbors
from nearwood.models.neighbors.leave_out import scored_rows, search_leaving_out
from nearwood.models.neighbors.neighbor_model import NeighborModel
from nearwood.models.tree.depth import cross_validated_errors
from nearwood.models.tree.settings import TreeSettings

WITNESSES = 10  # the neighbours that must all disagree with a row's label
GIVEAWAY_SAMPLE = 5000
# A column gives the target away if it alone removes this share of the baseline's mistakes, given enough of them.
_GIVEAWAY_SHARE, _FEWEST_MISTAKES = 0.85, 10


class Giveaway(NamedTuple):
    column: str
    accuracy: float  # held out, of a tree on this column alone


class Suspect(NamedTuple):
    row: int
    label: Level
    neighbors_say: Level  # their most common label
    votes: int


@dataclass(frozen=True)
class Findings:
    copies: int  # rows that accidentally repeat another
    contradicted: int  # rows whose values equal those of a row with another label
    giveaways: list[Giveaway]
    suspects: list[Suspect]  # the most clearly contradicted first
    rows_checked: int  # for suspects


def find(rows: Rows, sample: np.ndarray, model: NeighborModel, threads: int) -> Findings:
    """`model` is a kNN of the `sample` of the rows."""
    fitted = rows if len(sample) == len(rows) else rows[sample]
    checked = scored_rows(fitted.labels, fitted.copies)
    suspects = [found._replace(row=int(sample[found.row])) for found in _suspects(fitted, checked, model, threads)]
    copies = len(rows) - int(rows.copies.max()) - 1
    return Findings(copies, _contradicted(rows), _giveaways(fitted), suspects, len(checked))


def _contradicted(rows: Rows) -> int:
    alike, classes = identical_rows(rows.table.numbers, rows.table.codes), len(rows.labels.classes)
    labels_of_each = np.bincount(np.unique(alike * classes + rows.labels.codes) // classes)
    return int((labels_of_each[alike] > 1).sum())


def _giveaways(rows: Rows) -> list[Giveaway]:
    order = stratified_order(rows.labels, rows.copies)
    sample = rows[order[np.diff(rows.copies[order], prepend=-1) != 0][:GIVEAWAY_SAMPLE]]
    counts = sample.labels.counts()
    halves = stratified_folds(sample.labels, sample.copies if sample.groups is None else sample.groups, 2) == 1
    if len(sample) - counts.max() < _FEWEST_MISTAKES or not halves.any():
        return []
    allowed = (1 - _GIVEAWAY_SHARE) * (1 - counts.max() / len(sample))
    depth, found = 2 + 2 * math.ceil(math.log2(np.count_nonzero(counts))), []
    # Along a sorted number, each mistake of a tree accounts for at most two changes of label, and each leaf for one.
    most_changes = 2 * allowed * len(sample) + 2 * 2**depth
    for name, column in sample.table.schema.by_name.items():
        alone, codes = sample.table.select([name]), sample.labels.codes
        changes = np.count_nonzero(np.diff(codes[np.lexsort((codes, alone.column(name)))]))
        if changes > most_changes and not column.is_categorical:
            continue
        error = cross_validated_errors(alone, sample.labels, None, (halves, ~halves), TreeSettings(depth), 1)[1].min()
        if error <= allowed:
            found.append(Giveaway(name, float(1 - error)))
    return sorted(found, key=lambda giveaway: -giveaway.accuracy)


def _suspects(rows: Rows, checked: np.ndarray, model: NeighborModel, threads: int) -> list[Suspect]:
    codes, classes = rows.labels.codes, rows.labels.classes.tolist()
    # A row of a tiny class has too few of its kind to be found among them.
    sizes = np.bincount(codes[np.unique(rows.copies, return_index=True)[1]], minlength=len(classes))
    checked = checked[sizes[codes[checked]] > WITNESSES]
    if not len(checked):
        return []
    suspects: list[Suspect] = []

    def examine(at: np.ndarray, found: Neighbors) -> None:
        own = codes[checked[at]]
        is_alone = (found.labels != own[:, None]).all(axis=1) & (found.unlisted[np.arange(len(at)), own] == 0)
        for row, labels in zip(checked[at][is_alone].tolist(), found.labels[is_alone], strict=True):
            votes = np.bincount(labels)
            suspects.append(Suspect(row, classes[codes[row]], classes[votes.argmax()], int(votes.max())))

    search_leaving_out(model.searcher, rows.table, checked, rows.copies, WITNESSES, threads, examine)
    return sorted(suspects, key=lambda suspect: (-suspect.votes, suspect.row))
