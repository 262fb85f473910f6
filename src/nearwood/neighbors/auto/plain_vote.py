"""The best plain kNN, which a learned model has to beat."""

from typing import NamedTuple

import numpy as np

from nearwood.neighbors.auto.scoring import Scoring
from nearwood.neighbors.neighborhood import Neighbors
from nearwood.neighbors.vote import Voting
from nearwood.table.target import Prediction, Target

# Three weighted votes classify as well as one does, and say more of how sure they are.
K_LADDER = (3, 5, 8, 13, 20, 32)
_WEIGHTS = ("uniform", "inverse_square")
_TRUSTS = (0.99, 0.9, 0.6)


class PlainVote(NamedTuple):
    k: int
    weights: str
    trust: float  # the share of a probability that the votes decide; the rest follows the classes' shares
    losses: np.ndarray  # of each held-out row


def best_plain_vote(found: Neighbors, truth: Target, scoring: Scoring, ladder: tuple[int, ...]) -> PlainVote:
    """The k, weights and trust with the least squared error, given held-out rows' neighbours and `truth`."""
    votes, importance = [], truth.importance(None)
    for k in reversed(ladder):
        found = found.nearest(k)
        for weights in _WEIGHTS:
            prediction = Voting(weights).predict(found, scoring.has_classes)
            for trust in _TRUSTS if scoring.has_classes else (1.0,):
                votes.append(
                    PlainVote(k, weights, trust, squared_errors(smoothed(prediction, trust, scoring.usual), truth))
                )
    # Losses are rounded so that ties go to the smallest k, whatever the order of the sum.
    return min(reversed(votes), key=lambda vote: float(f"{(vote.losses * importance).sum():.10g}"))


def smoothed(prediction: Prediction, trust: float, shares: np.ndarray) -> Prediction:
    """Mix the probabilities with the classes' `shares`, so that a class that no neighbour has is still possible."""
    if prediction.probabilities is None or trust == 1:
        return prediction
    mixed = trust * prediction.probabilities + (1 - trust) * shares
    return Prediction(mixed.argmax(axis=1), mixed)


def squared_errors(prediction: Prediction, truth: Target) -> np.ndarray:
    """Each row's squared error, which for probabilities is its Brier score."""
    if (shares := prediction.probabilities) is None:
        return truth.losses(prediction.values)
    return (shares**2).sum(axis=1) - 2 * shares[np.arange(len(truth)), truth.values] + 1
