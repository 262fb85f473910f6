"""Saving and loading estimators, in the files that the command line writes and reads."""

from importlib import import_module
from typing import Any

from nearwood.api.estimator import TableEstimator, require_estimator
from nearwood.model_file import load_model, save_model
from nearwood.runtime.atomic import StrPath
from nearwood.table.amounts import Amounts
from nearwood.table.labels import classes_of


def save(estimator: TableEstimator, path: StrPath, *, target: str | None = None) -> None:
    """Write a fitted estimator to one file of arrays and JSON. A neighbour model's file contains its training rows.

    `target` is the column that `nearwood evaluate` looks for. It defaults to the name of the `y` given to `fit`.
    """
    require_estimator(estimator)
    model = estimator._fitted_model()
    loaded_model, file_rows = getattr(estimator, "_loaded", (None, None))
    class_weight = estimator.get_params().get("class_weight")
    name, rows = None if target is None else str(target), file_rows if loaded_model is model else None
    save_model(model, path, name, rows, class_weight, estimator.n_jobs, estimator._row_names)


def load(path: StrPath, *, mapped: bool = False) -> Any:
    """The fitted estimator in a file from `save` or `nearwood fit`. Loading runs no code from the file.

    Its parameters are those in use: a k or depth that "auto" chose comes back as a number. With `mapped`, a large
    model's rows stay in the file, which processes then share. Nothing may write into that file while it is in use.
    """
    saved = load_model(path, mapped)
    model, role = saved.model, "Regressor" if isinstance(saved.model.target, Amounts) else "Classifier"
    estimator = getattr(import_module("nearwood"), model.kind.estimator + role)()
    # Text and booleans are categories without being named.
    coded = [c.name for c in model.schema.categorical if all(type(level) in (int, float) for level in c.levels)]
    lenient = [column.name for column in model.schema.numeric if column.lenient]
    known = saved.settings | {"class_weight": saved.class_weight}
    known |= {"categorical_features": coded or None, "numeric_features": lenient or None}
    positive, threshold, costs = model.target.decision
    if positive is not None:
        known["positive"] = classes_of(model.target).tolist()[positive]
        if costs is None:
            known["threshold"] = threshold
        else:
            known["costs"] = dict(zip(("missed", "false_alarm"), costs, strict=True))
    estimator.set_params(**{name: known[name] for name in estimator.get_params() if name in known})
    estimator._loaded = model, saved.file_rows
    estimator._row_names = saved.row_names
    return estimator._adopt(model)
