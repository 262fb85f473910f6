"""Every search path against a brute-force oracle: the same rows, distances and counts of ties, to the bit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracles import brute_force

from nearwood import KNNRegressor
from nearwood.kernels.budget import plain_budget
from nearwood.neighbors import searcher
from nearwood.neighbors.distance import Distance, Points
from nearwood.neighbors.index import build_index, search_index
from nearwood.neighbors.neighborhood import Neighbors, merged
from nearwood.neighbors.searcher import plain_search
from nearwood.table.labels import Labels
from nearwood.table.schema import Column, Schema
from nearwood.table.table import Table

CLASSES = 3
METRICS = ["manhattan", "euclidean"]
NUMBERS = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "clusters": lambda rng, shape: rng.normal(size=shape) + 20 * rng.integers(4, size=(shape[0], 1)),
    "lattice": lambda rng, shape: rng.integers(4, size=shape) * 0.1,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(size=shape) ** 3,
    "wild values": lambda rng, shape: np.where(rng.random(shape) < 0.01, 1e18, rng.normal(size=shape)),
    "large offset": lambda rng, shape: 1.7e15 + rng.integers(50, size=shape),
    "uneven columns": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(-9, 9, size=shape[1]),
    "repeats": lambda rng, shape: rng.normal(size=(7, shape[1]))[rng.integers(7, size=shape[0])],
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "sparse": lambda rng, shape: rng.exponential(size=shape) * (rng.random(shape) < 0.03),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-161,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e140,
}


def search(path, distance, rows, labels, queries, k, threads=2):
    target = Labels(labels, np.arange(CLASSES))
    found = Neighbors.none_yet(len(queries.numbers), k, target)

    def keep(at, distances, nearest, unlisted):
        found.put(
            at, Neighbors(distances, nearest, target.mapped(lambda own: own.take(nearest, mode="clip")), unlisted)
        )

    index = None if path == "plain" else build_index(distance, rows, target, path == "partitioned", threads)
    if index is None:
        plain_search(distance, rows, target, queries, k, threads, keep)
    else:
        search_index(index, queries, k, CLASSES, threads, keep)
    return found


def expected(distance, rows, labels, queries, k):
    with np.errstate(over="ignore"):
        matrix = brute_force(*rows, *queries, distance.scales, distance.mismatches, distance.metric)
    order = np.argsort(matrix, axis=1, kind="stable")
    distances = np.take_along_axis(matrix, order, 1)
    tied = distances[:, k:] == distances[:, k - 1 : k]
    unlisted = np.stack([(tied & (labels[order[:, k:]] == label)).sum(axis=1) for label in range(CLASSES)], axis=1)
    return distances[:, :k], order[:, :k], labels[order[:, :k]], unlisted


def check_every_path(distance, rows, labels, queries, k):
    right = expected(distance, rows, labels, queries, k)
    for path in ("plain", "flat", "partitioned"):
        for found, wanted in zip(search(path, distance, rows, labels, queries, k), right, strict=True):
            np.testing.assert_array_equal(found, wanted, err_msg=path)


def problem(rng, kind, metric, count, numeric, categorical, queries=40):
    numbers = NUMBERS[kind](rng, (count + queries, numeric))
    codes = rng.integers(-1, rng.choice([2, 5, 700], categorical), (count + queries, categorical), np.int32)
    order = rng.permutation(count + queries)
    rows, asked = (Points(numbers, codes).take(part) for part in (np.sort(order[:count]), order[count:]))
    asked.numbers[:5] = asked.numbers[:5] * 30 + 100
    asked.numbers[5:8] += 1e9
    asked.codes[8:10] = -2
    uneven = rng.random() < 0.5
    scales = rng.uniform(0.1, 9, numeric) if uneven else np.ones(numeric)
    mismatches = rng.uniform(0, 3, categorical) if uneven else np.ones(categorical)
    labels = rng.integers(CLASSES, size=count, dtype=np.int32)
    return Distance(metric, np.zeros(numeric), scales, mismatches), rows, labels, asked


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", NUMBERS)
@pytest.mark.parametrize(("numeric", "categorical"), [(1, 0), (3, 0), (7, 3), (21, 0), (9, 40), (51, 1)])
def test_every_path_matches_brute_force(metric, kind, numeric, categorical):
    rng = np.random.default_rng([numeric, list(NUMBERS).index(kind)])
    for count, k in [(9000, 1), (2500, 10), (700, 130), (33, 33)]:
        check_every_path(*problem(rng, kind, metric, count, numeric, categorical), k)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("numeric", "categorical"), [(0, 1), (0, 4), (0, 300), (784, 0)])
def test_narrow_and_wide_tables(metric, numeric, categorical):
    check_every_path(*problem(np.random.default_rng(0), "lattice", metric, 2300, numeric, categorical, 20), 7)


def test_a_table_large_enough_to_be_built_by_several_threads():
    check_every_path(*problem(np.random.default_rng(0), "clusters", "euclidean", 70_000, 2, 0, 20), 5)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("numeric", [6, 12])
def test_heavy_tails_sorted_into_shells(metric, numeric):
    check_every_path(*problem(np.random.default_rng(0), "heavy tails", metric, 20_000, numeric, 1), 5)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["gaussian", "lattice", "heavy tails", "large offset"])
def test_float32_rows_are_measured_in_float64(metric, kind):
    for numeric, categorical in [(3, 0), (51, 1)]:
        distance, rows, labels, queries = problem(np.random.default_rng(3), kind, metric, 5000, numeric, categorical)
        narrow = Points(rows.numbers.astype(np.float32), rows.codes)
        right = expected(distance, Points(narrow.numbers.astype(float), rows.codes), labels, queries, 10)
        for path in ("plain", "flat", "partitioned"):
            for found, wanted in zip(search(path, distance, narrow, labels, queries, 10), right, strict=True):
                np.testing.assert_array_equal(found, wanted, err_msg=path)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["gaussian", "lattice", "repeats", "sorted"])
@pytest.mark.parametrize("k", [65, 1000])
def test_long_lists_are_cut_back_without_losing_a_tie(metric, kind, k):
    check_every_path(*problem(np.random.default_rng(k), kind, metric, 9000, 5, 1, 70), k)


@pytest.mark.parametrize("k", [3, 150])
def test_a_few_queries_search_a_large_table_in_blocks(k, monkeypatch):
    monkeypatch.setattr(searcher, "_BLOCK_CELLS", 400)
    monkeypatch.setattr(plain_budget, "affords", lambda *_: True)
    distance, rows, labels, queries = problem(np.random.default_rng(4), "lattice", "manhattan", 1001, 3, 1)
    schema = Schema((Column("a"), Column("b"), Column("c"), Column("d", "category")))
    gappy = np.where(rows.numbers == 0, np.nan, rows.numbers)  # the means are 0
    own = searcher.LocalSearcher(distance, Table(schema, gappy, rows.codes), Labels(labels, np.arange(CLASSES)))
    right = expected(distance, rows, labels, queries, k)
    for found, wanted in zip(own.neighbors(Table(schema, *queries), k, 2), right, strict=True):
        np.testing.assert_array_equal(found, wanted)


magnitudes = st.one_of(
    st.floats(-1e149, 1e149), st.floats(allow_nan=False, allow_infinity=False), st.floats(-4, 4, width=16)
)


@settings(max_examples=300)
@given(
    pool=arrays(np.float64, 6, elements=magnitudes),
    scales=arrays(np.float64, st.sampled_from([1, 2, 10]), elements=st.just(1.0) | st.floats(5e-324, 1e308)),
    metric=st.sampled_from(METRICS),
    seed=st.integers(0, 1000),
)
def test_no_bound_loses_a_neighbour_at_any_magnitude(pool, scales, metric, seed):
    rng = np.random.default_rng(seed)
    shape = (260, len(scales))
    pool = pool[: rng.integers(1, 7)]
    numbers = rng.choice(pool, shape) * rng.choice([1, 1 - 2**-52, 0.5, 0.3, -1], shape)
    everything = Points(numbers, rng.integers(2, size=(260, rng.integers(2)), dtype=np.int32))
    distance = Distance(metric, np.zeros(len(scales)), scales, np.ones(everything.codes.shape[1]))
    labels = rng.integers(CLASSES, size=250, dtype=np.int32)
    check_every_path(distance, everything.take(slice(250)), labels, everything.take(slice(250, None)), 4)


@pytest.mark.parametrize("cuts", [[3], [100, 102, 250], [299]])
def test_merged_shards_equal_one_search(cuts):
    distance, rows, labels, queries = problem(np.random.default_rng(1), "lattice", "manhattan", 300, 2, 1)
    parts = []
    for start, end in zip([0, *cuts], [*cuts, 300], strict=True):
        found = search("flat", distance, rows.take(slice(start, end)), labels[start:end], queries, min(9, end - start))
        parts.append(found._replace(rows=found.rows + start))
    for found, wanted in zip(merged(parts, 9), expected(distance, rows, labels, queries, 9), strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("k", [1, 4, 19])
def test_a_search_contains_every_smaller_one(k):
    arguments = problem(np.random.default_rng(2), "lattice", "manhattan", 300, 3, 0)
    for found, wanted in zip(search("flat", *arguments, 20).nearest(k), expected(*arguments, k), strict=True):
        np.testing.assert_array_equal(found, wanted)


@pytest.mark.parametrize("k", [10, 100, 700])
def test_tied_numbers_are_averaged_however_long_the_list(k):
    rng = np.random.default_rng(k)
    X, y, queries = rng.integers(6, size=(9000, 3)) * 1.0, rng.normal(size=9000), rng.integers(12, size=(400, 3)) / 2
    distances = np.abs(queries[:, None] - X).sum(axis=2)
    edges = np.sort(distances)[:, k - 1 : k]
    nearer, tied = distances < edges, distances == edges
    right = (nearer @ y + (k - nearer.sum(axis=1)) * (tied @ y) / tied.sum(axis=1)) / k
    assert KNNRegressor(k, scale=None).fit(X, y).predict(queries) == pytest.approx(right, abs=1e-12)
