"""One model's predictions for held-out rows, and its scores over all of them."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.comparison.certainty import effective_rows, interval
from nearwood.analysis.comparison.fitting import Fitted, fit_tuned
from nearwood.analysis.comparison.splits import Rows, Split
from nearwood.analysis.learning import accuracies_by_size
from nearwood.analysis.metrics import Evaluation, score_predictions
from nearwood.analysis.roc import Roc, roc
from nearwood.data.holdout import stratified_order
from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.models.catalog import model_class

BASELINE = "baseline"
# The parts of a split's training rows that the learning curves fit, beside the whole.
LEARNING_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_LEARNERS = ("knn", "tree")
MOST_ROC_CLASSES = 6


class Trial(NamedTuple):
    winners: np.ndarray
    probabilities: np.ndarray
    fit_seconds: float
    predict_seconds: float  # for each row
    learning: np.ndarray  # the accuracy at each of LEARNING_SHARES, if measured


@dataclass(frozen=True, eq=False)
class Contender:
    name: str  # as after --model, or "baseline"
    evaluation: Evaluation
    right: np.ndarray  # for each scored row
    effective_rows: float
    rocs: dict[int, Roc]  # by class, against the rest
    learning: list[float]  # the accuracy at each of LEARNING_SHARES and then with all rows; empty if not measured
    fit_seconds: float
    predict_seconds: float
    final: Fitted | None  # fitted to every row

    @property
    def accuracy(self) -> float:
        return self.evaluation.accuracy

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.accuracy, self.effective_rows)


def run_trial(kind: str, rows: Rows, split: Split, threads: int) -> Trial:
    training, held_out = rows[split.training], rows.table[split.scored]
    started = time.perf_counter()
    model, settings, _ = fit_tuned(kind, training, threads)
    fitted = time.perf_counter()
    winners, probabilities = model.predict_with_probabilities(held_out, threads)
    seconds = fitted - started, (time.perf_counter() - fitted) / len(held_out)
    curve = np.empty(0)
    if kind in _LEARNERS and len(training) * LEARNING_SHARES[0] >= 2:

        def fit(table: Table, labels: Labels) -> Any:
            limited = {name: min(value, len(table)) for name, value in settings.items()}
            return model_class(kind).fit(table, labels, n_jobs=threads, **limited)

        order = stratified_order(training.labels, training.copies)
        sizes, scored = np.rint(np.multiply(LEARNING_SHARES, len(order))).astype(int), rows.labels[split.scored]
        curve = accuracies_by_size(
            fit, training.table, training.labels, order, sizes, (held_out, scored), n_jobs=threads
        )[0]
    return Trial(winners, probabilities, *seconds, curve)


def baseline_trial(training: Labels, rows: int) -> Trial:
    shares = training.counts() / len(training)
    return Trial(np.full(rows, shares.argmax()), np.broadcast_to(shares, (rows, len(shares))), 0, 0, np.empty(0))


def contender(name: str, trials: list[Trial], truth: Labels, units: np.ndarray, final: Fitted | None) -> Contender:
    """`truth` and `units` are those of the trials' scored rows, one trial after another."""
    winners = np.concatenate([trial.winners for trial in trials])
    probabilities = np.concatenate([trial.probabilities for trial in trials])
    evaluation, right = score_predictions(truth.classes, truth, winners, probabilities), winners == truth.codes
    curves = {code: roc(truth.codes == code, probabilities[:, code]) for code in _roc_classes(truth)}
    learning = []
    if all(len(trial.learning) for trial in trials):
        learning = np.average(
            [trial.learning for trial in trials], 0, [len(trial.winners) for trial in trials]
        ).tolist()
        learning.append(evaluation.accuracy)
    return Contender(
        name,
        evaluation,
        right,
        effective_rows(right, units),
        {code: curve for code, curve in curves.items() if curve is not None},
        learning,
        min(trial.fit_seconds for trial in trials),  # the slower ones waited for code to load, or for each other
        min(trial.predict_seconds for trial in trials),
        final,
    )


def _roc_classes(truth: Labels) -> list[int]:
    """The rarer of two classes, whose curve mirrors the other's; of more, the most common."""
    counts = truth.counts()
    by_size = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    return by_size[1:] if len(by_size) == 2 else by_size[:MOST_ROC_CLASSES]
