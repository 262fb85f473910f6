"""The candidate coordinates of a learned distance, each with a first guess at its weight."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwood.neighbors.auto.additive import AdditiveFit, fit_additive
from nearwood.neighbors.auto.encoding import OWN_COORDINATES, Lookup
from nearwood.neighbors.auto.sample_distances import Pairs
from nearwood.neighbors.auto.shapes import Shape, column_shapes
from nearwood.neighbors.distance import Distance
from nearwood.table.table import Table
from nearwood.table.target import Labels

# The first weights of the columns' own coordinates add up to this.
_OWN_TOTAL = 48.0
# The first weight of the class scores, per unit of log odds.
_SCORE_WEIGHT = 10.0
# An effect that varies by less than this, in log odds, gets no coordinate of its own.
_LEAST_EFFECT = 0.05
# The chi-square at which a column is as likely to matter as not.
_EVEN_ODDS = 6.0
# A column with no effect alone may still matter beside another, so it starts with this much of a full weight.
_BENEFIT_OF_DOUBT = 0.15
_MISMATCH = -1
_ALL_COLUMNS = -1


class Coordinate(NamedTuple):
    column: int  # or _ALL_COLUMNS, for a class score
    function: int  # its place in the lookups' values, or _MISMATCH
    values: np.ndarray  # of each row
    own_pull: np.ndarray | float  # the part of each value that the row's own label caused
    weight: float
    doubt: float

    @property
    def is_score(self) -> bool:
        return self.column == _ALL_COLUMNS


@dataclass(frozen=True, eq=False)
class Candidates:
    lookups: list[Lookup]
    coordinates: list[Coordinate]

    def pairs(self) -> Pairs:
        rows = np.array([each.values for each in self.coordinates], np.float32)
        queries = np.array([each.values - each.own_pull for each in self.coordinates], np.float32)
        return Pairs.of(rows.T, queries.T, np.array([each.function == _MISMATCH for each in self.coordinates]))

    def first_weights(self) -> np.ndarray:
        weights = np.array([each.weight for each in self.coordinates])
        own = np.array([not each.is_score for each in self.coordinates])
        weights[own] *= _OWN_TOTAL / weights[own].sum()
        return weights

    def doubts(self) -> np.ndarray:
        return np.array([each.doubt for each in self.coordinates])

    def weighted(self, weights: np.ndarray) -> tuple[tuple[Lookup, ...], np.ndarray]:
        """The lookups and the categories' mismatch costs under these weights."""
        # The last place in each row, which _MISMATCH selects, is for the mismatch.
        factors = np.zeros((len(self.lookups), self.lookups[0].values.shape[1] + 1))
        for each, weight in zip(self.coordinates, weights, strict=True):
            factors[slice(None) if each.is_score else each.column, each.function] = weight
        kept = np.append(np.ones(OWN_COORDINATES, bool), factors[0, OWN_COORDINATES:-1] > 0)
        pairs = zip(self.lookups, factors[:, :-1], strict=True)
        lookups = tuple(lookup.with_values((lookup.values * row).compress(kept, axis=1)) for lookup, row in pairs)
        return lookups, factors[[lookup.is_categorical for lookup in self.lookups], _MISMATCH]


def candidate_coordinates(table: Table, labels: Labels, plain: Distance) -> Candidates:
    shapes = column_shapes(table, plain)
    fit = fit_additive(table, labels, shapes)
    lookups, coordinates = [], []
    for at, (name, shape) in enumerate(zip(table.schema.names, shapes, strict=True)):
        lookup, own = _column_coordinates(at, table.column(name), shape, fit)
        lookups.append(lookup)
        coordinates += own
    if fit is not None:
        scores, pulls = fit.effects(slice(None)), fit.own_pull(slice(None))
        for at, spread in enumerate(scores.std(axis=0).tolist()):
            weight = _SCORE_WEIGHT * 2 / max(spread, 2) / scores.shape[1]
            coordinates.append(Coordinate(_ALL_COLUMNS, OWN_COORDINATES + at, scores[:, at], pulls[:, at], weight, 0))
    return Candidates(lookups, coordinates)


def _column_coordinates(
    at: int, cells: np.ndarray, shape: Shape, fit: AdditiveFit | None
) -> tuple[Lookup, list[Coordinate]]:
    values = np.zeros((len(shape.placing), OWN_COORDINATES))
    values[:, :2] = shape.placing
    coordinates, doubt = [], 0.0
    if fit is not None:
        terms = fit.spans[at]
        effects, score_parts = fit.effects(terms), shape.terms.values @ fit.coefficients[terms]
        values = np.hstack([values, score_parts])
        doubt = _EVEN_ODDS / (_EVEN_ODDS + fit.precision * (effects**2).sum() / effects.shape[1])
    weight = 1 - (1 - _BENEFIT_OF_DOUBT) * doubt
    # With two terms or fewer, the effect says no more than the position or the mismatch does.
    if fit is not None and len(shape.kinds) > 2:
        variances, axes = np.linalg.eigh(effects.T @ effects / len(cells))
        for function, variance, axis in zip((2, 3), variances[::-1], axes.T[::-1], strict=False):
            if variance > _LEAST_EFFECT**2:
                unit = axis / np.sqrt(variance)
                values[:, function] = score_parts @ unit
                first_weight = weight * min(1, 2 * np.sqrt(variance))
                pull = fit.own_pull(terms) @ unit
                coordinates.append(Coordinate(at, function, effects @ unit, pull, first_weight, doubt))
    if not shape.terms.is_categorical:
        placed = shape.terms.with_values(shape.placing).at(cells)
        coordinates += [Coordinate(at, f, placed[:, f], 0, weight, doubt) for f in (0, 1) if shape.placing[:, f].any()]
    elif (cells != cells[0]).any():
        coordinates.append(Coordinate(at, _MISMATCH, cells, 0, weight, doubt))
    return shape.terms.with_values(values), coordinates
