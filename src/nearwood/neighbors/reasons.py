"""The neighbours behind one prediction: each one's vote, and what each column added to its distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.searcher import Searcher
from nearwood.neighbors.vote import Voting
from nearwood.table.categories import Level
from nearwood.table.table import Table
from nearwood.table.target import classes_of, plain_values


@dataclass(frozen=True)
class Neighbor:
    row: int  # among the training rows
    label: Level
    distance: float
    vote: float
    values: dict[str, Level | None]  # as they were given; None is a gap
    shares: dict[str, float]  # of the distance, or of its square if Euclidean; all 0 for an exact match


@dataclass(frozen=True)
class Tie:
    """Rows of one class that are as near as the last neighbour, and so vote without being listed."""

    label: Level
    rows: int
    vote: float  # of all of them together


def neighborhood_of(
    query: Table, found: Neighbors, searcher: Searcher, voting: Voting, numbers: np.ndarray
) -> dict[str, Any]:
    training, totals = searcher.examples(found.rows[0]), voting.votes(found)[0]
    votes, unlisted_votes = _each_vote(voting, found, totals)
    terms, classes = searcher.space.column_terms(query, training.table), plain_values(classes_of(found.target))
    sums = terms.sum(axis=1, keepdims=True)
    shares = np.divide(terms, sums, out=np.zeros_like(terms), where=sums > 0)
    neighbors = [
        Neighbor(
            int(numbers[at]),
            classes[training.target.values[at]],
            float(found.distances[0, at]),
            float(votes[at]),
            training.table.row(at),
            dict(zip(query.schema.names, shares[at].tolist(), strict=True)),
        )
        for at in range(found.k)
    ]
    tied = np.flatnonzero(found.unlisted[0]).tolist() if voting.distance_ties == "share" else []
    ties = [Tie(classes[code], int(found.unlisted[0, code]), float(unlisted_votes[code])) for code in tied]
    return {"metric": searcher.space.distance.metric, "neighbors": neighbors, "ties": ties, "votes": totals.tolist()}


def _each_vote(voting: Voting, found: Neighbors, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes' `totals`, divided among the listed rows and among each class's unlisted ties."""
    strengths, labels = np.array(voting.strengths(found.distances)[0]), found.target.values[0]
    unlisted = found.unlisted[0] * (voting.distance_ties == "share")
    at_edge = found.distances[0] == found.distances[0, -1]
    strengths[at_edge] *= at_edge.sum() / (at_edge.sum() + unlisted.sum())
    unweighted = np.bincount(labels, strengths, len(totals)) + unlisted * strengths[-1]
    class_weights = np.divide(totals, unweighted, out=np.zeros_like(totals), where=unweighted > 0)
    return strengths * class_weights[labels], unlisted * strengths[-1] * class_weights
