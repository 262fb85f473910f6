"""The learned model's fit plus predict against CatBoost's, and its reasons against its own predictions."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import nearwood
from benchmarks.accuracy import auto_answers
from benchmarks.accuracy_tables import real_tables
from benchmarks.catboost_peer import catboost_answers, for_catboost
from benchmarks.tables import clusters
from benchmarks.timing import Result, Wanted, race


def results(wanted: Wanted) -> Iterator[Result]:
    for table in real_tables():
        if len(table.target) == 15_000 and not table.is_series and wanted(job := f"auto: {table.name}, {table.task}"):
            yield _against_catboost(job, table.features, table.target, 10_000)
    for rows, columns in ((500, 30), (4_000, 100), (100_000, 16)):
        if wanted(job := f"auto: {rows:,} by {columns}, classes"):
            numbers, labels = clusters(rows + 5000, columns, classes=2)
            yield _against_catboost(job, pd.DataFrame(numbers), labels, rows)
    numbers, labels = clusters(20_000, 30)
    frame = pd.DataFrame(numbers).add_prefix("x")
    for model in (nearwood.AutoKNNClassifier(), nearwood.KNNClassifier(), nearwood.TreeClassifier(12)):
        if wanted(job := f"reasons: {type(model).__name__}, 10,000 by 30"):
            yield _against_predicting(job, model.fit(frame[:10_000], labels[:10_000]), frame[10_000:])


def _against_catboost(job: str, frame: pd.DataFrame, target: np.ndarray, rows: int) -> Result:
    declared, known = for_catboost(frame), target[:rows]
    peers = {"CatBoost": lambda: catboost_answers(declared[:rows], known, declared[rows:])}
    goal = 1.5 if target.dtype.kind == "f" else 4.0
    return race(job, goal, lambda: auto_answers(frame[:rows], known, frame[rows:]), peers)


def _against_predicting(job: str, model: nearwood.KNNClassifier, rows: pd.DataFrame) -> Result:
    return race(job, 0.05, lambda: nearwood.reasons(model, rows), {"predict_proba": lambda: model.predict_proba(rows)})
