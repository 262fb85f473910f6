"""The neighbours behind one prediction: each one's vote, and what each column added to its distance."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.searcher import Searcher
from nearwood.neighbors.vote import Voting
from nearwood.table.categories import Level
from nearwood.table.table import Table
from nearwood.table.target import Labels, plain_values


@dataclass(frozen=True)
class Neighbor:
    row: int  # among the training rows
    label: Level  # its class or number
    distance: float
    vote: float
    values: dict[str, Level | None]  # as they were given; None is a gap
    shares: dict[str, float]  # of the distance, or of its square if Euclidean; all 0 for an exact match


@dataclass(frozen=True)
class Tie:
    """Rows of one class that are as near as the last neighbour, and so vote without being listed."""

    label: Level  # for numbers, the mean of all such rows
    rows: int
    vote: float  # of all of them together


def neighborhood_of(
    query: Table, found: Neighbors, searcher: Searcher, voting: Voting, numbers: np.ndarray
) -> dict[str, Any]:
    training, totals = searcher.examples(found.rows[0]), voting.votes(found)[0, : found.target.slot_count]
    votes, unlisted_votes = _each_vote(voting, found, totals)
    target, terms = found.target, searcher.space.column_terms(query, training.table)
    labels = plain_values(target.decoded(target.values[0]))
    sums = terms.sum(axis=1, keepdims=True)
    shares = np.divide(terms, sums, out=np.zeros_like(terms), where=sums > 0)
    neighbors = [
        Neighbor(
            int(numbers[at]),
            labels[at],
            float(found.distances[0, at]),
            float(votes[at]),
            training.table.row(at),
            dict(zip(query.schema.names, shares[at].tolist(), strict=True)),
        )
        for at in range(found.k)
    ]
    ties, rows = [], target.tallied_rows(found.unlisted)[0]
    for slot in np.flatnonzero(
        unlisted_votes if target.weights_are_counts else rows * (voting.distance_ties == "share")
    ).tolist():
        own = (
            np.array([slot])
            if isinstance(target, Labels)
            else target.estimate(target.sums_in(found.unlisted), False).values
        )
        ties.append(Tie(plain_values(target.decoded(own))[0], int(rows[slot]), float(unlisted_votes[slot])))
    return {"metric": searcher.space.distance.metric, "neighbors": neighbors, "ties": ties, "votes": totals.tolist()}


def _each_vote(voting: Voting, found: Neighbors, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slots' `totals`, divided among the listed rows and among each slot's unlisted ties."""
    target, strengths, ([portions], [tied_portion]) = (
        found.target,
        voting.strengths(found.distances)[0],
        voting.portions(found),
    )
    listed, slots = strengths * portions * target.importance(None)[0], target.slots[0]
    unlisted = target.tallied_weights(found.unlisted)[0] * tied_portion * strengths[-1]
    unweighted = np.bincount(slots, listed, len(totals)) + unlisted
    class_weights = np.divide(totals, unweighted, out=np.zeros_like(totals), where=unweighted > 0)
    return listed * class_weights[slots], unlisted * class_weights
