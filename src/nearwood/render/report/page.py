"""The report as one HTML page that needs no other file, no script and no network."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import jinja2
import numpy as np

from nearwood.analysis.comparison import Comparison
from nearwood.analysis.trials import BASELINE, LEARNING_SHARES
from nearwood.registry import KINDS, TREE
from nearwood.render import terminal
from nearwood.render.charts import Chart, Series, learning_chart, roc_chart, tuning_chart
from nearwood.render.palette import MUTED, colour
from nearwood.render.report import page_tables, wording
from nearwood.render.report.geometry import drawing, interval_axis
from nearwood.runtime.errors import counted
from nearwood.runtime.version import __version__
from nearwood.tree.export.rules import to_text

_VALUES_ALWAYS_SHOWN = 50


def page(report: Any) -> str:
    """Of a `Report`, which imports this module only when its page is wanted."""
    comparison, tree = report.comparison, report.comparison.fitted(TREE.name)
    depth = page_tables.readable_depth(tree)
    return template().render(
        report=report,
        comparison=comparison,
        origin=report.origin,
        verdict=wording.verdict(comparison),
        curves=list(map(drawing, _curves(comparison))),
        rocs=list(map(drawing, _rocs(comparison))),
        axis=interval_axis(comparison),
        rules=terminal.printable_lines(to_text(tree.cut_at(depth))),
        rules_depth=depth,
        colours={name: colour(kind.colour) for name, kind in KINDS.items()} | {BASELINE: MUTED},
        version=__version__,
    )


def _curves(comparison: Comparison) -> Iterator[Chart]:
    for name in (name for name, kind in KINDS.items() if kind.is_tuned == "always"):
        if (final := comparison.model(name).final) and (tuning := final.tuning):
            yield tuning_chart(tuning, max(_VALUES_ALWAYS_SHOWN, 2 * tuning.best) + 1)
    sizes = np.multiply([*LEARNING_SHARES, 1], np.mean([split.kept.sum() for split in comparison.splits]))
    models = [model for model in comparison.models if model.learning]
    if series := [Series(wording.TITLES[model.name], sizes, model.learning, model=model.name) for model in models]:
        note = "With part of the training rows, at the k and depth chosen for all of them"
        yield learning_chart(series, note)._replace(x_scale="log count")


def _rocs(comparison: Comparison) -> Iterator[Chart]:
    for code in comparison.best.rocs:
        curves = {wording.TITLES[model.name]: model.rocs[code] for model in comparison.models}
        title = f"Finding {wording.quoted(comparison.best.evaluation.classes[code])}"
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
    environment.globals |= {"wording": wording, "tables": page_tables}
    environment.filters |= {
        "percent": terminal.percent,
        "decimal": terminal.decimal,
        "counted": counted,
        "commas": "{:,}".format,
        "short": lambda value: terminal.printable(wording.abridged(value)),
        "duration": _duration,
    }
    return environment.get_template("report.html")


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
