"""From a command's arguments to its datasets and its fitted model."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nearwood.cli.model_options import chosen_model
from nearwood.cli.options import read_options
from nearwood.cli.outputs import STANDARD_STREAM, note
from nearwood.data.options import ReadOptions
from nearwood.models.catalog import model_class
from nearwood.runtime.errors import InputError, RowError

if TYPE_CHECKING:
    from nearwood.data.dataset import Dataset
    from nearwood.data.files.reading import QueryStream
    from nearwood.data.labels import Labels
    from nearwood.data.schema import Schema
    from nearwood.data.table import Table


def read_training(arguments: argparse.Namespace, path: str) -> "Dataset":
    """The labelled rows of a file, whose columns are typed by their contents. It prints how they were read."""
    from nearwood.data.files.reading import read_dataset
    from nearwood.data.profiles import DECLARED

    dataset = read_dataset(path, DECLARED if arguments.target is None else arguments.target, read_options(arguments))
    note(dataset.training_note)
    return dataset


def read_labelled(arguments: argparse.Namespace, path: str, training: "Dataset") -> "Dataset":
    """Labelled rows in the columns of `training`."""
    return read_for_model(arguments, path, training.table.schema, training.target, labelled(training)[1].classes)


def read_for_model(
    arguments: argparse.Namespace, path: str, schema: "Schema", target: str | None = None, classes: Any = None
) -> "Dataset":
    from nearwood.data.files.reading import read_queries

    dataset = read_queries(path, schema, query_options(arguments), target=target, classes=classes)
    note(dataset.query_note)
    return dataset


def stream_for_model(arguments: argparse.Namespace, path: str, schema: "Schema") -> "QueryStream":
    """Batches of rows in a model's columns. The stream's `note` is ready once they have all been read."""
    from nearwood.data.files.reading import QueryStream

    return QueryStream(path, schema, query_options(arguments))


def query_options(arguments: argparse.Namespace) -> ReadOptions:
    """For a file whose columns training has already chosen and typed."""
    options = read_options(arguments)
    sheet = getattr(arguments, "test_sheet", None) or options.sheet
    return replace(options, sheet=sheet, ignore=(), categorical=())


def labelled(dataset: "Dataset") -> tuple["Table", "Labels"]:
    """The rows and labels of a dataset that was read with a target."""
    assert dataset.labels is not None
    return dataset.table, dataset.labels


def fit_model(arguments: argparse.Namespace, dataset: "Dataset") -> Any:
    """The model that the options ask for. It prints what was fitted."""
    from nearwood.models.neighbors.neighbor_model import require_enough_rows
    from nearwood.presentation.terminal_models import model_text

    table, labels = labelled(dataset)
    kind, settings = chosen_model(arguments, labels.classes)
    with naming_rows(dataset):
        model = model_class(kind).fit(table, labels, n_jobs=arguments.threads, **settings)
    if kind != "tree":
        require_enough_rows(model.k, len(model.searcher))  # or `fit` would save a model that cannot predict
    note(f"Model: {model_text(model)}")
    return model


@contextmanager
def naming_rows(dataset: "Dataset") -> Iterator[None]:
    """A model counts a table's rows from 0. Its user needs the file and the row in it."""
    try:
        yield
    except RowError as error:
        raise InputError(f"{dataset.file}: {RowError(dataset.row_numbers[error.row], error.args[1])}") from None


def check_inputs(*paths: str | None) -> None:
    """Refuse, before the work, files that are not there."""
    from nearwood.data.files.parts import part_paths

    if paths.count(STANDARD_STREAM) > 1:
        raise InputError("standard input (-) can stand for only one of the files")
    for path in paths:
        if path not in (None, STANDARD_STREAM):
            part_paths(str(path))[0].stat()
