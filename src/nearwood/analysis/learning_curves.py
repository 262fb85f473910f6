"""Learning curves: the held-out score as a model is given more training rows."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np

from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.registry import K, Kind
from nearwood.runtime.errors import InputError, require_whole_number
from nearwood.runtime.progress import Progress
from nearwood.table.copies import rank_within
from nearwood.table.holdout import Examples, Split, hold_out
from nearwood.table.scores import Score, plain_score

MOST_ROWS_PER_DRAW = 10_000
MOST_STEPS = MOST_REPEATS = 200


@dataclass(frozen=True, eq=False)
class LearningCurves:
    names: tuple[str, ...]
    sizes: np.ndarray  # ascending numbers of training rows
    scores: np.ndarray  # curves by sizes by draws: the score, or NaN where the rows are fewer than k
    rows: int  # held-out rows scored in a draw, on average
    score: str = "accuracy"  # a `Score.key`
    method: str = ""  # how related rows were held out, in words
    weighted: bool = False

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
    kind: Kind,
    examples: Examples,
    settings: Mapping[str, Any] | None = None,
    *,
    ks: Sequence[int] | None = None,
    steps: int = 10,
    repeats: int = 5,
    validation: Examples | None = None,
) -> LearningCurves:
    """One curve for the model with these `settings`, or one for each of `ks`.

    Each of the `repeats` draws holds out a stratified fifth of the rows, unless there are `validation` rows, and fits
    `steps` nested, stratified subsets of the rest.
    """
    require_whole_number("the number of steps", steps, 1)
    require_whole_number("the number of repeats", repeats, 1)
    if steps > MOST_STEPS or repeats > MOST_REPEATS:
        raise InputError(f"a learning curve takes at most {MOST_STEPS} steps and {MOST_REPEATS} repeats")
    rules = dict(settings or {})
    ks, splits = _checked_ks(kind, rules, ks), _draws(examples.require_rows(), repeats, validation)
    most = min(int(split.kept.sum()) for split in splits)
    if ks and ks[-1] > most:
        raise InputError(f"k is {ks[-1]}, but only {most:,} rows are left to train on; use a smaller k")
    sizes = np.arange(1, min(steps, most) + 1) * most // min(steps, most)
    [scores] = hold_out(
        "Learning curves", splits, [lambda s: scores_by_size(kind, s, sizes, rules, ks, splits.index(s))]
    )
    scored = round(sum(len(split.scored) for split in splits) / repeats)
    names = tuple(f"k = {k}" for k in ks) or (kind.name,)
    method = "" if examples.are_independent else examples.hold_out_method
    weighted = splits[0].pool.target.weights is not None
    score = plain_score(examples.target).key
    return LearningCurves(names, sizes, np.stack(scores, axis=2), scored, score, method, weighted)


def scores_by_size(
    kind: Kind,
    split: Split,
    sizes: np.ndarray,
    settings: Mapping[str, Any],
    ks: Sequence[int] = (),
    seed: int = 0,
    score: Score | None = None,
) -> np.ndarray:
    """Curves by sizes: the held-out score after fitting nested, stratified subsets of the split's training rows.

    There is one curve, or one for each of the ascending `ks`.
    """
    training, held_out = split.examples[split.kept], split.held_out
    order, weights = training.order(seed), held_out.target.importance(None)
    score = score or plain_score(training.target)
    losses = np.full((len(ks) or 1, len(sizes)), np.nan)
    with Progress("Fitting subsets", int(sum(sizes))) as progress:
        for step, size in enumerate(sizes.tolist()):
            subset = training.subset(np.sort(order[:size]))  # one-pass condensing and "first" ties follow the file
            if possible := [k for k in ks if k <= size]:
                assert issubclass(kind.model, NeighborModel)
                found = kind.model.losses_by_setting(subset, [(held_out, weights)], possible, score, **settings)
                losses[: len(possible), step] = found[0]
            elif not ks:
                own = {
                    name: min(value, size) if isinstance(value, int) and name == K.name else value
                    for name, value in settings.items()
                }
                predicted = kind.model.fit(subset, **own).predict(
                    held_out.table, settings.get("n_jobs"), score.needs_probabilities
                )
                losses[0, step] = score.losses(held_out.target, predicted) @ weights
            progress.advance(size)
    return score.of(losses, weights.sum())


def _checked_ks(kind: Kind, settings: Mapping[str, Any], ks: Sequence[int] | None) -> list[int]:
    """The values of k to draw, ascending. Empty where the model has no fixed k."""
    own = inspect.signature(kind.model.fit).parameters.get(K.name)
    if ks is None:
        if own is None or own.default is None or settings.get(K.name) == "auto":
            return []
        ks = [settings.get(K.name, own.default)]
    elif own is None:
        raise InputError(f"a {kind.name} has no k; leave out the values of k, or choose a neighbour model")
    if not len(ks):
        raise InputError("give at least one value of k")
    for k in ks:
        require_whole_number("k", k, 1)
    return sorted({int(k) for k in ks})


def _draws(examples: Examples, repeats: int, validation: Examples | None) -> list[Split]:
    if validation is not None:
        split = examples.validated_on(validation)
        if len(validation) > MOST_ROWS_PER_DRAW:
            split = replace(split, scored=validation.order()[:MOST_ROWS_PER_DRAW])
        return [replace(split) for _ in range(repeats)]
    examples.require_hold_out("a learning curve")
    draws: list[Split] = []
    for seed, split in enumerate(islice(chain.from_iterable(examples.splits(seed=s) for s in range(repeats)), repeats)):
        out = split.scored[split.held_out.order(seed)]
        # A group's first row comes before any group's second, so that a few large groups cannot fill the sample.
        scored = out[np.argsort(rank_within(examples.copies[out]), kind="stable")[:MOST_ROWS_PER_DRAW]]
        draws.append(replace(split, scored=scored))
    return draws
