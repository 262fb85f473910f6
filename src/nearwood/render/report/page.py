"""The report as one HTML page that needs no other file, no script and no network."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import jinja2

from nearwood.analysis.comparison import Comparison
from nearwood.analysis.metrics import commonest_mistakes
from nearwood.analysis.trials import BASELINE
from nearwood.registry import KINDS, TREE
from nearwood.render import terminal
from nearwood.render.charts import (
    Chart,
    Series,
    decision_charts,
    learning_chart,
    predicted_chart,
    roc_chart,
    tuning_chart,
)
from nearwood.render.palette import MUTED, colour
from nearwood.render.report import page_tables, wording
from nearwood.render.report.geometry import drawing, interval_axis
from nearwood.runtime.errors import counted, figure
from nearwood.runtime.version import __version__
from nearwood.table.labels import classes_of, plain_values
from nearwood.tree.export.text import to_text

_VALUES_ALWAYS_SHOWN = 50


def page(report: Any) -> str:
    """The HTML of a `Report`. That class imports this module, and with it Jinja, only when its page is wanted."""
    comparison, tree = report.comparison, report.comparison.fitted(TREE.name)
    ranking, decision = comparison.ranking_by(comparison.best), comparison.truth.decision
    positive = None if decision.positive is None else plain_values(classes_of(tree.target))[decision.positive]
    return template().render(
        report=report,
        comparison=comparison,
        origin=report.origin,
        verdict=wording.verdict(comparison),
        positive=positive,
        outcomes=ranking.outcomes(decision) if ranking else [],
        outcome_charts=list(map(drawing, _decisions(comparison, positive) if ranking else _errors(comparison))),
        curves=list(map(drawing, _curves(comparison))),
        rocs=list(map(drawing, _rocs(comparison))),
        axis=interval_axis(comparison),
        rules=terminal.printable_lines(to_text(tree.cut_to(page_tables.MOST_LEAVES), positive)),
        colours={name: colour(kind.colour) for name, kind in KINDS.items()} | {BASELINE: MUTED},
        version=__version__,
    )


def _decisions(comparison: Comparison, positive: object) -> list[Chart]:
    # A lone neighbour gives no ranking to speak of.
    models = [model for model in comparison.models if model is comparison.best or KINDS[model.name].is_tuned != "never"]
    rankings: Any = {wording.title_of(model): comparison.ranking_by(model) for model in models}
    return decision_charts(
        rankings, [model.name for model in models], wording.quoted(terminal.shortened(str(positive), 20))
    )


def _errors(comparison: Comparison) -> Iterator[Chart]:
    if not comparison.has_classes:
        best, scored = comparison.best, counted(len(comparison.truth), "held-out row")
        yield predicted_chart(comparison.error_sample, scored, wording.title_of(best), best.name)


def _curves(comparison: Comparison) -> Iterator[Chart]:
    sizes, scores = comparison.learning
    if series := [
        Series(wording.title_of(comparison.model(name)), sizes, own, model=name) for name, own in scores.items()
    ]:
        note = "With part of the training rows, at the k and size chosen for all of them"
        yield learning_chart(series, note, comparison.score.row_by_row)._replace(x_scale="log count")
    for model in comparison.models:
        if model.final and (tuning := model.final.tuning) and len(tuning.values) > 1:
            yield tuning_chart(tuning, max(_VALUES_ALWAYS_SHOWN, 2 * tuning.best) + 1)


def _rocs(comparison: Comparison) -> Iterator[Chart]:
    for code in comparison.best.rocs:
        curves = {wording.title_of(model): model.rocs[code] for model in comparison.models}
        title = f"Finding {wording.quoted(classes_of(comparison.truth).tolist()[code])}"
        yield roc_chart(curves, title, models=[model.name for model in comparison.models])


@cache
def template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"wording": wording, "tables": page_tables, "commonest_mistakes": commonest_mistakes}
    environment.filters |= {
        "percent": terminal.percent,
        "decimal": terminal.decimal,
        "counted": counted,
        "figure": figure,
        "capitalised": terminal.capitalised,
        "commas": "{:,}".format,
        "short": lambda value: terminal.printable(wording.abridged(value)),
        "duration": _duration,
    }
    return environment.get_template("report.html")


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
