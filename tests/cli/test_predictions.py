import io
import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from nearwood import AutoKNNClassifier, CondensedKNNClassifier, InputError, KNNClassifier, TreeClassifier
from nearwood.cli.outputs import write_columns
from nearwood.neighbors.knn import KNNModel

pytestmark = pytest.mark.usefixtures("penguins")
CLASSIFY = "classify train.csv test.csv -t species -k 3"


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ("", AutoKNNClassifier()),
        ("-k 9 --metric euclidean --scale none", KNNClassifier(9, metric="euclidean", scale=None)),
        ("--weights distance --class-weight Gentoo=9", KNNClassifier(weights="distance", class_weight={"Gentoo": 9})),
        ("--method one_pass", CondensedKNNClassifier(method="one_pass")),
        ("--max-depth 2 --criterion gini", TreeClassifier(2, criterion="gini")),
    ],
)
def test_classify_equals_fit_then_predict_equals_python(nearwood, options, estimator):
    status, out, _ = nearwood(f"classify train.csv test.csv -t species --proba {options}")
    assert nearwood(f"fit train.csv -t species -o model.nw {options}")[:2] == (0, "")
    assert nearwood("predict model.nw test.csv --proba")[:2] == (status, out)
    train, test, found = pd.read_csv("train.csv"), pd.read_csv("test.csv"), pd.read_csv(io.StringIO(out))
    estimator.fit(train.drop(columns="species"), train["species"])
    assert list(found) == ["prediction", "probability_Adelie", "probability_Chinstrap", "probability_Gentoo"]
    assert found.pop("prediction").tolist() == estimator.predict(test).tolist()
    assert found.to_numpy() == pytest.approx(estimator.predict_proba(test))


def test_labels_and_kept_columns_come_back_as_written(nearwood):
    Path("a.csv").write_text('x,y\n1.5,007\n5.5,"a,b"\n9.5,None\n')
    Path("b.csv").write_text("code,prediction,x\n01,old,9\n02,old,1\n03,old,5\n")
    status, out, err = nearwood("classify a.csv b.csv -t y -k 1 --keep code,prediction")
    assert (status, out) == (0, 'code,input_prediction,prediction\n01,old,None\n02,old,007\n03,old,"a,b"\n')
    assert "Model: knn, k = 1" in err


@pytest.mark.parametrize(("name", "read"), [("p.csv", pd.read_csv), ("p.parquet", pd.read_parquet)])
def test_a_file_gets_what_standard_output_would(nearwood, name, read):
    assert nearwood(f"{CLASSIFY} -o {name}")[:2] == (0, "")
    assert ["prediction", *read(name)["prediction"]] == nearwood(CLASSIFY).out.splitlines()


def test_folders_and_globs_are_read_as_one_table(nearwood):
    for name in ("train", "test"):
        header, *rows = Path(f"{name}.csv").read_text().splitlines(keepends=True)
        Path(name).mkdir()
        Path(name, "part-2.csv").write_text("".join([header, *rows[:50]]))
        Path(name, "part-10.csv").write_text("".join([header, *rows[50:]]))
    assert nearwood("classify train 'test/*.csv' -t species -k 3")[:2] == (0, nearwood(CLASSIFY).out)


def test_two_sheets_of_one_workbook(nearwood):
    with pd.ExcelWriter("book.xlsx") as book:
        for name in ("test", "train"):
            pd.read_csv(f"{name}.csv").to_excel(book, sheet_name=name, index=False)
    found = nearwood("classify book.xlsx book.xlsx -t species -k 3 --sheet train --test-sheet test")
    assert found[:2] == (0, nearwood(CLASSIFY).out)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{CLASSIFY} -o ./test.csv", "also an input"),
        ("fit train.csv -t species -o train.csv", "also an input"),
        ("tune train.csv -t species --validation test.csv -o test.csv", "also an input"),
        ("classify . test.csv -t species -o new.csv", "would become a part"),
        ("classify train.csv 'te*.csv' -t species -o temp.csv", "would become a part"),
        (f"{CLASSIFY} -o nowhere/p.csv", "there is no folder nowhere"),
        (f"{CLASSIFY} -o .", "it is a folder"),
        (f"{CLASSIFY} -o p.pdf", "p.pdf"),
        ("classify train.csv absent.csv -t species", "absent.csv"),
        ("classify - - -t species", "only one of the files"),
        ("fit train.csv -t species -o test.csv", "fit writes a model"),
        ("fit train.csv -t species -o -", "cannot go to standard output"),
    ],
)
def test_bad_paths_are_refused_before_anything_is_read(nearwood, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = nearwood(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("classify train.csv test.csv -t specie", "'species'"),
        ("classify train.csv test.csv", "--target"),
        ("classify train.csv test.csv -t species -k 500", "k is 500, but there are only 172"),
        ("fit train.csv -t species -k 173 -o model.nw", "k is 173, but there are only 172"),
        ("tune train.csv -t species --folds 3 --validation test.csv", "drop one of them"),
        ("tune train.csv -t species --test-sheet 2", "--validation"),
        (f"{CLASSIFY} --keep iland", "'island'"),
        ("predict test.csv test.csv", "test.csv"),
    ],
)
def test_mistakes_name_their_remedy(refusal, line, message):
    assert message in refusal(line)


def test_a_models_complaint_names_the_file_and_its_row(refusal):
    Path("a.csv").write_text("x,y\n1.5,a\n2.5,b\n")
    Path("b.csv").write_text("x\n1\n1e300\n")
    assert "b.csv: row 2 is too far" in refusal("classify a.csv b.csv -t y -k 1 --metric euclidean")


@pytest.mark.parametrize("path", [None, "test.csv"])
def test_a_late_failure_writes_nothing(nearwood, capsys, path):
    def batches():
        yield {"prediction": pd.Series(["a"]).to_numpy(object)}
        raise InputError("late")

    before = Path("test.csv").read_bytes()
    with pytest.raises(InputError, match="late"):
        write_columns(batches(), path)
    assert (capsys.readouterr().out, Path("test.csv").read_bytes()) == ("", before)


def test_control_characters_reach_a_pipe_as_they_are_but_never_a_terminal(nearwood, monkeypatch):
    Path("a.csv").write_text("x\x1b[1m,y\n1.5,a\x1b[2J\n5.5,b\n1.6,a\x1b[2J\n5.6,b\n")
    assert "\na\x1b[2J\n" in nearwood("classify a.csv a.csv -t y -k 1").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    for line in (
        "fit a.csv -t y -k 1 -o knn.nw",
        "fit a.csv -t y --model tree -o tree.nw",
        "predict knn.nw a.csv",
        "predict knn.nw test.csv",
        "evaluate knn.nw a.csv",
        "explain knn.nw a.csv --row 1",
        "explain tree.nw a.csv --row 1",
        "export tree.nw --to sql",
    ):
        _, out, err = nearwood(line)
        assert "\x1b" not in out + err
        assert line.startswith("fit") or "\\x1b" in out + err


def test_labels_that_look_like_gaps_are_named_as_classes(nearwood, tmp_path):
    (tmp_path / "data.csv").write_text("x,y\n1,None\n2,NA\n3,other\n")
    _, out, err = nearwood("classify data.csv data.csv -t y -k 1")
    assert out == "prediction\nNone\nNA\nother\n"
    assert "are classes (--missing makes them gaps)" in err


@pytest.mark.parametrize("command", ["predict", "predict --top 10% --positive Adelie", "explain --row 1"])
def test_nothing_is_written_from_a_model_whose_file_changed(
    nearwood, refusal, penguins, monkeypatch, tmp_path, command
):
    def touching(model, *arguments, **settings):
        os.utime("model.nw", (1, 1))
        return predict(model, *arguments, **settings)

    nearwood("fit train.csv -t species -k 3 -o model.nw")
    predict = KNNModel.predict
    monkeypatch.setattr(KNNModel, "predict", touching)
    assert "written to while it was in use" in refusal(f"{command} model.nw test.csv -o out.csv")
    assert not (tmp_path / "out.csv").exists()
