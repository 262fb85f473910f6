"""Each chart of lines or dots, once. `plots/curves.py` draws it with Matplotlib, and `report/geometry.py` as SVG."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from nearwood.render.terminal import capitalised, distinct_labels, shortened
from nearwood.runtime.errors import counted, figure
from nearwood.table.scores import BY_KEY, Score

if TYPE_CHECKING:
    from nearwood.analysis.amount_metrics import ErrorSample
    from nearwood.analysis.gains import RankedRows
    from nearwood.analysis.learning_curves import LearningCurves
    from nearwood.analysis.metrics import Roc
    from nearwood.analysis.tuning import Tuning

MOST_IN_LEGEND = 16
_NAME_LETTERS = 20


class Series(NamedTuple):
    name: str
    x: ArrayLike
    y: ArrayLike  # NaN where there is no score
    band: tuple[ArrayLike, ArrayLike] | None = None  # its lower and upper edge
    model: str | None = None  # whose colour it takes on the report's page
    is_dots: bool = False
    is_guide: bool = False  # such as the diagonal of a ROC curve


class Highlight(NamedTuple):
    """A point to ring, such as the best k."""

    name: str
    x: float
    y: float


class Chart(NamedTuple):
    series: Sequence[Series]
    x_label: str
    y_label: str
    title: str = ""
    note: str = ""
    highlight: Highlight | None = None
    x_scale: Literal["count", "log count", "rate", "amount"] = "count"
    y_scale: Literal["rate", "amount"] = "rate"


def tuning_chart(tuning: "Tuning", shown: int | None = None) -> Chart:
    """The training and held-out scores at the first `shown` values of the parameter."""
    values, parameter, score = tuning.values[:shown], tuning.parameter, BY_KEY[tuning.score]
    return Chart(
        [
            Series("held out", values, tuning.held_out[:shown], model=tuning.kind.name),
            Series("training", values, tuning.training[:shown]),
        ],
        tuning.tuned.label,
        f"Weighted {score.title}" if tuning.weighted else capitalised(score.title),
        f"{capitalised(score.title)} by {parameter}",
        f"{counted(tuning.rows, 'row')} scored by {tuning.method}",
        Highlight(
            f"best: {parameter} = {tuning.best}, {score.text(tuning.best_score)}", tuning.best, tuning.best_score
        ),
        y_scale="rate" if score.is_rate else "amount",
    )


def learning_chart(series: Sequence[Series], note: str, score: Score) -> Chart:
    title, scale = "Learning curve" + "s" * (len(series) > 1), "rate" if score.is_rate else "amount"
    return Chart(series, "Training rows", f"Held-out {score.title}", title, note, y_scale=scale)  # type: ignore[arg-type]


def learning_curves_chart(curves: "LearningCurves") -> Chart:
    draws, rows = counted(curves.repeats, "draw" if curves.method else "stratified draw"), counted(curves.rows, "row")
    lines = zip(curves.names, curves.means, curves.lows, curves.highs, strict=True)
    series = [Series(name, curves.sizes, mean, (low, high)) for name, mean, low, high in lines]
    note = f"Mean and range of {draws}, each scored on {rows}{f' by {curves.method}' * bool(curves.method)}"
    chart = learning_chart(series, note, BY_KEY[curves.score])
    return chart._replace(y_label=f"{chart.y_label}, weighted") if curves.weighted else chart


def roc_chart(
    curves: Mapping[str, "Roc"], title: str = "ROC curve", note: str = "", models: Sequence[str] = ()
) -> Chart:
    """Every point of each named curve, with its AUC in the legend."""
    named = zip_longest(distinct_labels(curves, _NAME_LETTERS), curves.values(), models)
    series = [Series(f"{name} (AUC {curve.auc:.3f})", curve[0], curve[1], model=model) for name, curve, model in named]
    series.append(Series("chance", [0, 1], [0, 1], is_guide=True))
    return Chart(series, "False positive rate", "True positive rate", title, note, x_scale="rate")


def predicted_chart(sample: "ErrorSample", scored: str, name: str = "", model: str | None = None) -> Chart:
    """`scored` says which rows these are. `name` is the model's in a legend."""
    ends = [min(sample.actual.min(), sample.predicted.min()), max(sample.actual.max(), sample.predicted.max())]
    dots = Series(name, sample.actual, sample.predicted, model=model, is_dots=True)
    labels = [f"{word} {shortened(sample.name, 40)}" for word in ("Actual", "Predicted")]
    series = [dots, Series("exact", ends, ends, is_guide=True)]
    return Chart(
        series, labels[0], labels[1], "Predicted against actual", _errors_note(sample, scored), None, "amount", "amount"
    )


def residuals_chart(sample: "ErrorSample", scored: str) -> Chart:
    dots = Series("", sample.predicted, sample.actual - sample.predicted, is_dots=True)
    series = [dots, Series("exact", [sample.predicted.min(), sample.predicted.max()], [0, 0], is_guide=True)]
    x_label, note = f"Predicted {shortened(sample.name, 40)}", _errors_note(sample, scored)
    return Chart(series, x_label, "Actual minus predicted", "Residuals", note, None, "amount", "amount")


def _errors_note(sample: "ErrorSample", scored: str) -> str:
    shown = f"; {len(sample.actual):,} shown" * (len(sample.actual) < sample.rows)
    explained = "" if sample.errors.r2 is None else f"; R² {sample.errors.r2:.3f}"
    return f"{scored}{shown}; RMSE {figure(sample.errors.rmse)}{explained}"


def decision_charts(rankings: Mapping[str, "RankedRows"], models: Sequence[str], label: str) -> list[Chart]:
    """Gains, precision against recall, and the first model's calibration. `label` names the positive class."""
    named, first = list(zip(rankings.items(), models, strict=True)), next(iter(rankings.values()))
    rate, (predicted, observed) = first.is_positive.mean(), first.calibration
    gains = [Series(name, *own.gains, model=model) for (name, own), model in named]
    precisions = [Series(name, *own.precision_by_recall, model=model) for (name, own), model in named]
    ends = [0, max(*predicted, *observed)]
    calibration = [Series(gains[0].name, predicted, observed, model=models[0]), Series("exact", ends, ends)]
    gains.append(Series("at random", [0, 1], [0, 1]))
    precisions.append(Series("at random", [0, 1], [rate, rate]))
    chart, found = partial(Chart, x_scale="rate"), f"{label} rows found"
    return [
        chart(gains, "Rows looked at, likeliest first", found, "Gains"),
        chart(precisions, found, f"Flagged rows that are {label}", "Precision and recall"),
        chart(calibration, "Predicted probability", f"Rows that are {label}", "Calibration", "In bins of equal rows"),
    ]


def class_roc_chart(curves: Mapping[Any, "Roc"], scored: str, model_name: str = "") -> Chart:
    """Curves by class. Of more than a legend can name, the lowest are drawn: those are the ones to look at."""
    shown = list(curves)
    if len(curves) == 1:
        note = f"{scored}; {shortened(str(shown[0]), 30)} is positive"
        return roc_chart({model_name or str(shown[0]): curves[shown[0]]}, note=note)
    aucs = {label: curve.auc for label, curve in curves.items()}
    note = f"{scored}; mean AUC {sum(aucs.values()) / len(aucs):.3f}"
    if len(shown) > MOST_IN_LEGEND:
        shown = sorted(shown, key=aucs.__getitem__)[:MOST_IN_LEGEND]
        note += f"; the lowest {len(shown)} of {len(curves):,} classes"
    named = {f"{model_name}: {label}" if model_name else str(label): curves[label] for label in shown}
    return roc_chart(named, "ROC curves, each class against the rest", note)
