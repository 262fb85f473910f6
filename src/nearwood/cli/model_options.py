"""The options that choose a model and its settings."""

import argparse
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from nearwood.registry import KINDS, KNN, SETTINGS, K, Kind, Setting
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


def _parsing(setting: Setting) -> dict[str, Any]:
    """The arguments of `add_argument` that read a setting."""
    if isinstance(values := setting.values, tuple):
        choices = [str(value).lower() for value in values]
        text = f"{setting.help}: {_either([f'{choices[0]} (default)', *choices[1:]])}"
        return {"type": _snake_case, "choices": choices, "metavar": "NAME", "help": text}
    if isinstance(values, int):
        words = ["auto"] * setting.takes_auto
        return {"type": whole_number(values, *words), "metavar": "|".join(["N", *words]), "help": setting.help}
    parsed, metavar = (_non_negative, "X") if values is float else (_class_weight, "WEIGHTS")
    return {"type": parsed, "metavar": metavar, "help": setting.help}


def add_setting(group: Any, name: str, text: str | None = None) -> None:
    setting = SETTINGS[name]
    group.add_argument(setting.flag, dest=name, **_parsing(setting._replace(help=text or setting.help)))


def given_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name in SETTINGS if (value := getattr(arguments, name, None)) is not None}
    return {name: None if value == "none" else value for name, value in given.items()}


def add_model_options(parser: argparse.ArgumentParser, **helps: str) -> None:
    """`helps` replace the help of some options, by their names in SETTINGS."""
    default, *others = KINDS
    group = parser.add_argument_group("model options", "Without --model, -k means knn, and --max-depth means tree.")
    group.add_argument(
        "--model",
        type=_snake_case,
        choices=list(KINDS),
        metavar="NAME",
        help=f"{default} (kNN that learns its distance and k; the default), {_either(others)}",
    )
    for name, setting in SETTINGS.items():
        add_setting(group, name, f"[{', '.join(_kinds_taking(name))}] {helps.get(name, setting.help)}")


def chosen_model(arguments: argparse.Namespace, target: Any = None) -> tuple[Kind, dict[str, Any]]:
    """The kind of model, and the settings for its `fit`.

    Given the training `target`, the names in --class-weight are checked and become its classes.
    """
    settings = given_settings(arguments)
    kinds, reasons = ([arguments.model], [f"--model {arguments.model}"]) if arguments.model else (list(KINDS), [])
    if target is not None and not hasattr(target, "classes"):
        unfit = [SETTINGS[name].flag for name in settings if not SETTINGS[name].takes_numbers]
        if unfit or not (kinds := [name for name in kinds if KINDS[name].takes_numbers]):
            raise InputError(
                f"{(unfit or reasons)[0]} is for classes, and the target {target.name!r} is taken for numbers; drop "
                f"that option, or give --categorical {target.name!r} if these are classes"
            )
    for option, accepting in ((SETTINGS[name], _kinds_taking(name)) for name in settings):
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
