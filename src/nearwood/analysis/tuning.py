"""The training and held-out accuracy of every k or depth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from nearwood.analysis.metrics import require_test_rows
from nearwood.analysis.tuning_depth import HeldOut, scores_by_depth
from nearwood.analysis.tuning_k import NeighborJob, scores_by_k, scores_leaving_one_out
from nearwood.data.holdout import stratified_folds
from nearwood.data.labels import Labels
from nearwood.data.repeats import copy_groups
from nearwood.data.table import Table
from nearwood.models.catalog import KINDS, model_class
from nearwood.models.model import require_training_rows
from nearwood.models.neighbors.leave_out import LARGEST_AUTO_K, scored_rows
from nearwood.models.tree.depth import AUTO_FOLDS, best_depth
from nearwood.runtime.errors import InputError, require_choice, require_whole_number
from nearwood.runtime.threads import thread_count

# Each k keeps other rows, so each costs a condensing of its own.
LARGEST_CONDENSED_K = 10
_SET_HERE = ("n_neighbors", "max_depth", "n_jobs")


@dataclass(frozen=True, eq=False)
class Tuning:
    kind: str  # the model's name after --model
    training: np.ndarray  # the accuracy, at each of `values`, on rows that the model was fitted to
    held_out: np.ndarray  # and on rows that it was not
    method: str  # how rows were held out, in words
    rows: int  # how many held-out rows were scored
    weighted: bool = False  # whether each row counts as much as its class's weight

    @property
    def parameter(self) -> str:
        return "depth" if self.kind == "tree" else "k"

    @property
    def values(self) -> np.ndarray:
        """Depths from 0, or k from 1."""
        return np.arange(len(self.held_out)) + (self.kind != "tree")

    @property
    def best(self) -> int:
        """The smallest of the most accurate values."""
        return int(self.values[self._best_position])

    @property
    def best_accuracy(self) -> float:
        return float(self.held_out[self._best_position])

    @property
    def _best_position(self) -> int:
        return best_depth(1 - self.held_out)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        scores = zip(self.values.tolist(), self.training.tolist(), self.held_out.tolist(), strict=True)
        return {
            "model": self.kind,
            "parameter": self.parameter,
            "method": self.method,
            "rows": self.rows,
            "weighted": self.weighted,
            "best": self.best,
            "best_accuracy": self.best_accuracy,
            "scores": [{self.parameter: value, "training": own, "held_out": other} for value, own, other in scores],
        }


def tune_model(
    kind: str,
    table: Table,
    labels: Labels,
    settings: Mapping[str, Any] | None = None,
    *,
    largest: int | None = None,
    validation: tuple[Table, Labels] | None = None,
    folds: int | None = None,
    n_jobs: int | None = None,
    groups: np.ndarray | None = None,
    fit: Callable[..., Any] | None = None,
) -> Tuning:
    """Score every k or depth up to `largest`. `settings` go to the model's `fit`, less the k or depth among them.

    Held out are the `validation` rows, or each of `folds` stratified folds in turn: two folds are swapped halves.
    Given neither, plain kNN leaves out one row at a time. The other models learn from the labels, so they take five
    folds and learn afresh in each.

    A table that lives on a cluster brings its own `groups` of copies and its own `fit`.
    """
    require_choice("the model", kind, KINDS)
    require_training_rows(table, labels)
    if largest is not None:
        require_whole_number("the largest depth" if kind == "tree" else "the largest k", largest, int(kind != "tree"))
    if validation is not None and folds is not None:
        raise InputError("hold out either validation rows or folds, not both")
    if validation is not None:
        require_test_rows(*validation)
    groups = copy_groups(table, labels) if groups is None else groups
    if validation is None and not groups.any():
        raise InputError("tuning needs at least two different rows, so that one can be held out")
    rules = {name: value for name, value in (settings or {}).items() if name not in _SET_HERE}
    threads, weighted = thread_count(n_jobs), rules.get("class_weight") is not None

    held_out: HeldOut | None = validation
    method = "leave-one-out" if validation is None else "a validation set"
    if validation is None and (kind != "knn" or folds is not None):
        held_out, method = _folds(labels, groups, AUTO_FOLDS if folds is None else folds)
    if kind == "tree" and held_out is not None:
        scores, rows = scores_by_depth(table, labels, rules, largest, held_out, threads), len(table)
    else:
        scored = scored_rows(labels, groups)
        fit = partial(fit or model_class(kind).fit, n_jobs=threads, **rules)
        job = NeighborJob(kind, fit, table, labels, labels.class_weights(rules.get("class_weight")), scored, threads)
        largest, rows = largest or (LARGEST_CONDENSED_K if kind == "condensed" else LARGEST_AUTO_K), len(scored)
        scores = (
            scores_leaving_one_out(job, largest, groups) if held_out is None else scores_by_k(job, largest, held_out)
        )
    return Tuning(kind, *scores, method, rows if validation is None else len(validation[0]), weighted)


def _folds(labels: Labels, groups: np.ndarray, folds: int) -> tuple[np.ndarray, str]:
    require_whole_number("the number of folds", folds, 2)
    fold_of_row = stratified_folds(labels, groups, min(folds, len(labels)))
    count = fold_of_row.max() + 1
    return fold_of_row, "swapped halves" if count == 2 else f"{count}-fold cross-validation"
