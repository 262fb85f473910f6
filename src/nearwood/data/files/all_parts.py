"""Reading a folder or a glob of parts as one table. A single file is read as it is."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from nearwood.data.atomic import StrPath
from nearwood.data.files import one_file
from nearwood.data.files.cells import Cells, joined, matched_names
from nearwood.data.files.course_json import naming
from nearwood.data.files.dataset import Dataset
from nearwood.data.files.limits import require_size
from nearwood.data.files.note import details_of, query_note, training_note
from nearwood.data.files.options import DEFAULTS, ReadOptions
from nearwood.data.files.parts import names_parts, part_paths
from nearwood.data.files.plan import Plan, decide
from nearwood.data.files.profiles import DECLARED, ColumnProfile, Profile, merged, profile_cells
from nearwood.data.files.sources import read_cells, source_name
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress
from nearwood.runtime.threads import run_all, thread_count


@dataclass
class Tally:
    """What a note says of some rows, in a form that adds up over parts."""

    rows: int = 0
    unlabelled: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    remarks: dict[str, None] = field(default_factory=dict)  # an ordered set

    @classmethod
    def of(cls, part: Dataset) -> Self:
        remarks = dict.fromkeys(part.remarks)
        return cls(len(part.table), part.unlabelled, Counter(part.gaps), Counter(part.unseen), remarks)

    def __add__(self, other: "Tally") -> "Tally":
        counts = self.rows + other.rows, self.unlabelled + other.unlabelled
        return Tally(*counts, self.gaps + other.gaps, self.unseen + other.unseen, self.remarks | other.remarks)

    def training_note(self, source: StrPath, plan: Plan) -> str:
        return training_note(str(source), self.rows, plan.schema, plan.set_aside, self._details(plan.schema))

    def query_note(self, source: StrPath, schema: Schema) -> str:
        return query_note(source_name(source), self.rows, self._details(schema))

    def _details(self, schema: Schema) -> list[str]:
        gaps = {name: self.gaps[name] for name in schema.names if self.gaps[name]}
        return details_of(gaps, self.unseen, self.unlabelled, list(self.remarks))


def training_cells(path: StrPath, target: str | None, options: ReadOptions) -> Cells:
    return read_cells(path, options, [] if target is None or target == DECLARED else [target])


def plan_for(
    source: StrPath, profiles: Sequence[Profile], again: Callable[[], Sequence[Profile]], options: ReadOptions
) -> Plan:
    """The columns' types, from the profiles of the parts that have rows.

    `again` profiles them as `mergeable`, which lists their numbers too. For many small parts that amounts to the
    whole table, so it is asked only if one part shows that another's numbers may be categories.
    """
    if not profiles:
        raise InputError(f"{source}: it has no rows")
    whole = _merged_in_pairs(profiles)
    if any(map(_lacks_its_values, filter(None, whole.columns.values()))):
        whole = _merged_in_pairs(again())
    return decide(replace(whole, source=str(source)), options)


def _merged_in_pairs(profiles: Sequence[Profile]) -> Profile:
    """One by one, a long list of values would be merged again for every part."""
    while len(profiles) > 1:
        profiles = [merged(profiles[at : at + 2]) for at in range(0, len(profiles), 2)]
    return profiles[0]


def _lacks_its_values(column: ColumnProfile) -> bool:
    return column.counts is None and bool(column.is_zero_padded or (column.numbers.strays and column.dates.strays))


def read_dataset(source: StrPath, target: str | None = None, options: ReadOptions = DEFAULTS) -> Dataset:
    """Training rows, whose column types are decided over all the parts together."""
    if not names_parts(source):
        return one_file.read_dataset(source, target, options)
    paths, threads, lengths = part_paths(source), thread_count(None), list[int]()

    def profiled(path: StrPath) -> tuple[Cells, Profile] | None:
        cells = training_cells(path, target, options)
        lengths.append(len(cells))
        with naming(str(source)):
            require_size(sum(lengths), len(cells.names))
        progress.advance()
        return (cells, profile_cells(cells, target, options)) if len(cells) else None

    with Progress("Reading the parts", len(paths)) as progress:
        parts = list(filter(None, run_all(profiled, paths, threads)))
    again = partial(run_all, lambda part: profile_cells(part[0], target, options, mergeable=True), parts, threads)
    plan = plan_for(source, [profile for _, profile in parts], again, options)
    datasets = run_all(lambda part: one_file.planned_dataset(part[0], plan, options), parts, threads)
    whole, tally = _as_one(source, datasets)
    return replace(whole, note=tally.training_note(source, plan))


def read_queries(
    source: StrPath,
    schema: Schema,
    options: ReadOptions = DEFAULTS,
    *,
    target: str | None = None,
    classes: np.ndarray | None = None,
) -> Dataset:
    """Rows in a model's columns. With a `target`, their labels are matched to the model's `classes`."""
    if not names_parts(source):
        return one_file.read_queries(source, schema, options, target=target, classes=classes)
    datasets = []
    for path in part_paths(source):
        try:
            datasets.append(one_file.read_queries(path, schema, options, target=target, classes=classes))
        except InputError:
            if len(read_cells(path, options, schema.names)):
                raise
        else:  # a part's new classes follow the known ones, so earlier parts' codes stay true
            classes = None if datasets[-1].labels is None else datasets[-1].labels.classes
    if not datasets:
        raise InputError(f"{source}: it has no rows")
    whole, tally = _as_one(source, datasets)
    return replace(whole, note=tally.query_note(source, schema))


class PartsStream:
    """The batches of one part after another. `rows` and `note` cover the batches so far."""

    def __init__(self, source: StrPath, schema: Schema, options: ReadOptions) -> None:
        self.source, self.schema, self.options = source, schema, options
        self._tally = Tally()

    def __iter__(self) -> Iterator[Dataset]:
        for path in part_paths(self.source):
            for batch in one_file.stream_queries(path, self.schema, self.options):
                self._tally += Tally.of(batch)
                yield batch

    @property
    def rows(self) -> int:
        return self._tally.rows

    @property
    def note(self) -> str:
        return self._tally.query_note(self.source, self.schema)


def stream_queries(
    source: StrPath, schema: Schema, options: ReadOptions = DEFAULTS
) -> PartsStream | one_file.QueryStream:
    return (PartsStream if names_parts(source) else one_file.QueryStream)(source, schema, options)


def _as_one(source: StrPath, parts: Sequence[Dataset]) -> tuple[Dataset, Tally]:
    """Rows are numbered on from one part to the next."""
    tally, labels = sum(map(Tally.of, parts), Tally()), parts[-1].labels
    if labels is not None:
        labels = replace(labels, codes=np.concatenate([part.labels.codes for part in parts if part.labels is not None]))
    starts = np.cumsum([0, *(len(part.table) + part.unlabelled for part in parts)])
    row_numbers = np.concatenate([part.row_numbers + start for part, start in zip(parts, starts, strict=False)])
    with naming(str(source)):
        cells = joined(_named_alike(part.cells for part in parts))
    whole = replace(
        parts[0],
        table=Table.concatenate([part.table for part in parts]),
        labels=labels,
        row_numbers=row_numbers,
        cells=replace(cells, source=str(source), places=row_numbers, unit="row"),
        gaps=dict(tally.gaps),
        unseen=dict(tally.unseen),
        unlabelled=tally.unlabelled,
        remarks=tuple(tally.remarks),
    )
    return whole, tally


def _named_alike(parts: Iterable[Cells]) -> Iterator[Cells]:
    """With each column spelled as the first part spells it."""
    names: tuple[str, ...] = ()
    for cells in parts:
        names = names or cells.names
        spellings = {found: name for name, found in matched_names(names, cells.names).items()}
        yield replace(cells, frame=cells.frame.rename(spellings))
