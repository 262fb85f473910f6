"""Groups, near-copies and time order, which leak across a random split: as the user states them, or as detected."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nearwood.analysis.near_copies import (
    MOST_NEAR_COPIES,
    column_subsets,
    linked_groups,
    near_copies_of,
    near_copy_links,
)
from nearwood.neighbors.similarity import Nearby
from nearwood.runtime.errors import InputError
from nearwood.table.dataset import Dataset
from nearwood.table.holdout import Examples, renumbered
from nearwood.table.identifiers import IDENTIFIER, ROW_COUNTER, is_entity_name, is_time_name
from nearwood.table.labels import Labels
from nearwood.table.options import ReadOptions
from nearwood.table.profiles import DECLARED
from nearwood.table.table import Table
from nearwood.table.target import Target

_CHECKED_ROWS, _FEWEST_ROWS = 2000, 40
# Fewer or larger groups are categories, such as shops, of which new rows have the same ones.
_FEWEST_GROUPS, _LARGEST_MEAN_GROUP = 20, 50
_FEWEST_NEAR_COPIES = 0.05  # of the rows
_STANDARD_ERRORS = 4
# Sorting by a category of so few levels does not put near rows next to each other.
_FEW_LEVELS = 5
# Rows are near in time within this share of the table, or a few rows of a small one.
_WINDOW, _FEWEST_IN_WINDOW = 0.01, 3
_NEAR_BY_DATE, _NEAR_IN_FILE = 0.15, 0.4


class Relations(NamedTuple):
    """Each field is the command-line option of the same name."""

    group: str | None = None
    near_copies: bool = False
    time: str | None = None
    in_order: bool = False

    @property
    def given(self) -> dict[str, str | bool]:
        return {name: value for name, value in self._asdict().items() if value is not None and value is not False}

    def columns(self, target: object = None) -> tuple[str, ...]:
        """The group and time columns, checked. No model sees them, since new rows have new groups and later times."""
        if not all(isinstance(name, str | None) for name in (self.group, self.time)):
            raise InputError("group and time each take the name of a column, not its values")
        if isinstance(self.in_order, str) or isinstance(self.near_copies, str):
            raise InputError("in_order and near_copies are True or False; time and group take a column's name")
        if target is not None and target in (self.group, self.time):
            raise InputError(f"{target!r} is the target, so it cannot also split the rows by group or time")
        if self.time is not None and self.in_order:
            raise InputError("the rows' order in time is either a column's or the file's; give only one")
        return tuple(dict.fromkeys(name for name in (self.group, self.time) if name is not None))

    def among(self, dataset: Dataset, threads: int) -> Examples:
        """The dataset's examples, with their groups and times, and without those columns."""
        table, groups = self.without_own(dataset.table), None if self.group is None else dataset.groups(self.group)
        if self.near_copies:
            links = near_copy_links(table, np.arange(len(table)), threads)
            copies = Examples(table, dataset.examples.target).copies
            groups = linked_groups(links, len(table), copies, *([] if groups is None else [groups]))
        times = np.arange(len(table)) if self.in_order else None
        if self.time is not None:
            is_in_table = self.time in dataset.table.schema.by_name
            times = dataset.table.column(self.time) if is_in_table else dataset.times(self.time)
        return Examples(table, dataset.examples.target, groups, times)

    def without_own(self, table: Table) -> Table:
        """The table without the group and time columns."""
        names = [name for name in self.columns() if name in table.schema.by_name]
        return table.drop(names) if names else table


UNRELATED = Relations()


def distinct_owners(dataset: Dataset) -> np.ndarray | None:
    """A number for each row by an identifier, if there is one. Rows that it tells apart are not copies."""
    reasons = dataset.table.schema.set_aside.items()
    names = [name for name, why in reasons if why == IDENTIFIER or (why == ROW_COUNTER and is_entity_name(name))]
    return max((dataset.groups(name) for name in names), key=np.max, default=None)


def with_relations_found(dataset: Dataset, given: Relations, copies: np.ndarray, threads: int) -> Relations:
    """The `given` relations, and any others that would inflate held-out scores if they were ignored."""
    found = given._replace(group=given.group or _repeating_identifier(dataset))
    if found.group != given.group and (given.time or given.in_order):
        stated = found.among(dataset, threads)
        found = found if _leaves_enough(stated.groups, stated.times) else given
    table = found.without_own(dataset.table)
    distinct = np.sort(np.unique(copies, return_index=True)[1])
    if len(distinct) < _FEWEST_ROWS:
        return found
    rows = Examples(table, dataset.examples.target, copies=copies)[distinct]
    groups = np.arange(len(rows)) if found.group is None else dataset.groups(found.group)[distinct]
    groups = renumbered(groups)
    checked = rows.sample(_CHECKED_ROWS)
    found = found._replace(near_copies=given.near_copies or _near_copies_leak(rows, checked, groups, threads))
    if found.time is not None or found.in_order:
        return found
    if found.near_copies:
        groups = linked_groups(near_copy_links(rows.table, checked, threads), len(rows), groups)
    for name, times in _possible_times(rows.table, rows.target):
        others = rows.table if name is None else rows.table.drop(name)
        drifts = name is not None and _target_drifts(Examples(rows.table, rows.target, groups), name, checked, threads)
        if drifts or _autocorrelated(Examples(others, rows.target, groups, times), checked, name is None, threads):
            return found._replace(time=name, in_order=name is None) if _leaves_enough(groups, times) else found
    return found


def _leaves_enough(groups: Any, times: Any) -> bool:
    """Whether most rows are left to train on, once the latest fifth is held out with all its group mates."""
    return bool(np.isin(groups, groups[times > np.quantile(times, 0.8)]).mean() < 0.5)


def _repeating_identifier(dataset: Dataset) -> str | None:
    """The column, such as a patient number, that puts the rows in many small groups. The coarsest, of several."""
    schema, rows = dataset.table.schema, len(dataset.table)
    usable = [*schema.names, *(name for name, why in schema.set_aside.items() if why in (IDENTIFIER, ROW_COUNTER))]
    sizes = {
        name: np.bincount(dataset.groups(name)) for name in usable if is_entity_name(name) and schema.names != (name,)
    }
    fewest = max(_FEWEST_GROUPS, rows / _LARGEST_MEAN_GROUP)
    repeating = [name for name, own in sizes.items() if fewest <= len(own) < rows and own.max() <= rows / 5]
    return min(repeating, key=lambda name: len(sizes[name]), default=None)


def _near_copies_leak(rows: Examples, checked: np.ndarray, groups: np.ndarray, threads: int) -> bool:
    """Whether enough rows have a near-copy outside their group that gives their target away."""
    # The few rows of a tiny class may well lie together, and new rows of it will too.
    is_common = np.bincount(rows.target.slots)[rows.target.slots] > MOST_NEAR_COPIES + 1
    for view in column_subsets(rows.table):
        nearby, counts = near_copies_of(view, checked, threads)
        at = np.flatnonzero((counts > 0) & is_common[checked] & (groups[nearby.others[:, 0]] != groups[checked]))
        own, near, beyond = checked[at], nearby.others[at, 0], nearby.others[at, counts[at]]
        if len(at) >= _FEWEST_NEAR_COPIES * len(checked) and _predict_better(rows.target, own, near, beyond, 0.7):
            return True
    return False


def _possible_times(table: Table, target: Target) -> list[tuple[str | None, np.ndarray]]:
    """Dates, and then the file's order, unless it was sorted by the target or by something other than time."""
    dates = [c.name for c in table.schema.numeric if c.kind == "date" and not np.isnan(table.column(c.name)).any()]
    found: list[tuple[str | None, np.ndarray]] = [
        (name, table.column(name)) for name in dates[:3] if table.shape[1] > 1
    ]
    timeless = [c for c in table.schema.columns if c.kind != "date" and not is_time_name(c.name)]
    columns = [(table.column(c.name), c.is_categorical) for c in timeless] + [
        (target.values, isinstance(target, Labels))
    ]
    return found if any(_is_sorted(*column) for column in columns) else [*found, (None, np.arange(len(table)))]


def _is_sorted(cells: np.ndarray, are_codes: bool) -> bool:
    steps = np.diff(cells[cells == cells])
    if are_codes:
        return _FEW_LEVELS < int(np.count_nonzero(steps)) + 1 == len(np.unique(cells)) < len(cells) / 2
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _autocorrelated(rows: Examples, checked: np.ndarray, is_file: bool, threads: int) -> bool:
    """Whether a row's nearest neighbour is often near in time too, and then predicts it better than a far one."""
    assert rows.times is not None and rows.groups is not None
    ordered, others = np.sort(rows.times), Nearby.of(rows.table, checked, 30, threads).others
    ranks = (ordered.searchsorted(rows.times) + ordered.searchsorted(rows.times, "right")) / 2
    apart, window = np.abs(ranks[others] - ranks[checked, None]), max(_FEWEST_IN_WINDOW, _WINDOW * len(rows))
    is_other = rows.groups[others] != rows.groups[checked, None]
    at = np.arange(len(checked))
    nearest, is_far = is_other.argmax(axis=1), is_other & (apart > 5 * window)
    is_near = (apart[at, nearest] <= window) & is_other.any(axis=1)
    chance = np.mean(np.abs(ranks[checked] - ranks[np.random.default_rng(0).permutation(checked)]) <= window)
    # Where no listed row is from another time, any such row stands in.
    far = np.where(is_far.any(axis=1), others[at, is_far.argmax(axis=1)], np.roll(checked, len(checked) // 3))
    is_often = is_near.mean() - chance > (_NEAR_IN_FILE if is_file else _NEAR_BY_DATE)
    return bool(is_often) and _predict_better(
        rows.target, checked[is_near], others[at, nearest][is_near], far[is_near], 0
    )


def _target_drifts(rows: Examples, name: str, checked: np.ndarray, threads: int) -> bool:
    """Whether the date column predicts the target, alone or beside the other columns."""
    assert rows.groups is not None
    nearest = []
    for table in (rows.table.select([name]), rows.table, rows.table.drop(name)):
        others = Nearby.of(table, checked, 2 * MOST_NEAR_COPIES, threads).others
        first_of_another_group = (rows.groups[others] != rows.groups[checked, None]).argmax(axis=1)
        nearest.append(others[np.arange(len(checked)), first_of_another_group])
    at_random = np.random.default_rng(0).permutation(checked)
    by_date, by_all, without_date = nearest
    comparisons = ((by_date, at_random), (by_all, without_date))
    return any(_predict_better(rows.target, checked, these, those, 0.15) for these, those in comparisons)


def _predict_better(target: Target, rows: np.ndarray, these: np.ndarray, those: np.ndarray, least: float) -> bool:
    """Whether `these` rows predict the `rows`' targets significantly better than `those`, and by the `least` share."""
    near, far = (np.sqrt(target[rows].losses(target.values[others]) * 1.0) for others in (these, those))
    gains = far - near
    return len(rows) > 1 and bool(
        gains.mean() > max(_STANDARD_ERRORS * gains.std() / np.sqrt(len(rows)), least * far.mean())
    )


def read_related(
    path: str, target: str | None, options: ReadOptions, relations: Relations, kept: tuple[str, ...] = ()
) -> Dataset:
    """Training rows, with the columns that relate them held apart. With no `target`, the file declares one."""
    from nearwood.io.reading import read_dataset

    columns = relations.columns(target)
    try:
        ignoring = replace(options, ignore=(*options.ignore, *columns), rename=())
        return read_dataset(path, DECLARED if target is None else target, ignoring, (*kept, *columns))
    except InputError as error:  # a misspelt one was not given as a column to ignore
        message = str(error).replace(f"{relations.group!r} for --ignore", f"{relations.group!r} for --group")
        raise InputError(
            message.replace(f"{relations.time!r} for --ignore", f"{relations.time!r} for --time")
        ) from None
