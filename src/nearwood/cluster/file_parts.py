"""Files that the workers read for themselves, as training rows and as queries."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from dask.sizeof import sizeof

from nearwood.cluster.placement import ShardedTable, lengths_and_target
from nearwood.cluster.scatter import Queries
from nearwood.cluster.sharding import pieces
from nearwood.cluster.workers import Workers
from nearwood.io.formats import STANDARD_INPUT, source_name
from nearwood.io.parts import part_paths
from nearwood.io.reading import read_queries, training_source
from nearwood.runtime.atomic import StrPath
from nearwood.runtime.errors import InputError, RowError
from nearwood.table.categories import MISSING, LevelIndex
from nearwood.table.dataset import Dataset, ReadingCounts
from nearwood.table.holdout import Examples
from nearwood.table.inference import Plan, plan_for_parts
from nearwood.table.labels import Labels
from nearwood.table.options import ReadOptions
from nearwood.table.profiles import Profile, profile_of
from nearwood.table.schema import Schema
from nearwood.table.table import Table

Columns = dict[str, Any]

sizeof.register(pl.Series, pl.Series.estimated_size)


class FileTraining(NamedTuple):
    rows: ShardedTable
    plan: Plan
    counts: ReadingCounts  # without the gaps, which take a pass of their own
    may_have_gaps: bool

    def note(self, source: StrPath) -> str:
        counts = self.rows.over_blocks("Reading the parts", _gaps) if self.may_have_gaps else []
        gaps = sum(counts, Counter[str]())
        return replace(self.counts, gaps=gaps).training_note(str(source), self.plan.schema)


def file_training(workers: Workers, source: StrPath, target: str | None, options: ReadOptions) -> FileTraining:
    if _is_stream(source):
        raise InputError(f"workers cannot read {source_name(source)}; save the training rows where they can")
    paths = [path.absolute() for path in part_paths(source)]

    def surveyed(mergeable: bool) -> list[tuple[Path, Profile, tuple[str, ...]]]:
        tasks = [workers.submit(_profile, path, target, options, mergeable) for path in paths]
        surveys = workers.results("Reading the parts", tasks)
        return [(path, each[0], each[1]) for path, each in zip(paths, surveys, strict=True) if each]

    found = surveyed(False)
    profiles = [profile for _, profile, _ in found]
    plan = plan_for_parts(
        str(source), lambda again: [each[1] for each in surveyed(True)] if again else profiles, options
    )
    trained = Labels.all_alike(0) if plan.target is None else plan.target
    if plan.target is None:
        lengths = [profile.rows for profile in profiles]
    elif isinstance(trained, Labels) and plan.weight is None:
        lengths = [_labelled_rows(profile, trained.classes, options) for profile in profiles]
    else:
        lengths, trained = lengths_and_target(
            workers, [workers.submit(_block, path, plan, options, None) for path, _, _ in found]
        )
    parts = [partial(_block, path, plan, options, rows) for (path, _, _), rows in zip(found, lengths, strict=True)]
    remarks = tuple(dict.fromkeys([*(remark for _, _, said in found for remark in said), *plan.remarks]))
    counts = ReadingCounts(sum(lengths), sum(profile.rows for profile in profiles) - sum(lengths), remarks=remarks)
    all_numbers = not plan.schema.categorical and all(
        column.numbers.readable == profile.rows
        for profile in profiles
        for name, column in profile.columns.items()
        if column and name != profile.target
    )
    return FileTraining(ShardedTable(workers, plan.schema, trained, parts, lengths), plan, counts, not all_numbers)


class FileQueries:
    """Query files, all read and checked up front. `keep` picks the columns to output beside a part's predictions."""

    def __init__(
        self,
        workers: Workers,
        source: StrPath,
        schema: Schema,
        options: ReadOptions,
        keep: Callable[[Dataset], Columns] | None = None,
        kept: tuple[str, ...] = (),
    ) -> None:
        self._workers, self._paths = workers, part_paths(source)
        if _is_stream(source):
            parts = [workers.send(_query_part(source, schema, options, keep, kept))]
        else:
            parts = [workers.submit(_query_part, path.absolute(), schema, options, keep, kept) for path in self._paths]
        tables, self._kept, tasks = ([workers.submit(getitem, part, at) for part in parts] for at in range(3))
        del parts  # or Dask would count their memory twice
        counts = workers.results("Reading the queries", tasks)
        self.queries = Queries(tables, [each.rows for each in counts])
        self.note = sum(counts, ReadingCounts()).query_note(source_name(source), schema)
        self._fetched: tuple[int, Columns] | None = None

    def kept(self, rows: slice) -> Iterator[tuple[slice, Columns]]:
        """The kept columns for some rows, a part at a time, with each run's place among those rows."""
        chosen, cuts = pieces(self.queries.lengths, rows) if rows.stop > rows.start else ([0], [slice(0, 0)])
        done = 0
        for at, cut in zip(chosen, cuts, strict=True):
            if self._fetched is None or self._fetched[0] != at:
                self._fetched = at, self._workers.result(self._kept[at])
            length = cut.stop - cut.start
            yield slice(done, done + length), {name: cells[cut] for name, cells in self._fetched[1].items()}
            done += length

    def located(self, error: RowError) -> InputError:
        """The error restated with the query's file and its row in that file."""
        (at,), (cut,) = pieces(self.queries.lengths, slice(error.row, error.row + 1))
        return InputError(f"{source_name(str(self._paths[at]))}: {RowError(cut.start + 1, error.args[1])}")


def _is_stream(source: StrPath) -> bool:
    """Whether it is standard input or a pipe, which only the client can read."""
    return source == STANDARD_INPUT or Path(source).is_fifo() or str(source).startswith(("/dev/stdin", "/dev/fd/"))


def _require_visible(path: StrPath) -> None:
    if not _is_stream(path) and not Path(path).exists():
        raise InputError(f"{path}: a worker cannot see this file; every machine needs the parts under the same path")


def _profile(
    path: Path, target: str | None, options: ReadOptions, mergeable: bool
) -> tuple[Profile, tuple[str, ...]] | None:
    _require_visible(path)
    cells = training_source(path, target, options)
    return (profile_of(cells, target, options, mergeable), cells.remarks) if len(cells) else None


def _labelled_rows(profile: Profile, classes: np.ndarray, options: ReadOptions) -> int:
    """Count a part's labelled rows from its profile, so that shards can be planned without reading it again."""
    column = profile.columns[str(profile.target)]
    assert column is not None and column.counts is not None
    codes = LevelIndex(classes.tolist()).codes(list(column.counts), options.missing)
    return int(np.array(list(column.counts.values()), int)[codes != MISSING].sum())


def _block(path: Path, plan: Plan, options: ReadOptions, rows: int | None) -> Examples:
    _require_visible(path)
    trained = Labels.all_alike(0) if plan.target is None else plan.target
    examples = Dataset.planned(training_source(path, trained.name, options), plan, options).examples
    if rows not in (None, len(examples)) or examples.target.slot_count != trained.slot_count:
        raise InputError(f"{path} changed while it was in use; start again once it is complete")
    return examples


def _gaps(block: Examples) -> Counter[str]:
    return ReadingCounts.of(block.table).gaps


def _query_part(
    path: StrPath,
    schema: Schema,
    options: ReadOptions,
    keep: Callable[[Dataset], Columns] | None,
    kept: tuple[str, ...],
) -> tuple[Table, Columns, ReadingCounts]:
    _require_visible(path)
    dataset = read_queries(path, schema, options, kept=kept)
    return dataset.table, keep(dataset) if keep else {}, dataset.counts
