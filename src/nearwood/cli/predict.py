"""Predict the class or number of each row of DATA, in order. DATA is read in batches, so it may exceed memory."""

import argparse

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs, stream_for_model
from nearwood.cli.outputs import check_table_output, note
from nearwood.cli.predictions import predict_for

EXAMPLES = """
nearwood predict penguins.nw new.csv
nearwood predict churn.nw customers.xlsx --proba --keep id,name -o scored.xlsx
nearwood predict churn.nw customers.csv --top 10% --keep-all --reasons 3
nearwood predict prices.nw for_sale.csv --keep address --interval 0.9 --reasons 3
cat new.csv | nearwood predict penguins.nw -
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help=options.MODEL_HELP)
    parser.add_argument("data", metavar="DATA", help=f"the rows to predict for: {options.TABLE_HELP}")
    options.add_prediction_options(parser)
    options.add_threads_option(parser)
    options.add_reading_options(parser, column_types=False)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.model_file, arguments.data)
    check_table_output(arguments, [arguments.model_file, arguments.data])
    from nearwood.model_file import mapped_model

    saved, check = mapped_model(arguments.model_file)
    stream = stream_for_model(arguments, arguments.data, saved.model.schema)
    predict_for(arguments, saved.model, stream, check)
    note(stream.note)
