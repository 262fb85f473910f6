"""Why a model gave one row its class: the neighbours that voted, or the path through the tree."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from nearwood.data.categories import UNSEEN, Level
from nearwood.data.table import Table
from nearwood.models.neighbors.found import Neighbors
from nearwood.models.neighbors.vote import Voting
from nearwood.models.tree.questions import EXACT_DIGITS, question_at, value_text
from nearwood.runtime.threads import thread_count


@dataclass(frozen=True)
class Neighbor:
    row: int  # among the training rows
    label: Level
    distance: float
    vote: float
    values: dict[str, Level | None]  # as they were given; None is a gap
    shares: dict[str, float]  # of the distance, or of its square if Euclidean; all 0 for an exact match


@dataclass(frozen=True)
class Tie:
    """Rows of one class that are as near as the last neighbour, and so vote without being listed."""

    label: Level
    rows: int
    vote: float  # of all of them together


@dataclass(frozen=True)
class Step:
    """A node on the way to the leaf. The root has no column and no condition."""

    column: str | None
    condition: str | None  # what the row met to get here
    rows: int  # training rows that got here
    counts: list[float]  # those rows, or their weights, by class


@dataclass(frozen=True)
class Explanation:
    """Lists of figures follow the order of `classes`. A tree has a `path`; the other models have the rest."""

    kind: str
    row: int
    prediction: Level
    classes: list[Level]
    probabilities: list[float]
    values: dict[str, Level | None]  # None is a gap, unless the column is in `unseen`
    unseen: list[str]  # columns whose category no training row had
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
    model: Any,
    table: Table,
    position: int,
    first_row: int = 0,
    file_rows: np.ndarray | None = None,
    n_jobs: int | None = None,
    row: int | None = None,
    written: Callable[[str], Level | None] | None = None,
) -> Explanation:
    """Explain the row of `table` at `position`.

    Rows are numbered from `first_row`, unless `file_rows` numbers the training rows or `row` this one.
    A table keeps no text for an unseen category, so `written` gives it, from the column's name.
    """
    query = table[position : position + 1]
    classes = (model.classes.astype(str) if model.classes.dtype.kind in "mMS" else model.classes).tolist()
    winners, probabilities = model.predict_with_probabilities(query, n_jobs)
    if model.kind == "tree":
        reasons: dict[str, Any] = {"path": _path(model, query, n_jobs)}
    else:
        found = model.neighbors(query, None, n_jobs)
        rows = model.row_numbers(found.rows[0])
        reasons = _neighborhood(
            model, query, found, classes, rows + first_row if file_rows is None else file_rows[rows]
        )
    unseen = [column.name for column in query.schema.categorical if query.column(column.name)[0] == UNSEEN]
    return Explanation(
        model.kind,
        position + first_row if row is None else row,
        classes[winners[0]],
        classes,
        probabilities[0].tolist(),
        _values(query, 0) | ({name: written(name) for name in unseen} if written else {}),
        unseen,
        **reasons,
    )


def _values(table: Table, row: int) -> dict[str, Level | None]:
    return {name: table.cell(row, name) for name in table.schema.names}


def _path(model: Any, query: Table, n_jobs: int | None) -> list[Step]:
    """Climbs from the leaf that the model itself finds, so the two cannot disagree."""
    tree, steps = model.tree, []
    splits, node = np.flatnonzero(~tree.is_leaf), int(tree.leaves_of(query, thread_count(n_jobs))[0])
    while node:
        parent = int(splits[(node - 1) // 2])  # breadth-first order: the nth split has the nth pair of children
        question = question_at(model, parent)
        condition, value = question.side(node == question.left), query.column(question.column.name)[0].item()
        is_gap = query.cell(0, question.column.name) is None and value != UNSEEN
        # Rounding must not make it read as if 43.35 were above 43.35.
        looks_equal = value_text(value) == value_text(condition.threshold)
        words = condition.words(EXACT_DIGITS if looks_equal else None, gaps=is_gap)
        steps.append(Step(question.column.name, words, int(tree.sizes[node]), tree.class_weights[node].tolist()))
        node = parent
    return [Step(None, None, int(tree.sizes[0]), tree.class_weights[0].tolist()), *reversed(steps)]


def _neighborhood(
    model: Any, query: Table, found: Neighbors, classes: list[Level], numbers: np.ndarray
) -> dict[str, Any]:
    rows, totals = found.rows[0], model.voting.votes(found)[0]
    votes, unlisted_votes = _each_vote(model.voting, found, totals)
    training, terms = model.training_rows(rows), _column_terms(model, query, rows)
    sums = terms.sum(axis=1, keepdims=True)
    shares = np.divide(terms, sums, out=np.zeros_like(terms), where=sums > 0)
    neighbors = [
        Neighbor(
            int(numbers[at]),
            classes[found.labels[0, at]],
            float(found.distances[0, at]),
            float(votes[at]),
            _values(training, at),
            dict(zip(query.schema.names, shares[at].tolist(), strict=True)),
        )
        for at in range(found.k)
    ]
    tied = np.flatnonzero(found.unlisted[0]).tolist() if model.voting.distance_ties == "share" else []
    ties = [Tie(classes[code], int(found.unlisted[0, code]), float(unlisted_votes[code])) for code in tied]
    return {"metric": model.distance.metric, "neighbors": neighbors, "ties": ties, "votes": totals.tolist()}


def _each_vote(voting: Voting, found: Neighbors, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes' `totals`, divided among the listed rows and among each class's unlisted ties."""
    strengths, labels = np.array(voting.strengths(found.distances)[0]), found.labels[0]
    unlisted = found.unlisted[0] * (voting.distance_ties == "share")
    at_edge = found.distances[0] == found.distances[0, -1]
    strengths[at_edge] *= at_edge.sum() / (at_edge.sum() + unlisted.sum())
    unweighted = np.bincount(labels, strengths, len(totals)) + unlisted * strengths[-1]
    class_weights = np.divide(totals, unweighted, out=np.zeros_like(totals), where=unweighted > 0)
    return strengths * class_weights[labels], unlisted * strengths[-1] * class_weights


def _column_terms(model: Any, query: Table, rows: np.ndarray) -> np.ndarray:
    """Rows by the user's columns: what each adds to the sum behind the distance."""
    if model.kind == "auto":
        return model.column_terms(query, rows)
    schema, distance = model.schema, model.distance
    terms = distance.terms(model.searcher.points.take(rows), distance.points(query))
    by_name = dict(zip((column.name for column in schema.numeric + schema.categorical), terms, strict=True))
    return np.column_stack([by_name[name] for name in schema.names])
