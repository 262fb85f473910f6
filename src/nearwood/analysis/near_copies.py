"""Rows that lie far closer to one another than the table's density explains."""

from collections.abc import Iterator

import numpy as np

from nearwood.neighbors.similarity import Nearby
from nearwood.table.table import Table

MOST_NEAR_COPIES = 8
# A near-copy is at most this share as far as the next row, and density alone would put it so near this seldom.
_RATIO, _CHANCE = 0.6, 0.01
_FINE_VALUES = 10


def column_subsets(table: Table) -> Iterator[Table]:
    """All the columns, and then the finely measured ones alone, since copies may differ in a batch or a visit."""
    yield table
    first = table[: 1 << 14]
    fine = [
        c.name
        for c in table.schema.numeric
        if c.kind == "number" and len(np.unique(first.column(c.name))) >= _FINE_VALUES
    ]
    if 1 < len(fine) < table.shape[1]:
        yield table.select(fine)


def near_copies_of(table: Table, rows: np.ndarray, threads: int) -> tuple[Nearby, np.ndarray]:
    """The rows' nearest others, and how many of those are each one's near-copies."""
    nearby = Nearby.of(table, rows, 2 * MOST_NEAR_COPIES, threads)
    return nearby, count_near_copies(table, nearby)


def count_near_copies(table: Table, nearby: Nearby, chance: float = _CHANCE) -> np.ndarray:
    """How many of each row's nearest others are near-copies. `chance` is the rate of false alarms for a row."""
    (rows, distances, others), most = nearby, MOST_NEAR_COPIES
    counts = np.zeros(len(rows), np.intp)
    if distances.shape[1] < 2 * most or not (are_apart := distances[:, most - 1] > 0).any():
        return counts
    # In d dimensions, twice as many rows lie within 2 ** (1 / d) times the distance.
    doubling = np.median(np.log2(distances[are_apart, -1] / distances[are_apart, most - 1]))
    is_gap = distances[:, :most] < min(_RATIO, chance**doubling) * distances[:, 1 : most + 1]
    at = np.flatnonzero(is_gap.any(axis=1))
    at = at[_log_chances(table, rows[at], others[at, 0]) + np.log(len(table)) < np.log(chance)]
    counts[at] = most - is_gap[at, ::-1].argmax(axis=1)
    return counts


def links_of(nearby: Nearby, counts: np.ndarray) -> np.ndarray:
    """The edges of a graph, 2 by n: each column is a row and a near-copy of it."""
    at, places = np.nonzero(np.arange(nearby.others.shape[1]) < counts[:, None])
    return np.array([nearby.rows[at], nearby.others[at, places]])


def near_copy_links(table: Table, rows: np.ndarray, threads: int) -> np.ndarray:
    return np.hstack([links_of(*near_copies_of(view, rows, threads)) for view in column_subsets(table)])


def linked_groups(links: np.ndarray, rows: int, *groups: np.ndarray) -> np.ndarray:
    """Each row's connected component, numbered from 0. Rows are joined by a link or by sharing one of the `groups`."""
    from scipy.sparse import coo_array, csgraph

    for own in groups:
        links = np.hstack([links, [np.arange(rows), np.unique(own, return_index=True)[1][own]]])
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (rows, rows))
    return csgraph.connected_components(graph, directed=False)[1].astype(np.int64)


def _log_chances(table: Table, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The log probability that a row of independent cells is as near to each row, in every column, as its other is.

    It keeps rows that are equal only in a few coarse columns from counting as copies.
    """
    total = np.zeros(len(rows))
    for column in table.schema.columns if len(rows) else ():
        cells = np.nan_to_num(table.column(column.name), nan=-np.finfo(np.float64).max / 4)
        ordered, own, other = np.sort(cells), cells[rows], cells[others]
        reach = np.where(own == other, 0, np.inf) if column.is_categorical else np.abs(own - other)
        within = ordered.searchsorted(own + reach, "right") - ordered.searchsorted(own - reach)
        total += np.log(np.maximum(within - 1, 1) / len(cells))
    return total
