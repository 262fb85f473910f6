"""Learning the distance, k and the vote weights, against a grid search over k alone."""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from benchmarks.tables import FLIGHT_NUMBERS, clusters, flights
from benchmarks.timing import Result, race
from nearwood.api.neighbor_estimators import AutoKNNClassifier

GRID = {"n_neighbors": list(range(1, 30, 2))}
SHAPES = ((150, 4), (500, 30), (4_000, 15), (4_000, 100))


def results(wanted: Callable[[str], bool]) -> Iterator[Result]:
    for rows, columns in SHAPES:
        if wanted(job := f"auto: fit {rows:,} by {columns}"):
            yield _against_grid(job, *clusters(rows, columns, classes=3))
    if wanted(job := "auto: fit 20,000 flights"):
        table = flights().dropna().head(20_000)
        yield _against_grid(job, table[FLIGHT_NUMBERS].to_numpy(float), (table["late"] == "yes").to_numpy())
    if wanted(job := "auto: fit 1,000,000 by 16 (the peer fits 10,000)"):
        yield _against_grid(job, *clusters(1_000_000, 16), peer_rows=10_000)


def _against_grid(job: str, numbers: np.ndarray, labels: np.ndarray, peer_rows: int | None = None) -> Result:
    """The peer gets standardised rows for free, and tries 15 values of k in five folds."""
    standardised, peer_labels = scale(numbers[:peer_rows]), labels[:peer_rows]
    search = GridSearchCV(KNeighborsClassifier(), GRID)
    peers = {"GridSearchCV": lambda: search.fit(standardised, peer_labels)}
    return race(job, 1.0, lambda: AutoKNNClassifier().fit(numbers, labels), peers)
