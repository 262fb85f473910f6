"""The k-nearest-neighbour model."""

from dataclasses import dataclass, replace
from typing import Any, Self

from nearwood.model import Sweep
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.leave_out import leave_one_out_path
from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.neighbors.vote import Voting
from nearwood.registry import KNN, K
from nearwood.runtime.errors import require_whole_number
from nearwood.runtime.threads import thread_count
from nearwood.table.holdout import Examples
from nearwood.table.labels import ClassWeight
from nearwood.table.scores import plain_score


@dataclass(eq=False)
class KNNModel(NeighborModel):
    kind = KNN
    leaves_one_out = True

    @classmethod
    def fit(
        cls,
        examples: Examples,
        *,
        n_neighbors: int | str = 5,
        metric: str = "manhattan",
        scale: str | None = "standard",
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        **rules: Any,
    ) -> Self:
        """`rules` are the other fields of `Voting`."""
        if n_neighbors != "auto":
            require_whole_number("k (n_neighbors)", n_neighbors, 1)
        voting, threads = Voting(**rules, class_weights=examples.class_weights(class_weight)), thread_count(n_jobs)
        distance = Distance.measure(examples, metric, scale, threads)
        examples = examples.separable()
        model = cls.over(examples, distance, 1 if n_neighbors == "auto" else int(n_neighbors), voting, scale, threads)
        if n_neighbors == "auto":
            sweep = Sweep(K, plain_score(model.target), with_training=False)
            if not examples.are_independent:
                settings = {"metric": metric, "scale": scale, "class_weight": class_weight, "n_jobs": threads}
                path = cls.path(examples, examples.enough_splits(), sweep, **settings, **rules)
            else:
                rows, searcher = model.searcher.to_hold_out(threads)
                path = leave_one_out_path(searcher, rows, voting, sweep, threads)
            model = replace(model, k=path.best(K))
        return model.keep_relations(examples)

    @property
    def title(self) -> str:
        return f"kNN, k = {self.k}"
