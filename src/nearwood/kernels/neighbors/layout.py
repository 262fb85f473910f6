"""The arrays that the neighbour kernels share. docs/exactness.md explains the index that they make up."""

from typing import Any, NamedTuple

import numpy as np

BLOCK_ROWS = 32  # rows screened at once
GROUP_COLUMNS = 8  # numeric columns are padded to a multiple of this
GROUP_BYTES = BLOCK_ROWS * GROUP_COLUMNS
MOST_QUERIES_TOGETHER = 64  # one bit each
LANES = 32  # queries that score a block while it is in the first-level cache
MOST_IN_REGISTERS = 4  # of those, at once
SURVIVORS_AT_ONCE = 32  # measured before the limit is tightened
DEEPEST = 2048  # no side of a split is under 1/32 of its node, so 2**31 rows stay within this depth
NO_ROW = np.iinfo(np.int64).max


class Rows(NamedTuple):
    numbers: np.ndarray
    codes: np.ndarray


class Metric(NamedTuple):
    euclidean: bool
    scales: np.ndarray
    mismatch_costs: np.ndarray


class Screen(NamedTuple):
    """Cheaper stand-ins for a metric's terms, which never overstate them by more than rounding."""

    reciprocals: np.ndarray  # of the scales
    category_units: np.ndarray  # each mismatch, rounded down to whole units. uint32, with that number in each byte
    unit_cost: float
    most_units: int  # of one mismatch
    categories_per_byte: int  # so many mismatches' units add up to at most 255


class Repeats(NamedTuple):
    """Equal rows with equal slots are indexed once and chained in row order. Empty where that is not worth it."""

    following: np.ndarray  # the next row of the chain, or -1
    remaining: np.ndarray  # how long the chain is from this row on


class Statistics(NamedTuple):
    """What each row adds to a tally of ties: see `Target.tallies_of`."""

    slots: np.ndarray
    limbs: np.ndarray  # int64, rows by limbs
    limbs_onward: np.ndarray  # the same, summed over the row's chain of `Repeats` from that row on


class Splits(NamedTuple):
    """One slot for each place where the rows could be divided; unused ones have `ends` 0."""

    starts: np.ndarray
    middles: np.ndarray
    ends: np.ndarray
    columns: np.ndarray
    values: np.ndarray


# Nodes form a binary tree in preorder: a left child follows its parent. Columns count the numeric ones first.
NODE = np.dtype(
    [
        ("start", "u4"),  # the node owns Index.order[start:end]
        ("end", "u4"),
        ("right", "u4"),  # 0 at a leaf
        ("column", "u4"),
        ("value", "f8"),
        ("first_block", "u8"),  # the rest describe a leaf's grid
        ("steps", "f8"),  # per unit of distance
        ("error", "f8"),  # the furthest that rounding moved a row, in steps
        ("radius", "f8"),  # Euclidean: the furthest that a rounded row lies from the centre, in steps
    ],
    align=True,
)
LOW, HIGH, CENTRE = range(3)


class Index(NamedTuple):
    rows: Rows
    statistics: Statistics
    repeats: Repeats
    metric: Metric
    screen: Screen
    order: np.ndarray  # uint32 row numbers
    nodes: np.ndarray
    boxes: np.ndarray  # nodes by 3 by columns: the LOW and HIGH corners around the rows, and the grid's CENTRE
    blocks: np.ndarray  # uint8, blocks by bytes: each leaf's rows, rounded to a byte a column on its own grid
    norms: np.ndarray  # Euclidean, int32: rounded rows' squared distances from the centre, whole and at the checkpoint


class Ranking(NamedTuple):
    """Each query's best rows so far, the k-th of them in its place, and the rows that tie with that one.

    Lists of just k places are kept sorted. Longer ones collect newcomers, and are cut back to k when they are full.
    """

    k: int
    distances: np.ndarray
    rows: np.ndarray
    unlisted: np.ndarray
    unlisted_distances: np.ndarray  # where `unlisted` was counted; -1 before any tie
    filled: np.ndarray  # of a longer list


# A query as rounded onto the grid of the leaf that it is scanning.
LANE = np.dtype(
    [
        ("query", "u8"),
        ("outside", "f8"),  # what is certain to be added on the way to the grid
        ("error", "f8"),  # how far rounding moved the query, in steps
        ("factor", "i8"),  # Euclidean: one unit of the query's bytes is this many steps
        ("rounded_offset", "f8"),  # Euclidean: a score plus this is the squared distance from the rounded query
        ("exact_offset", "f8"),  # and plus this, from the query itself, give or take a cross term
        ("early_offset", "f8"),  # rounded_offset over only the columns before the checkpoint
        ("early_limit", "i8"),  # the limit for a score over those columns
        ("limit", "i8"),  # no row that scores above this can be a neighbour
        ("hits", "i8"),  # how many blocks have a row within the limit
        ("done", "i8"),  # the rows that score at most this have been measured
    ],
    align=True,
)
Lane = Any  # one record of that type

# A row that the screen let through: first its place in `Index.order`, and then its number.
SURVIVOR = np.dtype([("query", "u4"), ("row", "u4"), ("distance", "f8")], align=True)


class Workspace(NamedTuple):
    stack: np.ndarray  # int64 pairs of a node and the queries that visit it
    reaches: np.ndarray  # per query: the sum beyond which no row can be its neighbour
    extent: np.ndarray  # per column: the lowest and highest value in a group
    positions: np.ndarray  # a query's place on a leaf's grid
    lanes: np.ndarray
    query_bytes: np.ndarray  # per lane: one for each number, and then each category four times
    scores: np.ndarray  # int32, per lane, hit and row of its block
    hit_blocks: np.ndarray  # per lane and hit
    survivors: np.ndarray
    least_scores: np.ndarray
    stop: np.ndarray  # another thread sets stop[0] to end the search
