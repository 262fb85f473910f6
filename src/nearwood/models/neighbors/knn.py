"""The k-nearest-neighbour model."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from nearwood.data.labels import ClassWeight, Labels
from nearwood.data.table import Table
from nearwood.models.neighbors.leave_out import LARGEST_AUTO_K, best_k, leave_one_out_accuracy
from nearwood.models.neighbors.neighbor_model import NeighborModel, fit_distance
from nearwood.models.neighbors.vote import Voting
from nearwood.runtime.errors import require_whole_number
from nearwood.runtime.threads import thread_count


@dataclass(frozen=True, eq=False)
class KNNModel(NeighborModel):
    kind: ClassVar[str] = "knn"

    @classmethod
    def fit(
        cls,
        table: Table,
        labels: Labels,
        *,
        n_neighbors: int | str = 5,
        metric: str = "manhattan",
        scale: str | None = "standard",
        weights: str = "uniform",
        distance_ties: str = "share",
        vote_ties: str = "first",
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
    ) -> Self:
        if n_neighbors != "auto":
            require_whole_number("k (n_neighbors)", n_neighbors, 1)
        class_weights = None if class_weight is None else labels.class_weights(class_weight)
        voting = Voting(weights, distance_ties, vote_ties, class_weights)
        distance, threads = fit_distance(table, labels, metric, scale, n_jobs), thread_count(n_jobs)
        k = 1 if n_neighbors == "auto" else int(n_neighbors)
        model = cls.with_distance(table, labels, distance, k, voting, scale, threads)
        if n_neighbors == "auto":
            accuracy = leave_one_out_accuracy(model.searcher, table, [voting], LARGEST_AUTO_K, threads)
            return replace(model, k=best_k(accuracy[0]))
        return model
