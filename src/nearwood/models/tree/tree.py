"""The decision-tree model."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from nearwood.data.categories import MISSING
from nearwood.data.holdout import stratified_folds
from nearwood.data.labels import ClassWeight, Labels
from nearwood.data.repeats import copy_groups
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.kernels.tree.layout import Branches
from nearwood.models.model import State, checked_array, require_training_rows
from nearwood.models.tree.depth import AUTO_FOLDS, best_depth, cross_validated_errors
from nearwood.models.tree.nodes import Tree
from nearwood.models.tree.pruning import pruned
from nearwood.models.tree.settings import TreeSettings
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count

_BRANCH_TYPES = Branches(np.int32, np.int32, np.float64, np.bool_, np.int64, np.int32)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class TreeModel:
    kind: ClassVar[str] = "tree"

    schema: Schema
    classes: np.ndarray
    tree: Tree
    settings: TreeSettings  # with the depth that "auto" chose

    @classmethod
    def fit(
        cls,
        table: Table,
        labels: Labels,
        *,
        max_depth: int | str | None = None,
        sample_weight: Any = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        **rules: Any,
    ) -> Self:
        """`rules` are the other fields of `TreeSettings`."""
        from nearwood.models.tree.grower import grow

        depth_limit: Any = None if max_depth == "auto" else max_depth
        settings, threads = TreeSettings(depth_limit, **rules), thread_count(n_jobs)
        table, labels, weights = weighted_rows(table, labels, sample_weight, class_weight)
        if max_depth == "auto":
            folds = stratified_folds(labels, copy_groups(table, labels), AUTO_FOLDS)
            if folds.any():
                held_out = (folds == fold for fold in range(folds.max() + 1))
                errors = cross_validated_errors(table, labels, weights, held_out, settings, threads)[1]
                settings = replace(settings, max_depth=best_depth(errors))
        tree = pruned(grow(table, labels, weights, settings, threads), settings.criterion, settings.ccp_alpha)
        return cls(table.schema, labels.classes, tree, settings)

    def cut_at(self, depth: int) -> Self:
        """The model that the same fit would have made with this `max_depth`, pruning aside."""
        return replace(self, tree=self.tree.cut_at(depth), settings=replace(self.settings, max_depth=depth))

    def predict(self, table: Table, n_jobs: int | None = None) -> np.ndarray:
        return self.tree.predictions.take(self.tree.leaves_of(table, thread_count(n_jobs)))

    def predict_with_probabilities(self, table: Table, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        leaves = self.tree.leaves_of(table, thread_count(n_jobs))
        return self.tree.predictions.take(leaves), self.tree.shares.take(leaves, axis=0)

    def importances(self) -> np.ndarray:
        """Each column's share of the fall in impurity; all 0 where nothing fell."""
        impurities, nodes = self.tree.impurities(self.settings.criterion), np.flatnonzero(~self.tree.is_leaf)
        lefts = self.tree.branches.lefts[nodes]
        falls = np.maximum(impurities[nodes] - impurities[lefts] - impurities[lefts + 1], 0)
        totals = np.bincount(self.tree.branches.columns[nodes], falls, len(self.schema.columns))
        return totals / (totals.sum() or 1)

    def state(self) -> State:
        arrays = self.tree.branches._asdict() | {"sizes": self.tree.sizes, "class_weights": self.tree.class_weights}
        return State({name: np.asarray(value).item() for name, value in asdict(self.settings).items()}, arrays)

    @classmethod
    def from_state(cls, schema: Schema, classes: np.ndarray, state: State) -> Self:
        if set(state.settings) != set(asdict(TreeSettings())):
            raise InputError("its settings are not those of a tree")
        settings, sizes = TreeSettings(**state.settings), checked_array(state, "sizes", np.int64, (None,))
        branches = Branches(
            *(
                checked_array(state, name, dtype, (None if name == "levels" else len(sizes),))
                for name, dtype in _BRANCH_TYPES._asdict().items()
            )
        )
        weights = checked_array(state, "class_weights", np.float64, (len(sizes), len(classes)))
        if not (_is_sound(branches, schema) and (sizes > 0).all() and (weights >= 0).all()):
            raise InputError("its nodes do not form a tree over its columns")
        if not (np.isfinite(totals := weights.sum(axis=1)) & (totals > 0)).all():
            raise InputError("its nodes' weights are out of range")
        return cls(schema, classes, Tree(branches, sizes, weights, settings.splits == "equality"), settings)


def weighted_rows(
    table: Table, labels: Labels, sample_weight: Any, class_weight: ClassWeight
) -> tuple[Table, Labels, np.ndarray | None]:
    """The rows that have weight, and their weights unless all are 1."""
    require_training_rows(table, labels)
    if sample_weight is None and class_weight is None:
        return table, labels, None
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    if weights.shape not in ((), (len(table),)):
        raise InputError(f"sample_weight has shape {weights.shape}, but there are {len(table):,} rows")
    weights = weights * labels.class_weights(class_weight)[labels.codes]
    if not (np.isfinite(weights.sum()) and (weights >= 0).all()):
        raise InputError("sample weights must be finite and not negative")
    if not weights.any():
        raise InputError("every row's weight is zero; at least one must be positive")
    if not weights.all():
        table, labels, weights = table[weights > 0], labels[weights > 0], weights[weights > 0]
    return table, labels, None if (weights == 1).all() else weights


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
