"""Growing and applying oblivious trees. A row's answers are the binary digits of its leaf's number.

`bins` is uint8, columns by rows. A question is a column and the highest bin that answers no.
"""

import numpy as np

from nearwood.kernels.jit import kernel, step, unsigned


@step
def _answer(cells: np.ndarray, highest: int, leaves: np.ndarray) -> None:
    limit = np.uint8(highest)
    for row in range(len(leaves)):
        leaves[row] = np.uint8(2) * leaves[row] + np.uint8(cells[row] > limit)


@kernel
def choose_questions(
    bins: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    pulls: np.ndarray,
    penalty: np.float32,
    sums: np.ndarray,
    questions: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fill `questions`, and every row's leaf. `columns` are pairs of a column and its number of bins.

    `pulls` holds the loss's slope and curvature for each of the `rows`. `sums` is a workspace: one more than the
    last depth's nodes, by 2, by bins.
    """
    gains = sums[len(sums) - 1, 0]
    for row in range(len(leaves)):
        leaves[row] = 0
    for depth in range(len(questions)):
        best = np.float32(0)
        questions[depth, 0], questions[depth, 1] = 0, 255
        for choice in range(len(columns)):
            cells, size = bins[columns[choice, 0]], columns[choice, 1]
            for leaf in range(1 << depth):
                for at in range(size):
                    sums[leaf, 0, at] = sums[leaf, 1, at] = gains[at] = 0
            for at in range(len(rows)):
                row = unsigned(rows[at])
                sums[leaves[row], 0, cells[row]] += pulls[at, 0]
                sums[leaves[row], 1, cells[row]] += pulls[at, 1]
            for leaf in range(1 << depth):
                slopes, curvatures, slope, curvature = sums[leaf, 0], sums[leaf, 1], np.float32(0), np.float32(0)
                for at in range(size):
                    slopes[at] = slope = slope + slopes[at]
                    curvatures[at] = curvature = curvature + curvatures[at]
                for at in range(size):
                    low, high = slopes[at], slope - slopes[at]
                    gains[at] += low * low / (curvatures[at] + penalty) + high * high / (
                        curvature - curvatures[at] + penalty
                    )
            for at in range(size - 1):
                gain = gains[at] - gains[size - 1]
                if gain > best:
                    best = gain
                    questions[depth, 0], questions[depth, 1] = columns[choice, 0], at
        _answer(bins[questions[depth, 0]], questions[depth, 1], leaves)


@kernel
def add_by_leaf(leaves: np.ndarray, rows: np.ndarray, amounts: np.ndarray, totals: np.ndarray) -> None:
    """`amounts` has a line for each of the `rows`, and `totals` one for each leaf."""
    for at in range(len(rows)):
        total = totals[leaves[unsigned(rows[at])]]
        for score in range(len(total)):
            total[score] += amounts[at, score]


@kernel
def add_trees(
    bins: np.ndarray, questions: np.ndarray, values: np.ndarray, leaves: np.ndarray, scores: np.ndarray
) -> None:
    """`values` is trees by scores by leaves, and `scores` is scores by rows."""
    for tree in range(len(questions)):
        for row in range(len(leaves)):
            leaves[row] = 0
        for depth in range(questions.shape[1]):
            _answer(bins[questions[tree, depth, 0]], questions[tree, depth, 1], leaves)
        for score in range(len(scores)):
            own, out = values[tree, score], scores[score]
            for row in range(len(leaves)):
                out[row] += own[leaves[row]]
