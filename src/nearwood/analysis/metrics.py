"""How well predictions match the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.amount_metrics import AmountEvaluation, evaluate_amounts
from nearwood.analysis.drift import Drift, DriftWatch, target_drift
from nearwood.analysis.gains import Cost, cumulative_counts
from nearwood.model import Model
from nearwood.runtime.errors import InputError, listed
from nearwood.table.amounts import Amounts
from nearwood.table.categories import UNSEEN, Level
from nearwood.table.decisions import DecisionOptions, rarer_class
from nearwood.table.holdout import Examples
from nearwood.table.labels import class_positions, classes_of
from nearwood.table.scores import LOG_LOSS
from nearwood.table.target import Prediction, Target

_Z_95 = 1.959963984540054


class Roc(NamedTuple):
    """The complete curve from (0, 0) to (1, 1), with one point for each distinct score."""

    false_positive_rates: np.ndarray
    true_positive_rates: np.ndarray

    @property
    def auc(self) -> float:
        """The chance that a positive row outscores a negative one, with ties counting half."""
        heights = self.true_positive_rates
        return float(np.diff(self.false_positive_rates) @ (heights[1:] + heights[:-1]) / 2)


def roc(is_positive: np.ndarray, scores: np.ndarray) -> Roc | None:
    """None where the rows are all of one class, since the curve is then undefined."""
    if is_positive.all() or not is_positive.any():
        return None
    rows, positives = cumulative_counts(is_positive, scores)
    negatives = rows - positives
    return Roc(negatives / negatives[-1], positives / positives[-1])


class ClassFigures(NamedTuple):
    """One class against all the others. None is a figure that these rows leave undefined."""

    label: Level
    rows: int
    predicted: int
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None
    seen_in_training: bool


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`classes` are the model's, then those that only the test rows have, whose rows are all mistakes."""

    classes: tuple[Level, ...]
    known: int  # how many of the classes are the model's
    confusion: np.ndarray  # true classes by the model's classes
    class_aucs: tuple[float | None, ...]
    log_loss: float | None = None
    positive: Level | None = None
    threshold: float | None = None
    cost: Cost | None = None
    drift: Sequence[Drift] = ()

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def correct(self) -> int:
        return int(self.confusion.trace())

    @property
    def accuracy(self) -> float:
        return self.correct / self.rows

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        return wilson_interval(self.correct, self.rows)

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have test rows."""
        return float(np.mean([figures.recall for figures in self.per_class if figures.recall is not None]))

    @property
    def auc(self) -> float | None:
        """The mean one-against-the-rest AUC of the classes that have one. None if none has: see `why_no_auc`."""
        defined = [auc for auc in self.class_aucs if auc is not None]
        return float(np.mean(defined)) if defined else None

    @property
    def why_no_auc(self) -> str | None:
        if self.auc is not None:
            return None
        if np.count_nonzero(self.confusion.sum(axis=1)) == 1:
            return "the rows are all of one class"
        return "the model gave no scores for the rows' classes"

    @property
    def per_class(self) -> list[ClassFigures]:
        padding = [0] * (len(self.classes) - self.known)
        rows, predicted = self.confusion.sum(axis=1).tolist(), self.confusion.sum(axis=0).tolist() + padding
        right = self.confusion.diagonal().tolist() + padding
        return [
            ClassFigures(
                label,
                rows[at],
                predicted[at],
                _ratio(right[at], predicted[at]),
                _ratio(right[at], rows[at]),
                _ratio(2 * right[at], rows[at] + predicted[at]),
                self.class_aucs[at],
                at < self.known,
            )
            for at, label in enumerate(self.classes)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON."""
        return {
            "rows": self.rows,
            "correct": self.correct,
            "accuracy": self.accuracy,
            "accuracy_interval": list(self.accuracy_interval),
            "balanced_accuracy": self.balanced_accuracy,
            "auc": self.auc,
            "why_no_auc": self.why_no_auc,
            "log_loss": self.log_loss,
            "positive": self.positive,
            "threshold": self.threshold,
            "cost": self.cost and self.cost._asdict(),
            "drift": [drift._asdict() for drift in self.drift],
            "classes": [figures._asdict() for figures in self.per_class],
            "confusion": self.confusion.tolist(),
        }


def evaluate_model(
    model: Model, examples: Examples, n_jobs: int | None = None, decision_options: DecisionOptions | None = None
) -> Evaluation | AmountEvaluation:
    """`decision_options` take the place of the model's own decision."""
    examples.require_rows("labelled rows to score")
    trained = model.target_for(decision_options or DecisionOptions())
    prediction = model.predict(examples.table, n_jobs, detailed=True).decided(trained.decision)
    drift = DriftWatch(model.schema, model.sketch(n_jobs)).see(examples.table).moved()
    if isinstance(trained, Amounts):
        drift += target_drift(trained, examples.target.values)
        return replace(evaluate_amounts(model, examples, prediction, n_jobs), drift=drift)
    return replace(score_predictions(trained, examples.target, prediction), drift=drift)


def score_predictions(trained: Target, truth: Target, prediction: Prediction) -> Evaluation:
    known, truth = len(classes_of(trained)), truth.like(trained)
    classes, codes = classes_of(truth), truth.values.astype(np.int64)
    confusion = np.bincount(codes * known + prediction.values, minlength=len(classes) * known).reshape(-1, known)
    aucs: list[float | None] = [None] * len(classes)
    if prediction.probabilities is not None:
        curves = (roc(codes == code, prediction.probabilities[:, code]) for code in range(known))
        aucs[:known] = [None if curve is None else curve.auc for curve in curves]
    (positive, threshold, costs), names = trained.decision, tuple(classes.tolist())
    loss = None if prediction.probabilities is None else float(LOG_LOSS.losses(truth, prediction).mean())
    cost = costs and Cost.of(codes == positive, prediction.values == positive, costs)
    return Evaluation(
        names, known, confusion, tuple(aucs), loss, None if positive is None else names[positive], threshold, cost
    )


def commonest_mistakes(evaluation: Evaluation, most: int) -> list[tuple[Level, Level, int]]:
    """The largest cells off the confusion matrix's diagonal: the true class, the predicted class and the rows."""
    truths, guesses = np.nonzero(evaluation.confusion)
    counts = evaluation.confusion[truths, guesses] * (truths != guesses)
    order = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]
    return [(evaluation.classes[truths[at]], evaluation.classes[guesses[at]], int(counts[at])) for at in order]


def wilson_interval(right: float, rows: float) -> tuple[float, float]:
    """The 95% score interval of a proportion (Wilson, 1927), which stays sensible near 0 and 1 and on few rows."""
    centre = right + _Z_95**2 / 2
    reach = _Z_95 * math.sqrt(right * (rows - right) / rows + _Z_95**2 / 4)
    low, high = ((centre + side * reach) / (rows + _Z_95**2) for side in (-1, 1))
    return (low if right > 0 else 0.0), (high if right < rows else 1.0)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def class_rocs(
    trained: Target, truth: Target, prediction: Prediction, positive: Level | None = None
) -> dict[Level, Roc]:
    """The curve of the `positive` class, or of each that has rows. Two classes need one only: the rarer's."""
    if isinstance(trained, Amounts):
        raise InputError("a ROC curve is for classes; for numbers, plot the predicted ones or the residuals")
    names, values, probabilities = classes_of(trained).tolist(), truth.like(trained).values, prediction.probabilities
    assert probabilities is not None
    codes = list(range(len(names))) if positive is None else class_positions([positive], classes_of(trained)).tolist()
    if codes == [UNSEEN]:
        raise InputError(f"there is no class {positive!r}; the classes are {listed(names)}")
    if len(codes) == 2 and values.max(initial=0) == 1:
        preferred = (trained.decision.positive, rarer_class(np.bincount(values)), 1)
        codes = [next(code for code in preferred if code is not None)]
    curves = {
        names[code]: curve for code in codes if (curve := roc(values == code, probabilities[:, code])) is not None
    }
    if not curves:
        wanted = "one of the model's classes" if positive is None else f"class {names[codes[0]]!r}"
        found = listed(truth.decoded(np.unique(truth.values)).tolist())
        raise InputError(f"a ROC curve needs rows of {wanted} and rows of another, but these rows have only {found}")
    return curves
