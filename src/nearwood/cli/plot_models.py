"""`nearwood plot surface` and `tree`, and the model that a plot shows: saved, or fitted on the spot."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from nearwood.cli.inputs import fit_model, labelled, read_for_model, read_labelled, read_training
from nearwood.cli.model_options import OPTIONS
from nearwood.runtime.errors import InputError, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from nearwood.data.dataset import Dataset
    from nearwood.data.schema import Schema
    from nearwood.models.files import SavedModel


def surface(arguments: argparse.Namespace) -> "Axes":
    saved = saved_model(arguments)
    training = None
    if saved is None:
        training = read_training(arguments, arguments.source)
        training = replace(training, table=training.table.select(_columns(arguments.columns, training.table.schema)))
    model, rows = model_and_rows(arguments, saved, training)
    columns = _columns(arguments.columns, model.schema)
    from nearwood.presentation.plots.surface import draw_model_surface

    return draw_model_surface(model, *labelled(rows), columns, arguments.threads)


def tree(arguments: argparse.Namespace) -> "Axes":
    saved = saved_model(arguments)
    if saved is not None and saved.model.kind != "tree":
        raise InputError(
            f"{arguments.source} holds the {saved.model.kind} model, not a tree; fit one with --model tree"
        )
    if saved is None and arguments.model not in (None, "tree"):
        raise InputError(f"--model {arguments.model} has no tree to draw; drop that option")
    arguments.model = "tree"
    model: Any = fit_model(arguments, read_training(arguments, arguments.source)) if saved is None else saved.model
    from nearwood.presentation.plots.tree import draw_tree

    return draw_tree(model, arguments.depth)


def saved_model(arguments: argparse.Namespace) -> "SavedModel | None":
    """None if the first file is a table."""
    from nearwood.models.container import is_model_file
    from nearwood.models.files import load_model

    if not is_model_file(arguments.source):
        return None
    flags = {name: option.flag for name, option in OPTIONS.items()} | {"model": "--model"}
    flags |= {name: f"--{name}" for name in ("ignore", "numeric", "categorical")}
    if given := [flag for name, flag in flags.items() if getattr(arguments, name) not in (None, [])]:
        raise InputError(f"{arguments.source} is already fitted, so {given[0]} cannot change it; drop that option")
    return load_model(arguments.source)


def model_and_rows(
    arguments: argparse.Namespace, saved: "SavedModel | None", training: "Dataset | None" = None
) -> tuple[Any, "Dataset"]:
    """The model, and the labelled rows of the second file or else of training."""
    if saved is None:
        training = training or read_training(arguments, arguments.source)
        rows = training if arguments.data is None else read_labelled(arguments, arguments.data, training)
        return fit_model(arguments, training), rows
    if arguments.data is None:
        raise InputError(f"{arguments.source} is a saved model; name a file of labelled rows after it")
    if (target := arguments.target or saved.target) is None:
        raise InputError(f"{arguments.source} does not record which column holds the classes; give --target")
    return saved.model, read_for_model(arguments, arguments.data, saved.model.schema, target, saved.model.classes)


def _columns(given: Sequence[str] | None, schema: "Schema") -> list[str]:
    from nearwood.analysis.surface import surface_columns

    if given is None:
        if len(schema.names) > 2:
            raise InputError(f"choose two columns with --columns X,Y out of {listed(schema.names)}")
        return surface_columns(schema, None)
    names = [[text] if text in schema.by_name else [part.strip() for part in text.split(",")] for text in given]
    return surface_columns(schema, [name for parts in names for name in parts])
