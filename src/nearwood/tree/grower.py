"""Growing a tree one depth at a time, over columns that are sorted once. Importing this module loads Numba."""

import math

import numpy as np

from nearwood.kernels.tree import arrays
from nearwood.kernels.tree.arrays import Branches, Frontier, Growth, Packing, SplitRules, SplitWorkspace
from nearwood.kernels.tree.children import make_children, merge_candidates
from nearwood.kernels.tree.entries import make_sort_keys, pack_entries
from nearwood.kernels.tree.rounding import descend, round_amounts
from nearwood.kernels.tree.subsets import search_subsets
from nearwood.kernels.tree.thresholds import search_in_order
from nearwood.registry import CRITERIA
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, spans
from nearwood.table.amounts import Amounts
from nearwood.table.categories import MISSING
from nearwood.table.holdout import Examples
from nearwood.table.sketch import Sketch, quantile_places
from nearwood.tree.nodes import ClassTotals, Tree
from nearwood.tree.pruning import best_first_turns
from nearwood.tree.settings import TreeSettings

_CELLS_WORTH_THREADS = 1 << 16
_CELLS_WORTH_PACKING = 256
_WEIGHT_BITS = 52
_MANY_LEVELS = arrays.MOST_LEVELS_TRIED_EXHAUSTIVELY
# The best division of m levels that say nothing has a chi-square near 2m / pi, and loses as much again on new rows.
_CHI_SQUARE_PER_LEVEL = 4 / math.pi
_NO_CHARGES = np.empty(0)
_NO_CANDIDATE = np.array((np.inf, -1, 0, 0, False), arrays.CANDIDATE)


def grow(examples: Examples, weights: np.ndarray | None, settings: TreeSettings, threads: int) -> tuple[Tree, Sketch]:
    """`weights` are positive, one for each row."""
    with Progress("Growing the tree", settings.max_depth) as progress:
        grower = _Grower(examples, weights, settings, threads)
        while grower.open_rows and grower.depth != settings.max_depth:
            grower.deepen()
            progress.advance()
    tree = grower.tree()
    return tree if settings.max_leaf_nodes is None else tree.cut_to(settings.max_leaf_nodes), grower.sketch


class _Grower:
    def __init__(self, examples: Examples, weights: np.ndarray | None, settings: TreeSettings, threads: int):
        table, (rows, width) = examples.table, examples.table.shape
        self.table, self.target, self.classes = table, examples.blank_target.unweighted, examples.target.slot_count
        self.values = np.array(examples.target.values) if isinstance(self.target, Amounts) else None
        self.threads = threads if rows * width >= _CELLS_WORTH_THREADS else 1
        self.packing = _packing(rows, self.classes)
        self.classes += self.values is not None  # the sum of a node's amounts follows its weight
        self.rules, self.weight_unit = _rules(rows, weights, settings)
        self.unevenness = 1.0 if weights is None or not table.schema.categorical else _unevenness(weights)
        self.settings, columns = settings, table.schema.columns
        # An ordered category is split as the numbers of its ranks would be.
        self.is_ordered = np.array([bool(column.ranks) and not self.rules.equality for column in columns])
        self.is_numeric = np.array([not column.is_categorical for column in columns])
        self.is_categorical = ~(self.is_numeric | self.is_ordered)
        levels = [len(column.levels) for column in columns]
        self.has_many_levels = self.is_categorical & [count > _MANY_LEVELS for count in levels]
        self.is_priced = settings.max_leaf_nodes is not None or bool(np.count_nonzero(self.has_many_levels))
        self.most_levels = min(rows, 1 + max(levels))
        self.entries = np.empty((width, rows), np.int64)
        label_codes = np.array(examples.target.slots, np.int32)
        run_all(lambda column: self._sort(column, label_codes), range(width), self.threads)
        self.sketch = self._sketch()

        # Each task has some of the columns: those that split in order, and those that split into sets.
        by_subset, every = self.is_categorical & (not self.rules.equality), np.arange(width)
        shares = spans(width, math.ceil(width / (1 if self.threads == 1 else 2 * self.threads)))
        self.tasks = [(every[at][~by_subset[at]], every[at][by_subset[at]], self._workspace()) for at in shares]
        self.goes_left, self.spare = np.empty(rows, bool), self.tasks[0][-1].spare
        self.level_rows = [np.empty(0, np.int64)]

        self.growth = _empty_growth(min(2 * rows + 1, 1024))
        totals = np.bincount(label_codes, None if weights is None else self.rules.weights, self.classes)
        self.totals, self.growth.ends[0], self.growth.splittable[0] = totals.astype(np.int64)[None], rows, True
        self.parents, self.frontier = (0, 0), (0, 1)
        self.depth, self.open_rows = 0, rows if np.count_nonzero(totals) > 1 else 0
        self.moments: list[np.ndarray] = []
        self.stored: list[ClassTotals] = []
        self.recent: list[np.ndarray] = []  # the totals of the depths that are not stored yet
        self.gains = np.empty(0)
        self.nodes = np.zeros(0 if self.values is None else rows, np.int64)
        self._take_stock()

    def _sketch(self) -> Sketch:
        table, packing = self.table, self.packing
        (numeric,) = self.is_numeric.nonzero()
        ranked = self.entries[numeric[:, None], quantile_places(len(table))] & ((1 << packing.label_shift) - 1)
        filled = [self.entries[at].searchsorted(packing.gap_rank << packing.rank_shift) for at in numeric]
        return Sketch.of_ranked(table, table.numbers[ranked, np.arange(len(ranked))[:, None]], filled)

    def _take_stock(self) -> None:
        """Record the new frontier's totals, and for numbers its moments."""
        if self.values is not None:
            self._measure(self.values)
        self.recent.append(self.totals)
        if self.is_priced or self.totals.size > _CELLS_WORTH_PACKING:
            self._pack_totals()

    def _pack_totals(self) -> None:
        dense = np.concatenate(self.recent) if len(self.recent) > 1 else self.recent[0]
        self.stored.append(ClassTotals.of(dense[:, : self.target.slot_count], self.frontier[1] - len(dense)))
        self.recent = []

    def _prices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each node of the frontier, in its weight times its impurity: what a score of 0 gains, what a unit of
        score costs, and what a split by chance gains for each unit of chi-square."""
        (first, end), rules, totals = self.frontier, self.rules, self.stored[-1]
        weights, rows = totals.by_node(np.add) * 1.0, self.growth.ends[first:end] - self.growth.starts[first:end]
        if rules.criterion == arrays.SQUARED_ERROR:
            return 0 * weights, self.grid_steps**2 / weights, self.moments[-1][:, 1] ** 2 * weights / rows
        if rules.criterion == arrays.ERROR:
            return 0 * weights, np.ones(len(rows)), 0 * weights
        impurities = totals._replace(cells=totals.cells - first * totals.classes).impurities(self.settings.criterion)
        is_weighted = len(rules.weights) > 0
        if rules.criterion == arrays.GINI:
            freedom = np.maximum(totals.by_node(np.add, np.ones(len(totals.cells))) - 1, 1)
            units = weights / arrays.WEIGHTED_UNITS if is_weighted else np.ones(len(rows))
            return weights * (impurities - 1), units, impurities / freedom * weights / rows
        units = weights / arrays.WEIGHTED_UNITS if is_weighted else np.full(len(rows), 1 / _term_units(len(self.table)))
        return weights * impurities * math.log(2), units, weights / rows / 2

    def _measure(self, values: np.ndarray) -> None:
        """Put the numbers of each new node on its own grid, and note their mean and deviation."""
        growth, (first, end) = self.growth, self.frontier
        ends, totals = np.tile([np.inf, -np.inf], (end - first, 1)), np.zeros((end - first, 2), np.int64)
        descend(values, growth.lefts, self.goes_left, self.nodes, first, ends)
        (low, high), weights = ends.T, self.totals[:, 0]
        centres, reaches = low + (high - low) / 2, np.ldexp(1.0, np.frexp((high - low) / 2)[1])
        units = np.ldexp(arrays.AMOUNT_UNITS, -np.frexp(weights)[1])
        round_amounts(self.rules, values, self.nodes, first, np.column_stack([centres, reaches, units]), totals)
        offsets, squares = totals.T / (units * weights)
        deviations = np.sqrt(np.maximum(squares - offsets**2, 0)) * reaches
        self.moments.append(np.column_stack([np.clip(centres + offsets * reaches, low, high), deviations]))
        sizes = growth.ends[first:end] - growth.starts[first:end]
        self.totals[:, 1], self.grid_steps = totals[:, 0], reaches / units
        growth.splittable[first:end] = is_open = (low < high) & (sizes >= 2 * self.rules.least_rows)
        self.open_rows = int(sizes[is_open].sum())

    def _sort(self, at: int, labels: np.ndarray) -> None:
        values, entries = self._values(at), self.entries[at]
        make_sort_keys(self.packing, values, labels, entries)
        entries.sort()
        if not pack_entries(self.packing, values, entries):
            order = np.argsort(values)
            entries[:] = labels[order].astype(np.int64) << self.packing.label_shift | order
            pack_entries(self.packing, values, entries)

    def _values(self, at: int) -> np.ndarray:
        """A column's numbers, codes or ranks, with NaN for a gap."""
        cells = self.table.column((column := self.table.schema.columns[at]).name)
        if not column.is_categorical:
            return np.array(cells)
        by_code = column.ranks if self.is_ordered[at] else np.arange(len(column.levels))
        return np.append(by_code, [np.nan, np.nan])[cells]

    def _workspace(self) -> SplitWorkspace:
        left, right = np.empty((2, self.classes + 16), np.int64)[:, : self.classes]  # padded away from other threads
        starts, order = np.empty((2, self.most_levels + 1), np.int64)
        weights = np.empty((arrays.MOST_LEVELS_TRIED_EXHAUSTIVELY, self.classes), np.int64)
        spare, amounts = np.empty(len(self.table), np.int64), np.empty(len(weights), np.int64)
        return SplitWorkspace(left, right, spare, starts, order, np.empty(len(order)), weights, amounts)

    def deepen(self) -> None:
        (first, end), budget = self.frontier, self.settings.max_leaf_nodes
        charges = _NO_CHARGES
        if self.is_priced:
            bases, units, chances = self._prices()
            charges = np.divide(
                _CHI_SQUARE_PER_LEVEL * self.unevenness * chances, units, out=np.zeros(end - first), where=units > 0
            )
        self.open = Frontier(first, self.totals, charges, self.parents[0], self.goes_left)
        is_large = self.open_rows * len(self.entries) >= _CELLS_WORTH_THREADS
        best, *others = run_all(self._search, self.tasks, self.threads) if is_large else map(self._search, self.tasks)
        for other in others:
            merge_candidates(self.rules, self.growth, self.open, best, other)
        if (needed := end + 2 * (end - first)) > len(self.growth.starts):
            larger = _empty_growth(needed * 3 // 2)
            for new, old in zip(larger, self.growth, strict=True):
                new[:end] = old[:end]
            self.growth = larger
        totals = np.zeros((2 * (end - first), self.classes), np.int64)
        count, listed, self.open_rows = make_children(
            self.rules,
            self.packing,
            self.entries,
            self.is_categorical,
            self.growth,
            first,
            best,
            totals,
            self.goes_left,
            self.spare,
        )
        if listed:
            self.level_rows.append(self.spare[:listed].copy())
        self.totals = totals[: count - end]
        self.parents, self.frontier, self.depth = self.frontier, (end, count), self.depth + 1
        self._take_stock()
        if budget is not None:
            self.gains = np.append(self.gains, bases - np.where(best["column"] < 0, 0, best["score"]) * units)
            self._close_the_unaffordable(budget)

    def _turns(self, budget: int) -> np.ndarray:
        nodes = self.frontier[1]
        return best_first_turns(self.growth.lefts[:nodes], np.pad(self.gains, (0, nodes - len(self.gains))), budget - 1)

    def _close_the_unaffordable(self, budget: int) -> None:
        (first, end), growth = self.frontier, self.growth
        if end >= 2 * budget - 1:
            parents = np.flatnonzero(growth.lefts[slice(*self.parents)]) + self.parents[0]
            growth.splittable[first:end] &= np.repeat(self._turns(budget)[parents] < budget - 2, 2)
            self.open_rows = int((growth.ends - growth.starts)[first:end][growth.splittable[first:end]].sum())

    def _search(self, task: tuple[np.ndarray, np.ndarray, SplitWorkspace]) -> np.ndarray:
        (in_order, by_subset, workspace), (first, end) = task, self.frontier
        best = _NO_CANDIDATE.repeat(end - first)
        shared = self.rules, self.packing, self.entries
        if len(in_order):
            search_in_order(*shared, in_order, self.growth, self.open, best, workspace)
        if len(by_subset):
            search_subsets(*shared, by_subset, self.growth, self.open, self.has_many_levels, best, workspace)
        return best

    def tree(self) -> Tree:
        del self.entries, self.tasks, self.spare
        if self.recent:
            self._pack_totals()
        growth = Growth(*(array[: self.frontier[1]] for array in self.growth))
        sizes, totals = growth.ends - growth.starts, ClassTotals.joined(self.stored)
        budget = self.settings.max_leaf_nodes
        weights = _with_ties_restored(totals, sizes) if len(self.rules.weights) else totals.weights
        return Tree(
            self._branches(growth),
            sizes,
            totals._replace(weights=weights * self.weight_unit),
            self.target,
            self.rules.equality,
            np.concatenate(self.moments) if self.moments else None,
            turns=None if budget is None else self._turns(budget),
        )

    def _branches(self, growth: Growth) -> Branches:
        schema, thresholds = self.table.schema, np.zeros(len(growth.lefts))
        places = np.array([schema.places[name] for name in schema.names])[growth.columns]
        (numeric,) = ((growth.lefts > 0) & self.is_numeric[growth.columns]).nonzero()
        thresholds[numeric] = _midpoints(*self.table.numbers[growth.edge_rows[numeric].T, places[numeric]])
        listed = (
            self._listed_levels(growth, places)
            if schema.categorical
            else (growth.level_counts.copy(), np.empty(0, np.int32))
        )
        lefts, columns = growth.lefts.astype(np.int32), growth.columns.astype(np.int32)
        return Branches(lefts, columns, thresholds, growth.default_left.copy(), *listed)

    def _listed_levels(self, growth: Growth, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `level_ends` and `levels` of `Branches`."""
        schema, owners = self.table.schema, [np.repeat(np.arange(len(places)), growth.level_counts)]
        levels = [np.maximum(self.table.codes[np.concatenate(self.level_rows), places[owners[0]]], MISSING)]
        for at in np.flatnonzero(self.is_ordered).tolist():
            nodes = np.flatnonzero((growth.lefts > 0) & (growth.columns == at))
            goes_left = schema.columns[at].ranks <= _midpoints(*self._values(at)[growth.edge_rows[nodes].T])[:, None]
            splits, codes = np.nonzero(goes_left != growth.default_left[nodes, None])
            owners.append(nodes[splits])
            levels.append(codes.astype(np.int32))
        owner, level = np.concatenate(owners), np.concatenate(levels)
        return np.cumsum(np.bincount(owner, minlength=len(places))), level[np.lexsort((level, owner))]


def _unevenness(weights: np.ndarray) -> float:
    """How much larger they make chance gains. The sums are of sorted weights, so that row order changes no bit."""
    ordered = np.sort(weights) / weights.max()
    return float(np.mean(ordered**2) / np.mean(ordered) ** 2)


def _with_ties_restored(totals: ClassTotals, sizes: np.ndarray) -> np.ndarray:
    """Each row's weight was rounded by up to half a unit, which must not choose between classes that weigh the same."""
    most = totals.by_node(np.maximum)[nodes := totals.nodes]
    return np.where(most - totals.weights <= np.minimum(sizes[nodes] // 2, most >> 24), most, totals.weights)


def _midpoints(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Infinite where only gaps lie above."""
    with np.errstate(over="ignore"):
        middle = (below + above) / 2
    if np.count_nonzero(is_vast := np.isinf(middle)):
        middle[is_vast] = (below / 2 + above / 2)[is_vast]
    np.copyto(middle, below, where=middle >= above)
    return np.fmin(middle, np.inf) + 0.0


def _packing(rows: int, classes: int) -> Packing:
    row_bits, label_bits = rows.bit_length(), (classes - 1).bit_length()
    if 2 * row_bits + label_bits > 63:
        raise InputError(f"{rows:,} rows in {classes:,} classes are too many for a tree; fit a sample")
    return Packing(row_bits, row_bits + label_bits, (1 << row_bits) - 1)


def _term_units(rows: int) -> float:
    return 2.0**61 / (rows * math.log(rows + 1))


def _rules(rows: int, weights: np.ndarray | None, settings: TreeSettings) -> tuple[SplitRules, float]:
    """The rules, and what one unit of their whole-number weights is worth."""
    unit, whole_weights, counts = 1.0, np.empty(0, np.int64), np.arange(rows + 1 if weights is None else 0)
    if weights is not None:
        unit = 2.0 ** max(math.frexp(weights.max())[1] + rows.bit_length() - _WEIGHT_BITS, -1074)
        whole_weights = np.maximum(np.rint(weights / unit), 1).astype(np.int64)
    if settings.criterion == "entropy":
        terms = (counts * np.log(np.maximum(counts, 1)) * _term_units(rows)).astype(np.int64)
    else:
        terms = counts * counts
    total = rows if weights is None else int(whole_weights.sum())
    least_weight = max(1, math.ceil(settings.min_weight_fraction_leaf * total * (1 - 1e-15)))
    least_rows = int(min(settings.min_samples_leaf, rows))
    criterion, equality = CRITERIA.index(settings.criterion), settings.splits == "equality"
    amounts = np.empty(rows if criterion == arrays.SQUARED_ERROR else 0, np.int64)
    return SplitRules(criterion, equality, least_rows, least_weight, whole_weights, terms, amounts), unit


def _empty_growth(nodes: int) -> Growth:
    starts, ends, lefts, columns, level_counts = np.zeros((5, nodes), np.int64)
    splittable, default_left = np.zeros((2, nodes), bool)
    return Growth(starts, ends, splittable, lefts, columns, np.zeros((nodes, 2), np.int64), default_left, level_counts)
