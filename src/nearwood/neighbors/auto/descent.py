"""Stochastic gradient descent on the leave-one-out loss. Importing this module loads Numba."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nearwood.kernels.learning.kriging import backpropagate
from nearwood.kernels.learning.systems import LANES
from nearwood.neighbors.auto.appraisal import LEAST_SHARE, Appraisal, Comparables, into_lanes, out_of_lanes
from nearwood.neighbors.auto.link import Link
from nearwood.runtime.threads import spans
from nearwood.table.target import Target

BATCH = 128
_RETUNING_STEPS = 64


class Parameters:
    """Values that Adam trains, with an L2 penalty towards 0 that weighs as much as `prior` rows."""

    def __init__(self, values: np.ndarray, rate: float, prior: float, are_alike: bool = True) -> None:
        """Values that `are_alike` pool half of their second moment, so those with tiny gradients take tiny steps."""
        self.values, self._rate, self._prior, self._are_alike = values, rate, prior, are_alike
        self._momentum, self._squares, self._steps = np.zeros_like(values), np.zeros_like(values), 0

    def step(self, gradient: np.ndarray, decay: float, rows: int) -> None:
        gradient, self._steps = gradient + 2 * self._prior / rows * self.values, self._steps + 1
        self._momentum += 0.2 * (gradient - self._momentum)
        self._squares += 0.03 * (gradient**2 - self._squares)
        squares = (
            (self._squares + self._squares.sum() / max(1, gradient.size)) / 2 if self._are_alike else self._squares
        )
        sizes = np.sqrt(squares / (1 - 0.97**self._steps)) + 1e-8
        self.values -= decay * self._rate / (1 - 0.8**self._steps) * self._momentum / sizes


def raw_appraisal_parameters() -> Parameters:
    """The raw values for `appraisal_at`, as they are before training."""
    return Parameters(np.zeros(len(Appraisal._fields)), 0.03, 1, are_alike=False)


def appraisal_at(raw: np.ndarray) -> tuple[Appraisal, np.ndarray]:
    """The appraisal for these unconstrained values, and the derivative of each of its fields in its own value."""
    reach, noise, smoothness, trust, adjustment, floor, sharpness = np.clip(raw, -4, 4).tolist()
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
    """A loss and its gradients. The loss is the mean log loss, or half the log of the mean squared error."""

    loss: float
    appraisal: np.ndarray  # in the order of its fields
    numbers: np.ndarray  # shaped like the comparables'
    costs: np.ndarray


def gradient_of(
    appraisal: Appraisal, rows: Comparables, link: Link, truth: np.ndarray, importance: np.ndarray
) -> Gradient:
    """`truth` holds the queries' own outcomes, and `importance` their weights. `in_x` is the gradient in x."""
    systems, residuals = appraisal.solved(rows), appraisal.residuals(rows)
    shares = importance[:, None] / importance.sum()
    weights = appraisal.weights(rows, systems)
    totals, floor, sharpness = appraisal.totals(rows, weights, residuals), 0.0, 0.0
    if link.has_classes:
        floors, positive = appraisal.floors(link), appraisal.positive(totals, link)
        found = appraisal.probabilities(totals, link)
        loss, errors = -(shares * truth * np.log(found)).sum(), shares * (found - truth)
        in_positive = errors * appraisal.sharpness / positive
        in_totals = in_positive / (1 + np.exp(np.minimum(-totals / floors, 60)))
        floor = (in_positive * (positive - LEAST_SHARE) - in_totals * totals).sum() / appraisal.floor
        sharpness = (errors * np.log(positive)).sum()
    else:
        squared = (shares * (totals - truth) ** 2).sum() + 1e-6
        loss, in_totals = math.log(squared) / 2, shares * (totals - truth) / squared
    in_weights = np.einsum("qkc,qc->qk", residuals, in_totals) * (rows.weights > 0)
    differences = np.einsum("qkc,qc->qk", rows.expected[:, -1:] - rows.expected[:, :-1], in_totals)

    (count, _, width), adjoint = rows.numbers.shape, np.empty_like(systems.weights)
    into_lanes(appraisal.trust * in_weights, adjoint)
    adjoint[-1, :, count % LANES or LANES :] = 0
    in_points = np.zeros(np.add(systems.points.shape, [0, 0, 1, 0]), np.float32)
    backpropagate(np.float32(appraisal.smoothness), systems, adjoint, in_points, width)
    numbers = out_of_lanes(in_points[:, :, :width], count) * np.float32(appraisal.reach)
    *others, smoothness = in_points[:, :, width:].sum(axis=(0, 1)).sum(axis=1).tolist()
    costs = np.array(others) * appraisal.reach**2
    reach = (np.einsum("qkc,qkc->", numbers, rows.numbers) + 2 * (costs * rows.costs).sum()) / appraisal.reach
    noise = -(out_of_lanes(adjoint, count) * weights / np.maximum(rows.weights, 1e-20)).sum() / appraisal.trust
    trust, adjustment = (in_weights * weights).sum() / appraisal.trust, (differences * weights).sum()
    return Gradient(
        float(loss), np.array([reach, noise, smoothness, trust, adjustment, floor, sharpness]), numbers, costs
    )


def rate_decay(step: int, steps: int) -> float:
    """What multiplies the learning rate: 1 for half of the steps, then falling linearly to 0."""
    return min(1, 2 * (1 - step / steps))


def retuned(raw: np.ndarray, comparables: Callable[[slice], Comparables], link: Link, truth: Target) -> np.ndarray:
    """Train the appraisal again on comparables from all of a large table, which lie closer than the sample's."""
    batches = spans(len(truth) // 2, BATCH)
    rows, outcomes, importance = list(map(comparables, batches)), link.outcomes(truth), truth.importance(None)

    def gradient(values: np.ndarray, at: int) -> tuple[float, np.ndarray]:
        appraisal, slopes = appraisal_at(values)
        found = gradient_of(appraisal, rows[at], link, outcomes[batches[at]], importance[batches[at]])
        return found.loss, found.appraisal * slopes

    starts = [raw, *(np.append(raw[0] + step / 2, np.zeros(len(raw) - 1)) for step in range(5))]
    parameters = raw_appraisal_parameters()
    parameters.values[:] = min(
        starts, key=lambda values: sum(gradient(values, at)[0] for at in range(min(4, len(rows))))
    )
    for step in range(_RETUNING_STEPS):
        parameters.step(gradient(parameters.values, step % len(rows))[1], rate_decay(step, _RETUNING_STEPS), 10**6)
    return parameters.values
