"""From comparable rows to a prediction, as an appraiser works.

Each row's outcome is adjusted by the trend's difference between the query and that row. The prediction is a weighted
sum of those, and whatever weight is left goes to the trend itself. The weights come from kriging, so rows that are near
copies of one another share one vote.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearwood.kernels.learning.systems import LANES, Systems
from nearwood.neighbors.auto.encoding import Encoding
from nearwood.neighbors.auto.link import Link
from nearwood.neighbors.distance import Points
from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.searcher import Searcher
from nearwood.table.copies import row_hashes
from nearwood.table.table import Table
from nearwood.table.target import Prediction

LEAST_NOISE = 1e-3  # below which float32 could not solve the equations
LEAST_SHARE = 1e-5  # added to each class before normalising, so that no probability is 0
_CELLS_AT_ONCE = 1 << 19
_MOST_NOISE = 1e20  # a noise that leaves a row no weight


class Comparables(NamedTuple):
    """Each query's k nearest rows. An array with k + 1 entries for a query has the query itself last."""

    rows: np.ndarray  # queries by k
    numbers: np.ndarray  # queries by k + 1 by coordinates, as offsets from the query
    codes: np.ndarray
    costs: np.ndarray  # what a mismatch in each code adds to the squared distance
    outcomes: np.ndarray  # queries by k by outcomes
    expected: np.ndarray  # queries by k + 1 by outcomes, by the trend
    weights: np.ndarray  # queries by k: the rows' own, or 0 for one that takes no part


def comparables_in(
    searcher: Searcher, link: Link, queries: Table, found: Neighbors, threads: int
) -> Callable[[slice], Comparables]:
    """For encoded queries and their neighbours, a function that makes the comparables of some of them."""
    (points, places), encoding = searcher.points_of(found.rows, threads), searcher.space
    assert isinstance(encoding, Encoding)

    def some(span: slice) -> Comparables:
        own = Points(*(array.take(places[span], axis=0) for array in points))
        return _comparables(encoding, link, queries[span], found.take(span), own, found.k == len(searcher))

    return some


def _comparables(
    encoding: Encoding, link: Link, queries: Table, found: Neighbors, points: Points, are_all: bool
) -> Comparables:
    """Rows as far away as the last neighbour get no weight, unless the neighbours `are_all` the training rows.

    Which of the rows at that distance are listed depends on the rows' order, and the result must not. Where all the
    neighbours are at that distance, they and the unlisted ties are pooled into one row.
    """
    target, distances, own = found.target, found.distances, Points(queries.numbers[:, None], queries.codes[:, None])
    outcomes, weights, rows = link.outcomes(target), target.importance(None), found.rows.copy()
    # Tied rows are sorted by their contents, so that rounding does not depend on the rows' order.
    if len(tied := np.flatnonzero((distances[:, 1:] == distances[:, :-1]).any(axis=1))):
        hashes = row_hashes(*(array[tied].reshape(len(tied) * found.k, array.shape[2]) for array in points))
        order = np.lexsort((weights[tied], target.values[tied], hashes.reshape(len(tied), -1), distances[tied]))
        for array in (*points, outcomes, weights, rows):
            array[tied] = array[tied[:, None], order]
    numbers, codes = (np.concatenate(pair, axis=1) for pair in zip(points, own, strict=True))
    expected = link.expected(numbers[..., -link.width :] / encoding.score_weight)
    numbers -= own.numbers
    if not are_all:
        weights *= distances < distances[:, -1:]
        if len(pooled := np.flatnonzero(distances[:, 0] == distances[:, -1])):
            sums = target.sums_in(target[pooled].tallies() + found.unlisted[pooled])
            values, shares, _ = target.estimate(sums, True)
            outcomes[pooled, 0] = link.outcomes(replace(target, values=values)) if shares is None else shares
            weights[pooled, 0] = sums[:, : target.slot_count].sum(axis=1)
            numbers[pooled], codes[pooled], expected[pooled] = 0, codes[pooled, -1:], expected[pooled, -1:]
            numbers[pooled, 0, 0] = distances[pooled, 0]
    return Comparables(rows, numbers, codes, encoding.distance.mismatch_costs, outcomes, expected, weights)


def queries_at_once(k: int, link: Link) -> int:
    return LANES * int(np.clip(_CELLS_AT_ONCE // (LANES * k * (k + len(link.usual))), 1, 4))


class Appraisal(NamedTuple):
    """The learned parameters that turn comparables into a prediction."""

    reach: float  # multiplies every distance
    noise: float  # the nugget: the noise variance of a row of weight 1, relative to the signal's
    smoothness: float  # of the covariance function, from 0 to 1
    trust: float  # multiplies the kriging weights
    adjustment: float  # multiplies the trend's differences
    floor: float  # for classes: the scale of the softplus that makes a total positive
    sharpness: float  # the power to which the probabilities are raised

    @property
    def is_sound(self) -> bool:
        are_shares = 0 <= self.smoothness <= 1 and 0 <= self.trust <= 1
        are_sizes = all(1e-10 < value < 1e10 for value in (self.reach, self.floor)) and 0 < self.noise < 1e300
        return are_shares and are_sizes and abs(self.adjustment) < 100 and 0 < self.sharpness < 10

    def solved(self, rows: Comparables) -> Systems:
        from nearwood.kernels.learning.kriging import solve

        count, width = rows.weights.shape[1], rows.numbers.shape[2]
        systems = Systems.empty(len(rows.weights), count, width + len(rows.costs))
        into_lanes(rows.numbers, systems.points[:, :, :width])
        into_lanes(rows.codes, systems.points[:, :, width:])
        systems.points[:, :, :width] *= np.float32(self.reach)
        with np.errstate(divide="ignore", over="ignore"):
            into_lanes(LEAST_NOISE + np.minimum(self.noise / rows.weights, _MOST_NOISE), systems.noises)
        solve((rows.costs * self.reach**2).astype(np.float32), np.float32(self.smoothness), systems)
        return systems

    def weights(self, rows: Comparables, systems: Systems) -> np.ndarray:
        return self.trust * out_of_lanes(systems.weights, len(rows.weights)) * (rows.weights > 0).astype(np.float64)

    def adjustments(self, rows: Comparables) -> np.ndarray:
        return self.adjustment * (rows.expected[:, -1:] - rows.expected[:, :-1])

    def residuals(self, rows: Comparables) -> np.ndarray:
        """Each adjusted outcome, less what the trend expects of the query."""
        return rows.outcomes + self.adjustments(rows) - rows.expected[:, -1:]

    def totals(self, rows: Comparables, weights: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        return rows.expected[:, -1] + (weights[..., None] * residuals).sum(axis=1)

    def floors(self, link: Link) -> np.ndarray:
        return self.floor * np.minimum(link.usual, 0.25)

    def positive(self, totals: np.ndarray, link: Link) -> np.ndarray:
        floors = self.floors(link)
        return floors * np.logaddexp(0, totals / floors) + LEAST_SHARE

    def probabilities(self, totals: np.ndarray, link: Link) -> np.ndarray:
        odds = self.positive(totals, link) ** self.sharpness
        return odds / odds.sum(axis=1, keepdims=True)

    def predict(self, rows: Comparables, link: Link, class_weights: np.ndarray | None = None) -> Prediction:
        systems = self.solved(rows)
        weights, residuals = self.weights(rows, systems), self.residuals(rows)
        totals = self.totals(rows, weights, residuals)
        if link.has_classes:
            shares = self.probabilities(totals, link)
            if class_weights is not None:
                shares = shares * class_weights / (shares * class_weights).sum(axis=1, keepdims=True)
            return Prediction(shares.argmax(axis=1), shares)
        (mean, deviation), is_used = link.usual, rows.weights > 0
        # Mixed with uniform weights, because one dominant row alone would show no spread.
        mixed = np.abs(weights) + is_used / is_used.sum(axis=1, keepdims=True)
        errors = np.abs(residuals[..., 0] + rows.expected[:, -1] - totals)
        spreads = deviation * (mixed * errors).sum(axis=1) / mixed.sum(axis=1)
        distances = (mixed * out_of_lanes(systems.distances[:, -1, :-1], len(totals))).sum(axis=1) / mixed.sum(axis=1)
        return Prediction(mean + deviation * totals[:, 0], None, np.column_stack([spreads, distances]))


def into_lanes(array: np.ndarray, lanes: np.ndarray) -> None:
    """Copy into the kernels' layout, with blocks first and lanes last. Spare lanes repeat the last query."""
    whole, by_query = len(array) // LANES, np.moveaxis(lanes, -1, 1)
    by_query[:whole] = array[: whole * LANES].reshape(by_query[:whole].shape)
    if whole < len(lanes):
        by_query[whole] = array[np.minimum(np.arange(whole * LANES, (whole + 1) * LANES), len(array) - 1)]


def out_of_lanes(lanes: np.ndarray, queries: int) -> np.ndarray:
    """The inverse of `into_lanes`."""
    return np.ascontiguousarray(np.moveaxis(lanes, -1, 1)).reshape(len(lanes) * LANES, *lanes.shape[1:-1])[:queries]
