"""Deciding what each column of a training file is."""

import re
from dataclasses import dataclass

import numpy as np

from nearwood.data.files.cells import UNNAMED, named_columns
from nearwood.data.files.course_json import naming
from nearwood.data.files.mistakes import are_codes, refuse_continuous, refuse_strays
from nearwood.data.files.notation import Evidence, file_notations, settled, stored_notation
from nearwood.data.files.options import DEFAULTS, ReadOptions
from nearwood.data.files.profiles import ColumnProfile, Profile
from nearwood.data.files.set_aside import (
    IDENTIFIER,
    ROW_COUNTER,
    is_code_name,
    is_identifier_name,
    reason_for_numbers,
    reason_for_text,
)
from nearwood.data.files.values.categories import chosen_spellings, in_natural_order, without_gaps
from nearwood.data.files.values.words import is_always_gap, may_be_gap
from nearwood.data.schema import Column, Level, Schema, sorted_levels
from nearwood.runtime.errors import InputError, listed

IGNORED = "ignored"

_KINDS = ("number", "date", "category")


@dataclass(frozen=True, eq=False)
class Plan:
    schema: Schema
    target: str | None
    classes: np.ndarray | None
    set_aside: dict[str, str]  # each column's reason
    remarks: tuple[str, ...] = ()


def decide(profile: Profile, options: ReadOptions = DEFAULTS) -> Plan:
    with naming(profile.source):
        if not profile.rows:
            raise InputError("it has no rows below its header")
        planner = _Planner(profile, options)
        classes = None if profile.target is None else planner.classes(profile.target)
    kinds = {name: planner.kind(name) for name in profile.columns if name != profile.target}
    if not any(kind in _KINDS for kind in kinds.values()):
        # With nothing else to go by, 0, 1, 2, ... is the feature.
        kinds |= {name: "number" for name in kinds if kinds[name] == ROW_COUNTER and not is_identifier_name(name)}
    features = {name: kind for name, kind in kinds.items() if kind in _KINDS}
    set_aside = {name: reason for name, reason in kinds.items() if reason and name not in features}
    if not features:
        reasons = "".join(f"; {name!r} is set aside ({reason})" for name, reason in list(set_aside.items())[:5])
        advice = "; keep one with --numeric or --categorical" if set_aside else "; is --separator needed?"
        raise InputError(f"{profile.source}: no column is left to learn from{reasons}{advice}")
    in_file = file_notations(planner.evidence(name, kind) for name, kind in features.items() if kind != "category")
    schema = Schema(tuple(planner.column(name, kind, in_file) for name, kind in features.items()))
    return Plan(schema, profile.target, classes, set_aside, tuple(planner.remarks))


def classes_of(profile: Profile, target: str, missing: tuple[str, ...]) -> np.ndarray:
    """The classes of a test file, which may be too short to look like one of classes."""
    return _Planner(profile, ReadOptions(missing=missing)).classes(target, are_known=True)


class _Planner:
    def __init__(self, profile: Profile, options: ReadOptions) -> None:
        self.options, self.rows = options, profile.rows
        self.profiles = {name: column for name, column in profile.columns.items() if column}
        self.declared = {column.name: column for column in profile.declared}
        self.numeric = named_columns(options.numeric, list(profile.columns), "--numeric")
        self.categorical = named_columns(options.categorical, list(profile.columns), "--categorical")
        if both := self.numeric & self.categorical:
            raise InputError(f"{listed(sorted(both))} cannot be both --numeric and --categorical")
        numeric = [one for one in self.profiles.values() if one.numbers.readable > one.numbers.strays]
        self.file_gaps = {word for column in numeric for word in column.gap_words}
        self.remarks: list[str] = []

    def evidence(self, name: str, kind: str) -> Evidence:
        return self.profiles[name].dates if kind == "date" else self.profiles[name].numbers

    def kind(self, name: str) -> str:
        """A kind of column, a reason to set it aside, or "" for what is not a column at all."""
        if name not in self.profiles:
            return IGNORED
        column = self.profiles[name]
        likelier = max(column.numbers, column.dates, key=lambda evidence: evidence.readable)
        if column.is_nested:
            return "lists or bytes"
        if name in self.categorical:
            return "category" if column.counts is not None else IDENTIFIER
        if name in self.numeric:
            if likelier.strays and not likelier.readable:
                raise InputError(f"{likelier.stray} is not a number, nor is any cell there; leave it out of --numeric")
            return likelier.kind
        if name in self.declared:
            kind = self.declared[name].kind
            if kind == "number" and column.numbers.strays:
                raise InputError(f"{column.numbers.stray} is not a number")
            return (column.whole and kind == "number" and reason_for_numbers(name, column.whole)) or kind
        if name.startswith(UNNAMED) and 2 * column.filled < self.rows:
            return "no name" if column.filled else ""
        if not column.filled and len(self._present(name)) < 2:
            return "empty"
        if column.stored is bool:
            return "category"
        if likelier.readable and not likelier.strays:
            return self._kind_of_quantities(name, column, likelier.kind)
        if likelier.readable >= max(likelier.strays, 1) and not are_codes(name, column, likelier):
            refuse_strays(name, column, likelier)
            self.remarks.append(f"{name!r} mixes {likelier.kind}s and words, so it is read as categories")
        return self._kind_of_text(name, column)

    def _kind_of_quantities(self, name: str, column: ColumnProfile, kind: str) -> str:
        if column.whole is None:
            return kind
        if not is_code_name(name) and (reason := reason_for_numbers(name, column.whole)):
            return reason
        return self._kind_of_text(name, column) if column.is_zero_padded or is_code_name(name) else kind

    def _kind_of_text(self, name: str, column: ColumnProfile) -> str:
        if column.counts is None:
            return IDENTIFIER
        counts = column.counts
        if column.gap_words:
            counts = counts.filter(~counts["value"].str.strip_chars().is_in(list(column.gap_words)))
        return reason_for_text(name, counts) or "category"

    def column(self, name: str, kind: str, in_file: dict[str, str]) -> Column:
        if kind == "category":
            return Column(name, "category", self._declared_levels(name) or sorted_levels(self._levels(name)))
        found = self.evidence(name, kind)
        if len(found.units) > 1:
            raise InputError(f"column {name!r} is in {listed(sorted(found.units))} in different files; use one unit")
        notation = stored_notation(settled(found, in_file, self.options), "".join(found.units))
        return Column(name, "date" if kind == "date" else "number", notation=notation)

    def classes(self, name: str, are_known: bool = False) -> np.ndarray:
        if f"{name} (2)" in self.profiles:
            raise InputError(f"more than one column is named {name!r}; rename one, or give --ignore '{name} (2)'")
        if self.profiles[name].is_nested:
            raise InputError(f"the target {name!r} holds lists or bytes, not one class in each row")
        classes = list(self._declared_levels(name))
        if not classes:
            if not are_known and name not in self.categorical:
                refuse_continuous(name, self.profiles[name])
            classes = self._levels(name, are_labels=True)
        if not classes:
            raise InputError(f"the target {name!r} is empty in every row")
        is_plain = set(map(type, classes)) in ({int}, {bool})
        return np.array(classes, None if is_plain else object)

    def _declared_levels(self, name: str) -> tuple[Level, ...]:
        return self.declared[name].levels if name in self.declared else ()

    def _present(self, name: str) -> list[str]:
        return [text for text in self.profiles[name].value_counts() if not is_always_gap(text, self.options.missing)]

    def _levels(self, name: str, are_labels: bool = False) -> list[Level]:
        """In the order of classes. Where the user calls the column categorical, NA and None are values."""
        counts = self.profiles[name].value_counts()
        if name in self.categorical and are_labels:
            counts = {text: counts[text] for text in self._present(name)}
        else:
            counts = without_gaps(counts, self.file_gaps, self.options.missing, are_labels)
        spellings, joined = chosen_spellings(counts)
        if joined:
            more = f", and likewise {len(joined) - 1:,} more" if len(joined) > 1 else ""
            self.remarks.append(f"in {name!r}, {joined[0][0]!r} is read as {joined[0][1]!r}{more}")
        if are_labels and (doubtful := [text for text in spellings if may_be_gap(text)]):
            are = "is a class (--missing makes it a gap)"
            if len(doubtful) > 1:
                are = "are classes (--missing makes them gaps)"
            self.remarks.append(f"{listed(doubtful)} {are}")
        spellings, stored = in_natural_order(spellings), self.profiles[name].stored
        if stored is bool:
            return [text == "true" for text in spellings]
        if (stored is int or are_labels) and all(re.fullmatch("0|-?[1-9][0-9]{0,17}", text) for text in spellings):
            return [int(text) for text in spellings]
        return list(spellings)
