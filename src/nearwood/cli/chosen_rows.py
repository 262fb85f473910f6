"""The rows that --row or --id name, in a file that is read in batches."""

import argparse
from typing import TYPE_CHECKING, Any

from nearwood.runtime.errors import InputError, counted

if TYPE_CHECKING:
    from nearwood.table.dataset import Dataset


def id_column(arguments: argparse.Namespace) -> tuple[str, ...]:
    """The column that --id may name, which must be kept as it was written."""
    return (arguments.id.partition("=")[0],) if arguments.id and "=" in arguments.id else ()


def chosen_rows(arguments: argparse.Namespace, batch: "Dataset", passed: int, identifier: tuple[str, ...]) -> Any:
    """Their positions in a batch that follows `passed` rows. With neither option, every row's."""
    import numpy as np

    from nearwood.table.categories import LevelIndex

    every = np.arange(len(batch.table))
    if arguments.id is None:
        return every if arguments.row is None else every[passed + every + 1 == arguments.row]
    name, _, value = arguments.id.partition("=")
    if not (value and batch.has(name)):
        if not identifier or not batch.has(identifier[0]):
            raise InputError(f"{batch.file} has no column of identifiers; name one, as in --id COL={arguments.id}")
        name, value = identifier[0], arguments.id
    cells = [source.cells(batch.spelled(name)).factorized for source in batch.parts]
    return every[
        np.concatenate([(codes == LevelIndex(distinct).codes([value])) & (codes >= 0) for distinct, codes in cells])
    ]


def no_such_row(arguments: argparse.Namespace, file: str, rows: int) -> InputError:
    if arguments.row:
        return InputError(f"--row is {arguments.row}, but {file} has only {counted(rows, 'row')}")
    return InputError(f"{file} has no row with the identifier {arguments.id!r}")
