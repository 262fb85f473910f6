"""Print the training and held-out score of every k, or of every depth or size of a tree."""

import argparse
from typing import TYPE_CHECKING

from nearwood.cli import shared_options as options
from nearwood.cli.inputs import check_inputs, read_examples, read_validation
from nearwood.cli.model_options import chosen_model
from nearwood.cli.outputs import check_output, note, show
from nearwood.runtime.errors import InputError

if TYPE_CHECKING:
    from nearwood.analysis.tuning import Tuning
    from nearwood.table.holdout import Examples

EXAMPLES = """
nearwood tune samples/penguins.csv --target species --model knn
nearwood tune train.csv --target species -k 20 --validation val.csv
nearwood tune train.csv --target species --model tree --folds 10 --json
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", metavar="TRAIN", help=options.LABELLED_HELP)
    options.add_training_options(parser)
    options.add_text_output_options(parser)
    options.add_threads_option(parser)
    options.add_cluster_option(parser)
    options.add_tuning_options(parser)
    options.add_relation_options(parser)
    options.add_reading_options(parser, second_file=True)


def run(arguments: argparse.Namespace) -> None:
    chosen_model(arguments)
    check_held_out_rows(arguments)
    check_inputs(arguments.train, arguments.validation)
    check_output(arguments.output, [arguments.train, arguments.validation])
    from nearwood.render.scores_text import tuning_text

    if arguments.cluster is not None:
        from nearwood.cli.on_cluster import training_on_cluster

        with training_on_cluster(arguments) as examples:
            if len(sample := examples.to_hold_out()) < len(examples):
                note(f"Tuning on a sample of {len(sample):,} of the {len(examples):,} rows.")
            tuning = tuning_of(arguments, sample)
    else:
        tuning = tuning_of(arguments, read_examples(arguments, arguments.train))
    show(arguments, tuning, tuning_text)


def tuning_of(arguments: argparse.Namespace, examples: "Examples") -> "Tuning":
    """Tune the model as the options of `add_tuning_options` ask."""
    from nearwood.analysis.tuning import tune_model

    kind, settings = chosen_model(arguments, examples.blank_target)
    largest, validation = settings.get(kind.tuned(settings).name), read_validation(arguments, examples)
    largest = None if largest == "auto" else largest
    tuning = tune_model(
        kind, examples, settings, largest=largest, validation=validation, folds=arguments.folds, score=arguments.score
    )
    if arguments.score == "auc":
        note("AUC is no sum over rows, so log loss stands in for it here.")
    return tuning


def check_held_out_rows(arguments: argparse.Namespace) -> None:
    if arguments.validation is not None and arguments.folds is not None:
        raise InputError("--validation and --folds are two ways to hold rows out; drop one of them")
    if arguments.validation is None and getattr(arguments, "test_sheet", None) is not None:
        raise InputError("--test-sheet names a sheet of the --validation file; give that too")
