"""The trend: what a row's own cells suggest, as an additive effect for each column plus boosted trees.

A row's own target pulls its fitted scores towards itself, and a distance judged on such scores would trust them too
much. So each fold has a trend that never saw it.
"""

from functools import reduce
from itertools import pairwise
from operator import add
from typing import NamedTuple

import numpy as np

from nearwood.neighbors.auto.additive import Moments, likeliest_ridge
from nearwood.neighbors.auto.boosting import Lesson, boosted
from nearwood.neighbors.auto.forest import FOLDS, Forest, binned, level_bins, number_edges
from nearwood.neighbors.auto.scoring import Scoring
from nearwood.neighbors.auto.shapes import Shape, TermKind
from nearwood.table.categories import UNSEEN
from nearwood.table.holdout import Examples

_MOST_TERMS = 1200
# The chi-square at which a column is as likely to matter as not.
_EVEN_ODDS = 6.0
# The trees start from this much of the additive scores.
_HEAD_START = 0.5
# How much less often the trees try a column that looks like noise.
_SHUNNING = 0.6
_GAIN_OF_CHANCE = 2.0  # in log likelihood
_ROWS_PER_TERM = 3
_MIXED_ROWS = 3000
_SHARES_OF_THE_TREES = np.linspace(0, 1, 6)
_CONFIDENCES = (0.1, 0.4, 0.7, 0.85, 1.0, 1.15)
_SLOPES = 0.05 * 1.35 ** np.arange(18)


class Trend(NamedTuple):
    effects: list[np.ndarray]  # for each column, its knots by scores
    forest: Forest
    by_fold: np.ndarray  # folds by rows by scores: by the trend that never saw that fold
    doubts: np.ndarray  # for each column, from 0 to 1: how much it looks like noise


def fit_trend(sample: Examples, shapes: list[Shape], scoring: Scoring, folds: np.ndarray, threads: int) -> Trend:
    table, goals, rows = sample.table, scoring.goals(sample.target), np.arange(len(sample))
    weights = (weights := sample.target.importance(None)) / weights.mean()
    usual = np.average(goals, 0, weights)
    if scoring.has_classes:
        usual = np.log(usual / (1 - usual) if scoring.width == 1 else usual)
    effects, fold_effects, additive, doubts = _additive(sample, shapes, goals, weights, folds)

    def loss(scores: np.ndarray) -> float:
        """Minus the log likelihood, of the first rows."""
        losses = scoring.losses(usual + scores[:_MIXED_ROWS], goals[:_MIXED_ROWS])
        mean = np.average(losses, weights=weights[:_MIXED_ROWS])
        return float(len(losses) * (mean if scoring.has_classes else np.log(mean + 1e-12) / 2))

    # Least squares gives the direction of the log odds, but not their size.
    slope = min(_SLOPES, key=lambda each: loss(each * additive[folds, rows])) if scoring.has_classes else 1.0
    numeric, categories = len(table.schema.numeric), len(table.schema.categorical)
    binnings = tuple(map(number_edges, table.numbers.T)) + tuple(
        level_bins(shape.terms.with_values(effect[fold % len(effect)]).at(np.arange(UNSEEN, len(column.levels))))
        for fold in range(FOLDS)
        for column, shape, effect in zip(
            table.schema.categorical, shapes[numeric:], fold_effects[numeric:], strict=True
        )
    )
    offered = np.arange(len(shapes)) + np.arange(FOLDS)[:, None] * categories * (np.arange(len(shapes)) >= numeric)
    lesson = Lesson(binned(table, table.schema, binnings), offered, 1 - _SHUNNING * doubts, scoring, goals, weights)
    questions, values, scores = boosted(lesson, folds, usual + _HEAD_START * slope * additive, threads)
    additive, scores = slope * additive, scores - usual
    own = additive[folds, rows], scores[folds, rows]
    _, share, confidence = min(
        (loss(c * (own[0] + s * (own[1] - own[0]))) + 10 * ((s - 0.6) ** 2 + (c - 1) ** 2), s, c)
        for s in _SHARES_OF_THE_TREES
        for c in _CONFIDENCES
    )
    # A gain that chance could give is not to be believed.
    gain = max(loss(0 * own[0]) - loss(confidence * (own[0] + share * (own[1] - own[0]))), 0.1)
    confidence *= gain**2 / (gain**2 + _GAIN_OF_CHANCE**2)
    effects = [effect * (slope * confidence * (1 - share + share * _HEAD_START)) for effect in effects]
    effects[0] += usual
    forest = Forest(binnings, questions, values * np.float32(confidence * share / len(scores)))
    return Trend(effects, forest, usual + confidence * (additive + share * (scores - additive)), doubts)


def _additive(
    sample: Examples, shapes: list[Shape], goals: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray, np.ndarray]:
    """Each column's centred effect on the standardised goals, the same by fold, every fold's sums, and the doubts."""
    goals = goals - np.average(goals, 0, weights)
    goals /= np.sqrt(np.average(goals**2, 0, weights).mean())
    columns = [(shape, sample.table.column(name)) for shape, name in zip(shapes, sample.schema.names, strict=True)]
    if sum(len(shape.kinds) for shape in shapes) > _MOST_TERMS:
        columns = _most_promising(columns, goals)
    design = np.hstack([shape.terms.at(cells) for shape, cells in columns])
    design -= (centres := np.average(design, 0, weights) if design.size else np.empty(0))
    keys = np.concatenate([at * len(TermKind) + shape.kinds for at, (shape, _) in enumerate(columns)])
    parts = []
    for fold in range(folds.max() + 1):
        terms, own = (each[folds == fold] * np.sqrt(weights[folds == fold, None]) for each in (design, goals))
        parts.append(Moments(terms.T @ terms, terms.T @ own, (own**2).sum(), len(own)))
    ridge = likeliest_ridge(whole := reduce(add, parts), keys)
    coefficients, by_fold = ridge.coefficients(whole), []
    for fold in range(len(parts)):
        others = reduce(add, parts[:fold] + parts[fold + 1 :])
        # With few rows for so many terms, even the penalties would give a fold's targets away.
        by_fold.append(
            (likeliest_ridge(others, keys) if len(design) < _ROWS_PER_TERM * len(keys) else ridge).coefficients(others)
        )
    effects, fold_effects, evidence = [], [], []
    for (shape, _), ends in zip(columns, pairwise(np.cumsum([0, *(len(s.kinds) for s, _ in columns)])), strict=True):
        own = coefficients[span := slice(*ends)]
        effects.append((shape.terms.values - centres[span]) @ own)
        fold_effects.append(shape.terms.values @ np.array(by_fold)[:, span])
        evidence.append(ridge.precision * (own * (whole.gram[span, span] @ own)).sum() / goals.shape[1])
    return effects, fold_effects, design @ np.array(by_fold), _EVEN_ODDS / (_EVEN_ODDS + np.array(evidence))


def _most_promising(columns: list[tuple[Shape, np.ndarray]], goals: np.ndarray) -> list[tuple[Shape, np.ndarray]]:
    """With no terms for the columns that are least correlated with the goals, so that `_MOST_TERMS` are left."""

    def promise(at: int) -> float:
        terms = columns[at][0].terms.at(columns[at][1])
        return float(((terms.T @ goals) ** 2 / (terms.var(axis=0)[:, None] + 1e-12)).max(initial=0))

    kept, order = list(columns), sorted(range(len(columns)), key=promise, reverse=True)
    for at, terms in zip(order, np.cumsum([len(columns[at][0].kinds) for at in order]), strict=True):
        if terms > _MOST_TERMS:
            shape, cells = columns[at]
            kept[at] = (
                shape._replace(terms=shape.terms.with_values(shape.terms.values[:, :0]), kinds=shape.kinds[:0]),
                cells,
            )
    return kept
