"""A finished report, in each of its forms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearwood.analysis.comparison import Comparison
from nearwood.analysis.drift import Drift
from nearwood.analysis.summary import Summary
from nearwood.analysis.trials import Contender
from nearwood.render.report import wording
from nearwood.render.report.notices import Notice, notices
from nearwood.render.report.origin import Origin
from nearwood.render.terminal import printable, screen_width, table, wrapped
from nearwood.runtime.atomic import StrPath, atomic_write
from nearwood.table.scores import ACCURACY, BY_KEY

_WIDEST_PROSE = 100
_PLAIN_MARKS = str.maketrans({"“": '"', "”": '"', "…": "..."})


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """A comparison of models on one table. It prints as their ranking, and shows as the page in a notebook."""

    comparison: Comparison
    summary: Summary
    histograms: Mapping[str, np.ndarray]  # the bars of each numeric column on the page
    origin: Origin
    drift: Sequence[Drift] = ()  # of the test rows

    @property
    def best(self) -> str | None:
        """The winning model's name. None if nothing beats the baseline."""
        return self.comparison.best.name if self.comparison.beats_baseline else None

    @property
    def score(self) -> float:
        """What to expect of the best model on new rows, by the score that ranked them."""
        return self.comparison.expected(self.comparison.score)[0]

    @property
    def accuracy(self) -> float | None:
        """The accuracy to expect of the best model on new rows. None for numbers."""
        return self.comparison.expected(ACCURACY)[0] if self.comparison.has_classes else None

    @property
    def command(self) -> str:
        """The line of shell or Python that fits the best model."""
        return self.origin.command(self.comparison.best)

    @cached_property
    def notices(self) -> list[Notice]:
        return notices(self.comparison, self.summary, self.origin, self.drift)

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
        ranking, decision = comparison.ranking_by(comparison.best), comparison.truth.decision
        return {
            "target": origin.target,
            "task": "classify" if comparison.has_classes else "regress",
            "score": comparison.score.name,
            "headline": wording.verdict(comparison).headline.translate(_PLAIN_MARKS),
            "relations": origin.relations.given,
            "rows": len(comparison.examples),
            "scored_rows": len(comparison.truth),
            "method": " ".join(wording.method(comparison, origin)).translate(_PLAIN_MARKS),
            "best": {
                "name": comparison.best.name,
                "accuracy": self.accuracy,
                "accuracy_interval": list(comparison.expected(ACCURACY)[1]) if comparison.has_classes else None,
                "score": self.score,
                "score_interval": list(comparison.expected(comparison.score)[1]),
                "beats_baseline": comparison.beats_baseline,
                "command": self.command,
            },
            "models": [self._model_dict(model) for model in comparison.ranking],
            "positive": comparison.best.evaluation and comparison.best.evaluation.positive,
            "threshold": decision.threshold,
            "top_tenth": ranking and ranking.top_tenth,
            "thresholds": [each._asdict() for each in ranking.outcomes(decision)] if ranking else [],
            "bands": [band._asdict() for band in comparison.bands],
            "drift": [drift._asdict() for drift in self.drift],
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
        own = model.evaluation or model.errors
        return {
            "name": model.name,
            "score": model.value,
            "score_interval": list(model.interval()),
            **{key: getattr(own, key, None) for key in (*BY_KEY, "r2", "median_percentage_error")},
            "accuracy_interval": model.evaluation and list(model.interval(ACCURACY)),
            "cost": model.evaluation and model.evaluation.cost and model.evaluation.cost.total,
            "settings": model.final.settings if model.final else {},
            "size": size,
            "size_unit": unit,
            "command": self.origin.command(model) if model.final else None,
        }

    def __repr__(self) -> str:
        (headline, sentences), score = wording.verdict(self.comparison), self.comparison.score
        lines = [
            [
                model.name,
                score.text(model.value),
                " to ".join(map(score.text, model.interval())),
                *wording.figures_of(model).values(),
                f"{wording.settings_text(model)}, {wording.size_text(model)}"
                if model.final
                else wording.title_of(model).lower(),
            ]
            for model in self.comparison.ranking
        ]
        width = min(screen_width() or _WIDEST_PROSE, _WIDEST_PROSE)
        parts = [
            wrapped(printable(" ".join([f"{headline}.", *sentences])).translate(_PLAIN_MARKS), width),
            table(
                ["model", score.title, "95% interval", *wording.figures_of(self.comparison.best), ""],
                lines,
                screen_width(),
            ),
            "\n".join(f"Look: {printable(notice.title)}." for notice in self.notices).translate(_PLAIN_MARKS),
            f"To fit it: {printable(self.command)}" if self.best else "",
        ]
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        from html import escape

        # A frame keeps the page's style from spilling into the notebook's.
        style = "width:100%;height:48em;border:0"
        return f'<iframe title="nearwood report" sandbox style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'
