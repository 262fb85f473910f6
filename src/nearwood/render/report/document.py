"""A finished report, in each of its forms."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearwood.analysis.comparison import Comparison
from nearwood.analysis.summary import Summary
from nearwood.analysis.trials import Contender
from nearwood.render.report import wording
from nearwood.render.report.notices import Notice, notices
from nearwood.render.report.origin import Origin
from nearwood.render.terminal import decimal, percent, printable, screen_width, table, wrapped
from nearwood.runtime.atomic import StrPath, atomic_write

_WIDEST_PROSE = 100
_PLAIN_MARKS = str.maketrans({"“": '"', "”": '"', "…": "..."})


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """It prints as the ranking, and shows as the page in a notebook."""

    comparison: Comparison
    summary: Summary
    histograms: Mapping[str, np.ndarray]  # the bars of each numeric column on the page
    origin: Origin

    @property
    def best(self) -> str | None:
        """The winning model's name. None if nothing beats the baseline."""
        return self.comparison.best.name if self.comparison.beats_baseline else None

    @property
    def accuracy(self) -> float:
        """What to expect of the most accurate model on new rows."""
        return self.comparison.expected_accuracy

    @property
    def command(self) -> str:
        """What fits the most accurate model."""
        return self.origin.command(self.comparison.best)

    @cached_property
    def notices(self) -> list[Notice]:
        return notices(self.comparison, self.summary, self.origin)

    def to_html(self) -> str:
        from nearwood.render.report.page import page

        return page(self)

    def save(self, path: StrPath) -> None:
        """Write the page."""
        html = self.to_html().encode(errors="backslashreplace")
        with atomic_write(path) as file:
            file.write(html)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, ready for JSON. It holds no timings, so the same input always gives the same."""
        comparison, origin, findings = self.comparison, self.origin, self.comparison.findings
        return {
            "target": origin.target,
            "rows": len(comparison.examples),
            "scored_rows": len(comparison.truth),
            "method": " ".join(wording.method(comparison, origin)).translate(_PLAIN_MARKS),
            "best": {
                "name": comparison.best.name,
                "accuracy": self.accuracy,
                "accuracy_interval": list(comparison.expected_interval),
                "beats_baseline": comparison.beats_baseline,
                "command": self.command,
            },
            "models": [self._model_dict(model) for model in comparison.ranking],
            "importances": {name: dict(shares) for name, shares in comparison.importances.items()},
            "findings": [
                {"kind": kind, "title": title.translate(_PLAIN_MARKS), "text": text.translate(_PLAIN_MARKS)}
                for kind, title, text in self.notices
            ],
            "set_aside": dict(origin.set_aside),
            "giveaways": [giveaway._asdict() for giveaway in findings.giveaways],
            "suspects": [row._replace(row=origin.row_number(row.row))._asdict() for row in findings.suspects],
        }

    def _model_dict(self, model: Contender) -> dict[str, Any]:
        size, unit = wording.size_of(model)
        return {
            "name": model.name,
            "accuracy": model.accuracy,
            "accuracy_interval": list(model.interval),
            "balanced_accuracy": model.evaluation.balanced_accuracy,
            "auc": model.evaluation.auc,
            "settings": model.final.settings if model.final else {},
            "size": size,
            "size_unit": unit,
            "command": self.origin.command(model) if model.final else None,
        }

    def __repr__(self) -> str:
        headline, sentences = wording.verdict(self.comparison)
        lines = [
            [
                model.name,
                percent(model.accuracy),
                " to ".join(map(percent, model.interval)),
                percent(model.evaluation.balanced_accuracy),
                decimal(model.evaluation.auc),
                f"{wording.settings_text(model)}, {wording.size_text(model)}" if model.final else "most common label",
            ]
            for model in self.comparison.ranking
        ]
        width = min(screen_width() or _WIDEST_PROSE, _WIDEST_PROSE)
        parts = [
            wrapped(printable(" ".join([f"{headline}.", *sentences])).translate(_PLAIN_MARKS), width),
            table(["model", "accuracy", "95% interval", "balanced", "AUC", ""], lines),
            "\n".join(f"Look: {printable(notice.title)}." for notice in self.notices).translate(_PLAIN_MARKS),
            f"To fit it: {printable(self.command)}" if self.best else "",
        ]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        from html import escape

        # A frame keeps the page's style from spilling into the notebook's.
        style = "width:100%;height:48em;border:0"
        return f'<iframe title="nearwood report" sandbox style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'
