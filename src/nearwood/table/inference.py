"""Deciding what each column of a training table is: numbers, dates, categories, or nothing to learn from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from nearwood.runtime.errors import InputError, listed, naming
from nearwood.table import identifiers
from nearwood.table.amounts import Amounts
from nearwood.table.categories import (
    Level,
    chosen_spellings,
    in_class_order,
    is_always_gap,
    may_be_gap,
    sorted_levels,
    without_gaps,
)
from nearwood.table.identifiers import IDENTIFIER, ROW_COUNTER, is_code_name, is_identifier_name
from nearwood.table.labels import MOST_FRACTIONAL_CLASSES, Labels, looks_continuous
from nearwood.table.notation import looks_like_number
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.orders import declared_ranks, natural_order, shown_ranks
from nearwood.table.profiles import ColumnProfile, Evidence, Profile, common_notations, given_orders, merged_profile
from nearwood.table.schema import COLUMN_KINDS, Column, Schema
from nearwood.table.source import UNNAMED, named_columns
from nearwood.table.target import Target

IGNORED, EMPTY, WEIGHT = "ignored", "empty", "weight"
_MOST_GRADES = 12  # distinct numbers in a scale such as 0, 1, 2, 3+
_MOST_STRAY_WORDS = _MOST_CHOICES = 20
_SAMPLED_VALUES = 5000
_CHOICES = re.compile(r"[1-9]\d?(, ?[1-9]\d?)*")


@dataclass(frozen=True, eq=False)
class Plan:
    schema: Schema
    target: Target | None  # without rows
    weight: Column | None
    remarks: tuple[str, ...] = ()


def plan_for_parts(name: str, profiles: Callable[[bool], Sequence[Profile]], options: ReadOptions) -> Plan:
    """Plan a table of one or more parts. `profiles(mergeable)` returns the profile of each part that has rows.

    Mergeable profiles of many small parts can be as large as the whole table, so they are asked for only if one part
    shows that another's numbers may be categories.
    """
    if not (parts := profiles(False)):
        raise InputError(
            f"{name}: it has no rows below its header" if name else "there are no training rows (0 samples)"
        )
    whole = merged_profile(parts)
    if any(column and column.lacks_its_values for column in whole.columns.values()):
        whole = merged_profile(profiles(True))
    return plan_for(replace(whole, file=name), options)


def plan_for(profile: Profile, options: ReadOptions = DEFAULTS, keep_all: bool = False) -> Plan:
    """With `keep_all`, no column is set aside."""
    with naming(profile.file):
        planner = _Planner(profile, options)
        target = None if profile.target is None else planner.target(profile.target)
        weight = None if profile.weight is None else planner.amounts(profile.weight, "weight")
    kinds = {name: planner.kind(name) for name in profile.columns if name != profile.target}
    if keep_all:
        kinds |= {
            name: planner.stored_kind(name) for name, kind in kinds.items() if kind not in (*COLUMN_KINDS, IGNORED)
        }
    elif not any(kind in COLUMN_KINDS for kind in kinds.values()):
        # With nothing else to go by, 0, 1, 2, ... is the feature.
        kinds |= {name: "number" for name in kinds if kinds[name] == ROW_COUNTER and not is_identifier_name(name)}
        kinds |= {name: "number" for name in kinds if kinds[name] == EMPTY and not profile.file}
    features = {name: kind for name, kind in kinds.items() if kind in COLUMN_KINDS}
    set_aside = {name: reason for name, reason in kinds.items() if reason and name not in features}
    if not features:
        reasons = "".join(f"; {name!r} is set aside ({reason})" for name, reason in list(set_aside.items())[:5])
        advice = f"keep one with {planner.option('numeric')} or {planner.option('categorical')}"
        with naming(profile.file):
            raise InputError(
                f"no column is left to learn from{reasons}; {advice if set_aside else 'is --separator needed?'}"
            )
    usual = common_notations(planner.evidence(name, kind) for name, kind in features.items() if kind != "category")
    columns = tuple(planner.column(name, kind, usual) for name, kind in features.items())
    inputs = tuple(kinds) if set_aside and not profile.file else ()
    schema = Schema(columns, profile.named, set_aside, inputs, options.remembered())
    return Plan(schema, target, weight, tuple(planner.remarks))


def training_target(profile: Profile, name: str) -> Target:
    return _Planner(profile, DEFAULTS).target(name)


def lone_target(profile: Profile, name: str, options: ReadOptions) -> Target:
    """Infer the target alone, for a test file or a `y` in memory. A short column need not repeat to be classes."""
    column = profile.columns[name]
    assert column is not None
    if options.task is None and (column.whole or (column.counts and len(column.counts) <= MOST_FRACTIONAL_CLASSES)):
        options = replace(options, task="classify")
    return _Planner(profile, replace(options, numeric=(), categorical=(), ordered=())).target(name, is_test=True)


class _Planner:
    def __init__(self, profile: Profile, options: ReadOptions) -> None:
        self.options, self.rows, self.in_file, self.named = options, profile.rows, bool(profile.file), profile.named
        self.profiles = {name: column for name, column in profile.columns.items() if column}
        self.declared = {column.name: column for column in profile.declared}
        self.numeric = named_columns(options.numeric, list(profile.columns), "--numeric")
        self.orders = given_orders(options, list(profile.columns))
        self.categorical = named_columns(options.categorical, list(profile.columns), "--categorical") | set(self.orders)
        if both := self.numeric & self.categorical:
            kinds = " and ".join(map(self.option, ("numeric", "categorical")))
            raise InputError(f"{listed(sorted(both))} cannot be both {kinds}")
        self.mostly_numbers = [one for one in self.profiles.values() if one.numbers.readable > one.numbers.strays]
        self.table_gaps = {word for column in self.mostly_numbers for word in column.gap_words}
        self.remarks: list[str] = []
        self.weight, self.headings = profile.weight, profile.headings

    def option(self, kind: str, name: str | None = None) -> str:
        """How the user would say that a column is "numeric" or "categorical"."""
        if self.in_file:
            return f"--{kind}" if name is None else f"--{kind} {name!r}"
        return f"{kind}_features" if name is None else f"{kind}_features=[{name!r}]"

    def evidence(self, name: str, kind: str) -> Evidence:
        return self.profiles[name].dates if kind == "date" else self.profiles[name].numbers

    def stored_kind(self, name: str) -> str:
        column = self.profiles[name]
        return "category" if column.counts else column.likelier.kind

    def kind(self, name: str) -> str:
        """A kind of column, a reason to set it aside, or "" for what is not a column at all."""
        if name not in self.profiles or name == self.weight:
            return WEIGHT if name == self.weight else IGNORED
        column = self.profiles[name]
        found = column.likelier
        if column.is_nested:
            return "lists or bytes"
        if name in self.categorical:
            return "category" if column.counts is not None else IDENTIFIER
        if name in self.numeric:
            if found.strays and not found.readable:
                remedy = f"leave it out of {self.option('numeric')}"
                raise InputError(f"{found.stray} is not a number, nor is any cell there; {remedy}")
            return found.kind
        if name in self.declared:
            if self.declared[name].is_categorical:
                return self._kind_of_text(name, column)
            if found.strays:
                raise InputError(f"{found.stray} is not a {self.declared[name].kind}")
            return (column.whole and identifiers.reason_for_numbers(name, column.whole)) or self.declared[name].kind
        if name.startswith(UNNAMED) and 2 * column.filled < self.rows:
            return "no name" if column.filled else ""
        if not column.filled and len(self._present(name)) < 2:
            return EMPTY
        if self._holds_lists(column):
            return "category"
        if column.is_category or (found.readable and not found.strays):
            return self._kind_of_quantities(name, column)
        kind = self._kind_of_text(name, column)
        # In memory, text may well be meant as categories. It is refused only where it would otherwise be lost.
        if found.readable >= max(found.strays, 1) and (self.in_file or kind != "category"):
            self._refuse_strays(name, column)
        return kind

    def _holds_lists(self, column: ColumnProfile) -> bool:
        """Whether it holds multiple-choice answers such as `1,3` and `2`, rather than numbers with a decimal comma."""
        if not column.counts or not column.numbers.votes[1] + column.numbers.strays:
            return False
        if not all(_CHOICES.fullmatch(str(value).strip()) or may_be_gap(value) for value in column.counts):
            return False
        lists = [str(value).replace(" ", "").split(",") for value in column.counts if not may_be_gap(value)]
        are_choices = len(set(chain(*lists))) <= _MOST_CHOICES and all(len(set(each)) == len(each) for each in lists)
        has_points = any(other.numbers.shown == "." for other in self.profiles.values())
        return are_choices and self.options.decimal != "," and (has_points or bool(column.numbers.strays))

    def _kind_of_quantities(self, name: str, column: ColumnProfile) -> str:
        is_code = column.whole is not None and is_code_name(name)
        if (
            column.whole
            and self.named
            and not is_code
            and (reason := identifiers.reason_for_numbers(name, column.whole))
        ):
            return reason
        return self._kind_of_text(name, column) if column.is_category or is_code else column.likelier.kind

    def _kind_of_text(self, name: str, column: ColumnProfile) -> str:
        if (counts := column.counts) is None:
            return IDENTIFIER
        if column.gap_words:
            counts = {value: count for value, count in counts.items() if str(value).strip() not in column.gap_words}
        return identifiers.reason_for_text(name, counts) or "category"

    def _refuse_strays(self, name: str, column: ColumnProfile) -> None:
        """Numbers with a few words among them are a mistake, unless together they look like codes or grades."""
        found, values = column.likelier, islice(column.counts or (), _SAMPLED_VALUES)
        are_numbers = [looks_like_number(str(value)) for value in values if not may_be_gap(value)]
        numbers, words = are_numbers.count(True), are_numbers.count(False)
        are_varied = found.kind == "number" and words > _MOST_STRAY_WORDS and 9 * found.strays > found.readable
        if are_varied or is_code_name(name) or is_identifier_name(name):  # as among ticket numbers
            return
        is_common = 20 * found.strays >= found.readable and found.strays >= 2 * max(words, 1)
        are_numbered_answers = bool(found.units) and numbers <= 4 and not words  # "1 no" and "2 yes"
        is_scale = found.kind == "number" and 0 < numbers <= _MOST_GRADES
        if not (is_scale and (is_common or are_numbered_answers or found.strays == found.readable)):
            others = f" (nor are {found.strays - 1:,} more)" if found.strays > 1 else ""
            marker = f"--missing={found.stray.rpartition(': ')[2]} if it marks a gap, " * (self.in_file and words == 1)
            raise InputError(
                f"{found.stray} is not a {found.kind} like the rest of its column{others}; correct it, or give {marker}"
                f"{self.option('numeric', name)} to read such cells as gaps, or {self.option('categorical', name)}"
            )
        self.remarks.append(f"{name!r} mixes {found.kind}s and words, so it is read as categories")

    def column(self, name: str, kind: str, usual: dict[str, str]) -> Column:
        heading, profile = self.headings.get(name, ""), self.profiles[name]
        if kind == "category":
            levels = self._declared_levels(name) or sorted_levels(self._levels(name))
            others = (profile.counts or {}).keys() - set(levels)
            spellings = sorted_levels(value for value in others if isinstance(value, str) and name not in self.declared)
            order = (self.orders[name] or natural_order(levels)) if name in self.orders else profile.order
            ranks = declared_ranks(name, levels, order) if order else shown_ranks(name, levels)
            return Column(name, "category", levels, spellings=spellings, ranks=ranks, heading=heading)
        found = self.evidence(name, kind)
        if len(found.units) > 1:
            raise InputError(f"column {name!r} is in {listed(sorted(found.units))} in different parts; use one unit")
        return Column(
            name,
            "date" if kind == "date" else "number",
            notation=found.notation(self.options.notation(kind), usual.get(kind), self.in_file),
            unit="".join(found.units),
            largest=found.largest,
            lenient=name in self.numeric,
            spellings=sorted_levels(profile.gap_words),
            heading=heading,
            time_form=profile.time_form,
        )

    def target(self, name: str, is_test: bool = False) -> Target:
        if f"{name} (2)" in self.profiles:
            raise InputError(f"more than one column is named {name!r}; rename one, or give --ignore '{name} (2)'")
        if self.profiles[name].is_nested:
            raise InputError(f"the target {name!r} holds lists or bytes, not one value in each row")
        is_open = self.options.task is None and name not in self.categorical and not self._declared_levels(name)
        if self.options.task == "regress" or (is_open and self._is_continuous(name, is_test)):
            return Amounts(np.empty(0), self.amounts(name, "target"), name=name)
        return Labels.without_rows(self._classes(name), name)

    def amounts(self, name: str, role: str) -> Column:
        """A column that must hold numbers."""
        found = self.profiles[name].numbers
        if found.strays and not (name in self.numeric and found.readable):
            remedy = f", or give --numeric {name!r} to leave such rows out" * (self.in_file and role == "target")
            raise InputError(
                f"{found.stray} is not a number, as the {role} must be; correct it{remedy * bool(found.readable)}"
            )
        if not found.readable:
            raise InputError(f"the {role} {name!r} is empty in every row")
        return self.column(name, "number", common_notations(one.numbers for one in self.mostly_numbers))

    def _classes(self, name: str) -> np.ndarray:
        classes = list(self._declared_levels(name))
        if not classes:
            classes = in_class_order(self._levels(name, are_labels=True))
            if all(re.fullmatch("0|-?[1-9][0-9]{0,17}", str(label)) for label in classes):
                classes = list(map(int, classes))
            classes = [str(label) if isinstance(label, float) else label for label in classes]
        if not classes:
            raise InputError(f"the target {name!r} is empty in every row")
        return np.array(classes, None if set(map(type, classes)) in ({int}, {bool}) else object)

    def _is_continuous(self, name: str, is_test: bool) -> bool:
        if (column := self.profiles[name]).counts is None:
            return True
        counts = np.array([count for value, count in column.counts.items() if not may_be_gap(value)])
        if column.numbers.readable > 9 * column.numbers.strays and not column.is_category:
            return looks_continuous(counts, bool(column.whole or column.numbers.strays))
        if not is_test and len(counts) > 20 and len(counts) > 0.9 * counts.sum():
            raise InputError(
                f"the target {name!r} looks like an identifier: it has {len(counts):,} different values in "
                f"{counts.sum():,} rows; choose another column, or give --categorical {name!r} if these are classes"
            )
        return False

    def _declared_levels(self, name: str) -> tuple[Level, ...]:
        return self.declared[name].levels if name in self.declared else ()

    def _present(self, name: str) -> dict[Level, int]:
        counts = self.profiles[name].counts or {}
        return {value: count for value, count in counts.items() if not is_always_gap(value, self.options.missing)}

    def _levels(self, name: str, are_labels: bool = False) -> list[Level]:
        """Where the user calls the target categorical, NA and None are classes."""
        if name in self.categorical and are_labels:
            counts = self._present(name)
        else:
            counts = without_gaps(self.profiles[name].counts or {}, self.table_gaps, self.options.missing, are_labels)
        levels, joined = chosen_spellings(counts)
        if joined:
            more = f", and likewise {len(joined) - 1:,} more" if len(joined) > 1 else ""
            self.remarks.append(f"in {name!r}, {joined[0][0]!r} is read as {joined[0][1]!r}{more}")
        if are_labels and (doubtful := [label for label in levels if may_be_gap(label)]):
            are = "is a class (--missing makes it a gap)"
            if len(doubtful) > 1:
                are = "are classes (--missing makes them gaps)"
            self.remarks.append(f"{listed(doubtful)} {are}")
        return levels
