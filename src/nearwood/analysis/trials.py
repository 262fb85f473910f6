"""One kind of model on trial: tuned and fitted without some rows, and scored on those."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis import certainty
from nearwood.analysis.amount_metrics import Errors, errors_of
from nearwood.analysis.doubts import Verdicts
from nearwood.analysis.metrics import Evaluation, Roc, roc, score_predictions
from nearwood.analysis.tuning import Tuning, can_hold_out, tune_model
from nearwood.model import Model
from nearwood.registry import AUTO, Kind
from nearwood.table.amounts import Amounts
from nearwood.table.holdout import Examples, Split
from nearwood.table.scores import ACCURACY, BALANCED, Score
from nearwood.table.target import Prediction, Target, classes_of

BASELINE = "baseline"
MOST_ROC_CLASSES = 6


class Fitted(NamedTuple):
    model: Model
    settings: dict[str, Any]  # what makes the model's own `fit` give this model
    tuning: Tuning | None = None


class Trial(NamedTuple):
    prediction: Prediction
    settings: dict[str, Any]
    model: Model | None = None  # of numbers, whose ranges may be wanted
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0  # for each row


def fit_tuned(kind: Kind, examples: Examples, score: Score, threads: int, with_curve: bool = False) -> Fitted:
    """With k or the leaves chosen from these rows alone. The training scores, `with_curve`, cost a little more."""
    settings: dict[str, Any] = (
        {"class_weight": "balanced"} if score == BALANCED and "class_weight" in kind.settings else {}
    )
    # As `fit` would be given them: it finds their copies for itself.
    given, tuning = Examples(examples.table, examples.target, examples.groups, examples.times), None
    if kind.is_tuned == "always":
        name = (kind.size or kind.parameter).name
        if not can_hold_out(examples):  # one group or one moment is left, within which rows are as good as independent
            examples = examples.subset(slice(None))
        if can_hold_out(examples):
            request = settings | {"n_jobs": threads, name: "auto"}
            tuning = tune_model(kind, examples, request, score=score.name, with_training=with_curve)
        settings[name] = 1 if tuning is None else tuning.best
    return Fitted(kind.model.fit(given, n_jobs=threads, **settings), settings, tuning)


def run_trial(kind: Kind, split: Split, score: Score, threads: int) -> Trial:
    training, held_out = split.examples[split.kept], split.held_out
    started = time.perf_counter()
    model, settings, _ = fit_tuned(kind, training, score, threads)
    fitted = time.perf_counter()
    prediction = model.predict(held_out.table, threads, detailed=True)
    seconds = fitted - started, (time.perf_counter() - fitted) / len(held_out)
    return Trial(prediction, settings, model if isinstance(model.target, Amounts) else None, *seconds)


def baseline_trial(training: Examples, rows: int) -> Trial:
    values, shares, _ = training.blank_target.estimate(training.target_sums()[None], True)
    return Trial(
        Prediction(values.repeat(rows), None if shares is None else np.broadcast_to(shares, (rows, shares.size))), {}
    )


class HeldOut(NamedTuple):
    """The held-out rows, one split after another."""

    truth: Target
    units: np.ndarray  # a number from 0 for each, shared with the rows that are not independent of it
    score: Score
    worth: float  # of each independent row, as evidence


@dataclass(frozen=True, eq=False)
class Contender:
    name: str  # as after --model, or "baseline"
    scored: HeldOut
    trials: list[Trial]  # without their predictions' probabilities
    values: np.ndarray  # predicted
    losses: np.ndarray  # by the score in use
    row_losses: np.ndarray  # by the one that tunes for it
    evaluation: Evaluation | None  # for classes
    errors: Errors | None  # for numbers
    rocs: dict[int, Roc]  # by class, against the rest
    positive_shares: np.ndarray | None  # the probabilities of the positive class, if there is one
    final: Fitted | None  # fitted to every row
    verdicts: Verdicts | None = None  # on the scored rows' targets, by the learned model

    @property
    def value(self) -> float:
        return float(self.scored.score.of(self.losses.sum(), len(self.losses)))

    @property
    def mistakes(self) -> np.ndarray:
        return ACCURACY.losses(self.scored.truth, Prediction(self.values))

    @property
    def effective_rows(self) -> float:
        return certainty.effective_rows(self.losses, self.scored.units)

    def interval(self, score: Score | None = None, luck: float = 0.0) -> tuple[float, float]:
        """Of the score in use, or of accuracy."""
        losses = self.mistakes if score == ACCURACY else self.losses
        rows = certainty.effective_rows(losses, self.scored.units) * self.scored.worth
        return certainty.interval(score or self.scored.score, losses, rows, luck)

    @property
    def fit_seconds(self) -> float:
        """The slower trials waited for code to load, or for each other."""
        return min(trial.fit_seconds for trial in self.trials)

    @property
    def predict_seconds(self) -> float:
        return min(trial.predict_seconds for trial in self.trials)


def contender(name: str, trials: list[Trial], scored: HeldOut, final: Fitted | None) -> Contender:
    truth, prediction = (
        scored.truth,
        Prediction.joined([trial.prediction for trial in trials]) if trials[1:] else trials[0].prediction,
    )
    (values, shares, _), losses = prediction, scored.score.losses(truth, prediction)
    trials[:] = [trial._replace(prediction=trial.prediction._replace(probabilities=None)) for trial in trials]
    verdicts = Verdicts.of(truth, prediction) if name == AUTO.name else None
    if shares is None:
        return Contender(
            name,
            scored,
            trials,
            values,
            losses,
            losses,
            None,
            errors_of(truth.values, values),
            {},
            None,
            final,
            verdicts,
        )
    trained = replace(truth, classes=classes_of(truth)[: shares.shape[1]])  # type: ignore[call-arg]
    curves = {
        code: roc(truth.values == code, shares[:, code]) for code in _roc_classes(truth) if code < shares.shape[1]
    }
    rocs, positive = {code: curve for code, curve in curves.items() if curve is not None}, truth.decision.positive
    own = None if positive is None else shares[:, positive].copy()
    return Contender(
        name,
        scored,
        trials,
        values,
        losses,
        scored.score.row_by_row.losses(truth, prediction),
        score_predictions(trained, truth, prediction),
        None,
        rocs,
        own,
        final,
        verdicts,
    )


def _roc_classes(truth: Target) -> list[int]:
    """The positive class, or else the most common ones."""
    if truth.decision.positive is not None:
        return [truth.decision.positive]
    counts = np.bincount(truth.values)
    return np.argsort(-counts, kind="stable")[: min(MOST_ROC_CLASSES, np.count_nonzero(counts))].tolist()
