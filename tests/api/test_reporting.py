import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearwood
from nearwood.api.reporting import report


def scores(result):
    return {model["name"]: model["accuracy"] for model in result.to_dict()["models"]}


def test_a_file_and_its_frames_give_the_same_report_and_code_that_runs(project_root, tmp_path):
    path = project_root / "samples" / "penguins.csv"
    data = pd.read_csv(path)
    X, y = data.drop(columns="species"), data["species"]
    results = [report(path, "species", output=tmp_path / "page.html"), report(data, "species"), report(X, y)]
    assert (tmp_path / "page.html").read_text() == results[0].to_html()
    for result in results:
        assert scores(result) == scores(results[0])
        fitted = eval(result.command, {"nearwood": nearwood, "data": data, "X": X, "y": y})
        assert fitted.model_.kind.name == result.best
    assert scores(report(pl.from_pandas(data), "species")) == scores(results[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [2, 3, 5, 12])
@pytest.mark.parametrize("split", [None, "group", "time", "test"])
def test_tiny_tables_claim_nothing(rows, split):
    data = pd.DataFrame({"empty": np.nan, "same": "x", "g": np.arange(rows) // 1.5 + (np.arange(rows) > 0), "y": "a"})
    data.loc[0, "y"] = "b"
    result = report(data, "y", **{split: data[:1].assign(same="new") if split == "test" else "g"} if split else {})
    assert result.best is None
    assert "<h1>Nothing beats the baseline</h1>" in result.to_html()
    assert len(json.loads(json.dumps(result.to_dict(), allow_nan=False))["models"]) == 5


def test_hundreds_of_classes_and_columns_make_a_short_page():
    rng, y = np.random.default_rng(0), np.arange(450) % 150
    result = report(rng.normal(size=(150, 100))[y] + rng.normal(scale=0.1, size=(450, 100)), y)
    assert result.accuracy > 0.99
    assert [notice.kind for notice in result.notices] == ["rare_classes"]
    assert "too many classes for a matrix" in (page := result.to_html())
    assert len(page) < 200_000


def test_a_frame_s_row_counter_and_identifier_are_set_aside():
    data = pd.DataFrame(
        {"n": range(60), "name": [f"p{n}" for n in range(60)], "x": np.random.default_rng(0).normal(size=60)}
    )
    result = report(data.assign(y=data["n"] > 29), "y")
    assert result.to_dict()["set_aside"] == {"n": "row counter", "name": "identifier"}
    assert result.best is None


def test_sampling_is_stated(monkeypatch):
    monkeypatch.setattr("nearwood.analysis.comparison.MOST_COMPARED_ROWS", 200)
    for module in ("table.holdout", "render.report.wording"):
        monkeypatch.setattr(f"nearwood.{module}.MOST_SCORED_ROWS", 50)
    page = report(np.arange(300.0)[:, None], np.arange(300) > 149, independent=True).to_html()
    assert "Of the 300 rows, only a stratified sample of 200 were used" in page
    assert "the scores come from a sample: 80 of 200 rows" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a target"),
        ({"target": "nope"}, "no column 'nope'"),
        ({"target": "x", "score": "auc"}, "rmse or mae"),
        ({"target": "y", "costs": {"missed": 3}}, "missed and false-alarm"),
        ({"target": "y", "positive": 7}, "no class 7"),
        ({"target": "y", "time": "kind"}, "a date or a number"),
        ({"target": [0, 1]}, "4 rows but 2 labels"),
        ({"target": [0, 1, 0, 1], "test": 3}, "must be a pair"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(nearwood.InputError, match=message):
        report(pd.DataFrame({"x": [0.5, 1, 2, 3], "kind": list("abab"), "y": [0, 0, 1, 1]}), **options)


@pytest.mark.parametrize("name", [str, int])
def test_training_rows_of_a_test_group_are_left_out(name):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=120), "site": [name(row // 10) for row in range(120)]})
    data["y"] = data["x"] > 0
    result = report(data[:85], "y", test=data[85:], group="site")
    assert result.comparison.group_mates == 5


def loans(rows=2500):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(rows, 3))).add_prefix("x")
    return data.assign(status=np.where(data["x0"] + random.logistic(size=rows) > 3.4, "bad", "good"))


def test_a_rare_class_is_ranked_by_log_loss_and_costs_choose_the_threshold():
    data = loans()
    result = report(data, "status", costs={"missed": 100, "false_alarm": 15})
    figures = result.to_dict()
    assert (figures["score"], figures["positive"], figures["threshold"]) == ("log-loss", "bad", 15 / 115)
    assert figures["best"]["beats_baseline"] and figures["models"][0]["auc"] > 0.68
    assert [model["score"] for model in figures["models"]] == sorted(model["log_loss"] for model in figures["models"])
    assert figures["headline"] == f'The riskiest tenth holds {figures["top_tenth"]:.0%} of the "bad" rows'
    chosen = next(row for row in figures["thresholds"] if row["threshold"] == 15 / 115)
    assert (
        chosen["cost"]
        == 100 * chosen["missed"] + 15 * (chosen["flagged"] - chosen["found"])
        == figures["models"][0]["cost"]
    )
    assert eval(result.command, {"nearwood": nearwood, "data": data}).threshold_ == 15 / 115
    assert report(data, "status", score="accuracy").best is None


@pytest.mark.parametrize("score", ["log-loss", "accuracy", "balanced", "auc", "rmse", "mae"])
def test_each_score_ranks_and_each_command_fits_the_scored_model(score):
    data, target = loans(500), "x1" if score in ("rmse", "mae") else "status"
    data["x1"] += 2 * data["x2"]
    result = report(data[:350], target, test=data[350:], score=score)
    key = {"log-loss": "log_loss", "balanced": "balanced_accuracy"}.get(score, score)
    for model in result.to_dict()["models"]:
        assert model["score"] == pytest.approx(model[key])
        if model["command"]:
            fitted = eval(model["command"], {"nearwood": nearwood, "data": data[:350]})
            assert getattr(nearwood.evaluate(fitted, data[350:], data[target][350:]), key) == pytest.approx(model[key])
    assert "<h1>" in result.to_html()


def test_numbers_get_a_headline_in_percent_and_ranges_that_hold():
    random = np.random.default_rng(0)
    area = random.uniform(40, 200, 600)
    result = report(pd.DataFrame({"area": area, "price": 1000 * area * random.lognormal(0, 0.1, 600)}), "price")
    assert 'is typically within 6% of "price"' in result.to_dict()["headline"]
    assert result.to_dict()["bands"][0]["held"] == pytest.approx(0.9, abs=0.04)
    assert "Errors by size" in result.to_html()


def coin_flips(kind, rows=300):
    random = np.random.default_rng(1)
    once = pd.DataFrame(random.normal(size=(rows, 5))).add_prefix("x").assign(y=random.choice(["a", "b"], rows))
    if kind == "rounded":
        return pd.concat([once, once.round(6)])
    if kind == "batch":
        return pd.concat([once.assign(batch=1), once.assign(batch=2)])
    if kind == "visits":
        once["customer_id"] = random.permutation(rows) + 1000
        return pd.concat([once.assign(x0=random.normal(size=rows)) for _ in range(3)])
    walk = pd.DataFrame(random.normal(size=(3 * rows, 5)).cumsum(axis=0)).add_prefix("x")
    walk["y"] = np.repeat(random.choice(["a", "b"], 3 * rows // 10), 10)
    return (
        walk
        if kind == "order"
        else walk.assign(day=pd.date_range("2020", periods=len(walk))).sample(frac=1, random_state=0)
    )


@pytest.mark.parametrize(
    ("kind", "found"),
    [
        ("rounded", {"near_copies": True}),
        ("batch", {"near_copies": True}),
        ("visits", {"group": "customer_id"}),
        ("order", {"in_order": True}),
        ("dated", {"time": "day"}),
    ],
)
def test_related_rows_do_not_flatter(kind, found, tmp_path):
    (data := coin_flips(kind)).to_csv(tmp_path / "data.csv", index=False)
    for given in (data, tmp_path / "data.csv"):
        result = report(given, "y")
        assert (result.to_dict()["relations"], result.best) == (found, None)
        assert "independent=True" in result.notices[0].text
        command = next(model["command"] for model in result.to_dict()["models"] if model["name"] == "auto")
        fitted, scored = eval(command, {"nearwood": nearwood, "data": data}), result.comparison.fitted("auto")
        np.testing.assert_allclose(
            fitted.predict_proba(data), scored.predict(result.comparison.examples.table, 1, True)[1]
        )
    assert report(data, "y", independent=True).accuracy > 0.72


def test_different_people_with_equal_features_are_not_copies():
    random = np.random.default_rng(0)
    people = pd.DataFrame({"age": random.integers(1, 80, 150), "fare": random.random(150).round(3) * 90})
    people = pd.concat([people, *[people[:3]] * 10]).assign(name=[f"Rider {at}" for at in range(180)])
    result = report(people.assign(saved=people["age"] < 30), "saved").to_dict()
    assert (result["scored_rows"], result["relations"]) == (180, {})
    assert "duplicates" not in [finding["kind"] for finding in result["findings"]]


def test_test_rows_that_have_moved_are_named():
    data = loans(400)
    result = report(data[:300], "status", test=data[300:].assign(x1=data["x1"][300:] * 60))
    assert [drift["column"] for drift in result.to_dict()["drift"]] == ["x1"]


def test_a_few_vast_numbers_do_not_hide_a_clear_win():
    size = np.random.default_rng(0).lognormal(0, 1.5, 200)
    assert report(pd.DataFrame({"size": size, "y": size * np.random.default_rng(1).lognormal(0, 0.1, 200)}), "y").best


def test_a_paste_with_fresh_identifiers_does_not_flatter():
    random = np.random.default_rng(0)
    once = pd.DataFrame(random.integers(7, size=(300, 4))).add_prefix("x").assign(y=random.choice(["a", "b"], 300))
    assert report(pd.concat([once, once]).assign(id=[f"P{at}" for at in range(600)]), "y").best is None


def test_customers_who_keep_coming_back_are_not_dropped_from_a_split_by_time():
    data = loans(500).assign(customer_id=np.arange(500) % 50, day=pd.date_range("2020", periods=500))
    assert report(data, "x0", time="day").to_dict()["relations"] == {"time": "day"}
    with pytest.raises(nearwood.InputError, match="name of a column"):
        report(data, "x0", group=data["customer_id"])
