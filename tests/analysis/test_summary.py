import itertools
import json
import statistics
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearwood import InputError, describe
from nearwood.analysis import correlations as summary_pairs
from nearwood.analysis import number_summary as summary_numbers
from nearwood.analysis.histograms import bulk_of, histogram

NAN = float("nan")
CELLS = st.sampled_from([NAN, -2.5, -0.0, 0.0, 1.0, 1.0, 3.0, 7.25])
TABLES = st.integers(1, 5).flatmap(lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n), min_size=1, max_size=14))


def assert_agrees(numbers, cells):
    values = [value for value in cells if value == value]
    if not values:
        assert numbers is None
        return
    counts = Counter(values)
    assert (numbers.count, numbers.distinct) == (len(values), len(counts))
    assert (numbers.min, numbers.max) == (min(values), max(values))
    assert (numbers.mode, numbers.mode_count) == (min(statistics.multimode(values)), max(counts.values()))
    assert numbers.mean == pytest.approx(statistics.fmean(values))
    assert numbers.variance == pytest.approx(statistics.pvariance(values))
    assert list(numbers.quantiles.values()) == pytest.approx(np.percentile(values, [5, 25, 50, 75, 95]))
    assert numbers.density_mode in values


def naive_correlations(rows):
    for a, b in itertools.combinations(range(len(rows[0])), 2):
        shared = [(row[a], row[b]) for row in rows if row[a] == row[a] and row[b] == row[b]]
        x, y = [pair[0] for pair in shared], [pair[1] for pair in shared]
        if len(shared) >= 3 and len(set(x)) > 1 and len(set(y)) > 1:
            yield (f"x{a}", f"x{b}"), statistics.correlation(x, y)


@given(TABLES, st.booleans())
def test_every_figure_agrees_with_the_standard_library(rows, in_pieces):
    with pytest.MonkeyPatch.context() as patch:
        if in_pieces:
            patch.setattr(summary_numbers, "_CHUNK", 3)
            patch.setattr(summary_pairs, "_BLOCK_COLUMNS", 2)
            patch.setattr(summary_pairs, "_CHUNK_CELLS", 8)
        summary = describe(np.array(rows))
    for column, cells in zip(summary.columns, zip(*rows, strict=True), strict=True):
        assert_agrees(column.numbers, cells)
        assert column.gaps == sum(cell != cell for cell in cells)
    assert_agrees(summary.overall, list(itertools.chain(*rows)))
    expected = dict(naive_correlations(rows))
    for pair, extreme in ((summary.most_correlated, max), (summary.least_correlated, min)):
        assert (pair is None) == (not expected)
        if pair is not None:
            assert pair.correlation == pytest.approx(expected[pair[:2]], abs=1e-9)
            assert abs(pair.correlation) == pytest.approx(extreme(map(abs, expected.values())), abs=1e-9)
    assert json.loads(json.dumps(summary.to_dict(), allow_nan=False))["rows"] == len(rows)


def test_threads_change_nothing_and_the_input_is_left_alone():
    X = np.random.default_rng(0).normal(size=(50_000, 3)).round(2)
    X[::7, 1] = NAN
    before = X.copy()
    assert describe(X, n_jobs=2).to_dict() == describe(X, n_jobs=1).to_dict()
    assert np.array_equal(X, before, equal_nan=True)


@pytest.mark.parametrize("unit", [1e-200, 1e200, 5e307])
def test_tiny_and_huge_numbers_neither_vanish_nor_overflow(unit):
    summary = describe(np.array([[-3, 1], [-1, -1], [1, 0], [3, 3]]) * unit)
    assert summary["x0"].numbers.deviation / unit == pytest.approx(5**0.5)
    assert summary.most_correlated.correlation == pytest.approx(statistics.correlation([-3, -1, 1, 3], [1, -1, 0, 3]))
    assert summary.highest_variance == "x0"
    assert "Infinity" not in json.dumps(summary.to_dict())


def test_a_large_offset_costs_no_precision():
    assert describe([[1e15 + step] for step in (1, 2, 3, 6)])["x0"].numbers.variance == pytest.approx(3.5, rel=1e-14)


def test_a_wild_value_beside_a_gap_does_not_spoil_the_correlation():
    pair = describe([[1, 2], [2, 1], [3, 5], [1e18, None]]).most_correlated
    assert pair.correlation == pytest.approx(statistics.correlation([1, 2, 3], [2, 1, 5]))


def test_the_density_mode_finds_the_crowd_and_not_a_chance_repeat():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.normal(10, 0.5, 600), rng.normal(0, 2, 400), [-4.0] * 3, [1e18]])
    numbers = describe(values[:, None])["x0"].numbers
    assert numbers.mode == -4
    assert numbers.density_mode == pytest.approx(10, abs=0.2)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_dates_and_categories_stay_out_of_the_pooled_numbers(frame):
    days = [date(2024, 1, day) for day in (1, 2, 9)]
    summary = describe(frame({"day": days, "wood": ["oak", None, "elm\x1b"], "a": [1, 2, 3], "b": [6, 4, 2]}))
    assert (summary.overall.max, summary.highest_mean, summary.lowest_variance) == (6, "b", "a")
    assert summary["day"].to_dict()["median"] == "2024-01-02"
    assert (summary["wood"].categories, summary["wood"].gaps) == ((("elm\x1b", 1), ("oak", 1)), 1)
    assert "a and b (r = -1.000)" in repr(summary)
    assert "\x1b" not in repr(summary)


def test_no_rows_is_an_error():
    with pytest.raises(InputError, match="no rows"):
        describe(np.empty((0, 2)))


def test_one_wild_value_is_counted_apart_from_the_histogram():
    found = histogram(np.array([*np.linspace(0.9, 1.1, 9), 1e18, NAN]))
    assert (found.edges[0], found.edges[-1], found.counts.sum(), found.wild) == (0.9, 1.1, 9, 1)


@pytest.mark.parametrize("values", [[0] * 999 + [1], [0, 5, 5.001, 9], [7] * 5, [1e18, 1e18 + 128], range(1000)])
def test_ordinary_values_are_not_wild(values):
    values = np.array(values, float)
    assert bulk_of(values) == (values.min(), values.max(), 0)
    assert histogram(values).counts.sum() == len(values)


def test_whole_numbers_get_even_bins():
    assert set(histogram(np.tile(np.arange(30.0), 20), 20).counts.tolist()) == {40}
