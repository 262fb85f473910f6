import pickle
from fractions import Fraction

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from nearwood import InputError, KNNClassifier
from nearwood.kernels.budget import plain_budget


@pytest.fixture(autouse=True, params=[0, float("inf")], ids=["compiled", "numpy"])
def path(request, monkeypatch):
    monkeypatch.setattr(plain_budget, "terms", request.param)
    monkeypatch.setattr(plain_budget, "waive", lambda: None)


def fitted(rows, labels, k=1, scale=None, **settings):
    rows = [row if isinstance(row, list) else [row] for row in rows]
    return KNNClassifier(k, scale=scale, **settings).fit(rows, list(labels))


@pytest.mark.parametrize("metric", ["manhattan", "euclidean"])
def test_large_offsets_cost_no_precision(metric):
    model = fitted([1700000003, 1699999999], "AB", metric=metric)
    assert model.predict([[1700000000]]) == ["B"]
    assert model.kneighbors([[1700000000]], 2)[0].tolist() == [[1, 3]]


def test_a_constant_column_contributes_nothing():
    model = fitted([[0.1, 1], [0.1, 2], [0.1, 9]], "AAB", scale="standard")
    assert model.predict([[5, 8]]) == ["B"]
    assert model.kneighbors([[5, 9]])[0] == 0


def test_scales_come_from_the_training_rows_alone():
    model = fitted([[0, 0], [4, 2]], "AB", scale="standard", metric="euclidean")
    assert model.predict([[1, 2]])[0] == model.predict([[1, 2], [2, 40]])[0] == "B"


def test_no_row_with_a_gap_is_dropped():
    assert fitted([[0, 0], [10, 10]], "AB").predict([[1, 1], [np.nan, 9], [8, 8]]).tolist() == ["A", "B", "B"]


@pytest.mark.parametrize(("wood", "distance"), [("fir", 1.5), ("elm", 0.5), (None, 1.5)])
def test_unseen_and_absent_categories(wood, distance):
    distances, rows = fitted([["oak", 1], ["elm", 5]], "AB", scale="standard").kneighbors([[wood, 4]])
    assert (distances.item(), rows.item()) == (distance, 1)


def test_exact_matches_alone_vote_under_distance_weights():
    assert fitted([3, 3, 3, 4], "AABB", 4, weights="distance").predict_proba([[3]])[0, 0] == 2 / 3


def test_duplicates_remain_neighbours_when_a_row_is_left_out():
    assert fitted([5, 5, 5, 9], "ABBA", 2).kneighbors()[1][:3].tolist() == [[1, 2], [0, 2], [0, 1]]
    assert fitted([5] * 5, "ABBAA", 2).kneighbors()[1].tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


def test_k_near_the_number_of_rows():
    assert fitted([0, 2, 7], "ABB", 3).predict_proba([[0.5]])[0, 1] == 2 / 3
    with pytest.raises(InputError, match=r"k is 4.* 3 training rows"):
        fitted([0, 2, 7], "ABB", 4).predict([[0.5]])


def test_a_tied_vote():
    assert fitted([1, 4], ["pear", "apple"], 2).predict([[2]]) == ["apple"]
    assert fitted([1, 4], ["pear", "apple"], 2, vote_ties="nearest").predict([[2]]) == ["pear"]


@pytest.mark.parametrize("step", [1, -1])
def test_row_order_does_not_decide(step):
    labels = (["no"] * 10 + ["yes"] * 990)[::step]
    assert fitted(["x"] * 1000, labels, 5).predict_proba([["x"]])[0, 1] == pytest.approx(0.99)


def tied_table(rng, rows):
    numbers = rng.choice([0.0, 1.0, 2.5, np.nan], (rows, 2))
    return pd.DataFrame({"a": numbers[:, 0], "wood": rng.choice(["oak", "elm", None], rows), "b": numbers[:, 1] * 7})


@pytest.mark.parametrize("seed", range(36))
def test_probabilities_match_the_oracle(seed):
    rng = np.random.default_rng(seed)
    metric, scale = ["manhattan", "euclidean"][seed % 2], ["standard", "range", None][seed // 2 % 3]
    weights, ties = ["uniform", "distance", "inverse_square"][seed // 6 % 3], ["share", "first"][seed // 18]
    train, test, labels, k = tied_table(rng, 60), tied_table(rng, 15), np.arange(60) % 3, int(rng.integers(1, 20))
    model = KNNClassifier(k, metric=metric, scale=scale, weights=weights, distance_ties=ties).fit(train, labels)

    present = [train[name].dropna().tolist() for name in "ab"]
    means, scales = model.model_.distance.means, model.model_.distance.scales
    np.testing.assert_allclose(means, [oracles.column_mean(values) for values in present], rtol=1e-15)
    np.testing.assert_allclose(scales, [oracles.column_scale(values, scale) for values in present], rtol=1e-15)
    rows, queries = ([((a, b), (str(wood),)) for a, wood, b in table.to_numpy()] for table in (train, test))
    for query, shares, winner in zip(queries, model.predict_proba(test), model.predict(test), strict=True):
        votes = oracles.votes(oracles.ranked(rows, query, means, scales, metric), labels, 3, k, weights, ties)
        np.testing.assert_allclose(shares, [float(Fraction(vote) / sum(votes)) for vote in votes], atol=1e-14)
        if weights == "uniform":
            assert winner == votes.index(max(votes))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_shuffled_training_rows_give_the_same_bits(weights):
    rng = np.random.default_rng(0)
    train, labels, order = tied_table(rng, 500), rng.integers(3, size=500), rng.permutation(500)
    train["c"] = rng.normal(size=500).round(1) * 1e-3 + 1e6
    first, second = (
        KNNClassifier("auto", weights=weights).fit(train.iloc[at], labels[at]) for at in (order, order[::-1])
    )
    np.testing.assert_array_equal(first.predict_proba(train), second.predict_proba(train))


def test_auto_picks_the_best_k_by_leave_one_out():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(120, 2))
    y = (X[:, 0] + rng.normal(size=120) > 0).astype(int)
    gaps = np.abs(X[:, None] - X).sum(axis=2) + np.diag([np.inf] * 120)
    running = np.cumsum(y[np.argsort(gaps, axis=1)[:, :50]], axis=1)
    accuracy = ((2 * running > np.arange(1, 51)) == y[:, None]).mean(axis=0)
    best = KNNClassifier("auto", scale=None).fit(X, y).n_neighbors_
    assert best == accuracy.argmax() + 1 > 1
    assert KNNClassifier("auto", scale=None).fit(np.tile(X, (2, 1)), np.tile(y, 2)).n_neighbors_ >= best


def test_class_weights_multiply_votes():
    assert fitted([0, 1, 2], "AAB", 3, class_weight={"B": 6}).predict_proba([[0]]).tolist() == [[0.25, 0.75]]
    assert fitted([0, 1, 2], "AAB", 3, class_weight="balanced").predict_proba([[0]]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("train_as", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("test_as", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_every_kind_of_frame_is_matched_by_name(project_root, train_as, test_as):
    X = pd.read_csv(project_root / "samples" / "penguins.csv")
    y = X.pop("species")
    X = X.assign(island=X["island"].astype("category"), heavy=X["body_mass_g"] > 4000)
    X["seen"] = pd.to_datetime(X.pop("year").astype(str), utc=True)
    expected = KNNClassifier().fit(X, y).kneighbors(X)
    model = KNNClassifier().fit(train_as(X), y)
    for rows in (slice(None), slice(3, 4)):
        found = model.kneighbors(test_as(X[X.columns[::-1]][rows].assign(extra=1)))
        np.testing.assert_array_equal(found, [part[rows] for part in expected])


def test_mistakes_name_their_place():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    model = KNNClassifier(1).fit(frame, [0, 1])
    for bad, words in [
        (frame.assign(b=[1, np.inf]), "row 1, column 'b' is infinity"),
        (frame.assign(a=["1", "tall"]), "row 1, column 'a': 'tall'"),
        (frame[["a"]], "missing: 'b'"),
    ]:
        with pytest.raises(InputError, match=words):
            model.predict(bad)


def test_a_distance_past_float64_is_an_error_not_a_tie():
    with pytest.raises(InputError, match="too far"):
        fitted([1e200, 2e200], "AB", metric="euclidean").predict([[-1e200]])


def test_named_numeric_columns_are_categories():
    model = fitted([[1, 0], [9, 0]], "AB", categorical_features=[0])
    assert model.kneighbors([[9, 0], [8, 0]], 2)[0].tolist() == [[0, 1], [1, 1]]


def test_changing_the_callers_array_leaves_the_model_alone():
    X = np.array([[0.0], [10.0]])
    model = KNNClassifier(1).fit(X, ["A", "B"])
    X[:] = X[::-1].copy()
    assert model.predict([[1]]) == ["A"]


def test_it_works_in_a_grid_search_and_pickles(project_root):
    X = pd.read_csv(project_root / "samples" / "penguins.csv")
    y = X.pop("species")
    grid = GridSearchCV(make_pipeline(KNNClassifier()), {"knnclassifier__n_neighbors": [1, 300 * 2 // 3]}, cv=3).fit(
        X, y
    )
    assert grid.best_params_ == {"knnclassifier__n_neighbors": 1}
    assert (pickle.loads(pickle.dumps(grid)).predict(X) == grid.predict(X)).all()
