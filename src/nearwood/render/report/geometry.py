"""The geometry of the page's line charts, in percentages, so that they fit any width and their text keeps its size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearwood.analysis.comparison import Comparison
from nearwood.analysis.trials import BASELINE
from nearwood.render.charts import Chart, Series


class Polyline(NamedTuple):
    label: str
    model: str  # whose colour it takes
    points: str
    is_dashed: bool


class Drawing(NamedTuple):
    chart: Chart
    x_ticks: list[tuple[float, str]]  # from the left
    y_ticks: list[tuple[float, str]]  # from the top
    lines: list[Polyline]
    mark: tuple[float, float, str] | None = None


class _Axis(NamedTuple):
    start: float
    end: float

    def __call__(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.round((np.asarray(values) - self.start) / (self.end - self.start) * 100, 1) + 0.0

    def ticks(self, values: Sequence[float] | np.ndarray, style: str) -> list[tuple[float, str]]:
        return [(place, format(value, style)) for place, value in zip(self(values).tolist(), values, strict=True)]


def drawing(chart: Chart) -> Drawing:
    """A series of no model is a grey, dashed line to compare with."""
    series, values = list(chart.series), np.asarray(chart.series[0].x)
    stretch = np.log if chart.x_scale == "log count" else np.asarray
    if chart.x_scale == "rate":
        x, y, ticks = _Axis(0, 1), _Axis(1, 0), np.linspace(0, 1, 5)
        x_ticks, y_ticks = x.ticks(ticks, ".0%"), y.ticks(ticks, ".0%")
        series.append(Series("chance", ticks, ticks))
    else:
        x = _Axis(*stretch([values[0], max(values[-1], values[0] + 1)]))
        y, y_ticks = _accuracy_axis(np.concatenate([np.asarray(line.y) for line in series]).tolist())
        if chart.x_scale == "count":
            values = values[(values % max(1, round(_round_step((x.end - x.start) / 6))) == 0) | (values == values[0])]
        x_ticks = [(place, f"{value:,.0f}") for place, value in zip(x(stretch(values)).tolist(), values, strict=True)]
    lines = [
        Polyline(line.name, line.model or BASELINE, _points(x(stretch(line.x)), y(np.asarray(line.y))), not line.model)
        for line in reversed(series)
    ]
    point = chart.highlight
    return Drawing(chart, x_ticks, y_ticks, lines, point and (x([point.x])[0], y([point.y])[0], lines[-1].model))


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
