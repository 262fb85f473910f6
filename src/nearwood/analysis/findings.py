"""The report's data checks: duplicates, contradictory rows, columns that leak the target, and doubtful labels."""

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
from nearwood.table.holdout import Examples, Split
from nearwood.table.labels import classes_of
from nearwood.table.scores import ACCURACY, RMSE, Score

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
    votes: int  # how many of the nearest rows agree with it
    score: float


@dataclass(frozen=True)
class Findings:
    copies: int  # rows that accidentally repeat another
    contradicted: int  # rows whose values equal those of a row with another label
    giveaways: list[Giveaway]
    suspects: list[Suspect]  # the most doubtful first
    rows_checked: int  # for suspects


def findings_of(rows: Examples, sample: np.ndarray, doubts: list[Doubt], rows_checked: int) -> Findings:
    """`sample` has the numbers of the rows that models were fitted to. The `doubts` count rows within it."""
    fitted = rows if len(sample) == len(rows) else rows[sample]
    copies = len(rows) - int(rows.copies.max()) - 1
    suspects = [
        Suspect(int(sample[each.row]), each.label, each.likelier, len(each.neighbors), each.score) for each in doubts
    ]
    checked = fitted[fitted.sample(GIVEAWAY_SAMPLE)]
    if isinstance(rows.target, Amounts):
        contradicted, giveaways = 0, _number_giveaways(checked)
    else:
        contradicted, giveaways = _contradicted(rows), _class_giveaways(checked)
    giveaways.sort(key=lambda giveaway: -giveaway.accuracy)
    return Findings(copies, contradicted, giveaways, suspects, rows_checked)


def _contradicted(rows: Examples) -> int:
    alike, classes = identical_rows(rows.table.numbers, rows.table.codes), len(classes_of(rows.target))
    labels_of_each = np.bincount(np.unique(alike * classes + rows.target.values) // classes)
    return int((labels_of_each[alike] > 1).sum())


def _class_giveaways(sample: Examples) -> list[Giveaway]:
    counts, halves = sample.target_sums(), _halves(sample)
    if len(sample) - counts.max() < _FEWEST_MISTAKES or not halves:
        return []
    allowed = (1 - _GIVEAWAY_SHARE) * (1 - counts.max() / len(sample))
    depth, found = 2 + 2 * math.ceil(math.log2(np.count_nonzero(counts))), []
    # Along a sorted number, each mistake of a tree accounts for at most two changes of label, and each leaf for one.
    most_changes = 2 * allowed * len(sample) + 2 * 2**depth
    for name, column in sample.table.schema.by_name.items():
        codes = sample.target.values
        changes = np.count_nonzero(np.diff(codes[np.lexsort((codes, sample.table.column(name)))]))
        if changes > most_changes and not column.is_categorical:
            continue
        losses, weight = _losses_by_depth(sample, name, halves, ACCURACY, depth)
        if (error := losses.min() / weight) <= allowed:
            found.append(Giveaway(name, float(1 - error)))
    return found


def _number_giveaways(sample: Examples) -> list[Giveaway]:
    halves, found = _halves(sample), []
    if len(sample) < 4 * _FEWEST_MISTAKES or not halves:
        return []
    for column in sample.schema.numeric:
        losses, _ = _losses_by_depth(sample, column.name, halves, RMSE, 7)
        if losses.min() < (1 - _GIVEAWAY_SHARE) ** 2 * losses[0]:
            found.append(Giveaway(column.name, float(1 - losses.min() / losses[0])))
    return found


def _halves(sample: Examples) -> list[Split]:
    return Examples(sample.table, sample.target, sample.groups, sample.times, sample.copies).splits(2)


def _losses_by_depth(
    sample: Examples, name: str, halves: list[Split], score: Score, depth: int
) -> tuple[np.ndarray, float]:
    """The summed held-out loss at each depth of a tree on this column alone, and the weight of the scored rows."""
    alone = Examples(sample.table.select([name]), sample.target)
    splits = [replace(half, examples=alone, pool=alone) for half in halves]
    path = TREE.model.path(alone, splits, Sweep(DEPTH, score, depth, False), n_jobs=1)
    return path.losses[1], path.weights[1]
