"""Reading a single file to learn from, or one to make predictions for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nearwood.data.atomic import StrPath
from nearwood.data.files.cells import Cells
from nearwood.data.files.conversion import label_codes, planned_table, query_table
from nearwood.data.files.course_json import naming
from nearwood.data.files.dataset import Dataset
from nearwood.data.files.note import details_of, query_note, training_note
from nearwood.data.files.options import DEFAULTS, ReadOptions
from nearwood.data.files.plan import Plan, classes_of, decide
from nearwood.data.files.profiles import DECLARED, profile_cells, target_column
from nearwood.data.files.sources import cell_batches, read_cells, source_name
from nearwood.data.labels import Labels
from nearwood.data.schema import MISSING, UNSEEN, Column, Schema
from nearwood.data.table import Table
from nearwood.runtime.errors import InputError


def read_dataset(source: StrPath, target: str | None = None, options: ReadOptions = DEFAULTS) -> Dataset:
    """A training file, whose own cells decide the column types. The source "-" is standard input."""
    cells = read_cells(source, options, [] if target is None or target == DECLARED else [target])
    return planned_dataset(cells, decide(profile_cells(cells, target, options), options), options)


def planned_dataset(cells: Cells, plan: Plan, options: ReadOptions = DEFAULTS) -> Dataset:
    """The cells of a training file, or of one part of it."""
    with naming(cells.source):
        target = target_column(cells, plan.target)
        labels = None if target is None or plan.classes is None else label_codes(cells, target, plan.classes)
        found = _dataset(cells, planned_table(cells, plan.schema), labels, target, options, plan.remarks)
    details = details_of(found.gaps, found.unseen, found.unlabelled, found.remarks)
    note = training_note(cells.source, len(found.table), plan.schema, plan.set_aside, details)
    return replace(found, set_aside=plan.set_aside, note=note)


def read_queries(
    source: StrPath,
    schema: Schema,
    options: ReadOptions = DEFAULTS,
    *,
    target: str | None = None,
    classes: np.ndarray | None = None,
) -> Dataset:
    """A file in a model's columns. With a `target`, its labels are matched to the model's `classes`."""
    cells = read_cells(source, options, schema.names)
    with naming(cells.source):
        converted = query_table(cells, schema, options, {})
        target, labels = target_column(cells, target), None
        if target is not None:
            if classes is None and len(cells):
                classes = classes_of(profile_cells(cells, target), target, options.missing)
            labels = label_codes(cells, target, np.empty(0, object) if classes is None else classes)
            if (labels.codes == MISSING).all():
                raise InputError(f"no row has a label in column {target!r}")
        return _dataset(cells, converted.table, labels, target, options, converted.remarks)


class QueryStream:
    """A file in a model's columns, a batch at a time. `rows` and `note` cover the batches so far."""

    def __init__(self, source: StrPath, schema: Schema, options: ReadOptions = DEFAULTS) -> None:
        self.source, self.schema, self.options = source, schema, options
        self.rows = 0
        self.gaps, self.unseen = Counter[str](), Counter[str]()
        self._remarks: list[str] = []

    def __iter__(self) -> Iterator[Dataset]:
        notations: dict[str, str] = {}
        with naming(source_name(self.source)):
            for cells in cell_batches(self.source, self.options, self.schema.names):
                converted = query_table(cells, self.schema, self.options, notations)
                notations |= converted.notations
                batch = _dataset(cells, converted.table, None, None, self.options, converted.remarks)
                batch = replace(batch, row_numbers=batch.row_numbers + self.rows)
                self.rows += len(cells)
                self.gaps.update(batch.gaps)
                self.unseen.update(batch.unseen)
                self._remarks += batch.remarks
                yield batch

    @property
    def note(self) -> str:
        return query_note(source_name(self.source), self.rows, details_of(self.gaps, self.unseen, 0, self._remarks))


def stream_queries(source: StrPath, schema: Schema, options: ReadOptions = DEFAULTS) -> QueryStream:
    return QueryStream(source, schema, options)


def _dataset(
    cells: Cells, table: Table, labels: Labels | None, target: str | None, options: ReadOptions, said: tuple[str, ...]
) -> Dataset:
    """Leave out the unlabelled rows, and count what is odd in the rest."""
    rows, row_numbers = len(cells), np.arange(1, len(cells) + 1)
    if labels is not None and not (labelled := labels.codes != MISSING).all():
        cells, table, labels = cells.kept(labelled), table[labelled], labels[labelled]
        row_numbers = row_numbers[labelled]
    schema = table.schema
    gaps = _counts(schema.numeric, np.isnan(table.numbers)) | _counts(schema.categorical, table.codes == MISSING)
    gaps = {name: gaps[name] for name in schema.names if name in gaps}
    unseen = _counts(schema.categorical, table.codes == UNSEEN)
    unlabelled, remarks = rows - len(cells), cells.remarks + said
    note = query_note(cells.source, len(cells), details_of(gaps, unseen, unlabelled, remarks))
    return Dataset(table, labels, target, row_numbers, cells, options, {}, gaps, unseen, unlabelled, remarks, note)


def _counts(columns: tuple[Column, ...], marked: np.ndarray) -> dict[str, int]:
    counts = {column.name: int(np.count_nonzero(marked[:, at])) for at, column in enumerate(columns)}
    return {name: count for name, count in counts.items() if count}
