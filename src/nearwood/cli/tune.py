"""Print the training and held-out accuracy of every k, or of every depth of a tree."""

import argparse
from typing import TYPE_CHECKING, Any

from nearwood.cli import options
from nearwood.cli.inputs import check_inputs, labelled, read_labelled, read_training
from nearwood.cli.model_options import chosen_model
from nearwood.cli.outputs import check_output, show
from nearwood.runtime.errors import InputError

if TYPE_CHECKING:
    from nearwood.analysis.tuning import Tuning
    from nearwood.data.dataset import Dataset

EXAMPLES = """
nearwood tune samples/penguins.csv --target species --model knn
nearwood tune train.csv --target species -k 20 --validation val.csv
nearwood tune train.csv --target species --model tree --folds 10 --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", metavar="TRAIN", help=f"labelled rows: {options.TABLE_HELP}")
    options.add_target_option(parser)
    options.add_text_output_options(parser)
    options.add_threads_option(parser)
    options.add_cluster_option(parser)
    options.add_tuning_options(parser)
    options.add_reading_options(parser, second_file=True)


def run(arguments: argparse.Namespace) -> None:
    tuning_request(arguments, chosen_model(arguments)[1])
    check_inputs(arguments.train, arguments.validation)
    check_output(arguments.output, [arguments.train, arguments.validation])
    from nearwood.presentation.terminal_scores import tuning_text

    if arguments.cluster is not None:
        from nearwood.cli.cluster import tune as tune_on_cluster

        tuning = tune_on_cluster(arguments)
    else:
        tuning = tuning_of(arguments, read_training(arguments, arguments.train))
    show(arguments, tuning, tuning_text)


def tuning_of(arguments: argparse.Namespace, dataset: "Dataset") -> "Tuning":
    """What the options of `add_tuning_options` ask for."""
    from nearwood.analysis.tuning import tune_model

    table, labels = labelled(dataset)
    kind, settings = chosen_model(arguments, labels.classes)
    request = tuning_request(arguments, settings)
    if arguments.validation is not None:
        request["validation"] = labelled(read_labelled(arguments, arguments.validation, dataset))
    return tune_model(kind, table, labels, settings, **request)


def tuning_request(arguments: argparse.Namespace, settings: dict[str, Any]) -> dict[str, Any]:
    """The keywords of `tune_model`, all but `validation`."""
    if arguments.validation is not None and arguments.folds is not None:
        raise InputError("--validation and --folds are two ways to hold rows out; drop one of them")
    if arguments.validation is None and getattr(arguments, "test_sheet", None) is not None:
        raise InputError("--test-sheet names a sheet of the --validation file; give that too")
    largest = settings.get("n_neighbors", settings.get("max_depth"))
    return {"largest": None if largest == "auto" else largest, "folds": arguments.folds, "n_jobs": arguments.threads}
