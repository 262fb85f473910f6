"""The client's handle on a training table whose rows are on the workers."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from operator import call
from typing import Any, Self

import numpy as np
from distributed import Future

from nearwood.cluster.shard import Allowance, Part, Shard, block_of
from nearwood.cluster.sharding import ShardPlan, indexed_bytes, message_spans, pieces, plan_shards, row_bytes
from nearwood.cluster.workers import Worker, Workers
from nearwood.runtime.errors import InputError
from nearwood.table.holdout import Examples
from nearwood.table.moments import over_rows
from nearwood.table.schema import Schema
from nearwood.table.table import Table
from nearwood.table.target import Target


@dataclass
class PlacedShard:
    """A shard, and the worker that should run its tasks."""

    shard: Future
    home: str


class ShardedTable:
    """Parts of a training table, and the shards into which they are laid out."""

    def __init__(
        self, workers: Workers, schema: Schema, target: Target, parts: Sequence[Part | Future], lengths: list[int]
    ) -> None:
        if not sum(lengths):
            raise InputError("there are no training rows (0 samples)")
        self.workers = workers
        self.schema = schema
        self.target = target  # without rows
        self.parts = parts
        self.lengths = lengths
        self._place(self._planned(schema))

    @classmethod
    def sent(cls, workers: Workers, examples: Examples) -> Self:
        """Send the client's rows to the workers."""
        cuts = message_spans(examples.table)
        parts = [workers.send(examples.subset(cut)) for cut in cuts]
        return cls(workers, examples.schema, examples.blank_target, parts, [cut.stop - cut.start for cut in cuts])

    def __len__(self) -> int:
        return sum(self.lengths)

    def lay_out(self, searched: Schema) -> None:
        """Divide the rows among the workers, with room for an index of the `searched` columns."""
        if (plan := self._planned(searched)) != self.plan:
            self._place(plan)

    def _planned(self, searched: Schema) -> ShardPlan:
        sizes, from_files = (row_bytes(self.schema), indexed_bytes(searched)), not isinstance(self.parts[0], Future)
        return plan_shards(self.lengths, *sizes, from_files, self.workers.present())

    def _place(self, plan: ShardPlan) -> None:
        self.plan, present = plan, self.workers.present()
        self.shards = [self._placed(span, plan.allowance, worker) for span, worker in zip(plan.spans, cycle(present))]
        self._copies: list[PlacedShard] = []

    def copies(self) -> list[PlacedShard]:
        """The whole table, once for each worker; or none, if it does not fit."""
        if not self._copies and (allowance := self.plan.copy_allowance):
            self._copies = [self._placed(slice(0, len(self)), allowance, worker) for worker in self.workers.present()]
        return self._copies

    def submit(self, shards: list[PlacedShard], task: Callable[..., Any], *arguments: Any) -> list[Future]:
        """`task(shard, *arguments)` for each of `shards`. Those of one worker run in this order."""
        self._rehome(shards)
        return [
            self.workers.submit(task, placed.shard, *arguments, home=placed.home, priority=-turn)
            for turn, placed in enumerate(shards)
        ]

    def over_blocks(self, description: str, function: Callable[[Examples], Any]) -> list[Any]:
        """The function's result for each block of rows, in order."""
        return self._over_shards(description, _over_blocks, function)

    def over_parts(self, function: Callable[..., Any]) -> list[Any]:
        """An `OverParts` for the numeric columns."""
        return self._over_shards("Measuring the columns", _over_numbers, function, self.target.weights_are_counts)

    def column(self, name: str) -> np.ndarray:
        return np.concatenate(self.over_blocks(f"Counting the values of {name}", partial(_column, name)))

    def fetched(self, rows: np.ndarray) -> Table:
        order = np.argsort(rows)
        return Table.concatenate(self._over_shards("Fetching a sample", _rows_among, rows[order]))[np.argsort(order)]

    def masked(self, kept: np.ndarray) -> "ShardedTable":
        masks = np.split(kept, np.cumsum(self.lengths)[:-1])
        return self._narrowed([partial(_masked, np.packbits(mask)) for mask in masks], [int(m.sum()) for m in masks])

    def thinned(self, most: int) -> "ShardedTable":
        """At most `most` rows: a seeded sample of each part."""
        if len(self) <= most:
            return self
        lengths = [length * most // len(self) for length in self.lengths]
        return self._narrowed([partial(_sampled, seed, size) for seed, size in enumerate(lengths)], lengths)

    def with_columns(self, names: Sequence[str]) -> "ShardedTable":
        schema = Table.empty(self.schema, 0).select(names).schema
        return self._narrowed([partial(_selected, names)] * len(self.parts), self.lengths, schema)

    def _narrowed(
        self, filters: Sequence[Callable[[Part], Examples]], lengths: list[int], schema: Schema | None = None
    ) -> "ShardedTable":
        parts: list[Part | Future] = [
            self.workers.submit(call, keep, part) if isinstance(part, Future) else partial(keep, part)
            for keep, part in zip(filters, self.parts, strict=True)
        ]
        return ShardedTable(self.workers, schema or self.schema, self.target, parts, lengths)

    def _over_shards(self, description: str, task: Callable[..., list[Any]], *arguments: Any) -> list[Any]:
        """Run `task` on every shard, and concatenate the lists that it returns."""
        results = self.workers.results(description, self.submit(self.shards, task, *arguments))
        return [each for result in results for each in result]

    def _placed(self, span: slice, allowance: Allowance, home: Worker) -> PlacedShard:
        chosen, spans = pieces(self.lengths, span)
        parts = [self.parts[at] for at in chosen]
        return PlacedShard(
            self.workers.submit(Shard, parts, spans, span.start, allowance, home=home.address), home.address
        )

    def _rehome(self, shards: list[PlacedShard]) -> None:
        """Give the shards of a worker that has gone to the workers with the fewest."""
        counts = Counter(placed.home for placed in shards)
        loads = {worker.address: counts[worker.address] for worker in self.workers.present()}
        for placed in shards:
            if placed.home not in loads:
                placed.home = min(loads, key=loads.__getitem__)
                loads[placed.home] += 1


def lengths_and_target(workers: Workers, blocks: list[Future]) -> tuple[list[int], Target]:
    """Each block's row count, and an empty target with the extent of all the blocks. Empties the list `blocks`."""
    tasks = [workers.submit(_length_and_target, block) for block in blocks]
    blocks.clear()  # or every block would stay in memory until the last is measured
    lengths, (first, *others) = zip(*workers.results("Measuring the target", tasks), strict=True)
    return list(lengths), first.followed_by(*others)


def _length_and_target(block: Examples) -> tuple[int, Target]:
    return len(block), block.blank_target


def _over_blocks(shard: Shard, function: Callable[[Examples], Any]) -> list[Any]:
    return shard.over_blocks(lambda _, block: function(block))


def _over_numbers(shard: Shard, function: Callable[..., Any], weights_are_counts: bool) -> list[Any]:
    def measure(_: int, block: Examples) -> Any:
        counts = block.target.weights if weights_are_counts else None
        return over_rows(block.table.numbers, counts, shard.allowance.threads)(function)

    return [each for result in shard.over_blocks(measure) for each in result]


def _selected(names: Sequence[str], part: Part) -> Examples:
    return block_of(part).with_columns(names)


def _masked(bits: np.ndarray, part: Part) -> Examples:
    return block_of(part, np.flatnonzero(np.unpackbits(bits)))


def _sampled(seed: int, size: int, part: Part) -> Examples:
    block = block_of(part)
    return block_of(block, np.sort(np.random.default_rng(seed).choice(len(block.table), size, replace=False)))


def _column(name: str, block: Examples) -> np.ndarray:
    return block.table.column(name)


def _rows_among(shard: Shard, rows: np.ndarray) -> list[Table]:
    def chosen(start: int, block: Examples) -> Table:
        return block.table[rows[(start <= rows) & (rows < start + len(block.table))] - start]

    return shard.over_blocks(chosen)
