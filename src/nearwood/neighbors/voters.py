"""The neighbours behind one prediction: each one's vote, and what each column added to its distance."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.searcher import Searcher
from nearwood.neighbors.vote import Voting
from nearwood.table.categories import Level
from nearwood.table.labels import Labels, plain_values
from nearwood.table.table import Table


@dataclass(frozen=True)
class Neighbor:
    row: int  # among the training rows
    label: Level  # its class or number
    distance: float
    vote: float
    values: dict[str, Level | None]  # as they were given; None is a gap
    shares: dict[str, float]  # of the distance, or of its square if Euclidean; all 0 for an exact match
    weight: float  # its part in the prediction
    adjustment: float = 0.0  # added to its value, for how it differs from the query
    name: str | None = None


@dataclass(frozen=True)
class Tie:
    """Rows of one class that are as near as the last neighbour, and so vote without being listed."""

    label: Level  # for numbers, the mean of all such rows
    rows: int
    vote: float  # of all of them together
    weight: float


@dataclass(frozen=True)
class Balance:
    """The rest of a learned prediction, which is of the number or of the predicted class's probability.

    The rows' weights times their adjusted values, the trend times its weight, and the calibration add up to the total.
    A row's value is its number, or else 1 if it has that class and 0 if not.
    """

    trend: float
    weight: float
    calibration: float
    total: float


def voters_of(
    query: Table, found: Neighbors, searcher: Searcher, voting: Voting, row_numbers: Callable[[np.ndarray], np.ndarray]
) -> dict[str, Any]:
    target, totals = found.target, voting.votes(found)[0, : found.target.slot_count]
    (votes, unlisted_votes), whole = _each_vote(voting, found, totals), totals.sum()
    training = searcher.examples(found.rows[0]).table
    terms = searcher.space.column_terms(query, training)
    sums = terms.sum(axis=1, keepdims=True)
    shares = np.divide(terms, sums, out=np.zeros_like(terms), where=sums > 0).tolist()
    numbers, labels = row_numbers(found.rows[0]).tolist(), plain_values(target.decoded(target.values[0]))
    neighbors = [
        Neighbor(
            numbers[at],
            labels[at],
            float(found.distances[0, at]),
            float(votes[at]),
            training.row(at),
            dict(zip(query.schema.names, shares[at], strict=True)),
            float(votes[at] / whole),
        )
        for at in range(found.k)
    ]
    ties, rows = [], target.tallied_rows(found.unlisted)[0]
    are_heard = unlisted_votes if target.weights_are_counts else rows * (voting.distance_ties == "share")
    for slot in np.flatnonzero(are_heard).tolist():
        own = [slot] if isinstance(target, Labels) else target.estimate(target.sums_in(found.unlisted), False).values
        [label], vote = plain_values(target.decoded(np.array(own))), float(unlisted_votes[slot])
        ties.append(Tie(label, int(rows[slot]), vote, float(vote / whole)))
    return {"metric": searcher.space.distance.metric, "neighbors": neighbors, "ties": ties, "votes": totals.tolist()}


def _each_vote(voting: Voting, found: Neighbors, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slots' `totals`, divided among the listed rows and among each slot's unlisted ties."""
    target, strengths = found.target, voting.strengths(found.distances)[0]
    [portions], [tied_portion] = voting.portions(found)
    listed, slots = strengths * portions * target.importance(None)[0], target.slots[0]
    unlisted = target.tallied_weights(found.unlisted)[0] * tied_portion * strengths[-1]
    unweighted = np.bincount(slots, listed, len(totals)) + unlisted
    class_weights = np.divide(totals, unweighted, out=np.zeros_like(totals), where=unweighted > 0)
    return listed * class_weights[slots], unlisted * class_weights
