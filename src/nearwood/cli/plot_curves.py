"""`nearwood plot tune`, `learning` and `roc`."""

import argparse
from functools import partial
from typing import TYPE_CHECKING

from nearwood.cli.inputs import labelled, naming_rows, read_labelled, read_training
from nearwood.cli.model_options import chosen_model
from nearwood.cli.plot_models import model_and_rows, saved_model
from nearwood.cli.tune import tuning_of
from nearwood.models.catalog import model_class
from nearwood.runtime.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def tune(arguments: argparse.Namespace) -> "Axes":
    tuning = tuning_of(arguments, read_training(arguments, arguments.source))
    from nearwood.presentation.plots.curves import draw_tuning

    return draw_tuning(tuning)


def learning(arguments: argparse.Namespace) -> "Axes":
    ks = arguments.ks
    if ks and "auto" in ks and len(ks) > 1:
        raise InputError("-k takes either auto or numbers, such as 1,5,20")
    arguments.n_neighbors = ks[0] if ks else None
    from nearwood.analysis.learning import learning_curves

    training = read_training(arguments, arguments.source)
    table, labels = labelled(training)
    kind, settings = chosen_model(arguments, labels.classes)
    request = {"steps": arguments.steps, "repeats": arguments.repeats, "n_jobs": arguments.threads}
    if arguments.validation is not None:
        request["validation"] = labelled(read_labelled(arguments, arguments.validation, training))
    curves = learning_curves(kind, table, labels, settings, ks=None if ks == ["auto"] else ks, **request)
    from nearwood.presentation.plots.curves import draw_learning

    return draw_learning(curves)


def roc(arguments: argparse.Namespace) -> "Axes":
    from nearwood.analysis.class_curves import class_rocs, cross_validated_probabilities
    from nearwood.presentation.terminal import counted

    saved = saved_model(arguments)
    if saved is None and arguments.data is None:
        table, labels = labelled(read_training(arguments, arguments.source))
        kind, settings = chosen_model(arguments, labels.classes)
        fit = partial(model_class(kind).fit, n_jobs=arguments.threads, **settings)
        classes, probabilities = labels.classes, cross_validated_probabilities(fit, table, labels, arguments.threads)
        scored = f"{counted(len(table), 'row')} scored by cross-validation"
    else:
        model, test = model_and_rows(arguments, saved)
        table, labels = labelled(test)
        with naming_rows(test):
            classes, probabilities = model.classes, model.predict_with_probabilities(table, arguments.threads)[1]
        scored = counted(len(table), "test row")
    curves = class_rocs(classes, labels, probabilities, arguments.positive)
    from nearwood.presentation.plots.curves import draw_class_rocs

    return draw_class_rocs(curves, scored)
