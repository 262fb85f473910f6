"""Trees and condensing, beside XGBoost, LightGBM, scikit-learn and imbalanced-learn."""

import os
import pickle
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from imblearn.under_sampling import CondensedNearestNeighbour
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification, make_friedman1
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.timing import Result, Wanted, race, seconds_of
from nearwood import CondensedKNNClassifier, TreeClassifier, TreeRegressor

# Name, rows, columns, classes, depth and class weights.
BESIDE_SCIKIT_LEARN = [
    ("400 by 2, full depth", 400, 2, 2, None, None),
    ("400 by 20, full depth", 400, 20, 2, None, None),
    ("10,000 by 20, full depth", 10_000, 20, 2, None, None),
    ("200,000 by 20, full depth", 200_000, 20, 2, None, None),
    ("200,000 by 20, 10 classes, full depth", 200_000, 20, 10, None, None),
    ("200,000 by 20, class weights, depth 12", 200_000, 20, 2, 12, "balanced"),
    ("5,000,000 by 5, depth 12", 5_000_000, 5, 2, 12, None),
]


def table(rows: int, columns: int, classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    informative = max(2, columns // 2)
    return make_classification(
        rows, columns, n_informative=informative, n_redundant=0, n_classes=classes, random_state=0
    )


def results(wanted: Wanted) -> Iterator[Result]:
    TreeClassifier().fit(*table(400, 2)).predict([[0, 0]])
    if wanted("500,000"):
        yield from half_a_million_rows()
    if wanted(job := "tree fit on numbers, 500,000 by 20, depth 12"):
        data, peer = (
            make_friedman1(500_000, 20, noise=1, random_state=0),
            XGBRegressor(n_estimators=1, max_depth=12, tree_method="exact"),
        )
        yield race(job, 3, partial(TreeRegressor(12).fit, *data), {"XGBoost exact": partial(peer.fit, *data)}, 8)
    if wanted(job := "tree fit, 200,000 by 20, 64 leaves, best first"):
        data, peer = table(200_000, 20), DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=64)
        ours = TreeClassifier(max_leaf_nodes=64)
        yield race(job, 10, partial(ours.fit, *data), {"scikit-learn": partial(peer.fit, *data)})
    for name, rows, columns, classes, depth, class_weight in BESIDE_SCIKIT_LEARN:
        if wanted(name):
            data, settings = table(rows, columns, classes), {"max_depth": depth, "class_weight": class_weight}
            ours, theirs = TreeClassifier(**settings), DecisionTreeClassifier(criterion="entropy", **settings)
            yield race(f"tree fit, {name}", 2, partial(ours.fit, *data), {"scikit-learn": partial(theirs.fit, *data)})
    if wanted("condensing") and (course := os.environ.get("NEARWOOD_COURSE_DATA")):
        cities = pickle.loads((Path(course) / "cpsc340" / "citiesBig1.pkl").read_bytes())
        ours = partial(
            CondensedKNNClassifier(metric="euclidean", scale=None, method="one_pass").fit, cities["X"], cities["y"]
        )
        theirs = partial(CondensedNearestNeighbour(random_state=0).fit_resample, cities["X"], cities["y"])
        yield race("condensing citiesBig1 in one pass", 100, ours, {"imbalanced-learn": theirs})


def half_a_million_rows() -> Iterator[Result]:
    X, y = table(500_000, 20)
    ours, theirs = TreeClassifier(12), DecisionTreeClassifier(max_depth=12, criterion="entropy")
    peers = [
        ("XGBoost exact", 3, XGBClassifier(n_estimators=1, max_depth=12, tree_method="exact")),
        ("LightGBM binned", 2, LGBMClassifier(n_estimators=1, max_depth=12, num_leaves=4096, verbose=-1)),
        ("scikit-learn", 2, theirs),
    ]
    for name, target, peer in peers:
        yield race(
            "tree fit, 500,000 by 20, depth 12", target, partial(ours.fit, X, y), {name: partial(peer.fit, X, y)}, 8
        )
    yield race("tree predict, 500,000 rows", 2, partial(ours.predict, X), {"scikit-learn": partial(theirs.predict, X)})


def markdown() -> str:
    """How the time to condense grows with the rows."""
    lines = ["| rows | `one_pass` | `consistent` |", "| ---: | ---: | ---: |"]
    for rows in (125_000, 250_000, 500_000, 1_000_000):
        rng = np.random.default_rng(0)
        X = rng.random((rows, 2))
        y = (X[:, 0] > X[:, 1]) ^ (rng.random(rows) < 0.05)
        models = [
            CondensedKNNClassifier(method=method).fit(X[:9000], y[:9000]) for method in ("one_pass", "consistent")
        ]
        lines.append(f"| {rows:,} | " + " | ".join(f"{seconds_of(partial(m.fit, X, y)):.2f} s" for m in models) + " |")
    return "\n".join(lines)
