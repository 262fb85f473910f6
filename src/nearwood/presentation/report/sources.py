"""From files, or tables in memory, to a report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nearwood.analysis.comparison.compare import compare
from nearwood.analysis.summary import summarise
from nearwood.data.labels import Labels
from nearwood.data.table import Table
from nearwood.presentation.report.document import Report
from nearwood.presentation.report.origin import Origin, option_words
from nearwood.runtime.errors import InputError

if TYPE_CHECKING:
    from nearwood.data.dataset import Dataset


class Labelled(NamedTuple):
    table: Table
    labels: Labels
    groups: np.ndarray | None = None
    times: np.ndarray | None = None


def report_on(
    training: Labelled,
    test: Labelled | None,
    origin: Origin,
    n_jobs: int | None,
    in_test_groups: np.ndarray | None = None,
) -> Report:
    """`in_test_groups` marks the training rows that share a group with a test row."""
    table, labels, groups, times = training
    if times is not None and np.isnan(times).any():
        raise InputError(
            f"row {origin.row_number(int(np.isnan(times).argmax()))} has no {origin.time!r}, so it is neither earlier "
            "nor later than the others; fill in or remove such rows"
        )
    held_out: dict[str, Any] = {} if test is None else {"test": (test.table, test.labels), "test_groups": test.groups}
    comparison = compare(
        table, labels, groups=groups, times=times, in_test_groups=in_test_groups, n_jobs=n_jobs, **held_out
    )
    return Report(comparison, summarise(table, n_jobs), origin)


def splitting_columns(target: object, group: str | None, time: str | None) -> list[str]:
    """Those that say how to split the rows. No model sees them: new rows have new groups and later times."""
    if target is not None and target in (group, time):
        raise InputError(f"{target!r} is the target, so it cannot also split the rows by group or time")
    return list(dict.fromkeys(name for name in (group, time) if name is not None))


@contextmanager
def naming_options(group: str | None, time: str | None) -> Iterator[None]:
    """These columns reach the reader as ones to ignore, but a misspelt one was not given as such."""
    try:
        yield
    except InputError as error:
        message = str(error).replace(f"{group!r} for --ignore", f"{group!r} for --group")
        raise InputError(message.replace(f"{time!r} for --ignore", f"{time!r} for --time")) from None


def report_on_files(
    dataset: "Dataset",
    test: "Dataset | None",
    source: str,
    reading_words: Sequence[str],
    group: str | None,
    time: str | None,
    n_jobs: int | None,
) -> Report:
    """`dataset` was read from `source` with its group and time columns ignored. `reading_words` are the user's own."""
    from nearwood.data.inference import IGNORED

    assert dataset.labels is not None and dataset.target is not None
    group, time = (name and dataset.spelled(name) for name in (group, time))  # as the file spells them
    splitting = splitting_columns(dataset.target, group, time)
    words = [*reading_words, *(word for name in splitting for word in option_words("--ignore", name))]
    set_aside = {name: reason for name, reason in dataset.table.schema.set_aside.items() if reason != IGNORED}
    test_source = None if test is None else test.file
    origin = Origin(
        dataset.target, source, words, dataset.training_note, test_source, group, time, set_aside, dataset.row_numbers
    )
    groups, times = None if group is None else dataset.groups(group), None if time is None else dataset.times(time)
    held_out = test_groups = in_test_groups = None
    if test is not None and test.labels is not None:
        if group is not None and test.has(group):
            own, test_groups = np.split(dataset.groups(group, test), [len(dataset.table)])
            in_test_groups = np.isin(own, test_groups)
        held_out = Labelled(test.table, test.labels, test_groups)
    return report_on(Labelled(dataset.table, dataset.labels, groups, times), held_out, origin, n_jobs, in_test_groups)
