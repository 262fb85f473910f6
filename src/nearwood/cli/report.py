"""Tune and compare every model on a table, print the ranking, and write one HTML page that works offline.

Scores come from rows that played no part in fitting or tuning: five folds, unless the rows are related.
"""

import argparse
from dataclasses import asdict, replace
from pathlib import Path

from nearwood.cli import shared_options as options
from nearwood.cli.compiling import compile_ahead
from nearwood.cli.inputs import check_inputs, naming_rows, state_task
from nearwood.cli.outputs import STANDARD_STREAM, check_output, note, print_json, print_text
from nearwood.registry import AUTO, TREE
from nearwood.runtime.errors import InputError

EXAMPLES = """
nearwood report samples/penguins.csv --target species
nearwood report train.csv --target late --test test.csv -o flights.html
nearwood report visits.xlsx --target outcome --group patient --json
nearwood report orders.parquet --target returned --time order_date
nearwood report loans.csv --target default --cost missed=100,false-alarm=15
"""
DEFAULT_OUTPUT = "report.html"
_SIGNATURE = b'<meta name="generator" content="nearwood'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=options.TABLE_HELP)
    options.add_target_option(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help=f"the page (default: {DEFAULT_OUTPUT})")
    options.add_json_option(parser)
    options.add_threads_option(parser)
    parser.add_argument("--test", metavar="FILE", help="score on these labelled rows")
    options.add_task_option(parser)
    options.add_score_option(parser, "log-loss or rmse")
    options.add_decision_options(parser)
    text = "do not look for related rows: take only the options above"
    options.add_relation_options(parser).add_argument("--independent", action="store_true", help=text)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from nearwood.api.reporting import files_to_report, report_on

    check_inputs(arguments.data, arguments.test)
    output, relations = _checked_output(arguments), options.relations_of(arguments)
    dataset, test, origin = files_to_report(
        arguments.data, arguments.target, arguments.test, relations, **asdict(options.read_options(arguments))
    )
    note(dataset.training_note)
    state_task(arguments, dataset.examples.target)
    if test is not None:
        note(test.query_note)
    compile_ahead([AUTO, TREE], arguments.threads)
    with naming_rows(dataset):
        origin = replace(origin, in_shell=True, decision_options=options.decision_options(arguments))
        report = report_on(dataset, test, origin, arguments.score, arguments.independent, arguments.threads)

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
