"""Weighted distances from a batch of queries to every row, and their gradient.

All arrays are float32. `rows` is coordinates by rows and `queries` is queries by coordinates, a multiple of four of
each. A coordinate's term is its difference, up to its cap: a cap of 1 turns category codes into mismatches.
The inner loops run along the rows and hold no sum across them, so they become vector code with no reordering.
"""

import numpy as np

from nearwood.kernels.jit import kernel, step


@step
def _term(a: float, b: float, cap: float) -> float:
    difference = abs(a - b)
    return difference if difference < cap else cap


@kernel
def add_distances(
    rows: np.ndarray, queries: np.ndarray, caps: np.ndarray, weights: np.ndarray, distances: np.ndarray
) -> None:
    """Add to `distances`, which is queries by rows."""
    for at in range(0, len(rows), 4):
        a, b, c, d = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
        cap_a, cap_b, cap_c, cap_d = caps[at], caps[at + 1], caps[at + 2], caps[at + 3]
        of_a, of_b, of_c, of_d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        for query in range(len(queries)):
            own, totals = queries[query], distances[query]
            own_a, own_b, own_c, own_d = own[at], own[at + 1], own[at + 2], own[at + 3]
            for row in range(len(totals)):
                first = of_a * _term(a[row], own_a, cap_a) + of_b * _term(b[row], own_b, cap_b)
                second = of_c * _term(c[row], own_c, cap_c) + of_d * _term(d[row], own_d, cap_d)
                totals[row] += first + second


@kernel
def add_pulled_terms(
    rows: np.ndarray, queries: np.ndarray, caps: np.ndarray, pulls: np.ndarray, totals: np.ndarray
) -> None:
    """Add to `totals`, which is shaped like `rows`, each pair's terms times its pull. `pulls` is queries by rows."""
    for query in range(0, len(queries), 4):
        a, b, c, d = pulls[query], pulls[query + 1], pulls[query + 2], pulls[query + 3]
        for at in range(len(rows)):
            values, sums, cap, own = rows[at], totals[at], caps[at], queries[:, at]
            own_a, own_b, own_c, own_d = own[query], own[query + 1], own[query + 2], own[query + 3]
            for row in range(len(sums)):
                value = values[row]
                first = a[row] * _term(value, own_a, cap) + b[row] * _term(value, own_b, cap)
                second = c[row] * _term(value, own_c, cap) + d[row] * _term(value, own_d, cap)
                sums[row] += first + second
