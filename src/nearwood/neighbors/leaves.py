"""Choosing the index's leaves. Nothing here affects a result, only how soon it comes. Importing it loads Numba."""

from itertools import pairwise

import numpy as np

from nearwood.kernels.neighbors.layout import DEEPEST, Rows, Splits
from nearwood.kernels.neighbors.partition import LARGEST_SAMPLE, split_rows
from nearwood.runtime.threads import run_all, spans

LARGEST_LEAF = 4096
_UNSORTED_LEAF = 1024
_SHELL_RATIO = 4.0
_MOST_SHELLS = 6
_NO_SPLITS = Splits(*np.empty((5, 0), np.int64))


def scattered(rows: int, count: int) -> np.ndarray:
    """Distinct row numbers. A prime stride fits no pattern of the rows, and is quicker than seeding a generator."""
    return np.arange(count) * 2_147_483_659 % rows


def split_by_value(rows: Rows, weights: np.ndarray, order: np.ndarray, threads: int) -> Splits:
    """Rearrange `order` into leaves of nearby rows. `weights` say what a difference in each column is worth."""
    leaf_size = _leaf_size(rows, weights, len(order))
    if len(order) <= leaf_size:
        return _NO_SPLITS
    least = leaf_size // 6
    slots = len(order) // least + 1
    starts, middles, ends, columns = np.zeros((4, slots), np.int64)
    splits = Splits(starts, middles, ends, columns, np.zeros(slots))
    whole_task = max(leaf_size, min(max(len(order) // (4 * threads), 1 << 15), 1 << 20))

    def split(span: tuple[int, int]) -> None:
        """A large part is split once, so that its halves can go to different threads."""
        size = span[1] - span[0]
        spare = np.empty(size + LARGEST_SAMPLE, np.uint32)
        scratch = np.empty(DEEPEST, np.int64), spare, np.empty(len(weights) + LARGEST_SAMPLE)
        split_rows(rows, weights, order, span, (least, size - 1 if size > whole_task else leaf_size), splits, scratch)

    edges = _sort_into_shells(rows.numbers, weights[: rows.numbers.shape[1]], order, leaf_size, threads)
    for inner, outer in pairwise(edges[1:]):  # queries begin in the innermost shell
        slot = inner // least
        middles[slot], ends[slot], splits.values[slot] = inner, outer, np.inf
    parts = list(pairwise(edges))
    while parts:
        run_all(split, parts, threads)
        large = [(start, end) for start, end in parts if end - start > whole_task]
        cuts = [int(middles[(starts == start) & (ends == end)][0]) for start, end in large]
        parts = [half for (start, end), cut in zip(large, cuts, strict=True) for half in ((start, cut), (cut, end))]
    return Splits(*(field[ends > 0] for field in splits))


def split_evenly(rows: int) -> Splits:
    """Leaves of consecutive rows, under a balanced tree."""
    if rows <= _UNSORTED_LEAF:
        return _NO_SPLITS
    numbers = np.arange(1, -(-rows // _UNSORTED_LEAF))
    middles, halves = numbers * _UNSORTED_LEAF, (numbers & -numbers) * _UNSORTED_LEAF  # the lowest bit is the level
    ends = np.minimum(middles + halves, rows)
    return Splits(middles - halves, middles, ends, np.zeros_like(middles), np.full(len(middles), np.inf))


def _leaf_size(rows: Rows, weights: np.ndarray, indexed: int) -> int:
    """The more columns matter, the less boxes prune, and the more a leaf must hold to repay its visit."""
    (count, numeric), width = rows.numbers.shape, len(weights)
    if width <= 4:
        return 128 * max(2, width)
    if numeric <= 8 and width <= 12:
        return 768
    if numeric >= 32:
        return LARGEST_LEAF
    if count > 2048:
        sample = np.sort(rows.numbers[scattered(count, 64)], axis=0)
        with np.errstate(all="ignore"):
            spreads = np.append(sample[48] - sample[16], np.ones(width - numeric)) * weights
            if spreads.sum() < 4 * spreads.max():  # a few columns make most of the distance
                return 512
    return min(max(indexed // 16, 2048), LARGEST_LEAF)


def _sort_into_shells(
    numbers: np.ndarray, weights: np.ndarray, order: np.ndarray, leaf_size: int, threads: int
) -> list[int]:
    """With heavy tails in many columns, outliers would stretch every box. So rows are first sorted by how far out they
    lie. Returns the edges of those shells in `order`, which are at least a sixth of a leaf apart.
    """
    count, width = len(order), len(weights)
    if width <= 4 or count < 8 * leaf_size:
        return [0, count]
    sample = numbers[order[scattered(count, 255)]]
    centre = np.partition(sample, 127, axis=0)[127]

    def radii(values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            return (np.abs(values - centre) * weights).max(axis=1)

    bulk, tail = np.sort(radii(sample))[[127, -8]]
    if not 0 < bulk < tail / _SHELL_RATIO**2 < 1e100:
        return [0, count]
    limits = bulk * _SHELL_RATIO ** np.arange(1, _MOST_SHELLS)

    def shells_of(span: slice) -> np.ndarray:
        return np.searchsorted(limits, radii(numbers[order[span]])).astype(np.uint8)

    shells = np.concatenate(run_all(shells_of, spans(count, (1 << 17) // width), threads))
    order[:] = order[np.argsort(shells, kind="stable")]
    edges = [0]
    for edge in np.bincount(shells).cumsum().tolist():
        if min(edge - edges[-1], count - edge) >= leaf_size // 6:
            edges.append(edge)
    return [*edges, count]
