"""Fitting each kind of model, with its k or depth chosen from the training rows alone."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.comparison.splits import Rows
from nearwood.analysis.tuning import Tuning, tune_model
from nearwood.models.catalog import model_class
from nearwood.models.tree.depth import added_up

TUNED = {"knn": "n_neighbors", "tree": "max_depth"}


class Fitted(NamedTuple):
    model: Any
    settings: dict[str, int]  # what makes the model's own `fit` give this model
    tuning: Tuning | None = None


def fit_tuned(kind: str, rows: Rows, threads: int, with_curve: bool = False) -> Fitted:
    """`with_curve` asks for the score of every k or depth, which costs a little more."""
    table, labels, fit = rows.table, rows.labels, model_class(kind).fit
    if kind == "condensed" or (kind == "auto" and rows.are_independent):
        return Fitted(fit(table, labels, n_jobs=threads), {})
    parameter = TUNED.get(kind, "n_neighbors")
    if rows.are_independent and not with_curve:
        model = fit(table, labels, n_jobs=threads, **{parameter: "auto"})
        return Fitted(model, {parameter: model.tree.depth if kind == "tree" else model.k})
    if rows.are_independent:
        tuning = tune_model(kind, table, labels, n_jobs=threads, groups=rows.copies) if rows.copies.any() else None
    else:
        tuning = _tuning_on_splits(kind, rows, threads)
    if tuning is None:  # one group or one moment is left, within which rows are as good as independent
        return fit_tuned(kind, replace(rows, groups=None, times=None), threads)
    settings = {parameter: tuning.best}
    return Fitted(fit(table, labels, n_jobs=threads, **settings), settings, tuning)


def _tuning_on_splits(kind: str, rows: Rows, threads: int) -> Tuning | None:
    """Leaving one row out would let its group mates or its future vote, so whole groups or the latest rows go."""
    table, labels = rows.table, rows.labels
    parts = [
        tune_model(kind, table[kept], labels[kept], validation=(table[out], labels[out]), n_jobs=threads)
        for kept, out in rows.splits()
    ]
    if not parts:
        return None
    scored = sum(part.rows for part in parts)
    # Past its own depth a tree stays as it is, but a k that one split is too small for has no score.
    length = None if kind == "tree" else min(len(part.held_out) for part in parts)

    def pooled(curves: list[np.ndarray]) -> np.ndarray:
        return added_up([curve[:length] * part.rows for curve, part in zip(curves, parts, strict=True)]) / scored

    training, held_out = pooled([part.training for part in parts]), pooled([part.held_out for part in parts])
    method = "holding out whole groups" if rows.times is None else "holding out the latest rows"
    return Tuning(kind, training, held_out, method, scored)
