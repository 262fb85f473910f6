"""A large float32 array is kept as it is, and gives the answers of its float64 copy."""

import pickle

import numpy as np
import pytest

from nearwood import InputError, KNNRegressor, NearestNeighbors, TreeRegressor, load, save
from nearwood.table.table import CELLS_WORTH_FLOAT32

COLUMNS = 64


@pytest.fixture(scope="module")
def rows():
    return (np.random.default_rng(0).normal(size=(CELLS_WORTH_FLOAT32 // COLUMNS, COLUMNS)) + 300).astype(np.float32)


@pytest.mark.parametrize("has_gaps", [False, True])
def test_it_predicts_and_saves_as_its_float64_copy_does(rows, has_gaps, tmp_path):
    X, y, queries = rows.copy(), rows[:, 0].astype(float), rows[:400] + np.float32(0.25)
    X[::1000, 3] = np.nan if has_gaps else 1
    narrow, wide = (KNNRegressor(metric="euclidean").fit(each, y) for each in (X, X.astype(float)))
    assert narrow.model_.searcher.points(1).numbers.dtype == (np.float64 if has_gaps else np.float32)
    X[:] = 0
    for name, model in (("narrow", narrow), ("wide", wide)):
        save(model, tmp_path / name)
    assert (tmp_path / "narrow").read_bytes() == (tmp_path / "wide").read_bytes()
    for model in (narrow, pickle.loads(pickle.dumps(narrow)), load(tmp_path / "narrow")):
        np.testing.assert_array_equal(model.kneighbors(queries), wide.kneighbors(queries))


def test_other_models_take_it_too(rows):
    y = rows[:, 0].astype(float)
    narrow, wide = (TreeRegressor(3).fit(X, y).predict(X) for X in (rows, rows.astype(float)))
    np.testing.assert_array_equal(narrow, wide)
    narrow, wide = (NearestNeighbors().fit(X).kneighbors(X[:9]) for X in (rows, rows.astype(float)))
    np.testing.assert_array_equal(narrow, wide)


def test_an_infinity_is_named(rows):
    X = rows.copy()
    X[60_000, 5] = np.inf
    with pytest.raises(InputError, match="x5"):
        KNNRegressor().fit(X, np.zeros(len(X)))
