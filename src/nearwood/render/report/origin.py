"""Where a report's rows came from, and how its reader would fit a model to them."""

import re
import shlex
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from nearwood.analysis.relations import Relations
from nearwood.analysis.trials import Contender
from nearwood.registry import KINDS, SETTINGS
from nearwood.table.decisions import DecisionOptions
from nearwood.table.options import DEFAULTS, ReadOptions


@dataclass(frozen=True, eq=False)
class Origin:
    target: str
    source: str | None = None  # the file; None for a table in memory
    reading: ReadOptions = DEFAULTS  # the options that make `nearwood fit` read the same columns the same way
    reading_note: str = ""
    test_source: str | None = None
    relations: Relations = field(default_factory=Relations)
    set_aside: Mapping[str, str] = field(default_factory=dict)  # columns, and why
    row_numbers: np.ndarray | None = None  # as the reader counts them; None counts from 0
    fit_arguments: str = ""  # the code that passes a table in memory to `fit`
    settings: Mapping[str, object] = field(default_factory=dict)  # that every estimator needs for that table
    in_shell: bool = False  # whether the reader works on the command line
    decision_options: DecisionOptions = field(default_factory=DecisionOptions)
    given: Relations | None = None  # those that the user stated, if the report looked for more

    def row_number(self, row: int) -> int:
        return row if self.row_numbers is None else int(self.row_numbers[row])

    @property
    def found(self) -> dict[str, str | bool]:
        """The relations that the report found by itself."""
        given = (self.given or self.relations).given
        return {name: value for name, value in self.relations.given.items() if name not in given}

    def command(self, model: Contender) -> str:
        """A line of shell or of Python that fits `model` to all the rows."""
        kind = KINDS[model.name]
        settings = (model.final.settings if model.final else {}) | _without_blanks(self.decision_options._asdict())
        if not self.in_shell or self.source is None:
            return self._python(kind.estimator + ("Classifier" if model.evaluation else "Regressor"), settings)
        looks_like_option = self.source.startswith("-") and self.source != "-"
        words = [f"./{self.source}" if looks_like_option else self.source]
        flags = {name: setting.flag for name, setting in SETTINGS.items()} | {"costs": "--cost"}
        if "costs" in settings:
            settings["costs"] = ",".join(f"{name}={cost:.15g}" for name, cost in settings["costs"].items())
        options = {"target": self.target} | _without_blanks(asdict(self.reading)) | self.relations.given
        for name, values in (options | {"model": model.name} | settings).items():
            flag = flags.get(name, "--" + name.replace("_", "-"))
            for value in values if isinstance(values, tuple) else [values]:
                words += _option_words(flag, value)
        return " ".join(map(_quoted, ["nearwood", "fit", *words, "-o", "model.nw"]))

    def _python(self, estimator: str, settings: dict[str, object]) -> str:
        reading, (group, _, time, _) = self.reading, self.relations
        if group is not None:  # or the table would come without them
            reading = replace(reading, categorical=(*reading.categorical, group))
        if time is not None and time != group:
            reading = replace(reading, numeric=(*reading.numeric, time))
        keywords = [repr(self.source), repr(self.target), *_keywords(_without_blanks(asdict(reading)))]
        arguments = [
            self.fit_arguments or f"*nearwood.read_table({', '.join(keywords)})",
            *_keywords(self.relations.given),
        ]
        return (
            f"nearwood.{estimator}({', '.join(_keywords({**settings, **self.settings}))}).fit({', '.join(arguments)})"
        )


def _without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None and value != ()}


def _keywords(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={value!r}" for name, value in values.items()]


def _option_words(flag: str, value: object) -> list[str]:
    """A value that starts with a dash must be joined to its flag, or it would be read as another."""
    if value is True:
        return [flag]
    text = "tab" if value == "\t" else str(value)
    text = text if text.isprintable() else " ".join(text.split())  # readers take a space for a header's line break
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def _quoted(word: str) -> str:
    """For this platform's shell. cmd.exe and PowerShell share only the double quote."""
    if sys.platform != "win32":
        return shlex.quote(word)
    return (
        word if re.fullmatch(r"[\w./\\:=-]+", word) else '"' + re.sub(r"(\\+)$", r"\1\1", word).replace('"', '""') + '"'
    )
