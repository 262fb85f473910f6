"""The best threshold, or the best single value, of a column in order."""

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.tree.arrays import ENTROPY, SQUARED_ERROR, Frontier, Growth, Packing, SplitRules, SplitWorkspace
from nearwood.kernels.tree.entries import follow_splits, rank_of
from nearwood.kernels.tree.impurity import all_on_the_right, least_entropy, moved_left, score, tolerance, with_entry

_RUN = 32  # rows that one bound can rule out


@step
def count_present(packing: Packing, entries: np.ndarray) -> int:
    present = len(entries)
    while present and rank_of(packing, entries[present - 1]) == packing.gap_rank:
        present -= 1
    return present


@step
def best_cut(
    rules: SplitRules,
    packing: Packing,
    entries: np.ndarray,
    totals: np.ndarray,
    gaps: int,
    rival: float,
    workspace: SplitWorkspace,
) -> tuple[float, int, int]:
    """The first best (score, first, last) for entries[first:last] going left along with the final `gaps` entries.

    Cuts that are surely worse than a `rival` score may be passed over.
    """
    sides = all_on_the_right(rules, packing, entries, totals, workspace)
    margin, end, sign = tolerance(rules, len(entries), len(totals)), len(entries) - gaps, signed(1)
    for entry in entries[end:]:
        sides = with_entry(rules, packing, sides, workspace, entry, sign)
    best, best_first, best_last, first = np.inf, 0, 0, 0
    can_skip = rules.criterion == ENTROPY and len(totals) == 2 and not (rules.equality or len(rules.weights))
    at, stop = -1, end if rules.equality else end - 1
    while (at := at + 1) < stop:
        if can_skip and not at & (_RUN - 1) and at + _RUN <= stop:
            ones = 0
            for place in range(unsigned(at), unsigned(at + _RUN)):
                ones += entries[place] & 1 << packing.label_shift
            ones >>= packing.label_shift
            if least_entropy(rules, workspace, _RUN - ones, ones) > min(best, rival) + 4 * margin:
                for label in range(2):
                    rows = ones if label else _RUN - ones
                    sides = moved_left(rules, sides, workspace, unsigned(label), rows, rows, signed(0))
                at += _RUN - 1
                continue
        entry = entries[unsigned(at)]
        sides = with_entry(rules, packing, sides, workspace, entry, sign)
        if at + 1 < end and rank_of(packing, entries[unsigned(at + 1)] ^ entry) == 0:
            continue
        found = score(rules, sides, workspace)
        if found < best - margin and not (rules.equality and rank_of(packing, entry) == packing.gap_rank):
            best, best_first, best_last = found, first, at + 1
        if rules.equality:
            for entry in entries[first : at + 1]:
                sides = with_entry(rules, packing, sides, workspace, entry, -sign)
            first = at + 1
    return best, best_first, best_last


@step
def propose(
    best: np.ndarray, slot: int, margin: float, column: int, cut: tuple[float, int, int], gaps_left: bool
) -> None:
    """Equal splits go to the first column, then to the lowest threshold."""
    found, first, last = cut
    earlier = column < best[slot].column or (column == best[slot].column and last < best[slot].last)
    if found < best[slot].score + (margin if earlier else -margin):
        best[slot].score, best[slot].column, best[slot].gaps_left = found, column, gaps_left
        best[slot].first, best[slot].last = first, last


@kernel
def search_in_order(
    rules: SplitRules,
    packing: Packing,
    table: np.ndarray,
    columns: np.ndarray,
    growth: Growth,
    frontier: Frontier,
    best: np.ndarray,
    workspace: SplitWorkspace,
) -> None:
    # The same rules as constants, so that the compiler strips every other case from two more copies of the loop.
    is_usual = not rules.equality and not len(rules.weights)
    rest = rules.least_rows, rules.least_weight, rules.weights[:0], rules.terms, rules.amounts
    by_entropy, by_squares = (
        SplitRules(signed(ENTROPY), bool(0), *rest),
        SplitRules(signed(SQUARED_ERROR), bool(0), *rest),
    )
    for column in columns:
        follow_splits(packing, table[column], growth, frontier, workspace.spare)
        for slot in range(len(best)):
            node = frontier.first + slot
            entries, totals = table[column, growth.starts[node] : growth.ends[node]], frontier.totals[slot]
            if not growth.splittable[node] or rank_of(packing, entries[0] ^ entries[-1]) == 0:
                continue
            margin, gaps = tolerance(rules, len(entries), len(totals)), len(entries) - count_present(packing, entries)
            for gaps_left in range(2 if gaps else 1):
                if is_usual and rules.criterion == ENTROPY:
                    cut = best_cut(by_entropy, packing, entries, totals, gaps * gaps_left, best[slot].score, workspace)
                elif is_usual and rules.criterion == SQUARED_ERROR:
                    cut = best_cut(by_squares, packing, entries, totals, gaps * gaps_left, best[slot].score, workspace)
                else:
                    cut = best_cut(rules, packing, entries, totals, gaps * gaps_left, best[slot].score, workspace)
                propose(best, slot, margin, column, cut, gaps_left == 1)
