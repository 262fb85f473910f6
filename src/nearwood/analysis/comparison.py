"""Every model tuned and scored on the same held-out rows, and the verdict."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from nearwood.analysis import certainty
from nearwood.analysis.findings import Findings, find
from nearwood.analysis.trials import BASELINE, Contender, Fitted, Trial, baseline_trial, contender, fit_tuned, run_trial
from nearwood.kernels.budget import plain_budget
from nearwood.model import Model
from nearwood.registry import KINDS, KNN, Kind
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count
from nearwood.table.categories import Level
from nearwood.table.holdout import Examples, Split, hold_out, renumbered
from nearwood.table.table import Table
from nearwood.table.target import Target, classes_of

# Condensing noisy rows takes time that grows with their square, so a larger table is compared on a sample.
MOST_ROWS, _MOST_CELLS, _ROWS_OF_ANY_WIDTH = 400_000, 10_000_000, 20_000
# Rows close in time err together, so the interval counts stretches of time, not rows.
_STRETCHES = 20
MOST_CLASSES = 2000
# Below this many cells, a fit is too short to share among threads, so several fits run side by side.
_CELLS_WORTH_SHARING = 1_000_000
_SEARCHES_OF_THE_TABLE = 15


@dataclass(frozen=True, eq=False)
class Comparison:
    examples: Examples  # those given for training
    rows_used: int  # fewer, where they are too many
    models: list[Contender]  # the most accurate first
    baseline: Contender
    splits: list[Split]
    truth: Target  # of the scored rows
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

    def fitted(self, name: str) -> Model:
        """The model of this kind that was fitted to every row."""
        return next(model.final.model for model in self.models if model.name == name and model.final)

    @cached_property
    def importances(self) -> dict[str, list[tuple[str, float]]]:
        """For each model that has them, the columns that count, the weightiest first."""
        found = {name: self.fitted(name).importances() for name in KINDS}
        pairs = {
            name: zip(self.examples.schema.names, own.tolist(), strict=True)
            for name, own in found.items()
            if own is not None
        }
        return {
            name: sorted((pair for pair in own if pair[1] > 0), key=lambda pair: -pair[1])
            for name, own in pairs.items()
        }

    @cached_property
    def class_counts(self) -> list[tuple[Level, int]]:
        """The classes that have rows, the most common first."""
        counts, classes = self.examples.target_sums(), classes_of(self.examples.target).tolist()
        return [(classes[code], int(counts[code])) for code in np.argsort(-counts, kind="stable") if counts[code]]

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
    examples: Examples,
    test: Examples | None = None,
    in_test_groups: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> Comparison:
    """Examples are held out as their groups and times demand.

    Given `test` rows, those are held out instead, and the groups and times guide the tuning. `in_test_groups` marks
    the examples that belong with one of them.
    """
    _require_classes(examples.require_rows())
    sample, threads = _sample(examples), thread_count(n_jobs)
    training = examples if len(sample) == len(examples) else examples[sample]
    is_mate = np.zeros(len(sample), bool) if in_test_groups is None else in_test_groups[sample]
    splits = training.enough_splits() if test is None else [_against_test_rows(training, is_mate, test)]
    if not splits:
        raise InputError(_why_no_split(training))
    scored, pool = np.concatenate([split.scored for split in splits]), splits[0].pool
    truth, units = pool.target[scored], _units(pool, scored)

    kinds = sorted(KINDS.values(), key=lambda kind: kind.complexity)
    finals, trials = _fit_all(kinds, training, splits, threads)
    models = [contender(kind.name, trials[kind], truth, units, finals[kind]) for kind in kinds]
    models.sort(key=lambda model: -model.accuracy)
    # One guess for all folds: each fold's own would be, by subtraction, the class that its held-out rows lack.
    known = training if training.times is None and test is None else training[splits[0].kept]
    known = known.subset(np.unique(known.copies, return_index=True)[1])
    baseline = contender(BASELINE, [baseline_trial(known, len(scored))], truth, units, None)
    findings = find(examples, sample, finals[KNN].model, threads)
    mates = None if in_test_groups is None else int(is_mate.sum())
    return Comparison(examples, len(sample), models, baseline, splits, truth, units, test is not None, findings, mates)


def _fit_all(
    kinds: list[Kind], examples: Examples, splits: list[Split], threads: int
) -> tuple[dict[Kind, Fitted], dict[Kind, list[Trial]]]:
    """For each kind of model, its fit to all the examples, and its trial on each split."""
    width, kinds = len(examples.schema.columns), kinds[::-1]  # the slowest first
    plain_budget.expect(_SEARCHES_OF_THE_TABLE * len(examples) ** 2, width)
    side_by_side, within = (threads, 1) if len(examples) * width < _CELLS_WORTH_SHARING else (1, threads)

    def measure(kind: Kind, split: Split) -> Any:
        return run_trial(kind, split, within) if len(split.scored) else fit_tuned(kind, examples, within, True)

    # The fits to every row go first, so that they and not the timed ones wait for code to load.
    nothing_held_out = Split(examples, np.ones(len(examples), bool), examples, np.empty(0, np.intp))
    measures = [partial(measure, kind) for kind in kinds]
    results = dict(
        zip(kinds, hold_out("Comparing models", [nothing_held_out, *splits], measures, side_by_side), strict=True)
    )
    return {kind: own[0] for kind, own in results.items()}, {kind: own[1:] for kind, own in results.items()}


def _sample(examples: Examples) -> np.ndarray:
    """The ascending numbers of the rows that models are compared on: all, the latest, or a stratified sample."""
    most, order = min(MOST_ROWS, max(_ROWS_OF_ANY_WIDTH, _MOST_CELLS // len(examples.schema.columns))), examples.order()
    if examples.times is not None:
        order = order[np.argsort(-examples.times[order], kind="stable")]
    return np.sort(order[:most])


def _units(examples: Examples, scored: np.ndarray) -> np.ndarray:
    """For each scored row, a number from 0 that it shares with the rows that are not independent of it."""
    if examples.groups is not None:
        return renumbered(examples.groups[scored])
    if examples.times is not None:
        times = examples.times[scored]
        stretches = renumbered(np.searchsorted(np.sort(times), times) * _STRETCHES // len(times))
        if stretches.max() + 1 >= _STRETCHES // 2:  # years or seasons are too coarse to show how errors cluster
            return stretches
    return renumbered(examples.copies[scored])


def _require_classes(examples: Examples) -> None:
    labels, present = examples.target, np.flatnonzero(examples.target_sums())
    if len(present) == 1:
        only = classes_of(labels).tolist()[present[0]]
        raise InputError(f"every row has the class {only!r}, so there is nothing to tell apart; choose another target")
    if len(present) > MOST_CLASSES or len(present) == len(labels) > 2:
        raise InputError(
            f"the target has {len(present):,} different values in {len(labels):,} rows; a report needs classes that "
            f"repeat, and at most {MOST_CLASSES:,} of them. Choose another target, or put its values in bands"
        )


def _against_test_rows(training: Examples, is_mate: np.ndarray, test: Examples) -> Split:
    """Training loses the test rows' copies and group mates."""
    split = training.against(test).scoring_each_once()
    if is_mate.all():
        raise InputError(
            "every training row shares its group with a test row, which leaves none to train on; give test rows of "
            "other groups or, to score known groups, ignore that column instead of grouping by it"
        )
    # Copies are looked for across the two, but each table's own verdict on its rows stands within it.
    both = Examples(Table.concatenate([training.table, test.table]), training.target.followed_by(split.pool.target))
    is_in_test = np.isin(both.copies[: len(training)], both.copies[len(training) :])
    if not (kept := ~np.isin(training.copies, training.copies[is_in_test]) & ~is_mate).any():
        raise InputError(
            f"every training row is also a test row{' or in the group of one' if is_mate.any() else ''}; "
            "give other test rows, or none to cross-validate"
        )
    return replace(split, kept=kept)


def _why_no_split(rows: Examples) -> str:
    if rows.times is not None and rows.times.min() == rows.times.max():
        return "every row has the same time, so no later rows can be held out; choose another time column"
    if rows.groups is not None and not rows.groups.any():
        return "every row is in the same group, so none can be held out; choose another group column"
    if rows.groups is not None and rows.times is not None:
        return "every group has rows among the latest, which leaves none to train on; split by time or by group alone"
    return "every row has a copy among the held-out ones, which leaves none to train on; remove the repeated rows"
