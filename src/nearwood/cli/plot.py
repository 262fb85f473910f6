"""Draw a tuning, learning or ROC curve, a decision surface or a tree, as PDF, PNG or SVG."""

import argparse
from collections.abc import Callable

from nearwood.cli import options, plot_curves, plot_models
from nearwood.cli.inputs import check_inputs
from nearwood.cli.model_options import whole_number
from nearwood.cli.outputs import check_output, note
from nearwood.presentation.plots.files import plot_format, save_plot

EXAMPLES = """
nearwood plot tune samples/penguins.csv --target species --model tree -o depth.png
nearwood plot learning train.csv --target species -k 1,5,20 -o learning.pdf
nearwood plot roc penguins.nw test.csv -o roc.svg
nearwood plot surface train.csv --target species --columns length,mass -k 5 -o surface.png
nearwood plot tree tree.nw -o tree.pdf
nearwood plot roc --help
"""

_TRAIN = f"labelled rows: {options.TABLE_HELP}"
_EITHER = f"{options.MODEL_HELP}, or labelled rows to fit one to"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    plots = parser.add_subparsers(title="plots", dest="plot", metavar="PLOT", required=True)

    def add_plot(name: str, draw: Callable, summary: str, source: str, source_help: str) -> argparse.ArgumentParser:
        plot = plots.add_parser(name, help=summary, description=f"Draw {summary}.", conflict_handler="resolve")
        plot.set_defaults(draw=draw, data=None, validation=None)
        plot.add_argument("source", metavar=source, help=source_help)
        plot.add_argument("-o", "--output", metavar="FILE", required=True, help="a .pdf, .png or .svg file")
        options.add_target_option(plot)
        options.add_threads_option(plot)
        return plot

    tune = add_plot("tune", plot_curves.tune, "training and held-out accuracy by k or depth", "TRAIN", _TRAIN)
    options.add_tuning_options(tune)

    learning = add_plot("learning", plot_curves.learning, "accuracy by the number of training rows", "TRAIN", _TRAIN)
    learning.add_argument("--validation", metavar="FILE", help="score on these rows (default: a fifth of TRAIN)")
    learning.add_argument("--steps", type=whole_number(1), default=10, metavar="N", help="sizes to try (default 10)")
    learning.add_argument("--repeats", type=whole_number(1), default=5, metavar="N", help="draws of each (default 5)")
    options.add_model_options(learning)
    learning.add_argument("-k", dest="ks", type=_ks, action="extend", metavar="N,N,...", help="a curve for each k")

    roc = add_plot("roc", plot_curves.roc, "ROC curves with their AUC", "MODEL|TRAIN", _EITHER)
    roc.add_argument("data", metavar="TEST", nargs="?", help="labelled rows to score (default: five folds of TRAIN)")
    roc.add_argument("--positive", metavar="CLASS", help="draw only this class against the rest")
    options.add_model_options(roc)

    surface = add_plot("surface", plot_models.surface, "the predicted class over two columns", "MODEL|TRAIN", _EITHER)
    surface.add_argument("data", metavar="DATA", nargs="?", help="labelled rows to show (default: TRAIN)")
    surface.add_argument("--columns", action="append", metavar="X,Y", help="the two columns; TRAIN is fitted on those")
    options.add_model_options(surface)

    tree = add_plot("tree", plot_models.tree, "a tree's questions and leaves", "MODEL|TRAIN", _EITHER)
    tree.add_argument("--depth", type=whole_number(0), metavar="N", help="how many levels to draw (default 4)")
    options.add_model_options(tree)

    for plot in plots.choices.values():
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
