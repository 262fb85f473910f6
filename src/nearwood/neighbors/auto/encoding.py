"""A learned distance, as a mapping from the user's table to the coordinates that are searched."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nearwood.model import State, checked_array, optional_array
from nearwood.neighbors.auto.forest import Forest
from nearwood.neighbors.distance import Distance
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import run_all, spans
from nearwood.table.schema import Column, Schema
from nearwood.table.table import Table


class Lookup(NamedTuple):
    """Several piecewise-linear functions of a number, or tabulated functions of a category.

    A number between two knots is interpolated, and one beyond them gets the nearer end's values.
    The last row of `values` is for a gap in a number, and for any category that is not a knot.
    """

    is_categorical: bool
    knots: np.ndarray  # float64, ascending: numbers or category codes
    values: np.ndarray  # float64, knots + 1 by functions

    def place(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's row of `values`, and how far it lies towards the next."""
        knots = self.knots
        if self.is_categorical or not len(knots):
            slots = np.searchsorted(knots, cells)
            return np.where(np.append(knots, np.nan)[slots] == cells, slots, len(knots)), np.zeros(len(cells))
        cells = np.clip(cells, knots[0], knots[-1])
        # A gap sorts after the appended infinity, which sends it to the last row.
        slots = np.searchsorted(np.append(knots, np.inf), cells, "right") - 1
        starts, widths = np.append(knots, 0), np.append(np.diff(knots), [1, 1])
        return slots, np.fmax((cells - starts[slots]) / widths[slots], 0)

    def at(self, cells: np.ndarray) -> np.ndarray:
        """Cells by functions. No cell's result depends on another's."""
        (slots, fractions), values = self.place(cells), self.values
        if self.is_categorical:
            return values.take(slots, axis=0)
        found = np.diff(values, axis=0, append=values[-1:]).take(slots, axis=0)
        found *= fractions[:, None]
        found += values.take(slots, axis=0)
        return found

    def with_values(self, values: np.ndarray) -> "Lookup":
        return Lookup(self.is_categorical, self.knots, values)


# A column's first functions are coordinates of its own, where they are not all 0: its position, whether it is a gap,
# and two more. Each later one is its part of a coordinate that all columns add to. The trend's scores come last.
OWN_COORDINATES = 4
_ROWS_AT_ONCE = 1 << 13
_LARGEST_VALUE = 1e15


@dataclass(frozen=True, eq=False)
class Encoding:
    """With no lookups the distance is the plain one. With no forest it is Manhattan, and otherwise Euclidean."""

    user_schema: Schema  # with the columns in the order that they are used in
    plain: Distance
    lookups: tuple[Lookup, ...]  # one for each user column, with the weights multiplied in
    mismatches: np.ndarray  # for each categorical user column
    forest: Forest | None = None  # whose leaves add to the trend's scores
    score_weight: float = 1.0  # what the trend's scores have been multiplied by

    @property
    def learned(self) -> bool:
        return bool(self.lookups)

    @cached_property
    def distance(self) -> Distance:
        """The searcher's distance between encoded rows."""
        if not self.learned:
            return self.plain
        count = len(self.schema.numeric)
        return Distance(
            "manhattan" if self.forest is None else "euclidean",
            np.zeros(count),
            np.ones(count),
            self.mismatches[self.mismatches > 0],
        )

    @cached_property
    def schema(self) -> Schema:
        """The schema of encoded tables."""
        if not self.learned:
            return self.user_schema
        count = sum(np.count_nonzero(own) for own in self._own_in_use) + self._score_count
        numeric = [Column(f"\0coordinate {at}") for at in range(count)]
        kept = [self.user_schema.categorical[at] for at in np.flatnonzero(self.mismatches).tolist()]
        return Schema((*numeric, *(Column(f"category {each.name}", "category", each.levels) for each in kept)))

    @cached_property
    def _own_in_use(self) -> list[np.ndarray]:
        return [np.count_nonzero(lookup.values[:, :OWN_COORDINATES], axis=0) > 0 for lookup in self.lookups]

    @property
    def _score_count(self) -> int:
        return self.lookups[0].values.shape[1] - OWN_COORDINATES

    def encoded(self, table: Table, threads: int = 1) -> Table:
        """The encoded rows. Each depends on its own cells alone."""
        if not self.learned:
            return table if table.schema == self.user_schema else table.select(self.user_schema.names)
        if table.schema == self.schema:
            return table
        numbers = np.zeros((len(table), len(self.schema.numeric)))
        first_score = numbers.shape[1] - self._score_count

        def fill(span: slice) -> None:
            start = 0
            for name, lookup, in_use in zip(self.user_schema.names, self.lookups, self._own_in_use, strict=True):
                values = lookup.at(table.column(name)[span])
                own = values[:, :OWN_COORDINATES][:, in_use]
                numbers[span, start : start + own.shape[1]] = own
                numbers[span, first_score:] += values[:, OWN_COORDINATES:]
                start += own.shape[1]
            if self.forest is not None:
                numbers[span, -self.forest.values.shape[1] :] += self.forest.scores(table[span], self.user_schema)

        run_all(fill, spans(len(table), _ROWS_AT_ONCE), threads)
        return Table(self.schema, numbers, table.codes[:, self._code_places(table)[self.mismatches > 0]])

    def _code_places(self, table: Table) -> np.ndarray:
        return np.array([table.schema.places[column.name] for column in self.user_schema.categorical], np.intp)

    def column_terms(self, a: Table, b: Table) -> np.ndarray:
        """Pairs by user columns: what each column adds to the distance. Either table may have just one row.

        A difference in a shared coordinate is split among the columns that widen it, in proportion to their parts.
        """
        names = self.user_schema.names
        terms = self._terms if self.learned else self.plain.column_terms
        return terms(a.select(names), b.select(names))[:, list(map(names.index, a.schema.names))]

    def _terms(self, a: Table, b: Table) -> np.ndarray:
        schema, power = self.user_schema, 1 if self.forest is None else 2
        pairs = zip(schema.names, self.lookups, strict=True)
        differences = np.stack([lookup.at(a.column(name)) - lookup.at(b.column(name)) for name, lookup in pairs], 1)
        totals = (np.abs(differences[..., :OWN_COORDINATES]) ** power).sum(axis=2)
        totals[:, [column.is_categorical for column in schema.columns]] += (a.codes != b.codes) * self.mismatches**power
        parts = differences[..., OWN_COORDINATES:]
        net = parts.sum(axis=1, keepdims=True)
        widening = np.maximum(parts * np.sign(net), 0)
        shares = widening / np.maximum(widening.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
        return totals + (shares * np.abs(net) ** power).sum(axis=2)

    def arrays(self, schema: Schema) -> dict[str, np.ndarray]:
        """What a model file needs beside the plain distance."""
        arrays = {"column_order": np.array(list(map(schema.names.index, self.user_schema.names)), np.int64)}
        if self.forest is not None:
            arrays |= self.forest.arrays() | {"score_weight": np.array([self.score_weight])}
        if self.learned:
            arrays["learned_mismatches"] = self.mismatches
            arrays["knot_counts"] = np.array([len(lookup.knots) for lookup in self.lookups], np.int64)
            arrays["knots"] = np.concatenate([lookup.knots for lookup in self.lookups])
            arrays["knot_values"] = np.concatenate([lookup.values for lookup in self.lookups])
        return arrays

    @classmethod
    def from_state(cls, schema: Schema, plain: Distance, state: State) -> Self:
        if (order := optional_array(state, "column_order", np.int64, (len(schema.columns),))) is not None:
            _require((np.sort(order) == np.arange(len(order))).all())
            schema = replace(schema, columns=tuple(schema.columns[at] for at in order))
        if "knots" not in state.arrays:
            return cls(schema, plain, (), plain.mismatches)
        mismatches = checked_array(state, "learned_mismatches", np.float64, (len(schema.categorical),))
        counts = checked_array(state, "knot_counts", np.int64, (len(schema.columns),))
        knots = checked_array(state, "knots", np.float64, (sum(counts.tolist()),))
        values = checked_array(state, "knot_values", np.float64, (len(knots) + len(counts), None))
        _require((counts >= 0).all() and values.shape[1] >= OWN_COORDINATES and np.isfinite(knots).all())
        _require((np.abs(values) < _LARGEST_VALUE).all() and ((mismatches >= 0) & (mismatches < _LARGEST_VALUE)).all())
        parts = zip(np.split(knots, np.cumsum(counts)[:-1]), np.split(values, np.cumsum(counts + 1)[:-1]), strict=True)
        lookups = tuple(Lookup(each.is_categorical, *part) for each, part in zip(schema.columns, parts, strict=True))
        with np.errstate(over="ignore"):
            widths = np.concatenate([np.diff(lookup.knots) for lookup in lookups])
        encoding = cls(schema, plain, lookups, mismatches)
        if "questions" in state.arrays:
            [weight], forest = checked_array(state, "score_weight", np.float64, (1,)), Forest.from_state(schema, state)
            _require(1e-20 < weight < 1e20 and 0 < forest.values.shape[1] <= values.shape[1] - OWN_COORDINATES)
            encoding = replace(encoding, forest=forest, score_weight=float(weight))
        _require(((widths > 0) & np.isfinite(widths)).all() and encoding.schema.columns)
        return encoding


def _require(condition: object) -> None:
    if not condition:
        raise InputError("its learned distance is out of range")
