"""A file, a folder or a glob as a table: to learn from, or in a model's columns. One file is a table of one part."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, overload

import numpy as np

from nearwood.io.column_names import Expected
from nearwood.io.formats import file_sources, source_name
from nearwood.io.limits import require_size
from nearwood.io.parts import part_paths
from nearwood.runtime.atomic import StrPath
from nearwood.runtime.errors import InputError, naming
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, thread_count
from nearwood.table.conversion import labels_of, query_table, source_names, target_of
from nearwood.table.dataset import Dataset, ReadingCounts
from nearwood.table.identifiers import is_entity_name
from nearwood.table.inference import Plan, lone_target, plan_for_parts
from nearwood.table.labels import Labels
from nearwood.table.notation import looks_like_number
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.profiles import Profile, profile_of, target_column
from nearwood.table.row_names import identifier_columns
from nearwood.table.schema import Schema
from nearwood.table.source import Source
from nearwood.table.table import Table
from nearwood.table.target import Target

_LAYOUT_OPTIONS = ("encoding", "separator", "header")
_NO_CLASSES = Labels.without_rows(np.empty(0, object))


@overload
def read_table(source: StrPath, target: str, *, like: Any = None, **options: Any) -> tuple[Table, Target]: ...
@overload
def read_table(source: StrPath, target: None = None, *, like: Any = None, **options: Any) -> Table: ...
def read_table(
    source: StrPath, target: str | None = None, *, like: Any = None, **options: Any
) -> Table | tuple[Table, Target]:
    """A CSV, Parquet, xlsx, ARFF or JSON file as a table, and with a `target` its classes or numbers too.

    >>> X, y = read_table("samples/penguins.csv", target="species")
    >>> X.shape, X["island"][0], y.classes.tolist()
    ((344, 7), 'Torgersen', ['Adelie', 'Chinstrap', 'Gentoo'])

    Read a file to predict for `like` the training table or the fitted estimator, so that training decides each
    column's type. `options` are those of `ReadOptions`, such as `sheet`, `ignore`, `task` or `weight`. A folder or a
    glob of CSV or Parquet files is read as one table.
    """
    if like is None:
        dataset = read_dataset(source, target, ReadOptions(**options))
        table = dataset.table
    else:
        trained = getattr(like, "model_", like)
        if not isinstance(getattr(trained, "schema", None), Schema):
            raise InputError("like must be a table from read_table, or a fitted estimator")
        known = getattr(trained, "target", None)
        dataset = read_queries(source, trained.schema, ReadOptions(**options), target=target, trained=known)
        table = _with_unseen_categories(dataset)
    return table if dataset.labels is None else (table, dataset.labels)


def _with_unseen_categories(dataset: Dataset) -> Table:
    """The table with categories unseen in training added as new levels, so the user can inspect it or fit to it."""
    schema, codes = dataset.table.schema, dataset.table.codes.copy("K")
    columns = dict(schema.by_name)
    for name in dataset.counts.unseen:
        levels, parts = np.array(schema[name].levels, object), []
        for source in dataset.parts:
            parts.append(labels_of(source, source_names(source, schema, True)[name], levels, dataset.options.missing))
            levels = parts[-1].classes
        codes[:, schema.places[name]] = np.concatenate([part.values for part in parts])
        columns[name] = replace(schema[name], levels=tuple(levels.tolist()), ranks=())
    return Table(replace(schema, columns=tuple(columns.values()), inputs=()), dataset.table.numbers, codes)


def training_source(path: StrPath, target: str | None, options: ReadOptions, kept: tuple[str, ...] = ()) -> Source:
    [source] = file_sources(path, options, Expected(target, None, kept), False)
    return source


def read_dataset(
    source: StrPath, target: str | None = None, options: ReadOptions = DEFAULTS, kept: tuple[str, ...] = ()
) -> Dataset:
    """Training rows, whose column types are decided over all the parts together. The source "-" is standard input.

    The dataset retains the raw cells of only the `kept` columns and the identifiers.
    """
    parts, plan = _planned_parts(source, target, options, kept)
    return _joined_parts(source, parts, plan, options, kept)


def read_every_row(
    source: StrPath, target: str | None, options: ReadOptions, kept: tuple[str, ...] = ()
) -> tuple[Dataset, Target | None]:
    """Like `read_dataset`, but keeps unlabelled rows. The target is returned separately, with gaps for those rows."""
    parts, plan = _planned_parts(source, target, options, kept)
    labels = plan.target
    if labels is not None:
        found: list[Target] = []
        for part in parts:
            with naming(part.file):
                name = str(target_column(part, labels.name))
                found.append(target_of(part, name, found[-1] if found else labels, options))
        labels = found[0].followed_by(*found[1:])
    return _joined_parts(source, parts, replace(plan, target=None), options, kept), labels


def _planned_parts(
    source: StrPath, target: str | None, options: ReadOptions, kept: tuple[str, ...]
) -> tuple[list[Source], Plan]:
    paths, threads, lengths, name = part_paths(source), thread_count(None), list[int](), source_name(source)

    def read(path: StrPath) -> Source:
        part = training_source(path, target, options, kept)
        lengths.append(len(part))
        with naming(name):
            require_size(sum(lengths), len(part.names))
        progress.advance()
        return part

    with Progress("Reading", len(paths)) as progress:
        parts = list(filter(len, run_all(read, paths, threads)))

    within = threads if len(parts) == 1 else 1

    def profiles(mergeable: bool) -> list[Profile]:
        return run_all(lambda part: profile_of(part, target, options, mergeable, within), parts, threads)

    return parts, plan_for_parts(name, profiles, options)


def _joined_parts(
    source: StrPath, parts: list[Source], plan: Plan, options: ReadOptions, kept: tuple[str, ...]
) -> Dataset:
    name, threads = source_name(source), thread_count(None)
    within = threads if len(parts) == 1 else 1
    whole = Dataset.joined(name, run_all(lambda part: Dataset.planned(part, plan, options, within), parts, threads))
    if not len(whole.table):
        raise InputError(f"{name}: no row has both a label and a weight above 0")
    held = (*kept, *identifier_columns(plan.schema), *filter(is_entity_name, plan.schema.names))
    return replace(whole, table=whole.table.frozen(), parts=tuple(part.holding_only(held) for part in whole.parts))


def read_queries(
    source: StrPath,
    schema: Schema,
    options: ReadOptions = DEFAULTS,
    *,
    target: str | None = None,
    trained: Target | None = None,
    kept: tuple[str, ...] = (),
) -> Dataset:
    """Rows in a model's columns. With a `target`, it is read as the model's `trained` one was."""
    whole = Dataset.joined(
        source_name(source), list(query_batches(source, Expected(target, schema, kept), options, trained, False))
    )
    if whole.labels is not None and not len(whole.labels):
        raise InputError(f"{whole.file}: no row has a label in column {whole.target!r}")
    return whole


def query_batches(
    source: StrPath,
    expected: Expected,
    options: ReadOptions = DEFAULTS,
    trained: Target | None = None,
    in_batches: bool = True,
) -> Iterator[Dataset]:
    """Like `read_queries`, in one or more batches. Row numbers restart with each file."""
    target, schema, _ = expected
    assert schema is not None
    options = replace(options, missing=(*schema.reading.missing, *options.missing))
    for path in part_paths(source):
        notations: dict[str, str] = {}
        done = 0
        with naming(source_name(path)):
            for part, used in _query_sources(path, schema, expected, options, in_batches):
                table, notations, remarks = query_table(part, schema, used, notations)
                name, labels = target_column(part, target), None
                if name is not None:
                    if trained is None and len(part):
                        profile = profile_of(part, name, replace(options, ignore=part.names))
                        trained = lone_target(profile, name, options)
                    labels = target_of(part, name, _NO_CLASSES if trained is None else trained, used)
                    trained = labels if len(part) else trained
                batch = Dataset.of(part, table, labels, options, remarks)
                yield replace(batch, row_numbers=batch.row_numbers + done)
                done += len(part)


def _query_sources(
    path: StrPath, schema: Schema, expected: Expected, options: ReadOptions, in_batches: bool
) -> Iterator[tuple[Source, ReadOptions]]:
    """Detect the file's own layout; if that fails, retry with the training file's encoding, separator and header."""
    remembered = {name: getattr(schema.reading, name) for name in _LAYOUT_OPTIONS if getattr(options, name) is None}
    as_trained = replace(options, **remembered)

    def opened(used: ReadOptions) -> Iterator[tuple[Source, ReadOptions]]:
        sources = file_sources(path, used, expected, in_batches)
        first = next(sources)
        source_names(first, schema, used.header == 0)
        if first.has_header and as_trained.header == 0 and _header_is_an_example(first, schema):
            raise InputError("its first row is an example, not a header; give --header 0")
        return ((source, used) for source in chain([first], sources))

    try:
        return opened(options)
    except InputError as error:
        if as_trained != options and Path(path).is_file():
            with suppress(InputError):
                return opened(as_trained)
        raise error


def _header_is_an_example(source: Source, schema: Schema) -> bool:
    names = source_names(source, schema)
    columns = [(schema[name], re.sub(r" \(\d+\)$", "", cell)) for name, cell in names.items() if cell != name]
    return any(c.index.codes([cell])[0] >= 0 if c.is_categorical else looks_like_number(cell) for c, cell in columns)


class QueryStream:
    """Batches of rows in a model's columns. `note` covers the batches so far."""

    def __init__(
        self, source: StrPath, schema: Schema, options: ReadOptions = DEFAULTS, kept: tuple[str, ...] = ()
    ) -> None:
        self._source, self._schema, self._options, self._kept = source, schema, options, kept
        self._counts = ReadingCounts()

    def __iter__(self) -> Iterator[Dataset]:
        self._counts = ReadingCounts()
        for batch in query_batches(self._source, Expected(None, self._schema, self._kept), self._options):
            self._counts += batch.counts
            yield batch

    @property
    def note(self) -> str:
        return self._counts.query_note(source_name(self._source), self._schema)
