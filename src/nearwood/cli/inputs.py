"""From a command's arguments to its datasets and its fitted model."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from nearwood.cli.compiling import compile_ahead
from nearwood.cli.model_options import chosen_model
from nearwood.cli.outputs import STANDARD_STREAM, note
from nearwood.cli.shared_options import decision_options, read_options, relations_of
from nearwood.runtime.errors import InputError, RowError, counted, figure
from nearwood.table.options import ReadOptions

if TYPE_CHECKING:
    from nearwood.io.reading import QueryStream
    from nearwood.model import Model
    from nearwood.table.dataset import Dataset
    from nearwood.table.holdout import Examples
    from nearwood.table.schema import Schema
    from nearwood.table.target import Target
    from nearwood.tree.tree_model import TreeModel


def read_training(arguments: argparse.Namespace, path: str, kept: tuple[str, ...] = ()) -> "Dataset":
    """The labelled rows of a file, whose columns are typed by their contents. It prints how they were read."""
    from nearwood.analysis.relations import read_related

    dataset = read_related(path, arguments.target, read_options(arguments), relations_of(arguments), kept)
    note(dataset.training_note)
    state_task(arguments, dataset.examples.target)
    return dataset


def state_task(arguments: argparse.Namespace, target: "Target") -> None:
    """Say what was inferred, and how to get the other task where the target's values allow both."""
    from nearwood.table.amounts import Amounts, require_classes
    from nearwood.table.labels import classes_of
    from nearwood.table.notation import looks_like_number

    if arguments.command == "classify":
        require_classes(target, "this is a classifier")
    if isinstance(target, Amounts):
        found = f"regress {target.name!r}, numbers from {figure(target.extent.low)} to {figure(target.extent.high)}"
    else:
        classes = classes_of(target)
        found = f"classify {target.name!r}, {counted(len(classes), 'class')}"
        are_numbers = len(classes) > 2 and all(looks_like_number(str(label)) for label in classes[:50])
        way = "nearwood regress" if arguments.command == "classify" else "--task regress"
        if are_numbers and not getattr(arguments, "task", None):
            found += f" (`{way}` takes them as numbers)"
    note(f"Task: {found}.")


def read_labelled(arguments: argparse.Namespace, path: str, schema: "Schema", target: "Target") -> "Dataset":
    """Labelled rows, read by training's schema and classes. --target overrides the name of training's target."""
    from nearwood.io.reading import read_queries

    if (name := arguments.target or target.name) is None:
        raise InputError("the model does not record which column holds the target; give --target")
    dataset = read_queries(path, schema, query_options(arguments), target=name, trained=target)
    note(dataset.query_note)
    return dataset


def read_validation(arguments: argparse.Namespace, training: "Examples") -> "Examples | None":
    path = arguments.validation
    return None if path is None else read_labelled(arguments, path, training.schema, training.blank_target).examples


def stream_for_model(arguments: argparse.Namespace, path: str, schema: "Schema") -> "QueryStream":
    """Batches of rows in a model's columns. The stream's `note` is ready once they have all been read."""
    from nearwood.io.reading import QueryStream
    from nearwood.table.row_names import identifier_columns

    identifier = identifier_columns(schema)[:1] if arguments.top else ()
    return QueryStream(path, schema, query_options(arguments), (*arguments.keep, *identifier))


def query_options(arguments: argparse.Namespace) -> ReadOptions:
    """The reading options for a file whose columns training has already chosen and typed."""
    options = read_options(arguments)
    sheet = getattr(arguments, "test_sheet", None) or options.sheet
    return replace(options, sheet=sheet, ignore=(), categorical=(), ordered=(), weight=None)


def fit_model(arguments: argparse.Namespace, examples: "Examples") -> "Model":
    """The model that the options ask for. It prints what was fitted."""
    from nearwood.table.labels import classes_of

    kind, settings = chosen_model(arguments, examples.blank_target)
    compile_ahead([kind], arguments.threads)
    model = kind.model.fit(examples.set_decision(decision_options(arguments), settings.get("class_weight")), **settings)
    model.require_usable()
    note(f"Model: {model.description}.")
    positive, threshold, _ = model.target.decision
    if threshold is not None:
        label = classes_of(model.target).tolist()[positive or 0]
        note(f"It predicts {label!r} from a probability of {threshold:.3g} up.")
    return model


def read_examples(arguments: argparse.Namespace, path: str) -> "Examples":
    """The labelled rows of a file, with their groups and times."""
    return _related_examples(arguments, read_training(arguments, path))


def _related_examples(arguments: argparse.Namespace, dataset: "Dataset") -> "Examples":
    from nearwood.runtime.threads import thread_count

    return relations_of(arguments).among(dataset, thread_count(arguments.threads))


def fit_dataset(arguments: argparse.Namespace, dataset: "Dataset") -> "Model":
    with naming_rows(dataset):
        return fit_model(arguments, _related_examples(arguments, dataset))


@contextmanager
def naming_rows(dataset: "Dataset") -> Iterator[None]:
    """Restate a `RowError`, which counts a table's rows from 0, with the file's name and its own row number."""
    try:
        yield
    except RowError as error:
        raise InputError(f"{dataset.file}: {RowError(dataset.row_numbers[error.row], error.args[1])}") from None


def check_inputs(*paths: str | None) -> None:
    """Refuse, before the work, files that are not there."""
    from nearwood.io.parts import part_paths

    if paths.count(STANDARD_STREAM) > 1:
        raise InputError("standard input (-) can stand for only one of the files")
    for path in paths:
        if path not in (None, STANDARD_STREAM):
            part_paths(str(path))[0].stat()


def require_tree(model: "Model", path: str) -> "TreeModel":
    from nearwood.tree.tree_model import TreeModel

    if not isinstance(model, TreeModel):
        raise InputError(f"{path} holds the {model.kind.name} model, not a tree; fit one with --model tree")
    return model
