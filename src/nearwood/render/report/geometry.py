"""The geometry of the page's line charts, in percentages, so that they fit any width and their text keeps its size."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nearwood.analysis.comparison import Comparison
from nearwood.analysis.trials import BASELINE
from nearwood.render.charts import Chart


class Polyline(NamedTuple):
    label: str
    model: str  # whose colour it takes
    points: str
    is_dashed: bool
    is_dots: bool = False


class Drawing(NamedTuple):
    chart: Chart
    x_ticks: list[tuple[float, str]]  # from the left
    y_ticks: list[tuple[float, str]]  # from the top
    lines: list[Polyline]
    mark: tuple[float, float, str] | None = None


class _Axis(NamedTuple):
    """Maps values to percentages of the way from `start` to `end`."""

    start: float
    end: float

    def __call__(self, values: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.round((np.asarray(values) - self.start) / (self.end - self.start) * 100, 1) + 0.0


def drawing(chart: Chart) -> Drawing:
    """The chart's ticks and lines. A series without a model is drawn as a grey, dashed reference line."""
    series, stretch = list(chart.series), np.log if chart.x_scale == "log count" else np.asarray
    xs = np.concatenate([np.asarray(line.x, float) for line in series])
    ys = np.concatenate([np.asarray(line.y, float) for line in series])
    y, y_ticks = _round_axis(ys, chart.y_scale == "rate", is_upward=True)
    if chart.x_scale in ("rate", "amount"):
        x, x_ticks = _round_axis(xs, chart.x_scale == "rate", is_upward=False)
    else:
        values = np.asarray(series[0].x)
        x = _Axis(*stretch([values[0], max(values[-1], values[0] + 1)]))
        if chart.x_scale == "count":
            step = max(1, round(_round_step((x.end - x.start) / 6)))
            values = values[((values % step == 0) & (values - values[0] >= step / 2)) | (values == values[0])]
        x_ticks = [(place, _brief(value)) for place, value in zip(x(stretch(values)).tolist(), values, strict=True)]
    lines = [
        Polyline(
            line.name,
            line.model or BASELINE,
            _points(x(stretch(line.x)), y(np.asarray(line.y))),
            not line.model,
            line.is_dots,
        )
        for line in reversed(series)
    ]
    point = chart.highlight
    return Drawing(chart, x_ticks, y_ticks, lines, point and (x([point.x])[0], y([point.y])[0], lines[-1].model))


def interval_axis(comparison: Comparison) -> _Axis:
    """The axis of the models' intervals, better to the right. Those far behind the best are left off it."""
    intervals = [model.interval() for model in comparison.ranking]
    reach = 12 * (intervals[0][1] - intervals[0][0])
    ends = [end for own in intervals if abs(sum(own) - sum(intervals[0])) / 2 <= reach for end in own]
    low, high = min(ends), max(*ends, min(ends) * (1 + 1e-9) + 1e-100)
    return _Axis(low, high) if comparison.score.is_rate else _Axis(high, low)


def _round_axis(values: np.ndarray, is_rate: bool, is_upward: bool) -> tuple[_Axis, list[tuple[float, str]]]:
    step = max(0.01 * is_rate, _round_step((np.ptp(values) or abs(values[0]) / 10) / 5))
    top = max(1 if is_rate else -math.inf, math.ceil(values.max() / step - 1e-9))
    bottom = min(top - 1, math.floor(values.min() / step + 1e-9))
    axis = _Axis(top * step, bottom * step) if is_upward else _Axis(bottom * step, top * step)
    ticks = np.arange(bottom, top + 1) * step
    return axis, [
        (at, f"{tick:.0%}" if is_rate else _brief(tick)) for at, tick in zip(axis(ticks).tolist(), ticks, strict=True)
    ]


def _brief(value: float) -> str:
    """Short enough for a phone's axis."""
    size, suffix = next(
        (unit for unit in ((1e9, "B"), (1e6, "M")) if abs(value) >= unit[0]),
        (1e3, "k") if abs(value) >= 1e4 else (1, ""),
    )
    return f"{value:.0e}" if abs(value) >= 1e13 else f"{value / size:z,.{4 if size == 1 else 3}g}{suffix}"


def _round_step(least: float) -> float:
    """The next of 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(max(least, 1e-300)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _points(xs: np.ndarray, ys: np.ndarray) -> str:
    """SVG points, without those that rounding has made equal to the one before."""
    moves = np.append(True, (np.diff(xs) != 0) | (np.diff(ys) != 0))
    return " ".join(f"{x:g},{y:g}" for x, y in zip(xs[moves].tolist(), ys[moves].tolist(), strict=True))
