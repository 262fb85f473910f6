"""How well predictions match the true classes."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.roc import roc
from nearwood.data.categories import UNSEEN, Level
from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.models.model import Model
from nearwood.runtime.errors import InputError

_Z_95 = 1.959963984540054
_ROWS_COMPARED = 100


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
            "classes": [figures._asdict() for figures in self.per_class],
            "confusion": self.confusion.tolist(),
        }


def evaluate_model(model: Model, table: Table, labels: Labels, n_jobs: int | None = None) -> Evaluation:
    """`table` is already in the model's schema."""
    require_test_rows(table, labels)
    return score_predictions(model.classes, labels, *model.predict_with_probabilities(table, n_jobs))


def score_predictions(
    classes: np.ndarray, labels: Labels, winners: np.ndarray, probabilities: np.ndarray | None = None
) -> Evaluation:
    """`winners` are positions in a model's `classes`, and `probabilities` has a column for each class."""
    known, truth = len(classes), labels.codes_in(classes).astype(np.int64)
    is_new = truth == UNSEEN
    new, positions = np.unique(labels.codes[is_new], return_inverse=True)
    truth[is_new] = known + positions
    confusion = np.bincount(truth * known + winners, minlength=(known + len(new)) * known).reshape(-1, known)
    aucs: list[float | None] = [None] * len(confusion)
    if probabilities is not None:
        curves = (roc(truth == code, probabilities[:, code]) for code in range(known))
        aucs[:known] = [None if curve is None else curve.auc for curve in curves]
    return Evaluation((*classes.tolist(), *labels.classes[new].tolist()), known, confusion, tuple(aucs))


def wilson_interval(right: float, rows: float) -> tuple[float, float]:
    """The 95% score interval of a proportion (Wilson, 1927), which stays sensible near 0 and 1 and on few rows."""
    centre = right + _Z_95**2 / 2
    reach = _Z_95 * math.sqrt(right * (rows - right) / rows + _Z_95**2 / 4)
    low, high = ((centre + side * reach) / (rows + _Z_95**2) for side in (-1, 1))
    return (low if right > 0 else 0.0), (high if right < rows else 1.0)


def require_test_rows(table: Table, labels: Labels) -> None:
    if len(table) != len(labels):
        raise InputError(f"there are {len(table):,} rows to score but {len(labels):,} labels")
    if not len(table):
        raise InputError("there are no labelled rows to score")


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def looks_like_its_training_rows(model: Any, table: Table, n_jobs: int | None = None) -> bool:
    """Whether a kNN holds as many rows as `table`, and each of a sample of them. A tree holds none to compare."""
    if model.kind not in ("knn", "auto") or len(table) != len(model.labels):
        return False
    sample = table[:: max(1, len(table) // _ROWS_COMPARED)]
    return not model.neighbors(sample, 1, n_jobs).distances.any()
