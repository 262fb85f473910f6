"""Signed reasons for many rows: how a prediction would change if one cell had its column's usual value."""

import numpy as np

from nearwood.model import Model
from nearwood.runtime.threads import spans
from nearwood.table.categories import MISSING
from nearwood.table.table import Table
from nearwood.table.target import Prediction

# Each cell that is tried costs one more prediction of its row.
MOST_CELLS_TRIED = 15
_CELLS_AT_ONCE = 1 << 20


def usual_row(model: Model) -> Table:
    """One row of each column's typical value in training, or of gaps if the model kept no sketch."""
    if (sketch := model.sketch()) is not None:
        return sketch.usual_row(model.schema)
    blank = Table.empty(model.schema, 1)  # a tree sends gaps the way that most rows went
    blank.numbers[:], blank.codes[:] = np.nan, MISSING
    return blank


def column_effects(
    model: Model, table: Table, prediction: Prediction, n_jobs: int | None = None, toward: int | None = None
) -> np.ndarray:
    """Rows by columns: what each cell adds to the number, or to the probability of the predicted class.

    `prediction` is the detailed one of these rows. `toward` names one class for all of them instead.
    """
    effects, usual = np.zeros(table.shape), usual_row(model)
    classes = prediction.values if toward is None else np.full(len(table), toward)
    for span in spans(len(table), _CELLS_AT_ONCE // (table.shape[1] + model.target.slot_count)):
        rows, before = table[span], _answers(prediction.take(span), classes[span])
        guesses = model.likely_reasons(rows, usual) * _are_unusual(rows, usual)
        likeliest = np.argsort(-guesses, axis=1, kind="stable")[:, :MOST_CELLS_TRIED]
        for columns in likeliest.T:
            if len(at := np.flatnonzero(guesses[np.arange(len(rows)), columns])):
                after = model.predict(_with_usual(rows[at], usual, columns[at]), n_jobs, True)
                effects[span.start + at, columns[at]] = before[at] - _answers(after, classes[span][at])
    return effects


def strongest(effects: np.ndarray, count: int) -> np.ndarray:
    """Rows by `count`: the columns of the largest effects, whatever their sign."""
    return np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]


def _answers(prediction: Prediction, classes: np.ndarray) -> np.ndarray:
    """The predicted numbers, or the probability of the given class for each row."""
    shares = prediction.probabilities
    return prediction.values if shares is None else shares[np.arange(len(shares)), classes]


def _are_unusual(table: Table, usual: Table) -> np.ndarray:
    """Rows by columns: whether the cell differs from the usual one. Two gaps are equal."""
    pairs = ((table.column(name), usual.column(name)[0]) for name in table.schema.names)
    return np.column_stack([cells != own if own == own else cells == cells for cells, own in pairs])


def _with_usual(copy: Table, usual: Table, columns: np.ndarray) -> Table:
    """Set one cell of each row, in the column that `columns` gives for it, to the usual value. It changes `copy`."""
    schema = copy.schema
    places = np.array([schema.places[name] for name in schema.names])[columns]
    are_codes = np.array([column.is_categorical for column in schema.columns])[columns]
    for cells, own, chosen in ((copy.numbers, usual.numbers, ~are_codes), (copy.codes, usual.codes, are_codes)):
        cells[np.flatnonzero(chosen), places[chosen]] = own[0, places[chosen]]
    return copy
