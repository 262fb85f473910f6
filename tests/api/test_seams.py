"""What must hold between the reader, the estimators, model files and scikit-learn's tools."""

import json
import multiprocessing
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from file_reading import saved
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import RFE
from sklearn.inspection import permutation_importance
from sklearn.model_selection import cross_val_score

import nearwood
from nearwood import AutoKNNClassifier, InputError, KNNClassifier, TreeClassifier, read_table
from nearwood.cli import main

SAVED = Path(__file__).parent.parent / "saved"
RANDOM = np.random.default_rng(0)
SIZE = RANDOM.normal(size=200)
IS_LARGE = SIZE + RANDOM.normal(size=200) / 3 > 0


def predicted(capsys, folder, training, queries, *options):
    model = str(folder / "model.nw")
    assert main(["fit", str(saved(folder, training, "train.csv")), "-t", "y", "-k", "1", *options, "-o", model]) == 0
    assert main(["predict", model, str(saved(folder, training if queries is None else queries))]) == 0
    return capsys.readouterr().out.split()[1:]


def test_a_format_1_model_of_amounts_with_units_opens(tmp_path):
    expected = json.loads((SAVED / "expected.json").read_text())["units"]
    model = nearwood.load(SAVED / "units.model")
    assert model.predict(read_table(saved(tmp_path, expected["file"]), like=model)).tolist() == expected["predictions"]
    with pytest.raises(InputError, match="was in kg"):
        read_table(saved(tmp_path, expected["file"].replace("kg", "lb")), like=model)


def test_save_writes_nothing_that_would_not_load(tmp_path):
    model = KNNClassifier(1).fit([[0], [1]], ["a", "b"]).set_params(class_weight={"a": -1})
    with pytest.raises(InputError, match="cannot be saved"):
        nearwood.save(model, tmp_path / "model.nw")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("training", "options"),
    [
        ("x,y\n0,a\n-999,b\n10,c\n", ["--missing=-999"]),
        ("x,y\n0,a\nlost,b\n10,c\n", ["--numeric", "x"]),
        ("x;z;y\n1,000;0.5;a\n2;0.5;b\n3;0.5;c\n", ["--decimal", ","]),
        ("x,y\n01/02/2024,a\n02/01/2024,b\n03/04/2024,c\n", ["--date-order", "mdy"]),
        ("x:y\n1:a\n2:b\n3:c\n", ["--separator", ":"]),
        ("щи,y\nжил,a\nшил,b\nпил,c\n".encode("cp1251"), ["--encoding", "cp1251"]),
    ],
)
def test_a_model_remembers_how_its_file_was_read(tmp_path, capsys, training, options):
    assert predicted(capsys, tmp_path, training, None, *options) == ["a", "b", "c"]


def test_a_later_file_may_have_a_layout_of_its_own(tmp_path, capsys):
    training = "x:y\nжил:a\nшил:b\n".encode("cp1251")
    options = ["--separator", ":", "--encoding", "cp1251"]
    assert predicted(capsys, tmp_path, training, "z,x\n1,шил\n2,жил\n", *options) == ["b", "a"]


def test_a_model_of_a_file_without_a_header_predicts_its_first_row(tmp_path, capsys):
    options = ["--header", "0", "-t", "column3"]
    assert predicted(capsys, tmp_path, "oak,tall,a\nelm,low,b\n", "oak,tall\nelm,low\n", *options) == ["a", "b"]


@pytest.mark.parametrize(
    ("last", "is_example"),
    [("Max,N,6", True), ("NA,NA,6", True), (",,6", True), ("Total,N,6", True), ("Max,,2", True), ("Total,,6", False)],
)
def test_a_last_row_is_predicted_unless_it_says_total_and_has_no_trained_category(tmp_path, capsys, last, is_example):
    training = "plan,area,x,y\nBasic,N,1,a\nPlus,S,2,b\nMax,N,3,a\n"
    queries = f"plan,area,x\nBasic,N,1\nPlus,S,2\nPlus,S,3\n{last}\n"
    assert len(predicted(capsys, tmp_path, training, queries)) == 3 + is_example
    assert len(read_table(tmp_path / "train.csv")) == 3


@pytest.mark.parametrize("estimator", [TreeClassifier(5), AutoKNNClassifier()], ids=["tree", "auto"])
@pytest.mark.parametrize(
    "ids", [[f"C{row}" for row in range(200)], np.arange(200) * 7 + 1000, pd.Categorical(map(str, range(0, 600, 3)))]
)
def test_an_identifier_is_set_aside_unless_the_user_keeps_it(estimator, ids):
    X = pd.DataFrame({"customer_id": ids, "size": SIZE})
    model = clone(estimator).fit(X, IS_LARGE)
    assert (model.set_aside_, model.feature_importances_.tolist()) == ({"customer_id": "identifier"}, [0, 1])
    assert model.feature_names_in_.tolist() == ["customer_id", "size"]
    expected = clone(estimator).fit(X[["size"]], IS_LARGE).predict(X).tolist()
    assert [model.predict(form).tolist() for form in (X, X[["size"]], X.to_numpy())] == [expected] * 3
    assert clone(estimator).set_params(categorical_features="customer_id").fit(X, IS_LARGE).set_aside_ == {}


def test_numeric_features_keeps_a_counter():
    X = pd.DataFrame({"step": range(200), "size": SIZE})
    assert TreeClassifier().fit(X, IS_LARGE).set_aside_ == {"step": "row counter"}
    assert TreeClassifier(1, numeric_features=["step"]).fit(X, X["step"] > 80).score(X, X["step"] > 80) == 1


def test_a_declared_identifier_is_set_aside(tmp_path):
    lines = ["@relation r", f"@attribute code {{{','.join(f'c{row}' for row in range(200))}}}", "@attribute size real"]
    lines += ["@attribute y {yes,no}", "@data"]
    lines += [
        f"c{row},{size},{'yes' if large else 'no'}"
        for row, (size, large) in enumerate(zip(SIZE, IS_LARGE, strict=True))
    ]
    X, y = read_table(saved(tmp_path, "\n".join(lines)), "y")
    assert TreeClassifier().fit(X, y).set_aside_ == {"code": "identifier"}
    assert cross_val_score(KNNClassifier(15), X, y, scoring="roc_auc").mean() > 0.9


def test_classes_are_sorted_and_a_tie_goes_to_the_first_declared(tmp_path):
    X, y = read_table(saved(tmp_path, "@attribute x real\n@attribute y {yes,no}\n@data\n0,no\n2,yes\n9,yes"), "y")
    model = KNNClassifier(2).fit(X, y)
    assert (model.classes_.tolist(), model.predict([[1]]).tolist()) == (["no", "yes"], ["yes"])
    assert model.predict_proba([[8]]).tolist() == [[0, 1]]


def test_text_that_holds_a_stray_among_many_numbers_is_not_lost():
    X = pd.DataFrame({"size": [*map(str, SIZE[1:]), "tall"]})
    with pytest.raises(InputError, match=r"row 199, column 'size': 'tall'.*numeric_features=\['size'\]"):
        KNNClassifier().fit(X, IS_LARGE)


def test_whole_numbers_made_text_on_purpose_stay_categories():
    model = KNNClassifier(3).fit(pd.DataFrame({"shop": ["1", "2", "30"]}), [0, 1, 2])
    assert model.kneighbors(pd.DataFrame({"shop": [2]}))[0].tolist() == [[0, 1, 1]]


@pytest.mark.parametrize("rows", [3, 63, 64])
def test_intervals_with_a_gap_match_at_any_length(rows):
    X = pd.DataFrame({"band": pd.cut([1, 7, np.nan] * 30, [0, 5, 10]), "x": 0.5})
    model = KNNClassifier(1).fit(X, [0, 1, 2] * 30)
    assert model.predict(X[:rows]).tolist() == model.predict(X[:rows].to_numpy()).tolist() == ([0, 1, 2] * 30)[:rows]


def test_numbers_and_dates_are_not_taken_for_one_another():
    dates, numbers = pd.DataFrame({"at": pd.to_datetime(["2024-01-01", "2024-06-01"])}), pd.DataFrame({"at": [5, 9]})
    for training, queries, kind in [
        (dates, numbers, "date"),
        (dates, [[20240101]], "date"),
        (numbers, dates, "number"),
    ]:
        with pytest.raises(InputError, match=f"row 0, column .* is not a {kind}"):
            KNNClassifier(1).fit(training, [0, 1]).predict(queries)


def test_prices_are_not_taken_for_classes():
    prices = 300 + (np.exp(SIZE) * 1000).astype(int)
    with pytest.raises(InputError, match="different numbers in 200 rows"):
        TreeClassifier().fit(SIZE[:, None], prices)
    for y in (prices.astype(str), pd.Series(prices, dtype="category")):
        assert len(TreeClassifier().fit(SIZE[:, None], y).classes_) == len(set(prices))
    with pytest.warns(UserWarning, match="each is taken for a class"):
        TreeClassifier().fit(SIZE[:, None], np.arange(200))


def test_what_read_table_returns_behaves_as_a_dataframe(project_root, tmp_path):
    X, y = read_table(project_root / "samples" / "penguins.csv", "species")
    assert (X[0].shape, X[0]["island"].tolist(), X[3, "sex"], X[0, 1]) == ((1, 7), ["Torgersen"], None, 39.1)
    assert X[["sex", "year"]].columns == X[:, 5:].columns == X.drop(columns=X.columns[:5]).columns == ["sex", "year"]
    assert X[X["island"] == "Dream"].shape == (124, 7)
    assert BaggingClassifier(KNNClassifier(), 3, random_state=0).fit(X, y).score(X, y) > 0.9
    assert RFE(TreeClassifier(3), n_features_to_select=2).fit(X, y).score(X, y) > 0.9
    tree = TreeClassifier(1).fit(X, y)
    drops = permutation_importance(tree, X, y, n_repeats=2, random_state=0).importances_mean
    assert np.flatnonzero(drops).tolist() == [X.columns.index("flipper_length_mm")]
    new = read_table(saved(tmp_path, ",".join(X.columns) + "\nAtlantis,40,18,190,3700,MALE,2008\n"), like=tree)
    assert (new["island"].tolist(), new["sex"].tolist()) == (["Atlantis"], ["male"])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_polars_rows_are_predicted_after_a_fork():
    X = pl.DataFrame({"wood": ["oak", None] * 100, "size": SIZE, "price": [f"${size:.2f}" for size in SIZE]})
    X = X.with_columns(kind=pl.col("wood").cast(pl.Categorical), day=pl.date(2024, 1, 1), flag=pl.col("size") > 0)
    model = KNNClassifier().fit(X, IS_LARGE)
    expected = model.predict(X)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(model.predict(X), expected)
    )
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
