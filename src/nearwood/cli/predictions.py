"""Writing the predictions of `classify`, `regress` and `predict`, a batch of rows at a time."""

import argparse
import errno
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile, gettempdir
from typing import TYPE_CHECKING, Any

from nearwood.cli.inputs import naming_rows
from nearwood.cli.outputs import STANDARD_STREAM, check_output
from nearwood.render.terminal import printable
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress

if TYPE_CHECKING:
    from nearwood.model import Model
    from nearwood.table.dataset import Dataset
    from nearwood.table.target import Prediction

Columns = dict[str, Any]


def check_predictions_output(arguments: argparse.Namespace, inputs: Sequence[str]) -> None:
    from nearwood.io.writing import output_format

    check_output(arguments.output, inputs)
    if arguments.output not in (None, STANDARD_STREAM):
        output_format(arguments.output)


def predicted_batches(arguments: argparse.Namespace, model: "Model", batches: Iterable["Dataset"]) -> Iterator[Columns]:
    remaining, columns = iter(batches), PredictedColumns(arguments, model)
    # A lone batch shows the model's own bar, which knows its total. A stream's length is unknown.
    yield columns.of_batch(next(remaining))
    with Progress("Predicting", None) as progress:
        for batch in remaining:
            yield columns.of_batch(batch)
            progress.advance()


class PredictedColumns:
    """The kept columns, then the prediction, then the probabilities or the range, then the reasons."""

    def __init__(self, arguments: argparse.Namespace, model: "Model") -> None:
        from nearwood.table.amounts import Amounts

        self._arguments, self._model = arguments, model
        self.detailed = bool(arguments.proba or arguments.interval or arguments.reasons)
        if arguments.proba and isinstance(model.target, Amounts):
            raise InputError("--proba is for classes, and this model predicts numbers; --interval 0.9 adds ranges")
        if arguments.interval and not isinstance(model.target, Amounts):
            raise InputError("--interval is for numbers, and this model predicts classes; --proba adds probabilities")
        if arguments.interval:
            model.ranges(arguments.threads).require_coverage(arguments.interval)

    def of_batch(self, batch: "Dataset") -> Columns:
        kept = kept_columns(self._arguments, batch)
        with naming_rows(batch):
            prediction = self._model.predict(batch.table, self._arguments.threads, self.detailed)
            return self.of(kept, prediction, self._reasons(batch, prediction) if self._arguments.reasons else None)

    def _reasons(self, batch: "Dataset", prediction: "Prediction") -> Columns:
        from nearwood.analysis.reasons import column_effects
        from nearwood.render.reason_columns import reason_columns

        effects = column_effects(self._model, batch.table, prediction, self._arguments.threads)
        return reason_columns(batch, effects, self._arguments.reasons)

    def of(self, kept: Columns, prediction: "Prediction", reasons: Columns | None = None) -> Columns:
        from nearwood.table.target import classes_of

        target = self._model.target
        added: Columns = {"prediction": replace(target, values=prediction.values)}
        if self._arguments.proba and (shares := prediction.probabilities) is not None:
            added |= {f"probability_{label}": shares[:, at] for at, label in enumerate(classes_of(target).tolist())}
        if self._arguments.interval:
            added["low"], added["high"] = self._model.ranges().around(prediction, self._arguments.interval, target)
        added, columns = added | (reasons or {}), {}
        for name, cells in kept.items():
            free_name = name
            while free_name in added or (free_name != name and free_name in kept):
                free_name = f"input_{free_name}"
            columns[free_name] = cells
        return columns | added


def kept_columns(arguments: argparse.Namespace, batch: "Dataset") -> Columns:
    """The input's columns that --keep names, as they were written and in the file's order."""
    return {name: batch.as_written(name) for name in batch.named(arguments.keep, "--keep")}


def write_predictions(batches: Iterable[Columns], path: str | None) -> None:
    """All of them or, if one batch fails, nothing."""
    from nearwood.io.writing import write_batches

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
