"""Searching rows that have no target, by the plain distance with a weight for each column."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nearwood.neighbors.distance import Distance
from nearwood.neighbors.knn import KNNModel
from nearwood.neighbors.leave_out import without_own
from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.neighbors.vote import Voting
from nearwood.runtime.errors import InputError
from nearwood.table.holdout import Examples
from nearwood.table.labels import Labels
from nearwood.table.schema import Schema
from nearwood.table.source import named_column
from nearwood.table.table import Table


def similarity_model(
    examples: Examples,
    k: int,
    threads: int,
    metric: str = "manhattan",
    scale: str | None = "standard",
    weights: Any = None,
) -> KNNModel:
    """`weights` map columns to what their differences are multiplied by. Any others have 1."""
    distance = Distance.measure(examples, metric, scale, threads)
    if weights is not None:
        distance = with_column_weights(distance, examples.schema, _checked(weights, examples.schema))
    return KNNModel.over(examples, distance, k, Voting(), scale, threads)


def with_column_weights(distance: Distance, schema: Schema, weights: Mapping[str, float]) -> Distance:
    numeric, categorical = (
        np.array([weights.get(c.name, 1.0) for c in own]) for own in (schema.numeric, schema.categorical)
    )
    with np.errstate(divide="ignore", over="ignore"):
        scales = np.maximum(distance.scales / numeric, np.nextafter(0, 1))
    return replace(distance, scales=scales, mismatches=distance.mismatches * categorical)


def _checked(weights: Any, schema: Schema) -> dict[str, float]:
    if not isinstance(weights, Mapping) or not all(
        isinstance(w, Real) and 0 <= float(w) <= 1e12 for w in weights.values()
    ):
        raise InputError(f"column weights must map columns to numbers from 0 to 1e12, not {weights!r}")
    by_position = dict(enumerate(schema.input_names))
    names = (named_column(str(by_position.get(name, name)), schema.names, "a column weight") for name in weights)
    found = dict(zip(names, map(float, weights.values()), strict=True))
    if not any(found.get(name, 1) for name in schema.names):
        raise InputError("every column's weight is 0; at least one must count")
    return found


class Nearby(NamedTuple):
    """Some of a table's rows, and each one's nearest others."""

    rows: np.ndarray
    distances: np.ndarray
    others: np.ndarray

    @classmethod
    def of(cls, table: Table, rows: np.ndarray, count: int, threads: int) -> "Nearby":
        """By the plain distance. A small table may have fewer than `count`."""
        model = similarity_model(Examples(table, Labels.all_alike(len(table))), 1, threads)
        return cls.by(model, table[rows], rows, min(count, len(table) - 1), threads)

    @classmethod
    def by(cls, model: NeighborModel, table: Table, rows: np.ndarray, count: int, threads: int) -> "Nearby":
        """`table` holds those `rows` of the model's."""
        return cls(rows, *without_own(*model.nearest_rows(table, count + 1, threads), rows))
