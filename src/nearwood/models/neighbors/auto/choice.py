"""Choosing k and the vote weights by the Brier score, which needs far fewer rows than accuracy to rank them."""

from typing import NamedTuple

import numpy as np

from nearwood.data.labels import Labels
from nearwood.models.neighbors.auto.pairs import Pairs
from nearwood.models.neighbors.vote import Voting, probabilities

# Three weighted votes classify as well as one does, and their probabilities are not all 0 or 1.
K_LADDER = (3, 5, 8, 13, 20, 32, 50, 80)
_WEIGHTS = ("uniform", "smooth", "inverse_square")
# A smaller k is quicker to search and to read, so a larger one must lower the loss by more than this share.
_TOLERANCE = 0.002


class Vote(NamedTuple):
    k: int
    voting: Voting
    loss: float


def best_vote(
    pairs: Pairs,
    weights: np.ndarray,
    labels: Labels,
    queries: np.ndarray,
    ladder: tuple[int, ...] = K_LADDER,
    class_weights: np.ndarray | None = None,
) -> Vote:
    """The vote that best predicts these rows, each left out in turn. A row counts as much as its class does."""
    votings = [Voting(name, class_weights=class_weights) for name in _WEIGHTS]
    ladder = tuple(k for k in ladder if k < len(labels))
    # No vote can predict the only row of a class.
    queries = queries[labels.counts()[labels.codes[queries]] > 1]
    if not (ladder and len(queries)):
        return Vote(1, votings[0], np.inf)
    found, truth = pairs.neighbors(queries, weights, labels, ladder[-1]), labels.codes[queries]
    importance = np.ones(len(truth)) if class_weights is None else class_weights[truth]
    losses = np.empty((len(ladder), len(votings)))
    for step in reversed(range(len(ladder))):
        found = found.nearest(ladder[step])
        for at, voting in enumerate(votings):
            errors = probabilities(voting.votes(found))
            errors[np.arange(len(truth)), truth] -= 1
            losses[step, at] = round(importance @ (errors**2).sum(axis=1) / len(truth), 12)
    step = int(np.argmax(losses.min(axis=1) <= losses.min() * (1 + _TOLERANCE)))
    return Vote(ladder[step], votings[losses[step].argmin()], losses[step].min())
