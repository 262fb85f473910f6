"""Show why a row gets its prediction: its reasons, and its comparable rows or its path through the tree."""

import argparse
from dataclasses import replace
from functools import partial

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs, naming_rows, stream_for_model
from nearwood.cli.model_options import whole_number
from nearwood.cli.outputs import check_output, show
from nearwood.runtime.errors import InputError, counted

EXAMPLES = """
nearwood explain penguins.nw new.csv --row 3
nearwood explain tree.nw new.csv --row 120 --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help=options.MODEL_HELP)
    parser.add_argument("data", metavar="DATA", help=options.TABLE_HELP)
    parser.add_argument(
        "--row", type=whole_number(1), required=True, metavar="N", help="the row: 1 is the first below the header"
    )
    options.add_text_output_options(parser)
    options.add_threads_option(parser)
    options.add_reading_options(parser, column_types=False)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.model_file, arguments.data)
    check_output(arguments.output, [arguments.model_file, arguments.data])
    from nearwood.analysis.explanation import explain_row
    from nearwood.model_file import load_model
    from nearwood.render.explanation_text import explanation_text
    from nearwood.table.conversion import written_value

    saved, passed = load_model(arguments.model_file), 0
    for batch in stream_for_model(arguments, arguments.data, saved.model.schema):
        if (position := arguments.row - 1 - passed) < len(batch.table):
            written = partial(written_value, batch.parts[0], saved.model.schema, position)
            query = batch.table[position]
            with naming_rows(replace(batch, row_numbers=batch.row_numbers[position:])):
                explanation = explain_row(
                    saved.model, query, arguments.row, written, saved.row_numbers, saved.row_names, arguments.threads
                )
            show(arguments, explanation, explanation_text)
            return
        passed += len(batch.table)
    raise InputError(f"--row is {arguments.row}, but {batch.file} has only {counted(passed, 'row')}")
