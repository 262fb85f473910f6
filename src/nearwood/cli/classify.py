"""Fit a model to TRAIN and predict the class of each row of TEST, in order."""

import argparse
from itertools import chain

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs, fit_dataset, read_training, stream_for_model
from nearwood.cli.model_options import add_model_options, chosen_model
from nearwood.cli.outputs import check_table_output, note
from nearwood.cli.predictions import kept_columns, predict_for

EXAMPLES = """
nearwood classify train.csv test.csv --target species
nearwood classify train.xlsx new.csv --target churn -k 10 --proba --keep id -o scored.xlsx
nearwood classify train.csv test.csv --target species --max-depth auto
nearwood classify parts/ 'new/*.parquet' --target late -k 10 --cluster local -o late.parquet
"""


def add_arguments(parser: argparse.ArgumentParser, task: str = "classify") -> None:
    parser.add_argument("train", metavar="TRAIN", help=options.LABELLED_HELP)
    parser.add_argument("test", metavar="TEST", help="the rows to predict for, with those columns in any order")
    options.add_training_options(parser, task=False)
    options.add_prediction_options(parser, (task,))
    options.add_threads_option(parser)
    options.add_cluster_option(parser)
    add_model_options(parser)
    options.add_relation_options(parser)
    options.add_reading_options(parser, second_file=True)


def run(arguments: argparse.Namespace) -> None:
    chosen_model(arguments)
    check_inputs(arguments.train, arguments.test)
    check_table_output(arguments, [arguments.train, arguments.test])
    if arguments.cluster is not None:
        from nearwood.cli.on_cluster import predict_on_cluster

        predict_on_cluster(arguments)
        return
    training = read_training(arguments, arguments.train)
    stream = stream_for_model(arguments, arguments.test, training.table.schema)
    batches = iter(stream)
    first = next(batches)  # a test file that does not fit is refused before the long work
    kept_columns(arguments, first)
    model = fit_dataset(arguments, training)
    del training
    predict_for(arguments, model, chain([first], batches))
    note(stream.note)
