"""Each column's basis functions for the additive model. They depend on its values alone, never on the target."""

from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from nearwood.neighbors.auto.encoding import Lookup
from nearwood.neighbors.distance import Distance
from nearwood.table.table import Table

_KNOTS = 24
_MOST_PIECES = 6
_MOST_DEVIATIONS = 8
# The additive model takes time as the square of its terms. Numbers and categories each get about this many.
_TERMS_PER_TYPE = 450


class TermKind(IntEnum):
    """Terms of one kind in one column are kept or shrunk together."""

    SLOPE = 0
    BEND = 1
    GAP = 2
    LEVEL = 3


class Basis(NamedTuple):
    terms: Lookup  # the basis functions
    kinds: np.ndarray  # of each term, with equal kinds together
    positions: np.ndarray  # of a number's knots, standardised, and then 0 for a gap; all 0 for a category


def column_bases(table: Table, plain: Distance) -> list[Basis]:
    """A basis for each column, in the order of the schema."""
    schema = table.schema
    pieces = min(_MOST_PIECES, _TERMS_PER_TYPE // max(1, len(schema.numeric)) - 1)
    levels = [np.unique(codes, return_counts=True) for codes in table.codes.T]
    all_counts = np.sort(np.concatenate([np.ones(_TERMS_PER_TYPE + 1), *(counts for _, counts in levels)]))
    too_rare = all_counts[-_TERMS_PER_TYPE - 1]
    bases = []
    for column in schema.columns:
        at = schema.places[column.name]
        if column.is_categorical:
            codes, counts = levels[at]
            bases.append(_category_basis(codes[(counts > too_rare) & (counts < len(table))]))
        else:
            bases.append(_number_basis(table.numbers[:, at], plain.means[at], plain.scales[at], pieces))
    return bases


def _category_basis(codes: np.ndarray) -> Basis:
    """An indicator for each of these codes."""
    terms = Lookup(True, codes.astype(np.float64), np.eye(len(codes) + 1, len(codes)))
    return Basis(terms, np.full(len(codes), TermKind.LEVEL), np.zeros(len(codes) + 1))


def _number_basis(cells: np.ndarray, mean: float, deviation: float, pieces: int) -> Basis:
    """A slope, a ramp for each of about `pieces` quantile ranges, and an indicator of gaps."""
    present = np.sort(cells[~np.isnan(cells)])
    distinct = np.unique(present)
    # Knots among the distinct values too, or a column that is mostly 0 would have hardly any.
    knots = np.union1d(_quantiles(present, _KNOTS), _quantiles(distinct, _KNOTS // 2))
    position, gap = np.zeros((2, len(knots) + 1))
    terms, kinds = [], []
    if len(knots) > 1:
        position[:-1] = _positions(present, knots, (knots - mean) / deviation)
        terms.append(position)
        kinds.append(TermKind.SLOPE)
    if len(knots) > 2 and pieces > 1:
        corners = np.append(_quantiles(present, pieces), distinct[len(distinct) // 2])
        corners = np.unique(position[np.searchsorted(knots, corners)])
        for low, high in pairwise(corners):
            # With equal priors on these ramps, the prior on the curve is a random walk.
            terms.append(np.clip(position, low, high) / np.sqrt(high - low))
            kinds.append(TermKind.BEND)
    if 0 < len(present) < len(cells):
        gap[-1] = 1
        terms.append(gap)
        kinds.append(TermKind.GAP)
    values = np.reshape(terms, (len(terms), len(knots) + 1)).T.copy()
    return Basis(Lookup(False, knots, values), np.array(kinds, int), position)


def _quantiles(ordered: np.ndarray, steps: int) -> np.ndarray:
    return ordered[np.arange(steps + 1) * (len(ordered) - 1) // steps] if len(ordered) else ordered


def _positions(present: np.ndarray, knots: np.ndarray, standardised: np.ndarray) -> np.ndarray:
    """Half rank and half value, standardised: ranks spread a skewed column's bulk, and values keep its tail apart."""
    below, through = np.searchsorted(present, knots), np.searchsorted(present, knots, "right")
    ranks = (below + through) / 2
    # Each row is counted at the knot nearest to it in rank.
    shares = np.diff(np.concatenate([[0], (through[:-1] + below[1:]) / 2, [len(present)]])) / len(present)

    def standard(values: np.ndarray) -> np.ndarray:
        centred = values - shares @ values
        return centred / np.sqrt(shares @ centred**2)

    return standard(standard(ranks) + np.clip(standardised, -_MOST_DEVIATIONS, _MOST_DEVIATIONS))
