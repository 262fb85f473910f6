"""Why a model gave one row its prediction: the neighbours that voted, or the path through the tree."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from nearwood.analysis.reasons import column_effects, strongest, usual_row
from nearwood.model import Model
from nearwood.neighbors.voters import Balance, Neighbor, Tie
from nearwood.table.categories import UNSEEN, Level
from nearwood.table.labels import classes_of, plain_values
from nearwood.table.row_names import RowNames
from nearwood.table.table import Table
from nearwood.tree.questions import Step

RANGE_COVERAGE = 0.9


@dataclass(frozen=True)
class Reason:
    column: str
    usual: Level | None
    effect: float  # the prediction, or its probability, less what it would be with the usual value


@dataclass(frozen=True)
class Explanation:
    """Lists of figures follow the order of `classes`, which are None for a number.

    A tree has a `path`; the other models have the fields after it.
    """

    kind: str
    row: int
    prediction: Level
    classes: list[Level] | None
    probabilities: list[float] | None
    values: dict[str, Level | None]  # None is a gap, unless the column is in `unseen`
    unseen: list[str]  # columns whose category no training row had
    reasons: list[Reason]  # the strongest first
    range: tuple[float, float] | None = None  # of a number, at RANGE_COVERAGE
    path: list[Step] | None = None
    metric: str | None = None
    neighbors: list[Neighbor] | None = None
    ties: list[Tie] | None = None
    votes: list[float] | None = None
    named_by: str | None = None  # the columns that the neighbours' names come from
    balance: Balance | None = None  # of the learned model

    def to_dict(self) -> dict[str, Any]:
        """JSON values. JSON has no infinity, so a category that is infinite becomes text."""
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        return json.loads(json.dumps(fields), parse_constant=str)


def explain_row(
    model: Model,
    query: Table,
    row: int,
    written: Callable[[str], Level | None],
    row_numbers: Callable[[np.ndarray], np.ndarray] = np.asarray,
    row_names: RowNames | None = None,
    n_jobs: int | None = None,
) -> Explanation:
    """Explain a table of one row, which the user knows as `row`, and whose training rows as `row_numbers` says.

    A table keeps no text for an unseen category, so `written` gives it, from the column's name.
    """
    prediction, classes, shares, ends = model.predict(query, n_jobs, True), None, None, None
    if prediction.probabilities is not None:
        classes, shares = plain_values(classes_of(model.target)), prediction.probabilities[0].tolist()
    elif (ranges := model.ranges(n_jobs)).can_cover(RANGE_COVERAGE):
        low, high = ranges.around(prediction, RANGE_COVERAGE, model.target)
        ends = float(low[0]), float(high[0])
    unseen = [column.name for column in query.schema.categorical if query.column(column.name)[0] == UNSEEN]
    cells = query.row(0) | {name: written(name) for name in unseen}
    own, effects = model.explain(query, prediction, n_jobs), column_effects(model, query, prediction, n_jobs)
    usual, names = usual_row(model).row(0), query.schema.names
    order = strongest(effects, int(np.count_nonzero(effects)))[0]
    reasons = [Reason(names[at], usual[names[at]], float(effects[0, at])) for at in order]
    if "neighbors" in own:
        rows = [neighbor.row for neighbor in own["neighbors"]]
        called = [None] * len(rows) if row_names is None else row_names.at(rows)
        cited = zip(own["neighbors"], row_numbers(np.array(rows)).tolist(), called, strict=True)
        own["neighbors"] = [replace(neighbor, row=number, name=name) for neighbor, number, name in cited]
        own["named_by"] = row_names and row_names.title
    [predicted] = plain_values(model.target.decoded(prediction.values))
    return Explanation(model.kind.name, row, predicted, classes, shares, cells, unseen, reasons, ends, **own)
