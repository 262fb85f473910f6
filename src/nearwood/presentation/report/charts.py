"""The geometry of the page's line charts, in percentages, so that they fit any width and their text keeps its size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearwood.analysis.comparison.compare import Comparison
from nearwood.analysis.comparison.trials import BASELINE, LEARNING_SHARES
from nearwood.analysis.tuning import Tuning
from nearwood.presentation.report.wording import TITLES, quoted
from nearwood.presentation.terminal import decimal

_DEPTHS_ALWAYS_SHOWN = 25


class Line(NamedTuple):
    label: str
    model: str  # whose colour it takes
    points: str
    is_dashed: bool


class Chart(NamedTuple):
    title: str
    caption: str
    x_label: str
    y_label: str
    x_ticks: list[tuple[float, str]]  # from the left
    y_ticks: list[tuple[float, str]]  # from the top
    lines: list[Line]
    mark: tuple[float, float, str] | None = None


class _Axis(NamedTuple):
    start: float
    end: float

    def __call__(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.round((np.asarray(values) - self.start) / (self.end - self.start) * 100, 1) + 0.0

    def ticks(self, values: Sequence[float] | np.ndarray, style: str) -> list[tuple[float, str]]:
        return [(place, format(value, style)) for place, value in zip(self(values).tolist(), values, strict=True)]


def tuning_chart(tuning: Tuning) -> Chart:
    shown = max(_DEPTHS_ALWAYS_SHOWN, 2 * tuning.best) + 1 if tuning.kind == "tree" else None
    values, training, held_out = tuning.values[:shown], tuning.training[:shown], tuning.held_out[:shown]
    x, (y, y_ticks) = _Axis(values[0], max(values[-1], values[0] + 1)), _accuracy_axis([*training, *held_out])
    step = max(1, round(_round_step((x.end - x.start) / 6)))
    return Chart(
        f"Choosing {'the depth' if tuning.kind == 'tree' else 'k'}: {tuning.best}",
        f"By {tuning.method}, on {tuning.rows:,} rows. The peak is a little optimistic, since it was picked.",
        "depth of the tree" if tuning.kind == "tree" else "k, the neighbours that vote",
        "accuracy",
        x.ticks([value for value in values.tolist() if value % step == 0 or value == values[0]], "d"),
        y_ticks,
        [
            Line("training rows", BASELINE, _points(x(values), y(training)), True),
            Line("held-out rows", tuning.kind, _points(x(values), y(held_out)), False),
        ],
        (x([tuning.best])[0], y([tuning.best_accuracy])[0], tuning.kind),
    )


def learning_chart(comparison: Comparison) -> Chart | None:
    models = [model for model in comparison.models if model.learning]
    if not models:
        return None
    sizes = np.multiply([*LEARNING_SHARES, 1], np.mean([len(split.training) for split in comparison.splits]))
    places = _Axis(math.log(sizes[0]), math.log(sizes[-1]))(np.log(sizes))
    y, y_ticks = _accuracy_axis([accuracy for model in models for accuracy in model.learning])
    return Chart(
        "Would more rows help?",
        "Held-out accuracy with part of the training rows, at the k and depth chosen for all of them. "
        "A curve that is still rising says yes.",
        "training rows",
        "accuracy",
        [(place, f"{size:,.0f}") for place, size in zip(places.tolist(), sizes, strict=True)],
        y_ticks,
        [Line(TITLES[model.name], model.name, _points(places, y(model.learning)), False) for model in models],
    )


def roc_charts(comparison: Comparison) -> list[Chart]:
    x, y, ticks, charts = _Axis(0, 1), _Axis(1, 0), np.linspace(0, 1, 5), []
    for code in comparison.best.rocs:
        lines = [Line("chance", BASELINE, _points(x(ticks), y(ticks)), True)]
        for model in reversed(comparison.models):
            curve = model.rocs[code]
            points = _points(x(curve.false_positive_rates), y(curve.true_positive_rates))
            lines.append(Line(f"{TITLES[model.name]} {decimal(curve.auc)}", model.name, points, False))
        title = f"Finding {quoted(comparison.best.evaluation.classes[code])}"
        labels = "other rows flagged by mistake", "rows found"
        charts.append(Chart(title, "", *labels, x.ticks(ticks, ".0%"), y.ticks(ticks, ".0%"), lines))
    return charts


def interval_axis(comparison: Comparison) -> _Axis:
    """From the left, wide enough for every model's interval, and for the baseline's unless that would crush them."""
    ends = [end for model in comparison.models for end in model.interval]
    if min(ends) - comparison.baseline.accuracy < 2 * (max(ends) - min(ends)):
        ends += comparison.baseline.interval
    return _Axis(min(ends), max(ends))


def _accuracy_axis(values: Sequence[float]) -> tuple[_Axis, list[tuple[float, str]]]:
    step = max(0.01, _round_step((max(values) - min(values)) / 5))
    top = max(1, math.ceil(max(values) / step - 1e-9))
    bottom = min(top - 1, math.floor(min(values) / step + 1e-9))
    axis = _Axis(top * step, bottom * step)
    return axis, axis.ticks(np.arange(bottom, top + 1) * step, ".0%")


def _round_step(least: float) -> float:
    """The next of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(max(least, 1e-9)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _points(xs: np.ndarray, ys: np.ndarray) -> str:
    """Rounding has made most points of a long curve equal to the one before."""
    moves = np.append(True, (np.diff(xs) != 0) | (np.diff(ys) != 0))
    return " ".join(f"{x:g},{y:g}" for x, y in zip(xs[moves].tolist(), ys[moves].tolist(), strict=True))
