import pickle

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest

from nearwood import CondensedKNNClassifier
from nearwood.neighbors import condensed as condensing


def algorithm_one(X, y, k, metric):
    rows, kept = [(row, ()) for row in X.tolist()], [0]
    for number in range(1, len(rows)):
        ranking = oracles.ranked([rows[at] for at in kept], rows[number], [0, 0], [1, 1], metric)
        votes = oracles.votes(ranking, y[kept], 3, min(k, len(kept)))
        if votes.index(max(votes)) != y[number]:
            kept.append(number)
    return kept


def lattice(rng, rows, side):
    X = rng.integers(side, size=(rows, 2)) * 1.0
    return X, np.where(rng.random(rows) < 0.1, rng.integers(3, size=rows), X.sum(axis=1) * 1.5 // side).astype(int)


@pytest.mark.parametrize("k", [1, 2, 5, 70])
@pytest.mark.parametrize(("metric", "side"), [("manhattan", 6), ("euclidean", 40)])
def test_one_pass_is_algorithm_one(monkeypatch, k, metric, side):
    monkeypatch.setattr(condensing, "_block_rows", lambda _: 23)
    X, y = lattice(np.random.default_rng(k), 300, side)
    model = CondensedKNNClassifier(k, metric=metric, scale=None, method="one_pass").fit(X, y)
    assert model.sample_indices_.tolist() == algorithm_one(X, y, k, metric)


@pytest.mark.parametrize("seed", range(4))
def test_consistent_gets_every_row_right_in_any_order(seed):
    rng = np.random.default_rng(seed)
    X, y = lattice(rng, 900, 25)
    frame, order = (
        pd.DataFrame({"x": X[:, 0], "row": X[:, 1] // 5, "lane": (X[:, 1] % 5).astype(str)}),
        rng.permutation(900),
    )
    most_common = pd.Series(y).groupby([*X.T]).transform(lambda labels: labels.mode()[0])
    model, shuffled = CondensedKNNClassifier().fit(frame, y), CondensedKNNClassifier().fit(frame.iloc[order], y[order])
    assert (model.predict(frame) == most_common).all()
    assert sorted(X[model.sample_indices_].tolist()) == sorted(X[order][shuffled.sample_indices_].tolist())


def test_consistent_with_several_neighbours_gets_the_dropped_rows_right():
    X = np.random.default_rng(0).random((500, 2))
    y = X[:, 0] > X[:, 1]
    model = CondensedKNNClassifier(5).fit(X, y)
    dropped = np.setdiff1d(np.arange(500), model.sample_indices_)
    assert len(dropped) > 350
    assert (model.predict(X[dropped]) == y[dropped]).all()


def test_scales_come_from_all_rows_and_neighbours_keep_their_numbers():
    model = CondensedKNNClassifier(scale="range", method="one_pass").fit([[0], [1], [9], [10]], list("aabb"))
    distances, rows = model.kneighbors([[8]])
    assert (distances.item(), rows.item()) == (0.1, 2)


@pytest.mark.parametrize("library", [pd, pl])
def test_fit_resample_returns_the_kept_rows_as_they_came(library):
    X, y = library.DataFrame({"x": [0, 1, 9, 8]}), library.Series(list("aabb"))
    kept, labels = CondensedKNNClassifier(method="one_pass").fit_resample(X, y)
    assert (type(kept), list(kept["x"]), list(labels)) == (type(X), [0, 9], ["a", "b"])


@pytest.mark.parametrize(("name", "kept"), [("citiesBig1", 457), ("citiesBig2", 30)])
def test_the_big_cities(course_data, name, kept):
    data = pickle.loads((course_data / "cpsc340" / f"{name}.pkl").read_bytes())
    X, y, settings = data["X"], data["y"], {"metric": "euclidean", "scale": None}
    assert len(CondensedKNNClassifier(method="one_pass", **settings).fit(X, y).sample_indices_) == kept
    model = CondensedKNNClassifier(**settings).fit(X, y)
    assert (len(model.sample_indices_) < 1000, model.score(X, y)) == (True, 1)
