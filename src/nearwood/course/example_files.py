"""Reading the files of one command, and checking that they describe the same table."""

import numpy as np

from nearwood.io.course_json import read_declared, split_label
from nearwood.runtime.errors import InputError, listed, naming
from nearwood.table.categories import recoded
from nearwood.table.holdout import Examples
from nearwood.table.schema import Column, Schema
from nearwood.table.table import Table


def read_examples(training_path: str, *other_paths: str) -> list[Examples]:
    """Every file in the training file's order of columns, levels and classes."""
    training = read_declared(training_path)
    with naming(training_path):
        examples = [split_label(training)]
    for path in other_paths:
        table = read_declared(path)
        with naming(path):
            _require_agreement(table.schema, training.schema, training_path)
            examples.append(split_label(_reordered(table, training.schema)))
    return examples


def _reordered(table: Table, schema: Schema) -> Table:
    def cells(column: Column) -> np.ndarray:
        own, levels = table.column(column.name), table.schema[column.name].levels
        return recoded(own, column.index.codes(levels)) if column.is_categorical else own

    return Table.from_columns(schema, list(map(cells, schema.columns)))


def _require_agreement(found: Schema, wanted: Schema, training_path: str) -> None:
    for name in (*wanted.names, *found.names):
        here, there = found.by_name.get(name), wanted.by_name.get(name)
        if here is None or there is None or here.kind != there.kind or set(here.levels) != set(there.levels):
            raise InputError(
                f"its features disagree with {training_path}: column {name!r} is {_kind(here)} here "
                f"but {_kind(there)} there"
            )


def _kind(column: Column | None) -> str:
    return "absent" if column is None else f"one of {listed(column.levels)}" if column.is_categorical else "numeric"
