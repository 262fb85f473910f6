"""The learned model's held-out loss beside CatBoost's, its ranges, and its mistakes beside plain kNN's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.accuracy_tables import RealTable, real_tables
from benchmarks.catboost_peer import catboost_answers, for_catboost
from nearwood import AutoKNNClassifier, AutoKNNRegressor, KNNClassifier

NOISE_COLUMNS = 50
COVERAGE = 0.9


def auto_answers(train: pd.DataFrame, target: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    if target.dtype.kind == "f":
        return AutoKNNRegressor().fit(train, target).predict(test)
    return AutoKNNClassifier().fit(train, target).predict_proba(test)


class Outcome(NamedTuple):
    table: RealTable
    ratio: float  # of auto's log loss or RMSE to CatBoost's
    figures: np.ndarray  # the mistakes of auto, auto with noise, plain kNN and CatBoost; or coverage and width


def on_classes(table: RealTable) -> Outcome:
    X, y, losses, mistakes = table.features, table.target, [], []
    noise = np.random.default_rng(0).normal(size=(len(y), NOISE_COLUMNS))
    noisy, declared = X.join(pd.DataFrame(noise).add_prefix("noise")), for_catboost(X)
    for train, test in table.splits():
        plain = KNNClassifier("auto").fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
        shares = [auto_answers(each.iloc[train], y[train], each.iloc[test]) for each in (X, noisy)]
        shares = np.array([*shares, plain, catboost_answers(declared.iloc[train], y[train], declared.iloc[test])])
        is_true = np.unique(y[train]) == y[test, None]
        losses.append(-np.log(np.maximum((shares * is_true).sum(axis=2), 1e-6)))
        mistakes.append(np.unique(y[train])[shares.argmax(axis=2)] != y[test])
    loss = np.hstack(losses).mean(axis=1)
    return Outcome(table, loss[0] / loss[-1], 100 * np.hstack(mistakes).mean(axis=1))


def on_numbers(table: RealTable) -> Outcome:
    """The peer's ranges are split conformal, on a fifth of the rows. Widths are compared once both cover 90%."""
    X, y, declared, parts = table.features, table.target, for_catboost(table.features), []
    for train, test in table.splits():
        model = AutoKNNRegressor().fit(X.iloc[train], y[train])
        predicted, (low, high) = model.predict(X.iloc[test]), model.predict_interval(X.iloc[test], COVERAGE)
        most = np.random.default_rng(0).permutation(train)[len(train) // 5 :]
        peers = [catboost_answers(declared.iloc[rows], y[rows], declared.iloc[test]) for rows in (train, most)]
        parts.append([*np.abs([predicted, *peers] - y[test]), high - predicted, (low <= y[test]) & (y[test] <= high)])
    own, peer, conformal, reaches, covered = np.hstack(parts)
    width = np.quantile(own / reaches, COVERAGE) * reaches.mean() / np.quantile(conformal, COVERAGE)
    return Outcome(table, np.sqrt(np.mean(own**2) / np.mean(peer**2)), np.array([100 * covered.mean(), width]))


def markdown() -> str:
    outcomes = [(on_classes if table.task == "classes" else on_numbers)(table) for table in real_tables()]
    by_task = {
        task: [each for each in outcomes if each.table.task == task] for task in ("classes", "numbers", "series")
    }
    rows = []
    for task, group in by_task.items():
        for title, own in ((task, group), ("of those, set aside", [each for each in group if each.table.set_aside])):
            if ratios := [each.ratio for each in own]:
                figures = (_geometric_mean(ratios), np.median(ratios), max(ratios))
                rows.append([title, len(own), *(f"{each:.2f}" for each in figures), sum(r > 1 for r in ratios)])
    mistakes = np.mean([each.figures for each in by_task["classes"]], axis=0)
    notes = ["Mean mistakes: auto {:.1f}%, with 50 noise columns {:.1f}%, plain kNN {:.1f}%, CatBoost {:.1f}%."]
    notes = [notes[0].format(*mistakes)]
    for task in ("numbers", "series"):
        coverages, widths = np.transpose([each.figures for each in by_task[task]])
        notes.append(
            f"On {task}, 90% ranges cover {coverages.mean():.1f}% (from {coverages.min():.1f}%), and are "
            f"{_geometric_mean(widths):.2f} times as wide as the peer's."
        )
    lists = [
        f"**{task.capitalize()}**: "
        + ", ".join(f"{each.table.name} {each.ratio:.2f}" for each in sorted(group, key=lambda each: each.ratio))
        + "."
        for task, group in by_task.items()
    ]
    header = ["tables", "count", "geometric mean", "median", "worst", "behind CatBoost"]
    return "\n\n".join([_table(header, rows), "\n".join(notes), *lists])


def _geometric_mean(values: Sequence[float] | np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))
