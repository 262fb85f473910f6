"""The whole report process, from a CSV file to a page."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import python
from benchmarks.tables import flights
from benchmarks.timing import Result, Wanted, race, seconds_of

SCRIPT = Path(__file__).with_name("report_with_sklearn.py")
MIXED_ROWS = 5000


def results(wanted: Wanted) -> Iterator[Result]:
    with TemporaryDirectory() as folder:
        data, page, picture = (Path(folder, name) for name in ("flights.csv", "report.html", "curves.png"))
        report = python("-m", "nearwood", "report", data, "--target", "late", "-o", page)
        if wanted(job := f"report from CSV, {MIXED_ROWS:,} flights"):
            flights()[:MIXED_ROWS].to_csv(data, index=False)
            yield race(
                job, 5, report, {"scikit-learn and Matplotlib": python(SCRIPT, data, "late", picture)}, budget=10
            )
        if wanted(job := "report from CSV, all 336,776 flights"):
            flights().to_csv(data, index=False)
            yield Result(job, seconds_of(report), "a budget of one minute", 60, 1)
