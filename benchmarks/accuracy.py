"""The held-out error of the learned distance, beside tuned plain kNN and gradient boosting."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.accuracy_tables import RealTable, real_tables
from nearwood.api.neighbor_estimators import AutoKNNClassifier, KNNClassifier
from nearwood.api.results import tune

FOLDS = 3
NOISE_COLUMNS = 50

# From training rows, their labels and test rows to the predicted labels.
Method = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], np.ndarray]


def tuned_plain(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    models = [KNNClassifier(weights=weights, n_jobs=1) for weights in ("uniform", "distance", "inverse_square")]
    tuning, model = max(
        ((tune(model, train, labels), model) for model in models), key=lambda pair: pair[0].best_accuracy
    )
    return model.set_params(n_neighbors=tuning.best).fit(train, labels).predict(test)


def auto(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    return AutoKNNClassifier(n_jobs=1).fit(train, labels).predict(test)


def boosting(train: pd.DataFrame, labels: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    with threadpool_limits(1):
        return HistGradientBoostingClassifier(random_state=0).fit(train, labels).predict(test)


def mistakes(method: Method, table: RealTable) -> np.ndarray:
    """Whether each row is misclassified while its fold is held out."""
    wrong = np.empty(len(table.labels), bool)
    for train, test in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(table.features, table.labels):
        predicted = method(table.features.iloc[train], table.labels[train], table.features.iloc[test])
        wrong[test] = predicted != table.labels[test]
    return wrong


def with_noise(table: RealTable) -> RealTable:
    noise = np.random.default_rng(0).normal(size=(len(table.labels), NOISE_COLUMNS))
    return table._replace(features=table.features.join(pd.DataFrame(noise).add_prefix("noise")))


class Errors(NamedTuple):
    """In percent. The last two are with the noise columns added."""

    plain: float
    auto: float
    boosting: float
    noisy_plain: float
    noisy_auto: float


class Outcome(NamedTuple):
    table: RealTable
    errors: Errors
    standard_error: float  # of auto's error minus plain's, from the rows on which they differ


def outcome_on(table: RealTable) -> Outcome:
    wrong = [mistakes(method, table) for method in (tuned_plain, auto, boosting)]
    wrong += [mistakes(method, with_noise(table)) for method in (tuned_plain, auto)]
    differences = 100.0 * wrong[1] - 100.0 * wrong[0]
    return Outcome(table, Errors(*100 * np.mean(wrong, axis=1)), differences.std() / np.sqrt(len(differences)))


def markdown() -> str:
    outcomes = [outcome_on(table) for table in real_tables()]
    groups = {
        "Set aside": [each for each in outcomes if each.table.set_aside],
        "Used in design": [each for each in outcomes if not each.table.set_aside],
    }
    parts = [_summary(groups | {"All": outcomes}), _losses(outcomes)]
    return "\n\n".join(parts + [f"### {title}\n\n{_details(group)}" for title, group in groups.items()])


def _summary(groups: dict[str, list[Outcome]]) -> str:
    rows = []
    for title, group in groups.items():
        mean = Errors(*np.mean([each.errors for each in group], axis=0))
        closed = (mean.plain - mean.auto) / (mean.plain - mean.boosting)
        rises = (mean.noisy_plain - mean.plain, mean.noisy_auto - mean.auto)
        errors = (f"{error:.1f}%" for error in mean[:3])
        rows.append([title, len(group), *errors, f"{closed:.0%}", *(f"{rise:+z.1f}" for rise in rises)])
    header = ["tables", "count", "plain", "auto", "boosting", "gap closed", "noise: plain", "noise: auto"]
    return _table(header, rows)


def _losses(outcomes: Sequence[Outcome]) -> str:
    worse = [each for each in outcomes if each.errors.auto > each.errors.plain]
    clearly = sum(each.errors.auto - each.errors.plain > 2 * each.standard_error for each in worse)
    behind = sum(each.errors.auto > each.errors.boosting for each in outcomes)
    return (
        f"Of {len(outcomes)} tables, auto makes more mistakes than plain kNN on {len(worse)} (in bold below), "
        f"{clearly} of them by over two standard errors, and more than boosting on {behind}."
    )


def _details(outcomes: Sequence[Outcome]) -> str:
    rows = []
    for table, errors, standard_error in outcomes:
        change = f"{errors.auto - errors.plain:+z.1f} ± {standard_error:.1f}"
        cells = [f"{error:.1f}" for error in errors]
        cells.insert(3, f"**{change}**" if errors.auto > errors.plain else change)
        rows.append([table.name, f"{len(table.labels):,}", table.features.shape[1], *cells])
    header = ["table", "rows", "columns", "plain", "auto", "boosting", "auto - plain", "noisy plain", "noisy auto"]
    return _table(header, rows)


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))
