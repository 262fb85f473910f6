"""Dask dataframes as training rows and queries, and answers as Dask dataframes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import call
from typing import Any

import dask
import numpy as np
from distributed import Future

from nearwood.cluster.placement import ShardedTable, lengths_and_target
from nearwood.cluster.scatter import Queries
from nearwood.cluster.sharding import pieces
from nearwood.cluster.workers import Workers
from nearwood.ranges import Ranges
from nearwood.runtime.errors import InputError, listed, naming
from nearwood.table.conversion import training_table
from nearwood.table.frames import Features, as_amounts, as_labels, as_queries, feature_options, source_of
from nearwood.table.holdout import Examples
from nearwood.table.inference import plan_for_parts
from nearwood.table.options import ReadOptions
from nearwood.table.profiles import Profile, profile_of
from nearwood.table.schema import Schema
from nearwood.table.source import Source
from nearwood.table.table import Table
from nearwood.table.target import Prediction, Target, checked_weights


def is_dask(data: object) -> bool:
    return dask.is_dask_collection(data)


def split_off_columns(X: Any, **wanted: Any) -> list[Any]:
    """`X`, followed by a Dask series for each of the `wanted` that is not None.

    Each is given as a series with the same partitions as `X`, or as the name of a column, which is dropped from `X`.
    """
    _require_frame(X)
    found = []
    for role, column in wanted.items():
        if isinstance(column, str):
            if column not in X.columns:
                raise InputError(f"there is no column {column!r}; the columns are {listed(X.columns)}")
            X, column = X.drop(columns=column), X[column]
        if role == "y" or column is not None:
            if not is_dask(column) or column.ndim != 1 or column.npartitions != X.npartitions:
                raise InputError(
                    f"{role} must be the name of a column of X, or a Dask series with the same partitions as X"
                )
            found.append(column)
    return [X, *found]


def frame_training(
    workers: Workers, X: Any, y: Any, sample_weight: Any, is_number: bool, categorical: Features, numeric: Features
) -> ShardedTable:
    X, *columns = split_off_columns(X, y=y, sample_weight=sample_weight)
    partitions = list(zip(*_partitions(workers, X, *columns), strict=True))
    options = feature_options(list(map(str, X.columns)), categorical, numeric)

    def over_partitions(task: Callable[..., Any], *arguments: Any) -> list[Any]:
        tasks = [workers.submit(task, at, *own[:2], *arguments) for at, own in enumerate(partitions)]
        return workers.results("Reading the partitions", tasks)

    classes = None if is_number else as_labels(np.concatenate(over_partitions(_classes))).blank
    plan = plan_for_parts("", lambda again: [p for p in over_partitions(_profile, options, again) if p.rows], options)
    blocks = [workers.submit(_block, at, plan.schema, classes, *own) for at, own in enumerate(partitions)]
    lengths, target = lengths_and_target(workers, [*blocks])
    return ShardedTable(workers, plan.schema, target, blocks, lengths)


class FrameQueries:
    """A Dask dataframe's rows as `queries`. It keeps the partitions' indexes, to align results with the rows."""

    def __init__(self, workers: Workers, X: Any, schema: Schema) -> None:
        _require_frame(X)
        (frames,) = _partitions(workers, X)
        tables = [workers.submit(_queries, at, frame, schema) for at, frame in enumerate(frames)]
        self._workers, self._like = workers, X
        self._indexes = [workers.submit(_index_of, frame) for frame in frames]
        lengths = workers.results("Reading the queries", [workers.submit(len, table) for table in tables])
        self.queries = Queries(tables, lengths)

    def aligned(
        self, batches: Iterator[Future], values: Callable[[Any], np.ndarray], empty: np.ndarray, names: Any
    ) -> Any:
        """`values(batch)`, arrays like `empty`, as a Dask series or dataframe that lines up with the queries."""
        from dask.dataframe import from_delayed
        from dask.dataframe.utils import make_meta

        workers, partitions, start = self._workers, [], 0
        arrays = [workers.submit(call, values, batch) for batch in batches]
        sizes = workers.results("Collecting the answers", [workers.submit(len, array) for array in arrays])
        for index, length in zip(self._indexes, self.queries.lengths, strict=True):
            chosen, cuts = pieces(sizes, slice(start, start + length))
            partitions.append(workers.submit(_partition, empty, names, index, [arrays[at] for at in chosen], cuts))
            start += length
        meta = _partition(empty, names, make_meta(self._like).index, [], [])
        divisions = self._like.divisions if self._like.known_divisions else None
        return from_delayed(partitions, meta=meta, divisions=divisions, verify_meta=False)


def frame_score(workers: Workers, predictions: Any, y: Any, is_number: bool) -> float:
    """The accuracy, or R squared."""
    pairs = zip(*_partitions(workers, predictions, y), strict=True)
    parts = workers.results("Scoring", [workers.submit(_scored, *pair, is_number) for pair in pairs])
    rows, losses, means, squares = np.transpose(parts)
    if not rows.any():
        raise InputError("there are no rows to score")
    whole = squares.sum() + rows @ (means - np.average(means, weights=rows)) ** 2 if is_number else rows.sum()
    return float((whole - losses.sum()) / whole if whole else not losses.any())


def _require_frame(X: Any) -> None:
    if not hasattr(X, "columns"):
        raise InputError("of Dask's collections, X must be a dataframe; see dask.dataframe.from_dask_array")


def _partitions(workers: Workers, *collections: Any) -> list[list[Future]]:
    """Each collection's partitions, from one graph. Computed separately, X and y could be shuffled differently."""
    tasks = [task for collection in collections for task in collection.to_delayed(optimize_graph=False)]
    futures, count = workers.client.compute(tasks), len(tasks) // len(collections)
    return [futures[at : at + count] for at in range(0, len(tasks), count)]


def _classes(number: int, frame: Any, labels: Any) -> np.ndarray:
    with naming(f"partition {number}"):
        _require_same_rows(frame, labels)
        return as_labels(labels).classes


def _profile(number: int, frame: Any, _: Any, options: ReadOptions, mergeable: bool) -> Profile:
    return profile_of(_source(number, frame), None, options, mergeable)


def _source(number: int, frame: Any) -> Source:
    return replace(source_of(frame), unit=f"partition {number}: row")


def _require_same_rows(frame: Any, labels: Any) -> None:
    if not frame.index.equals(labels.index):
        raise InputError("X and y hold different rows; take both from the same dataframe")


def _scored(predictions: Any, y: Any, is_number: bool) -> tuple[int, float, float, float]:
    """The row count and summed loss; for numbers, also the mean and the sum of squared deviations."""
    _require_same_rows(predictions, y)
    if not is_number or not len(y):
        predicted = as_labels(predictions)
        return len(y), as_labels(y).like(predicted).losses(predicted.values).sum(), 0, 0
    truth = as_amounts(np.asarray(y))
    return len(y), truth.losses(np.asarray(predictions)).sum(), truth.values.mean(), truth.values.var() * len(y)


def _block(number: int, schema: Schema, classes: Target | None, frame: Any, y: Any, weights: Any = None) -> Examples:
    with naming(f"partition {number}"):
        _require_same_rows(frame, y)
        target = as_amounts(np.asarray(y)) if classes is None else as_labels(y).like(classes)
        if weights is not None:
            _require_same_rows(frame, weights)
            target = target.weighted(checked_weights(weights, target))
        return Examples(training_table(source_of(frame), schema), target).usable()[0]


def _queries(number: int, frame: Any, schema: Schema) -> Table:
    with naming(f"partition {number}"):
        return as_queries(frame, schema)


def _index_of(frame: Any) -> Any:
    return frame.index


def _partition(empty: np.ndarray, names: Any, index: Any, arrays: list[np.ndarray], cuts: list[slice]) -> Any:
    import pandas

    values = np.concatenate([empty, *(array[cut] for array, cut in zip(arrays, cuts, strict=True))])
    return pandas.Series(values, index, name=names) if values.ndim == 1 else pandas.DataFrame(values, index, names)


# The next three run on workers. They are here, not in `api/`, so that workers need not import scikit-learn.
def decoded_values(target: Target, batch: Prediction) -> np.ndarray:
    return target.decoded(batch.values)


def range_ends(ranges: Ranges, coverage: float, target: Target, batch: Prediction) -> np.ndarray:
    return np.column_stack(ranges.around(batch, coverage, target))


def ordered_probabilities(order: np.ndarray, batch: Any) -> np.ndarray:
    return batch.probabilities[:, order]
