"""Stochastic descent on the loss of rows that are each predicted from the others. Importing this module loads Numba."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearwood.kernels.learning.kriging import pull
from nearwood.kernels.learning.systems import LANES
from nearwood.neighbors.auto.appraisal import LEAST_SHARE, Appraisal, Comparables, into_lanes, out_of_lanes
from nearwood.neighbors.auto.scoring import Scoring
from nearwood.runtime.threads import spans
from nearwood.table.target import Target

BATCH = 128
_RETUNING_STEPS = 64


class Parameters:
    """Adam, with a prior that pulls each value towards 0 as hard as `prior` rows would."""

    def __init__(self, values: np.ndarray, rate: float, prior: float, are_alike: bool = True) -> None:
        """Values that `are_alike` share part of their divisor, so that those which hardly matter do not wander."""
        self.values, self._rate, self._prior, self._are_alike = values, rate, prior, are_alike
        self._momentum, self._squares, self._steps = np.zeros_like(values), np.zeros_like(values), 0

    def step(self, gradient: np.ndarray, pace: float, rows: int) -> None:
        gradient, self._steps = gradient + 2 * self._prior / rows * self.values, self._steps + 1
        self._momentum += 0.2 * (gradient - self._momentum)
        self._squares += 0.03 * (gradient**2 - self._squares)
        squares = (
            (self._squares + self._squares.sum() / max(1, gradient.size)) / 2 if self._are_alike else self._squares
        )
        sizes = np.sqrt(squares / (1 - 0.97**self._steps)) + 1e-8
        self.values -= pace * self._rate / (1 - 0.8**self._steps) * self._momentum / sizes


def first_dials() -> Parameters:
    return Parameters(np.zeros(len(Appraisal._fields)), 0.03, 1, are_alike=False)


def appraisal_at(dials: np.ndarray) -> tuple[Appraisal, np.ndarray]:
    """The appraisal that these unbounded values stand for, and its slope in each."""
    reach, noise, smoothness, trust, adjustment, floor, sharpness = np.clip(dials, -4, 4).tolist()
    found = Appraisal(
        math.exp(2 * reach),
        math.exp(4 * noise - 0.5),
        1 / (1 + math.exp(-3 * smoothness)),
        1 / (1 + math.exp(-3 * trust - 1)),
        1 / (1 + math.exp(-5 * adjustment - 0.5)),
        0.08 * math.exp(3 * floor),
        1.05 * math.exp(sharpness / 2),
    )
    bounded = [3 * value * (1 - value) for value in (found.smoothness, found.trust)]
    bounded.append(5 * found.adjustment * (1 - found.adjustment))
    return found, np.array([2 * found.reach, 4 * found.noise, *bounded, 3 * found.floor, found.sharpness / 2])


class Gradient(NamedTuple):
    """Of the mean log loss, or of half the log of the mean squared error."""

    loss: float
    appraisal: np.ndarray  # in the order of its fields
    numbers: np.ndarray  # shaped like the comparables'
    costs: np.ndarray


def gradient_of(
    appraisal: Appraisal, rows: Comparables, scoring: Scoring, truth: np.ndarray, importance: np.ndarray
) -> Gradient:
    """`truth` holds the queries' own outcomes, and `importance` their weights."""
    systems, surprises, shares = (
        appraisal.solved(rows),
        appraisal.surprises(rows),
        importance[:, None] / importance.sum(),
    )
    weights = appraisal.weights(rows, systems)
    totals, floor, sharpness = appraisal.totals(rows, weights, surprises), 0.0, 0.0
    if scoring.has_classes:
        floors, positive, found = (
            appraisal.floors(scoring),
            appraisal.positive(totals, scoring),
            appraisal.probabilities(totals, scoring),
        )
        loss, errors = -(shares * truth * np.log(found)).sum(), shares * (found - truth)
        in_positive = errors * appraisal.sharpness / positive
        in_totals = in_positive / (1 + np.exp(np.minimum(-totals / floors, 60)))
        floor = (in_positive * (positive - LEAST_SHARE) - in_totals * totals).sum() / appraisal.floor
        sharpness = (errors * np.log(positive)).sum()
    else:
        squared = (shares * (totals - truth) ** 2).sum() + 1e-6
        loss, in_totals = math.log(squared) / 2, shares * (totals - truth) / squared
    in_weights = np.einsum("qkc,qc->qk", surprises, in_totals) * (rows.weights > 0)
    differences = np.einsum("qkc,qc->qk", rows.expected[:, -1:] - rows.expected[:, :-1], in_totals)

    (count, _, width), pulls = rows.numbers.shape, np.empty_like(systems.weights)
    into_lanes(appraisal.trust * in_weights, pulls)
    pulls[-1, :, count % LANES or LANES :] = 0
    point_pulls = np.zeros(np.add(systems.points.shape, [0, 0, 1, 0]), np.float32)
    pull(np.float32(appraisal.smoothness), systems, pulls, point_pulls, width)
    numbers = out_of_lanes(point_pulls[:, :, :width], count) * np.float32(appraisal.reach)
    *others, smoothness = point_pulls[:, :, width:].sum(axis=(0, 1)).sum(axis=1).tolist()
    costs = np.array(others) * appraisal.reach**2
    reach = (np.einsum("qkc,qkc->", numbers, rows.numbers) + 2 * (costs * rows.costs).sum()) / appraisal.reach
    noise = -(out_of_lanes(pulls, count) * weights / np.maximum(rows.weights, 1e-20)).sum() / appraisal.trust
    trust, adjustment = (in_weights * weights).sum() / appraisal.trust, (differences * weights).sum()
    return Gradient(
        float(loss), np.array([reach, noise, smoothness, trust, adjustment, floor, sharpness]), numbers, costs
    )


def pace_at(step: int, steps: int) -> float:
    return min(1, 2 * (1 - step / steps))


def retuned(
    dials: np.ndarray, comparables: Callable[[slice], Comparables], scoring: Scoring, truth: Target
) -> np.ndarray:
    """For comparables from all of a large table, which lie closer than the sample's and may show finer patterns."""
    batches = spans(len(truth) // 2, BATCH)
    rows, outcomes, importance = list(map(comparables, batches)), scoring.outcomes(truth), truth.importance(None)

    def gradient(values: np.ndarray, at: int) -> tuple[float, np.ndarray]:
        appraisal, slopes = appraisal_at(values)
        found = gradient_of(appraisal, rows[at], scoring, outcomes[batches[at]], importance[batches[at]])
        return found.loss, found.appraisal * slopes

    starts = [dials, *(np.append(dials[0] + step / 2, np.zeros(len(dials) - 1)) for step in range(5))]
    parameters = first_dials()
    parameters.values[:] = min(
        starts, key=lambda values: sum(gradient(values, at)[0] for at in range(min(4, len(rows))))
    )
    for step in range(_RETUNING_STEPS):
        parameters.step(gradient(parameters.values, step % len(rows))[1], pace_at(step, _RETUNING_STEPS), 10**6)
    return parameters.values
