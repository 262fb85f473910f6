"""The course's commands as whole processes, beside a scikit-learn script. Needs NEARWOOD_COURSE_DATA."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.timing import Result, Wanted, race

SCRIPT = """
import json, sys
import numpy as np
from sklearn.neighbors import KNeighborsClassifier

command, k, *paths = sys.argv[1:]
k, files = int(k), [json.load(open(path)) for path in paths]
*features, (_, classes) = files[0]["metadata"]["features"]
numeric = np.array([kind == "numeric" for _, kind in features for _ in ([0] if kind == "numeric" else kind)])

def arrays(rows):
    columns = list(zip(*rows))
    X = [np.array(cells, float) if kind == "numeric" else 0.5 * (np.array(cells)[:, None] == kind)
         for (_, kind), cells in zip(features, columns)]
    return np.column_stack(X), np.array([classes.index(label) for label in columns[-1]])

def neighbors(X, y, queries, k):
    scale = np.where(numeric & (X.std(axis=0) > 0), X.std(axis=0), 1)
    model = KNeighborsClassifier(k, p=1, algorithm="brute", n_jobs=-1).fit(X / scale, y)
    distances, rows = model.kneighbors(queries / scale)
    return distances, y[rows][..., None] == np.arange(len(classes))

(X, y), *others = [arrays(file["data"]) for file in files]
X_test, y_test = others[-1]
if command == "knn_classifier":
    for votes in neighbors(X, y, X_test, k)[1].sum(axis=1):
        print(*votes, classes[votes.argmax()], sep=",")
elif command == "hyperparam_tune":
    X_val, y_val = others[0]
    scores = (neighbors(X, y, X_val, k)[1].cumsum(axis=1).argmax(axis=2) == y_val[:, None]).mean(axis=0)
    votes = neighbors(np.vstack([X, X_val]), np.append(y, y_val), X_test, scores.argmax() + 1)[1].sum(axis=1)
    print(scores, scores.argmax() + 1, (votes.argmax(axis=1) == y_test).mean())
elif command == "learning_curve":
    for size in np.arange(1, 11) * len(y) // 10:
        print(size, (neighbors(X[:size], y[:size], X_test, k)[1].sum(axis=1).argmax(axis=1) == y_test).mean())
else:
    from sklearn.metrics import roc_curve
    distances, labels = neighbors(X, y, X_test, k)
    weights = 1 / (distances**2 + 1e-5)
    print(roc_curve(y_test == 0, (weights * labels[..., 0]).sum(axis=1) / weights.sum(axis=1)))
"""


def results(wanted: Wanted) -> Iterator[Result]:
    if "NEARWOOD_COURSE_DATA" not in os.environ:
        print("skipped: set NEARWOOD_COURSE_DATA to the folder of the course's files", file=sys.stderr)
        return
    folder = Path(os.environ["NEARWOOD_COURSE_DATA"]) / "cs760" / "datasets"
    commands = {"knn_classifier": "10", "hyperparam_tune": "20", "learning_curve": "10", "roc_curve": "20"}
    run = partial(subprocess.run, check=True, capture_output=True)
    for data, target in (("votes", 4), ("digits", 2)):
        for command, k in commands.items():
            if (command, data) != ("roc_curve", "digits") and wanted(job := f"`{command} {k}` on {data}"):
                parts = ("train", "val", "test") if command == "hyperparam_tune" else ("train", "test")
                arguments = [k, *(folder / f"{data}_{part}.json" for part in parts)]
                ours = partial(run, [Path(__file__).parent.parent / command, *arguments])
                theirs = partial(run, [sys.executable, "-c", SCRIPT, command, *arguments])
                yield race(job, target, ours, {"scikit-learn script": theirs}, budget=5)
