"""List the doubtful labels or numbers, the near-duplicates and the odd rows of a table, each with its reason."""

import argparse
from functools import partial

from nearwood.cli import shared_options as options
from nearwood.cli.compiling import compile_ahead
from nearwood.cli.inputs import check_inputs, naming_rows, state_task
from nearwood.cli.model_options import whole_number
from nearwood.cli.outputs import check_output, note, show
from nearwood.registry import AUTO
from nearwood.runtime.errors import InputError

EXAMPLES = """
nearwood audit samples/penguins.csv --target species
nearwood audit sales.xlsx --target price --keep address -o to_check.xlsx
nearwood audit customers.csv --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=options.TABLE_HELP)
    parser.add_argument("-t", "--target", metavar="COL", help="the column of labels or numbers to doubt")
    options.add_task_option(parser)
    options.add_keep_option(parser)
    parser.add_argument(
        "--top", type=whole_number(1), default=10, metavar="N", help="lines of each list in text (default 10)"
    )
    options.add_json_option(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="an .xlsx or .json file with the whole lists, or a text file"
    )
    options.add_threads_option(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.data)
    check_output(arguments.output, [arguments.data])
    suffix = (arguments.output or "").lower().rpartition(".")[2]
    if suffix in ("csv", "tsv", "parquet", "xls") or (arguments.json and suffix == "xlsx"):
        raise InputError(f"an audit has several lists, so {arguments.output} should end in .xlsx or, for JSON, .json")
    from nearwood.analysis.auditing import audit_of
    from nearwood.io.reading import read_every_row
    from nearwood.io.writing import write_workbook
    from nearwood.render.audit_text import audit_sheets, audit_text
    from nearwood.runtime.threads import thread_count

    reading = options.first_file_options(arguments)
    dataset, target = read_every_row(arguments.data, arguments.target, reading, tuple(arguments.keep))
    note(dataset.training_note)
    if target is not None:
        state_task(arguments, target)
        compile_ahead([AUTO], arguments.threads)
    with naming_rows(dataset):
        audit = audit_of(dataset, target, thread_count(arguments.threads), dataset.named(arguments.keep, "--keep"))
    if suffix == "xlsx":
        write_workbook(audit_sheets(audit), arguments.output)
        print(audit_text(audit, arguments.top))
    else:
        arguments.json |= suffix == "json"
        show(arguments, audit, partial(audit_text, most=arguments.top))
