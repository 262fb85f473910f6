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
    data = pd.DataFrame({"n": range(60), "name": [f"p{n}" for n in range(60)], "x": np.sin(range(60))})
    result = report(data.assign(y=data["n"] > 29), "y")
    assert result.to_dict()["set_aside"] == {"n": "row counter", "name": "identifier"}
    assert "data.drop(columns=['y', 'n', 'name'])" in result.command
    assert result.best is None


def test_sampling_is_stated(monkeypatch):
    monkeypatch.setattr("nearwood.analysis.comparison.MOST_ROWS", 200)
    for module in ("table.holdout", "render.report.wording"):
        monkeypatch.setattr(f"nearwood.{module}.MOST_SCORED_ROWS", 50)
    page = report(np.arange(300.0)[:, None], np.arange(300) > 149).to_html()
    assert "Of the 300 rows, only a stratified sample of 200 were used" in page
    assert "the scores come from a sample: 80 of 200 rows" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "give a target"),
        ({"target": "nope"}, "no column 'nope'"),
        ({"target": "x"}, "continuous"),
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
