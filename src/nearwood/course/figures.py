"""The assignment's three plots."""

from collections.abc import Mapping, Sequence

import numpy as np

from nearwood.analysis.metrics import roc
from nearwood.course.assignment import ChosenK
from nearwood.registry import K
from nearwood.render.charts import Chart, Highlight, Series, roc_chart
from nearwood.render.plots.curves import draw_chart
from nearwood.render.plots.figure_files import save_plot
from nearwood.runtime.atomic import StrPath


def save_tuning(tuning: ChosenK, path: StrPath) -> None:
    scores, k = tuning.validation_accuracies, tuning.best_k
    best = Highlight(f"best: k = {k}, with test accuracy {tuning.test_accuracy:.1%}", k, scores[k - 1])
    line = Series("validation set", range(1, len(scores) + 1), scores)
    save_plot(draw_chart(Chart([line], K.label, "Validation accuracy", "Choosing k", highlight=best)), path)


def save_learning_curves(sizes: Sequence[int], curves: Mapping[int, Sequence[float]], path: StrPath) -> None:
    lines = [Series(f"k = {k}", sizes, scores) for k, scores in curves.items()]
    save_plot(draw_chart(Chart(lines, "Training rows", "Test accuracy", "Learning curve")), path)


def save_roc_curves(
    is_positive: np.ndarray, confidences: Mapping[int, np.ndarray], positive: object, path: StrPath
) -> None:
    """The complete curves, of which `roc_curve` prints some points."""
    curves = {f"k = {k}": curve for k, scores in confidences.items() if (curve := roc(is_positive, scores))}
    save_plot(draw_chart(roc_chart(curves, note=f"Positive class: {positive}")), path)
