"""Show why a row gets its prediction: its reasons, and its comparable rows or its path through the tree."""

import argparse
from dataclasses import replace
from functools import partial

from nearwood.cli import shared_options as options
from nearwood.cli.chosen_rows import chosen_rows, id_column, no_such_row
from nearwood.cli.inputs import check_inputs, naming_rows, query_options
from nearwood.cli.outputs import check_output, show
from nearwood.runtime.errors import InputError, listed

EXAMPLES = """
nearwood explain penguins.nw new.csv --row 3
nearwood explain churn.nw customers.csv --id C1042
nearwood explain tree.nw new.csv --row 120 --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help=options.MODEL_HELP)
    parser.add_argument("data", metavar="DATA", help=options.TABLE_HELP)
    options.add_row_options(parser, "the row", required=True)
    options.add_text_output_options(parser)
    options.add_threads_option(parser)
    options.add_reading_options(parser, column_types=False)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.model_file, arguments.data)
    check_output(arguments.output, [arguments.model_file, arguments.data])
    from nearwood.analysis.explanation import explain_row
    from nearwood.io.reading import QueryStream
    from nearwood.model_file import mapped_model
    from nearwood.render.explanation_text import explanation_text
    from nearwood.table.conversion import written_value
    from nearwood.table.row_names import identifier_columns

    saved, check = mapped_model(arguments.model_file)
    schema, passed, found = saved.model.schema, 0, []
    identifier = identifier_columns(schema)[:1] if arguments.id else ()
    for batch in QueryStream(arguments.data, schema, query_options(arguments), (*identifier, *id_column(arguments))):
        found += [(batch, at, passed + at + 1) for at in chosen_rows(arguments, batch, passed, identifier).tolist()]
        passed += len(batch.table)
        if len(found) > bool(arguments.id):  # an identifier is followed to the end, in case it repeats
            break
    if not found:
        raise no_such_row(arguments, batch.file, passed)
    if len(found) > 1:
        raise InputError(
            f"rows {listed(row for *_, row in found)} all match --id {arguments.id}; choose one with --row"
        )
    [(batch, position, row)] = found
    written = partial(written_value, batch.parts[0], schema, position)
    with naming_rows(replace(batch, row_numbers=batch.row_numbers[position:])):
        explanation = explain_row(
            saved.model, batch.table[position], row, written, saved.row_numbers, saved.row_names, arguments.threads
        )
    check()
    show(arguments, explanation, explanation_text)
