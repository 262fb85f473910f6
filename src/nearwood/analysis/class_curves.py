"""A model's ROC curves: each class against the rest."""

from collections.abc import Callable

import numpy as np

from nearwood.analysis.roc import Roc, roc
from nearwood.data.categories import UNSEEN, Level
from nearwood.data.holdout import stratified_folds
from nearwood.data.labels import Labels, class_positions
from nearwood.data.repeats import copy_groups
from nearwood.data.table import Table
from nearwood.models.model import Model
from nearwood.runtime.errors import InputError, listed
from nearwood.runtime.progress import Progress

FOLDS = 5


def class_rocs(
    classes: np.ndarray, labels: Labels, probabilities: np.ndarray, positive: Level | None = None
) -> dict[Level, Roc]:
    """The curve of the `positive` class, or of each that has rows. Two classes need one curve only: the second's."""
    truth, names = labels.codes_in(classes), classes.tolist()
    codes = list(range(len(names)))
    if positive is not None:
        codes = [class_position(classes, positive)]
    elif len(names) == 2 and (truth == 1).any() and (truth != UNSEEN).all():
        codes = [1]
    curves = {names[code]: curve for code in codes if (curve := roc(truth == code, probabilities[:, code])) is not None}
    if not curves:
        wanted = "one of the model's classes" if positive is None else f"class {names[codes[0]]!r}"
        found = listed(labels.classes[labels.counts() > 0].tolist())
        raise InputError(f"a ROC curve needs rows of {wanted} and rows of another, but these rows have only {found}")
    return curves


def class_position(classes: np.ndarray, label: Level) -> int:
    [code] = class_positions([label], classes)
    if code == UNSEEN:
        raise InputError(f"there is no class {label!r}; the classes are {listed(classes.tolist())}")
    return int(code)


def cross_validated_probabilities(
    fit: Callable[[Table, Labels], Model], table: Table, labels: Labels, n_jobs: int | None = None
) -> np.ndarray:
    """Rows by classes, each from a model fitted without that row's fold. Accidental copies share a fold."""
    folds = stratified_folds(labels, copy_groups(table, labels), FOLDS)
    if not folds.any():
        raise InputError("cross-validation needs at least two different rows, so that one can be held out")
    probabilities = np.empty((len(table), len(labels.classes)))
    with Progress("Cross-validating", folds.max() + 1) as progress:
        for fold in range(folds.max() + 1):
            out = folds == fold
            probabilities[out] = fit(table[~out], labels[~out]).predict_with_probabilities(table[out], n_jobs)[1]
            progress.advance()
    return probabilities
