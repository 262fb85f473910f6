"""A table with its labels, and an account of how it was read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nearwood.runtime.errors import InputError, counted, naming
from nearwood.table.categories import MISSING, UNSEEN, category_key, is_always_gap, recoded
from nearwood.table.conversion import target_of, training_table, weights_of
from nearwood.table.holdout import Examples, renumbered
from nearwood.table.inference import WEIGHT, Plan
from nearwood.table.labels import Labels
from nearwood.table.notation import NOTATIONS
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.profiles import evidence_of, target_column
from nearwood.table.schema import Column, Schema
from nearwood.table.source import Source, matched_names, named_column, named_columns
from nearwood.table.table import Table
from nearwood.table.target import Target

_MOST_NAMED = 6
_NOTATION_NAMES = {",": "decimal comma", "dmy": "day first", "mdy": "month first"}


@dataclass(frozen=True)
class ReadingCounts:
    """The counts of rows, gaps and unseen categories that a reading note reports. Those of parts add up."""

    rows: int = 0
    unlabelled: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Table, unlabelled: int = 0, remarks: tuple[str, ...] = ()) -> Self:
        gaps, unseen = Counter[str](), Counter[str]()
        for name, column in table.schema.by_name.items():
            cells = table.column(name)
            gaps[name] = int(np.count_nonzero(cells == MISSING if column.is_categorical else np.isnan(cells)))
            unseen[name] = int(np.count_nonzero(cells == UNSEEN)) if column.is_categorical else 0
        return cls(len(table), unlabelled, +gaps, +unseen, remarks)

    def __add__(self, other: "ReadingCounts") -> "ReadingCounts":
        counts = self.rows + other.rows, self.unlabelled + other.unlabelled
        remarks = tuple(dict.fromkeys(self.remarks + other.remarks))
        return ReadingCounts(*counts, self.gaps + other.gaps, self.unseen + other.unseen, remarks)

    def training_note(self, file: str, schema: Schema) -> str:
        kinds, details = [], self._details(schema)
        for kind, adjective in (("number", "numeric"), ("date", "date"), ("category", "categorical")):
            if columns := [column for column in schema.columns if column.kind == kind]:
                kinds.append(f"{len(columns):,} {adjective} ({_first_few(map(_described, columns))})")
        if schema.set_aside:
            details.insert(
                0, f"set aside: {_first_few((f'{name} ({why})' for name, why in schema.set_aside.items()), 12)}"
            )
        return "\n  ".join([f"{file}: {counted(self.rows, 'row')}; columns: {', '.join(kinds)}", *details])

    def query_note(self, file: str, schema: Schema) -> str:
        """The note on rows to predict for, or "" if there is nothing to report."""
        details = self._details(schema)
        return "\n  ".join([f"{file}: {counted(self.rows, 'row')}", *details]) if details else ""

    def _details(self, schema: Schema) -> list[str]:
        lines = []
        for counts, noun in ((self.gaps, ("gap",)), (self.unseen, ("unseen category", "unseen categories"))):
            if counts:
                columns = (f"{name} {counts[name]:,}" for name in schema.names if counts[name])
                lines.append(f"{counted(counts.total(), *noun)}: {_first_few(columns)}")
        if self.unlabelled:
            kind = "unlabelled or weightless row" if WEIGHT in schema.set_aside.values() else "unlabelled row"
            lines.append(f"left out {counted(self.unlabelled, kind)}")
        if self.remarks:
            lines.append(_first_few(dict.fromkeys(self.remarks), between="; "))
        return lines


def _described(column: Column) -> str:
    how = ", ".join(filter(None, [_NOTATION_NAMES.get(column.notation), column.unit]))
    return f"{column.name} [{how}]" if how else column.name


def _first_few(items: Iterable[str], most: int = _MOST_NAMED, between: str = ", ") -> str:
    shown = list(items)
    return between.join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    labels: Target | None
    file: str  # empty for a table in memory
    parts: tuple[Source, ...]  # the table's rows as they were given
    row_numbers: np.ndarray  # as the user counts them: from 1 in a file, where unlabelled rows count too
    options: ReadOptions = DEFAULTS
    unlabelled: int = 0
    remarks: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, source: Source, table: Table, labels: Target | None, options: ReadOptions, remarks: tuple[str, ...]
    ) -> Self:
        """The labelled rows of one source."""
        rows, row_numbers = len(source), np.arange(len(source)) + bool(source.file)
        if labels is not None and not (labelled := labels.is_usable).all():
            source, labels = source.kept(labelled), labels.among(labelled)
            table, row_numbers = table[labelled], row_numbers[labelled]
        return cls(
            table, labels, source.file, (source,), row_numbers, options, rows - len(source), source.remarks + remarks
        )

    @classmethod
    def planned(cls, source: Source, plan: Plan, options: ReadOptions, threads: int = 1) -> Self:
        """Convert a training table, or one part of it, as the `plan` says."""
        with naming(source.file):
            labels = None
            if plan.target is not None:
                labels = target_of(source, str(target_column(source, plan.target.name)), plan.target, options)
            if labels is not None and plan.weight is not None:
                labels = labels.weighted(weights_of(source, plan.weight, labels.is_usable, options))
            return cls.of(source, training_table(source, plan.schema, threads), labels, options, plan.remarks)

    @classmethod
    def joined(cls, file: str, parts: Sequence["Dataset"]) -> "Dataset":
        """Rows are numbered on from one part to the next. A part's classes begin with those of the parts before."""
        if len(parts) == 1:
            return replace(parts[0], file=file)
        targets = [part.labels for part in parts if part.labels is not None]
        starts = np.cumsum([0, *(len(part.table) + part.unlabelled for part in parts)])
        return cls(
            Table.concatenate([part.table for part in parts]),
            targets[0].followed_by(*targets[1:]) if targets else None,
            file,
            tuple(source for part in parts for source in part.parts),
            np.concatenate([part.row_numbers + start for part, start in zip(parts, starts, strict=False)]),
            parts[0].options,
            sum(part.unlabelled for part in parts),
            tuple(dict.fromkeys(remark for part in parts for remark in part.remarks)),
        )

    @property
    def target(self) -> str | None:
        return None if self.labels is None else self.labels.name

    @property
    def examples(self) -> Examples:
        return Examples(self.table, Labels.all_alike(len(self.table)) if self.labels is None else self.labels)

    @cached_property
    def counts(self) -> ReadingCounts:
        return ReadingCounts.of(self.table, self.unlabelled, self.remarks)

    @property
    def training_note(self) -> str:
        return self.counts.training_note(self.file, self.table.schema)

    @property
    def query_note(self) -> str:
        return self.counts.query_note(self.file, self.table.schema)

    def has(self, name: str) -> bool:
        with naming(self.file):
            return bool(matched_names([name], self.parts[0].names))

    def spelled(self, name: str, option: str = "") -> str:
        """A column's name as the source has it."""
        with naming(self.file):
            return named_column(name, self.parts[0].names, option)

    def named(self, given: Iterable[str], option: str) -> tuple[str, ...]:
        """The columns that an option lists, in the source's order."""
        with naming(self.file):
            chosen = named_columns(given, self.parts[0].names, option)
        return tuple(name for name in self.parts[0].names if name in chosen)

    def as_written(self, name: str) -> Any:
        """A column of a file that was read with it `kept`, as a Polars series."""
        import polars

        columns = [
            source.written(source.positions[named_column(name, source.names)])
            for source in self.parts
            if source.written
        ]
        return polars.concat([column.to_frame(name) for column in columns], how="vertical_relaxed").to_series()

    def groups(self, name: str, *others: "Dataset") -> np.ndarray:
        """A number from 0 for each row, and then each row of the `others`, shared by rows with the same value.

        A row with a gap is a group of its own.
        """
        sources = [source for dataset in (self, *others) for source in dataset.parts]
        columns = [source.cells(named_column(name, source.names)).factorized for source in sources]
        missing = self.options.missing
        keys = [[None if is_always_gap(value, missing) else category_key(value) for value in own] for own, _ in columns]
        numbers = {key: number for number, key in enumerate(sorted(set().union(*keys) - {None}, key=str))}
        distinct = (np.array([numbers.get(key, MISSING) for key in own]) for own in keys)
        groups = np.concatenate([recoded(codes, own) for (_, codes), own in zip(columns, distinct, strict=True)])
        groups[groups < 0] = len(numbers) + np.arange(np.count_nonzero(groups < 0))
        return renumbered(groups)

    def times(self, name: str) -> np.ndarray:
        """A column of dates or numbers that puts the rows in order. It may have no gaps."""
        columns, missing = [(source, named_column(name, source.names)) for source in self.parts], self.options.missing
        both = [[evidence_of(*column, kind, missing) for column in columns] for kind in NOTATIONS]
        found = max((sum(each[1:], each[0]) for each in both), key=lambda evidence: evidence.readable)
        notation = found.notation(self.options.notation(found.kind), None, bool(self.file))
        times = [source.cells(own).quantities(found.kind, notation, missing) for source, own in columns]
        for (source, own), values in zip(columns, times, strict=True):
            if (unknown := np.isnan(values)).any():
                place = source.describe(int(unknown.argmax()), own)
                raise InputError(f"{place} is not a date or a number, and every row needs its time")
        return np.concatenate(times).astype(np.float64)
