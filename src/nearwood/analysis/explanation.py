"""Why a model gave one row its prediction: the neighbours that voted, or the path through the tree."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nearwood.model import Model
from nearwood.neighbors.reasons import Neighbor, Tie
from nearwood.table.categories import UNSEEN, Level
from nearwood.table.table import Table
from nearwood.table.target import classes_of, plain_values
from nearwood.tree.questions import Step

RANGE_COVERAGE = 0.9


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
    range: tuple[float, float] | None = None  # of a number, at RANGE_COVERAGE
    path: list[Step] | None = None
    metric: str | None = None
    neighbors: list[Neighbor] | None = None
    ties: list[Tie] | None = None
    votes: list[float] | None = None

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
    reasons = model.explain(query, row_numbers, n_jobs)
    [predicted] = plain_values(model.target.decoded(prediction.values))
    return Explanation(model.kind.name, row, predicted, classes, shares, cells, unseen, ends, **reasons)
