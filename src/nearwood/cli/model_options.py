"""The options that choose a model and its settings."""

import argparse
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from nearwood.registry import CRITERIA, KINDS, KNN, SPLITS, K, Kind
from nearwood.runtime.errors import InputError, listed


def whole_number(least: int, *words: str) -> Callable[[str], int | str]:
    """An argument type: a number from `least`, or one of `words`."""

    def parsed(text: str) -> int | str:
        if text.lower() in words:
            return text.lower()
        if not (text.isdecimal() and len(text) < 19 and int(text) >= least):
            wanted = " or ".join([f"a whole number of at least {least}", *words])
            raise argparse.ArgumentTypeError(f"expected {wanted}, not {text!r}")
        return int(text)

    return parsed


def _non_negative(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"expected a number of at least 0, not {text!r}")


def _class_weight(text: str) -> str | dict[str, float]:
    if text.lower() == "balanced":
        return "balanced"
    # A class may hold commas and equals signs, as in ">=50K": only a number ends a pair.
    pairs = list(re.finditer(r"(.+?)=\s*([-+.\deE]+)\s*(?:,|$)", text))
    if not pairs or "".join(pair[0] for pair in pairs) != text:
        raise argparse.ArgumentTypeError(f"expected balanced, or pairs such as yes=5,no=1, not {text!r}")
    return {pair[1].strip(): _non_negative(pair[2]) for pair in pairs}


class _Option(NamedTuple):
    flag: str
    values: tuple[str, ...] | Callable[[str], Any]
    help: str
    metavar: str = "NAME"


# Keyed by the parameter's name in a model's `fit`.
OPTIONS = {
    "n_neighbors": _Option("-k", whole_number(1, "auto"), "how many rows vote (default: knn 5, condensed 1)", "N|auto"),
    "metric": _Option("--metric", ("manhattan", "euclidean"), "the distance"),
    "scale": _Option("--scale", ("standard", "range", "none"), "what divides a difference in a number"),
    "weights": _Option("--weights", ("uniform", "distance", "inverse_square", "smooth"), "a vote by its distance"),
    "distance_ties": _Option("--distance-ties", ("share", "first"), "who votes of the rows tied for k-th place"),
    "vote_ties": _Option("--vote-ties", ("first", "nearest"), "the class that wins a tied vote"),
    "class_weight": _Option("--class-weight", _class_weight, "balanced, or pairs such as yes=5,no=1", "WEIGHTS"),
    "method": _Option("--method", ("consistent", "one_pass"), "how rows are chosen"),
    "max_depth": _Option("--max-depth", whole_number(0, "auto"), "the most questions (default: any)", "N|auto"),
    "max_leaf_nodes": _Option("--max-leaves", whole_number(1, "auto"), "the most leaves, grown best first", "N|auto"),
    "criterion": _Option("--criterion", CRITERIA, "what a split lowers (for numbers, always the last)"),
    "splits": _Option("--splits", SPLITS, "what a node asks"),
    "min_samples_leaf": _Option("--min-samples-leaf", whole_number(1), "the fewest rows in a leaf", "N"),
    "ccp_alpha": _Option("--ccp-alpha", _non_negative, "prune: the cost of a leaf (default 0)", "X"),
}


_FOR_CLASSES = ("class_weight", "vote_ties", "method")


def add_model_options(parser: argparse.ArgumentParser, **helps: str) -> None:
    """`helps` replace the help of some options, by their names in OPTIONS."""
    group = parser.add_argument_group(
        "model options", "Without --model, the options imply it: -k means knn, and --max-depth means tree."
    )
    group.add_argument(
        "--model",
        type=_snake_case,
        choices=list(KINDS),
        metavar="NAME",
        help="auto (kNN that learns its distance and k; the default), knn, condensed or tree",
    )
    for name, option in OPTIONS.items():
        text, parsing = helps.get(name, option.help), {"type": option.values}
        if isinstance(option.values, tuple):
            text = f"{text}: {_either([f'{option.values[0]} (default)', *option.values[1:]])}"
            parsing = {"type": _snake_case, "choices": option.values}
        text = f"[{', '.join(_kinds_taking(name))}] {text}"
        group.add_argument(option.flag, dest=name, metavar=option.metavar, help=text, **parsing)  # type: ignore[arg-type]


def chosen_model(arguments: argparse.Namespace, target: Any = None) -> tuple[Kind, dict[str, Any]]:
    """The kind of model, and the settings for its `fit`.

    Given the training `target`, the names in --class-weight are checked and become its classes.
    """
    settings = {name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None}
    kinds, reasons = ([arguments.model], [f"--model {arguments.model}"]) if arguments.model else (list(KINDS), [])
    if target is not None and not hasattr(target, "classes"):
        unfit = [OPTIONS[name].flag for name in settings if name in _FOR_CLASSES]
        if unfit or not (kinds := [name for name in kinds if KINDS[name].takes_numbers]):
            raise InputError(
                f"{(unfit or reasons)[0]} is for classes, and the target {target.name!r} is taken for numbers; drop "
                f"that option, or give --categorical {target.name!r} if these are classes"
            )
    for option, accepting in ((OPTIONS[name], _kinds_taking(name)) for name in settings):
        if not (remaining := [kind for kind in kinds if kind in accepting]):
            raise InputError(
                f"{option.flag} is for --model {_either(accepting)} and does not go with {' and '.join(reasons)}; "
                "drop one of them"
            )
        if remaining != kinds:
            kinds, reasons = remaining, [*reasons, option.flag]
    kind = KNN if K.name in settings and KNN.name in kinds else KINDS[kinds[0]]
    if settings.get(K.name) == "auto" and kind.is_tuned == "never":
        raise InputError(f"-k auto is for --model knn; `nearwood tune --model {kind.name}` shows which k to give here")
    if settings.get("scale") == "none":
        settings["scale"] = None
    if target is not None and isinstance(settings.get("class_weight"), dict):
        settings["class_weight"] = _by_class(settings["class_weight"], target.classes)
    return kind, settings | {"n_jobs": arguments.threads}


def _kinds_taking(setting: str) -> list[str]:
    return [name for name, kind in KINDS.items() if setting in (kind.parameter.name, *kind.settings)]


def _by_class(weights: dict[str, float], classes: Any) -> dict[Any, float]:
    from nearwood.table.labels import class_positions

    codes, known = class_positions(weights, classes).tolist(), classes.tolist()
    if unknown := [name for name, code in zip(weights, codes, strict=True) if code < 0]:
        raise InputError(f"--class-weight names {listed(unknown)}, but the classes are {listed(known)}")
    return {known[code]: weight for code, weight in zip(codes, weights.values(), strict=True)}


def _snake_case(text: str) -> str:
    return text.lower().replace("-", "_")


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
