"""What `classify` and `tune` do when --cluster is given."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from nearwood.analysis.tuning import Tuning, tune_model
from nearwood.cli.inputs import labelled, query_options, read_for_model
from nearwood.cli.model_options import chosen_model
from nearwood.cli.options import read_options
from nearwood.cli.outputs import note
from nearwood.cli.predictions import Columns, kept_columns, output_columns, write_predictions
from nearwood.cli.tune import tuning_request
from nearwood.data.profiles import DECLARED
from nearwood.models.cluster.connection import connected
from nearwood.models.cluster.files import FileQueries, FileTraining, file_training
from nearwood.models.cluster.held_out import roster_of
from nearwood.models.cluster.model import ClusterModel, require_cluster_kind
from nearwood.presentation.terminal_models import model_text
from nearwood.runtime.errors import RowError


def classify(arguments: argparse.Namespace) -> None:
    with _training(arguments) as training:
        rows, keep = training.rows, partial(kept_columns, argparse.Namespace(keep=arguments.keep))
        kind, settings = chosen_model(arguments, rows.classes)
        test = FileQueries(rows.workers, arguments.test, rows.schema, query_options(arguments), keep)
        model = ClusterModel.fit(kind, rows, n_jobs=arguments.threads, **settings)
        note(f"Model: {model_text(model)}")
        try:
            write_predictions(_predicted(model, test, arguments.proba), arguments.output)
        except RowError as error:
            raise test.located(error) from None
        note(test.note)


def tune(arguments: argparse.Namespace) -> Tuning:
    with _training(arguments) as training:
        rows = training.rows
        kind, settings = chosen_model(arguments, rows.classes)
        request = tuning_request(arguments, settings)
        if arguments.validation is not None:
            validation = read_for_model(
                arguments, arguments.validation, rows.schema, training.plan.target, rows.classes
            )
            request["validation"] = labelled(validation)
        roster = roster_of(rows)
        if len(roster.training) < len(rows):
            note(f"Tuning on a sample of {len(roster.training):,} of the {len(rows):,} rows.")
        fit = partial(ClusterModel.fit, kind)
        return tune_model(kind, roster.table, roster.labels, settings, groups=roster.groups, fit=fit, **request)


@contextmanager
def _training(arguments: argparse.Namespace) -> Iterator[FileTraining]:
    require_cluster_kind(chosen_model(arguments)[0])
    target = DECLARED if arguments.target is None else arguments.target
    with connected(arguments.cluster, arguments.threads) as workers:
        training = file_training(workers, arguments.train, target, read_options(arguments))
        note(training.note(arguments.train))
        yield training


def _predicted(model: ClusterModel, test: FileQueries, with_probabilities: bool) -> Iterator[Columns]:
    done, classes = 0, model.training.classes
    batches = map(model.training.workers.result, model.predictions(test.queries, with_probabilities))
    no_rows = np.empty(0, np.int32), np.empty((0, len(classes))) if with_probabilities else None
    for winners, probabilities in batches if any(test.queries.lengths) else [no_rows]:
        for rows, kept in test.kept(slice(done, done + len(winners))):
            yield output_columns(kept, classes, winners[rows], None if probabilities is None else probabilities[rows])
        done += len(winners)
