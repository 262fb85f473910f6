"""The training and held-out score of every k or depth."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwood.registry import Kind
from nearwood.runtime.errors import InputError, require_whole_number
from nearwood.table.holdout import FOLDS, Examples, Split


@dataclass(frozen=True, eq=False)
class Tuning:
    kind: Kind
    training: np.ndarray  # the score, at each of `values`, on rows that the model was fitted to
    held_out: np.ndarray  # and on rows that it was not
    best: int  # the smallest of the values that score best
    method: str  # how rows were held out, in words
    rows: int  # how many held-out rows were scored
    weighted: bool = False  # whether rows count as much as they weigh
    score: str = "accuracy"  # or "rmse"

    @property
    def parameter(self) -> str:
        return self.kind.parameter.symbol

    @property
    def values(self) -> np.ndarray:
        """Depths from 0, or k from 1."""
        return np.arange(len(self.held_out)) + self.kind.parameter.first

    @property
    def best_score(self) -> float:
        return float(self.held_out[self.best - self.kind.parameter.first])

    @property
    def best_accuracy(self) -> float | None:
        return self.best_score if self.score == "accuracy" else None

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        scores = zip(self.values.tolist(), self.training.tolist(), self.held_out.tolist(), strict=True)
        return {
            "model": self.kind.name,
            "parameter": self.parameter,
            "method": self.method,
            "rows": self.rows,
            "weighted": self.weighted,
            "best": self.best,
            "score": self.score,
            f"best_{self.score}": self.best_score,
            "scores": [{self.parameter: value, "training": own, "held_out": other} for value, own, other in scores],
        }


def tune_model(
    kind: Kind,
    examples: Examples,
    settings: Mapping[str, Any] | None = None,
    *,
    largest: int | None = None,
    validation: Examples | None = None,
    folds: int | None = None,
) -> Tuning:
    """Score every k or depth up to `largest`. `settings` go to the model's `fit`, less the k or depth among them."""
    parameter = kind.parameter
    if largest is not None:
        require_whole_number(f"the largest {parameter.symbol}", largest, parameter.first)
    splits, method = _splits(kind, examples.require_rows(), validation, folds)
    rules = {name: value for name, value in (settings or {}).items() if name != parameter.name}
    path = kind.model.path(examples, splits, largest, **rules)
    training, held_out = examples.blank_target.scores(path.losses, path.weights[:, None])
    weighted = rules.get("class_weight") is not None or examples.blank_target.weights is not None
    return Tuning(
        kind,
        training,
        held_out,
        parameter.first + path.best_position,
        method,
        path.rows,
        weighted,
        examples.blank_target.score_name,
    )


def can_hold_out(examples: Examples) -> bool:
    return bool(examples.copies.any() if examples.are_independent else examples.splits())


def _splits(kind: Kind, examples: Examples, validation: Examples | None, folds: int | None) -> tuple[list[Split], str]:
    """Also the method in words. Plain kNN learns nothing from the labels, so it can leave out one row at a time."""
    if validation is not None and folds is not None:
        raise InputError("hold out either validation rows or folds, not both")
    if validation is not None:
        return [examples.against(validation)], "a validation set"
    if not can_hold_out(examples):
        raise InputError("tuning needs at least two different rows, so that one can be held out")
    if not examples.are_independent:  # or a row's group mates, or its future, would vote
        return (
            examples.enough_splits(),
            f"holding out {'whole groups' if examples.times is None else 'the latest rows'}",
        )
    if folds is None and kind.model.leaves_one_out:
        return [], "leave-one-out"
    require_whole_number("the number of folds", FOLDS if folds is None else folds, 2)
    splits = examples.splits(folds or FOLDS)
    return splits, "swapped halves" if len(splits) == 2 else f"{len(splits)}-fold cross-validation"
