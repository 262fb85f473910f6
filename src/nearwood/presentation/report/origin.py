"""Where a report's rows came from, and how its reader would fit a model to them."""

import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from nearwood.analysis.comparison.trials import Contender

_FLAGS = {"n_neighbors": "-k", "max_depth": "--max-depth"}
_ESTIMATORS = {
    "auto": "AutoKNNClassifier",
    "knn": "KNNClassifier",
    "condensed": "CondensedKNNClassifier",
    "tree": "TreeClassifier",
}


@dataclass(frozen=True, eq=False)
class Origin:
    target: str
    source: str | None = None  # the file; None for a table in memory
    reading_words: Sequence[str] = ()  # the options that make `nearwood fit` read the same columns the same way
    reading_note: str = ""
    test_source: str | None = None
    group: str | None = None
    time: str | None = None
    set_aside: Mapping[str, str] = field(default_factory=dict)  # columns, and why
    row_numbers: np.ndarray | None = None  # as the reader counts them; None counts from 0
    fit_arguments: str | None = None  # where the reader works in Python
    settings: Mapping[str, object] = field(default_factory=dict)  # that every estimator needs there

    def row_number(self, row: int) -> int:
        return row if self.row_numbers is None else int(self.row_numbers[row])

    def command(self, model: Contender) -> str:
        """A line of shell or of Python that fits `model` to all the rows."""
        settings = model.final.settings if model.final else {}
        if self.fit_arguments is not None or self.source is None:
            parameters = ", ".join(f"{name}={value!r}" for name, value in {**settings, **self.settings}.items())
            return f"nearwood.{_ESTIMATORS[model.name]}({parameters}).fit({self.fit_arguments})"
        source = f"./{self.source}" if self.source.startswith("-") and self.source != "-" else self.source
        words = [source, *option_words("--target", self.target), *self.reading_words, "--model", model.name]
        words += [word for name, value in settings.items() for word in (_FLAGS[name], str(value))]
        return " ".join(map(_quoted, ["nearwood", "fit", *words, "-o", "model.nw"]))


def option_words(flag: str, name: str) -> list[str]:
    """A column's name that starts with a dash must be joined to its flag, or it would be read as another."""
    name = name if name.isprintable() else " ".join(name.split())  # readers take a space for a header's line break
    return [f"{flag}={name}"] if name.startswith("-") else [flag, name]


def _quoted(word: str) -> str:
    """For this platform's shell. cmd.exe and PowerShell share only the double quote."""
    if sys.platform != "win32":
        return shlex.quote(word)
    return (
        word if re.fullmatch(r"[\w./\\:=-]+", word) else '"' + re.sub(r"(\\+)$", r"\1\1", word).replace('"', '""') + '"'
    )
