"""An evaluation or a tuning as text."""

import numpy as np

from nearwood.analysis.metrics import Evaluation
from nearwood.analysis.tuning import Tuning
from nearwood.render.terminal import decimal, percent, screen_width, table, wrapped
from nearwood.runtime.errors import counted

# With more classes a matrix is wider than a terminal, so the commonest mistakes stand in for it.
MOST_CLASSES_IN_MATRIX = 12
_MISTAKES_LISTED = 15


def evaluation_text(evaluation: Evaluation) -> str:
    low, high = map(percent, evaluation.accuracy_interval)
    right = f"{evaluation.correct:,} of {counted(evaluation.rows, 'row')}; 95% interval {low} to {high}"
    if evaluation.auc is None:
        auc: list[object] = ["undefined", evaluation.why_no_auc]
    else:
        auc = [decimal(evaluation.auc), "the mean, each class against the rest" if len(evaluation.classes) > 2 else ""]
    headline: list[list[object]] = [
        ["Accuracy", percent(evaluation.accuracy), right],
        ["Balanced accuracy", percent(evaluation.balanced_accuracy), "the mean recall"],
        ["AUC", *auc],
    ]
    per_class: list[list[object]] = [
        [
            *(figures.label, f"{figures.rows:,}"),
            *map(percent, (figures.precision, figures.recall, figures.f1)),
            *(decimal(figures.auc), "" if figures.seen_in_training else "not in training: every row is a mistake"),
        ]
        for figures in evaluation.per_class
    ]
    classes = table(["class", "rows", "precision", "recall", "F1", "AUC", ""], per_class)
    return "\n\n".join([table(None, headline), classes, _confusion_text(evaluation)])


def _confusion_text(evaluation: Evaluation) -> str:
    classes, confusion = evaluation.classes, evaluation.confusion
    if len(classes) <= MOST_CLASSES_IN_MATRIX:
        rows = [[label, *(f"{count:,}" for count in counts)] for label, counts in zip(classes, confusion, strict=True)]
        return table(["true \\ predicted", *classes[: evaluation.known]], rows, screen_width())
    pairs = [(true, predicted) for true, predicted in np.argwhere(confusion).tolist() if true != predicted]
    if not pairs:
        return "No mistakes."
    pairs.sort(key=lambda pair: -confusion[pair])
    rows = [[classes[true], classes[wrong], f"{confusion[true, wrong]:,}"] for true, wrong in pairs[:_MISTAKES_LISTED]]
    return "The commonest mistakes:\n" + table(["true", "predicted", "rows"], rows)


def tuning_text(tuning: Tuning) -> str:
    best, accuracy = tuning.best, "class-weighted accuracy" if tuning.weighted else "accuracy"
    rows = [
        [value, percent(training, 2), percent(held_out, 2), "<- best" if value == best else ""]
        for value, training, held_out in zip(tuning.values, tuning.training, tuning.held_out, strict=True)
    ]
    verdict = (
        f"Best {tuning.parameter} for the {tuning.kind.name} model: {best}, with {percent(tuning.best_accuracy, 2)} "
        f"{accuracy} ({tuning.method}, {counted(tuning.rows, 'row')})."
    )
    return f"{table([tuning.parameter, 'training', 'held out', ''], rows)}\n\n{wrapped(verdict, screen_width())}"
