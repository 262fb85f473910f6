"""`python -m benchmarks [SUITE ...] [--only PATTERN]`: run suites, and write their results into the docs."""

import argparse
import compileall
import os
import platform
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Result

DOCS = Path(__file__).parent.parent / "docs"

# Each suite is a function that yields results or returns Markdown, and fills the section of its name in a page.
SUITES = {
    "neighbors": ("neighbors", "main_results", "performance.md"),
    "shapes": ("neighbors", "awkward_results", "performance.md"),
    "avx2": ("neighbors", "avx2_results", "performance.md"),
    "trees": ("trees", "results", "performance.md"),
    "condensing": ("trees", "markdown", "performance.md"),
    "auto": ("auto", "results", "performance.md"),
    "course": ("course", "results", "performance.md"),
    "commands": ("commands", "results", "performance.md"),
    "reading": ("reading", "results", "performance.md"),
    "describe": ("describe", "results", "performance.md"),
    "report": ("report", "results", "performance.md"),
    "footprint": ("footprint", "markdown", "performance.md"),
    "accuracy": ("accuracy", "markdown", "auto.md"),
    "intervals": ("intervals", "markdown", "report.md"),
    "rows": ("rows", "results", "performance.md"),
    "cleaning": ("rows", "markdown", "cleaning.md"),
    "cluster": ("cluster", "markdown", "cluster.md"),
}
AVX2_ONLY = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"from {', '.join(SUITES)}; all by default")
    parser.add_argument("--only", default="", metavar="PATTERN", help="run just the jobs whose names match")
    arguments = parser.parse_args()
    for folder in (DOCS.parent / "src", sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)  # as pip leaves them; without bytecode every start is slower
    if len(arguments.suites) == 1:
        run_suite(arguments.suites[0], arguments.only)
        return
    for suite in arguments.suites or SUITES:  # a process each, so that no peer's threads or memory linger
        subprocess.run([sys.executable, "-m", "benchmarks", suite, "--only", arguments.only], check=True)


def run_suite(suite: str, only: str) -> None:
    module, name, page = SUITES[suite]
    if suite == "avx2":
        if platform.machine() != "x86_64":
            return
        os.environ.update(AVX2_ONLY)
    function, results = getattr(import_module(f"benchmarks.{module}"), name), []
    if name == "markdown":
        print(section := function())
    else:
        section = "\n".join(table_lines(function(lambda job: bool(re.search(only, job))), results))
    marked = re.compile(rf"(<!-- bench:{suite} -->\n).*?(<!-- /bench -->)", re.DOTALL)
    text = (DOCS / page).read_text()
    if (found := marked.search(text)) is None:
        sys.exit(f"{page} has no place for the suite {suite}")
    if only and results:  # the other jobs keep their rows
        fresh = {row.split("|")[1]: row for row in section.splitlines()[2:]}
        section = "\n".join(fresh.get(row.split("|")[1], row) for row in found[0].splitlines()[1:-1])
    if results or name == "markdown":
        (DOCS / page).write_text(text.replace(found[0], f"{found[1]}{section}\n{found[2]}"))
    if suite == "neighbors" and not only:
        draw([each for each in results if each.peer != "KNNClassifier"], DOCS / "performance.svg")


def table_lines(results: Iterator[Result], seen: list[Result]) -> Iterator[str]:
    yield "| job | nearwood | fastest peer | its time | ratio | goal |\n| --- | ---: | --- | ---: | ---: | ---: |"
    for result in results:
        seen.append(result)
        goal = f"{result.target:g}x" + ("" if result.ratio >= result.target else ", **missed**")
        cells = [
            result.job,
            duration(result.seconds),
            result.peer,
            duration(result.peer_seconds),
            f"{result.ratio:.{1 + (result.ratio < 1) + (result.ratio < 0.1)}f}x",
        ]
        print(line := f"| {' | '.join(cells)} | {goal} |", flush=True)
        yield line


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def draw(results: list[Result], path: Path) -> None:
    from nearwood.render.palette import colour
    from nearwood.render.plots.figure_files import save_plot
    from nearwood.render.plots.style import new_axes, style_axes

    axes = new_axes((8, 0.34 * len(results) + 1))
    axes.barh(
        [result.job for result in results],
        [result.ratio - 1 for result in results],
        left=1,
        height=0.65,
        color=colour(0),
    )
    for at, result in enumerate(results):
        label = f"{result.ratio:.1f}x {result.peer}"
        axes.annotate(label, (max(1, result.ratio), at), (4, 0), textcoords="offset points", va="center", fontsize=8)
    ratios = [result.ratio for result in results]
    axes.set(xscale="log", xlim=(min(1, 0.8 * min(ratios)), 20 * max(ratios)))
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.invert_yaxis()
    save_plot(style_axes(axes, "Times as fast as the fastest peer", "", grid=False), path)


main()
