"""Making each column's sorted entries, and keeping them sorted as nodes split."""

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.tree.arrays import Frontier, Growth, Packing


@step
def row_of(packing: Packing, entry: int) -> int:
    return unsigned(entry & ((1 << packing.label_shift) - 1))


@step
def label_of(packing: Packing, entry: int) -> int:
    return unsigned((entry & ((1 << packing.rank_shift) - 1)) >> packing.label_shift)


@step
def rank_of(packing: Packing, entry: int) -> int:
    return entry >> packing.rank_shift


@kernel
def make_sort_keys(packing: Packing, values: np.ndarray, labels: np.ndarray, keys: np.ndarray) -> None:
    """Entries with each value's leading bits for a rank, because sorting integers is far quicker than an argsort."""
    bits = values.view(np.int64)
    for row in range(len(keys)):
        magnitude = bits[row] & 0x7FFF_FFFF_FFFF_FFFF
        key = -magnitude if values[row] < 0 else magnitude if values[row] == values[row] else 0x7FF8 << 48
        keys[row] = key >> packing.rank_shift << packing.rank_shift | signed(labels[row]) << packing.label_shift | row


@kernel
def pack_entries(packing: Packing, values: np.ndarray, entries: np.ndarray) -> bool:
    """Turn sorted keys into entries, first ordering the values that their leading bits did not tell apart.

    False means that there were too many of those, and that the rows must be sorted by whole values.
    """
    moves_left = 4 * len(entries)
    for at in range(1, len(entries)):
        key = entries[at]
        if rank_of(packing, key ^ entries[at - 1]) == 0:
            while at and values[row_of(packing, entries[at - 1])] > values[row_of(packing, key)]:
                entries[at] = entries[at - 1]
                at, moves_left = at - 1, moves_left - 1
            entries[at] = key
            if moves_left < 0:
                return False
    rank, previous, own_bits = 0, entries[0], (1 << packing.rank_shift) - 1
    for at in range(len(entries)):
        key = entries[at]
        if rank_of(packing, key ^ previous) or values[row_of(packing, key)] != values[row_of(packing, previous)]:
            rank += at > 0
        entries[at], previous = rank << packing.rank_shift | key & own_bits, key
    at = len(entries) - 1
    while at >= 0 and np.isnan(values[row_of(packing, entries[at])]):
        entries[at] = packing.gap_rank << packing.rank_shift | entries[at] & own_bits
        at -= 1
    return True


@step
def follow_splits(packing: Packing, entries: np.ndarray, growth: Growth, frontier: Frontier, spare: np.ndarray) -> None:
    """In one column's entries, move every parent's left rows ahead of its right ones, keeping their order."""
    sides = frontier.goes_left.view(np.uint8)
    for parent in range(frontier.first_parent, frontier.first):
        child = growth.lefts[parent]
        if child and (growth.splittable[child] or growth.splittable[child + 1]):
            lefts, end = unsigned(growth.starts[parent]), unsigned(growth.ends[parent])
            for at in range(lefts, end):
                entries[lefts] = spare[at - lefts] = entry = entries[at]
                lefts += sides[row_of(packing, entry)]
            for at in range(end - lefts):
                entries[lefts + at] = spare[at]
