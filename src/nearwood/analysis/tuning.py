"""The training and held-out score of every k or depth."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nearwood.model import Sweep
from nearwood.registry import Kind, Parameter
from nearwood.runtime.errors import InputError, require_whole_number
from nearwood.table.holdout import FOLDS, Examples, Split
from nearwood.table.scores import BALANCED, plain_score, score_named


@dataclass(frozen=True, eq=False)
class Tuning:
    kind: Kind
    tuned: Parameter
    training: np.ndarray  # the score, at each of `values`, on rows that the model was fitted to
    held_out: np.ndarray  # and on rows that it was not
    best: int  # the smallest of the values that score best
    method: str  # how rows were held out, in words
    rows: int  # how many held-out rows were scored
    weighted: bool = False  # whether rows count as much as they weigh
    score: str = "accuracy"  # a `Score.key`

    @property
    def parameter(self) -> str:
        return self.tuned.symbol

    @property
    def values(self) -> np.ndarray:
        """Depths from 0, or k or leaves from 1."""
        return np.arange(len(self.held_out)) + self.tuned.first

    @property
    def best_score(self) -> float:
        return float(self.held_out[self.best - self.tuned.first])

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
    score: str | None = None,
    with_training: bool = True,
) -> Tuning:
    """Score every k or depth up to `largest`. `settings` go to the model's `fit`, less the k or depth among them."""
    settings, target = dict(settings or {}), examples.blank_target
    parameter, wanted = kind.tuned(settings), plain_score(target) if score is None else score_named(score, target)
    if wanted == BALANCED and "class_weight" in kind.settings and settings.get("class_weight") is None:
        settings["class_weight"] = "balanced"
    if largest is not None:
        require_whole_number(f"the largest {parameter.symbol}", largest, parameter.first)
    splits, method = _splits(kind, parameter, examples.require_rows(), validation, folds)
    rules = {name: value for name, value in settings.items() if name != parameter.name}
    swept = wanted.row_by_row
    path = kind.model.path(examples, splits, Sweep(parameter, swept, largest, with_training), **rules)
    training, held_out = swept.of(path.losses, np.maximum(path.weights[:, None], 1e-300))
    weighted = rules.get("class_weight") is not None or target.weights is not None
    return Tuning(kind, parameter, training, held_out, path.best(parameter), method, path.rows, weighted, swept.key)


def _splits(
    kind: Kind, parameter: Parameter, examples: Examples, validation: Examples | None, folds: int | None
) -> tuple[list[Split], str]:
    """The splits, and the method in words. Leave-one-out needs no splits, so their list is then empty."""
    if validation is not None and folds is not None:
        raise InputError("hold out either validation rows or folds, not both")
    require_whole_number("the number of folds", FOLDS if folds is None else folds, 2)
    if validation is not None:
        return [examples.validated_on(validation)], "a validation set"
    if not examples.require_hold_out("tuning").are_independent:  # or a row's group mates, or its future, would vote
        return examples.enough_splits(folds or FOLDS), examples.hold_out_method
    if folds is None and kind.model.leaves_one_out:
        return [], "leave-one-out"
    splits = examples.splits(folds or FOLDS)
    method = "swapped halves" if len(splits) == 2 else f"{len(splits)}-fold cross-validation"
    return examples.enough_splits() if parameter.is_size and folds is None else splits, method
