"""The four programs. Standard output gets the assignment's format and nothing else, and only once all has gone well."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import NoReturn

from nearwood.course import assignment
from nearwood.course.example_files import read_examples
from nearwood.render.plots.figure_files import plot_format
from nearwood.runtime.atomic import refuse_overwriting
from nearwood.runtime.errors import InputError, RowError, listed
from nearwood.runtime.exits import run_command
from nearwood.table.holdout import Examples
from nearwood.table.labels import classes_of

Lines = Iterable[Iterable[object]]
Program = Callable[[argparse.Namespace, list[Examples]], Lines]


class _CourseParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; {' '.join(self.format_usage().split())}")


def _figures() -> ModuleType:
    if not find_spec("matplotlib"):
        raise InputError("--plot needs Matplotlib, which is not installed")
    return import_module("nearwood.course.figures")


def _command(*files: str, k: str = "K", plots: bool = True) -> Callable[[Program], Callable[[], int]]:
    """Make a program of a function from its arguments and files to its lines of output."""

    def decorate(program: Program) -> Callable[[], int]:
        def run() -> None:
            parser = _CourseParser(prog=program.__name__, description=program.__doc__)
            parser.add_argument("k", metavar=k, type=int, help="the number of neighbours")
            for name in files:
                parser.add_argument(name, metavar=name.upper(), help=f"the {name} set, in the course's JSON format")
            if plots:
                parser.add_argument("--plot", metavar="FILE", help="also draw the curve, as PDF, PNG or SVG")
            arguments = parser.parse_args()
            paths = [getattr(arguments, name) for name in files]
            if plots and arguments.plot:
                plot_format(arguments.plot)
                refuse_overwriting(arguments.plot, paths)
            examples = read_examples(*paths)
            rows = len(examples[0].table)
            if not 1 <= arguments.k <= rows:
                raise InputError(f"k is {arguments.k}, but must be from 1 to {rows}, the number of rows in {paths[0]}")
            try:
                lines = program(arguments, examples)
            except RowError as error:
                raise InputError(f"{' or '.join(paths[1:])}: {RowError(error.row + 1, error.args[1])}") from None
            sys.stdout.write("".join(",".join(map(str, line)) + "\n" for line in lines))

        return lambda: run_command(program.__name__, run)

    return decorate


@_command("training", "test", plots=False)
def knn_classifier(arguments: argparse.Namespace, examples: list[Examples]) -> Lines:
    """Print each test row's votes per class and its predicted class."""
    train, test = examples
    votes = assignment.vote_counts(train, test, arguments.k)
    spellings = [label if isinstance(label, str) else json.dumps(label) for label in classes_of(train.target)]
    return [[*counts, spellings[winner]] for counts, winner in zip(votes.tolist(), votes.argmax(axis=1), strict=True)]


@_command("training", "validation", "test", k="MAX_K")
def hyperparam_tune(arguments: argparse.Namespace, examples: list[Examples]) -> Lines:
    """Print the validation accuracy of each k, the best k, and its test accuracy after training on both sets."""
    train, validation, test = examples
    tuning = assignment.tuned(train, validation, test, arguments.k)
    if arguments.plot:
        _figures().save_tuning(tuning, arguments.plot)
    return [*enumerate(tuning.validation_accuracies, 1), [tuning.best_k], [tuning.test_accuracy]]


@_command("training", "test")
def learning_curve(arguments: argparse.Namespace, examples: list[Examples]) -> Lines:
    """Print the test accuracy after training on the first 10%, 20%, ... 100% of the training rows."""
    train, test = examples
    sizes, curves = assignment.prefix_sizes(len(train.table)), assignment.prefix_accuracies(train, test, [arguments.k])
    if arguments.plot:
        _figures().save_learning_curves(sizes, curves, arguments.plot)
    if short := [size for size in sizes if size < arguments.k]:
        note = f"the prefixes of {listed(short, 10)} rows are shorter than k = {arguments.k}, so all their rows vote"
        print(f"learning_curve: {note}", file=sys.stderr)
    return zip(sizes, curves[arguments.k], strict=True)


@_command("training", "test")
def roc_curve(arguments: argparse.Namespace, examples: list[Examples]) -> Lines:
    """Print the false and true positive rates along the ROC curve. The first class is the positive one."""
    train, test = examples
    classes = classes_of(train.target).tolist()
    if len(classes) != 2:
        raise InputError(f"{arguments.training}: a ROC curve needs two classes, but its label has {listed(classes)}")
    if not (counts := test.target_sums()).all():
        raise InputError(
            f"{arguments.test}: a ROC curve needs both classes, but no row is {classes[counts.argmin()]!r}"
        )
    is_positive, confidence = test.target.values == 0, assignment.confidences(train, test, arguments.k)
    if arguments.plot:
        _figures().save_roc_curves(is_positive, {arguments.k: confidence}, classes[0], arguments.plot)
    return assignment.lecture_roc(is_positive, confidence)
