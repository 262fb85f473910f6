"""The commands, and turning a command line into the arguments of one of them."""

import argparse
import re
import sys
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from nearwood.runtime.errors import InputError
from nearwood.runtime.version import __version__

# Each is a module here, with `add_arguments(parser)`, `run(arguments)` and `EXAMPLES`.
COMMANDS = {
    "report": "explore, tune and compare every model, in one page",
    "describe": "summary statistics and plots of a table",
    "classify": "fit a model and predict classes, in one step",
    "regress": "fit a model and predict numbers, in one step",
    "fit": "fit a model and save it",
    "predict": "apply a saved model",
    "evaluate": "score a saved model on labelled rows",
    "explain": "show why a row gets its prediction",
    "tune": "score every k or depth",
    "plot": "draw curves, errors, a decision surface or a tree",
    "export": "write a tree as Python, SQL, text or a table",
    "similar": "list the rows that are most like others",
    "audit": "find doubtful labels, near-duplicates and odd rows",
    "fill": "fill gaps from the nearest rows",
}

EXAMPLES = """
nearwood report samples/penguins.csv --target species -o report.html
nearwood classify train.csv test.csv --target species -o predictions.csv
nearwood regress sold.csv for_sale.csv --target price --interval 0.9
nearwood fit train.xlsx --target species -k auto -o penguins.nw
nearwood explain penguins.nw test.csv --row 3
nearwood classify --help
"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, *args: Any, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        formatter = partial(argparse.RawDescriptionHelpFormatter, max_help_position=30)
        self._needed: list[argparse.Action] = []
        super().__init__(*args, **{**settings, "formatter_class": formatter, "allow_abbrev": False})

    def add_argument(self, *args: Any, **settings: Any) -> argparse.Action:
        action = super().add_argument(*args, **settings)
        if action.required or not action.option_strings:
            self._needed.append(action)
        return action

    def format_help(self) -> str:
        """The usage line shows only the required arguments, since the options are listed just below it."""
        import shutil
        import textwrap

        wrapped = textwrap.TextWrapper(max(shutil.get_terminal_size().columns - 4, 11), break_on_hyphens=False).fill
        self.description = "\n\n".join(map(wrapped, (self.description or "").strip().split("\n\n")))
        needed = sorted(self._needed, key=lambda action: bool(action.option_strings))
        words = [" ".join([*a.option_strings[:1], str(a.metavar)]) if a.required else f"[{a.metavar}]" for a in needed]
        self.usage = " ".join(["%(prog)s", *words, "[options]"]) if words else None
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.removeprefix('argument ')}; see `{self.prog} --help`")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Each subparser refuses unknown arguments itself, so that the message can point to its help and options."""
        arguments, unknown = super().parse_known_args(args, namespace)
        if unknown:
            first = next((word for word in unknown if word.startswith("-") and word != "-"), unknown[0])
            if not first.startswith("-"):
                self.error(f"unexpected argument {first!r} (put quotes around a name with spaces)")
            name, flags = first.partition("=")[0], re.findall(r"(?m)(?:^  |, )(--?[a-z][\w-]*)", self.format_help())
            self.error(f"there is no option {name}{_suggestion(name, flags)}")
        return arguments, unknown


def parse(argv: Sequence[str] | None = None) -> argparse.Namespace | None:
    """The arguments, with their command's `run`. None once help or the version has been printed."""
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or words[0] == "help":
        words = [*words[1:], "--help"]
    if not words[0].startswith("-") and words[0] not in COMMANDS:
        raise InputError(f"there is no command {words[0]!r}{_suggestion(words[0], COMMANDS)}; see `nearwood --help`")
    try:
        return _parser_for(words[0]).parse_args(words)
    except SystemExit:
        return None


def _parser_for(chosen: str) -> argparse.ArgumentParser:
    """Only the chosen command's module is loaded."""
    parser = _Parser(
        prog="nearwood",
        description="Exact nearest-neighbour and decision-tree classification and regression for real tables.",
        epilog=_examples(EXAMPLES),
    )
    parser.add_argument("--version", action="version", version=f"nearwood {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name == chosen:
            module = import_module(f"nearwood.cli.{name}")
            command.description, command.epilog = module.__doc__, _examples(module.EXAMPLES)
            command.set_defaults(run=module.run)
            module.add_arguments(command)
    return parser


def _examples(text: str) -> str:
    return "\n  ".join(["examples:", *text.strip().splitlines()])


def _suggestion(word: str, known: Iterable[str]) -> str:
    from difflib import get_close_matches

    nearest = get_close_matches(word.lower(), list(known), 1, 0.7)
    return f" (did you mean {nearest[0]}?)" if nearest else ""
