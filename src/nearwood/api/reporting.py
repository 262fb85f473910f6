"""The report, for Python and for the command line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from nearwood.analysis.comparison import compare
from nearwood.analysis.histograms import histogram
from nearwood.analysis.summary import summarise
from nearwood.api.targets import checked_labels
from nearwood.render.report import page_tables
from nearwood.render.report.document import Report
from nearwood.render.report.origin import Origin
from nearwood.runtime.atomic import StrPath, refuse_overwriting
from nearwood.runtime.errors import InputError
from nearwood.table.amounts import require_classes
from nearwood.table.conversion import query_table, training_table
from nearwood.table.dataset import Dataset
from nearwood.table.frames import Features, feature_options, source_of
from nearwood.table.holdout import Examples
from nearwood.table.inference import IGNORED, plan_for
from nearwood.table.options import ReadOptions
from nearwood.table.profiles import DECLARED, profile_of
from nearwood.table.schema import Schema, require_distinct
from nearwood.table.source import Source, named_column
from nearwood.table.table import Table


def report(
    data: Any,
    target: Any = None,
    *,
    test: Any = None,
    group: str | None = None,
    time: str | None = None,
    output: StrPath | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Report:
    """Tune and compare every model, on rows that played no part in fitting or tuning.

    The result prints as a ranking and shows as the page in a notebook. It has `best`, `accuracy`, `command`,
    `save(path)`, `to_html()` and `to_dict()`.

    Parameters
    ----------
    data : a file's path, a dataframe or an array
    target : the name of the column that holds the classes, or the classes themselves
    test : rows to score on, in the form of `data`; or a pair (X, y) where `target` is not a name
    group, time : str or None
        A column whose equal values are held out together, and one by which the latest rows are held out.
        No model sees them.
    output : a path or None
        Where to write the page.
    **options
        For a file, those of `read_table`. For a table in memory, `categorical_features` and `numeric_features`.

    Examples
    --------
    >>> result = report([[x] for x in range(100)], [x > 49 for x in range(100)])
    >>> result.best, result.command
    ('tree', 'nearwood.TreeClassifier(max_depth=1).fit(X, y)')
    """
    if output is not None:
        refuse_overwriting(output, [path for path in (data, test) if isinstance(path, str | os.PathLike)])
    read = files_to_report if isinstance(data, str | os.PathLike) else _tables_to_report
    result = report_on(*read(data, target, test, group, time, **options), n_jobs)
    if output is not None:
        result.save(output)
    return result


def report_on(dataset: Dataset, test: Dataset | None, origin: Origin, n_jobs: int | None) -> Report:
    table, group, time = dataset.table, origin.group, origin.time
    groups, times = None if group is None else dataset.groups(group), None if time is None else dataset.times(time)
    held_out = in_test_groups = test_groups = None
    if test is not None:
        if group is not None and test.has(group):
            own, test_groups = np.split(dataset.groups(group, test), [len(table)])
            in_test_groups = np.isin(own, test_groups)
        held_out = Examples(test.table, test.examples.target, test_groups)
    comparison = compare(
        Examples(table, dataset.examples.target.unweighted, groups, times), held_out, in_test_groups, n_jobs
    )
    shown = [column.name for column in table.schema.columns[: page_tables.MOST_COLUMNS] if not column.is_categorical]
    histograms = {name: histogram(table.column(name), page_tables.BARS).counts for name in shown}
    return Report(comparison, summarise(table, n_jobs), histograms, origin)


def files_to_report(
    path: StrPath, target: Any, test: Any, group: str | None, time: str | None, **given: Any
) -> tuple[Dataset, Dataset | None, Origin]:
    """`given` are the reading options."""
    from nearwood.io.reading import read_dataset, read_queries

    if not isinstance(target, str | None) or not isinstance(test, str | os.PathLike | None):
        raise InputError("where data is a file, target must be a column's name and test another file")
    options, source = ReadOptions(**given), os.fspath(path)
    with _naming_options(group, time):
        splitting = tuple(_splitting_columns(target, group, time))
        ignoring = replace(options, ignore=(*options.ignore, *splitting), rename=())
        dataset = read_dataset(source, DECLARED if target is None else target, ignoring, splitting)
    schema, target = dataset.table.schema, dataset.examples.target
    require_classes(target, "a report compares classifiers")
    if test is not None:
        test = read_queries(os.fspath(test), schema, options, target=target.name, trained=target, kept=splitting)
    group, time = (name and dataset.spelled(name) for name in (group, time))
    options = replace(options, ignore=(*options.ignore, *_splitting_columns(target.name, group, time)), rename=())
    origin = Origin(
        str(target.name),
        source,
        options,
        dataset.training_note,
        test and test.file,
        group,
        time,
        _set_aside(schema),
        dataset.row_numbers,
    )
    return dataset, test, origin


def _tables_to_report(
    data: Any,
    target: Any,
    test: Any,
    group: str | None,
    time: str | None,
    categorical_features: Features = None,
    numeric_features: Features = None,
) -> tuple[Dataset, Dataset | None, Origin]:
    if target is None:
        raise InputError("give a target: the name of the column that holds the classes, or the classes themselves")
    source, name = source_of(data), target if isinstance(target, str) else None
    require_distinct(source.names)
    left_out = [
        named_column(each, source.names) for each in filter(None, [name, *_splitting_columns(name, group, time)])
    ]
    options = replace(feature_options(source.names, categorical_features, numeric_features), ignore=tuple(left_out))
    schema = plan_for(profile_of(source, None, options), options).schema

    def labelled(source: Source, table: Table, y: Any) -> Dataset:
        labels = checked_labels(y if name is None else _column_values(source, left_out[0]))
        return Dataset.of(source, table, Examples(table, labels).target, options, ())

    dataset = labelled(source, training_table(source, schema), target)
    if test is not None:
        if name is None and not (isinstance(test, tuple | list) and len(test) == 2):
            raise InputError("test must be a pair (X, y), since target is not a column's name")
        rows = source_of(test[0] if name is None else test)
        test = labelled(rows, query_table(rows, schema).table, None if name else test[1])
    left_out, arguments = [*left_out, *_set_aside(schema)], "data" if name else "X"
    arguments += f".drop(columns={left_out!r})" if left_out and source.named else ""
    arguments += f", data[{left_out[0]!r}]" if name else ", y"
    # By name, since a position or a mask would mean other columns once some are dropped.
    chosen = {
        f"{kind}_features": [each for each in getattr(options, kind) if each in schema.by_name]
        for kind in ("categorical", "numeric")
    }
    origin = Origin(
        name or getattr(target, "name", None) or "y",
        group=group,
        time=time,
        set_aside=_set_aside(schema),
        fit_arguments=arguments,
        settings={parameter: names for parameter, names in chosen.items() if names},
    )
    return dataset, test, origin


def _column_values(source: Source, name: str) -> np.ndarray:
    distinct, codes = source.cells(named_column(name, source.names)).factorized
    whole = [int(value) if isinstance(value, float) and value.is_integer() else value for value in distinct]
    return np.array([*whole, None], object)[codes]


def _set_aside(schema: Schema) -> dict[str, str]:
    return {name: reason for name, reason in schema.set_aside.items() if reason != IGNORED}


def _splitting_columns(target: object, group: str | None, time: str | None) -> list[str]:
    """Those that say how to split the rows. No model sees them: new rows have new groups and later times."""
    if target is not None and target in (group, time):
        raise InputError(f"{target!r} is the target, so it cannot also split the rows by group or time")
    return list(dict.fromkeys(name for name in (group, time) if name is not None))


@contextmanager
def _naming_options(group: str | None, time: str | None) -> Iterator[None]:
    """These columns reach the reader as ones to ignore, but a misspelt one was not given as such."""
    try:
        yield
    except InputError as error:
        message = str(error).replace(f"{group!r} for --ignore", f"{group!r} for --group")
        raise InputError(message.replace(f"{time!r} for --ignore", f"{time!r} for --time")) from None
