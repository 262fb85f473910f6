"""Each line chart, described once. `plots/curves.py` draws it with Matplotlib, and `report/geometry.py` as SVG."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from numpy.typing import ArrayLike

from nearwood.render.terminal import distinct_labels, percent, shortened
from nearwood.runtime.errors import counted, figure

if TYPE_CHECKING:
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


class Highlight(NamedTuple):
    """A point to ring, such as the best k."""

    name: str
    x: float
    y: float


class Chart(NamedTuple):
    """Scores over whole numbers or, in a ROC chart, rates over other rates."""

    series: Sequence[Series]
    x_label: str
    y_label: str
    title: str = ""
    note: str = ""
    highlight: Highlight | None = None
    x_scale: Literal["count", "log count", "rate"] = "count"
    y_scale: Literal["rate", "amount"] = "rate"


def tuning_chart(tuning: "Tuning", shown: int | None = None) -> Chart:
    """Of the first `shown` values."""
    values, parameter = tuning.values[:shown], tuning.parameter
    is_rate, score = tuning.score == "accuracy", tuning.best_score
    name = "Accuracy" if is_rate else "RMSE"
    return Chart(
        [
            Series("held out", values, tuning.held_out[:shown], model=tuning.kind.name),
            Series("training", values, tuning.training[:shown]),
        ],
        tuning.kind.parameter.label,
        f"Weighted {name.replace('A', 'a')}" if tuning.weighted else name,
        f"{name} by {parameter}",
        f"{counted(tuning.rows, 'row')} scored by {tuning.method}",
        Highlight(
            f"best: {parameter} = {tuning.best}, {percent(score) if is_rate else figure(score)}", tuning.best, score
        ),
        y_scale="rate" if is_rate else "amount",
    )


def learning_chart(series: Sequence[Series], note: str) -> Chart:
    return Chart(series, "Training rows", "Held-out accuracy", "Learning curve" + "s" * (len(series) > 1), note)


def draws_chart(curves: "LearningCurves") -> Chart:
    draws, rows = counted(curves.repeats, "stratified draw"), counted(curves.rows, "row")
    lines = zip(curves.names, curves.means, curves.lows, curves.highs, strict=True)
    series = [Series(name, curves.sizes, mean, (low, high)) for name, mean, low, high in lines]
    chart = learning_chart(series, f"Mean and range of {draws}, each scored on {rows}")
    return chart if curves.score == "accuracy" else chart._replace(y_label="Held-out RMSE", y_scale="amount")


def roc_chart(
    curves: Mapping[str, "Roc"], title: str = "ROC curve", note: str = "", models: Sequence[str] = ()
) -> Chart:
    """Every point of each named curve, with its AUC in the legend."""
    named = zip_longest(distinct_labels(curves, _NAME_LETTERS), curves.values(), models)
    series = [Series(f"{name} (AUC {curve.auc:.3f})", curve[0], curve[1], model=model) for name, curve, model in named]
    return Chart(series, "False positive rate", "True positive rate", title, note, x_scale="rate")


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
