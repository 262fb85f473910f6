"""Write a saved tree as a Python function, one SQL CASE expression, indented text, or a table of its rules."""

import argparse
import sys

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import require_tree
from nearwood.cli.outputs import STANDARD_STREAM, check_output, note, print_text, write_columns
from nearwood.render.terminal import printable_lines
from nearwood.runtime.errors import InputError

EXAMPLES = """
nearwood export tree.nw
nearwood export tree.nw --to sql --dialect postgres --probability-of bad
nearwood export tree.nw -o rules.xlsx
nearwood export tree.nw -o rules.py
"""

_BY_SUFFIX = {"py": "python", "sql": "sql", "txt": "text"} | dict.fromkeys(("csv", "tsv", "xlsx", "parquet"), "rules")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model_file", metavar="MODEL", help=f"{options.MODEL_HELP}, with --model tree")
    parser.add_argument(
        "--to",
        type=str.lower,
        choices=list(dict.fromkeys(_BY_SUFFIX.values())),
        metavar="FORM",
        help="python, sql, text or rules (default: as -o ends, else text)",
    )
    text = "sqlite, duckdb, postgres, mysql, tsql (SQL Server), bigquery, snowflake or spark (default: standard SQL)"
    parser.add_argument("--dialect", metavar="NAME", help=text)
    parser.add_argument("--probability-of", metavar="CLASS", help="give this class's probability, not the prediction")
    parser.add_argument("--leaf-ids", action="store_true", help="give the leaf's number, as the table of rules has it")
    options.add_output_option(parser)


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.output, [arguments.model_file])
    suffix, label = (arguments.output or "").rpartition(".")[2].lower(), arguments.probability_of
    form = arguments.to or ("sql" if arguments.dialect else _BY_SUFFIX.get(suffix, "text"))
    if arguments.dialect and form != "sql":
        raise InputError(f"--dialect is for --to sql, not {form}; drop one of them")
    if arguments.leaf_ids and form == "text":
        raise InputError("--leaf-ids is for --to sql or python; --to rules lists each leaf's number")
    from nearwood.model_file import load_model
    from nearwood.tree.export.python import to_python
    from nearwood.tree.export.text import rule_table, to_text

    model = require_tree(load_model(arguments.model_file).model, arguments.model_file)
    if form == "rules":
        write_columns([rule_table(model, label)], arguments.output)
        return
    if form == "sql":
        from nearwood.tree.export.sql import to_sql

        text = to_sql(model, arguments.dialect, label, arguments.leaf_ids)
    else:
        text = to_python(model, label, arguments.leaf_ids) if form == "python" else to_text(model, label)
    if label is not None and form != "text" and model.class_weights is not None:
        note("These probabilities include the class weights, as `predict --proba` does. --to rules has the true rates.")
    on_screen = arguments.output in (None, STANDARD_STREAM) and sys.stdout.isatty()
    print_text(printable_lines(text) if on_screen else text, arguments.output)
