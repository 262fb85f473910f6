"""The decision-tree model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from nearwood.kernels.tree.arrays import Branches
from nearwood.model import LossPath, Model, Scored, State, Sweep, checked_array, optional_array, pooled_path
from nearwood.ranges import HeldOutRows, Ranges
from nearwood.registry import CRITERIA, DEPTH, LEAVES, TREE
from nearwood.runtime.errors import InputError, counted, require_choice
from nearwood.runtime.threads import thread_count
from nearwood.table.amounts import LARGEST_AMOUNT, Amounts
from nearwood.table.categories import MISSING
from nearwood.table.holdout import FOLDS, Examples, Split
from nearwood.table.labels import ClassWeight, classes_of
from nearwood.table.schema import Schema
from nearwood.table.scores import plain_score, proper_score
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target, are_weights
from nearwood.tree.nodes import ClassTotals, Tree
from nearwood.tree.pruning import pruned
from nearwood.tree.questions import steps_to_leaf
from nearwood.tree.settings import TreeSettings

MOST_TUNED_LEAVES = 512
_ROWS_TIMES_FOLDS = 100_000
_BRANCH_TYPES = Branches(np.int32, np.int32, np.float64, np.bool_, np.int64, np.int32)  # type: ignore[arg-type]


@dataclass(eq=False)
class TreeModel(Model):
    kind = TREE

    schema: Schema
    target: Target
    tree: Tree
    settings: TreeSettings  # with the depth or the leaves that "auto" chose
    # Ranges need the training rows again. A model of numbers holds them until then, and never hands them on.
    _examples: Examples | None = None

    @classmethod
    def fit(
        cls, examples: Examples, *, class_weight: ClassWeight = None, n_jobs: int | None = None, **rules: Any
    ) -> Self:
        """`rules` are the fields of `TreeSettings`. The depth or the leaves may be "auto"."""
        from nearwood.tree.grower import grow

        criteria = criteria_for(examples.require_rows().target)
        tuned = [parameter for parameter in (DEPTH, LEAVES) if rules.get(parameter.name) == "auto"]
        rules = {"criterion": criteria[0]} | rules | {parameter.name: None for parameter in tuned}
        settings, threads = TreeSettings(**rules), thread_count(n_jobs)
        require_choice("criterion", settings.criterion, criteria)
        class_weights = examples.class_weights(class_weight)
        examples, weights = weighted_rows(examples, class_weights)
        examples = examples.separable()
        if tuned and (splits := examples.enough_splits() if tuned[-1] == LEAVES else examples.splits()):
            # Accuracy would leave a rare class a single leaf.
            score = (proper_score if tuned[-1] == LEAVES else plain_score)(examples.target)
            sweep = Sweep(tuned[-1], score, with_training=False)
            path = cls.path(examples, splits, sweep, class_weight=class_weight, n_jobs=threads, **rules)
            rules[sweep.parameter.name] = path.best(sweep.parameter)
            settings = TreeSettings(**rules)
        tree, sketch = grow(examples, weights, settings, threads)
        tree = pruned(tree, settings.criterion, settings.ccp_alpha)
        tree = tree if class_weights is None else replace(tree, class_weights=class_weights)
        model = cls(examples.schema, tree.target, tree, settings).with_sketch(sketch)
        if isinstance(tree.target, Amounts):
            owned = examples.table.owned(), examples.target.mapped(np.array)
            model._examples = Examples(*owned, examples.groups, examples.times)
        return model

    def __getstate__(self) -> dict[str, Any]:
        if self._examples is not None:
            self.ranges()
        return vars(self)

    def keep_ranges(self, ranges: Ranges) -> None:
        self._ranges, self._examples = ranges, None

    def held_out_predictions(self, threads: int) -> HeldOutRows:
        examples = self._examples
        assert examples is not None
        # A tree of four fifths of a small table errs more than the whole one's, so that gets more folds.
        if not (splits := examples.enough_splits(int(np.clip(_ROWS_TIMES_FOLDS // len(examples), FOLDS, 4 * FOLDS)))):
            return HeldOutRows(examples.blank_target, self.target.empty_prediction(0, True))

        def predict(training: Examples, held_out: Table) -> Prediction:
            return self.fit(training, n_jobs=threads, **asdict(self.settings)).predict(held_out, threads, True)

        return HeldOutRows.of_splits(examples, splits, predict)

    @property
    def training_mean(self) -> float:
        return float(self.tree.predictions[0])

    @classmethod
    def path(cls, examples: Examples, splits: Sequence[Split], sweep: Sweep, /, **settings: Any) -> LossPath:
        """Every row is scored, and "balanced" weights are those of all the rows."""
        if (class_weights := examples.class_weights(settings.get("class_weight"))) is not None:
            settings["class_weight"] = dict(zip(classes_of(examples.target).tolist(), class_weights, strict=True))
        largest = sweep.largest or MOST_TUNED_LEAVES if sweep.parameter == LEAVES else sweep.largest
        losses = partial(cls._losses, sweep=sweep, settings=settings | {sweep.parameter.name: largest})
        return pooled_path(splits, None, class_weights, sweep.with_training, losses)

    @classmethod
    def _losses(cls, training: Examples, scored: Scored, sweep: Sweep, settings: dict[str, Any]) -> np.ndarray:
        """From one growth, at every value of the parameter up to the tree's own."""
        tree, threads = cls.fit(training, **settings).tree, thread_count(settings.get("n_jobs"))
        along = tree.by_leaves if sweep.parameter == LEAVES else tree.by_depth
        return np.array([along(tree.losses(rows, weights, sweep.score, threads)) for rows, weights in scored])

    def cut_to(self, leaves: int) -> Self:
        """Of a tree that has just been grown best first: the model that a smaller budget would have made."""
        model = replace(self, tree=self.tree.cut_to(leaves), settings=replace(self.settings, max_leaf_nodes=leaves))
        model._sketch = self._sketch
        return model

    def predict(self, table: Table, n_jobs: int | None = None, detailed: bool = False) -> Prediction:
        leaves = self.tree.leaves_of(table, thread_count(n_jobs))
        return self.tree.estimates(leaves) if detailed else Prediction(self.tree.predictions.take(leaves))

    def explain(self, query: Table, prediction: Prediction, n_jobs: int | None) -> dict[str, Any]:
        return {"path": steps_to_leaf(self.tree, query)}

    def likely_reasons(self, table: Table, usual: Table) -> np.ndarray:
        """Only the columns on a row's path matter, and those nearest the root most."""
        nodes, guesses = self.tree.leaves_of(table, 1), np.zeros(table.shape, np.float32)
        rows, height = np.arange(len(table)), 0
        while len(rows := rows[nodes[rows] > 0]):
            nodes[rows], height = self.tree.parents[nodes[rows]], height + 1
            guesses[rows, self.tree.branches.columns[nodes[rows]]] = height
        return guesses

    @property
    def class_weights(self) -> np.ndarray | None:
        return self.tree.class_weights

    @property
    def setting(self) -> int:
        return self.tree.depth

    @property
    def size(self) -> tuple[int, str]:
        return int(self.tree.is_leaf.sum()), "leaf"

    @property
    def title(self) -> str:
        return f"Decision tree of depth {self.tree.depth}"

    @property
    def description(self) -> str:
        criterion = self.settings.criterion.replace("_", " ")
        return f"tree of depth {self.tree.depth} with {counted(*self.size)}, by {criterion}"

    def columns_with_gaps(self) -> set[str]:
        """In training. Without a sketch, any may have had some."""
        return set(self.schema.names) if (sketch := self.sketch()) is None else sketch.columns_with_gaps(self.schema)

    def importances(self, n_jobs: int | None = None) -> np.ndarray:
        """Each column's share of the fall in impurity; all 0 where nothing fell."""
        impurities, nodes = self.tree.impurities(self.settings.criterion), np.flatnonzero(~self.tree.is_leaf)
        lefts = self.tree.branches.lefts[nodes]
        falls = np.maximum(impurities[nodes] - impurities[lefts] - impurities[lefts + 1], 0)
        totals = np.bincount(self.tree.branches.columns[nodes], falls, len(self.schema.columns))
        return totals / (totals.sum() or 1)

    def state(self, threads: int = 1) -> State:
        tree = self.tree
        arrays = tree.branches._asdict() | {
            "sizes": tree.sizes,
            "cells": tree.totals.cells,
            "totals": tree.totals.weights,
        }
        optional = {"moments": tree.moments, "class_factors": tree.class_weights}
        arrays |= {name: array for name, array in optional.items() if array is not None}
        return State({name: np.asarray(value).item() for name, value in asdict(self.settings).items()}, arrays)

    @classmethod
    def from_state(cls, schema: Schema, target: Target, state: State) -> Self:
        if {*state.settings, LEAVES.name} != set(asdict(TreeSettings())):
            raise InputError("its settings are not those of a tree")
        settings, sizes = TreeSettings(**state.settings), checked_array(state, "sizes", np.int64, (None,))
        branches = Branches(
            *(
                checked_array(state, name, dtype, (None if name == "levels" else len(sizes),))
                for name, dtype in _BRANCH_TYPES._asdict().items()
            )
        )
        if "class_weights" in state.arrays:  # format 1 had one for every node and class
            totals = ClassTotals.of(checked_array(state, "class_weights", np.float64, (len(sizes), target.slot_count)))
        else:
            cells = checked_array(state, "cells", np.int64, (None,))
            totals = ClassTotals(cells, checked_array(state, "totals", np.float64, cells.shape), target.slot_count)
        factors = optional_array(state, "class_factors", np.float64, (target.slot_count,))
        if not (_is_sound(branches, schema) and (sizes > 0).all()):
            raise InputError("its nodes do not form a tree over its columns")
        if not (totals.is_sound(len(sizes)) and (factors is None or are_weights(factors))):
            raise InputError("its nodes' weights are out of range")
        require_choice("criterion", settings.criterion, criteria_for(target))
        equality = settings.splits == "equality"
        if not isinstance(target, Amounts):
            return cls(schema, target, Tree(branches, sizes, totals, target, equality, None, factors), settings)
        means, deviations = (moments := checked_array(state, "moments", np.float64, (len(sizes), 2))).T
        if not (target.admits(means) and ((deviations >= 0) & (deviations <= 2 * LARGEST_AMOUNT)).all()):
            raise InputError("its nodes' numbers are out of range")
        return cls(schema, target, Tree(branches, sizes, totals, target, equality, moments), settings)


def criteria_for(target: Target) -> tuple[str, ...]:
    """The first is the default."""
    return CRITERIA[-1:] if isinstance(target, Amounts) else CRITERIA[:-1]


def weighted_rows(examples: Examples, class_weights: np.ndarray | None) -> tuple[Examples, np.ndarray | None]:
    """The rows that have weight, and their weights unless all are 1."""
    if examples.target.weights is None and class_weights is None:
        return examples, None
    weights = examples.target.importance(class_weights)
    if not weights.any():
        raise InputError("every row's weight is zero; at least one must be positive")
    if not weights.all():
        examples, weights = examples.subset(weights > 0), weights[weights > 0]
    return examples, None if (weights == 1).all() else weights


def _is_sound(branches: Branches, schema: Schema) -> bool:
    """Whether walking these branches ends at a leaf without reading out of bounds."""
    splits, counts = np.flatnonzero(branches.lefts), np.diff(branches.level_ends, prepend=0)
    if not (
        len(branches.lefts) == 2 * len(splits) + 1
        and np.array_equal(branches.lefts[splits], np.arange(1, len(branches.lefts), 2))
        and (branches.lefts[splits] > splits).all()
        and ((branches.columns >= 0) & (branches.columns < len(schema.columns))).all()
        and not np.isnan(branches.thresholds).any()
        and (branches.default_left.view(np.uint8) <= 1).all()
        and ((branches.level_ends >= 0) & (counts >= 0)).all()
        and branches.level_ends[-1] == len(branches.levels)
    ):
        return False
    owners = np.repeat(np.arange(len(counts)), counts)
    level_counts = np.array([len(column.levels) for column in schema.columns])[branches.columns[owners]]
    ascending = (np.diff(branches.levels) > 0) | (np.diff(owners) > 0)
    return bool(((branches.levels >= MISSING) & (branches.levels < level_counts)).all() and ascending.all())
