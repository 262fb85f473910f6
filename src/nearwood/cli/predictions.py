"""Writing the predictions of `classify`, `regress` and `predict`, a batch of rows at a time."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nearwood.cli.inputs import naming_rows
from nearwood.cli.outputs import Columns, note, write_columns
from nearwood.cli.shared_options import decision_options
from nearwood.runtime.errors import InputError
from nearwood.runtime.progress import Progress

if TYPE_CHECKING:
    from nearwood.model import Model
    from nearwood.table.dataset import Dataset
    from nearwood.table.target import Prediction


def predict_for(
    arguments: argparse.Namespace,
    model: "Model",
    batches: Iterable["Dataset"],
    check: Callable[[], None] = lambda: None,
) -> None:
    """Write the predictions if the `check` then passes, and name the columns that have drifted from training."""
    from nearwood.analysis.drift import DriftWatch
    from nearwood.render.drift_text import drift_text

    if isinstance(arguments.top, float):  # a share of the rows, which must be counted first
        batches = list(batches)
        arguments.top = max(1, round(arguments.top * sum(len(batch.table) for batch in batches)))
    columns, watch = PredictedColumns(arguments, model), DriftWatch(model.schema, model.sketch(arguments.threads))

    def predicted(batch: "Dataset") -> Columns:
        watch.see(batch.table)
        return columns.of_batch(batch)

    def all_predicted(remaining: Iterator["Dataset"]) -> Iterator[Columns]:
        # A lone batch shows the model's own bar, which knows its total. A stream's length is unknown.
        yield predicted(next(remaining))
        with Progress("Predicting", None) as progress:
            for batch in remaining:
                yield predicted(batch)
                progress.advance()
        check()

    results = all_predicted(iter(batches))
    write_columns(columns.ranked(results) if arguments.top else results, arguments.output)
    note(drift_text(watch.moved()))


class PredictedColumns:
    """Builds the output: rank and row for --top, kept columns, the prediction, probabilities or range, and reasons."""

    def __init__(self, arguments: argparse.Namespace, model: "Model") -> None:
        from nearwood.table.amounts import Amounts

        asked = decision_options(arguments)
        self._arguments, self._model, self._target = arguments, model, model.target_for(asked)
        self.detailed = any([arguments.proba, arguments.interval, arguments.reasons, arguments.top, asked.are_given])
        self._rows_seen, self._ranked_by = 0, "prediction"
        if arguments.proba and isinstance(model.target, Amounts):
            raise InputError("--proba is for classes, and this model predicts numbers; --interval 0.9 adds ranges")
        if arguments.interval and not isinstance(model.target, Amounts):
            raise InputError("--interval is for numbers, and this model predicts classes; --proba adds probabilities")
        if arguments.interval:
            model.ranges(arguments.threads).require_coverage(arguments.interval)
        if arguments.top and not isinstance(model.target, Amounts) and self._target.decision.positive is None:
            raise InputError("--top ranks the rows by one class's probability; name that class with --positive")

    def of_batch(self, batch: "Dataset") -> Columns:
        import numpy as np

        arguments, decision = self._arguments, self._target.decision
        kept, rows, first = kept_columns(arguments, batch), np.arange(len(batch.table)), {}
        with naming_rows(batch):
            prediction = self._model.predict(batch.table, arguments.threads, self.detailed).decided(decision)
            if arguments.top:
                shares = prediction.probabilities
                scores = prediction.values if shares is None else shares[:, decision.positive]
                rows = np.argsort(-scores, kind="stable")[: arguments.top]
                kept, prediction = {name: cells.gather(rows) for name, cells in kept.items()}, prediction.take(rows)
                first = {"rank": rows, "row": self._rows_seen + rows + 1}
                self._rows_seen += len(scores)
            return self.of(kept, prediction, first, self._reasons(batch, rows, prediction))

    def _reasons(self, batch: "Dataset", rows: Any, prediction: "Prediction") -> Columns:
        if not self._arguments.reasons:
            return {}
        from nearwood.analysis.reasons import column_effects
        from nearwood.render.reason_columns import reason_columns

        toward = self._target.decision.positive if self._arguments.top else None
        effects = column_effects(self._model, batch.table[rows], prediction, self._arguments.threads, toward)
        return reason_columns(batch, rows, effects, self._arguments.reasons)

    def of(
        self, kept: Columns, prediction: "Prediction", first: Columns | None = None, last: Columns | None = None
    ) -> Columns:
        from nearwood.table.labels import classes_of

        target, arguments = self._target, self._arguments
        added: Columns = {"prediction": replace(target, values=prediction.values)}
        if (shares := prediction.probabilities) is not None:
            for at, label in enumerate(classes_of(target).tolist()):
                if arguments.top and at == target.decision.positive:
                    self._ranked_by = f"probability_{label}"
                if arguments.proba or self._ranked_by == f"probability_{label}":
                    added[f"probability_{label}"] = shares[:, at]
        if arguments.interval:
            added["low"], added["high"] = self._model.ranges().around(prediction, arguments.interval, target)
        return with_kept(first or {}, kept, added | (last or {}))

    def ranked(self, batches: Iterable[Columns]) -> Iterator[Columns]:
        """Merge each batch's top rows into the overall top. Equal rows stay in the file's order."""
        import numpy as np
        import polars as pl

        from nearwood.io.write_frames import as_frame

        best: list[pl.DataFrame] = []
        for frame in map(as_frame, batches):
            both = pl.concat([*best, frame], how="vertical_relaxed")
            best = [both.sort(self._ranked_by, descending=True, maintain_order=True).head(self._arguments.top)]
        yield best[0].to_dict() | {"rank": np.arange(len(best[0])) + 1}


def with_kept(first: Columns, kept: Columns, last: Columns) -> Columns:
    """Join the columns in this order. A kept column whose name is taken gets the prefix `input_`."""
    columns = dict(first)
    for name, cells in kept.items():
        free_name = name
        while free_name in first or free_name in last or (free_name != name and free_name in kept):
            free_name = f"input_{free_name}"
        columns[free_name] = cells
    return columns | last


def kept_columns(arguments: argparse.Namespace, batch: "Dataset") -> Columns:
    """The input's columns that --keep names, as they were written and in the file's order.

    A ranked list also keeps the identifier, since its rows are out of order.
    """
    from nearwood.table.row_names import identifier_columns

    named = filter(batch.has, identifier_columns(batch.table.schema)[:1] if getattr(arguments, "top", None) else ())
    return {name: batch.as_written(name) for name in batch.named([*arguments.keep, *named], "--keep")}
