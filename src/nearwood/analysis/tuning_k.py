"""A neighbour model's accuracy at every k, from one search at the largest."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.tuning_depth import HeldOut, importance
from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.models.neighbors.found import Neighbors, merged
from nearwood.models.neighbors.leave_out import search_leaving_out
from nearwood.models.neighbors.vote import Voting
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans

_BATCH_CELLS = 1 << 21


class NeighborJob(NamedTuple):
    kind: str
    fit: Callable[..., Any]  # the model's own, with every setting but k bound
    table: Table
    labels: Labels
    class_weights: np.ndarray
    scored: np.ndarray  # the training rows to score: one of each group of copies, and a sample if those are many
    threads: int


class _Rows(NamedTuple):
    """Rows to score, with their positions among the model's classes."""

    table: Table
    truth: np.ndarray
    weights: np.ndarray


def scores_leaving_one_out(job: NeighborJob, largest: int, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Training and held-out accuracy at k = 1, 2, ...: with each row's group of copies, and without."""
    table, labels, scored = job.table, job.labels, job.scored
    model = job.fit(table, labels, n_neighbors=1)
    sizes, members = np.bincount(groups), np.argsort(groups, kind="stable")
    starts, truth = np.cumsum(sizes) - sizes, labels.codes[scored]
    largest = min(largest, len(table) - int(sizes.max()))
    right = np.empty((2, largest, len(scored)), bool)

    def score(at: np.ndarray, others: Neighbors) -> None:
        # A batch's groups are all of one size. Putting them back, at distance 0, saves a second search.
        own = groups[scored[at]]
        size, listed = sizes[own[0]], min(sizes[own[0]], largest)
        rows, unlisted = members[starts[own, None] + np.arange(listed)], np.zeros_like(others.unlisted)
        unlisted[np.arange(len(at)), truth[at]] = size - listed
        copies = Neighbors(np.zeros(rows.shape), rows, labels.codes[rows], unlisted)
        for marks, found in zip(right, (merged([copies, others], largest), others), strict=True):
            marks[:, at] = _winners_by_k(model.voting, found) == truth[at]

    search_leaving_out(model.searcher, table, scored, groups, largest, job.threads, score)
    weights = job.class_weights[truth]
    training, held_out = (marks @ weights / weights.sum() for marks in right)
    return training, held_out


def scores_by_k(job: NeighborJob, largest: int, held_out: HeldOut) -> tuple[np.ndarray, np.ndarray]:
    """The same, with a model fitted afresh beside each set of held-out rows."""
    fold_sizes = [0] if isinstance(held_out, tuple) else np.bincount(held_out).tolist()
    largest = min(largest, len(job.table) - max(fold_sizes))
    right, totals = np.zeros((2, largest)), np.zeros((2, 1))
    count_right = _right_refitting if job.kind == "condensed" else _right_from_one_search
    with Progress("Tuning", len(fold_sizes)) as progress:
        for kept, sides in _splits(job, held_out):
            right += count_right(job, partial(job.fit, job.table[kept], job.labels[kept]), largest, sides)
            totals[:, 0] += [rows.weights.sum() for rows in sides]
            progress.advance()
    training_accuracy, held_out_accuracy = right / totals
    return training_accuracy, held_out_accuracy


def _right_from_one_search(job: NeighborJob, fit: Callable[..., Any], largest: int, sides: list[_Rows]) -> np.ndarray:
    """Sides by k: the weight of the rows that are classified correctly."""
    model, right = fit(), np.zeros((len(sides), largest))
    for total, rows in zip(right, sides, strict=True):
        for span in spans(len(rows.table), _BATCH_CELLS // (largest + len(job.labels.classes))):
            found = model.neighbors(rows.table[span], largest, job.threads)
            total += (_winners_by_k(model.voting, found) == rows.truth[span]) @ rows.weights[span]
    return right


def _right_refitting(job: NeighborJob, fit: Callable[..., Any], largest: int, sides: list[_Rows]) -> np.ndarray:
    """The same where the fit itself depends on k."""
    models = (fit(n_neighbors=k) for k in range(1, largest + 1))
    return np.transpose(
        [[(model.predict(rows.table, job.threads) == rows.truth) @ rows.weights for rows in sides] for model in models]
    )


def _splits(job: NeighborJob, held_out: HeldOut) -> Iterator[tuple[slice | np.ndarray, list[_Rows]]]:
    """The rows to fit; then those of them to score, and the held-out ones."""

    def weighed(table: Table, truth: np.ndarray) -> _Rows:
        return _Rows(table, truth, importance(truth, job.class_weights))

    def taken(rows: np.ndarray) -> _Rows:
        return weighed(job.table[rows], job.labels.codes[rows])

    if isinstance(held_out, tuple):
        yield slice(None), [taken(job.scored), weighed(held_out[0], held_out[1].codes_in(job.labels.classes))]
        return
    for fold in range(held_out.max() + 1):
        is_out = held_out[job.scored] == fold
        yield held_out != fold, [taken(job.scored[~is_out]), taken(job.scored[is_out])]


def _winners_by_k(voting: Voting, found: Neighbors) -> np.ndarray:
    return np.array([winners for winners, _ in voting.for_each_k(found)])
