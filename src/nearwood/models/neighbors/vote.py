"""From neighbours to votes, probabilities and a class."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nearwood.models.neighbors.found import Neighbors, class_totals
from nearwood.runtime.errors import require_choice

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

    def votes(self, found: Neighbors) -> np.ndarray:
        """Queries by classes."""
        strengths = None if self.weights == "uniform" else self.strengths(found.distances)
        votes = class_totals(found.labels, strengths, found.unlisted.shape[1])
        if self.distance_ties == "share" and found.unlisted.any():
            shared = np.flatnonzero(found.unlisted.any(axis=1))
            votes[shared] = self._shared_votes(found.take(shared))
        return self._weighted_by_class(votes)

    def winners(self, found: Neighbors, votes: np.ndarray) -> np.ndarray:
        if self.vote_ties == "first":
            return votes.argmax(axis=1)
        nearest = np.full(votes.shape, np.inf)
        if self.distance_ties == "share":
            np.copyto(nearest, found.distances[:, -1:], where=found.unlisted > 0)
        np.minimum.at(nearest, (np.arange(len(votes))[:, None], found.labels), found.distances)
        return np.where(votes == votes.max(axis=1, keepdims=True), nearest, np.inf).argmin(axis=1)

    def for_each_k(self, found: Neighbors) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The winners and the votes at k = 1, 2, ... up to the search's own k."""
        strengths, queries = self.strengths(found.distances), np.arange(len(found.labels))
        running = np.zeros(found.unlisted.shape)
        for k in range(1, found.k + 1):
            if self.vote_ties == "nearest" or k == found.k:
                nearest = found.nearest(k)
                votes = self.votes(nearest)
                yield self.winners(nearest, votes), votes
                continue
            running[queries, found.labels[:, k - 1]] += strengths[:, k - 1]
            votes = running.copy()
            if self.distance_ties == "share":
                shared = np.flatnonzero(found.distances[:, k - 1] == found.distances[:, k])
                if len(shared):
                    votes[shared] = self._shared_votes(found.take(shared).nearest(k))
            votes = self._weighted_by_class(votes)
            yield votes.argmax(axis=1), votes

    def _shared_votes(self, found: Neighbors) -> np.ndarray:
        """All rows at the k-th distance share the places that the nearer rows leave."""
        classes, strengths = found.unlisted.shape[1], self.strengths(found.distances)
        at_edge = found.distances == found.distances[:, -1:]
        nearer = class_totals(found.labels, strengths * ~at_edge, classes)
        tied = class_totals(found.labels, at_edge, classes) + found.unlisted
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


def probabilities(votes: np.ndarray) -> np.ndarray:
    return votes / votes.sum(axis=1, keepdims=True)
