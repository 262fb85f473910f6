"""Learning curves: held-out accuracy as a model is given more training rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nearwood.analysis.class_curves import FOLDS
from nearwood.analysis.metrics import require_test_rows
from nearwood.data.holdout import stratified_folds, stratified_order
from nearwood.data.labels import Labels
from nearwood.data.repeats import copy_groups, rank_within
from nearwood.data.table import Table
from nearwood.models.catalog import KINDS, model_class
from nearwood.models.model import require_training_rows
from nearwood.runtime.errors import InputError, require_choice, require_whole_number
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans

MOST_SCORED_ROWS = 10_000
MOST_STEPS = MOST_REPEATS = 200
_BATCH_CELLS = 1 << 21

Rows = tuple[Table, Labels]


@dataclass(frozen=True, eq=False)
class LearningCurves:
    names: tuple[str, ...]
    sizes: np.ndarray  # ascending numbers of training rows
    scores: np.ndarray  # curves by sizes by draws: the accuracy, or NaN where the rows are fewer than k
    rows: int  # held-out rows scored in a draw, on average

    @property
    def repeats(self) -> int:
        return self.scores.shape[2]

    @property
    def means(self) -> np.ndarray:
        """Curves by sizes, like `lows` and `highs`."""
        return self.scores.mean(axis=2)

    @property
    def lows(self) -> np.ndarray:
        return self.scores.min(axis=2)

    @property
    def highs(self) -> np.ndarray:
        return self.scores.max(axis=2)


def learning_curves(
    kind: str,
    table: Table,
    labels: Labels,
    settings: Mapping[str, Any] | None = None,
    *,
    ks: Sequence[int] | None = None,
    steps: int = 10,
    repeats: int = 5,
    validation: Rows | None = None,
    groups: np.ndarray | None = None,
    n_jobs: int | None = None,
) -> LearningCurves:
    """One curve for the model with these `settings`, or one for each of `ks`.

    Each of the `repeats` draws holds out a stratified fifth of the rows, unless there are `validation` rows, and fits
    `steps` nested, stratified subsets of the rest. Rows that share one of the `groups`, numbered from 0, are held out
    together; by default those are accidental copies.
    """
    require_choice("the model", kind, KINDS)
    require_training_rows(table, labels)
    require_whole_number("the number of steps", steps, 1)
    require_whole_number("the number of repeats", repeats, 1)
    if steps > MOST_STEPS or repeats > MOST_REPEATS:
        raise InputError(f"a learning curve takes at most {MOST_STEPS} steps and {MOST_REPEATS} repeats")
    rules = {**(settings or {}), "n_jobs": n_jobs}
    ks = _checked_ks(kind, rules.get("n_neighbors"), ks)
    groups = copy_groups(table, labels) if groups is None else groups
    if validation is not None:
        require_test_rows(*validation)
    elif not groups.any():
        raise InputError("a learning curve needs at least two different rows, so that one can be held out")

    draws = list(_draws(table, labels, groups, repeats, validation))
    most = min(len(order) for order, _ in draws)
    if ks and ks[-1] > most:
        raise InputError(f"k is {ks[-1]}, but only {most:,} rows are left to train on; use a smaller k")
    steps = min(steps, most)
    sizes = np.arange(1, steps + 1) * most // steps
    fit, scores = partial(model_class(kind).fit, **rules), []
    with Progress("Learning curves", repeats) as progress:
        for order, held_out in draws:
            scores.append(accuracies_by_size(fit, table, labels, order, sizes, held_out, ks, kind, n_jobs))
            progress.advance()
    scored = round(sum(len(held_out[0]) for _, held_out in draws) / repeats)
    return LearningCurves(tuple(f"k = {k}" for k in ks) or (kind,), sizes, np.stack(scores, axis=2), scored)


def accuracies_by_size(
    fit: Callable[..., Any],
    table: Table,
    labels: Labels,
    order: np.ndarray,
    sizes: np.ndarray,
    held_out: Rows,
    ks: Sequence[int] = (),
    kind: str = "knn",
    n_jobs: int | None = None,
) -> np.ndarray:
    """Curves by sizes for one split: the accuracy on `held_out` of `fit(table, labels)` over each prefix of `order`.

    There is one curve, or one for each of the ascending `ks` of this `kind` of model.
    """
    scores = np.full((len(ks) or 1, len(sizes)), np.nan)
    with Progress("Fitting subsets", int(sum(sizes))) as progress:
        for step, size in enumerate(sizes):
            rows = np.sort(order[:size])  # one-pass condensing and "first" ties follow the file's order
            possible = [k for k in ks if k <= size] if ks else None
            found = _accuracies(kind, partial(fit, table[rows], labels[rows]), possible, held_out, n_jobs)
            scores[: len(found), step] = found
            progress.advance(size)
    return scores


def _checked_ks(kind: str, own_k: Any, ks: Sequence[int] | None) -> list[int]:
    """Ascending; empty where the model has no fixed k."""
    if ks is None:
        if kind not in ("knn", "condensed") or own_k == "auto":
            return []
        ks = [model_class(kind).fit.__kwdefaults__["n_neighbors"] if own_k is None else own_k]
    elif kind == "tree":
        raise InputError("a tree has no k; leave out the values of k, or choose a neighbour model")
    if not len(ks):
        raise InputError("give at least one value of k")
    for k in ks:
        require_whole_number("k", k, 1)
    return sorted({int(k) for k in ks})


def _draws(
    table: Table, labels: Labels, groups: np.ndarray, repeats: int, validation: Rows | None
) -> Iterator[tuple[np.ndarray, Rows]]:
    """Training rows in an order whose every prefix is stratified, and the rows to score."""
    folds = min(FOLDS, int(groups.max()) + 1)
    if validation is not None and len(validation[0]) > MOST_SCORED_ROWS:
        sample = stratified_order(validation[1], copy_groups(*validation))[:MOST_SCORED_ROWS]
        validation = validation[0][sample], validation[1][sample]
    for draw in range(repeats):
        if validation is not None:
            yield stratified_order(labels, groups, draw), validation
            continue
        is_out = stratified_folds(labels, groups, folds, draw // folds) == draw % folds
        kept, out = (_in_order(np.flatnonzero(side), labels, groups, draw) for side in (~is_out, is_out))
        # A group's first row comes before any group's second, so that a few large groups cannot fill the sample.
        scored = out[np.argsort(rank_within(groups[out]), kind="stable")[:MOST_SCORED_ROWS]]
        yield kept, (table[scored], labels[scored])


def _in_order(rows: np.ndarray, labels: Labels, groups: np.ndarray, seed: int) -> np.ndarray:
    return rows[stratified_order(labels[rows], np.unique(groups[rows], return_inverse=True)[1], seed)]


def _accuracies(
    kind: str, fit: Callable[..., Any], ks: list[int] | None, held_out: Rows, n_jobs: int | None
) -> list[float]:
    table, labels = held_out
    if ks is None or kind == "condensed":  # each k condenses to other rows
        models = [fit()] if ks is None else (fit(n_neighbors=k) for k in ks)
        return [np.mean(model.predict(table, n_jobs) == labels.codes_in(model.classes)) for model in models]
    if not ks:
        return []
    model, right = fit(n_neighbors=1) if kind == "knn" else fit(), np.zeros(len(ks))
    truth = labels.codes_in(model.classes)
    for span in spans(len(table), _BATCH_CELLS // (ks[-1] + len(model.classes))):
        found = model.neighbors(table[span], ks[-1], n_jobs)
        for at, nearest in enumerate(map(found.nearest, ks)):
            right[at] += np.count_nonzero(model.voting.winners(nearest, model.voting.votes(nearest)) == truth[span])
    return (right / len(table)).tolist()
