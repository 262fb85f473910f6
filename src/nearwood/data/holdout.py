"""Stratified folds and orders that keep groups of rows together.

Both follow the rows' values, not their positions, so the same rows in any order are held out alike.
"""

import numpy as np

from nearwood.data.labels import Labels
from nearwood.data.repeats import rank_within


def stratified_order(labels: Labels, groups: np.ndarray, seed: int = 0) -> np.ndarray:
    """Shuffled row numbers, each group's together, in which every prefix has about the classes' proportions.

    `groups` are numbered from 0, as by `copy_groups`.
    """
    shuffled, classes = _shuffled_groups(labels, groups, seed)
    # The first group of every class leads, so that no prefix lacks a rare class for long.
    places = np.empty(len(shuffled))
    places[shuffled] = rank_within(classes) / np.bincount(classes)[classes]
    turns = np.empty(len(shuffled), np.int64)
    turns[shuffled[np.argsort(places[shuffled], kind="stable")]] = np.arange(len(shuffled))
    return np.argsort(turns[groups], kind="stable")


def stratified_folds(labels: Labels, groups: np.ndarray, folds: int, seed: int = 0) -> np.ndarray:
    """Each row's fold, from 0. With fewer groups than `folds`, there is one fold for each group."""
    shuffled, classes = _shuffled_groups(labels, groups, seed)
    fold_of_group = np.empty(len(shuffled), np.int64)
    fold_of_group[shuffled[np.argsort(classes, kind="stable")]] = np.arange(len(shuffled)) % folds
    return fold_of_group[groups]


def _shuffled_groups(labels: Labels, groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Group numbers in a seeded order, and the class that stands for each: its rarest, if it has several."""
    by_rarity = np.argsort(np.argsort(labels.counts(), kind="stable"))
    rarest = np.full(groups.max() + 1, len(labels.classes))
    np.minimum.at(rarest, groups, by_rarity[labels.codes])
    shuffled = np.random.default_rng(seed).permutation(len(rarest))
    return shuffled, rarest[shuffled]
