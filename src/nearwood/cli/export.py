"""Write a saved tree as a Python function, one SQL CASE expression, or indented text."""

import argparse
import sys

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import require_tree
from nearwood.cli.outputs import STANDARD_STREAM, check_output, print_text
from nearwood.render.terminal import printable_lines

EXAMPLES = """
nearwood export tree.nw
nearwood export tree.nw --to sql
nearwood export tree.nw -o rules.py
"""

_BY_SUFFIX = {"py": "python", "sql": "sql", "txt": "text"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help=f"{options.MODEL_HELP}, with --model tree")
    parser.add_argument(
        "--to",
        type=str.lower,
        choices=list(_BY_SUFFIX.values()),
        metavar="FORM",
        help="python, sql or text (default: as -o ends, else text)",
    )
    options.add_output_option(parser)


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, [arguments.model_file])
    from nearwood.model_file import load_model
    from nearwood.tree.export.python import to_python
    from nearwood.tree.export.rules import to_text
    from nearwood.tree.export.sql import to_sql

    model = require_tree(load_model(arguments.model_file).model, arguments.model_file)
    form = arguments.to or _BY_SUFFIX.get((arguments.output or "").rpartition(".")[2].lower(), "text")
    text = {"python": to_python, "sql": to_sql, "text": to_text}[form](model)
    on_screen = arguments.output in (None, STANDARD_STREAM) and sys.stdout.isatty()
    print_text(printable_lines(text) if on_screen else text, arguments.output)
