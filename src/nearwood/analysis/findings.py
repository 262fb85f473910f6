"""What in a table deserves a look before anyone trusts a model of it."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nearwood.analysis.doubts import Doubt
from nearwood.model import Sweep
from nearwood.registry import DEPTH, TREE
from nearwood.table.amounts import Amounts
from nearwood.table.categories import Level
from nearwood.table.copies import identical_rows
from nearwood.table.holdout import Examples
from nearwood.table.scores import ACCURACY, RMSE
from nearwood.table.target import classes_of

GIVEAWAY_SAMPLE = 5000
# A column gives the target away if it alone removes this share of the baseline's mistakes, given enough of them.
_GIVEAWAY_SHARE, _FEWEST_MISTAKES = 0.85, 10


class Giveaway(NamedTuple):
    column: str
    accuracy: float  # held out, of a tree on this column alone; for numbers, its R squared


class Suspect(NamedTuple):
    row: int
    label: Level
    neighbors_say: Level  # the likelier label or number
    votes: int  # of the nearest rows, those that side with it
    score: float


@dataclass(frozen=True)
class Findings:
    copies: int  # rows that accidentally repeat another
    contradicted: int  # rows whose values equal those of a row with another label
    giveaways: list[Giveaway]
    suspects: list[Suspect]  # the most doubtful first
    rows_checked: int  # for suspects


def find(rows: Examples, sample: np.ndarray, doubts: list[Doubt], rows_checked: int) -> Findings:
    """The `doubts` are about the `sample` of the rows."""
    fitted, copies = rows if len(sample) == len(rows) else rows[sample], len(rows) - int(rows.copies.max()) - 1
    suspects = [
        Suspect(int(sample[each.row]), each.label, each.likelier, len(each.neighbors), each.score) for each in doubts
    ]
    if isinstance(rows.target, Amounts):
        return Findings(copies, 0, _number_giveaways(fitted), suspects, rows_checked)
    return Findings(copies, _contradicted(rows), _giveaways(fitted), suspects, rows_checked)


def _contradicted(rows: Examples) -> int:
    alike, classes = identical_rows(rows.table.numbers, rows.table.codes), len(classes_of(rows.target))
    labels_of_each = np.bincount(np.unique(alike * classes + rows.target.values) // classes)
    return int((labels_of_each[alike] > 1).sum())


def _giveaways(rows: Examples) -> list[Giveaway]:
    sample = rows[rows.sample(GIVEAWAY_SAMPLE)]
    counts, halves = (
        sample.target_sums(),
        Examples(sample.table, sample.target, sample.groups, sample.times, sample.copies).splits(2),
    )
    if len(sample) - counts.max() < _FEWEST_MISTAKES or not halves:
        return []
    allowed = (1 - _GIVEAWAY_SHARE) * (1 - counts.max() / len(sample))
    depth, found = 2 + 2 * math.ceil(math.log2(np.count_nonzero(counts))), []
    # Along a sorted number, each mistake of a tree accounts for at most two changes of label, and each leaf for one.
    most_changes = 2 * allowed * len(sample) + 2 * 2**depth
    for name, column in sample.table.schema.by_name.items():
        alone, codes = Examples(sample.table.select([name]), sample.target), sample.target.values
        changes = np.count_nonzero(np.diff(codes[np.lexsort((codes, alone.table.column(name)))]))
        if changes > most_changes and not column.is_categorical:
            continue
        path = TREE.model.path(
            alone,
            [replace(half, examples=alone, pool=alone) for half in halves],
            Sweep(DEPTH, ACCURACY, depth, False),
            n_jobs=1,
        )
        if (error := path.losses[1].min() / path.weights[1]) <= allowed:
            found.append(Giveaway(name, float(1 - error)))
    return sorted(found, key=lambda giveaway: -giveaway.accuracy)


def _number_giveaways(rows: Examples) -> list[Giveaway]:
    sample, found = rows[rows.sample(GIVEAWAY_SAMPLE)], []
    halves = Examples(sample.table, sample.target, sample.groups, sample.times, sample.copies).splits(2)
    for column in sample.schema.numeric if halves and len(sample) >= 4 * _FEWEST_MISTAKES else ():
        alone = Examples(sample.table.select([column.name]), sample.target)
        own = [replace(half, examples=alone, pool=alone) for half in halves]
        losses = TREE.model.path(alone, own, Sweep(DEPTH, RMSE, 7, False), n_jobs=1).losses[1]
        if losses.min() < (1 - _GIVEAWAY_SHARE) ** 2 * losses[0]:
            found.append(Giveaway(column.name, float(1 - losses.min() / losses[0])))
    return sorted(found, key=lambda giveaway: -giveaway.accuracy)
