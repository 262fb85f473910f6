"""Fit plus predict through `KNNClassifier`, beside the fastest other exact search."""

from collections.abc import Iterator
from functools import partial

import daal4py
import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.neighbor_jobs import Job, awkward_jobs, flight_rows, main_jobs, plain
from benchmarks.neighbor_peers import Fit, peers
from benchmarks.tables import FLIGHT_CATEGORIES, FLIGHT_NUMBERS, clusters
from benchmarks.timing import Result, Wanted, race, seconds_of
from nearwood import KNNClassifier, KNNRegressor
from nearwood.runtime.threads import thread_count


def main_results(wanted: Wanted) -> Iterator[Result]:
    yield from (compare(job) for job in main_jobs() if wanted(title(job)))
    if wanted("choosing k"):
        yield choosing_k()
    if wanted("one row"):
        yield from one_row()
    for job in main_jobs():
        if (job.name == "18 columns" or job.name.startswith(("NYC", "2 columns"))) and wanted(f"numbers, {title(job)}"):
            yield beside_the_classifier(job)


def beside_the_classifier(job: Job) -> Result:
    table, labels = job.make(job.rows + job.queries)
    train, test, numbers = table[: job.rows], table[job.rows :], np.random.default_rng(0).normal(size=job.rows)

    def run(estimator: type, y: np.ndarray) -> None:
        estimator(job.k, metric=job.metric, scale=job.scale).fit(train, y).predict(test)

    peer = {"KNNClassifier": partial(run, KNNClassifier, labels[: job.rows])}
    return race(f"numbers, {title(job)}", 0.83, partial(run, KNNRegressor, numbers), peer)


def awkward_results(wanted: Wanted) -> Iterator[Result]:
    return (compare(job) for job in awkward_jobs() if wanted(title(job)))


def title(job: Job) -> str:
    return f"{job.metric.capitalize()}, {job.name}"


def compare(job: Job) -> Result:
    table, labels = job.make(job.rows + job.queries)
    labels, matrix = labels[: job.rows], ready_matrix(table, job)
    train, test, rows, queries = table[: job.rows], table[job.rows :], matrix[: job.rows], matrix[job.rows :]
    new_model = partial(KNNClassifier, job.k, metric=job.metric, scale=job.scale, n_jobs=job.threads)
    check(new_model().fit(train, labels).kneighbors(test), rows, queries, job)

    def run(fit: Fit, rows: np.ndarray, queries: np.ndarray) -> None:
        fit(rows, labels)(queries)

    threads = thread_count(job.threads)
    daal4py.daalinit(threads)
    with threadpool_limits(threads):
        runs, estimates = {}, {}
        for dtype in ("float32", "float64"):
            typed_rows, typed_queries = rows.astype(dtype), queries.astype(dtype)
            for name, fit in peers(typed_rows, job.metric, job.k, threads).items():
                runs[f"{name}, {dtype}"] = partial(run, fit, typed_rows, typed_queries)
                estimates[f"{name}, {dtype}"] = estimate(fit, typed_rows, labels, typed_queries)
        close = {name: runs[name] for name in runs if estimates[name] < 1.6 * min(estimates.values())}
        return race(title(job), job.target, lambda: new_model().fit(train, labels).predict(test), close)


def ready_matrix(table: np.ndarray | pd.DataFrame, job: Job) -> np.ndarray:
    """What the peers get, free of charge: gaps filled, numbers scaled, and one-hot columns that differ by 1."""
    frame = pd.DataFrame(table.astype(float) if isinstance(table, np.ndarray) else table)
    numbers, categories = frame.select_dtypes("number"), frame.select_dtypes(exclude="number")
    numbers = numbers.fillna(numbers[: job.rows].mean()) / (numbers[: job.rows].std(ddof=0) if job.scale else 1)
    if not categories.shape[1]:
        return np.ascontiguousarray(numbers)
    one_hot = OneHotEncoder().fit_transform(categories) * (0.5 if job.metric == "manhattan" else 0.5**0.5)
    matrix = scipy.sparse.hstack([numbers.to_numpy(float), one_hot], format="csr")
    return matrix if matrix.shape[1] > 10_000 else matrix.toarray()


def check(found: tuple[np.ndarray, np.ndarray], rows: np.ndarray, queries: np.ndarray, job: Job) -> None:
    """On a spread of queries: the k smallest float64 distances, and rows that really lie at them."""
    for query in range(0, job.queries, max(1, job.queries // 10)):
        gaps = rows - (queries[[query] * job.rows] if scipy.sparse.issparse(rows) else queries[query])
        terms = abs(gaps) if job.metric == "manhattan" else gaps.power(2) if scipy.sparse.issparse(gaps) else gaps**2
        distances = np.ravel(terms.sum(axis=1)) ** (1 if job.metric == "manhattan" else 0.5)
        for right in (np.sort(distances)[: job.k], distances[found[1][query]]):
            np.testing.assert_allclose(found[0][query], right, rtol=1e-9, atol=1e-12)


def estimate(fit: Fit, rows: np.ndarray, labels: np.ndarray, queries: np.ndarray) -> float:
    """A guess from some of the queries, used only to spare hopeless peers the full run."""
    fitted = []
    fitting, total, count = seconds_of(lambda: fitted.append(fit(rows, labels))), queries.shape[0], 32
    fitted[0](queries[:2])
    while (seconds := seconds_of(partial(fitted[0], queries[:count]))) < 0.25 and count < total:
        count *= 4
    return fitting + seconds * max(1, total / count)


def choosing_k() -> Result:
    X, y = load_digits(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier(p=1))
    grid = {"kneighborsclassifier__n_neighbors": range(1, 21)}
    searches = {
        f"GridSearchCV, n_jobs={jobs}": partial(GridSearchCV(pipeline, grid, cv=5, n_jobs=jobs).fit, X, y)
        for jobs in (1, -1)
    }
    return race("choosing k on digits", 50, lambda: KNNClassifier("auto").fit(X, y), searches, budget=6)


def one_row() -> Iterator[Result]:
    X, y = clusters(100_200, 16)
    frame = pd.DataFrame(X).add_prefix("x")
    scaled = make_pipeline(SimpleImputer(), StandardScaler())
    columns = (scaled, FLIGHT_NUMBERS), (OneHotEncoder(handle_unknown="ignore"), FLIGHT_CATEGORIES)
    encoded = [make_column_transformer(*columns, sparse_threshold=0)]
    cases = {
        "an array": (X, y, []),
        "a dataframe": (frame, y, []),
        "a dataframe of flights": (*flight_rows(100_200), encoded),
    }
    for name, (table, labels, steps) in cases.items():
        rows = [table[at : at + 1] for at in range(100_000, 100_200)]

        def each_row(model, table=table, labels=labels, rows=rows):
            model.fit(table[:100_000], labels[:100_000])
            return lambda: [model.predict(row) for row in rows]

        theirs = {}
        for algorithm in ("brute", "kd_tree"):
            model = KNeighborsClassifier(10, p=1, algorithm=algorithm)
            theirs[f"scikit-learn {algorithm}"] = each_row(make_pipeline(*steps, model) if steps else model)
        yield race(f"one row at a time from {name}, 200 calls", 5, each_row(KNNClassifier(10)), theirs)


def avx2_results(wanted: Wanted) -> Iterator[Result]:
    """The caller has told Numba to use nothing wider. The peers use all that the processor has."""
    jobs = [Job("16 columns, AVX2 only", plain(16), metric) for metric in ("manhattan", "euclidean")]
    return (compare(job) for job in jobs if wanted(title(job)))
