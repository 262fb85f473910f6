"""Finding rows that repeat, and telling accidental copies from natural repeats."""

import numpy as np

from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.runtime.threads import spans

_CHUNK_CELLS = 1 << 16

# A row repeats naturally if its columns, drawn independently, would produce it at least this often.
NATURAL_OCCURRENCES = 0.5
# Below this many distinct rows, counts with a common factor may be chance.
_FEWEST_ROWS_TO_SHOW_PASTING = 12


def row_hashes(*blocks: np.ndarray, seed: int = 0) -> np.ndarray:
    """A uint64 for each row of the side-by-side blocks, which depends on the row's values alone."""
    width = sum(block.shape[1] for block in blocks)
    multipliers = np.random.default_rng(seed).integers(1 << 63, size=width, dtype=np.uint64) * np.uint64(2) + 1
    hashes = np.empty(len(blocks[0]), np.uint64)
    for span in spans(len(hashes), _CHUNK_CELLS // width):
        values = np.concatenate([block[span] for block in blocks], axis=1, dtype=np.float64)
        values += 0.0  # -0.0 is 0.0
        values[np.isnan(values)] = np.nan  # NaNs differ in their bits
        hashes[span] = _mixed(_mixed(values.view(np.uint64)) @ multipliers)
    return hashes


def _mixed(bits: np.ndarray) -> np.ndarray:
    bits ^= bits >> np.uint64(32)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(29)
    return bits


def identical_rows(*blocks: np.ndarray) -> np.ndarray:
    """A group number from 0 for each row. Rows share one only if they are equal, gaps included."""
    hashes = row_hashes(*blocks)
    order = np.argsort(hashes)
    hashes = hashes[order]
    repeats = np.zeros(len(order), bool)
    suspects = np.flatnonzero(hashes[1:] == hashes[:-1]) + 1
    for span in spans(len(suspects), _CHUNK_CELLS // sum(block.shape[1] for block in blocks)):
        at = suspects[span]
        repeats[at] = True
        for block in blocks:
            a, b = block[order[at]], block[order[at - 1]]
            if not (same := a == b).all():
                repeats[at] &= (same | ((a != a) & (b != b))).all(axis=1)
    groups = np.empty(len(order), np.int64)
    groups[order] = np.cumsum(~repeats) - 1
    return groups


def rank_within(groups: np.ndarray) -> np.ndarray:
    """How many earlier rows share each row's group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def copy_groups(table: Table, labels: Labels, identical: np.ndarray | None = None) -> np.ndarray:
    """A group number from 0 for each row, shared by a row and its accidental copies.

    Rows with the same values and label are copies when chance does not explain them. Rows that chance does explain
    stay apart, unless every row's count has a common factor: then the whole file was pasted that many times.
    A caller that already knows which rows are `identical`, labels included, may pass their groups.
    """
    groups = identical_rows(table.numbers, table.codes, labels.codes[:, None]) if identical is None else identical
    sizes = np.bincount(groups)
    if len(sizes) == len(groups):
        return groups
    pastes = np.gcd.reduce(sizes) if len(sizes) >= _FEWEST_ROWS_TO_SHOW_PASTING else 1
    natural = _log_chance(table) + np.log(len(table) / pastes) >= np.log(NATURAL_OCCURRENCES)
    if len(table.schema.columns) == 1:
        natural &= sizes[groups] > pastes  # one column alone always explains its own values
    occurrence = np.where(natural, rank_within(groups) // pastes, 0)
    return np.unique(groups * len(groups) + occurrence, return_inverse=True)[1]


def _log_chance(table: Table) -> np.ndarray:
    total = np.zeros(len(table))
    for name in table.schema.names:
        _, positions, counts = np.unique(table.column(name), return_inverse=True, return_counts=True)
        total += np.log(counts / len(table))[positions]
    return total
