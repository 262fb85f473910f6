"""The best set of a category's levels. A level's entries are one run, and the chosen runs are moved to the front."""

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.tree.arrays import (
    MOST_LEVELS_TRIED_EXHAUSTIVELY,
    SQUARED_ERROR,
    Frontier,
    Growth,
    Packing,
    SplitRules,
    SplitWorkspace,
)
from nearwood.kernels.tree.entries import follow_splits, label_of, rank_of
from nearwood.kernels.tree.impurity import all_on_the_right, amount_of, moved_left, score, tolerance, weight_of
from nearwood.kernels.tree.thresholds import best_cut, propose

MOST_CLASSES_TO_ORDER_BY = 8


@step
def _sort_by_key(order: np.ndarray, keys: np.ndarray) -> None:
    """Shell's sort, since kernels cannot allocate. Equal keys go by position."""
    stride = len(order)
    while stride > 1:
        stride = max(1, stride * 5 // 11)
        for at in range(stride, len(order)):
            item = order[at]
            while at >= stride and (keys[order[at - stride]], order[at - stride]) > (keys[item], item):
                order[at] = order[at - stride]
                at -= stride
            order[at] = item


@step
def _find_runs(packing: Packing, entries: np.ndarray, starts: np.ndarray) -> int:
    runs = 0
    for at in range(len(entries)):
        starts[runs] = at
        runs += at == 0 or rank_of(packing, entries[at] ^ entries[at - 1]) != 0
    starts[runs] = len(entries)
    return runs


@step
def _arrange(entries: np.ndarray, runs: int, workspace: SplitWorkspace) -> None:
    """Copy the entries to the spare buffer, with their runs in order of key."""
    order, filled = workspace.run_order[:runs], 0
    for run in range(runs):
        order[run] = run
    _sort_by_key(order, workspace.run_keys)
    for run in order:
        for entry in entries[workspace.run_starts[run] : workspace.run_starts[run + 1]]:
            workspace.spare[filled] = entry
            filled += 1


@step
def _key_by_share(
    rules: SplitRules, packing: Packing, entries: np.ndarray, runs: int, label: int, workspace: SplitWorkspace
) -> None:
    for run in range(runs):
        part = whole = 0
        for entry in entries[workspace.run_starts[run] : workspace.run_starts[run + 1]]:
            weight = weight_of(rules, packing, entry)
            own = weight * (signed(label_of(packing, entry)) == label)
            part += -amount_of(rules, packing, entry) if rules.criterion == SQUARED_ERROR else own
            whole += weight
        workspace.run_keys[run] = -part / whole


@step
def _key_by_best_subset(
    rules: SplitRules, packing: Packing, entries: np.ndarray, runs: int, totals: np.ndarray, workspace: SplitWorkspace
) -> None:
    """Key 0 for the runs of the best subset and 1 for the rest. A Gray code moves one run at each trial."""
    weights, starts = workspace.run_weights, workspace.run_starts
    for run in range(runs):
        workspace.run_amounts[run] = 0
        for label in range(len(totals)):
            weights[run, label] = 0
        for entry in entries[starts[run] : starts[run + 1]]:
            weights[run, label_of(packing, entry)] += weight_of(rules, packing, entry)
            workspace.run_amounts[run] += amount_of(rules, packing, entry)
    sides = all_on_the_right(rules, packing, entries, totals, workspace)
    best, best_subset, subset, margin = np.inf, 0, 0, tolerance(rules, len(entries), len(totals))
    for trial in range(1, 1 << (runs - 1)):
        run = 0
        while not trial >> run & 1:
            run += 1
        subset ^= 1 << run
        sign = 1 if subset >> run & 1 else -1
        rows, amount = starts[run + 1] - starts[run], sign * workspace.run_amounts[run]
        for label in range(len(totals)):
            if weights[run, label]:
                sides = moved_left(
                    rules, sides, workspace, unsigned(label), sign * rows, sign * weights[run, label], amount
                )
                rows = 0
        found = score(rules, sides, workspace)
        if found < best - margin:
            best, best_subset = found, subset
    for run in range(runs):
        workspace.run_keys[run] = 1 - (best_subset >> run & 1)


@step
def _next_heaviest(totals: np.ndarray, after: int) -> int:
    """Classes by falling weight, then by position. -1 comes before the first and after the last."""
    found = -1
    for label in range(len(totals)):
        is_later = after < 0 or (-totals[label], label) > (-totals[after], after)
        if is_later and totals[label] > (totals[found] if found >= 0 else 0):
            found = label
    return found


@kernel
def search_subsets(
    rules: SplitRules,
    packing: Packing,
    table: np.ndarray,
    columns: np.ndarray,
    growth: Growth,
    frontier: Frontier,
    has_many_levels: np.ndarray,
    best: np.ndarray,
    workspace: SplitWorkspace,
) -> None:
    """With two classes the best subset is a prefix of the levels ordered by one class's share (Breiman, 1984).
    So it is with numbers, ordered by their mean.

    With more classes or a least leaf size, few levels are tried exhaustively; many are ordered by each heavy class.
    """
    for column in columns:
        follow_splits(packing, table[column], growth, frontier, workspace.spare)
        for slot in range(len(best)):
            node = frontier.first + slot
            entries, totals = table[column, growth.starts[node] : growth.ends[node]], frontier.totals[slot]
            if not growth.splittable[node] or rank_of(packing, entries[0] ^ entries[-1]) == 0:
                continue
            classes = 0
            for weight in totals:
                classes += weight > 0
            classes = 2 if rules.criterion == SQUARED_ERROR else classes
            runs, margin = (
                _find_runs(packing, entries, workspace.run_starts),
                tolerance(rules, len(entries), len(totals)),
            )
            is_ordered = classes == 2 and rules.least_rows == 1 and rules.least_weight <= 1
            is_exhaustive = runs <= MOST_LEVELS_TRIED_EXHAUSTIVELY and not is_ordered
            best_score, label = np.inf, -1
            for _ in range(1 if is_exhaustive or classes == 2 else min(classes, MOST_CLASSES_TO_ORDER_BY)):
                if is_exhaustive:
                    _key_by_best_subset(rules, packing, entries, runs, totals, workspace)
                else:
                    label = _next_heaviest(totals, label)
                    _key_by_share(rules, packing, entries, runs, label, workspace)
                _arrange(entries, runs, workspace)
                arranged = workspace.spare[: len(entries)]
                cut = best_cut(rules, packing, arranged, totals, signed(0), np.inf, workspace)
                if cut[0] < best_score - margin:
                    best_score = cut[0]
                    for at in range(len(entries)):
                        entries[at] = arranged[at]
                    _find_runs(packing, entries, workspace.run_starts)
                    charge = frontier.charges[slot] * (runs - 2) if has_many_levels[column] else 0.0
                    propose(best, slot, margin, column, (cut[0] + charge, cut[1], cut[2]), False)
