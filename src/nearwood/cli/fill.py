"""Fill each gap from the nearest rows that have a value there. Known cells and the columns' order stay as they are."""

import argparse
from dataclasses import replace

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs, naming_rows
from nearwood.cli.model_options import whole_number
from nearwood.cli.outputs import note
from nearwood.cli.predictions import check_predictions_output, write_predictions
from nearwood.runtime.errors import counted, listed

EXAMPLES = """
nearwood fill samples/penguins.csv -o filled.csv
nearwood fill survey.xlsx --ignore outcome --missing=-999 -o filled.xlsx
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=options.TABLE_HELP)
    parser.add_argument(
        "-k", type=whole_number(1), default=10, metavar="N", help="how many rows have a say (default 10)"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="CSV, TSV, Parquet or xlsx (default: CSV on stdout)")
    options.add_threads_option(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.data)
    check_predictions_output(arguments, [arguments.data])
    import numpy as np
    import polars as pl

    from nearwood.io.reading import read_dataset
    from nearwood.io.write_frames import with_cells
    from nearwood.io.writing import output_format
    from nearwood.neighbors.filling import Filler, gaps_in
    from nearwood.runtime.threads import thread_count
    from nearwood.table.fillings import Spelling, cells_for, step_of
    from nearwood.table.frames import polars_cells
    from nearwood.table.source import EVERY_COLUMN

    dataset = read_dataset(arguments.data, None, replace(options.read_options(arguments), rename=()), (EVERY_COLUMN,))
    note(dataset.training_note)
    table, threads, count = dataset.table, thread_count(arguments.threads), 0
    with naming_rows(dataset):
        filled = (filler := Filler.fit(table, arguments.k, threads)).filled(filler.table, threads)
    columns = {name: dataset.as_written(name) for name in dataset.parts[0].names}
    for column in table.schema.columns:
        rows, values = (
            np.flatnonzero(gaps_in(table, column.name) > gaps_in(filled, column.name)),
            table.column(column.name),
        )
        written, count = columns[column.name], count + len(rows)
        is_plain = column.kind == "number" and not column.unit and not column.time_form
        if is_plain and written.dtype == pl.String and output_format(arguments.output) in ("xlsx", "parquet"):
            written = pl.Series(values, nan_to_null=True)  # a CSV file has no types to keep
            written = (
                written.cast(pl.Int64) if not np.nanmax(values % 1, initial=0) and column.largest < 2**53 else written
            )
        if len(rows):
            is_text = written.dtype in (pl.String, pl.Categorical) and not column.is_categorical
            spelling = Spelling.of(polars_cells(written), values) if is_text else None
            step = 0.0 if column.is_categorical else step_of(column, values)
            written = with_cells(written, rows, cells_for(column, filled.column(column.name)[rows], spelling, step))
        columns[column.name] = written
    headings = dataset.parts[0].headings
    write_predictions([{headings.get(name, name): cells for name, cells in columns.items()}], arguments.output)
    left = f" Set aside, and left as they were: {listed(table.schema.set_aside)}." * bool(table.schema.set_aside)
    note(f"Filled {counted(count, 'gap')}.{left}")
