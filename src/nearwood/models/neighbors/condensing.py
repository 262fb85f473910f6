"""Choosing the rows that a condensed model keeps."""

import numpy as np

from nearwood.data.labels import Labels
from nearwood.data.repeats import identical_rows
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.kernels.neighbors.layout import NO_ROW, Ranking, Rows
from nearwood.models.neighbors.distance import Distance, Points
from nearwood.models.neighbors.found import Neighbors, merged
from nearwood.models.neighbors.search import Searcher
from nearwood.models.neighbors.vote import Voting
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import spans


class _NearestKept:
    """Every row's k nearest among the rows kept so far. Empty places are infinitely far."""

    def __init__(self, schema: Schema, distance: Distance, points: Points, labels: Labels, k: int, threads: int):
        self.table, self.distance, self.labels, self.threads = Table(schema, *points), distance, labels, threads
        shape, unlisted = (len(labels), k), np.zeros((len(labels), len(labels.classes)), np.int32)
        self.found = Neighbors(np.full(shape, np.inf), np.full(shape, NO_ROW), np.zeros(shape, np.int32), unlisted)

    def admit(self, kept: np.ndarray, rows: slice) -> None:
        """Let `rows` see the newly `kept` ones, which ascend."""

        def merge(at: np.ndarray, new: Neighbors) -> None:
            at = at + rows.start
            matters = np.flatnonzero(new.distances[:, 0] <= self.found.distances[at, -1])
            at, new = at[matters], new.take(matters)
            both = merged([self.found.take(at), new._replace(rows=kept[new.rows])], self.found.k)
            for whole, part in zip(self.found, both, strict=True):
                whole[at] = part

        if len(kept):
            chosen = self.table[kept]
            searcher = Searcher(self.distance, Points(chosen.numbers, chosen.codes), self.labels[kept])
            searcher.search(self.table[rows], min(self.found.k, len(kept)), self.threads, merge)


def one_pass(schema: Schema, distance: Distance, points: Points, labels: Labels, k: int, threads: int) -> np.ndarray:
    """In row order, keep each row that those kept before it misclassify.

    Blocks are visited one row at a time. Between them, whenever 2**j blocks complete the first half of a run of twice
    that many, the second half searches the rows that they kept. So each row joins in a logarithmic number of searches.
    """
    from nearwood.kernels.neighbors.condense import keep_misclassified
    from nearwood.models.neighbors.index import compiled_metric

    nearest, codes = _NearestKept(schema, distance, points, labels, k, threads), np.array(labels.codes, np.int32)
    size, votes = _block_rows(len(schema.columns)), np.empty(len(labels.classes), np.int64)
    kept: list[np.ndarray] = []
    with Progress("Condensing", len(labels)) as progress:
        for block in spans(len(labels), size):
            found, new = nearest.found.take(block), np.empty(size, np.int64)
            distances, rows = found.distances[:, ::-1].copy(), found.rows[:, ::-1].copy()
            ranking = Ranking(distances, rows, found.labels, found.unlisted, distances[:, 0].copy())
            count = keep_misclassified(
                compiled_metric(distance), Rows(*points), codes, block.start, ranking, votes, new
            )
            kept.append(new[:count])
            run = len(kept) & -len(kept)
            if block.stop < len(labels):
                nearest.admit(np.concatenate(kept[-run:]), slice(block.stop, block.stop + run * size))
            progress.advance(size)
    return np.concatenate(kept)


def _block_rows(columns: int) -> int:
    """Within a block every pair is measured in full, which costs more on wider tables."""
    return max(256, 8192 // (columns + 2))


def consistent(schema: Schema, distance: Distance, points: Points, labels: Labels, k: int, threads: int) -> np.ndarray:
    """Keep rows until all the others are classified correctly, whatever their order.

    After Angiulli's FCNN (2007): each round, every kept row that is nearest to some misclassified ones gets one of
    them as a new neighbour. Taking the one at the median distance halves such a region, so rounds are few.
    """
    distinct = _distinct_rows(points, labels)
    labels = labels[distinct]
    nearest = _NearestKept(schema, distance, points.take(distinct), labels, k, threads)
    is_kept, new = np.zeros(len(distinct), bool), np.sort(np.unique(labels.codes, return_index=True)[1])
    with Progress("Condensing", None) as progress:
        while len(new):
            is_kept[new] = True
            nearest.admit(new, slice(0, len(distinct)))
            found = nearest.found.nearest(min(k, int(is_kept.sum())))
            wrong = np.flatnonzero((Voting().votes(found).argmax(axis=1) != labels.codes) & ~is_kept)
            wrong = wrong[np.lexsort((found.distances[wrong, 0], found.rows[wrong, 0]))]
            _, starts, sizes = np.unique(found.rows[wrong, 0], return_index=True, return_counts=True)
            new = np.sort(wrong[starts + (sizes - 1) // 2])
            progress.advance()
    return np.sort(distinct[is_kept])


def _distinct_rows(points: Points, labels: Labels) -> np.ndarray:
    """One of each set of equal rows, with the set's most common label, in an order that depends on values alone."""
    classes = len(labels.classes)
    pairs, rows, counts = np.unique(
        identical_rows(*points) * classes + labels.codes, return_index=True, return_counts=True
    )
    order = np.lexsort((-counts, pairs // classes))
    return rows[order][np.diff(pairs[order] // classes, prepend=-1) > 0]
