import json
import runpy
from pathlib import Path

import pandas as pd
import pytest

from nearwood import AutoKNNClassifier, CondensedKNNClassifier, KNNClassifier, TreeClassifier, evaluate, tune

pytestmark = pytest.mark.usefixtures("penguins")


def rows_and_labels(path):
    table = pd.read_csv(path)
    return table, table.pop("species")


def test_evaluate_prints_what_python_does(nearwood):
    nearwood("fit train.csv -t species -k 3 --scale none -o model.nw")
    model, test = KNNClassifier(3, scale=None).fit(*rows_and_labels("train.csv")), rows_and_labels("test.csv")
    scores = evaluate(model, *test)
    assert scores.accuracy == model.score(*test) < 1
    assert nearwood("evaluate model.nw test.csv")[:2] == (0, f"{scores}\n")
    assert json.loads(nearwood("evaluate model.nw test.csv --json").out) == scores.to_dict()


def test_evaluate_counts_new_classes_as_mistakes_and_skips_unlabelled_rows(nearwood):
    Path("a.csv").write_text("x,y\n1.5,a\n9.5,b\n")
    Path("b.csv").write_text("x,truth\n1,a\n2,\n9,c\n")
    nearwood("fit a.csv -t y -k 1 -o model.nw")
    out = nearwood("evaluate model.nw b.csv --target truth").out
    assert "1 of 2 rows" in out
    assert "not in training" in out


def test_evaluate_says_when_auc_is_undefined(nearwood):
    Path("a.csv").write_text("x,y\n1.5,a\n9.5,b\n")
    Path("b.csv").write_text("x,y\n1,a\n9,a\n")
    nearwood("fit a.csv -t y -k 1 -o model.nw")
    assert "undefined  the rows are all of one class" in nearwood("evaluate model.nw b.csv").out


@pytest.mark.parametrize(
    ("options", "estimator", "request_"),
    [
        ("-k 6 --metric euclidean", KNNClassifier(metric="euclidean"), {"largest": 6}),
        ("--model auto -k 3 --folds 2", AutoKNNClassifier(), {"largest": 3, "folds": 2}),
        ("--model condensed -k 2", CondensedKNNClassifier(), {"largest": 2}),
        ("--max-depth auto --validation test.csv", TreeClassifier(), {"validation": "test.csv"}),
    ],
)
def test_tune_prints_what_python_does(nearwood, options, estimator, request_):
    if "validation" in request_:
        request_ = {"validation": rows_and_labels(request_["validation"])}
    tuning = tune(estimator, *rows_and_labels("train.csv"), **request_)
    assert not hasattr(estimator, "classes_")
    assert nearwood(f"tune train.csv -t species {options}")[:2] == (0, f"{tuning}\n")
    assert nearwood(f"tune train.csv -t species {options} --json -o scores.json")[:2] == (0, "")
    assert json.loads(Path("scores.json").read_text()) == tuning.to_dict()


def test_explain_counts_rows_from_one_in_both_files(nearwood, refusal):
    Path("a.csv").write_text("x,y\n0.5,\n1.5,low\n9.5,high\n")
    Path("b.csv").write_text("x\n1\n9\n")
    nearwood("fit a.csv -t y -k 1 -o model.nw")
    found = json.loads(nearwood("explain model.nw b.csv --row 2 --json").out)
    assert (found["row"], found["prediction"], found["neighbors"][0]["row"]) == (2, "high", 3)
    assert "b.csv has only 2 rows" in refusal("explain model.nw b.csv --row 3")


def test_exported_python_predicts_as_the_tree_does(nearwood):
    nearwood("fit train.csv -t species --max-depth 3 -o tree.nw")
    assert nearwood("export tree.nw -o rules.py") == (0, "", "")
    predict = runpy.run_path("rules.py")["predict"]
    exported = [predict(row) for row in pd.read_csv("test.csv").to_dict("records")]
    assert exported == nearwood("predict tree.nw test.csv").out.splitlines()[1:]
    assert nearwood("export tree.nw --to sql").out.startswith("CASE")


def test_only_a_tree_is_exported(nearwood, refusal):
    nearwood("fit train.csv -t species -k 1 -o model.nw")
    assert "--model tree" in refusal("export model.nw --to sql")


def test_redirected_results_are_utf8_in_any_locale_and_notes_stay_out_of_them(nearwood, monkeypatch):
    Path("a.csv").write_text("x,y\n1.5,日\n2.5,b\n9.5,\n", "utf-8")
    nearwood("fit a.csv -t y -k 1 -o model.nw")
    expected = nearwood("evaluate model.nw a.csv")
    assert "日" in expected.out and expected.err
    with Path("out.txt").open("w", encoding="cp1252") as out, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", out)
        patch.setattr("sys.stderr", None)
        assert nearwood("evaluate model.nw a.csv").status == 0
    assert Path("out.txt").read_text("utf-8") == expected.out


def test_a_file_of_many_batches_is_predicted_and_explained_as_one(nearwood, monkeypatch):
    nearwood("fit train.csv -t species -k 3 -o model.nw")
    lines = ("predict model.nw test.csv --proba --keep sex", "explain model.nw test.csv --row 150")
    whole = [nearwood(line) for line in lines]
    monkeypatch.setattr("nearwood.io.decoding.CHUNK_BYTES", 1000)
    assert [nearwood(line) for line in lines] == whole


@pytest.mark.parametrize("model", ["knn -k 3", "auto"])
def test_scoring_the_training_rows_is_pointed_out(nearwood, penguins, model):
    nearwood(f"fit train.csv -t species --model {model} -o model.nw")
    assert "look like the training rows" in nearwood("evaluate model.nw train.csv").err
    assert "look like the training rows" not in nearwood("evaluate model.nw test.csv").err


def test_an_unseen_category_is_explained_by_its_text(nearwood, tmp_path):
    (tmp_path / "train.csv").write_text("wood,y\noak,A\nelm,B\n")
    (tmp_path / "new.csv").write_text("Wood\noak\nfir\n")
    for model in ("knn -k 1", "tree"):
        nearwood(f"fit train.csv -t y --model {model} -o model.nw")
        assert "fir (unseen)" in nearwood("explain model.nw new.csv --row 2").out
        assert json.loads(nearwood("explain model.nw new.csv --row 2 --json").out)["values"] == {"wood": "fir"}
