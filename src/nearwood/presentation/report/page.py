"""The report as one HTML page that needs no other file, no script and no network."""

from functools import cache
from typing import TYPE_CHECKING

import jinja2

from nearwood.analysis.comparison.trials import BASELINE
from nearwood.models.tree.export.text import to_text
from nearwood.presentation import terminal
from nearwood.presentation.plots.palette import MUTED, colour
from nearwood.presentation.report import charts, exhibits, wording
from nearwood.runtime.version import __version__

if TYPE_CHECKING:
    from nearwood.presentation.report.document import Report

_COLOURS = {"auto": colour(0), "knn": colour(1), "tree": colour(2), "condensed": colour(3), BASELINE: MUTED}


def page(report: "Report") -> str:
    comparison = report.comparison
    tunings = [final.tuning for name in ("knn", "tree") if (final := comparison.model(name).final) and final.tuning]
    tree = comparison.fitted("tree")
    depth = exhibits.readable_depth(tree)
    return template().render(
        report=report,
        comparison=comparison,
        origin=report.origin,
        verdict=wording.verdict(comparison),
        curves=list(filter(None, [*map(charts.tuning_chart, tunings), charts.learning_chart(comparison)])),
        rocs=charts.roc_charts(comparison),
        axis=charts.interval_axis(comparison),
        rules=terminal.printable_lines(to_text(tree.cut_at(depth))),
        rules_depth=depth,
        colours=_COLOURS,
        version=__version__,
    )


@cache
def template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"wording": wording, "exhibits": exhibits}
    environment.filters |= {
        "percent": terminal.percent,
        "decimal": terminal.decimal,
        "counted": terminal.counted,
        "commas": "{:,}".format,
        "short": lambda value: terminal.printable(wording.shortened(value)),
        "duration": _duration,
    }
    return environment.get_template("report.html")


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms" if seconds >= 0.001 else "<1 ms"
