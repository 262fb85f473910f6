"""Similar rows, the audit and filling, beside the `gower` package, cleanlab and scikit-learn."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import gower
import numpy as np
import pandas as pd
import sklearn.impute
from cleanlab.rank import get_label_quality_scores
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict

import nearwood
from benchmarks.tables import flights
from benchmarks.timing import Result, Wanted, race

FLIPPED, REMOVED, FILLED_ROWS = 0.05, 0.1, 5000


def shared_tables() -> Iterator[tuple[str, pd.DataFrame, dict]]:
    if folder := os.environ.get("NEARWOOD_TABLES"):
        for name, about in json.loads(Path(folder, "tables.json").read_text()).items():
            yield name, pd.read_parquet(Path(folder, f"{name}.parquet")), about


def with_flips(frame: pd.DataFrame, target: str) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The features, the labels as codes, and which of them were changed to another class at random."""
    X, (codes, classes), random = frame.drop(columns=target), pd.factorize(frame[target]), np.random.default_rng(0)
    X, is_flipped = (
        X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")),
        random.random(len(X)) < FLIPPED,
    )
    return (
        X.dropna(axis=1, how="all"),
        (codes + is_flipped * random.integers(1, len(classes), len(X))) % len(classes),
        is_flipped,
    )


def cleanlab_scores(X: pd.DataFrame, labels: np.ndarray) -> np.ndarray:
    shares = cross_val_predict(HistGradientBoostingClassifier(random_state=0), X, labels, method="predict_proba")
    return get_label_quality_scores(labels, shares)


def with_holes(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Standardised numbers, and the same with a tenth of the cells removed."""
    X = frame.select_dtypes("number").dropna(axis=1, thresh=len(frame) // 2).dropna().to_numpy(float)
    X = (X - X.mean(axis=0))[:, X.std(axis=0) > 0] / X.std(axis=0)[X.std(axis=0) > 0]
    return X, np.where(np.random.default_rng(0).random(X.shape) < REMOVED, np.nan, X)


def results(wanted: Wanted) -> Iterator[Result]:
    if wanted(job := "similar: 5 for each of 5,000 flights"):
        frame = flights().dropna().head(5000)
        plain = frame.astype(
            dict.fromkeys(frame.select_dtypes(exclude="number"), object)
            | dict.fromkeys(frame.select_dtypes("number"), float)
        )
        peers = {"gower": lambda: np.argpartition(gower.gower_matrix(plain), 5)[:, :6]}
        yield race(job, 10, lambda: nearwood.NearestNeighbors(scale="range").fit(frame).kneighbors(), peers)
    for name, frame, about in shared_tables():
        if about["task"] == "classification" and wanted(job := f"audit: {name}, all three lists"):
            yield _audit(job, *with_flips(frame, about["target"])[:2])
        if name == "california_housing" and wanted(job := f"fill: {name}"):
            yield _fill(job, with_holes(frame)[1])


def _audit(job: str, X: pd.DataFrame, labels: np.ndarray) -> Result:
    return race(job, 1, lambda: nearwood.audit(X, labels), {"cleanlab on boosting": lambda: cleanlab_scores(X, labels)})


def _fill(job: str, holed: np.ndarray) -> Result:
    peers = {"scikit-learn": lambda: sklearn.impute.KNNImputer().fit_transform(holed)}
    return race(job, 10, lambda: nearwood.KNNImputer().fit_transform(holed), peers)


def markdown() -> str:
    lines = [
        "| table | flips found | by cleanlab | listed on clean labels | error of filling |",
        "| --- | ---: | ---: | ---: | ---: |",
    ]
    found, ratios = [], []
    for name, frame, about in shared_tables():
        cells = ["", "", ""]
        if about["task"] == "classification":
            X, labels, is_flipped = with_flips(frame, about["target"])
            rankings = nearwood.audit(X, labels).label_scores, cleanlab_scores(X, labels)
            found.append([is_flipped[np.argsort(scores)[: is_flipped.sum()]].mean() for scores in rankings])
            cells = [
                f"{share:.1%}" for share in (*found[-1], len(nearwood.audit(X, frame[about["target"]]).labels) / len(X))
            ]
        whole, holed = with_holes(frame.sample(min(len(frame), FILLED_ROWS), random_state=0))
        ours, theirs = (
            np.linalg.norm(each().fit_transform(holed) - whole)
            for each in (nearwood.KNNImputer, sklearn.impute.KNNImputer)
        )
        ratios.append(ours / theirs)
        lines.append(f"| {name} | {' | '.join(cells)} | {ratios[-1]:.2f} |")
    if found:
        lines.append("| **mean** | {:.1%} | {:.1%} | | {:.2f} |".format(*np.mean(found, axis=0), np.mean(ratios)))
    return "\n".join(lines)
