"""Targets that are probably wrong: labels and numbers that disagree with their out-of-fold predictions."""

from typing import NamedTuple

import numpy as np

from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.neighbors.similarity import Nearby
from nearwood.ranges import Ranges
from nearwood.table.categories import Level
from nearwood.table.holdout import MOST_SCORED_ROWS, Examples
from nearwood.table.labels import plain_values
from nearwood.table.target import Prediction, Target

NEIGHBORS_CHECKED = 10
# A label is listed if its probability is below a limit. The limit follows the label noise, within these bounds.
_STRICTEST, _LOOSEST = 0.02, 0.15
_TIMES_THE_NOISE = 2.5
_SUREST_SHARE, _FEWEST_SURE_ROWS = 0.25, 10
# A number is listed if it is off by this many times the half-width of its 90% range.
_RANGES_OFF = 3.5
_WORTH_OF_A_FACTOR = 0.7
_FEWEST_ROWS = 20


class Doubt(NamedTuple):
    row: int
    label: Level  # its class or number
    likelier: Level
    score: float  # the lower, the more doubtful
    neighbors: list[int]  # those of its nearest rows whose target is closer to the likelier value


class TargetChecks(NamedTuple):
    """How well each row's target agrees with a prediction that was made without that row."""

    scores: np.ndarray  # the probability of the row's own label; for a number, 1 / (1 + its error in ranges)
    likeliest: np.ndarray  # as in `Target.values`
    listed: np.ndarray  # positions, the most doubtful first

    @classmethod
    def of(cls, truth: Target, prediction: Prediction) -> "TargetChecks":
        if (shares := prediction.probabilities) is not None:
            is_known = truth.values < shares.shape[1]
            scores, likeliest = shares[np.arange(len(truth)), truth.values * is_known] * is_known, shares.argmax(axis=1)
            # A rare class is unlikely everywhere, so its label must also be less likely than usual.
            usual = np.bincount(truth.values)[truth.values] / len(truth)
            limit = np.clip(_TIMES_THE_NOISE * _least_noise(likeliest, shares.max(axis=1)), _STRICTEST, _LOOSEST)
            is_listed = (scores < np.minimum(limit, usual / 2)) & (likeliest != truth.values) & is_known
        else:
            some = slice(None, None, 1 + len(truth) // MOST_SCORED_ROWS)
            ranges, likeliest = Ranges.measured(truth[some], prediction.take(some)), prediction.values
            off = _in_ranges(np.abs(truth.values - likeliest) / ranges.likely_errors(prediction))
            if min(truth.values.min(), likeliest.min()) > 0:  # a lost digit is a small error, but a large factor
                off = np.maximum(off, _WORTH_OF_A_FACTOR * _in_ranges(np.abs(np.log(truth.values) - np.log(likeliest))))
            scores = 1 / (1 + off)
            is_listed = scores < 1 / (1 + _RANGES_OFF)
        listed = np.flatnonzero(is_listed & (len(truth) >= _FEWEST_ROWS))
        return cls(scores, likeliest, listed[np.argsort(scores[listed], kind="stable")])

    def doubts(self, examples: Examples, rows: np.ndarray, model: NeighborModel, threads: int) -> list[Doubt]:
        """The listed rows, with the neighbours that disagree. `rows` are the checked ones among the `examples`."""
        if not len(at := self.listed):
            return []
        target, own, likelier = examples.target, rows[at], self.likeliest[at]
        others = Nearby.by(model, examples.table[own], own, min(NEIGHBORS_CHECKED, len(examples) - 1), threads).others
        agree = target[others].losses(likelier[:, None]) < target[others].losses(target.values[own, None])
        labels = (plain_values(target.decoded(values)) for values in (target.values[own], likelier))
        cited = [nearest[mask].tolist() for nearest, mask in zip(others, agree, strict=True)]
        return list(map(Doubt, own.tolist(), *labels, self.scores[at].tolist(), cited))


def _in_ranges(errors: np.ndarray) -> np.ndarray:
    """Errors as multiples of their 90th percentile."""
    return errors / max(np.quantile(errors, 0.9), 1e-3 * errors.max(), 1e-300)


def _least_noise(likeliest: np.ndarray, sureness: np.ndarray) -> float:
    """The chance of another label among the rows that are surest to be of a class, for the class where it is least."""
    common = np.flatnonzero(np.bincount(likeliest) >= _FEWEST_SURE_ROWS / _SUREST_SHARE)
    return float(min((1 - np.quantile(sureness[likeliest == code], 1 - _SUREST_SHARE) for code in common), default=0))
