"""The report, from Python."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from nearwood.data.conversion import training_table
from nearwood.data.frames import as_queries, as_table, feature_options, source_of
from nearwood.data.inference import plan_for
from nearwood.data.labels import Labels
from nearwood.data.options import ReadOptions
from nearwood.data.profiles import profile_of
from nearwood.data.schema import Schema
from nearwood.data.table import Table
from nearwood.estimators.base import checked_labels
from nearwood.models.model import require_training_rows
from nearwood.presentation.report.document import Report
from nearwood.presentation.report.origin import Origin
from nearwood.presentation.report.sources import Labelled, naming_options, report_on, report_on_files, splitting_columns
from nearwood.runtime.atomic import StrPath, refuse_overwriting
from nearwood.runtime.errors import InputError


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
        For a file, those of `read_table`. For a table in memory, `categorical_features`.

    Examples
    --------
    >>> result = report([[x] for x in range(100)], [x > 49 for x in range(100)])
    >>> result.best, result.command
    ('tree', 'nearwood.TreeClassifier(max_depth=1).fit(X, y)')
    """
    if output is not None:
        refuse_overwriting(output, [path for path in (data, test) if isinstance(path, str | os.PathLike)])
    make = _of_files if isinstance(data, str | os.PathLike) else _of_tables
    result = make(data, target, test, group, time, n_jobs, **options)
    if output is not None:
        result.save(output)
    return result


def _of_files(
    path: StrPath, target: Any, test: Any, group: str | None, time: str | None, n_jobs: int | None, **given: Any
) -> Report:
    from nearwood.data.files.reading import read_dataset, read_queries
    from nearwood.data.profiles import DECLARED

    if not isinstance(target, str | None) or not isinstance(test, str | os.PathLike | None):
        raise InputError("where data is a file, target must be a column's name and test another file")
    options, source = ReadOptions(**given), os.fspath(path)
    ignore = (*options.ignore, *splitting_columns(target, group, time))
    with naming_options(group, time):
        dataset = read_dataset(source, DECLARED if target is None else target, replace(options, ignore=ignore))
    if test is not None and dataset.labels is not None:
        schema, classes = dataset.table.schema, dataset.labels.classes
        test = read_queries(os.fspath(test), schema, options, target=dataset.target, classes=classes)
    result = report_on_files(dataset, test, source, (), group, time, n_jobs)
    keywords = "".join(f", {name}={value!r}" for name, value in (given | {"ignore": ignore}).items() if value != ())
    arguments = f"*nearwood.read_table({source!r}, {dataset.target!r}{keywords})"
    return replace(result, origin=replace(result.origin, fit_arguments=arguments))


def _of_tables(
    data: Any,
    target: Any,
    test: Any,
    group: str | None,
    time: str | None,
    n_jobs: int | None,
    categorical_features: Any = None,
    numeric_features: Any = None,
) -> Report:
    if target is None:
        raise InputError("give a target: the name of the column that holds the classes, or the classes themselves")
    name = target if isinstance(target, str) else None
    whole, left_out = (
        as_table(data, categorical_features, numeric_features, keep_all=True),
        splitting_columns(name, group, time),
    )
    labels = checked_labels(target) if name is None else _labels_in(whole, name)
    require_training_rows(whole, labels)
    groups, times = (None if column is None else whole.column(column) for column in (group, time))
    if time is not None and whole.schema[time].is_categorical:
        raise InputError(f"time must name a column of dates or numbers, but {time!r} holds categories or text")
    left_out = left_out if name is None else [name, *left_out]
    source = source_of(data)
    options = replace(feature_options(source.names, categorical_features, numeric_features), ignore=tuple(left_out))
    table = training_table(source, plan_for(profile_of(source, None, options), options).schema)
    set_aside = {column: reason for column, reason in table.schema.set_aside.items() if column not in left_out}
    left_out += set_aside
    held_out, in_test_groups = (None, None) if test is None else _test_rows(test, whole, table.schema, name, group)
    rows = "data" if name else "X"
    arguments = f"{rows}.drop(columns={left_out!r})" if left_out else rows
    arguments += f", data[{name!r}]" if name else ", y"
    # By name, since a position or a mask would mean other columns once some are dropped.
    chosen = [] if categorical_features is None else [column.name for column in table.schema.categorical]
    settings = {"categorical_features": chosen} if chosen else {}
    origin = Origin(
        name or labels.name or "y",
        group=group,
        time=time,
        set_aside=set_aside,
        fit_arguments=arguments,
        settings=settings,
    )
    return report_on(Labelled(table, labels, groups, times), held_out, origin, n_jobs, in_test_groups)


def _labels_in(table: Table, name: str) -> Labels:
    column, cells = table.schema[name], table.column(name)
    if column.is_categorical:
        return checked_labels(np.array([*column.levels, None], object)[cells])
    return checked_labels(cells.astype(np.int64) if (cells % 1 == 0).all() and (abs(cells) < 2**53).all() else cells)


def _test_rows(
    test: Any, training: Table, schema: Schema, target: str | None, group: str | None
) -> tuple[Labelled, np.ndarray | None]:
    """Also which training rows share a group with one of them."""
    if target is None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test must be a pair (X, y), since target is not a column's name")
    data = test[0] if target is None else test
    whole = as_table(data, keep_all=True)
    labels = checked_labels(test[1]) if target is None else _labels_in(whole, target)
    if group is None or group not in whole.schema.names:
        return Labelled(as_queries(data, schema), labels), None
    own = training.select([group])
    theirs = as_queries(data, own.schema if own.schema.named else training.schema).column(group)
    if own.schema[group].is_categorical:
        theirs = theirs[theirs >= 0]  # a gap is no group
    return Labelled(as_queries(data, schema), labels, whole.column(group)), np.isin(own.column(group), theirs)
