"""A neighbour model whose training rows stay on the workers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, cast
from uuid import uuid4

import numpy as np
from distributed import Future

from nearwood.data.labels import ClassWeight, Labels
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.models.cluster.held_out import roster_of
from nearwood.models.cluster.search import Answer, Queries, search
from nearwood.models.cluster.shard import Block, Ruler
from nearwood.models.cluster.sharded import ShardedTable
from nearwood.models.cluster.workers import unchanged
from nearwood.models.neighbors.distance import METRICS, SCALES, Distance
from nearwood.models.neighbors.found import Neighbors, Receiver
from nearwood.models.neighbors.leave_out import LARGEST_AUTO_K, best_k, leave_one_out_accuracy
from nearwood.models.neighbors.neighbor_model import require_enough_rows
from nearwood.models.neighbors.search import Searcher
from nearwood.models.neighbors.vote import Voting, probabilities
from nearwood.runtime.errors import InputError, require_choice, require_whole_number
from nearwood.runtime.threads import thread_count

KINDS = ("auto", "knn")


def require_cluster_kind(kind: str) -> None:
    if kind not in KINDS:
        raise InputError(f"a cluster runs the models auto and knn, not {kind}; fit that one on a single machine")


@dataclass(frozen=True, eq=False)
class ClusterSearcher:
    """Stands in for a `Searcher` when rows are held out, which is when the client has their labels."""

    training: ShardedTable
    ruler: Ruler
    labels: Labels | None

    def __len__(self) -> int:
        return len(self.training)

    def search(self, queries: Table, k: int, threads: int, receive: Receiver) -> None:
        workers, done = self.training.workers, 0
        for future in search(self.training, self.ruler, Queries.sent(workers, queries), k, unchanged):
            found = workers.result(future)
            receive(np.arange(done, done + len(found.rows)), found)
            done += len(found.rows)


@dataclass(frozen=True, eq=False)
class ClusterModel:
    searcher: ClusterSearcher
    k: int
    voting: Voting
    scale: str | None = None
    encoding: Any = None  # what the model auto learned

    @classmethod
    def fit(cls, kind: str, training: ShardedTable, labels: Labels | None = None, **settings: Any) -> Self:
        """`settings` are those of the single-machine model. Pass `labels` to leave rows out through `searcher`."""
        require_cluster_kind(kind)
        return (cls._fit_auto if kind == "auto" else cls._fit_knn)(training, labels, **settings)

    @classmethod
    def _fit_knn(
        cls,
        training: ShardedTable,
        labels: Labels | None,
        *,
        n_neighbors: int | str = 5,
        metric: str = "manhattan",
        scale: str | None = "standard",
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
        **rules: str,
    ) -> Self:
        if n_neighbors != "auto":
            require_whole_number("k (n_neighbors)", n_neighbors, 1)
        require_choice("metric", metric, METRICS)
        require_choice("scale", scale, SCALES)
        voting = Voting(**rules, class_weights=_class_weights(training, class_weight))
        ruler = Ruler(uuid4().hex, Distance.measure(training.schema, training.over_parts, metric, scale))
        if n_neighbors == "auto":
            roster, threads = roster_of(training), thread_count(n_jobs)
            searcher = cast(Searcher, ClusterSearcher(roster.training, ruler, roster.labels))
            accuracy = leave_one_out_accuracy(searcher, roster.table, [voting], LARGEST_AUTO_K, threads, roster.groups)
            n_neighbors = best_k(accuracy[0])
        return cls(ClusterSearcher(training, ruler, labels), int(n_neighbors), voting, scale)

    @classmethod
    def _fit_auto(
        cls,
        training: ShardedTable,
        labels: Labels | None,
        *,
        n_neighbors: int | str | None = None,
        class_weight: ClassWeight = None,
        n_jobs: int | None = None,
    ) -> Self:
        from nearwood.models.neighbors.auto.learning import learn

        class_weights, roster = _class_weights(training, class_weight), roster_of(training)
        encoding, k, voting = learn(roster.table, roster.labels, roster.groups, n_neighbors, class_weights)
        training.lay_out(encoding.schema)
        ruler = Ruler(uuid4().hex, encoding.distance, encoding.apply)
        return cls(ClusterSearcher(training, ruler, labels), k, voting, encoding=encoding)

    @property
    def training(self) -> ShardedTable:
        return self.searcher.training

    @property
    def kind(self) -> str:
        return "knn" if self.encoding is None else "auto"

    @property
    def schema(self) -> Schema:
        return self.training.schema

    @property
    def distance(self) -> Distance:
        return self.searcher.ruler.distance

    @property
    def learned(self) -> bool:
        return self.encoding.learned

    def importances(self) -> np.ndarray:
        return self.encoding.importances

    def predictions(self, queries: Queries, with_probabilities: bool) -> Iterator[Future]:
        """For each batch in order: the winning classes' positions, and the probabilities or None."""
        return self._answers(queries, self.k, partial(_vote, self.voting, with_probabilities))

    def nearest(self, queries: Queries, k: int | None = None) -> Iterator[Future]:
        """Each batch's `Neighbors`, in order."""
        return self._answers(queries, self.k if k is None else k, unchanged)

    def neighbors(self, table: Table, k: int | None = None, n_jobs: int | None = None) -> Neighbors:
        workers = self.training.workers
        batches = map(workers.result, self.nearest(Queries.sent(workers, table), k))
        return Neighbors(*map(np.concatenate, zip(*batches, strict=True)))

    def _answers(self, queries: Queries, k: int, answer: Answer) -> Iterator[Future]:
        require_whole_number("k (n_neighbors)", k, 1)
        require_enough_rows(k, len(self.training))
        return search(self.training, self.searcher.ruler, queries, int(k), answer)


@dataclass(frozen=True, eq=False)
class _Tally(Labels):
    """Labels of which only the count of each class is known. `codes` holds those counts."""

    def __len__(self) -> int:
        return int(self.codes.sum())

    def counts(self) -> np.ndarray:
        return self.codes


def _class_weights(training: ShardedTable, class_weight: ClassWeight) -> np.ndarray | None:
    if class_weight is None:
        return None
    counts = np.sum(training.over_blocks("Counting the classes", _class_counts), axis=0)
    return _Tally(training.classes, counts).class_weights(class_weight)


def _class_counts(block: Block) -> np.ndarray:
    return block.labels.counts()


def classes_of(classes: np.ndarray, batch: tuple[np.ndarray, np.ndarray | None]) -> np.ndarray:
    """The labels in a batch of `ClusterModel.predictions`."""
    return classes[batch[0]]


def _vote(voting: Voting, with_probabilities: bool, found: Neighbors) -> tuple[np.ndarray, np.ndarray | None]:
    votes = voting.votes(found)
    return voting.winners(found, votes).astype(np.int32), probabilities(votes) if with_probabilities else None


def shares_of(order: np.ndarray, batch: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return batch[1][:, order]
