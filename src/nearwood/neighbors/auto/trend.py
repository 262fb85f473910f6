"""The trend: a prediction from a row's own cells, by an additive effect for each column plus boosted trees.

It is cross-fitted: each fold also has a trend that never saw it. In-sample scores leak a row's own target, and a
distance learned on them would trust them too much.
"""

from functools import reduce
from itertools import pairwise
from operator import add
from typing import NamedTuple

import numpy as np

from nearwood.neighbors.auto.additive import Moments, likeliest_ridge
from nearwood.neighbors.auto.basis import Basis, TermKind
from nearwood.neighbors.auto.boosting import BoostingData, boosted
from nearwood.neighbors.auto.forest import CROSS_FITS, Forest, binned, level_bins, number_edges
from nearwood.neighbors.auto.link import Link
from nearwood.table.categories import UNSEEN
from nearwood.table.holdout import Examples

_MOST_TERMS = 1200
# The chi-square at which a column is as likely to matter as not.
_EVEN_ODDS = 6.0
# Boosting starts from this share of the additive scores.
_INITIAL_SHARE = 0.5
# How much less often the trees try a column that looks like noise.
_NOISE_DISCOUNT = 0.6
_GAIN_OF_CHANCE = 2.0  # in log likelihood
_ROWS_PER_TERM = 3
_BLENDING_ROWS = 3000  # on which the blend of the additive model and the trees is chosen
_SHARES_OF_THE_TREES = np.linspace(0, 1, 6)
_SCALES = (0.1, 0.4, 0.7, 0.85, 1.0, 1.15)
_SLOPES = 0.05 * 1.35 ** np.arange(18)


class Trend(NamedTuple):
    effects: list[np.ndarray]  # for each column, its knots by scores
    forest: Forest
    by_fold: np.ndarray  # folds by rows by scores: by the trend that never saw that fold
    irrelevance: np.ndarray  # for each column, from 0 to 1: how much it looks like noise


def fit_trend(sample: Examples, bases: list[Basis], link: Link, folds: np.ndarray, threads: int) -> Trend:
    table, responses, rows = sample.table, link.responses(sample.target), np.arange(len(sample))
    weights = sample.target.importance(None)
    weights = weights / weights.mean()
    intercept = np.average(responses, 0, weights)
    if link.has_classes:
        intercept = np.log(intercept / (1 - intercept) if link.width == 1 else intercept)
    effects, fold_effects, additive, irrelevance = _additive(sample, bases, responses, weights, folds)

    def loss(scores: np.ndarray) -> float:
        """Minus the log likelihood, of the first rows."""
        losses = link.losses(intercept + scores[:_BLENDING_ROWS], responses[:_BLENDING_ROWS])
        mean = np.average(losses, weights=weights[:_BLENDING_ROWS])
        return float(len(losses) * (mean if link.has_classes else np.log(mean + 1e-12) / 2))

    # Least squares gives the direction of the log odds, but not their size.
    slope = min(_SLOPES, key=lambda each: loss(each * additive[folds, rows])) if link.has_classes else 1.0
    numeric, categories = len(table.schema.numeric), len(table.schema.categorical)
    binnings = tuple(map(number_edges, table.numbers.T)) + tuple(
        level_bins(basis.terms.with_values(effect[fold % len(effect)]).at(np.arange(UNSEEN, len(column.levels))))
        for fold in range(CROSS_FITS)
        for column, basis, effect in zip(table.schema.categorical, bases[numeric:], fold_effects[numeric:], strict=True)
    )
    offered = np.arange(len(bases)) + np.arange(CROSS_FITS)[:, None] * categories * (np.arange(len(bases)) >= numeric)
    data = BoostingData(
        binned(table, table.schema, binnings), offered, 1 - _NOISE_DISCOUNT * irrelevance, link, responses, weights
    )
    questions, values, scores = boosted(data, folds, intercept + _INITIAL_SHARE * slope * additive, threads)
    additive, scores = slope * additive, scores - intercept
    own = additive[folds, rows], scores[folds, rows]
    # The trees' share of the blend, and a scale for it all, by held-out loss with a prior around 0.6 and 1.
    _, share, scale = min(
        (loss(c * (own[0] + s * (own[1] - own[0]))) + 10 * ((s - 0.6) ** 2 + (c - 1) ** 2), s, c)
        for s in _SHARES_OF_THE_TREES
        for c in _SCALES
    )
    # Shrink towards the constant where the gain over it is no more than chance could give.
    gain = max(loss(0 * own[0]) - loss(scale * (own[0] + share * (own[1] - own[0]))), 0.1)
    scale *= gain**2 / (gain**2 + _GAIN_OF_CHANCE**2)
    effects = [effect * (slope * scale * (1 - share + share * _INITIAL_SHARE)) for effect in effects]
    effects[0] += intercept
    forest = Forest(binnings, questions, values * np.float32(scale * share / len(scores)))
    return Trend(effects, forest, intercept + scale * (additive + share * (scores - additive)), irrelevance)


def _additive(
    sample: Examples, bases: list[Basis], responses: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray, np.ndarray]:
    """Fit the additive model to the standardised responses.

    Returns each column's centred effect, its effect without each fold, the scores as folds by rows by scores, and each
    column's irrelevance.
    """
    responses = responses - np.average(responses, 0, weights)
    responses /= np.sqrt(np.average(responses**2, 0, weights).mean())
    columns = [(basis, sample.table.column(name)) for basis, name in zip(bases, sample.schema.names, strict=True)]
    if sum(len(basis.kinds) for basis in bases) > _MOST_TERMS:
        columns = _screened(columns, responses)
    design = np.hstack([basis.terms.at(cells) for basis, cells in columns])
    design -= (centres := np.average(design, 0, weights) if design.size else np.empty(0))
    keys = np.concatenate([at * len(TermKind) + basis.kinds for at, (basis, _) in enumerate(columns)])
    parts = []
    for fold in range(folds.max() + 1):
        terms, own = (each[folds == fold] * np.sqrt(weights[folds == fold, None]) for each in (design, responses))
        parts.append(Moments(terms.T @ terms, terms.T @ own, (own**2).sum(), len(own)))
    ridge = likeliest_ridge(whole := reduce(add, parts), keys)
    coefficients, by_fold = ridge.coefficients(whole), []
    for fold in range(len(parts)):
        others = reduce(add, parts[:fold] + parts[fold + 1 :])
        # With few rows for so many terms, even the penalties would leak a fold's targets.
        by_fold.append(
            (likeliest_ridge(others, keys) if len(design) < _ROWS_PER_TERM * len(keys) else ridge).coefficients(others)
        )
    effects, fold_effects, evidence = [], [], []
    for (basis, _), ends in zip(columns, pairwise(np.cumsum([0, *(len(s.kinds) for s, _ in columns)])), strict=True):
        own = coefficients[span := slice(*ends)]
        effects.append((basis.terms.values - centres[span]) @ own)
        fold_effects.append(basis.terms.values @ np.array(by_fold)[:, span])
        evidence.append(ridge.precision * (own * (whole.gram[span, span] @ own)).sum() / responses.shape[1])
    return effects, fold_effects, design @ np.array(by_fold), _EVEN_ODDS / (_EVEN_ODDS + np.array(evidence))


def _screened(columns: list[tuple[Basis, np.ndarray]], responses: np.ndarray) -> list[tuple[Basis, np.ndarray]]:
    """Drop the terms of the columns least correlated with the responses, until at most `_MOST_TERMS` are left."""

    def correlation(at: int) -> float:
        terms = columns[at][0].terms.at(columns[at][1])
        return float(((terms.T @ responses) ** 2 / (terms.var(axis=0)[:, None] + 1e-12)).max(initial=0))

    kept, order = list(columns), sorted(range(len(columns)), key=correlation, reverse=True)
    for at, terms in zip(order, np.cumsum([len(columns[at][0].kinds) for at in order]), strict=True):
        if terms > _MOST_TERMS:
            basis, cells = columns[at]
            no_terms = basis.terms.with_values(basis.terms.values[:, :0])
            kept[at] = basis._replace(terms=no_terms, kinds=basis.kinds[:0]), cells
    return kept
