"""Tune and compare every model on a table, print the ranking, and write one HTML page that works offline.

Scores come from rows that played no part in fitting or tuning: five folds, unless an option below says otherwise.
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

from nearwood.cli.inputs import check_inputs, naming_rows
from nearwood.cli.outputs import STANDARD_STREAM, check_output, note, print_json, print_text
from nearwood.cli.shared_options import (
    TABLE_HELP,
    add_json_option,
    add_reading_options,
    add_target_option,
    add_threads_option,
    read_options,
)
from nearwood.runtime.errors import InputError

EXAMPLES = """
nearwood report samples/penguins.csv --target species
nearwood report train.csv --target late --test test.csv -o flights.html
nearwood report visits.xlsx --target outcome --group patient --json
nearwood report orders.parquet --target returned --time order_date
"""
DEFAULT_OUTPUT = "report.html"
_SIGNATURE = b'<meta name="generator" content="nearwood'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=TABLE_HELP)
    add_target_option(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help=f"the page (default: {DEFAULT_OUTPUT})")
    add_json_option(parser)
    add_threads_option(parser)
    group = parser.add_argument_group("held-out rows")
    group.add_argument("--test", metavar="FILE", help="score on these labelled rows")
    group.add_argument("--group", metavar="COL", help="hold out together the rows that share this column's value")
    group.add_argument("--time", metavar="COL", help="hold out the latest rows by this column of dates or numbers")
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from nearwood.api.reporting import files_to_report, report_on

    check_inputs(arguments.data, arguments.test)
    output, splitting = _checked_output(arguments), (arguments.test, arguments.group, arguments.time)
    dataset, test, origin = files_to_report(
        arguments.data, arguments.target, *splitting, **asdict(read_options(arguments))
    )
    note(dataset.training_note)
    note("" if test is None else test.query_note)
    with naming_rows(dataset):
        report = report_on(dataset, test, replace(origin, in_shell=True), arguments.threads)

    if output == STANDARD_STREAM:
        print_text(report.to_html())
        return
    report.save(output)
    if arguments.json:
        print_json(report.to_dict())
    else:
        print_text(repr(report))
    note(f"Wrote {output}")


def _checked_output(arguments: argparse.Namespace) -> str:
    output = DEFAULT_OUTPUT if arguments.output is None else arguments.output
    check_output(output, [arguments.data, arguments.test])
    if output == STANDARD_STREAM and arguments.json:
        raise InputError("the page and --json cannot both go to standard output; give -o a file's name")
    if Path(output).suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"the report is a web page, so {output} should end in .html; for JSON, use --json")
    if arguments.output is None and Path(output).is_file():
        with Path(output).open("rb") as file:
            if _SIGNATURE not in file.read(1024):
                raise InputError(f"{output} exists and is not a nearwood report; name the page with -o")
    return output
