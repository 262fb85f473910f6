"""Searching for the training rows' own neighbours, and the losses of every k that one such search gives."""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from nearwood.model import LossPath, Sweep
from nearwood.neighbors.distance import Distance, Points
from nearwood.neighbors.neighborhood import Neighbors, Receiver, merged
from nearwood.neighbors.searcher import LocalSearcher, Searcher
from nearwood.neighbors.vote import Voting
from nearwood.runtime.errors import InputError
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels
from nearwood.table.schema import Column, Schema
from nearwood.table.table import Table

LARGEST_AUTO_K = 50


class LeftOut(NamedTuple):
    """Some of a searcher's own rows, each to be searched for without its group of equal rows."""

    examples: Examples
    rows: np.ndarray
    groups: np.ndarray  # a number from 0 for each of the examples
    queries: Table  # those rows, or changed versions of them
    distances: np.ndarray  # from each query to its row

    @classmethod
    def of(cls, examples: Examples, rows: np.ndarray, groups: np.ndarray | None = None) -> Self:
        """By default a row's copies are left out with it."""
        return cls(
            examples, rows, examples.copies if groups is None else groups, examples.rows(rows), np.zeros(len(rows))
        )

    def search(self, searcher: Searcher, k: int, threads: int, receive: Receiver) -> None:
        """`receive` gets positions in `rows`. The groups in one call are all of one size."""
        groups, own = self.groups, self.groups[self.rows]
        sizes = np.bincount(groups)[own]
        if k > (others := len(groups) - sizes.max()):
            raise InputError(f"k is {k}, but leaving a row out leaves only {others:,} training rows")

        def narrow(chosen: np.ndarray, size: int, at: np.ndarray, found: Neighbors) -> None:
            at = chosen[at]
            copies = self.examples.target[self.rows[at, None].repeat(size, axis=1)]
            receive(at, found.without_copies(groups[found.rows] == own[at, None], copies, self.distances[at]))

        for size in np.unique(sizes).tolist():
            chosen = np.flatnonzero(sizes == size)
            queries = self.queries if len(chosen) == len(own) else self.queries[chosen]
            searcher.search(queries, k + size, threads, partial(narrow, chosen, size))

    def neighbors(self, searcher: Searcher, k: int, threads: int) -> Neighbors:
        found = Neighbors.none_yet(len(self.rows), k, searcher.target)
        self.search(searcher, k, threads, found.put)
        return found


def largest_k_without_copies(examples: Examples) -> int:
    """The largest k at which every row can be left out with its copies."""
    return len(examples) - int(np.bincount(examples.copies).max())


def leave_one_out_path(searcher: Searcher, examples: Examples, voting: Voting, sweep: Sweep, threads: int) -> LossPath:
    """Each row is left out with its copies. The path stops short of `largest` where there are too few rows."""
    largest = min(sweep.largest or LARGEST_AUTO_K, largest_k_without_copies(examples))
    rows, sizes = examples.sample(), np.bincount(examples.copies)
    members, starts = np.argsort(examples.copies, kind="stable"), np.cumsum(sizes) - sizes
    truth, losses = examples.target[rows], np.zeros((2, largest, len(rows)))

    def losses_by_k(at: np.ndarray, found: Neighbors) -> list[np.ndarray]:
        own, predictions = truth[at], voting.for_each_k(found, None, sweep.score.needs_probabilities)
        return [sweep.score.losses(own, prediction) for prediction in predictions]

    def score(at: np.ndarray, others: Neighbors) -> None:
        losses[1][:, at] = losses_by_k(at, others)
        if sweep.with_training:  # putting the copies back, at distance 0, saves a second search
            groups = examples.copies[rows[at], None]
            copies = members[starts[groups] + np.arange(sizes[groups].max())]
            own = Neighbors(np.zeros(copies.shape), copies, examples.target[copies], np.zeros_like(others.unlisted))
            losses[0][:, at] = losses_by_k(at, merged([own, others], largest))

    if largest:
        LeftOut.of(examples, rows).search(searcher, largest, threads, score)
    weights = truth.importance(voting.class_weights)
    return LossPath((losses * weights).sum(axis=2), np.full(2, weights.sum()), len(rows))


def largest_k_across_folds(sample: Examples, folds: np.ndarray) -> int:
    """The largest k for which `neighbors_apart` can find every row its neighbours."""
    return max(0, len(sample) - 1 - (0 if sample.are_independent else int(np.bincount(folds).max())))


def neighbors_apart(
    sample: Examples,
    folds: np.ndarray,
    distance: Distance,
    points: Points,
    asked: Points,
    rows: np.ndarray,
    k: int,
    threads: int,
) -> Neighbors:
    """Among the `points` of a sample without copies, the nearest to those `asked` for some of its `rows`.

    A row is never its own neighbour. Where rows are related by group or time, nor is any other row of its fold. Ties
    are left to the sample's order, and every row weighs 1.
    """
    target, every = sample.target.unweighted, np.arange(len(sample))
    found = Neighbors.none_yet(len(rows), k, target)
    numeric = (Column(f"number {at}") for at in range(points.numbers.shape[1]))
    schema = Schema((*numeric, *(Column(f"code {at}", "category") for at in range(points.codes.shape[1]))))
    for fold in [None] if sample.are_independent else np.unique(folds[rows]).tolist():
        others, at = every[folds != fold], np.flatnonzero((folds[rows] == fold) | (fold is None))
        own = Points(points.numbers[others].astype(np.float64, copy=False), points.codes[others])
        searcher = LocalSearcher(distance, Table(schema, *own), Labels.all_alike(len(others)), points=own)
        distances, listed, _, _ = searcher.neighbors(Table(schema, *asked.take(at)), k + 1, threads)
        found.distances[at], found.rows[at] = without_own(distances, others[listed], rows[at])
    return found._replace(target=target[found.rows])


def without_own(distances: np.ndarray, listed: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each query's distances and rows without its `own` row or, if that is not listed, without the last."""
    kept = np.argsort(listed == own[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(distances, kept, 1), np.take_along_axis(listed, kept, 1)
