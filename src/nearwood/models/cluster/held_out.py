"""What the client needs in order to hold out the very rows that a single machine would."""

from typing import NamedTuple, cast

import numpy as np

from nearwood.data.labels import Labels
from nearwood.data.repeats import copy_groups, row_hashes
from nearwood.data.table import Table
from nearwood.models.cluster.shard import Block
from nearwood.models.cluster.sharded import ShardedTable

# The client shuffles a label and a hash of every row. Of a longer table it takes a sample of this many.
MOST_ROWS = 25_000_000


class Roster(NamedTuple):
    """The rows that tuning and learning draw from, with each one's label and group of copies."""

    training: ShardedTable
    labels: Labels
    groups: np.ndarray

    @property
    def table(self) -> Table:
        """The rows, for code that asks only what a `ShardedTable` offers."""
        return cast(Table, self.training)


def roster_of(training: ShardedTable) -> Roster:
    training = training.thinned(MOST_ROWS)
    hashes, codes = map(np.concatenate, zip(*training.over_blocks("Looking for copies", _fingerprints), strict=True))
    labels, identical = Labels(training.classes, codes), np.unique(hashes, return_inverse=True)[1]
    return Roster(training, labels, copy_groups(cast(Table, training), labels, identical))


def _fingerprints(block: Block) -> tuple[np.ndarray, np.ndarray]:
    table, labels = block
    return row_hashes(table.numbers, table.codes, labels.codes[:, None]), labels.codes
