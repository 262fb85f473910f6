"""Searching for the training rows' own neighbours, and the losses of every k that one such search gives."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nearwood.model import LossPath
from nearwood.neighbors.neighborhood import Neighbors, merged
from nearwood.neighbors.searcher import Searcher
from nearwood.neighbors.vote import Voting
from nearwood.runtime.errors import InputError
from nearwood.table.holdout import Examples

LARGEST_AUTO_K = 50


def search_leaving_out(
    searcher: Searcher,
    examples: Examples,
    rows: np.ndarray,
    groups: np.ndarray,
    k: int,
    threads: int,
    receive: Callable[[np.ndarray, Neighbors, np.ndarray], None],
) -> None:
    """Search for some of the searcher's own `examples`, leaving out each one's group of equal rows.

    `receive` gets positions in `rows`, their neighbours, and the members of their groups, which are all of one size.
    """
    counts, members = np.bincount(groups), np.argsort(groups, kind="stable")
    sizes, starts = counts[groups[rows]], np.cumsum(counts) - counts
    if k > len(examples) - sizes.max():
        raise InputError(f"k is {k}, but leaving a row out leaves only {len(examples) - sizes.max():,} training rows")

    def narrow(chosen: np.ndarray, size: int, at: np.ndarray, found: Neighbors) -> None:
        own = groups[rows[chosen[at]], None]
        copies = members[starts[own] + np.arange(size)]
        receive(chosen[at], found.without_copies(groups[found.rows] == own, examples.target[copies]), copies)

    for size in np.unique(sizes).tolist():
        chosen = np.flatnonzero(sizes == size)
        searcher.search(examples.rows(rows[chosen]), k + size, threads, partial(narrow, chosen, size))


def leave_one_out_path(
    searcher: Searcher, examples: Examples, voting: Voting, largest: int, threads: int, with_training: bool
) -> LossPath:
    """Each row is left out with its copies. The path stops short of `largest` where there are too few rows."""
    largest, rows = min(largest, len(examples) - int(np.bincount(examples.copies).max())), examples.sample()
    truth, losses = examples.target[rows], np.zeros((2, largest, len(rows)))

    def score(at: np.ndarray, others: Neighbors, copies: np.ndarray) -> None:
        losses[1][:, at] = truth[at].losses(voting.for_each_k(others))
        if with_training:  # putting the copies back, at distance 0, saves a second search
            own = Neighbors(np.zeros(copies.shape), copies, examples.target[copies], np.zeros_like(others.unlisted))
            losses[0][:, at] = truth[at].losses(voting.for_each_k(merged([own, others], largest)))

    if largest:
        search_leaving_out(searcher, examples, rows, examples.copies, largest, threads, score)
    weights = truth.importance(voting.class_weights)
    return LossPath((losses * weights).sum(axis=2), np.full(2, weights.sum()), len(rows))
