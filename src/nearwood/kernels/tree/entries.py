"""Making each column's sorted entries, and keeping them sorted as nodes split."""

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.tree.arrays import Growth, Packing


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
def make_sort_keys(packing: Packing, values: np.ndarray, keys: np.ndarray) -> None:
    """Each value's leading bits with its row below them, because sorting integers is far quicker than an argsort."""
    bits = values.view(np.int64)
    for row in range(len(keys)):
        magnitude = bits[row] & 0x7FFF_FFFF_FFFF_FFFF
        key = -magnitude if values[row] < 0 else magnitude if values[row] == values[row] else 0x7FF8 << 48
        keys[row] = key >> packing.label_shift << packing.label_shift | row


@kernel
def pack_entries(packing: Packing, values: np.ndarray, labels: np.ndarray, entries: np.ndarray) -> bool:
    """Turn sorted keys into entries, first ordering the values that their leading bits did not tell apart.

    False means that there were too many of those, and that the rows must be sorted by whole values.
    """
    moves_left = 4 * len(entries)
    for at in range(1, len(entries)):
        key = entries[at]
        if (key ^ entries[at - 1]) >> packing.label_shift == 0:
            while at and values[row_of(packing, entries[at - 1])] > values[row_of(packing, key)]:
                entries[at] = entries[at - 1]
                at, moves_left = at - 1, moves_left - 1
            entries[at] = key
            if moves_left < 0:
                return False
    rank, previous = -1, np.nan
    for at in range(len(entries)):
        row = row_of(packing, entries[at])
        value = values[row]
        rank += value != previous
        previous = value
        shown = rank if value == value else packing.gap_rank
        entries[at] = shown << packing.rank_shift | signed(labels[row]) << packing.label_shift | signed(row)
    return True


@kernel
def follow_splits(
    packing: Packing,
    table: np.ndarray,
    growth: Growth,
    parents: tuple[int, int],
    goes_left: np.ndarray,
    spare: np.ndarray,
) -> None:
    """In each column of `table`, move every parent's left rows ahead of its right ones, keeping their order."""
    for column in range(len(table)):
        entries = table[column]
        for parent in range(parents[0], parents[1]):
            child = growth.lefts[parent]
            if child and (growth.splittable[child] or growth.splittable[child + 1]):
                lefts, rights = unsigned(growth.starts[parent]), unsigned(0)
                for at in range(unsigned(growth.starts[parent]), unsigned(growth.ends[parent])):
                    entries[lefts] = spare[rights] = entry = entries[at]
                    side = unsigned(goes_left[row_of(packing, entry)])
                    lefts, rights = lefts + side, rights + unsigned(1) - side
                for at in range(rights):
                    entries[lefts + at] = spare[at]
