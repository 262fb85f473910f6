"""Whole processes, from CSV files to a CSV file, beside the equivalent pandas and scikit-learn script."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.tables import FLIGHT_CATEGORIES, clusters, flights
from benchmarks.timing import Result, Run, Wanted, race
from nearwood import AutoKNNClassifier, KNNClassifier, save

SCRIPT = Path(__file__).with_name("classify_with_sklearn.py")
PENGUINS = Path(__file__).parent.parent / "samples" / "penguins.csv"
# The two differ only over tied distances, which nearwood shares out and scikit-learn settles by row order.
LEAST_AGREEMENT = 0.98


def results(wanted: Wanted) -> Iterator[Result]:
    if wanted(job := "nearwood --help"):
        yield race(job, 4, python("-m", "nearwood", "--help"), {"import sklearn": python("-c", "import sklearn")})
    if wanted(job := "classify from CSV, 300 penguins by 44"):
        yield classifying(job, 3, pd.read_csv(PENGUINS).sample(frac=1, random_state=0), "species", 300)
    if wanted(job := "classify from CSV, 300,000 flights by 30,000"):
        yield classifying(job, 10, flights()[:330_000], "late", 300_000)
    if wanted(job := "classify from CSV, 300,000 flights by 30,000, numeric columns"):
        # A k-d tree is at its best here, and most of our time goes to starting up.
        yield classifying(job, 2, flights()[:330_000].drop(columns=FLIGHT_CATEGORIES), "late", 300_000)
    for kind in ("knn", "auto"):
        if wanted(job := f"predict one row, saved {kind} model of 1,500,000 by 20"):
            yield predicting_one_row(job, kind)


def predicting_one_row(job: str, kind: str) -> Result:
    X, y = clusters(1_500_000, 20, classes=2)
    with TemporaryDirectory() as folder:
        large, tiny, row = (Path(folder, name) for name in ("large.nw", "tiny.nw", "row.csv"))
        for path, rows in ((large, len(X)), (tiny, 3000)):  # on fewer rows, auto may keep a plain distance
            save((KNNClassifier if kind == "knn" else AutoKNNClassifier)().fit(X[:rows], y[:rows]), path)
        pd.DataFrame(X[:1] + 0.1).add_prefix("x").to_csv(row, index=False)
        ours, theirs = (python("-m", "nearwood", "predict", path, row) for path in (large, tiny))
        return race(job, 0.5, ours, {"the same with 3,000 rows": theirs}, budget=10)


def classifying(job: str, target_ratio: float, table: pd.DataFrame, target: str, training_rows: int) -> Result:
    with TemporaryDirectory() as folder:
        train, test, ours, theirs = (Path(folder, f"{name}.csv") for name in ("train", "test", "ours", "theirs"))
        table[:training_rows].to_csv(train, index=False)
        table[training_rows:].drop(columns=target).to_csv(test, index=False)
        command = python(
            "-m", "nearwood", "classify", train, test, "--target", target, "--model=knn", "-k10", "-o", ours
        )
        # On flights, scikit-learn's k-d tree beats its brute force, which it would choose for the one-hot columns.
        script = python(SCRIPT, train, test, target, theirs, "kd_tree")
        result = race(job, target_ratio, command, {"pandas and scikit-learn": script}, budget=10)
        agreement = (pd.read_csv(ours) == pd.read_csv(theirs))["prediction"].mean()
    if agreement < LEAST_AGREEMENT:
        raise AssertionError(f"{job}: only {agreement:.1%} of the predictions agree")
    return result


def python(*words: str | Path) -> Run:
    return partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)
