"""Score a saved model on TEST: accuracy with its interval, per-class figures, the confusion matrix and AUC."""

import argparse

from nearwood.cli import options
from nearwood.cli.inputs import check_inputs, labelled, naming_rows, read_for_model
from nearwood.cli.outputs import check_output, note, show
from nearwood.runtime.errors import InputError

EXAMPLES = """
nearwood evaluate penguins.nw test.csv
nearwood evaluate churn.nw last_month.xlsx --target left --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help=options.MODEL_HELP)
    parser.add_argument("test", metavar="TEST", help=f"labelled rows: {options.TABLE_HELP}")
    parser.add_argument("-t", "--target", metavar="COL", help="the true classes (default: the column of training)")
    options.add_text_output_options(parser)
    options.add_threads_option(parser)
    options.add_reading_options(parser, column_types=False)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.model_file, arguments.test)
    check_output(arguments.output, [arguments.model_file, arguments.test])
    from nearwood.analysis.metrics import evaluate_model, looks_like_its_training_rows
    from nearwood.models.files import load_model
    from nearwood.presentation.terminal_scores import evaluation_text

    saved = load_model(arguments.model_file)
    target = saved.target if arguments.target is None else arguments.target
    if target is None:
        raise InputError(f"{arguments.model_file} does not record which column holds the classes; give --target")
    test = read_for_model(arguments, arguments.test, saved.model.schema, target, saved.model.classes)
    with naming_rows(test):
        evaluation = evaluate_model(saved.model, *labelled(test), arguments.threads)
    if looks_like_its_training_rows(saved.model, test.table, arguments.threads):
        note("These look like the training rows, so the scores flatter the model; `nearwood report` holds rows out.")
    show(arguments, evaluation, evaluation_text)
