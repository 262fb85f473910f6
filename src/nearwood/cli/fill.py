"""Fill each gap from the nearest rows that have a value there. Known cells and the columns' order stay as they are."""

import argparse
from typing import TYPE_CHECKING, Any

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs, naming_rows
from nearwood.cli.model_options import whole_number
from nearwood.cli.outputs import check_table_output, note, write_columns
from nearwood.runtime.errors import counted, listed

if TYPE_CHECKING:
    from nearwood.table.schema import Column
    from nearwood.table.table import Table

EXAMPLES = """
nearwood fill samples/penguins.csv -o filled.csv
nearwood fill survey.xlsx --ignore outcome --missing=-999 -o filled.xlsx
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help=options.TABLE_HELP)
    parser.add_argument(
        "-k", type=whole_number(1), default=10, metavar="N", help="how many rows have a say (default 10)"
    )
    options.add_table_output_option(parser)
    options.add_threads_option(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    check_inputs(arguments.data)
    check_table_output(arguments, [arguments.data])
    from nearwood.io.reading import read_dataset
    from nearwood.io.writing import output_format
    from nearwood.neighbors.filling import Filler
    from nearwood.runtime.threads import thread_count
    from nearwood.table.options import EVERY_COLUMN

    dataset = read_dataset(arguments.data, None, options.first_file_options(arguments), (EVERY_COLUMN,))
    note(dataset.training_note)
    table, source, threads, count = dataset.table, dataset.parts[0], thread_count(arguments.threads), 0
    with naming_rows(dataset):
        filler = Filler.fit(table, arguments.k, threads)
        filled = filler.filled(filler.table, threads)
    columns = {name: dataset.as_written(name) for name in source.names}
    gains_types = bool(source.separator) and output_format(arguments.output) in ("xlsx", "parquet")
    for column in table.schema.columns:
        columns[column.name], gaps = _filled(columns[column.name], column, table, filled, gains_types)
        count += gaps
    # Semicolons stay, because the separator decides whether 1.234 is read with a decimal point.
    separator = ";" if source.separator == ";" else ","
    write_columns(
        [{source.headings.get(name, name): own for name, own in columns.items()}], arguments.output, separator
    )
    left = f" Set aside, and left as they were: {listed(table.schema.set_aside)}." if table.schema.set_aside else ""
    others = " The workbook's other sheets were not copied." * any(r.startswith("read sheet") for r in dataset.remarks)
    note(f"Filled {counted(count, 'gap')}.{left}{others}")


def _filled(written: Any, column: "Column", table: "Table", filled: "Table", gains_types: bool) -> tuple[Any, int]:
    """The file's own column with its gaps filled, and how many those were. Text from a CSV file may gain a type."""
    import numpy as np
    import polars as pl

    from nearwood.io.write_frames import with_cells
    from nearwood.neighbors.filling import gaps_in
    from nearwood.table.categories import may_be_gap
    from nearwood.table.column_cells import polars_cells
    from nearwood.table.filled_cells import Spelling, cells_for, step_of

    rows, values = np.flatnonzero(gaps_in(table, column.name) > gaps_in(filled, column.name)), table.column(column.name)
    is_text = written.dtype in (pl.String, pl.Categorical) and not column.is_categorical
    is_plain = column.kind == "number" and not (column.unit or column.time_form) and column.largest < 2**53
    if is_text and column.lenient:  # a cell such as <5 is no number, but it is not a gap to overwrite
        rows = rows[[text is None or may_be_gap(text, table.schema.reading.missing) for text in written.gather(rows)]]
    elif is_text and gains_types and is_plain and not written.str.contains(r"^\s*\+").any():
        written, is_text = pl.Series(values, nan_to_null=True), False
        written = written if np.nanmax(values % 1, initial=0) else written.cast(pl.Int64)
    if not len(rows):
        return written, 0
    spelling = Spelling.of(polars_cells(written), values) if is_text else None
    step = 0.0 if column.is_categorical else step_of(column, values)
    return with_cells(written, rows, cells_for(column, filled.column(column.name)[rows], spelling, step)), len(rows)
