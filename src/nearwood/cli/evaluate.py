"""Score a saved model on TEST: accuracy, per-class figures, the confusion matrix and AUC; or RMSE, MAE and R²."""

import argparse

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs, naming_rows, read_labelled
from nearwood.cli.outputs import check_output, note, show

EXAMPLES = """
nearwood evaluate penguins.nw test.csv
nearwood evaluate churn.nw last_month.xlsx --target left --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help=options.MODEL_HELP)
    parser.add_argument("test", metavar="TEST", help=options.LABELLED_HELP)
    parser.add_argument("-t", "--target", metavar="COL", help="the true values (default: the column of training)")
    options.add_text_output_options(parser)
    options.add_decision_options(parser)
    options.add_threads_option(parser)
    options.add_reading_options(parser, column_types=False)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.model_file, arguments.test)
    check_output(arguments.output, [arguments.model_file, arguments.test])
    from nearwood.analysis.metrics import evaluate_model
    from nearwood.model_file import load_model
    from nearwood.render.scores_text import evaluation_text

    model = load_model(arguments.model_file).model
    test = read_labelled(arguments, arguments.test, model.schema, model.target)
    with naming_rows(test):
        evaluation = evaluate_model(model, test.examples, arguments.threads, options.decision_options(arguments))
    if model.looks_fitted_to(test.table, arguments.threads):
        note("These look like the training rows, so the scores flatter the model; `nearwood report` holds rows out.")
    show(arguments, evaluation, evaluation_text)
