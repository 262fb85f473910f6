"""Training rows, the ways to hold some of them out, and the one loop that does so.

Folds and samples follow the rows' values, not their positions, so the same rows in any order are held out alike.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, single_threaded_blas
from nearwood.table.copies import copy_groups, identical_rows, rank_within, row_hashes
from nearwood.table.decisions import DecisionOptions
from nearwood.table.labels import ClassWeight, Labels, classes_of, weights_of_classes
from nearwood.table.moments import OverParts, over_rows
from nearwood.table.sketch import Sketch
from nearwood.table.table import Table
from nearwood.table.target import Decision, Prediction, Target

FOLDS = 5
# This many rows measure an accuracy to a third of a percentage point.
MOST_SCORED_ROWS = 20_000

Result = TypeVar("Result")


class Examples:
    """Rows with their target, and what ties some of them to others: being copies, a shared group, or their times.

    A cluster's rows stay on its workers. So code that may run there asks for `rows` or a `subset`, never the `table`.
    """

    def __init__(
        self,
        table: Table,
        target: Target,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
        copies: np.ndarray | None = None,
    ) -> None:
        if len(table) != len(target):
            raise InputError(f"inconsistent numbers of samples: {len(table):,} rows but {len(target):,} labels")
        self._table, self._target, self._copies = table, target, copies
        self.schema, self.groups, self.times = table.schema, None if groups is None else renumbered(groups), times

    @property
    def table(self) -> Table:
        return self._table

    @property
    def target(self) -> Target:
        return self._target

    @property
    def blank_target(self) -> Target:
        return self.target.blank

    @property
    def copies(self) -> np.ndarray:
        """A number from 0 for each row, which it shares with its accidental copies."""
        if self._copies is None:
            self._copies = copy_groups(identical_rows(*self.cells), self.schema, self.table.column)
        return self._copies

    @property
    def cells(self) -> list[np.ndarray]:
        """The features, target and weights, as blocks of columns. Rows that agree in all of them are identical."""
        own = (array[:, None] for array in (self.target.values, self.target.weights) if array is not None)
        return [self.table.numbers, self.table.codes, *own]

    @property
    def are_independent(self) -> bool:
        return self.groups is None and self.times is None

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        """These rows, with their groups, times and copies."""
        copies = None if self._copies is None else renumbered(self._copies[rows])
        return Examples(self.rows(rows), self.target[rows], *self._relations(rows), copies)

    def rows(self, rows: np.ndarray) -> Table:
        return self.table[rows]

    def subset(self, rows: np.ndarray | slice) -> "Examples":
        """These rows as if they were all that a user gave, so that a model of them is the one that `fit` would make."""
        return Examples(self.table[rows], self.target[rows], *self._relations(rows))

    def _relations(self, rows: np.ndarray | slice) -> tuple[np.ndarray | None, np.ndarray | None]:
        return None if self.groups is None else self.groups[rows], None if self.times is None else self.times[rows]

    def usable(self) -> tuple["Examples", np.ndarray | None]:
        """The rows whose weight is above 0, and their row numbers, or None if no row was dropped."""
        if self.target.weights is None or self.target.weights.all():
            return self, None
        rows = np.flatnonzero(self.target.weights)
        return Examples(self.table[rows], self.target.among(rows)), rows

    def canonical_columns(self) -> list[str]:
        """The numeric columns and then the others, each in an order set by their values or else their names."""
        keys = dict(zip(self.schema.names, self.column_keys().tolist(), strict=True))
        return sorted(keys, key=lambda name: (self.schema[name].is_categorical, keys[name], name))

    def column_keys(self) -> np.ndarray:
        """A hash of each column's cells beside the target. Those of parts add up to that of the whole."""
        values = self.target.values[:, None]
        return np.array([row_hashes(self.table.column(name)[:, None], values).sum() for name in self.schema.names])

    def with_columns(self, names: Sequence[str]) -> "Examples":
        return Examples(self.table.select(names), self.target, self.groups, self.times)

    def to_hold_out(self) -> "Examples":
        """The rows that tuning draws from."""
        return self

    def set_decision(self, decision_options: DecisionOptions, class_weight: ClassWeight = None) -> Self:
        """Set the target's decision from `decision_options`. A model that is fitted to these rows keeps it."""
        target = self.require_rows().blank_target
        counts = self.target_sums() if isinstance(target, Labels) else None
        self._store_decision(decision_options.decision(target, counts, self.class_weights(class_weight)))
        return self

    def _store_decision(self, decision: Decision) -> None:
        self._target = self.target.with_decision(decision)

    def sketch(self, threads: int) -> Sketch:
        return Sketch.of(self.table, threads)

    def over_parts(self, threads: int) -> OverParts:
        return over_rows(self.table.stored, self.target.weights if self.target.weights_are_counts else None, threads)

    def class_weights(self, class_weight: ClassWeight) -> np.ndarray | None:
        if class_weight is None:
            return None
        return weights_of_classes(class_weight, classes_of(self.blank_target), self.target_sums())

    def target_sums(self) -> np.ndarray:
        """The target's statistic summed over all rows, ignoring weights. For classes, their counts."""
        return self.target.unweighted.sums(np.zeros(1, np.intp), 1)[0]

    def require_rows(self, purpose: str = "training rows (0 samples)") -> Self:
        if not len(self):
            raise InputError(f"there are no {purpose}")
        return self

    def order(self, seed: int = 0) -> np.ndarray:
        """Shuffled row numbers, copies together, of which every prefix has about the strata's proportions."""
        return stratified_order(self.target.strata(), self.copies, seed)

    def sample(self, most: int | None = None) -> np.ndarray:
        """One row of each set of copies, or a stratified sample of those where there are many."""
        order = self.order()
        return order[np.diff(self.copies[order], prepend=-1) != 0][: most or MOST_SCORED_ROWS]

    def splits(self, folds: int = FOLDS, seed: int = 0) -> list["Split"]:
        """The latest rows, or else folds that keep groups and copies whole. Empty if nothing can be held out."""
        if self.times is not None:
            masks = [_latest(self.times, folds)]
        else:
            units = self.copies if self.groups is None else self.groups
            fold_of_row = stratified_folds(self.target.strata(), units, min(folds, len(self)), seed)
            masks = [fold_of_row == fold for fold in range(fold_of_row.max() + 1)]
        splits = (Split(self, ~self._tied_to(is_out), self, np.flatnonzero(is_out)) for is_out in masks)
        return [split for split in splits if split.kept.any() and len(split.scored)]

    def enough_splits(self, folds: int = FOLDS) -> list["Split"]:
        """Splits that score each set of copies once, and no more of them than it takes to score enough rows."""
        splits: list[Split] = []
        for split in self.splits(folds):
            if sum(len(each.scored) for each in splits) < MOST_SCORED_ROWS:
                splits.append(split.scoring_each_once())
        return splits

    def cross_fitting_folds(self, folds: int) -> np.ndarray:
        """Each row's fold, for rows without copies that must all be scored: periods of time, or else whole groups."""
        if self.times is not None:
            return renumbered(np.searchsorted(np.sort(self.times), self.times) * folds // len(self))
        return stratified_folds(
            self.target.strata(), np.arange(len(self)) if self.groups is None else self.groups, folds
        )

    @property
    def can_hold_out(self) -> bool:
        return bool(self.copies.any() if self.are_independent else self.splits())

    def separable(self) -> "Examples":
        """Without the relations that leave nothing to hold out. Rows of one group or moment are independent."""
        if self.are_independent or self.can_hold_out:
            return self
        return Examples(self.table, self.target, times=None if self.groups is None else self.times).separable()

    def require_hold_out(self, purpose: str) -> Self:
        """Refuse rows that have no splits, and say why."""
        if self.require_rows().can_hold_out:
            return self
        if self.times is not None and self.times.min() == self.times.max():
            problem = "every row has the same time, so no later rows can be held out; choose another time column"
        elif self.groups is not None and not self.groups.any():
            problem = "every row is in the same group, so none can be held out; choose another group column"
        elif self.groups is not None and self.times is not None:
            problem = (
                "every group has rows among the latest, which leaves none to train on; split by time or by group alone"
            )
        elif self.copies.any():
            problem = (
                "every row has a copy among the held-out ones, which leaves none to train on; remove the repeated rows"
            )
        else:
            problem = f"{purpose} needs at least two different rows, so that one can be held out"
        raise InputError(problem)

    @property
    def hold_out_method(self) -> str:
        """How `splits` holds rows out, in words."""
        if self.are_independent:
            return "cross-validation"
        return "holding out whole groups" if self.times is None else "holding out the latest rows"

    def against(self, validation: "Examples") -> "Split":
        """The split that trains on all these rows and scores all of `validation`."""
        validation.require_rows("labelled rows to score")
        pool = Examples(validation.table, validation.target.like(self.blank_target), validation.groups)
        return Split(self, np.ones(len(self), bool), pool, np.arange(len(pool)), is_narrowed=True)

    def validated_on(self, validation: "Examples") -> "Split":
        """Like `against`, but it refuses rows that have groups or times, which it would not separate."""
        if not self.are_independent:
            raise InputError("validation rows and related rows are two ways to hold rows out; drop one of them")
        return self.against(validation)

    def _tied_to(self, is_out: np.ndarray) -> np.ndarray:
        """Marks the held-out rows, their copies and the rest of their groups, none of which may train."""
        ties = [] if self.are_independent else [self.copies] if self.groups is None else [self.copies, self.groups]
        return np.any([is_out, *(np.isin(each, each[is_out]) for each in ties)], axis=0)


@dataclass(frozen=True, eq=False)
class Split:
    examples: Examples
    kept: np.ndarray  # marks those that train
    pool: Examples  # the same examples, or validation rows
    scored: np.ndarray  # row numbers in the pool
    is_narrowed: bool = False  # whether `scored` is already a choice among the held-out rows

    @property
    def training(self) -> Examples:
        return self.examples.subset(slice(None) if self.kept.all() else self.kept)

    @property
    def held_out(self) -> Examples:
        return self.pool[self.scored]

    def scoring_each_once(self) -> "Split":
        """With one row scored of each set of copies."""
        return replace(
            self, scored=self.scored[np.unique(self.pool.copies[self.scored], return_index=True)[1]], is_narrowed=True
        )

    def scoring_only(self, rows: np.ndarray) -> "Split":
        """Score only the held-out rows that are among `rows`. A split that is already narrowed stays as it is."""
        return self if self.is_narrowed else replace(self, scored=rows[np.isin(rows, self.scored)], is_narrowed=True)


def hold_out(
    description: str, splits: Sequence[Split], measures: Sequence[Callable[[Split], Result]], threads: int = 1
) -> list[list[Result]]:
    """Each measure of each split, as measures by splits. `threads` of them run side by side."""

    def run(task: tuple[Callable[[Split], Result], Split]) -> Result:
        measure, split = task
        result = measure(split)
        progress.advance()
        return result

    # Limit BLAS here, since threadpoolctl may ignore the other threads.
    with (
        Progress(description, len(splits) * len(measures)) as progress,
        single_threaded_blas() if threads > 1 else nullcontext(),
    ):
        results = run_all(run, [(measure, split) for split in splits for measure in measures], threads)
    return [results[at :: len(measures)] for at in range(len(measures))]


def out_of_fold(
    splits: Sequence[Split], predict: Callable[[Examples, Table], Prediction]
) -> tuple[np.ndarray, Prediction]:
    """The scored rows' numbers, and each one's prediction by `predict(training rows, held-out rows)`."""
    [parts] = hold_out("Cross-validating", splits, [lambda split: predict(split.training, split.held_out.table)])
    return np.concatenate([split.scored for split in splits]), Prediction.joined(parts)


def stratified_order(strata: np.ndarray, groups: np.ndarray, seed: int = 0) -> np.ndarray:
    """Shuffled row numbers, each group's together. `groups` are numbered from 0."""
    shuffled, strata = _shuffled_groups(strata, groups, seed)
    # The first group of every stratum leads, so that no prefix lacks a rare class for long.
    places = np.empty(len(shuffled))
    places[shuffled] = rank_within(strata) / np.bincount(strata)[strata]
    turns = np.empty(len(shuffled), np.int64)
    turns[shuffled[np.argsort(places[shuffled], kind="stable")]] = np.arange(len(shuffled))
    return np.argsort(turns[groups], kind="stable")


def stratified_folds(strata: np.ndarray, groups: np.ndarray, folds: int, seed: int = 0) -> np.ndarray:
    """Each row's fold, from 0. With fewer groups than `folds`, there is one fold for each group."""
    shuffled, strata = _shuffled_groups(strata, groups, seed)
    fold_of_group = np.empty(len(shuffled), np.int64)
    fold_of_group[shuffled[np.argsort(strata, kind="stable")]] = np.arange(len(shuffled)) % folds
    return fold_of_group[groups]


def renumbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _shuffled_groups(strata: np.ndarray, groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Group numbers in a seeded order, and the stratum that stands for each: its rarest, if it has several."""
    by_rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    rarest = np.full(groups.max() + 1, len(by_rarity))
    np.minimum.at(rarest, groups, by_rarity[strata])
    shuffled = np.random.default_rng(seed).permutation(len(rarest))
    return shuffled, rarest[shuffled]


def _latest(times: np.ndarray, folds: int) -> np.ndarray:
    """Marks the latest rows, about 1/`folds` of them. Rows with the same time stay together."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return np.zeros(len(times), bool)
    later = len(times) - np.cumsum(counts)[:-1]
    return times > moments[np.abs(later - len(times) / folds).argmin()]
