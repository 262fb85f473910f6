"""Searching for the training rows' own neighbours, and choosing k from them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from nearwood.data.holdout import stratified_order
from nearwood.data.labels import Labels
from nearwood.data.repeats import copy_groups
from nearwood.data.table import Table
from nearwood.models.neighbors.found import Neighbors, Receiver
from nearwood.models.neighbors.search import Searcher
from nearwood.models.neighbors.vote import Voting
from nearwood.runtime.errors import InputError

LARGEST_AUTO_K = 50
# This many rows measure an accuracy to a third of a percentage point.
MOST_SCORED_ROWS = 20_000


def search_leaving_out(
    searcher: Searcher, table: Table, rows: np.ndarray, groups: np.ndarray, k: int, threads: int, receive: Receiver
) -> None:
    """Search for `table[rows]`, leaving out each one's group: equal rows with equal labels, itself among them.

    `table` holds the searcher's own rows, and `receive` gets positions in `rows`.
    """
    sizes = np.bincount(groups)[groups[rows]]
    if k > len(table) - sizes.max():
        raise InputError(f"k is {k}, but leaving a row out leaves only {len(table) - sizes.max():,} training rows")

    def narrow(chosen: np.ndarray, size: int, at: np.ndarray, found: Neighbors) -> None:
        own = rows[chosen[at]]
        is_copy = groups[found.rows] == groups[own, None]
        receive(chosen[at], found.without_copies(is_copy, size, searcher.labels.codes[own]))

    for size in np.unique(sizes).tolist():
        chosen = np.flatnonzero(sizes == size)
        searcher.search(table[rows[chosen]], k + size, threads, partial(narrow, chosen, size))


def scored_rows(labels: Labels, groups: np.ndarray) -> np.ndarray:
    """One row of each group of copies, or a stratified sample of those where there are many."""
    order = stratified_order(labels, groups)
    return order[np.diff(groups[order], prepend=-1) != 0][:MOST_SCORED_ROWS]


def leave_one_out_accuracy(
    searcher: Searcher,
    table: Table,
    votings: Sequence[Voting],
    largest_k: int,
    threads: int,
    groups: np.ndarray | None = None,
) -> np.ndarray:
    """Votings by k = 1, 2, ...: the accuracy on rows left out with their copies, all from one search.

    It stops short of `largest_k` where there are too few rows. With class weights, each row counts as its class does.
    """
    labels = searcher.labels
    groups = copy_groups(table, labels) if groups is None else groups
    largest_k = min(largest_k, len(table) - int(np.bincount(groups).max()))
    if largest_k < 1:
        return np.zeros((len(votings), 0))
    rows = scored_rows(labels, groups)
    truth, classes = labels.codes[rows], len(labels.classes)
    right = np.empty((len(votings), largest_k, len(rows)), bool)

    def score(at: np.ndarray, found: Neighbors) -> None:
        for marks, voting in zip(right, votings, strict=True):
            marks[:, at] = np.array([winners for winners, _ in voting.for_each_k(found)]) == truth[at]

    search_leaving_out(searcher, table, rows, groups, largest_k, threads, score)
    importance = [(np.ones(classes) if v.class_weights is None else v.class_weights)[truth] for v in votings]
    return np.array([(marks * each).sum(axis=1) / each.sum() for marks, each in zip(right, importance, strict=True)])


def best_k(accuracy: np.ndarray) -> int:
    """The smallest of the most accurate."""
    return int(accuracy.argmax()) + 1 if len(accuracy) else 1
