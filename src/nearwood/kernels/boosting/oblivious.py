"""Growing and applying oblivious trees, in which all the nodes at one depth ask the same question.

A question is a column and the highest bin that answers no. A row's answers are the binary digits of its leaf's number.
`bins` is uint8, columns by rows.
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
    derivatives: np.ndarray,
    penalty: np.float32,
    histograms: np.ndarray,
    questions: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fill `questions`, and every row's leaf. `columns` are pairs of a column and its number of bins.

    `derivatives` holds the loss's negative gradient and its hessian for each of the `rows`, and `penalty` is the L2
    penalty on leaf values. `histograms` is a workspace: one more than the last depth's nodes, by 2, by bins.
    """
    gains = histograms[len(histograms) - 1, 0]
    for row in range(len(leaves)):
        leaves[row] = 0
    for depth in range(len(questions)):
        best = np.float32(0)
        questions[depth, 0], questions[depth, 1] = 0, 255
        for choice in range(len(columns)):
            cells, size = bins[columns[choice, 0]], columns[choice, 1]
            for leaf in range(1 << depth):
                for at in range(size):
                    histograms[leaf, 0, at] = histograms[leaf, 1, at] = gains[at] = 0
            for at in range(len(rows)):
                row = unsigned(rows[at])
                histograms[leaves[row], 0, cells[row]] += derivatives[at, 0]
                histograms[leaves[row], 1, cells[row]] += derivatives[at, 1]
            for leaf in range(1 << depth):
                gradients, hessians = histograms[leaf, 0], histograms[leaf, 1]
                gradient = hessian = np.float32(0)
                for at in range(size):
                    gradients[at] = gradient = gradient + gradients[at]
                    hessians[at] = hessian = hessian + hessians[at]
                for at in range(size):
                    low, high = gradients[at], gradient - gradients[at]
                    low_hessian, high_hessian = hessians[at], hessian - hessians[at]
                    gains[at] += low * low / (low_hessian + penalty) + high * high / (high_hessian + penalty)
            for at in range(size - 1):
                gain = gains[at] - gains[size - 1]
                if gain > best:
                    best = gain
                    questions[depth, 0], questions[depth, 1] = columns[choice, 0], at
        _answer(bins[questions[depth, 0]], questions[depth, 1], leaves)


@kernel
def add_by_leaf(leaves: np.ndarray, rows: np.ndarray, amounts: np.ndarray, totals: np.ndarray) -> None:
    """Add each line of `amounts`, which has one for each of the `rows`, to the `totals` of that row's leaf."""
    for at in range(len(rows)):
        total = totals[leaves[unsigned(rows[at])]]
        for score in range(len(total)):
            total[score] += amounts[at, score]


@kernel
def add_trees(
    bins: np.ndarray, questions: np.ndarray, values: np.ndarray, leaves: np.ndarray, scores: np.ndarray
) -> None:
    """Add each row's leaf values to `scores`. `values` is trees by scores by leaves, and `scores` scores by rows."""
    for tree in range(len(questions)):
        for row in range(len(leaves)):
            leaves[row] = 0
        for depth in range(questions.shape[1]):
            _answer(bins[questions[tree, depth, 0]], questions[tree, depth, 1], leaves)
        for score in range(len(scores)):
            own, out = values[tree, score], scores[score]
            for row in range(len(leaves)):
                out[row] += own[leaves[row]]
