"""Fit a model to TRAIN and save it. A kNN model's file contains its training rows."""

import argparse
import os

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs, fit_dataset, read_training
from nearwood.cli.model_options import add_model_options, chosen_model
from nearwood.cli.outputs import STANDARD_STREAM, check_output, note
from nearwood.io.parts import PART_SUFFIXES
from nearwood.runtime.errors import InputError

EXAMPLES = """
nearwood fit samples/penguins.csv --target species -o penguins.nw
nearwood fit train.csv --target churn -k auto --weights distance --ignore name,email -o churn.nw
nearwood fit train.csv --target churn --max-depth 4 --class-weight balanced -o tree.nw
nearwood fit sales.csv --target price --weight recency -o prices.nw
"""

_TABLE_SUFFIXES = (*PART_SUFFIXES, ".xlsx", ".xls", ".arff")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", metavar="TRAIN", help=options.LABELLED_HELP)
    options.add_training_options(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    options.add_keep_option(parser)
    options.add_threads_option(parser)
    add_model_options(parser)
    options.add_decision_options(parser)
    options.add_relation_options(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    chosen_model(arguments)
    check_inputs(arguments.train)
    check_output(arguments.output, [arguments.train])
    if arguments.output == STANDARD_STREAM:
        raise InputError("a model cannot go to standard output; give -o a file's name, such as model.nw")
    if arguments.output.lower().endswith(_TABLE_SUFFIXES):
        raise InputError(
            f"{arguments.output} is a table's name, but fit writes a model; give -o a name such as model.nw, "
            "or get predictions from `nearwood classify` or `regress`"
        )
    from nearwood.model_file import save_model
    from nearwood.table.row_names import RowNames, identifier_columns

    # Polars otherwise holds on to a parsed file's memory for seconds, which is just when the model needs it.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")
    training = read_training(arguments, arguments.train, tuple(arguments.keep))
    columns = training.named(arguments.keep, "--keep") or identifier_columns(training.table.schema)[:1]
    model = fit_dataset(arguments, training)
    class_weight = chosen_model(arguments, model.target)[1].get("class_weight")
    names = RowNames.of(training.parts, columns) if model.rows_spanned else None
    save_model(model, arguments.output, training.target, training.row_numbers, class_weight, arguments.threads, names)
    note(f"Saved {arguments.output}{'' if names is None else f', with its rows named by {names.title}'}.")
