"""Training rows on a cluster, as the neighbour models take them."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from uuid import uuid4

import numpy as np
from distributed import Future

from nearwood.cluster.placement import ShardedTable
from nearwood.cluster.scatter import BATCH_ROWS, Answer, Queries, search_shards
from nearwood.cluster.shard import NamedSpace, Shard
from nearwood.cluster.workers import unchanged
from nearwood.model import Model
from nearwood.neighbors.distance import Points, Space
from nearwood.neighbors.neighbor_model import NeighborModel
from nearwood.neighbors.neighborhood import Receiver
from nearwood.neighbors.searcher import RemoteExamples, Searcher
from nearwood.registry import KINDS, Kind
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import spans
from nearwood.table.copies import copy_groups, row_hashes
from nearwood.table.holdout import Examples, renumbered
from nearwood.table.moments import OverParts
from nearwood.table.sketch import Sketch
from nearwood.table.table import Table
from nearwood.table.target import Decision, Target

# To hold rows out, the client gathers each row's label and hash. A longer table is sampled down to this many rows.
MOST_GATHERED_ROWS = 25_000_000
_SKETCHED_ROWS = 50_000


def require_cluster_kind(kind: Kind) -> None:
    if not kind.runs_on_cluster:
        able = " and ".join(name for name, each in KINDS.items() if each.runs_on_cluster)
        raise InputError(f"a cluster runs the models {able}, not {kind.name}; fit that one on a single machine")


class ClusterExamples(RemoteExamples):
    """The client gathers the target and each row's hash only if rows are to be held out."""

    def __init__(self, sharded: ShardedTable) -> None:
        self.sharded, self.schema, self.groups, self.times, self._copies = sharded, sharded.schema, None, None, None
        self._searcher: ClusterSearcher | None = None

    def __len__(self) -> int:
        return len(self.sharded)

    @property
    def table(self) -> Table:
        raise InputError("these rows stay on the cluster")

    @property
    def target(self) -> Target:
        return self._gathered_target.with_decision(self.blank_target.decision)

    @cached_property
    def _gathered_target(self) -> Target:
        first, *others = self.sharded.over_blocks("Gathering the target", _target_of)
        return first.followed_by(*others).like(self.blank_target)

    @property
    def blank_target(self) -> Target:
        return self.sharded.target

    @property
    def copies(self) -> np.ndarray:
        if self._copies is None:
            identical = renumbered(np.concatenate(self.sharded.over_blocks("Looking for copies", _hashes_of)))
            self._copies = copy_groups(identical, self.schema, self.sharded.column)
        return self._copies

    def rows(self, rows: np.ndarray) -> Table:
        return self.sharded.fetched(rows)

    def subset(self, rows: np.ndarray | slice) -> "ClusterExamples":
        kept = np.zeros(len(self), bool)
        kept[rows] = True
        return self if kept.all() else ClusterExamples(self.sharded.masked(kept))

    def column_keys(self) -> np.ndarray:
        return np.sum(self.sharded.over_blocks("Ordering the columns", Examples.column_keys), axis=0)

    def with_columns(self, names: Sequence[str]) -> "ClusterExamples":
        return ClusterExamples(self.sharded.with_columns(names))

    def to_hold_out(self) -> "ClusterExamples":
        return self if len(self) <= MOST_GATHERED_ROWS else ClusterExamples(self.sharded.thinned(MOST_GATHERED_ROWS))

    def _store_decision(self, decision: Decision) -> None:
        self.sharded.target, self._searcher = self.sharded.target.with_decision(decision), None

    def sketch(self, threads: int) -> Sketch:
        return Sketch.of(self.rows(np.arange(0, len(self), 1 + len(self) // _SKETCHED_ROWS)), threads)

    def over_parts(self, threads: int) -> OverParts:
        return self.sharded.over_parts

    def target_sums(self) -> np.ndarray:
        return np.sum(self.sharded.over_blocks("Counting the classes", Examples.target_sums), axis=0)

    def searcher(self, space: Space) -> "ClusterSearcher":
        """Cached for the last `space`, so that the shards keep their indexes."""
        if self._searcher is None or self._searcher.space is not space:
            self._searcher = ClusterSearcher(self, space)
        return self._searcher

    def predictions(self, model: Model, queries: Queries, detailed: bool) -> Iterator[Future]:
        """Each batch's `Prediction` by a model of these rows, in order. The workers do any voting."""
        if not (isinstance(model, NeighborModel) and model.is_plain_vote):
            workers = self.sharded.workers
            batches = (
                table[span] for table in map(workers.result, queries.tables) for span in spans(len(table), BATCH_ROWS)
            )
            return (workers.send(model.predict(batch, None, detailed)) for batch in batches)
        vote = partial(model.voting.predict, detailed=detailed)
        return self.searcher(model.searcher.space).answers(queries, model.checked_k(None), vote)


class ClusterSearcher(Searcher):
    def __init__(self, examples: ClusterExamples, space: Space) -> None:
        self.space, self.target, self._examples = space, examples.blank_target, examples
        self._name = uuid4().hex
        nothing = Table.empty(examples.schema, 0)
        examples.sharded.lay_out(space.encoded(nothing).schema)

    def __len__(self) -> int:
        return len(self._examples)

    def examples(self, rows: slice | np.ndarray = slice(None)) -> Examples:
        return self._examples[np.arange(len(self))[rows]]

    def to_hold_out(self, threads: int) -> tuple[Examples, Searcher]:
        rows = self._examples.to_hold_out()
        return rows, self if rows is self._examples else rows.searcher(self.space)

    def points_of(self, rows: np.ndarray, threads: int) -> tuple[Points, np.ndarray]:
        distinct, positions = np.unique(rows, return_inverse=True)
        sharded, named = self._examples.sharded, NamedSpace(self._name, self.space, self.target)
        parts = list(map(sharded.workers.result, sharded.submit(sharded.shards, Shard.points, named, distinct)))
        return Points(*map(np.concatenate, zip(*parts, strict=True))), positions.reshape(rows.shape)

    def search(self, queries: Table, k: int, n_jobs: int | None, receive: Receiver) -> None:
        workers, done = self._examples.sharded.workers, 0
        for found in map(workers.result, self.answers(Queries.sent(workers, queries), k, unchanged)):
            receive(np.arange(done, done + len(found.rows)), found)
            done += len(found.rows)

    def answers(self, queries: Queries, k: int, answer: Answer) -> Iterator[Future]:
        return search_shards(
            self._examples.sharded, NamedSpace(self._name, self.space, self.target), queries, k, answer
        )


def _target_of(block: Examples) -> Target:
    return block.target


def _hashes_of(block: Examples) -> np.ndarray:
    return row_hashes(*block.cells)
