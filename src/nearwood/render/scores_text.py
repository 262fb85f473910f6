"""An evaluation or a tuning as text."""

from collections.abc import Callable

from nearwood.analysis.amount_metrics import AmountEvaluation
from nearwood.analysis.metrics import Evaluation, commonest_mistakes
from nearwood.analysis.tuning import Tuning
from nearwood.render.drift_text import drift_text
from nearwood.render.terminal import UNDEFINED, decimal, paragraphs, percent, printable, screen_width, table, wrapped
from nearwood.runtime.errors import counted, figure
from nearwood.table.scores import BY_KEY

# With more classes a matrix is wider than a terminal, so the commonest mistakes stand in for it.
MOST_CLASSES_IN_MATRIX = 12
_MISTAKES_LISTED = 15
_ERRORS: dict[str, tuple[str, Callable[[float], str]]] = {
    "rmse": ("RMSE", figure),
    "mae": ("MAE", figure),
    "r2": ("R²", decimal),
    "median_percentage_error": ("Median percentage error", percent),
}


def evaluation_text(evaluation: Evaluation | AmountEvaluation) -> str:
    if isinstance(evaluation, AmountEvaluation):
        return _errors_text(evaluation)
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
        ["Log loss", decimal(evaluation.log_loss), ""],
    ]
    if evaluation.threshold is not None:
        headline.append(
            ["Threshold", percent(evaluation.threshold), f"the least probability of a predicted {evaluation.positive}"]
        )
    if (cost := evaluation.cost) is not None:
        mistakes = f"{cost.missed:,} missed and {counted(cost.false_alarms, 'false alarm')}"
        others = f"flagging none would cost {figure(cost.flagging_none)}, and all {figure(cost.flagging_all)}"
        headline.append(["Cost", figure(cost.total), f"{mistakes}; {others}"])
    per_class: list[list[object]] = [
        [
            *(figures.label, f"{figures.rows:,}"),
            *map(percent, (figures.precision, figures.recall, figures.f1)),
            *(decimal(figures.auc), "" if figures.seen_in_training else "not in training: every row is a mistake"),
        ]
        for figures in evaluation.per_class
    ]
    classes = table(["class", "rows", "precision", "recall", "F1", "AUC", ""], per_class)
    return paragraphs([table(None, headline), classes, _confusion_text(evaluation), _drift(evaluation)])


def _errors_text(evaluation: AmountEvaluation) -> str:
    rows = []
    for name, (title, written) in _ERRORS.items():
        own, ends, baseline = (
            getattr(evaluation, name),
            getattr(evaluation, f"{name}_interval"),
            getattr(evaluation.baseline, name),
        )
        own, baseline = (UNDEFINED if value is None else written(value) for value in (own, baseline))
        rows.append([title, own, " to ".join(map(written, ends)) if ends else UNDEFINED, baseline])
    header = [
        counted(evaluation.rows, "row"),
        "model",
        "95% interval",
        f"always {figure(evaluation.training_mean, 5)}, the mean",
    ]
    ranges = [
        f"{percent(asked, 0)} ranges hold {percent(held)} of the rows, and their median width is {figure(width)}."
        for asked, held, width in evaluation.ranges
    ]
    return paragraphs([table(header, rows, screen_width()), "\n".join(ranges), _drift(evaluation)])


def _drift(evaluation: Evaluation | AmountEvaluation) -> str:
    return wrapped(printable(drift_text(evaluation.drift)), screen_width())


def _confusion_text(evaluation: Evaluation) -> str:
    classes, confusion = evaluation.classes, evaluation.confusion
    if len(classes) <= MOST_CLASSES_IN_MATRIX:
        rows = [[label, *(f"{count:,}" for count in counts)] for label, counts in zip(classes, confusion, strict=True)]
        return table(["true \\ predicted", *classes[: evaluation.known]], rows, screen_width())
    if not (mistakes := commonest_mistakes(evaluation, _MISTAKES_LISTED)):
        return "No mistakes."
    rows = [[true, predicted, f"{count:,}"] for true, predicted, count in mistakes]
    return paragraphs(["The commonest mistakes:", table(["true", "predicted", "rows"], rows)])


def tuning_text(tuning: Tuning) -> str:
    best, score = tuning.best, BY_KEY[tuning.score]
    name, written = score.title, "{:.2%}".format if score.is_rate else figure
    rows = [
        [value, written(training), written(held_out), "<- best" if value == best else ""]
        for value, training, held_out in zip(tuning.values, tuning.training, tuning.held_out, strict=True)
    ]
    verdict = (
        f"Best {tuning.parameter} for the {tuning.kind.name} model: {best}, with {written(tuning.best_score)} "
        f"{'weighted ' * tuning.weighted}{name} ({tuning.method}, {counted(tuning.rows, 'row')})."
        + " It is the fewest within one standard error of the best score."
        * tuning.tuned.is_size
    )
    return paragraphs([table([tuning.parameter, "training", "held out", ""], rows), wrapped(verdict, screen_width())])
