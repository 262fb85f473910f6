"""Turning one depth's best splits into the nodes of the next."""

import numpy as np

from nearwood.kernels.jit import kernel, step
from nearwood.kernels.tree.arrays import Frontier, Growth, Packing, SplitRules
from nearwood.kernels.tree.entries import label_of, rank_of, row_of
from nearwood.kernels.tree.impurity import tolerance, weight_of
from nearwood.kernels.tree.thresholds import propose


@kernel
def merge_candidates(
    rules: SplitRules, growth: Growth, frontier: Frontier, best: np.ndarray, other: np.ndarray
) -> None:
    for slot in range(len(best)):
        rows = growth.ends[frontier.first + slot] - growth.starts[frontier.first + slot]
        margin = tolerance(rules, rows, frontier.totals.shape[1])
        cut = other[slot].score, other[slot].first, other[slot].last
        propose(best, slot, margin, other[slot].column, cut, other[slot].gaps_left)


@step
def _open_node(rules: SplitRules, growth: Growth, node: int, totals: np.ndarray, start: int, end: int) -> int:
    """Returns the node's weight."""
    whole = classes = 0
    for weight in totals:
        whole, classes = whole + weight, classes + (weight > 0)
    growth.starts[node], growth.ends[node] = start, end
    growth.splittable[node] = classes > 1 and end - start >= 2 * rules.least_rows
    return whole


@kernel
def make_children(
    rules: SplitRules,
    packing: Packing,
    table: np.ndarray,
    is_categorical: np.ndarray,
    growth: Growth,
    first_node: int,
    best: np.ndarray,
    totals: np.ndarray,
    goes_left: np.ndarray,
    level_rows: np.ndarray,
) -> tuple[int, int, int]:
    """Returns the number of nodes now, of listed levels, and of rows in children that may split again.

    `totals` get the children's weights by class. `level_rows` gets one row of each level that goes against its
    node's default side.
    """
    child, listed, open_rows = first_node + len(best), 0, 0
    for slot in range(len(best)):
        node, column, first, last = first_node + slot, best[slot].column, best[slot].first, best[slot].last
        if column < 0:
            continue
        start, end = growth.starts[node], growth.ends[node]
        entries, lefts, place = table[column, start:end], 0, child - first_node - len(best)
        for at in range(len(entries)):
            entry = entries[at]
            is_left = first <= at < last or (best[slot].gaps_left and rank_of(packing, entry) == packing.gap_rank)
            goes_left[row_of(packing, entry)] = is_left
            totals[place + 1 - is_left, label_of(packing, entry)] += weight_of(rules, packing, entry)
            lefts += is_left
        left_weight = _open_node(rules, growth, child, totals[place], start, start + lefts)
        default_left = left_weight >= _open_node(rules, growth, child + 1, totals[place + 1], start + lefts, end)
        open_rows += growth.splittable[child] * lefts + growth.splittable[child + 1] * (end - start - lefts)

        if is_categorical[column]:
            for at in range(len(entries)):
                is_new_level = at == 0 or rank_of(packing, entries[at] ^ entries[at - 1]) != 0
                if is_new_level and goes_left[row_of(packing, entries[at])] != default_left:
                    level_rows[listed] = row_of(packing, entries[at])
                    listed += 1
                    growth.level_counts[node] += 1
        else:
            if rank_of(packing, entries[-1]) == packing.gap_rank:
                default_left = best[slot].gaps_left
            growth.edge_rows[node, 0] = row_of(packing, entries[last - 1])
            growth.edge_rows[node, 1] = row_of(packing, entries[last - 1 if rules.equality else last])
        growth.lefts[node], growth.columns[node], growth.default_left[node] = child, column, default_left
        child += 2
    return child, listed, open_rows
