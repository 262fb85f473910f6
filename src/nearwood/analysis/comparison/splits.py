"""Which rows train and which are held out, for rows that are independent, in groups, or in time order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwood.data.holdout import stratified_folds, stratified_order
from nearwood.data.labels import Labels
from nearwood.data.table import Table

FOLDS = 5
# Folds are held out until this many rows have been scored, which measures an accuracy to two thirds of a point.
ENOUGH_SCORED_ROWS = 20_000
# Condensing noisy rows takes time that grows with their square, so a larger table is compared on a sample.
MOST_ROWS, _MOST_CELLS, _ROWS_OF_ANY_WIDTH = 400_000, 10_000_000, 20_000
# Rows close in time err together, so the interval counts stretches of time, not rows.
_STRETCHES = 20


class Split(NamedTuple):
    training: np.ndarray  # row numbers
    scored: np.ndarray  # the held-out ones, one for each set of copies


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows, and what ties some of them to others."""

    table: Table
    labels: Labels
    copies: np.ndarray  # as from `copy_groups`
    groups: np.ndarray | None = None  # numbered from 0
    times: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, rows: np.ndarray) -> "Rows":
        groups = None if self.groups is None else renumbered(self.groups[rows])
        times = None if self.times is None else self.times[rows]
        return Rows(self.table[rows], self.labels[rows], renumbered(self.copies[rows]), groups, times)

    @property
    def are_independent(self) -> bool:
        return self.groups is None and self.times is None

    def sample(self) -> np.ndarray:
        """The ascending numbers of the rows that models are compared on: all, the latest, or a stratified sample."""
        most = min(MOST_ROWS, max(_ROWS_OF_ANY_WIDTH, _MOST_CELLS // self.table.shape[1]))
        if len(self) <= most:
            return np.arange(len(self))
        order = stratified_order(self.labels, self.copies)
        if self.times is not None:
            order = order[np.argsort(-self.times[order], kind="stable")]
        return np.sort(order[:most])

    def splits(self) -> list[Split]:
        """The latest fifth, or else folds that keep groups and copies whole. Empty if nothing can be held out."""
        if self.times is not None:
            masks = [_latest(self.times)]
        else:
            folds = stratified_folds(self.labels, self.copies if self.groups is None else self.groups, FOLDS)
            masks = [folds == fold for fold in range(folds.max() + 1)]
        splits: list[Split] = []
        for is_out in masks:
            if sum(len(split.scored) for split in splits) >= ENOUGH_SCORED_ROWS:
                break
            if all(map(len, split := self.holding_out(is_out))):
                splits.append(split)
        return splits

    def holding_out(self, is_out: np.ndarray) -> Split:
        """Training loses the held-out rows' copies and group mates too."""
        is_barred = np.isin(self.copies, self.copies[is_out])
        if self.groups is not None:
            is_barred |= np.isin(self.groups, self.groups[is_out])
        out = np.flatnonzero(is_out)
        return Split(np.flatnonzero(~is_barred), out[np.unique(self.copies[out], return_index=True)[1]])

    def units(self, scored: np.ndarray) -> np.ndarray:
        """For each scored row, a number from 0 that it shares with the rows that are not independent of it."""
        if self.groups is not None:
            return renumbered(self.groups[scored])
        if self.times is None:
            return renumbered(self.copies[scored])
        times = self.times[scored]
        stretches = renumbered(np.searchsorted(np.sort(times), times) * _STRETCHES // len(times))
        # Years or seasons are too coarse to show how errors cluster.
        return stretches if stretches.max() + 1 >= _STRETCHES // 2 else renumbered(self.copies[scored])


def renumbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _latest(times: np.ndarray) -> np.ndarray:
    """As near to a fifth of the rows as can be, without parting those of one moment."""
    moments, counts = np.unique(times, return_counts=True)
    if len(moments) < 2:
        return np.zeros(len(times), bool)
    later = len(times) - np.cumsum(counts)[:-1]
    return times > moments[np.abs(later - len(times) / FOLDS).argmin()]
