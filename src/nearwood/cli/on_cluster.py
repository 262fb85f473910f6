"""What `classify`, `regress` and `tune` do when --cluster is given."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from operator import getitem

from nearwood.analysis.drift import DriftWatch
from nearwood.analysis.relations import Relations
from nearwood.cli.inputs import fit_model, query_options, state_task
from nearwood.cli.model_options import chosen_model
from nearwood.cli.outputs import Columns, note, write_columns
from nearwood.cli.predictions import PredictedColumns, kept_columns
from nearwood.cli.shared_options import first_file_options
from nearwood.cluster.connection import connected
from nearwood.cluster.file_parts import FileQueries, file_training
from nearwood.cluster.remote_examples import ClusterExamples, require_cluster_kind
from nearwood.model import Model
from nearwood.render.drift_text import drift_text
from nearwood.runtime.errors import InputError, RowError
from nearwood.table.profiles import DECLARED

_WATCHED_ROWS = 100_000


@contextmanager
def training_on_cluster(arguments: argparse.Namespace) -> Iterator[ClusterExamples]:
    require_cluster_kind(chosen_model(arguments)[0])
    for name in ("reasons", "top", *Relations._fields):
        if getattr(arguments, name, None):
            raise InputError(f"--{name.replace('_', '-')} runs on one machine; drop it or --cluster")
    target = DECLARED if arguments.target is None else arguments.target
    with connected(arguments.cluster, arguments.threads) as workers:
        training = file_training(workers, arguments.train, target, first_file_options(arguments))
        note(training.note(arguments.train))
        state_task(arguments, training.rows.target)
        yield ClusterExamples(training.rows)


def predict_on_cluster(arguments: argparse.Namespace) -> None:
    with training_on_cluster(arguments) as examples:
        workers = examples.sharded.workers
        keep = partial(kept_columns, argparse.Namespace(keep=arguments.keep))
        test = FileQueries(
            workers, arguments.test, examples.schema, query_options(arguments), keep, tuple(arguments.keep)
        )
        try:
            model = fit_model(arguments, examples)
            write_columns(_predicted(examples, model, test, arguments), arguments.output)
        except RowError as error:
            raise test.located(error) from None
        watch, step = DriftWatch(model.schema, model.sketch()), 1 + sum(test.queries.lengths) // _WATCHED_ROWS
        for table in test.queries.tables:
            watch.see(workers.result(workers.submit(getitem, table, slice(None, None, step))))
        note(drift_text(watch.moved()))
        note(test.note)


def _predicted(
    examples: ClusterExamples, model: Model, test: FileQueries, arguments: argparse.Namespace
) -> Iterator[Columns]:
    columns = PredictedColumns(arguments, model)
    detailed = columns.detailed
    done, batches = 0, map(examples.sharded.workers.result, examples.predictions(model, test.queries, detailed))
    for batch in batches if any(test.queries.lengths) else [model.target.empty_prediction(0, detailed)]:
        for rows, kept in test.kept(slice(done, done + len(batch.values))):
            yield columns.of(kept, batch.take(rows))
        done += len(batch.values)
