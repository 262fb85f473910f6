"""Writing the predictions of `classify` and `predict`, a batch of rows at a time."""

import argparse
import errno
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from tempfile import TemporaryFile, gettempdir
from typing import TYPE_CHECKING, Any

from nearwood.cli.inputs import naming_rows
from nearwood.cli.outputs import STANDARD_STREAM, check_output
from nearwood.presentation.terminal import printable
from nearwood.runtime.errors import InputError, naming
from nearwood.runtime.progress import Progress

if TYPE_CHECKING:
    import numpy as np

    from nearwood.data.dataset import Dataset

Columns = dict[str, Any]


def check_predictions_output(arguments: argparse.Namespace, inputs: Sequence[str]) -> None:
    from nearwood.data.files.writing import output_format

    check_output(arguments.output, inputs)
    if arguments.output not in (None, STANDARD_STREAM):
        output_format(arguments.output)


def predicted_batches(arguments: argparse.Namespace, model: Any, batches: Iterable["Dataset"]) -> Iterator[Columns]:
    remaining = iter(batches)
    # A lone batch shows the model's own bar, which knows its total. A stream's length is unknown.
    yield _predicted(arguments, model, next(remaining))
    with Progress("Predicting", None) as progress:
        for batch in remaining:
            yield _predicted(arguments, model, batch)
            progress.advance()


def _predicted(arguments: argparse.Namespace, model: Any, batch: "Dataset") -> Columns:
    kept = kept_columns(arguments, batch)
    with naming_rows(batch):
        if arguments.proba:
            winners, probabilities = model.predict_with_probabilities(batch.table, arguments.threads)
        else:
            winners, probabilities = model.predict(batch.table, arguments.threads), None
    return output_columns(kept, model.classes, winners, probabilities)


def kept_columns(arguments: argparse.Namespace, batch: "Dataset") -> Columns:
    """The input's columns that --keep names, as they were written and in the file's order."""
    from nearwood.data.source import named_columns

    names = batch.parts[0].names
    with naming(batch.file):
        kept = named_columns(arguments.keep, names, "--keep")
    return {name: batch.as_written(name) for name in names if name in kept}


def output_columns(
    kept: Columns, classes: "np.ndarray", winners: "np.ndarray", probabilities: "np.ndarray | None"
) -> Columns:
    """The kept columns, then the prediction, then the probabilities."""
    from nearwood.data.labels import Labels

    added: Columns = {"prediction": Labels(classes, winners)}
    if probabilities is not None:
        added |= {f"probability_{label}": probabilities[:, at] for at, label in enumerate(classes.tolist())}
    columns = {}
    for name, cells in kept.items():
        free_name = name
        while free_name in added or (free_name != name and free_name in kept):
            free_name = f"input_{free_name}"
        columns[free_name] = cells
    return columns | added


def write_predictions(batches: Iterable[Columns], path: str | None) -> None:
    """All of them or, if one batch fails, nothing."""
    from nearwood.data.files.writing import write_batches

    if path not in (None, STANDARD_STREAM):
        write_batches(batches, path)
        return
    with _held_back_output():
        write_batches(batches, None)


@contextmanager
def _held_back_output() -> Iterator[None]:
    """Standard output waits on disk until the block has ended well: half a result would pass for a whole one."""
    with TemporaryFile("w+", encoding="utf-8", newline="\n") as held:
        try:
            with redirect_stdout(held):
                yield
            held.seek(0)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            with suppress(OSError):  # closing writes what is left, and fails again
                held.close()
            raise InputError(
                f"cannot hold the predictions in {gettempdir()}: {error.strerror}; write them with -o, or set TMPDIR"
            ) from None
        if sys.stdout.isatty():
            sys.stdout.writelines(printable(line.removesuffix("\n")) + "\n" for line in held)
        else:
            sys.stdout.flush()
            sys.stdout.buffer.writelines(iter(partial(held.buffer.read, 1 << 20), b""))
