"""Print each column's statistics, gaps and categories, and the most and least correlated pairs."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs
from nearwood.cli.outputs import check_output, note, print_json, print_text
from nearwood.render.plots.figure_files import FORMATS, save_plot
from nearwood.runtime.errors import InputError

if TYPE_CHECKING:
    from nearwood.analysis.summary import Summary
    from nearwood.table.table import Table

EXAMPLES = """
nearwood describe samples/penguins.csv
nearwood describe samples/penguins.csv --plots plots
nearwood describe sales.xlsx --ignore year --json -o summary.json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=options.TABLE_HELP)
    options.add_text_output_options(parser)
    parser.add_argument("--plots", metavar="DIR", help="also draw six plots, into this folder")
    parser.add_argument(
        "--format", type=str.lower, choices=FORMATS, metavar="NAME", help="of the plots: png (default), pdf or svg"
    )
    options.add_threads_option(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.format is not None and arguments.plots is None:
        raise InputError("--format is the format of the plots; add --plots DIR")
    check_inputs(arguments.data)
    folder = None if arguments.plots is None else _made_folder(arguments.plots)
    check_output(arguments.output, [arguments.data])
    from nearwood.analysis.summary import summarise
    from nearwood.io.reading import read_dataset
    from nearwood.render.summary_text import summary_text

    dataset = read_dataset(arguments.data, None, options.read_options(arguments))
    note(dataset.training_note)
    summary = summarise(dataset.table, arguments.threads)
    if folder is not None:
        _save_plots(dataset.table, summary, folder, arguments.format or "png")
    if arguments.json:
        print_json(summary.to_dict() | {"set_aside": dataset.table.schema.set_aside}, arguments.output)
    else:
        print_text(summary_text(summary), arguments.output)


def _made_folder(path: str) -> Path:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {path} for --plots: {error.strerror}") from None
    return Path(path)


def _save_plots(table: "Table", summary: "Summary", folder: Path, suffix: str) -> None:
    from nearwood.analysis.histograms import Measurements
    from nearwood.render.plots.table_plots import draw_overview

    written = []
    for name, ax in () if summary.overall is None else draw_overview(table, summary, Measurements.of(table)):
        written.append(f"{name}.{suffix}")
        save_plot(ax, folder / written[-1])
    note(f"Wrote {', '.join(written)} to {folder}." if written else "No plots: no column holds numbers.")
    if written and summary.most_correlated is None:
        note("No scatter plots: they need two numeric columns that both vary.")
