"""Draw a tuning, learning or ROC curve, a number's errors, a decision surface or a tree, as PDF, PNG or SVG."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import (
    check_inputs,
    fit_dataset,
    naming_rows,
    read_examples,
    read_labelled,
    read_training,
    read_validation,
    require_tree,
)
from nearwood.cli.model_options import add_model_options, chosen_model, whole_number
from nearwood.cli.outputs import check_output, note
from nearwood.cli.tune import check_held_out_rows, tuning_of
from nearwood.registry import SETTINGS, TREE
from nearwood.render.plots.figure_files import plot_format, save_plot
from nearwood.runtime.errors import InputError, counted, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from nearwood.model import Model
    from nearwood.render.charts import Chart
    from nearwood.table.dataset import Dataset
    from nearwood.table.schema import Schema
    from nearwood.table.target import Prediction, Target

EXAMPLES = """
nearwood plot tune samples/penguins.csv --target species --model tree -o depth.png
nearwood plot learning train.csv --target species -k 1,5,20 -o learning.pdf
nearwood plot roc penguins.nw test.csv -o roc.svg
nearwood plot predicted prices.nw test.csv -o predicted.png
nearwood plot surface train.csv --target species --columns length,mass -k 5 -o surface.png
nearwood plot tree tree.nw -o tree.pdf
nearwood plot roc --help
"""

_TEST = "labelled rows to score (default: five folds of TRAIN)"
_EITHER = f"{options.MODEL_HELP}, or labelled rows to fit one to"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    plots = parser.add_subparsers(title="plots", dest="plot", metavar="PLOT", required=True)

    def add_plot(name: str, draw: Callable, summary: str, source: str, source_help: str) -> argparse.ArgumentParser:
        plot = plots.add_parser(name, help=summary, description=f"Draw {summary}.", conflict_handler="resolve")
        plot.set_defaults(draw=draw, data=None, validation=None)
        plot.add_argument("source", metavar=source, help=source_help)
        plot.add_argument("-o", "--output", metavar="FILE", required=True, help="a .pdf, .png or .svg file")
        options.add_training_options(plot)
        options.add_threads_option(plot)
        return plot

    tune = add_plot("tune", _tune, "training and held-out scores by k or depth", "TRAIN", options.LABELLED_HELP)
    options.add_tuning_options(tune)

    learning = add_plot(
        "learning", _learning, "the score by the number of training rows", "TRAIN", options.LABELLED_HELP
    )
    learning.add_argument("--validation", metavar="FILE", help="score on these rows (default: a fifth of TRAIN)")
    learning.add_argument("--steps", type=whole_number(1), default=10, metavar="N", help="sizes to try (default 10)")
    learning.add_argument("--repeats", type=whole_number(1), default=5, metavar="N", help="draws of each (default 5)")
    add_model_options(learning)
    learning.add_argument("-k", dest="ks", type=_ks, action="extend", metavar="N,N,...", help="a curve for each k")

    roc = add_plot("roc", _roc, "ROC curves with their AUC", "MODEL|TRAIN", _EITHER)
    roc.add_argument("data", metavar="TEST", nargs="?", help=_TEST)
    roc.add_argument("--positive", metavar="CLASS", help="draw only this class against the rest")
    add_model_options(roc)

    for name, summary in (("predicted", "predicted numbers against actual ones"), ("residuals", "a number's errors")):
        errors = add_plot(name, _errors, summary, "MODEL|TRAIN", _EITHER)
        errors.add_argument("data", metavar="TEST", nargs="?", help=_TEST)
        add_model_options(errors)

    surface = add_plot("surface", _surface, "the prediction over two columns", "MODEL|TRAIN", _EITHER)
    surface.add_argument("data", metavar="DATA", nargs="?", help="labelled rows to show (default: TRAIN)")
    surface.add_argument("--columns", action="append", metavar="X,Y", help="the two columns; TRAIN is fitted on those")
    add_model_options(surface)

    tree = add_plot("tree", _tree, "a tree's questions and leaves", "MODEL|TRAIN", _EITHER)
    tree.add_argument(
        "--depth",
        type=whole_number(0),
        metavar="N",
        help="how many levels to draw (default: up to 16 leaves whole, else 4)",
    )
    add_model_options(tree)

    for plot in plots.choices.values():
        if plot is not surface:
            options.add_relation_options(plot)
        options.add_reading_options(plot)


def run(arguments: argparse.Namespace) -> None:
    inputs = [arguments.source, arguments.data, arguments.validation]
    plot_format(arguments.output)
    check_inputs(*inputs)
    check_output(arguments.output, inputs)
    save_plot(arguments.draw(arguments), arguments.output)
    note(f"Wrote {arguments.output}.")


def _ks(text: str) -> list[int | str]:
    return [whole_number(1, "auto")(part.strip()) for part in text.split(",")]


def _drawn(chart: "Chart") -> "Axes":
    from nearwood.render.plots.curves import draw_chart

    return draw_chart(chart)


def _tune(arguments: argparse.Namespace) -> "Axes":
    from nearwood.render.charts import tuning_chart

    check_held_out_rows(arguments)
    return _drawn(tuning_chart(tuning_of(arguments, read_examples(arguments, arguments.source))))


def _learning(arguments: argparse.Namespace) -> "Axes":
    from nearwood.analysis.learning_curves import learning_curves
    from nearwood.render.charts import learning_curves_chart

    ks = arguments.ks
    if ks and "auto" in ks and len(ks) > 1:
        raise InputError("-k takes either auto or numbers, such as 1,5,20")
    arguments.n_neighbors = ks[0] if ks else None
    examples = read_examples(arguments, arguments.source)
    kind, settings = chosen_model(arguments, examples.target)
    validation, ks = read_validation(arguments, examples), None if ks == ["auto"] else ks
    curves = learning_curves(
        kind, examples, settings, ks=ks, steps=arguments.steps, repeats=arguments.repeats, validation=validation
    )
    return _drawn(learning_curves_chart(curves))


def _roc(arguments: argparse.Namespace) -> "Axes":
    from nearwood.analysis.metrics import class_rocs
    from nearwood.render.charts import class_roc_chart

    trained, truth, prediction, scored = _scored(arguments)
    return _drawn(class_roc_chart(class_rocs(trained, truth, prediction, arguments.positive), scored))


def _errors(arguments: argparse.Namespace) -> "Axes":
    from nearwood.analysis.amount_metrics import ErrorSample
    from nearwood.render.charts import predicted_chart, residuals_chart

    _, truth, prediction, scored = _scored(arguments)
    sample = ErrorSample.of(truth, prediction.values)
    return _drawn(predicted_chart(sample, scored) if arguments.plot == "predicted" else residuals_chart(sample, scored))


def _scored(arguments: argparse.Namespace) -> tuple["Target", "Target", "Prediction", str]:
    """The model's target, the truth and the prediction for held-out rows, and a caption that describes those rows."""
    from nearwood.table.holdout import out_of_fold

    saved, threads = _saved_model(arguments), arguments.threads
    if arguments.data is not None and options.relations_of(arguments).given:
        raise InputError(
            "TEST and related rows are two ways to hold rows out; drop one, or use `nearwood report --test`"
        )
    if saved is not None or arguments.data is not None:
        model, test = _model_and_rows(arguments, saved)
        with naming_rows(test):
            prediction = model.predict(test.table, threads, detailed=True)
        return model.target, test.examples.target, prediction, counted(len(test.table), "test row")
    examples = read_examples(arguments, arguments.source).require_hold_out("cross-validation")
    kind, settings = chosen_model(arguments, examples.target)
    rows, prediction = out_of_fold(
        examples.splits(), lambda own, out: kind.model.fit(own, **settings).predict(out, threads, True)
    )
    caption = f"{counted(len(rows), 'row')} scored by {examples.hold_out_method}"
    return examples.target, examples.target[rows], prediction, caption


def _surface(arguments: argparse.Namespace) -> "Axes":
    from nearwood.analysis.surface import model_surface
    from nearwood.render.plots.surface_plot import draw_surface

    saved, training = _saved_model(arguments), None
    if saved is None:
        training = read_training(arguments, arguments.source)
        training = replace(training, table=training.table.select(_columns(arguments.columns, training.table.schema)))
    model, rows = _model_and_rows(arguments, saved, training)
    surface = model_surface(model, rows.table, _columns(arguments.columns, model.schema), arguments.threads)
    return draw_surface(surface, model.target, rows.examples, model.title, model.kept_examples())


def _tree(arguments: argparse.Namespace) -> "Axes":
    from nearwood.render.plots.tree_diagram import draw_tree

    if (model := _saved_model(arguments)) is None:
        if arguments.model not in (None, TREE.name):
            raise InputError(f"--model {arguments.model} has no tree to draw; drop that option")
        arguments.model = TREE.name
        model = fit_dataset(arguments, read_training(arguments, arguments.source))
    return draw_tree(require_tree(model, arguments.source), arguments.depth)


def _saved_model(arguments: argparse.Namespace) -> "Model | None":
    """The model in the first file, or None if that file is a table."""
    from nearwood.io.container import is_model_file
    from nearwood.model_file import load_model

    if not is_model_file(arguments.source):
        return None
    flags = {name: setting.flag for name, setting in SETTINGS.items()} | {"model": "--model"}
    flags |= {name: f"--{name}" for name in ("ignore", "numeric", "categorical", "ordered", "task", "weight")}
    given = [flag for name, flag in flags.items() if getattr(arguments, name) not in (None, [])]
    if given := given + [f"--{name.replace('_', '-')}" for name in options.relations_of(arguments).given]:
        raise InputError(f"{arguments.source} is already fitted, so {given[0]} cannot change it; drop that option")
    return load_model(arguments.source).model


def _model_and_rows(
    arguments: argparse.Namespace, saved: "Model | None", training: "Dataset | None" = None
) -> tuple["Model", "Dataset"]:
    """The model, and the labelled rows of the second file or else of training."""
    if saved is not None:
        if arguments.data is None:
            raise InputError(f"{arguments.source} is a saved model; name a file of labelled rows after it")
        return saved, read_labelled(arguments, arguments.data, saved.schema, saved.target)
    rows = training = training or read_training(arguments, arguments.source)
    if arguments.data is not None:
        rows = read_labelled(arguments, arguments.data, training.table.schema, training.examples.target)
    return fit_dataset(arguments, training), rows


def _columns(given: Sequence[str] | None, schema: "Schema") -> list[str]:
    from nearwood.analysis.surface import surface_columns

    if given is None:
        if len(schema.names) > 2:
            raise InputError(f"choose two columns with --columns X,Y out of {listed(schema.names)}")
        return surface_columns(schema, None)
    names = [[text] if text in schema.by_name else [part.strip() for part in text.split(",")] for text in given]
    return surface_columns(schema, [name for parts in names for name in parts])
