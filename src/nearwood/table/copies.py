"""Finding rows that repeat, and telling accidental copies from natural repeats."""

import math
from collections.abc import Callable

import numpy as np

from nearwood.runtime.threads import spans
from nearwood.table.schema import Schema

_CHUNK_CELLS = 1 << 16

# A row repeats naturally if its columns, drawn independently, would produce it at least this often.
NATURAL_OCCURRENCES = 0.5
# Below this many distinct rows, counts with a common factor may be chance.
_FEWEST_ROWS_TO_SHOW_PASTING = 12
# Counts show pasting if chance would give them less than exp(-this) of the time.
_SURPRISE = 5
# Pasting is looked for up to this many times, unless every count shows it.
_MOST_PARTIAL_PASTES = 5


def row_hashes(*blocks: np.ndarray) -> np.ndarray:
    """A uint64 for each row of the side-by-side blocks, which depends on the row's values alone."""
    width = sum(block.shape[1] for block in blocks)
    multipliers = np.random.default_rng(0).integers(1 << 63, size=width, dtype=np.uint64) * np.uint64(2) + 1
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


def copy_groups(groups: np.ndarray, schema: Schema, column_of: Callable[[str], np.ndarray]) -> np.ndarray:
    """A group number from 0 for each row, shared by a row and its accidental copies.

    Rows with the same values and label are copies when chance does not explain them. Rows that chance does explain
    stay apart, unless the counts show that the file was pasted several times: then they go that many together.
    `groups` say which rows are identical, labels included.
    """
    sizes = np.bincount(groups)
    if len(sizes) == len(groups):
        return groups
    pastes = _times_pasted(sizes)
    few_repeats = np.where(sizes <= _MOST_PARTIAL_PASTES, sizes, 0)[groups]
    natural = _log_chance(schema, column_of, few_repeats) + np.log(len(groups) / pastes) >= np.log(NATURAL_OCCURRENCES)
    if len(schema.columns) == 1:
        natural &= sizes[groups] > pastes  # one column alone always explains its own values
    last = np.maximum(sizes // pastes - 1, 0)[groups]  # rows left over join the last full set
    occurrence = np.where(natural, np.minimum(rank_within(groups) // pastes, last), 0)
    return np.unique(groups * len(groups) + occurrence, return_inverse=True)[1]


def _times_pasted(sizes: np.ndarray) -> int:
    """How often the file, or much of it, was pasted, from the count of each distinct row.

    Rows drawn independently, from any distribution, have counts that are a mixture of Poisson's. So at most one count
    in m is a multiple of m, and with f[m] rows seen m times, log(m! f[m]) is convex. Pasting breaks these rules.
    """
    if len(sizes) < _FEWEST_ROWS_TO_SHOW_PASTING:
        return 1
    if (factor := int(np.gcd.reduce(sizes))) > 1:
        return factor
    surprises, seen = {1: float(_SURPRISE)}, np.bincount(sizes, minlength=4) + 0.5
    for times in range(2, _MOST_PARTIAL_PASTES + 1):
        if (share := np.mean(sizes % times == 0)) > 1 / times:  # Chernoff's bound
            divergence = share * np.log(share * times) + (1 - share) * np.log((1 - share) / (1 - 1 / times))
            surprises[times] = len(sizes) * divergence
    excess_of_pairs = max(0, np.log(4 * seen[2] ** 2 / (6 * seen[1] * seen[3])))
    variance = 1 / seen[1] + 4 / seen[2] + 1 / seen[3]
    surprises[2] = max(surprises.get(2, 0), -np.log(math.erfc(min(excess_of_pairs / np.sqrt(2 * variance), 9)) / 2))
    return max(surprises, key=surprises.__getitem__)


def _log_chance(schema: Schema, column_of: Callable[[str], np.ndarray], few_repeats: np.ndarray) -> np.ndarray:
    """Each row's log probability if its columns were independent.

    A row's own repeats are discounted in finely measured columns, or they would make its values look likely.
    """
    total = np.zeros(len(few_repeats))
    for column in schema.columns:
        values, positions, counts = np.unique(column_of(column.name), return_inverse=True, return_counts=True)
        occurrences = counts[positions]
        if not column.is_categorical and len(values) >= _FEWEST_ROWS_TO_SHOW_PASTING:
            occurrences = occurrences - few_repeats + few_repeats * _crowding(values)[positions]
        total += np.log(occurrences / len(few_repeats))
    return total


def _crowding(values: np.ndarray) -> np.ndarray:
    """For ascending values: the smallest spacing, divided by each value's distance to its nearest. 1 on a full grid."""
    with np.errstate(over="ignore"):
        steps = np.diff(values, prepend=np.nan, append=np.nan)
    nearest = np.fmin(steps[:-1], steps[1:])
    return np.maximum(np.nan_to_num(np.nanmin(nearest) / nearest, nan=1), 1e-100)
