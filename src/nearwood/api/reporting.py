"""The report, for Python and for the command line."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from nearwood.analysis.comparison import compare
from nearwood.analysis.drift import DriftWatch
from nearwood.analysis.histograms import histogram
from nearwood.analysis.relations import Relations, distinct_owners, read_related, with_relations_found
from nearwood.analysis.summary import summarise
from nearwood.api.targets import column_values, name_of, target_for_task
from nearwood.render.report import page_tables
from nearwood.render.report.document import Report
from nearwood.render.report.origin import Origin
from nearwood.runtime.atomic import StrPath, refuse_overwriting
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import thread_count
from nearwood.table.amounts import Amounts
from nearwood.table.conversion import query_table, training_table
from nearwood.table.dataset import Dataset
from nearwood.table.decisions import DecisionOptions
from nearwood.table.frames import Features, feature_options, source_of
from nearwood.table.holdout import Examples, renumbered
from nearwood.table.inference import IGNORED, plan_for
from nearwood.table.options import TASKS, ReadOptions
from nearwood.table.profiles import profile_of
from nearwood.table.schema import Schema, require_distinct
from nearwood.table.scores import BALANCED, score_named
from nearwood.table.source import Source, named_column
from nearwood.table.table import Table

_FEWEST_DISTINCT = 0.75


def report(
    data: Any,
    target: Any = None,
    *,
    test: Any = None,
    group: str | None = None,
    time: str | None = None,
    near_copies: bool = False,
    in_order: bool = False,
    independent: bool = False,
    score: str | None = None,
    positive: Any = None,
    threshold: float | None = None,
    costs: dict[str, float] | None = None,
    output: StrPath | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Report:
    """Tune and compare every model, on rows that played no part in fitting or tuning.

    The result prints as a ranking and shows as the page in a notebook. It has `best`, `score`, `accuracy`, `command`,
    `save(path)`, `to_html()` and `to_dict()`.

    Parameters
    ----------
    data : a file's path, a dataframe or an array
    target : the name of the column to predict, or its values
    test : rows to score on, in the form of `data`; or a pair (X, y) where `target` is not a name
    group, time : str or None
        A column whose equal values are held out together, and one by which the latest rows are held out.
        No model sees them.
    near_copies, in_order : bool
        Hold out together the rows that are all but equal, and hold out the last rows.
    independent : bool
        Do not look for such relations. By default they are looked for, unless there are `test` rows.
    score : "log-loss", "accuracy", "balanced", "auc", "rmse", "mae" or None
        What tunes and ranks the models. None is log loss or RMSE.
    positive, threshold, costs
        As in `KNNClassifier`.
    output : a path or None
        Where to write the page.
    **options
        For a file, those of `read_table`. For a table in memory, `task`, `categorical_features` and `numeric_features`.

    Examples
    --------
    >>> result = report([[x] for x in range(100)], [x > 49 for x in range(100)], independent=True)
    >>> result.best, result.command
    ('knn', 'nearwood.KNNClassifier(n_neighbors=1).fit(X, y)')
    """
    if output is not None:
        refuse_overwriting(output, [path for path in (data, test) if isinstance(path, str | os.PathLike)])
    read = files_to_report if isinstance(data, str | os.PathLike) else _tables_to_report
    dataset, test, origin = read(data, target, test, Relations(group, near_copies, time, in_order), **options)
    result = report_on(
        dataset,
        test,
        replace(origin, decision_options=DecisionOptions(positive, threshold, costs)),
        score,
        independent,
        n_jobs,
    )
    if output is not None:
        result.save(output)
    return result


def report_on(
    dataset: Dataset, test: Dataset | None, origin: Origin, score: str | None, independent: bool, n_jobs: int | None
) -> Report:
    threads, given = thread_count(n_jobs), origin.relations
    dataset = replace(dataset, labels=dataset.examples.target.unweighted)
    wanted = None if score is None else score_named(score, dataset.examples.target)
    # Refuse a wrong positive class, threshold or cost before the long work.
    origin.decision_options.decision(dataset.examples.target, dataset.examples.target_sums())
    copies = _copies(dataset)
    if test is None and not independent:
        origin = replace(origin, relations=with_relations_found(dataset, given, copies, threads), given=given)
    examples = origin.relations.among(dataset, threads)
    examples = Examples(examples.table, examples.target, examples.groups, examples.times, copies)
    examples.set_decision(origin.decision_options, "balanced" if wanted == BALANCED else None)
    held_out = in_test_groups = test_groups = None
    if test is not None:
        if given.group is not None and test.has(given.group):
            own, test_groups = np.split(dataset.groups(given.group, test), [len(examples)])
            in_test_groups = np.isin(own, test_groups)
        held_out = Examples(test.table, test.examples.target.unweighted, test_groups)
    comparison, table = compare(examples, held_out, in_test_groups, n_jobs, wanted), examples.table
    shown = [
        column.name for column in table.schema.columns[: page_tables.MOST_LISTED_COLUMNS] if not column.is_categorical
    ]
    histograms = {name: histogram(table.column(name), page_tables.BARS).counts for name in shown}
    drift = [] if test is None else DriftWatch(table.schema, examples.sketch(threads)).see(test.table).moved()
    return Report(comparison, summarise(table, n_jobs), histograms, origin, drift)


def _copies(dataset: Dataset) -> np.ndarray:
    """Each row's set of copies. Equal rows with different identifiers are distinct, unless over a quarter repeat."""
    copies = dataset.examples.copies
    if (
        not _FEWEST_DISTINCT * len(copies) < copies.max() + 1 < len(copies)
        or (owners := distinct_owners(dataset)) is None
    ):
        return copies
    return renumbered(copies * len(copies) + owners)


def files_to_report(
    path: StrPath, target: Any, test: Any, relations: Relations, **given: Any
) -> tuple[Dataset, Dataset | None, Origin]:
    """The training rows, the test rows and their origin, read from files with the reading options `given`."""
    from nearwood.io.reading import read_queries

    if not isinstance(target, str | None) or not isinstance(test, str | os.PathLike | None):
        raise InputError("where data is a file, target must be a column's name and test another file")
    options, source = ReadOptions(**given), os.fspath(path)
    dataset = read_related(source, target, options, relations)
    schema, target = dataset.table.schema, dataset.examples.target
    if test is not None:
        test = read_queries(
            os.fspath(test), schema, options, target=target.name, trained=target, kept=relations.columns()
        )
    group, time = (name and dataset.spelled(name) for name in (relations.group, relations.time))
    relations = relations._replace(group=group, time=time)
    relations.columns(target.name)  # refuses the target as the group or the time
    origin = Origin(
        str(target.name),
        source,
        replace(options, rename=()),
        dataset.training_note,
        test and test.file,
        relations,
        _set_aside(schema),
        dataset.row_numbers,
    )
    return dataset, test, origin


def _tables_to_report(
    data: Any,
    target: Any,
    test: Any,
    relations: Relations,
    task: str | None = None,
    categorical_features: Features = None,
    numeric_features: Features = None,
) -> tuple[Dataset, Dataset | None, Origin]:
    if target is None:
        raise InputError("give a target: the name of the column to predict, or its values")
    source, name = source_of(data), target if isinstance(target, str) else None
    require_distinct(source.names)
    left_out = [named_column(each, source.names) for each in filter(None, [name, *relations.columns(name)])]
    options = replace(feature_options(source.names, categorical_features, numeric_features), ignore=tuple(left_out))
    schema = plan_for(profile_of(source, None, options), options).schema

    def labelled(source: Source, table: Table, y: Any, task: str | None) -> Dataset:
        labels = target_for_task(y if name is None else column_values(source, left_out[0]), task)
        labels = replace(labels, name=name or name_of(y))
        return Dataset.of(source, table, Examples(table, labels).target, options, ())

    is_category = name is not None and (
        source.cells(left_out[0]).stored == "category" or left_out[0] in options.categorical
    )
    dataset = labelled(source, training_table(source, schema), target, task or ("classify" if is_category else None))
    if test is not None:
        if name is None and not (isinstance(test, tuple | list) and len(test) == 2):
            raise InputError("test must be a pair (X, y), since target is not a column's name")
        rows, task = source_of(test[0] if name is None else test), TASKS[isinstance(dataset.labels, Amounts)]
        test = labelled(rows, query_table(rows, schema).table, None if name else test[1], task)
    # By name, since a position or a mask would mean other columns once the target is dropped.
    chosen = {
        f"{kind}_features": [each for each in getattr(options, kind) if each in schema.by_name]
        for kind in ("categorical", "numeric")
    }
    origin = Origin(
        name or getattr(target, "name", None) or "y",
        relations=relations,
        set_aside=_set_aside(schema),
        fit_arguments=f"data.drop(columns={left_out[:1]!r}), data[{left_out[0]!r}]" if name else "X, y",
        settings={parameter: names for parameter, names in chosen.items() if names},
    )
    return dataset, test, origin


def _set_aside(schema: Schema) -> dict[str, str]:
    return {name: reason for name, reason in schema.set_aside.items() if reason != IGNORED}
