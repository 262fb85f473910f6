"""Growing a tree one depth at a time, over columns that are sorted once. Importing this module loads Numba."""

import math

import numpy as np

from nearwood.kernels.tree import arrays
from nearwood.kernels.tree.amounts import descend, round_amounts
from nearwood.kernels.tree.arrays import Branches, Growth, Packing, SplitRules, SplitWorkspace
from nearwood.kernels.tree.children import make_children, merge_candidates
from nearwood.kernels.tree.entries import follow_splits, make_sort_keys, pack_entries
from nearwood.kernels.tree.subsets import search_subsets
from nearwood.kernels.tree.thresholds import search_in_order
from nearwood.registry import CRITERIA
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, spans
from nearwood.table.amounts import Amounts
from nearwood.table.categories import MISSING
from nearwood.table.holdout import Examples
from nearwood.table.outline import Outline, quantile_places
from nearwood.tree.nodes import Tree
from nearwood.tree.settings import TreeSettings

_CELLS_WORTH_THREADS = 1 << 16
_WEIGHT_BITS = 52
_NO_CANDIDATE = np.array((np.inf, -1, 0, 0, False), arrays.CANDIDATE)


def grow(examples: Examples, weights: np.ndarray | None, settings: TreeSettings, threads: int) -> tuple[Tree, Outline]:
    """`weights` are positive, one for each row."""
    with Progress("Growing the tree", settings.max_depth) as progress:
        grower = _Grower(examples, weights, settings, threads)
        while grower.open_rows and grower.depth != settings.max_depth:
            grower.deepen()
            progress.advance()
    return grower.tree(), grower.outline


class _Grower:
    def __init__(self, examples: Examples, weights: np.ndarray | None, settings: TreeSettings, threads: int):
        table, (rows, width) = examples.table, examples.table.shape
        self.table, self.target, self.classes = table, examples.blank_target.unweighted, examples.target.slot_count
        self.values = np.array(examples.target.values) if isinstance(self.target, Amounts) else None
        self.threads = threads if rows * width >= _CELLS_WORTH_THREADS else 1
        self.packing = _packing(rows, self.classes)
        self.classes += self.values is not None  # the sum of a node's amounts follows its weight
        self.rules, self.weight_unit = _rules(rows, weights, settings)
        self.is_categorical = np.array([column.is_categorical for column in table.schema.columns])
        self.most_levels = min(rows, 1 + max(len(column.levels) for column in table.schema.columns))
        self.entries = np.empty((width, rows), np.int64)
        label_codes = np.array(examples.target.slots, np.int32)
        run_all(lambda column: self._sort(column, label_codes), range(width), self.threads)
        ranked = self.entries[:, quantile_places(rows)][~self.is_categorical] & self.packing.gap_rank
        self.outline = Outline.of(table, quantiles=np.take_along_axis(table.numbers.T, ranked, 1))

        # Each task is a range of columns, those of them that split in order, and those that split into sets.
        by_subset, columns = self.is_categorical & (not self.rules.equality), np.arange(width)
        shares = spans(width, math.ceil(width / (1 if self.threads == 1 else 2 * self.threads)))
        self.tasks = [(at, columns[at][~by_subset[at]], columns[at][by_subset[at]], self._workspace()) for at in shares]
        self.goes_left = np.empty(rows, bool)
        self.level_rows = [np.empty(0, np.int64)]

        self.growth = _empty_growth(min(2 * rows + 1, 1024), self.classes)
        totals = np.bincount(label_codes, None if weights is None else self.rules.weights, self.classes)
        self.growth.class_weights[0], self.growth.ends[0], self.growth.splittable[0] = totals, rows, True
        self.parents, self.frontier = (0, 0), (0, 1)
        self.depth, self.open_rows = 0, rows if np.count_nonzero(totals) > 1 else 0
        self.moments: list[np.ndarray] = []
        if self.values is not None:
            self.nodes = np.zeros(rows, np.int64)
            self._measure(self.values)

    def _measure(self, values: np.ndarray) -> None:
        """Put the numbers of each new node on its own grid, and note their mean and deviation."""
        growth, (first, end) = self.growth, self.frontier
        ends, totals = np.tile([np.inf, -np.inf], (end - first, 1)), np.zeros((end - first, 2), np.int64)
        descend(values, growth.lefts, self.goes_left, self.nodes, first, ends)
        (low, high), weights = ends.T, growth.class_weights[first:end, 0]
        centres, reaches = low + (high - low) / 2, np.ldexp(1.0, np.frexp((high - low) / 2)[1])
        units = np.ldexp(arrays.AMOUNT_UNITS, -np.frexp(weights)[1])
        round_amounts(self.rules, values, self.nodes, first, np.column_stack([centres, reaches, units]), totals)
        offsets, squares = totals.T / (units * weights)
        deviations = np.sqrt(np.maximum(squares - offsets**2, 0)) * reaches
        self.moments.append(np.column_stack([np.clip(centres + offsets * reaches, low, high), deviations]))
        sizes = growth.ends[first:end] - growth.starts[first:end]
        growth.class_weights[first:end, 1] = totals[:, 0]
        growth.splittable[first:end] = is_open = (low < high) & (sizes >= 2 * self.rules.least_rows)
        self.open_rows = int(sizes[is_open].sum())

    def _sort(self, at: int, labels: np.ndarray) -> None:
        column, entries = self.table.schema.columns[at], self.entries[at]
        values = np.array(self.table.column(column.name), np.float64)
        if column.is_categorical:
            values[values <= MISSING] = np.nan
        make_sort_keys(self.packing, values, entries)
        entries.sort()
        if not pack_entries(self.packing, values, labels, entries):
            entries[:] = np.argsort(values)
            pack_entries(self.packing, values, labels, entries)

    def _workspace(self) -> SplitWorkspace:
        left, right = np.empty((2, self.classes + 16), np.int64)[:, : self.classes]  # padded away from other threads
        starts, order = np.empty((2, self.most_levels + 1), np.int64)
        weights = np.empty((arrays.MOST_LEVELS_TRIED_EXHAUSTIVELY, self.classes), np.int64)
        spare, amounts = np.empty(len(self.table), np.int64), np.empty(len(weights), np.int64)
        return SplitWorkspace(left, right, spare, starts, order, np.empty(len(order)), weights, amounts)

    def deepen(self) -> None:
        first, end = self.frontier
        is_large = self.open_rows * len(self.entries) >= _CELLS_WORTH_THREADS
        best, *others = run_all(self._search, self.tasks, self.threads) if is_large else map(self._search, self.tasks)
        for other in others:
            merge_candidates(self.rules, self.growth, first, best, other)
        if (needed := end + 2 * (end - first)) > len(self.growth.starts):
            larger = _empty_growth(needed * 3 // 2, self.classes)
            for new, old in zip(larger, self.growth, strict=True):
                new[:end] = old[:end]
            self.growth = larger
        level_rows = np.empty(min(self.open_rows, (end - first) * self.most_levels), np.int64)
        count, listed, self.open_rows = make_children(
            self.rules,
            self.packing,
            self.entries,
            self.is_categorical,
            self.growth,
            first,
            best,
            self.goes_left,
            level_rows,
        )
        self.level_rows.append(level_rows[:listed].copy())
        self.parents, self.frontier, self.depth = self.frontier, (end, count), self.depth + 1
        if self.values is not None:
            self._measure(self.values)

    def _search(self, task: tuple[slice, np.ndarray, np.ndarray, SplitWorkspace]) -> np.ndarray:
        share, in_order, by_subset, workspace = task
        follow_splits(self.packing, self.entries[share], self.growth, self.parents, self.goes_left, workspace.spare)
        first, end = self.frontier
        best = np.empty(end - first, arrays.CANDIDATE)
        best[:] = _NO_CANDIDATE
        for search, columns in ((search_in_order, in_order), (search_subsets, by_subset)):
            if len(columns):
                search(self.rules, self.packing, self.entries, columns, self.growth, first, best, workspace)
        return best

    def tree(self) -> Tree:
        del self.entries, self.tasks
        growth, schema = Growth(*(array[: self.frontier[1]] for array in self.growth)), self.table.schema
        places = np.array([schema.places[name] for name in schema.names])[growth.columns]
        thresholds = np.zeros(len(places))
        numeric = np.flatnonzero((growth.lefts > 0) & ~self.is_categorical[growth.columns])
        thresholds[numeric] = _midpoints(*self.table.numbers[growth.edge_rows[numeric].T, places[numeric]])
        owners = np.repeat(np.arange(len(places)), growth.level_counts)
        levels = np.maximum(self.table.codes[np.concatenate(self.level_rows), places[owners]], MISSING)
        branches = Branches(
            growth.lefts.astype(np.int32),
            growth.columns.astype(np.int32),
            thresholds,
            growth.default_left.copy(),
            np.cumsum(growth.level_counts),
            levels[np.lexsort((levels, owners))],
        )
        sizes, totals = growth.ends - growth.starts, growth.class_weights
        if isinstance(self.target, Amounts):
            moments = np.concatenate(self.moments)
            return Tree.of_numbers(
                branches, sizes, totals[:, 0] * self.weight_unit, moments, self.target, self.rules.equality
            )
        if len(self.rules.weights):
            totals = _with_ties_restored(totals, sizes)
        return Tree(branches, sizes, totals * self.weight_unit, self.target, self.rules.equality)


def _with_ties_restored(totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each row's weight was rounded by up to half a unit, which must not choose between classes that weigh the same."""
    most = totals.max(axis=1, keepdims=True)
    return np.where(most - totals <= np.minimum(sizes[:, None] // 2, most >> 24), most, totals)


def _midpoints(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Infinite where only gaps lie above."""
    with np.errstate(over="ignore"):
        middle = (below + above) / 2
    middle = np.where(np.isinf(middle), below / 2 + above / 2, middle)
    return np.where(np.isnan(above), np.inf, np.where(middle < above, middle, below)) + 0.0


def _packing(rows: int, classes: int) -> Packing:
    row_bits, label_bits = rows.bit_length(), (classes - 1).bit_length()
    if 2 * row_bits + label_bits > 63:
        raise InputError(f"{rows:,} rows in {classes:,} classes are too many for a tree; fit a sample")
    return Packing(row_bits, row_bits + label_bits, (1 << row_bits) - 1)


def _rules(rows: int, weights: np.ndarray | None, settings: TreeSettings) -> tuple[SplitRules, float]:
    """The rules, and what one unit of their whole-number weights is worth."""
    unit, whole_weights, counts = 1.0, np.empty(0, np.int64), np.arange(rows + 1 if weights is None else 0)
    if weights is not None:
        unit = 2.0 ** max(math.frexp(weights.max())[1] + rows.bit_length() - _WEIGHT_BITS, -1074)
        whole_weights = np.maximum(np.rint(weights / unit), 1).astype(np.int64)
    if settings.criterion == "entropy":
        terms = (counts * np.log(np.maximum(counts, 1)) * (2.0**61 / (rows * math.log(rows + 1)))).astype(np.int64)
    else:
        terms = counts * counts
    total = rows if weights is None else int(whole_weights.sum())
    least_weight = max(1, math.ceil(settings.min_weight_fraction_leaf * total * (1 - 1e-15)))
    least_rows = int(min(settings.min_samples_leaf, rows))
    criterion, equality = CRITERIA.index(settings.criterion), settings.splits == "equality"
    amounts = np.empty(rows if criterion == arrays.SQUARED_ERROR else 0, np.int64)
    return SplitRules(criterion, equality, least_rows, least_weight, whole_weights, terms, amounts), unit


def _empty_growth(nodes: int, classes: int) -> Growth:
    starts, ends, lefts, columns, level_counts = np.zeros((5, nodes), np.int64)
    splittable, default_left = np.zeros((2, nodes), bool)
    edge_rows, class_weights = np.zeros((nodes, 2), np.int64), np.zeros((nodes, classes), np.int64)
    return Growth(starts, ends, splittable, lefts, columns, edge_rows, default_left, level_counts, class_weights)
