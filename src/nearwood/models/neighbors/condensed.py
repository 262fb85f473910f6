"""The condensed nearest-neighbour model: kNN over a subset of the training rows."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from nearwood.data.labels import Labels
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.models.model import State, checked_array
from nearwood.models.neighbors.condensing import consistent, one_pass
from nearwood.models.neighbors.neighbor_model import NeighborModel, fit_distance, require_enough_rows
from nearwood.models.neighbors.vote import Voting
from nearwood.runtime.errors import InputError, require_choice, require_whole_number
from nearwood.runtime.threads import thread_count

METHODS = {"consistent": consistent, "one_pass": one_pass}


@dataclass(frozen=True, eq=False)
class CondensedModel(NeighborModel):
    kind: ClassVar[str] = "condensed"

    kept: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # ascending training row numbers
    method: str = "consistent"

    @classmethod
    def fit(
        cls,
        table: Table,
        labels: Labels,
        *,
        n_neighbors: int = 1,
        metric: str = "manhattan",
        scale: str | None = "standard",
        method: str = "consistent",
        n_jobs: int | None = None,
    ) -> Self:
        require_whole_number("k (n_neighbors)", n_neighbors, 1)
        require_choice("method", method, list(METHODS))
        distance, k = fit_distance(table, labels, metric, scale, n_jobs), int(n_neighbors)
        require_enough_rows(k, len(table))
        kept = METHODS[method](table.schema, distance, distance.points(table), labels, k, thread_count(n_jobs))
        model = cls.with_distance(table[kept], labels[kept], distance, min(k, len(kept)), Voting(), scale)
        return replace(model, kept=kept, method=method)

    def row_numbers(self, rows: np.ndarray) -> np.ndarray:
        return self.kept[rows]

    def state(self) -> State:
        settings, arrays = super().state()
        return State(settings | {"method": self.method}, arrays | {"kept": self.kept})

    @classmethod
    def from_state(cls, schema: Schema, classes: np.ndarray, state: State) -> Self:
        model = super().from_state(schema, classes, state)
        require_choice("method", state.settings.get("method"), list(METHODS))
        kept = checked_array(state, "kept", np.int64, (len(model.searcher),))
        if (np.diff(kept, prepend=-1) <= 0).any():
            raise InputError("the numbers of its kept rows do not ascend")
        return replace(model, kept=kept, method=state.settings["method"])
