"""One kind of model, tuned and fitted on each split's training rows and scored on its held-out rows."""

import time
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis import certainty
from nearwood.analysis.amount_metrics import Errors, errors_of
from nearwood.analysis.doubts import TargetChecks
from nearwood.analysis.metrics import Evaluation, Roc, roc, score_predictions
from nearwood.analysis.tuning import Tuning, tune_model
from nearwood.model import Model
from nearwood.registry import AUTO, Kind
from nearwood.table.amounts import Amounts
from nearwood.table.holdout import Examples, Split
from nearwood.table.labels import classes_of
from nearwood.table.scores import ACCURACY, BALANCED, Score
from nearwood.table.target import Prediction, Target

BASELINE = "baseline"
MOST_ROC_CLASSES = 6


class TunedModel(NamedTuple):
    model: Model
    settings: dict[str, Any]  # the arguments with which `fit` gives this model
    tuning: Tuning | None = None


class Trial(NamedTuple):
    """One model's result on one split."""

    prediction: Prediction
    settings: dict[str, Any]
    model: Model | None = None  # kept only for a numeric target, to measure its ranges
    fit_seconds: float = 0.0
    predict_seconds: float = 0.0  # for each row


def fit_tuned(kind: Kind, examples: Examples, score: Score, threads: int, with_curve: bool = False) -> TunedModel:
    """Fit with k or the number of leaves chosen from these rows alone. `with_curve` adds the training scores."""
    settings: dict[str, Any] = (
        {"class_weight": "balanced"} if score == BALANCED and "class_weight" in kind.settings else {}
    )
    # As `fit` would be given them: it finds their copies for itself.
    given, tuning = Examples(examples.table, examples.target, examples.groups, examples.times), None
    if kind.is_tuned == "always":
        name = (kind.size or kind.parameter).name
        if (examples := examples.separable()).can_hold_out:
            request = settings | {"n_jobs": threads, name: "auto"}
            tuning = tune_model(kind, examples, request, score=score.name, with_training=with_curve)
        settings[name] = 1 if tuning is None else tuning.best
    return TunedModel(kind.model.fit(given, n_jobs=threads, **settings), settings, tuning)


def run_trial(kind: Kind, split: Split, score: Score, threads: int) -> Trial:
    training, held_out = split.examples[split.kept], split.held_out
    started = time.perf_counter()
    model, settings, _ = fit_tuned(kind, training, score, threads)
    fitted = time.perf_counter()
    prediction = model.predict(held_out.table, threads, detailed=True)
    seconds = fitted - started, (time.perf_counter() - fitted) / len(held_out)
    return Trial(prediction, settings, model if isinstance(model.target, Amounts) else None, *seconds)


def baseline_trial(training: Examples, rows: int) -> Trial:
    """Predict the training rows' class shares, or their mean, for each of `rows` rows."""
    values, shares, _ = training.blank_target.estimate(training.target_sums()[None], True)
    probabilities = None if shares is None else np.broadcast_to(shares, (rows, shares.size))
    return Trial(Prediction(values.repeat(rows), probabilities), {})


class HeldOut(NamedTuple):
    """The held-out rows, one split after another."""

    truth: Target
    units: np.ndarray  # a number from 0 for each, shared with the rows that are not independent of it
    score: Score
    worth: float  # the factor on the effective sample size: below 1 where folds share training rows


@dataclass(frozen=True, eq=False)
class Contender:
    """One model's, or the baseline's, results over all the splits."""

    name: str  # as after --model, or "baseline"
    scored: HeldOut
    trials: list[Trial]  # without their predictions' probabilities
    values: np.ndarray  # predicted
    losses: np.ndarray  # by the score in use
    row_losses: np.ndarray  # by `score.row_by_row`, which tuning uses
    evaluation: Evaluation | None  # for classes
    errors: Errors | None  # for numbers
    rocs: dict[int, Roc]  # by class, against the rest
    positive_shares: np.ndarray | None  # the probabilities of the positive class, if there is one
    final: TunedModel | None  # fitted to every row
    checks: TargetChecks | None  # of the scored rows; only the learned model has them

    @property
    def value(self) -> float:
        return float(self.scored.score.of(self.losses.sum(), len(self.losses)))

    @property
    def mistakes(self) -> np.ndarray:
        return ACCURACY.losses(self.scored.truth, Prediction(self.values))

    @property
    def effective_rows(self) -> float:
        return certainty.effective_rows(self.losses, self.scored.units)

    def interval(self, score: Score | None = None, bias: float = 0.0) -> tuple[float, float]:
        """The 95% interval of the score in use, or of accuracy."""
        losses = self.mistakes if score == ACCURACY else self.losses
        rows = certainty.effective_rows(losses, self.scored.units) * self.scored.worth
        return certainty.interval(score or self.scored.score, losses, rows, bias)

    @property
    def fit_seconds(self) -> float:
        """The fastest trial's, since the others waited for code to load or for each other."""
        return min(trial.fit_seconds for trial in self.trials)

    @property
    def predict_seconds(self) -> float:
        return min(trial.predict_seconds for trial in self.trials)


def contender(name: str, trials: list[Trial], scored: HeldOut, final: TunedModel | None) -> Contender:
    """Score the trials together. Their probabilities are dropped from `trials` in place, to free the memory."""
    truth, score = scored.truth, scored.score
    prediction = Prediction.joined([trial.prediction for trial in trials]) if trials[1:] else trials[0].prediction
    trials[:] = [trial._replace(prediction=trial.prediction._replace(probabilities=None)) for trial in trials]
    values, shares, _ = prediction
    losses = score.losses(truth, prediction)
    positive = truth.decision.positive
    return Contender(
        name,
        scored,
        trials,
        values,
        losses,
        row_losses=losses if shares is None else score.row_by_row.losses(truth, prediction),
        evaluation=None if shares is None else score_predictions(_as_trained(truth, shares), truth, prediction),
        errors=errors_of(truth.values, values) if shares is None else None,
        rocs={} if shares is None else _rocs(truth, shares),
        positive_shares=None if shares is None or positive is None else shares[:, positive].copy(),
        final=final,
        checks=TargetChecks.of(truth, prediction) if name == AUTO.name else None,
    )


def _as_trained(truth: Target, shares: np.ndarray) -> Target:
    """The target with only the classes that the model has probabilities for."""
    return replace(truth, classes=classes_of(truth)[: shares.shape[1]])  # type: ignore[call-arg]


def _rocs(truth: Target, shares: np.ndarray) -> dict[int, Roc]:
    known = [code for code in _roc_classes(truth) if code < shares.shape[1]]
    return {code: curve for code in known if (curve := roc(truth.values == code, shares[:, code])) is not None}


def _roc_classes(truth: Target) -> list[int]:
    """The positive class, or else the most common ones."""
    if truth.decision.positive is not None:
        return [truth.decision.positive]
    counts = np.bincount(truth.values)
    return np.argsort(-counts, kind="stable")[: min(MOST_ROC_CLASSES, np.count_nonzero(counts))].tolist()
