"""A neighbour model's accuracy at every k, from one search at the largest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.tuning_depth import HeldOut, importance
from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.models.catalog import model_class
from nearwood.models.neighbors.found import Neighbors, merged
from nearwood.models.neighbors.knn import KNNModel
from nearwood.models.neighbors.leave_out import search_leaving_out
from nearwood.models.neighbors.vote import Voting
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans

_BATCH_CELLS = 1 << 21


class _Rows(NamedTuple):
    """Rows to score, with their positions among the model's classes."""

    table: Table
    truth: np.ndarray


def scores_leaving_one_out(
    table: Table,
    labels: Labels,
    rules: dict[str, Any],
    largest: int,
    groups: np.ndarray,
    scored: np.ndarray,
    threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Training and held-out accuracy at k = 1, 2, ... on the `scored` rows: with their groups of copies, and without."""
    model = KNNModel.fit(table, labels, n_neighbors=1, n_jobs=threads, **rules)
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

    search_leaving_out(model.searcher, table, scored, groups, largest, threads, score)
    weights = labels.class_weights(rules.get("class_weight"))[truth]
    training, held_out = (marks @ weights / weights.sum() for marks in right)
    return training, held_out


def scores_by_k(
    kind: str,
    table: Table,
    labels: Labels,
    rules: dict[str, Any],
    largest: int,
    held_out: HeldOut,
    scored: np.ndarray,
    threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The same, with a model fitted afresh beside each set of held-out rows."""
    folds = 1 if isinstance(held_out, tuple) else int(held_out.max()) + 1
    largest = min(largest, len(table) - (0 if isinstance(held_out, tuple) else int(np.bincount(held_out).max())))
    class_weights = labels.class_weights(rules.get("class_weight"))
    right, totals = np.zeros((2, largest)), np.zeros((2, 1))
    with Progress("Tuning", folds) as progress:
        for kept, sides in _splits(table, labels, held_out, scored):
            training, training_labels = table[kept], labels[kept]
            weights = [importance(rows.truth, class_weights) for rows in sides]
            totals[:, 0] += [each.sum() for each in weights]
            if kind == "condensed":
                for k in range(1, largest + 1):
                    model = model_class(kind).fit(training, training_labels, n_neighbors=k, n_jobs=threads, **rules)
                    for side, rows in enumerate(sides):
                        right[side, k - 1] += (model.predict(rows.table, threads) == rows.truth) @ weights[side]
                    progress.advance(1 / largest)
                continue
            model = model_class(kind).fit(training, training_labels, n_jobs=threads, **rules)
            for side, rows in enumerate(sides):
                for span in spans(len(rows.table), _BATCH_CELLS // (largest + len(labels.classes))):
                    found = model.neighbors(rows.table[span], largest, threads)
                    right[side] += (_winners_by_k(model.voting, found) == rows.truth[span]) @ weights[side][span]
            progress.advance()
    training_accuracy, held_out_accuracy = right / totals
    return training_accuracy, held_out_accuracy


def _splits(
    table: Table, labels: Labels, held_out: HeldOut, scored: np.ndarray
) -> Iterator[tuple[slice | np.ndarray, tuple[_Rows, _Rows]]]:
    """The rows to fit, then those of them to score, and the held-out ones."""

    def taken(rows: np.ndarray) -> _Rows:
        return _Rows(table[rows], labels.codes[rows])

    if isinstance(held_out, tuple):
        yield slice(None), (taken(scored), _Rows(held_out[0], held_out[1].codes_in(labels.classes)))
        return
    for fold in range(held_out.max() + 1):
        is_out = held_out[scored] == fold
        yield held_out != fold, (taken(scored[~is_out]), taken(scored[is_out]))


def _winners_by_k(voting: Voting, found: Neighbors) -> np.ndarray:
    return np.array([winners for winners, _ in voting.for_each_k(found)])
