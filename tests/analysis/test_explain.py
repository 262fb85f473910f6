import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearwood import AutoKNNRegressor, CondensedKNNClassifier, InputError, KNNClassifier, TreeClassifier, load, save
from nearwood.analysis.explanation import explain_row
from nearwood.api.neighbor_estimators import AutoKNNClassifier
from nearwood.api.results import explain
from nearwood.model_file import SavedModel
from nearwood.table.frames import as_queries


def tied_rows(seed, rows):
    random = np.random.default_rng(seed)
    cells = zip(random.choice(["oak", "elm", None], rows), random.choice([0.0, 1.0, 3.0, None], rows), strict=True)
    return [list(row) for row in cells], random.choice(list("abc"), rows)


@pytest.mark.parametrize(
    "estimator",
    [
        KNNClassifier(7),
        KNNClassifier(7, distance_ties="first", metric="euclidean"),
        KNNClassifier(9, weights="distance", class_weight={"a": 3, "b": 0, "c": 1}),
        KNNClassifier(9, weights="inverse_square", vote_ties="nearest"),
        CondensedKNNClassifier(3),
    ],
    ids=repr,
)
def test_neighbours_votes_and_shares_add_up_to_the_prediction(estimator):
    (rows, labels), queries = tied_rows(0, 60), [*tied_rows(1, 12)[0], ["fir", 2.0]]
    estimator.fit(rows, labels)
    distances, numbers = estimator.kneighbors(queries)
    for at in range(len(queries)):
        result = explain(estimator, queries, at)
        assert (result.row, result.prediction) == (at, estimator.predict(queries)[at])
        assert [(n.row, n.distance) for n in result.neighbors] == list(zip(numbers[at], distances[at], strict=True))
        for neighbor in result.neighbors:
            assert (list(neighbor.values.values()), neighbor.label) == (rows[neighbor.row], labels[neighbor.row])
            assert sum(neighbor.shares.values()) == pytest.approx(float(neighbor.distance > 0))
        votes = np.array([sum(v.vote for v in result.neighbors + result.ties if v.label == c) for c in "abc"])
        assert votes == pytest.approx(result.votes)
        assert votes / votes.sum() == pytest.approx(estimator.predict_proba(queries)[at])
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["prediction"] == result.prediction
        assert repr(result).startswith(f"Row {at}: {result.prediction} ")


def test_shares_of_an_unseen_category_and_a_number():
    model = KNNClassifier(1).fit(pl.DataFrame({"wood": ["oak", "elm"], "size": [1, 5]}), ["A", "B"])
    assert repr(explain(model, pl.DataFrame({"size": [4], "wood": ["fir"]}))).split("\n") == [
        "Row 0: B (probability 100.0%)",
        "",
        "row   class  distance  vote  wood          size",
        "this                         fir (unseen)  4",
        "1     B           1.5     1  elm (67%)     5 (33%)",
        "",
        "In brackets: each column's share of the distance to that training row.",
        "",
        "class  votes  probability",
        "B          1       100.0%",
    ]


def test_euclidean_shares_are_of_the_square():
    result = explain(KNNClassifier(1, metric="euclidean", scale=None).fit([[0, 0]], ["A"]), np.array([[3, 4]]))
    assert (result.neighbors[0].distance, result.neighbors[0].shares) == (5, {"x0": 9 / 25, "x1": 16 / 25})
    assert "squared distance" in repr(result)


def test_unlisted_ties_show_why_the_listed_rows_lost():
    result = explain(KNNClassifier(5).fit([["x"]] * 1000, ["no"] * 10 + ["yes"] * 990), [["x"]])
    assert [(n.label, n.vote) for n in result.neighbors] == [("no", pytest.approx(0.005))] * 5
    assert "shared with 995 more training rows at distance 0: 5 no, 990 yes" in repr(result)


def test_rows_can_be_numbered_as_in_their_file():
    model = KNNClassifier(1).fit([[0], [5]], ["A", "B"]).model_
    table = as_queries([[0], [4]], model.schema)
    assert explain_row(model, table[1], 2, str, SavedModel(model, None, None, {}).row_numbers).neighbors[0].row == 2
    assert (
        explain_row(model, table[1], 2, str, SavedModel(model, np.array([3, 8]), None, {}).row_numbers).neighbors[0].row
        == 8
    )


def test_a_trees_path_has_its_counts():
    frame = pd.DataFrame({"wood": ["oak", "oak", "elm", "elm", "elm"], "size": [1, 9, 43.3, 43.4, 1]})
    model = TreeClassifier().fit(frame, ["hard", "hard", "soft", "big", "soft"])
    queries = pd.DataFrame({"wood": ["fir", "elm"], "size": [None, 43.35]}, index=[1, 0])
    assert repr(explain(model, queries, 0)).split("\n")[2:] == [
        "path                      this row      rows  big  hard  soft",
        "all training rows                          5    1     2     2",
        "wood is not oak           fir (unseen)     3    1     0     2",
        "size <= 43.35 or missing  missing          2    0     0     2",
    ]
    assert explain(model, queries, 1).path[-1].condition == "size > 43.349999999999994"


def test_long_and_wide_explanations_are_cut_in_print_alone():
    chain = explain(TreeClassifier().fit(np.arange(300)[:, None], np.arange(300) % 2), [[299]])
    assert len(chain.path) == 300
    assert "(240 more steps)" in repr(chain)
    rows = np.random.default_rng(0).random((40, 30))
    wide = explain(KNNClassifier(20).fit(rows, np.arange(40) % 2), rows, 3)
    assert (len(wide.neighbors), len(wide.neighbors[0].shares)) == (20, 30)
    assert "8 columns that add most, of 30" in repr(wide)
    assert "nearest 15 of 20" in repr(wide)


@pytest.mark.parametrize("estimator", [KNNClassifier(2), TreeClassifier()], ids=repr)
def test_users_text_cannot_steer_the_terminal(estimator):
    frame = pl.DataFrame({"a\x1b[2J": ["x\r", "y\x07"]})
    assert repr(explain(estimator.fit(frame, ["\x1b]0", "\x1b]1"]), frame)).replace("\n", "").isprintable()


@pytest.mark.parametrize(("row", "message"), [(2, "no row 2"), (-1, "at least 0"), (1, "row 1, column 'x0' is inf")])
def test_mistakes_name_the_row(row, message):
    with pytest.raises(InputError, match=message):
        explain(KNNClassifier(1).fit([[0]], ["A"]), [[1], [np.inf]], row)


def test_an_infinite_category_is_still_json():
    model = KNNClassifier(1, categorical_features=[0]).fit([[np.inf], [1.0]], ["A", "B"])
    assert explain(model, [[np.inf]]).to_dict()["values"] == {"x0": "Infinity"}


@pytest.mark.parametrize("kind", ["classes", "weighted classes", "numbers"])
@pytest.mark.parametrize(("rows", "grain"), [(12, 1), (40, 0.01), (400, 0.01), (400, 0.5), (1500, 3)])
def test_an_appraisal_adds_up_to_the_prediction(kind, rows, grain):
    random = np.random.default_rng(rows)
    X = (random.normal(size=(rows + 6, 2)) / grain).round() * grain
    y = X[:, 0] * 3 + np.sin(X[:, 1]) + random.normal(size=rows + 6)
    if kind == "numbers":
        model = AutoKNNRegressor().fit(X[6:], y[6:])
    else:
        weights = {0: 1, 1: 4, 2: 1} if "weighted" in kind else None
        model = AutoKNNClassifier(class_weight=weights).fit(X[6:], np.digitize(y[6:], [-1, 1]))
    expected = model.predict(X[:6]) if kind == "numbers" else model.predict_proba(X[:6]).max(axis=1)
    for at in range(6):
        result = explain(model, X, at)
        balance, voters = result.balance, result.neighbors + result.ties
        values = [v.label if kind == "numbers" else v.label == result.prediction for v in voters]
        added = sum(v.weight * (value + getattr(v, "adjustment", 0)) for v, value in zip(voters, values, strict=True))
        assert added + balance.weight * balance.trend + balance.calibration == pytest.approx(expected[at], abs=1e-6)
        assert sum(v.weight for v in voters) + balance.weight == pytest.approx(1)
        assert balance.total == expected[at]
        assert [n.row for n in result.neighbors] == model.kneighbors(X[at : at + 1])[1][0].tolist()
        assert "total" in repr(result)


def test_an_identifier_names_the_comparables_and_is_saved_with_them(tmp_path):
    size = np.random.default_rng(0).normal(size=60)
    X = pl.DataFrame({"order_id": [f"A-{at * 7}" for at in range(60)], "size": size})
    model = AutoKNNRegressor().fit(X, size * 2, sample_weight=np.arange(60) % 3 > 0)
    save(model, tmp_path / "model")
    for each in (model, load(tmp_path / "model")):
        result = explain(each, X, 4)
        assert all(neighbor.name == f"A-{neighbor.row * 7}" for neighbor in result.neighbors)
        assert "order_id (row)" in repr(result)
    save(TreeClassifier().fit(X, size > 0), tmp_path / "tree")
    assert b"A-14" not in (tmp_path / "tree").read_bytes()
