"""The neighbour model that learns its distance, its k and its vote weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nearwood.model import State
from nearwood.neighbors.auto.encoding import Encoding
from nearwood.neighbors.auto.learning import learn
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.registry import AUTO
from nearwood.runtime.threads import thread_count
from nearwood.table.holdout import Examples
from nearwood.table.schema import Schema
from nearwood.table.target import ClassWeight

_COLUMNS_NAMED = 3


@dataclass(frozen=True, eq=False)
class AutoModel(NeighborModel):
    kind = AUTO

    @classmethod
    def fit(
        cls,
        examples: Examples,
        *,
        n_neighbors: int | str | None = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
    ) -> Self:
        """k is learned too, unless `n_neighbors` is a number."""
        threads, class_weights = thread_count(n_jobs), examples.require_rows().class_weights(class_weight)
        encoding, k, voting = learn(examples.to_hold_out(), n_neighbors, class_weights)
        return cls.over(examples, encoding, k, voting, "standard", threads)

    @property
    def encoding(self) -> Encoding:
        assert isinstance(self.searcher.space, Encoding)
        return self.searcher.space

    @property
    def learned(self) -> bool:
        """False where the plain distance did as well, and was kept."""
        return self.encoding.learned

    def importances(self) -> np.ndarray:
        """Each column's share of the distance between two training rows, on average. They add up to 1."""
        return self.encoding.importances.copy()

    @property
    def title(self) -> str:
        return f"Auto kNN, k = {self.k}"

    @property
    def distance_description(self) -> str:
        if not self.learned:
            return "the plain distance (a learned one did no better)"
        shares = sorted(zip(self.schema.names, self.importances().tolist(), strict=True), key=lambda pair: -pair[1])
        leaders = (f"{name} {share:.0%}" for name, share in shares[:_COLUMNS_NAMED] if share)
        return f"a learned distance led by {', '.join(leaders)}"

    def state(self) -> State:
        """That of a plain model over the same rows, and the encoding."""
        settings, arrays = self.state_with(self.encoding.plain)
        return State(settings, arrays | self.encoding.arrays())

    @classmethod
    def space_from_state(cls, schema: Schema, plain: Distance, state: State) -> Encoding:
        return Encoding.from_state(schema, plain, state)
