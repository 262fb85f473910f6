"""The neighbours' weights by kriging, and their gradient.

Arrays are float32, and their last axis holds `LANES` queries. Every inner loop runs along it and holds no sum across
it, so it becomes vector code, and no query's result depends on another's. A system's points are the
neighbours and then the query.

The covariance at distance d is (1 + smoothness * d * decay) * decay**3, where decay = 1 / (1 + d / 3).
"""

import numpy as np

from nearwood.kernels.jit import kernel, step, unsigned
from nearwood.kernels.learning.systems import LANES, Systems

_ONE, _THIRD, _HALF = np.float32(1), np.float32(1 / 3), np.float32(0.5)
_JITTER = np.float32(1e-4)  # added to each squared distance, because the gradient divides by the distance


@step
def _substitute(factor: np.ndarray, count: int, values: np.ndarray) -> None:
    """Solve L D L' x = values in place. `factor` has L below its diagonal, and 1 / D on it."""
    for i in range(count):
        for j in range(i):
            for lane in range(LANES):
                values[i, lane] -= factor[i, j, lane] * values[j, lane]
    for back in range(count):
        i = unsigned(count - 1 - back)
        for lane in range(LANES):
            values[i, lane] *= factor[i, i, lane]
        for j in range(i + unsigned(1), unsigned(count)):
            for lane in range(LANES):
                values[i, lane] -= factor[j, i, lane] * values[j, lane]


@kernel
def solve(costs: np.ndarray, smoothness: np.float32, systems: Systems) -> None:
    """Fill `weights` from `points` and `noises`. The points' last columns are codes, whose mismatches have `costs`."""
    count, total, scaled = systems.weights.shape[1], systems.scratch[0], systems.scratch[1:]
    width = systems.points.shape[2] - len(costs)
    for block in range(len(systems.points)):
        points, factor, distances = systems.points[block], systems.factors[block], systems.distances[block]
        for i in range(count + 1):
            for j in range(i):
                for lane in range(LANES):
                    total[lane] = _JITTER
                for at in range(width):
                    for lane in range(LANES):
                        offset = points[i, at, lane] - points[j, at, lane]
                        total[lane] += offset * offset
                for code in range(len(costs)):
                    at, cost = unsigned(width + code), costs[code]
                    for lane in range(LANES):
                        total[lane] += cost * np.float32(points[i, at, lane] != points[j, at, lane])
                for lane in range(LANES):
                    distances[i, j, lane] = distance = np.sqrt(total[lane])
                    decay = _ONE / (_ONE + distance * _THIRD)
                    factor[i, j, lane] = decay * decay * decay * (_ONE + smoothness * distance * decay)
        # Factor the neighbours' covariances as L D L', in place. Those with the query are the right-hand side.
        for i in range(count):
            for lane in range(LANES):
                systems.weights[block, i, lane] = factor[count, i, lane]
                factor[i, i, lane] = _ONE + systems.noises[block, i, lane]
            for j in range(i + 1):
                for lane in range(LANES):
                    total[lane] = factor[i, j, lane]
                for at in range(j):
                    for lane in range(LANES):
                        total[lane] -= scaled[at, lane] * factor[j, at, lane]
                for lane in range(LANES):
                    scaled[j, lane] = total[lane]
                    factor[i, j, lane] = total[lane] * factor[j, j, lane] if j < i else _ONE / total[lane]
        _substitute(factor, count, systems.weights[block])


@kernel
def backpropagate(
    smoothness: np.float32, systems: Systems, in_weights: np.ndarray, in_points: np.ndarray, width: int
) -> None:
    """Given the loss's gradient `in_weights`, add its gradient in the points to `in_points`.

    The first `width` columns are coordinates. A code's column gets the gradient in its cost, and an extra last column
    that in the smoothness. `in_weights` is overwritten by the adjoint, from which the caller gets that in the noises.
    """
    count, slope, columns = systems.weights.shape[1], systems.scratch[0], systems.points.shape[2]
    for block in range(len(systems.points)):
        points, distances, weights = systems.points[block], systems.distances[block], systems.weights[block]
        adjoint, out = in_weights[block], in_points[block]
        _substitute(systems.factors[block], count, adjoint)
        for i in range(count + 1):
            for j in range(i):
                for lane in range(LANES):
                    slope[lane] = adjoint[j, lane]
                if i < count:
                    for lane in range(LANES):
                        slope[lane] = -adjoint[i, lane] * weights[j, lane] - adjoint[j, lane] * weights[i, lane]
                for lane in range(LANES):
                    distance = distances[i, j, lane]
                    decay = _ONE / (_ONE + distance * _THIRD)
                    fourth = slope[lane] * (decay * decay) * (decay * decay)
                    out[i, columns, lane] += fourth * distance
                    slope[lane] = fourth * ((smoothness - _ONE) / distance - smoothness * decay * (_ONE + _THIRD))
                for at in range(width):
                    for lane in range(LANES):
                        moved = slope[lane] * (points[i, at, lane] - points[j, at, lane])
                        out[i, at, lane] += moved
                        out[j, at, lane] -= moved
                for at in range(unsigned(width), unsigned(columns)):
                    for lane in range(LANES):
                        out[i, at, lane] += _HALF * slope[lane] * np.float32(points[i, at, lane] != points[j, at, lane])
