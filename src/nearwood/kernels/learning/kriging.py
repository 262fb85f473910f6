"""The neighbours' weights by kriging, and their gradient.

Arrays are float32, and their last axis holds `LANES` queries. Every inner loop runs along it and holds no sum across
it, so it becomes vector code, and no query's result depends on another's. A query is its own last point.
"""

import numpy as np

from nearwood.kernels.jit import kernel, step, unsigned
from nearwood.kernels.learning.systems import LANES, Systems

_ONE, _THIRD, _HALF, _NEAR = np.float32(1), np.float32(1 / 3), np.float32(0.5), np.float32(1e-4)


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
    """Fill `weights` from `points` and `noises`. The last columns of the points are codes, with these `costs`."""
    count, total, scaled = systems.weights.shape[1], systems.spare[0], systems.spare[1:]
    width = systems.points.shape[2] - len(costs)
    for block in range(len(systems.points)):
        points, factor, apart = systems.points[block], systems.factors[block], systems.distances[block]
        for i in range(count + 1):
            for j in range(i):
                for lane in range(LANES):
                    total[lane] = _NEAR
                for at in range(width):
                    for lane in range(LANES):
                        offset = points[i, at, lane] - points[j, at, lane]
                        total[lane] += offset * offset
                for code in range(len(costs)):
                    at, cost = unsigned(width + code), costs[code]
                    for lane in range(LANES):
                        total[lane] += cost * np.float32(points[i, at, lane] != points[j, at, lane])
                for lane in range(LANES):
                    apart[i, j, lane] = distance = np.sqrt(total[lane])
                    fading = _ONE / (_ONE + distance * _THIRD)
                    factor[i, j, lane] = fading * fading * fading * (_ONE + smoothness * distance * fading)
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
def pull(smoothness: np.float32, systems: Systems, pulls: np.ndarray, point_pulls: np.ndarray, width: int) -> None:
    """From the loss's gradient in the weights, `pulls`, add its gradient in the points to `point_pulls`.

    A code gets that in its cost, and one more column that in the smoothness. `pulls` become the gradient in the noises,
    over minus the weights.
    """
    count, slope, columns = systems.weights.shape[1], systems.spare[0], systems.points.shape[2]
    for block in range(len(systems.points)):
        points, apart, weights, own = (
            systems.points[block],
            systems.distances[block],
            systems.weights[block],
            pulls[block],
        )
        out = point_pulls[block]
        _substitute(systems.factors[block], count, own)
        for i in range(count + 1):
            for j in range(i):
                for lane in range(LANES):
                    slope[lane] = own[j, lane]
                if i < count:
                    for lane in range(LANES):
                        slope[lane] = -own[i, lane] * weights[j, lane] - own[j, lane] * weights[i, lane]
                for lane in range(LANES):
                    distance = apart[i, j, lane]
                    fading = _ONE / (_ONE + distance * _THIRD)
                    fourth = slope[lane] * (fading * fading) * (fading * fading)
                    out[i, columns, lane] += fourth * distance
                    slope[lane] = fourth * ((smoothness - _ONE) / distance - smoothness * fading * (_ONE + _THIRD))
                for at in range(width):
                    for lane in range(LANES):
                        moved = slope[lane] * (points[i, at, lane] - points[j, at, lane])
                        out[i, at, lane] += moved
                        out[j, at, lane] -= moved
                for at in range(unsigned(width), unsigned(columns)):
                    for lane in range(LANES):
                        out[i, at, lane] += _HALF * slope[lane] * np.float32(points[i, at, lane] != points[j, at, lane])
