"""One kind of model on trial: tuned and fitted without some rows, and scored on those."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearwood.analysis.certainty import effective_rows, interval
from nearwood.analysis.learning_curves import scores_by_size
from nearwood.analysis.metrics import Evaluation, Roc, roc, score_predictions
from nearwood.analysis.tuning import Tuning, can_hold_out, tune_model
from nearwood.model import Model
from nearwood.registry import Kind
from nearwood.table.holdout import Examples, Split
from nearwood.table.target import Prediction, Target, classes_of

BASELINE = "baseline"
# The parts of a split's training rows that the learning curves fit, beside the whole.
LEARNING_SHARES = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
MOST_ROC_CLASSES = 6


class Fitted(NamedTuple):
    model: Model
    settings: dict[str, int]  # what makes the model's own `fit` give this model
    tuning: Tuning | None = None


class Trial(NamedTuple):
    prediction: Prediction
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0  # for each row
    learning: Sequence[float] = ()  # the score at each of LEARNING_SHARES, if measured


def fit_tuned(kind: Kind, examples: Examples, threads: int, with_curve: bool = False) -> Fitted:
    """With k or the depth chosen from these rows alone. The score of every value, `with_curve`, costs a little more."""
    alone, name = examples.subset(slice(None)), kind.parameter.name
    if kind.is_tuned != "always":
        return Fitted(kind.model.fit(examples if kind.is_tuned == "by itself" else alone, n_jobs=threads), {})
    if examples.are_independent and not with_curve:
        model = kind.model.fit(alone, n_jobs=threads, **{name: "auto"})
        return Fitted(model, {name: model.setting})
    if not can_hold_out(examples):  # one group or one moment is left, within which rows are as good as independent
        return fit_tuned(kind, alone, threads)
    tuning = tune_model(kind, examples, {"n_jobs": threads})
    return Fitted(kind.model.fit(alone, n_jobs=threads, **{name: tuning.best}), {name: tuning.best}, tuning)


def run_trial(kind: Kind, split: Split, threads: int) -> Trial:
    training, held_out = split.examples[split.kept], split.held_out
    started = time.perf_counter()
    model, settings, _ = fit_tuned(kind, training, threads)
    fitted = time.perf_counter()
    prediction = model.predict(held_out.table, threads, detailed=True)
    trial = Trial(prediction, fitted - started, (time.perf_counter() - fitted) / len(held_out))
    if kind.is_tuned != "always" or len(training) * LEARNING_SHARES[0] < 2:
        return trial
    sizes = np.rint(np.multiply(LEARNING_SHARES, len(training))).astype(int)
    return trial._replace(learning=scores_by_size(kind, split, sizes, {**settings, "n_jobs": threads})[0].tolist())


def baseline_trial(training: Examples, rows: int) -> Trial:
    return Trial(training.blank_target.estimate(training.target_sums()[None], True).take(np.zeros(rows, np.intp)))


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


def _roc_classes(truth: Target) -> list[int]:
    """The rarer of two classes, whose curve mirrors the other's; of more, the most common."""
    counts = np.bincount(truth.values)
    by_size = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    return by_size[1:] if len(by_size) == 2 else by_size[:MOST_ROC_CLASSES]


def contender(name: str, trials: list[Trial], truth: Target, units: np.ndarray, final: Fitted | None) -> Contender:
    """`truth` and `units` are those of the trials' scored rows, one trial after another."""
    values, shares, _ = Prediction.joined([trial.prediction for trial in trials])
    assert shares is not None
    shares = np.pad(shares, ((0, 0), (0, len(classes_of(truth)) - shares.shape[1])))  # test rows may have new classes
    evaluation, right = score_predictions(truth, truth, Prediction(values, shares)), values == truth.values
    curves = {code: roc(truth.values == code, shares[:, code]) for code in _roc_classes(truth)}
    learning = []
    if all(trial.learning for trial in trials):
        rows = [len(trial.prediction.values) for trial in trials]
        learning = [*np.average([trial.learning for trial in trials], 0, rows).tolist(), evaluation.accuracy]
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
