"""Thresholds, costs, ranked lists and drift, from the estimators to the saved model and the commands."""

import csv
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

import nearwood
from nearwood.cli import main
from nearwood.table.frames import as_labels
from nearwood.table.scores import AUC, BALANCED, LOG_LOSS
from nearwood.table.target import Prediction

MODELS = [nearwood.KNNClassifier(20), nearwood.AutoKNNClassifier(), nearwood.TreeClassifier(max_leaf_nodes=6)]


def customers(rows, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"minutes": random.gamma(3, 40, rows), "plan": random.choice(["a", "b", "c"], rows)})
    X["refunds"] = np.where(random.random(rows) < 0.8, 0, random.gamma(2, 3, rows))
    return X, np.where(X["minutes"] / 50 + random.logistic(size=rows) > 5, "left", "stayed")


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_are_scikit_learns(classes):
    random = np.random.default_rng(0)
    truth, shares = (
        as_labels(random.integers(classes, size=200) % 3 % classes),
        random.integers(1, 4, (200, min(classes, 3))),
    )
    shares = shares / shares.sum(axis=1, keepdims=True)
    prediction = Prediction(shares.argmax(axis=1), shares)
    found = [score.of(score.losses(truth, prediction).mean()) for score in (AUC, BALANCED, LOG_LOSS)]
    auc = roc_auc_score(truth.values, shares[:, 1] if classes == 2 else shares, multi_class="ovr")
    assert found == pytest.approx(
        [auc, balanced_accuracy_score(truth.values, prediction.values), log_loss(truth.values, shares)]
    )


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_costs_choose_a_threshold_that_is_saved_and_lowers_the_cost(model, tmp_path):
    (X, y), (new, truth), costs = customers(1500), customers(2000, 1), {"missed": 100, "false_alarm": 15}
    nearwood.save(clone(model).set_params(costs=costs).fit(X, y), tmp_path / "model")
    loaded = nearwood.load(tmp_path / "model")
    flagged = loaded.predict(new) == "left"
    assert loaded.threshold_ == clone(loaded).fit(X, y).threshold_ == 15 / 115
    np.testing.assert_array_equal(flagged, loaded.predict_proba(new)[:, 0] >= 15 / 115)
    cost = 100 * np.sum(~flagged & (truth == "left")) + 15 * np.sum(flagged & (truth != "left"))
    plain = clone(model).fit(X, y)
    assert (
        nearwood.evaluate(loaded, new, truth).cost.total
        == cost
        == nearwood.evaluate(plain, new, truth, costs=costs).cost.total
    )
    assert cost < 0.8 * nearwood.evaluate(loaded, new, truth, threshold=0.5).cost.total


def test_class_weights_do_not_change_what_costs_decide():
    (X, y), new = customers(800), customers(500, 1)[0]
    costs = {"missed": 10, "false_alarm": 1.3}
    plain, weighted = (
        nearwood.KNNClassifier(20, costs=costs, class_weight=each).fit(X, y) for each in (None, "balanced")
    )
    np.testing.assert_array_equal(plain.predict(new), weighted.predict(new))


def test_the_top_rows_of_a_stream_are_ranked(tmp_path, capsys, monkeypatch):
    (X, y), new = customers(600), customers(300, 1)[0].assign(id=range(1000, 1300))
    nearwood.save(model := nearwood.KNNClassifier(9).fit(X, y), tmp_path / "model")
    new.to_parquet(tmp_path / "new.parquet")
    monkeypatch.setattr("nearwood.io.parquet.BATCH_CELLS", 250)
    assert (
        main(
            [
                "predict",
                str(tmp_path / "model"),
                str(tmp_path / "new.parquet"),
                "--top",
                "40",
                "--keep",
                "id",
                "--reasons",
                "1",
            ]
        )
        == 0
    )
    header, *rows = csv.reader(capsys.readouterr().out.splitlines())
    risks = model.predict_proba(new)[:, 0]
    assert header == ["rank", "row", "id", "prediction", "probability_left", "reason_1", "effect_1"]
    expected = [
        [rank + 1, at + 1, at + 1000, risks[at]] for rank, at in enumerate(np.argsort(-risks, kind="stable")[:40])
    ]
    assert [[*map(int, row[:3]), float(row[4])] for row in rows] == expected


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_predict_and_evaluate_name_the_columns_that_moved(model, tmp_path, capsys):
    nearwood.save(clone(model).fit(*customers(800)), path := str(tmp_path / "model"), target="y")
    new, truth = customers(400, 1)
    for changes in (
        {},
        {"minutes": new["minutes"] * 60},
        {"refunds": new["refunds"] * 100},
        {"plan": "z"},
        {"minutes": np.nan},
    ):
        new.assign(y=truth, **changes).to_csv(data := str(tmp_path / "new.csv"), index=False)
        assert main(["predict", path, data]) == main(["evaluate", path, data, "--json", "-o", path + ".json"]) == 0
        said = capsys.readouterr().err.partition("moved far")[2].partition("\n")[0]
        assert [name for name in new if repr(name) in said] == list(changes)
        assert [drift["column"] for drift in json.loads((tmp_path / "model.json").read_text())["drift"]] == list(
            changes
        )


@pytest.mark.parametrize(("trained", "rows"), [(15, 500), (60, 1), (60, 12), (2000, 5), (2000, 40)])
def test_a_fresh_sample_has_not_moved(trained, rows):
    for seed in range(40):
        X, y = customers(trained + rows, seed)
        X["town"] = pd.Categorical(np.random.default_rng(seed).integers(1 + trained // 5, size=len(X)))
        assert nearwood.drift(nearwood.TreeClassifier(1).fit(X[:trained], y[:trained]), X[trained:]) == []


def test_results_show_as_tables_in_a_notebook_and_keep_markup_as_text():
    X, y = customers(200)
    X, y = X.rename(columns={"plan": "<b>plan"}), np.strings.add("<b>", y)
    model = nearwood.AutoKNNClassifier().fit(X, y)
    for result in (nearwood.describe(X), nearwood.evaluate(model, X, y), nearwood.explain(model, X)):
        html = result._repr_html_()
        assert "<td" in html and "&lt;b&gt;" in html and "<b>" not in html


def test_years_and_prices_do_not_share_an_axis():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"year": random.integers(2000, 2020, 90), "price": random.uniform(900, 9000, 90)})
    assert "deviations" in nearwood.plot_histogram(X).get_xlabel()
    for plot in (nearwood.plot_lines, nearwood.plot_row_boxes):
        assert "deviations" in plot(X).get_ylabel()
        assert plot(X.assign(year=X["price"] * 2)).get_ylabel() == "Value"


def test_naming_the_other_class_positive_keeps_the_models_decision():
    (X, y), new = customers(600), customers(500, 1)
    model = nearwood.KNNClassifier(20, costs={"missed": 9, "false_alarm": 1}).fit(X, y)
    assert nearwood.evaluate(model, *new, positive="stayed").cost.total == nearwood.evaluate(model, *new).cost.total


def test_a_target_in_another_unit_is_named():
    X = customers(300)[0]
    y = X.pop("minutes") + 1000
    assert [drift.column for drift in nearwood.evaluate(nearwood.KNNRegressor().fit(X, y), X, y / 1000).drift] == [
        "minutes"
    ]
