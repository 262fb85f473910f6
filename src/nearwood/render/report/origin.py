"""Where a report's rows came from, and how its reader would fit a model to them."""

import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field

import numpy as np

from nearwood.analysis.trials import Contender
from nearwood.registry import KINDS
from nearwood.table.options import DEFAULTS, ReadOptions


@dataclass(frozen=True, eq=False)
class Origin:
    target: str
    source: str | None = None  # the file; None for a table in memory
    reading: ReadOptions = DEFAULTS  # the options that make `nearwood fit` read the same columns the same way
    reading_note: str = ""
    test_source: str | None = None
    group: str | None = None
    time: str | None = None
    set_aside: Mapping[str, str] = field(default_factory=dict)  # columns, and why
    row_numbers: np.ndarray | None = None  # as the reader counts them; None counts from 0
    fit_arguments: str = ""  # of a table in memory
    settings: Mapping[str, object] = field(default_factory=dict)  # that every estimator needs for it
    in_shell: bool = False  # whether the reader works on the command line

    def row_number(self, row: int) -> int:
        return row if self.row_numbers is None else int(self.row_numbers[row])

    def command(self, model: Contender) -> str:
        """A line of shell or of Python that fits `model` to all the rows."""
        settings, kind = model.final.settings if model.final else {}, KINDS[model.name]
        given = {name: value for name, value in asdict(self.reading).items() if value not in (None, ())}
        if not self.in_shell or self.source is None:
            keywords = "".join(f", {name}={value!r}" for name, value in given.items())
            arguments = self.fit_arguments or f"*nearwood.read_table({self.source!r}, {self.target!r}{keywords})"
            parameters = ", ".join(f"{name}={value!r}" for name, value in {**settings, **self.settings}.items())
            return f"nearwood.{kind.estimator}Classifier({parameters}).fit({arguments})"
        source = f"./{self.source}" if self.source.startswith("-") and self.source != "-" else self.source
        words = [source, *_option_words("target", self.target)]
        for name, values in given.items():
            words += [
                word
                for value in (values if isinstance(values, tuple) else [values])
                for word in _option_words(name, value)
            ]
        words += ["--model", model.name]
        words += [word for value in settings.values() for word in (kind.parameter.flag, str(value))]
        return " ".join(map(_quoted, ["nearwood", "fit", *words, "-o", "model.nw"]))


def _option_words(option: str, value: object) -> list[str]:
    """A value that starts with a dash must be joined to its flag, or it would be read as another."""
    flag, text = "--" + option.replace("_", "-"), "tab" if value == "\t" else str(value)
    text = text if text.isprintable() else " ".join(text.split())  # readers take a space for a header's line break
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def _quoted(word: str) -> str:
    """For this platform's shell. cmd.exe and PowerShell share only the double quote."""
    if sys.platform != "win32":
        return shlex.quote(word)
    return (
        word if re.fullmatch(r"[\w./\\:=-]+", word) else '"' + re.sub(r"(\\+)$", r"\1\1", word).replace('"', '""') + '"'
    )
