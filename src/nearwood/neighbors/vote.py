"""From neighbours to votes and a prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nearwood.neighbors.neighborhood import Neighbors
from nearwood.registry import DISTANCE_TIES, VOTE_TIES, WEIGHTS
from nearwood.runtime.errors import require_choice
from nearwood.table.target import Prediction

COURSE_EPSILON = 1e-5


def _places_taken(found: Neighbors) -> np.ndarray:
    """Of the k, by each listed row."""
    counts = found.target.weights if found.target.weights_are_counts else None
    return np.ones(found.distances.shape) if counts is None else counts


class _Edge(NamedTuple):
    """The rows at the distance of the k-th place."""

    is_nearer: np.ndarray  # queries by k
    is_at: np.ndarray
    tallies: np.ndarray  # of those at the edge, listed or not
    places: np.ndarray  # that they share, as a column
    sharers: np.ndarray

    @classmethod
    def of(cls, found: Neighbors) -> Self:
        target, distances, sizes = found.target, found.distances, _places_taken(found)
        edge, count = distances[:, -1:], target.tallied_rows
        if target.weights_are_counts:
            last = (sizes.cumsum(axis=1) >= found.k).argmax(axis=1)
            edge, count = np.take_along_axis(distances, last[:, None], 1), target.tallied_weights
        is_nearer, is_at = distances < edge, distances == edge
        tallies = target.tallies(is_at) + found.unlisted * is_at[:, -1:]
        places = found.k - (sizes * is_nearer).sum(axis=1, keepdims=True)
        return cls(is_nearer, is_at, tallies, places, count(tallies).sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Voting:
    weights: str = "uniform"
    distance_ties: str = "share"
    vote_ties: str = "first"
    class_weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        require_choice("weights", self.weights, WEIGHTS)
        require_choice("distance_ties", self.distance_ties, DISTANCE_TIES)
        require_choice("vote_ties", self.vote_ties, VOTE_TIES)

    def strengths(self, distances: np.ndarray) -> np.ndarray:
        """The vote of a row at each distance. A query's distances ascend along the last axis."""
        if self.weights == "uniform":
            return np.ones_like(distances)
        tiny = np.finfo(np.float64).tiny
        if self.weights == "smooth":
            # exp(-sqrt(d)), divided by the nearest row's vote so that a far query's votes do not all round to 0.
            roots = np.sqrt(distances)
            return np.maximum(np.exp(roots[:, :1] - roots), tiny)
        with np.errstate(divide="ignore", over="ignore"):
            if self.weights == "inverse_square":
                return np.maximum(1 / (distances**2 + COURSE_EPSILON), tiny)
            # Minute distances are all enlarged alike, so that their votes stay finite.
            nearest = distances[:, :1]
            return np.where(nearest == 0, distances == 0, np.where(nearest < 1e-150, 2.0**-600, 1.0) / distances)

    def predict(self, found: Neighbors, detailed: bool = False) -> Prediction:
        votes = self.votes(found)
        prediction = found.target.estimate(votes, detailed)
        if prediction.difficulties is not None:
            prediction.difficulties[:, 1] = found.distances.cumsum(axis=1)[:, -1] / found.k
        if self.vote_ties == "nearest" and found.target.decision.threshold is None:
            return prediction._replace(values=self._nearest_winners(found, votes))
        return prediction

    def votes(self, found: Neighbors) -> np.ndarray:
        """For each query, the sum of its voters' statistics: with classes, the votes for each."""
        if self.distance_ties == "first":
            strengths = self.strengths(found.distances)
            return self._weighted_by_class(found.target.sums_by_query(strengths * self.portions(found)[0]))
        found = found.in_order_of_value()
        if found.target.weights_are_counts:
            return self._weighted_by_class(self._shared_votes(found))
        votes = found.target.sums_by_query(None if self.weights == "uniform" else self.strengths(found.distances))
        if np.count_nonzero(found.unlisted):
            shared = np.flatnonzero(found.unlisted.any(axis=1))
            votes[shared] = self._shared_votes(found.take(shared))
        return self._weighted_by_class(votes)

    def portions(self, found: Neighbors) -> tuple[np.ndarray, np.ndarray]:
        """How much of its vote each listed row casts, and each query's unlisted ties do."""
        if self.distance_ties == "share":
            edge = _Edge.of(found)
            portion = edge.places / edge.sharers
            return edge.is_nearer + edge.is_at * portion, (edge.is_at[:, -1:] * portion)[:, 0]
        sizes = _places_taken(found)
        return np.clip((found.k - sizes.cumsum(axis=1)) / sizes + 1, 0, 1), np.zeros(len(sizes))

    def _nearest_winners(self, found: Neighbors, votes: np.ndarray) -> np.ndarray:
        nearest = np.full(votes.shape, np.inf)
        if self.distance_ties == "share":
            np.copyto(nearest, found.distances[:, -1:], where=found.target.tallied_rows(found.unlisted) > 0)
        np.minimum.at(nearest, (np.arange(len(votes))[:, None], found.target.values), found.distances)
        return np.where(votes == votes.max(axis=1, keepdims=True), nearest, np.inf).argmin(axis=1)

    def for_each_k(
        self, found: Neighbors, ks: Sequence[int] | None = None, detailed: bool = False
    ) -> Iterator[Prediction]:
        """By default k runs from 1 to the search's own."""
        if self.vote_ties == "nearest" or found.target.weights_are_counts or (ks is not None and len(ks) < found.k):
            yield from (self.predict(found.nearest(k), detailed) for k in ks or range(1, found.k + 1))
            return
        found = found.in_order_of_value() if self.distance_ties == "share" else found
        strengths, running = self.strengths(found.distances), found.target[:, :0].sums_by_query()
        for k in range(1, found.k):
            running += found.target[:, k - 1 : k].sums_by_query(strengths[:, k - 1 : k])
            votes = running.copy()
            if self.distance_ties == "share":
                shared = np.flatnonzero(found.distances[:, k - 1] == found.distances[:, k])
                if len(shared):
                    votes[shared] = self._shared_votes(found.take(shared).nearest(k))
            yield found.target.estimate(self._weighted_by_class(votes), detailed)
        yield self.predict(found, detailed)

    def _shared_votes(self, found: Neighbors) -> np.ndarray:
        """All rows at the distance of the k-th place share the places that the nearer rows leave."""
        strengths, edge = self.strengths(found.distances), _Edge.of(found)
        nearer, tied = found.target.sums_by_query(strengths * edge.is_nearer), found.target.sums_in(edge.tallies)
        strength = np.take_along_axis(strengths, edge.is_at.argmax(axis=1)[:, None], 1)
        # One division, last, so that uniform votes that are equal as fractions are equal as floats.
        return (nearer * edge.sharers + tied * edge.places * strength) / edge.sharers

    def _weighted_by_class(self, votes: np.ndarray) -> np.ndarray:
        if self.class_weights is None:
            return votes
        weighted = votes * self.class_weights
        most = weighted.max(axis=1, keepdims=True)
        # Rounding in the weights, as in 3 * (1 / 3) against 7 * (1 / 7), must not settle a tied vote.
        return np.where(most > 0, np.where(weighted >= most * (1 - 1e-15), most, weighted), votes)
