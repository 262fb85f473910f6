"""Short ways to call what lies below the public interface."""

import numpy as np

from nearwood.table.frames import as_labels, as_table
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels
from nearwood.table.target import Prediction


def examples(X, y, **ties):
    return Examples(as_table(X, keep_all=True), as_labels(y), **ties)


def scored(classes, truth, winners, probabilities=None):
    """The arguments of `score_predictions` and `class_rocs`."""
    return Labels.without_rows(np.asarray(classes)), as_labels(truth), Prediction(winners, probabilities)
