"""From neighbours to votes and a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nearwood.neighbors.neighborhood import Neighbors
from nearwood.runtime.errors import require_choice
from nearwood.table.target import Prediction

WEIGHTS = ("uniform", "distance", "inverse_square", "smooth")
COURSE_EPSILON = 1e-5


@dataclass(frozen=True, eq=False)
class Voting:
    weights: str = "uniform"
    distance_ties: str = "share"
    vote_ties: str = "first"
    class_weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        require_choice("weights", self.weights, WEIGHTS)
        require_choice("distance_ties", self.distance_ties, ("share", "first"))
        require_choice("vote_ties", self.vote_ties, ("first", "nearest"))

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
        return (
            prediction._replace(values=self._nearest_winners(found, votes))
            if self.vote_ties == "nearest"
            else prediction
        )

    def votes(self, found: Neighbors) -> np.ndarray:
        """For each query, the sum of its voters' statistics: with classes, the votes for each."""
        votes = found.target.sums_by_query(None if self.weights == "uniform" else self.strengths(found.distances))
        if self.distance_ties == "share" and found.unlisted.any():
            shared = np.flatnonzero(found.unlisted.any(axis=1))
            votes[shared] = self._shared_votes(found.take(shared))
        return self._weighted_by_class(votes)

    def _nearest_winners(self, found: Neighbors, votes: np.ndarray) -> np.ndarray:
        nearest = np.full(votes.shape, np.inf)
        if self.distance_ties == "share":
            np.copyto(nearest, found.distances[:, -1:], where=found.unlisted > 0)
        np.minimum.at(nearest, (np.arange(len(votes))[:, None], found.target.values), found.distances)
        return np.where(votes == votes.max(axis=1, keepdims=True), nearest, np.inf).argmin(axis=1)

    def for_each_k(self, found: Neighbors, ks: Sequence[int] | None = None) -> np.ndarray:
        """The predicted values as ks by queries. By default k runs from 1 to the search's own."""
        if self.vote_ties == "nearest" or (ks is not None and len(ks) < found.k):
            return np.array([self.predict(found.nearest(k)).values for k in ks or range(1, found.k + 1)])
        strengths, values = self.strengths(found.distances), []
        running = found.target[:, :0].sums_by_query()
        for k in range(1, found.k):
            running += found.target[:, k - 1 : k].sums_by_query(strengths[:, k - 1 : k])
            votes = running.copy()
            if self.distance_ties == "share":
                shared = np.flatnonzero(found.distances[:, k - 1] == found.distances[:, k])
                if len(shared):
                    votes[shared] = self._shared_votes(found.take(shared).nearest(k))
            values.append(found.target.estimate(self._weighted_by_class(votes), False).values)
        return np.array([*values, self.predict(found).values])

    def _shared_votes(self, found: Neighbors) -> np.ndarray:
        """All rows at the k-th distance share the places that the nearer rows leave."""
        strengths = self.strengths(found.distances)
        at_edge = found.distances == found.distances[:, -1:]
        nearer = found.target.sums_by_query(strengths * ~at_edge)
        tied = found.target.tallies(at_edge) + found.unlisted
        sharers, places = tied.sum(axis=1, keepdims=True), at_edge.sum(axis=1, keepdims=True)
        # One division, last, so that uniform votes that are equal as fractions are equal as floats.
        return (nearer * sharers + tied * places * strengths[:, -1:]) / sharers

    def _weighted_by_class(self, votes: np.ndarray) -> np.ndarray:
        if self.class_weights is None:
            return votes
        weighted = votes * self.class_weights
        most = weighted.max(axis=1, keepdims=True)
        # Rounding in the weights, as in 3 * (1 / 3) against 7 * (1 / 7), must not settle a tied vote.
        return np.where(most > 0, np.where(weighted >= most * (1 - 1e-15), most, weighted), votes)
