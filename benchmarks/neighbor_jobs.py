"""The tables and settings on which the neighbour search is timed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.tables import clusters, flights

Data = tuple[np.ndarray | pd.DataFrame, np.ndarray]


@dataclass(frozen=True)
class Job:
    name: str
    make: Callable[[int], Data]
    metric: str = "manhattan"
    target: float = 1.5
    rows: int = 100_000
    queries: int = 10_000
    k: int = 10
    scale: str | None = "standard"
    threads: int | None = None


def shaped(columns: int, reshape: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> Callable[[int], Data]:
    def make(rows: int) -> Data:
        numbers, labels = clusters(rows, columns)
        return reshape(numbers, np.random.default_rng(1)), labels

    return make


def plain(columns: int) -> Callable[[int], Data]:
    return partial(clusters, columns=columns)


def unclustered(columns: int) -> Callable[[int], Data]:
    return shaped(columns, lambda x, rng: rng.normal(size=x.shape))


def flight_rows(rows: int) -> Data:
    table = flights().head(rows)
    return table.drop(columns="late"), (table["late"] == "yes").to_numpy(np.int64)


def categories(rows: int) -> Data:
    rng = np.random.default_rng(0)
    labels = rng.integers(10, size=rows)
    columns = {}
    for at, levels in enumerate(rng.integers(2, 9, size=20)):
        codes = np.where(rng.random(rows) < 0.3, labels % levels, rng.integers(levels, size=rows))
        columns[f"c{at}"] = pd.Categorical(codes)
    return pd.DataFrame(columns), labels


def many_levels(rows: int) -> Data:
    numbers, labels = clusters(rows, 8)
    shops = np.random.default_rng(1).integers(50_000, size=rows)
    return pd.DataFrame(numbers).add_prefix("x").assign(shop=[f"shop {shop}" for shop in shops]), labels


def duplicates(rows: int) -> Data:
    numbers, labels = clusters(rows, 16)
    rng = np.random.default_rng(1)
    source = np.where(rng.random(rows) < 0.9, rng.integers(100, size=rows), np.arange(rows))
    return numbers[source], labels[source]


def far_queries(numbers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    numbers[100_000:] += rng.choice([-50, 50], numbers[100_000:].shape)
    return numbers


def sorted_rows(numbers: np.ndarray, _: np.random.Generator) -> np.ndarray:
    numbers[:100_000] = numbers[np.argsort(numbers[:100_000, 0])]
    return numbers


def main_jobs() -> Iterator[Job]:
    for columns in (18, 60):
        yield Job(f"{columns} columns", plain(columns), "manhattan", 12)
    for columns in (18, 64, 128):
        yield Job(f"{columns} columns", plain(columns), "euclidean", 4)
    for columns in (384, 784):
        yield Job(f"{columns} columns, 60,000 by 2,000", plain(columns), "euclidean", 2.5, 60_000, 2000)
    yield Job("18 columns, k = 1,000", plain(18), "euclidean", 2, k=1000)
    yield Job("18 columns, 1,000 by 1,000", plain(18), "euclidean", 1.5, 1000, 1000)
    for columns in (20, 64):
        narrow = shaped(columns, lambda x, _: x.astype(np.float32))
        yield Job(f"{columns} float32 columns, 1,000,000 by 10", narrow, "euclidean", 1, 10**6, 10, scale=None)
    yield Job("NYC flights, 200,000 by 20,000", flight_rows, target=8, rows=200_000, queries=20_000)
    yield Job("20 categorical columns", categories, target=10)
    for columns in (2, 3):
        yield Job(f"{columns} columns, 1,000,000 by 1,000,000", plain(columns), "euclidean", 2, 10**6, 10**6)


def awkward_jobs() -> Iterator[Job]:
    wild = shaped(16, lambda x, rng: np.where(rng.random(x.shape) < 0.001, x * 1e9, x))
    jobs = [
        Job("no clusters, 16 columns", unclustered(16)),
        Job("no clusters, 64 columns", unclustered(64)),
        Job("Cauchy tails", shaped(16, lambda x, rng: rng.standard_cauchy(x.shape)), scale=None),
        Job("one cell in 1,000 wild", wild, scale=None),
        Job("unscaled columns, 1 to 1e6", shaped(16, lambda x, _: x * np.logspace(0, 6, 16)), scale=None),
        Job("90% duplicate rows", duplicates),
        Job("sorted rows", shaped(16, sorted_rows)),
        Job("far queries", shaped(16, far_queries)),
        Job("no clusters, 784 columns, 60,000 by 2,000", unclustered(784), rows=60_000, queries=2000),
        Job("50,000 levels, 100,000 by 1,000", many_levels, queries=1000),
        *(Job(f"k = {k:,}", plain(16), k=k) for k in (1, 100)),
        Job("500 classes", partial(clusters, columns=16, classes=500)),
        Job("100 by 100", plain(16), rows=100, queries=100),
        Job("1,000,000 by 10", plain(20), rows=10**6, queries=10),
        Job("1,000,000 by 200", plain(20), rows=10**6, queries=200, scale=None),
        Job("one thread", plain(16), threads=1),
    ]
    for job in jobs:
        yield from (job, replace(job, metric="euclidean"))
