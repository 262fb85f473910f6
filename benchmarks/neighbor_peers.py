"""Other exact searches. Each takes a ready matrix, and returns a function from queries to predicted classes."""

import warnings
from collections.abc import Callable
from functools import partial

import faiss
import numpy as np
import pykdtree.kdtree
import pynanoflann
import scipy.sparse
import scipy.spatial
import sklearn.neighbors
import sklearnex.neighbors

Predict = Callable[[np.ndarray], np.ndarray]
Fit = Callable[[np.ndarray, np.ndarray], Predict]

WIDEST_FOR_TREES = 200

warnings.filterwarnings("ignore", "KD Tree structure is not a good choice")


def peers(rows: np.ndarray, metric: str, k: int, threads: int) -> dict[str, Fit]:
    power = 1 if metric == "manhattan" else 2

    def estimator(module, algorithm, rows, labels):
        return module.KNeighborsClassifier(k, p=power, algorithm=algorithm, n_jobs=threads).fit(rows, labels).predict

    def flat(blas_threshold, rows, labels):
        index = faiss.IndexFlat(rows.shape[1], faiss.METRIC_L1 if power == 1 else faiss.METRIC_L2)
        index.add(rows)

        def predict(queries):
            faiss.cvar.distance_compute_blas_threshold = blas_threshold
            return vote(labels, index.search(queries, k)[1])

        return predict

    def scipy_tree(rows, labels):
        tree = scipy.spatial.cKDTree(rows, balanced_tree=False)
        return lambda queries: vote(labels, tree.query(queries, k, p=power, workers=threads)[1])

    def pykd_tree(rows, labels):
        tree = pykdtree.kdtree.KDTree(rows)
        return lambda queries: vote(labels, tree.query(queries, k)[1])

    def nanoflann_tree(rows, labels):
        tree = pynanoflann.KDTree(n_neighbors=k, metric=f"l{power}")
        tree.fit(rows)
        return lambda queries: vote(labels, tree.kneighbors(queries, n_jobs=threads)[1])

    found: dict[str, Fit] = {"scikit-learn brute": partial(estimator, sklearn.neighbors, "brute")}
    if scipy.sparse.issparse(rows):
        return found
    found["intelex brute"] = partial(estimator, sklearnex.neighbors, "brute")
    if rows.dtype == np.float32:  # the only type that FAISS has
        found["FAISS"] = partial(flat, 2**31 - 1)
        if power == 2:
            found["FAISS BLAS"] = partial(flat, 0)
    if rows.shape[1] <= WIDEST_FOR_TREES:
        found |= {"cKDTree": scipy_tree, "pynanoflann": nanoflann_tree}
        found["scikit-learn k-d tree"] = partial(estimator, sklearn.neighbors, "kd_tree")
        if power == 2 and rows.shape[1] < 128:
            found |= {"pykdtree": pykd_tree, "intelex k-d tree": partial(estimator, sklearnex.neighbors, "kd_tree")}
    return found


def vote(labels: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    count, classes = len(neighbors), labels.max() + 1
    cells = labels[neighbors.reshape(count, -1)] + np.arange(count)[:, None] * classes
    return np.bincount(cells.ravel(), minlength=count * classes).reshape(count, classes).argmax(axis=1)
