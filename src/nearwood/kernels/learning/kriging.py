"""The neighbours' weights by kriging, and their gradient.

Arrays are float32, and their last axis holds `LANES` queries, which are loaded and stored together. Nothing is summed
across it, so no query's result depends on another's. A system's points are the neighbours and then the query.

The covariance at distance d is (1 + smoothness * d * decay) * decay**3, where decay = 1 / (1 + d / 3).
"""

import numpy as np

from nearwood.kernels.jit import kernel, step, unsigned
from nearwood.kernels.learning.lanes import each_lane, load, root, store
from nearwood.kernels.learning.systems import Systems

_ONE, _THIRD, _HALF = np.float32(1), np.float32(1 / 3), np.float32(0.5)
_JITTER = np.float32(1e-4)  # added to each squared distance, because the gradient divides by the distance


@step
def _substitute(factor: np.ndarray, count: int, values: np.ndarray) -> None:
    """Solve L D L' x = values in place. `factor` has L below its diagonal, and 1 / D on it."""
    for i in range(count):
        total = load(values[i])
        for j in range(i):
            total = total - load(factor[i, j]) * load(values[j])
        store(values[i], total)
    for back in range(count):
        i = unsigned(count - 1 - back)
        total = load(values[i]) * load(factor[i, i])
        for j in range(i + unsigned(1), unsigned(count)):
            total = total - load(factor[j, i]) * load(values[j])
        store(values[i], total)


@kernel
def solve(costs: np.ndarray, smoothness: np.float32, systems: Systems) -> None:
    """Fill `weights` from `points` and `noises`. The points' last columns are codes, whose mismatches have `costs`."""
    count, scaled, width = systems.weights.shape[1], systems.scratch, systems.points.shape[2] - len(costs)
    for block in range(len(systems.points)):
        points, factor, distances = systems.points[block], systems.factors[block], systems.distances[block]
        for i in range(count + 1):
            for j in range(i):
                total = each_lane(_JITTER)
                for at in range(width):
                    offset = load(points[i, at]) - load(points[j, at])
                    total = total + offset * offset
                for code in range(len(costs)):
                    place = unsigned(width + code)
                    total = total + costs[code] * (load(points[i, place]) != load(points[j, place]))
                distance = root(total)
                decay = _ONE / (_ONE + distance * _THIRD)
                store(distances[i, j], distance)
                store(factor[i, j], decay * decay * decay * (_ONE + smoothness * distance * decay))
        # Factor the neighbours' covariances as L D L', in place. Those with the query are the right-hand side.
        for i in range(count):
            store(systems.weights[block, i], load(factor[count, i]))
            store(factor[i, i], _ONE + load(systems.noises[block, i]))
            for j in range(i + 1):
                total = load(factor[i, j])
                for at in range(j):
                    total = total - load(scaled[at]) * load(factor[j, at])
                store(scaled[j], total)
                store(factor[i, j], total * load(factor[j, j]) if j < i else _ONE / total)
        _substitute(factor, count, systems.weights[block])


@kernel
def backpropagate(
    smoothness: np.float32, systems: Systems, in_weights: np.ndarray, in_points: np.ndarray, width: int
) -> None:
    """Given the loss's gradient `in_weights`, add its gradient in the points to `in_points`.

    The first `width` columns are coordinates. A code's column gets the gradient in its cost, and an extra last column
    that in the smoothness. `in_weights` is overwritten by the adjoint, from which the caller gets that in the noises.
    """
    count, columns = systems.weights.shape[1], systems.points.shape[2]
    for block in range(len(systems.points)):
        points, distances, weights = systems.points[block], systems.distances[block], systems.weights[block]
        adjoint, out = in_weights[block], in_points[block]
        _substitute(systems.factors[block], count, adjoint)
        for i in range(count + 1):
            for j in range(i):
                slope, distance = load(adjoint[j]), load(distances[i, j])
                if i < count:
                    slope = -_ONE * load(adjoint[i]) * load(weights[j]) - slope * load(weights[i])
                decay = _ONE / (_ONE + distance * _THIRD)
                fourth = slope * (decay * decay) * (decay * decay)
                store(out[i, columns], load(out[i, columns]) + fourth * distance)
                slope = fourth * ((smoothness - _ONE) / distance - smoothness * decay * (_ONE + _THIRD))
                for at in range(width):
                    moved = slope * (load(points[i, at]) - load(points[j, at]))
                    store(out[i, at], load(out[i, at]) + moved)
                    store(out[j, at], load(out[j, at]) - moved)
                for code in range(unsigned(width), unsigned(columns)):
                    differs = load(points[i, code]) != load(points[j, code])
                    store(out[i, code], load(out[i, code]) + _HALF * slope * differs)
