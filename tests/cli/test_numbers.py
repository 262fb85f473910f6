import io
import json
import re

import numpy as np
import pandas as pd
import pytest

from nearwood import KNNClassifier, KNNRegressor, TreeRegressor, load, read_table


@pytest.fixture(autouse=True)
def sales(tmp_path):
    """Prices as a person writes them, in train.csv and test.csv."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"area": rng.integers(30, 200, 300), "town": rng.choice(["Ayr", "Ely"], 300)})
    frame["trust"], frame["rooms"] = rng.choice([0, 0.5, 2], 300), frame["area"] // 40
    frame["price"] = frame["area"] * 900 + (frame["town"] == "Ely") * 30_000 + rng.integers(9000, size=300)
    written = frame.assign(price=frame["price"].map("${:,}".format))
    written[:200].to_csv(tmp_path / "train.csv", index=False)
    written[200:].to_csv(tmp_path / "test.csv", index=False)
    return frame


def table_in(text):
    return pd.read_csv(io.StringIO(text), float_precision="round_trip")


@pytest.mark.parametrize(("options", "estimator"), [("-k 4", KNNRegressor(4)), ("--max-depth 4", TreeRegressor(4))])
def test_the_commands_give_pythons_numbers_and_ranges(nearwood, sales, options, estimator):
    X = sales[["area", "town", "rooms"]]
    model = estimator.fit(X[:200], sales["price"][:200], sales["trust"][:200])
    expected = np.column_stack([model.predict(X[200:]), *model.predict_interval(X[200:], 0.8)])
    fitted = nearwood(f"fit train.csv -t price --weight trust {options} -o m.nw")
    assert "Task: regress 'price'" in fitted.err and "weightless rows" in fitted.err
    for line in (f"regress train.csv test.csv -t price --weight trust {options}", "predict m.nw test.csv"):
        found = table_in(nearwood(f"{line} --interval 80%").out)
        assert list(found) == ["prediction", "low", "high"] and np.array_equal(found, expected)
    assert np.array_equal(
        estimator.fit(*read_table("train.csv", "price", weight="trust")).predict(X[200:]), expected[:, 0]
    )
    scores = json.loads(nearwood("evaluate m.nw test.csv --json").out)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((expected[:, 0] - sales["price"][200:]) ** 2)))
    assert scores["r2"] == pytest.approx(load("m.nw").score(*read_table("test.csv", "price", like=load("m.nw"))))
    told = json.loads(nearwood("explain m.nw test.csv --row 2 --json").out)
    assert told["prediction"] == expected[1, 0] and told["range"][0] < expected[1, 1]
    assert "90% range" in nearwood("explain m.nw test.csv --row 2").out
    tuned = json.loads(nearwood(f"tune train.csv -t price {options} --json").out)
    assert tuned["best_rmse"] == min(score["held_out"] for score in tuned["scores"])


@pytest.mark.parametrize(
    "plot", ["predicted", "residuals", "tune", "learning --steps 2", "surface --columns area,town", "tree"]
)
def test_plots_take_numbers(nearwood, tmp_path, plot):
    assert nearwood(f"plot {plot} train.csv -t price --max-depth 3 -o p.svg").status == 0
    drawn = (tmp_path / "p.svg").read_text()
    assert "ccuracy" not in drawn and ("RMSE" in drawn or "price" in drawn or "mean" in drawn)


def test_few_whole_numbers_are_classes_unless_told_otherwise(nearwood):
    assert "classify 'rooms', 5 classes (`--task regress`" in nearwood("fit train.csv -t rooms -k 9 -o m.nw").err
    assert isinstance(load("m.nw"), KNNClassifier)
    nearwood("fit train.csv -t rooms -k 9 --task regress -o m.nw")
    assert isinstance(load("m.nw"), KNNRegressor)
    nearwood("fit train.csv -t price -k 1 --task classify -o m.nw")
    assert load("m.nw").classes_[0].startswith("$")


def test_an_arff_files_own_weights_are_used(nearwood, tmp_path):
    (tmp_path / "w.arff").write_text(
        "@relation r\n@attribute x numeric\n@attribute y {a,b}\n@data\n1,a\n2,a\n4,b,{2.5}\n"
    )
    assert nearwood("classify w.arff w.arff -k 3").out.split() == ["prediction", "b", "b", "b"]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("inf,1", "", "line 32, column 'y' is infinity"),
        ("ask,1", "", "line 32, column 'y': 'ask' is not a number.*--numeric 'y'"),
        ("1e300,1", "", "line 32, column 'y'.* is beyond"),
        ("2.5,-1", "--weight w", "line 32, column 'w'.* is no weight"),
        ("2.5,", "--weight w", "line 32, column 'w': an empty cell is no weight"),
        ("2.5,1", "--weight y", "cannot also be the weight"),
        ("2.5,1", "--model condensed", "--model condensed is for classes"),
        ("2.5,1", "--class-weight balanced", "--class-weight is for classes"),
        ("2.5,1", "--criterion gini", "squared_error"),
    ],
)
def test_mistakes_are_named(refusal, tmp_path, cells, options, message):
    rows = [f"{at % 7},{at * 1.37:.2f},1" for at in range(30)]
    (tmp_path / "bad.csv").write_text("\n".join(["x,y,w", *rows, f"3,{cells}", "3,1.11,1", ""]))
    assert re.search(message, refusal(f"fit bad.csv -t y {options} -o m.nw"))


def test_each_task_points_to_the_other(nearwood, refusal):
    assert "nearwood regress" in refusal("classify train.csv test.csv -t price")
    nearwood("fit train.csv -t price -k 3 -o numbers.nw")
    nearwood("fit train.csv -t town -k 3 -o classes.nw")
    assert "--interval 0.9" in refusal("predict numbers.nw test.csv --proba")
    assert "--proba" in refusal("predict classes.nw test.csv --interval 0.9")
    assert "for classes" in refusal("plot roc numbers.nw test.csv -o p.png")
    assert "target of numbers" in refusal("plot residuals classes.nw test.csv -o p.png")
