"""Every model tuned and scored on the same held-out rows, and the verdict."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearwood.analysis.comparison import certainty
from nearwood.analysis.comparison.findings import Findings, find
from nearwood.analysis.comparison.fitting import TUNED, fit_tuned
from nearwood.analysis.comparison.splits import Rows, Split, renumbered
from nearwood.analysis.comparison.trials import BASELINE, Contender, baseline_trial, contender, run_trial
from nearwood.analysis.metrics import require_test_rows
from nearwood.data.categories import UNSEEN
from nearwood.data.labels import Labels
from nearwood.data.repeats import copy_groups
from nearwood.data.table import Table
from nearwood.kernels.budget import plain_budget
from nearwood.models.model import require_training_rows
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, thread_count

# Equal scores go to the model that is simpler to understand.
BY_SIMPLICITY = ("tree", "knn", "auto", "condensed")
_SLOWEST_FIRST = ("auto", "condensed", "knn", "tree")
MOST_CLASSES = 2000
# Below this many cells, a fit is too short to share among threads, so several fits run side by side.
_CELLS_WORTH_SHARING = 1_000_000
_SEARCHES_OF_THE_TABLE = 15


@dataclass(frozen=True, eq=False)
class Comparison:
    rows: Rows  # those given for training
    rows_used: int  # fewer, where they are too many
    models: list[Contender]  # the most accurate first
    baseline: Contender
    splits: list[Split]
    truth: Labels  # of the scored rows
    units: np.ndarray
    has_test_rows: bool
    findings: Findings
    group_mates: int | None = None  # training rows left out for being in a test row's group; None if unknown

    @property
    def best(self) -> Contender:
        return self.models[0]

    @property
    def ranking(self) -> list[Contender]:
        return sorted([self.baseline, *self.models], key=lambda model: -model.accuracy)

    def model(self, name: str) -> Contender:
        return next(model for model in self.models if model.name == name)

    def fitted(self, name: str) -> Any:
        """The model of this kind that was fitted to every row."""
        final = self.model(name).final
        return final and final.model

    @cached_property
    def beats_baseline(self) -> bool:
        is_ahead = certainty.beats(self.best.right, self.baseline.right, self.units)
        return is_ahead and self.expected_accuracy > self.baseline.accuracy

    @cached_property
    def expected_accuracy(self) -> float:
        """The best model's accuracy, less what it owes to having been picked."""
        rights = np.array([model.right for model in self.models])
        return self.best.accuracy - certainty.luck_of_the_winner(rights, self.units)

    @property
    def expected_interval(self) -> tuple[float, float]:
        return certainty.interval(self.expected_accuracy, self.best.effective_rows)

    @property
    def close_behind(self) -> list[Contender]:
        return [other for other in self.models[1:] if not certainty.leads(self.best.right, other.right, self.units)]


def compare(
    table: Table,
    labels: Labels,
    *,
    test: tuple[Table, Labels] | None = None,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
    test_groups: np.ndarray | None = None,
    in_test_groups: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Rows that share a number in `groups` are held out together; with `times`, the latest are held out.

    Given `test` rows, those are held out instead, and `groups` and `times` guide the tuning. `test_groups` tell
    which test rows belong together, and `in_test_groups` marks the rows of `table` that belong with one of them.
    """
    require_training_rows(table, labels)
    _require_classes(labels)
    given = Rows(table, labels, copy_groups(table, labels), None if groups is None else renumbered(groups), times)
    sample, threads = given.sample(), thread_count(n_jobs)
    training = given if len(sample) == len(given) else given[sample]
    is_mate = np.zeros(len(sample), bool) if in_test_groups is None else in_test_groups[sample]
    rows, splits = (training, training.splits()) if test is None else _with_test_rows(training, is_mate, *test)
    if not splits:
        raise InputError(_why_no_split(training))
    scored = np.concatenate([split.scored for split in splits])
    truth, units = rows.labels[scored], rows.units(scored) if test is None else np.arange(len(scored))
    if test_groups is not None:
        units = renumbered(test_groups[scored - len(training)])

    results = _fit_all(training, rows, splits, threads)
    models = [contender(kind, results[kind][1:], truth, units, results[kind][0]) for kind in BY_SIMPLICITY]
    models.sort(key=lambda model: -model.accuracy)
    # One label for all folds: each fold's own would be, by subtraction, the one that its held-out rows lack.
    guessed_from = _once_each(rows if times is None and test is None else rows[splits[0].training])
    baseline = contender(BASELINE, [baseline_trial(guessed_from, len(scored))], truth, units, None)
    findings = find(given, sample, results["knn"][0].model, threads)
    mates = None if in_test_groups is None else int(is_mate.sum())
    return Comparison(given, len(sample), models, baseline, splits, truth, units, test is not None, findings, mates)


def _fit_all(training: Rows, rows: Rows, splits: list[Split], threads: int) -> dict[str, list[Any]]:
    """For each kind of model, its fit to all the `training` rows and then its trial on each split of `rows`."""
    width = rows.table.shape[1]
    plain_budget.expect(_SEARCHES_OF_THE_TABLE * len(rows) ** 2, width)
    side_by_side, within = (threads, 1) if len(rows) * width < _CELLS_WORTH_SHARING else (1, threads)
    # The fits to every row go first, so that they and not the timed ones wait for code to load.
    tasks = [(kind, split) for split in (None, *splits) for kind in _SLOWEST_FIRST]

    def run(task: tuple[str, Split | None]) -> Any:
        kind, split = task
        result = run_trial(kind, rows, split, within) if split else fit_tuned(kind, training, within, kind in TUNED)
        progress.advance()
        return result

    with Progress("Comparing models", len(tasks)) as progress:
        results = run_all(run, tasks, side_by_side)
    return {kind: results[at :: len(_SLOWEST_FIRST)] for at, kind in enumerate(_SLOWEST_FIRST)}


def _once_each(rows: Rows) -> Labels:
    return rows.labels[np.unique(rows.copies, return_index=True)[1]]


def _require_classes(labels: Labels) -> None:
    present = np.flatnonzero(labels.counts())
    if len(present) == 1:
        only = labels.classes.tolist()[present[0]]
        raise InputError(f"every row has the class {only!r}, so there is nothing to tell apart; choose another target")
    if len(present) > MOST_CLASSES or len(present) == len(labels) > 2:
        raise InputError(
            f"the target has {len(present):,} different values in {len(labels):,} rows; a report needs classes that "
            f"repeat, and at most {MOST_CLASSES:,} of them. Choose another target, or put its values in bands"
        )


def _with_test_rows(training: Rows, is_mate: np.ndarray, table: Table, labels: Labels) -> tuple[Rows, list[Split]]:
    """The training rows followed by the test rows, and the one split between them."""
    require_test_rows(table, labels)
    if is_mate.all():
        raise InputError(
            "every training row shares its group with a test row, which leaves none to train on; give test rows of "
            "other groups or, to score known groups, ignore that column instead of grouping by it"
        )
    known, codes = training.labels.classes, labels.codes_in(training.labels.classes)
    new, positions = np.unique(labels.codes[codes == UNSEEN], return_inverse=True)
    codes[codes == UNSEEN] = len(known) + positions
    classes = np.array([*known.tolist(), *labels.classes[new].tolist()], object) if len(new) else known
    both = Table.concatenate([training.table, table])
    all_labels = Labels(classes, np.concatenate([training.labels.codes, codes]).astype(np.int32))
    # Copies are looked for across the two, but each table's own verdict on its rows stands within it.
    is_test, across = np.arange(len(both)) >= len(training), copy_groups(both, all_labels)
    is_in_test = np.isin(across[~is_test], across[is_test])
    kept = np.flatnonzero(~np.isin(training.copies, training.copies[is_in_test]) & ~is_mate)
    if not len(kept):
        raise InputError(
            f"every training row is also a test row{' or in the group of one' if is_mate.any() else ''}; "
            "give other test rows, or none to cross-validate"
        )
    own = copy_groups(both[is_test], all_labels[is_test])
    split = Split(kept, len(training) + np.unique(own, return_index=True)[1])

    def padded(values: np.ndarray | None) -> Any:
        return None if values is None else np.pad(values, (0, len(table)))

    copies = np.concatenate([training.copies, len(training) + own])
    return Rows(both, all_labels, copies, padded(training.groups), padded(training.times)), [split]


def _why_no_split(rows: Rows) -> str:
    if rows.times is not None and rows.times.min() == rows.times.max():
        return "every row has the same time, so no later rows can be held out; choose another time column"
    if rows.groups is not None and not rows.groups.any():
        return "every row is in the same group, so none can be held out; choose another group column"
    if rows.groups is not None and rows.times is not None:
        return "every group has rows among the latest, which leaves none to train on; split by time or by group alone"
    return "every row has a copy among the held-out ones, which leaves none to train on; remove the repeated rows"
