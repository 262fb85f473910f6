"""The arrays that the tree kernels share."""

from typing import NamedTuple

import numpy as np

ENTROPY, GINI, ERROR, SQUARED_ERROR = range(4)
# A node's amounts add up to at most this.
AMOUNT_UNITS = 2.0**61
# A weighted node's terms are its classes' shares' terms times this.
WEIGHTED_UNITS = 2.0**57
MOST_LEVELS_TRIED_EXHAUSTIVELY = 12


class Packing(NamedTuple):
    """An entry is one cell as an int64: from the top, its rank in its column, its row's label, and its row."""

    label_shift: int
    rank_shift: int
    gap_rank: int  # above every other rank, so gaps sort last


class SplitRules(NamedTuple):
    """Weights are whole numbers, so that their sums are exact in any order."""

    criterion: int
    equality: bool
    least_rows: int
    least_weight: int
    weights: np.ndarray  # per row; empty where every row weighs 1
    terms: np.ndarray  # the criterion's term for each count of rows, where every row weighs 1
    amounts: np.ndarray  # per row, for squared error: its weight times its number, in fixed point on its node's grid


class Frontier(NamedTuple):
    """The nodes of one depth."""

    first: int
    totals: np.ndarray  # nodes by classes; for numbers, the node's weight and the sum of its amounts
    charges: np.ndarray  # what each of a column's many levels adds to the score of a split, if any has many
    first_parent: int
    goes_left: np.ndarray  # per row, at its parent


class Growth(NamedTuple):
    """Nodes in breadth-first order; a right child follows its sibling. A node owns a span of every column's entries."""

    starts: np.ndarray
    ends: np.ndarray
    splittable: np.ndarray
    lefts: np.ndarray  # 0 at a leaf
    columns: np.ndarray  # in the user's order
    edge_rows: np.ndarray  # nodes by 2: the rows on either side of a threshold
    default_left: np.ndarray
    level_counts: np.ndarray  # how many levels a categorical split lists


# A node's best split so far: entries[column, first:last] go left, perhaps with the gaps. A lower score is better.
CANDIDATE = np.dtype(
    [("score", "f8"), ("column", "i8"), ("first", "i8"), ("last", "i8"), ("gaps_left", "?")], align=True
)


class SplitWorkspace(NamedTuple):
    left: np.ndarray  # per class
    right: np.ndarray
    spare: np.ndarray  # per row
    run_starts: np.ndarray  # per level of a category
    run_order: np.ndarray
    run_keys: np.ndarray
    run_weights: np.ndarray  # levels by classes, for the exhaustive search
    run_amounts: np.ndarray


class Branches(NamedTuple):
    """A fitted tree's questions. The default side takes a gap, and any category that its node does not list."""

    lefts: np.ndarray  # 0 at a leaf; the right child follows the left
    columns: np.ndarray  # in the user's order
    thresholds: np.ndarray  # x <= threshold goes left, or x == threshold with equality splits
    default_left: np.ndarray
    level_ends: np.ndarray  # node i lists levels[level_ends[i - 1]:level_ends[i]], in ascending order
    levels: np.ndarray
