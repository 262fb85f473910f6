import datetime as dt
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score, train_test_split

import nearwood
from nearwood import CondensedKNNClassifier, KNNClassifier, TreeClassifier
from nearwood.runtime.errors import InputError

Size = Enum("Size", ["SMALL", "LARGE"])
FRAMES = {
    "objects": lambda cells: pd.DataFrame({"a": pd.Series(cells, dtype=object)}),
    "arrow-backed": lambda cells: pa.table({"a": cells}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda cells: pl.DataFrame({"a": cells}),
    "arrow": lambda cells: pa.table({"a": cells}),
    "batch": lambda cells: pa.record_batch({"a": cells}),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
@pytest.mark.parametrize("value", [Decimal, dt.timedelta, lambda days: dt.date(2020, 1, 1 + days)])
def test_decimals_durations_and_dates_with_gaps_are_numbers(frame, value):
    X = frame([value(0), None, value(8)])
    distances = KNNClassifier(3, scale=None).fit(X, [0, 1, 2]).kneighbors(X)[0]
    assert distances[0].tolist() == [0, 4, 8]


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_long_identifiers_stay_distinct_beside_a_gap(frame):
    X = frame([2**60, 2**60 + 1, None])
    assert KNNClassifier(1, categorical_features=0).fit(X, [0, 1, 2]).predict(X).tolist() == [0, 1, 2]


@pytest.mark.parametrize("rows", [6, 90])
@pytest.mark.parametrize("value", [int, dt.time])
def test_an_arrow_dictionary_is_a_category_at_any_length(rows, value):
    X = pa.table({"a": pa.array([value(row % 3) for row in range(rows)]).dictionary_encode()})
    model = KNNClassifier(rows).fit(X, np.arange(rows) % 3)
    assert model.kneighbors(X[:1])[0].tolist() == [[0] * (rows // 3) + [1] * (2 * rows // 3)]


def test_a_column_of_nothing_but_gaps_may_later_hold_text_or_numbers():
    model = KNNClassifier(1, scale=None).fit([[0, None], [4, None]], ["a", "b"])
    assert model.kneighbors([[1, "oak"], [1, 7.5], [1, None]])[0].tolist() == [[1], [1], [1]]


def test_shuffled_default_labels_are_followed():
    X = pd.DataFrame([[0, 9], [9, 0]])
    for training, queries in [(X, X[[1, 0]]), (X[[1, 0]], X)]:
        assert KNNClassifier(1).fit(training, ["a", "b"]).predict(queries).tolist() == ["a", "b"]


@pytest.mark.parametrize("y", [np.array([b"x", b"y"]), list(Size), pd.cut([0, 1], 2), [Decimal(2), Decimal(10)]])
def test_labels_come_back_as_they_were_given(y, tmp_path):
    model = TreeClassifier(class_weight={y[0]: 3}).fit([[0], [1]], y)
    assert model.predict([[0], [1]]).tolist() == list(y)
    nearwood.save(model, tmp_path / "tree.model")
    assert nearwood.load(tmp_path / "tree.model").class_weight[str(np.asarray(y, object)[0])] == 3


@pytest.mark.filterwarnings("ignore:A column-vector")
@pytest.mark.parametrize("y", [np.ma.array([1, 2], mask=[0, 1]), [["a"], [np.nan]], ["a", np.nan]])
def test_a_gap_is_never_a_class(y):
    with pytest.raises(InputError, match="row 1 is missing"):
        KNNClassifier(1).fit([[0], [1]], y)


def test_ragged_rows_are_named():
    with pytest.raises(InputError, match="same number of cells"):
        KNNClassifier(1).fit([[0, 1], [1]], [0, 1])


def test_arrow_labels_are_resampled():
    y = pa.array(["a", "a", "b"]).dictionary_encode()
    assert CondensedKNNClassifier().fit_resample([[0], [0], [9]], y)[1].to_pylist() == ["a", "b"]


def test_rounding_in_class_weights_settles_no_tie():
    for first in range(1, 30):
        y = np.repeat([0, 1, 2], [first, 7, 11])
        for model in (KNNClassifier(len(y), class_weight="balanced"), TreeClassifier(class_weight="balanced")):
            assert model.fit(np.zeros((len(y), 1)), y).predict([[0]]).tolist() == [0]


def test_minute_distances_keep_their_proportions():
    model = KNNClassifier(2, weights="distance", scale=None, class_weight={0: 1e90, 1: 1e90})
    assert model.fit([[0], [3e-300]], [1, 0]).predict_proba([[1e-300]])[0] == pytest.approx([1 / 3, 2 / 3])


def test_an_explanation_shows_an_unseen_category():
    model = KNNClassifier(1).fit(pd.DataFrame({"wood": ["oak", "elm"], "age": [1, 5]}), ["a", "b"])
    assert "fir" in repr(nearwood.explain(model, pd.DataFrame({"age": [1, 4], "wood": ["oak", "fir"]}), 1))


def test_what_read_table_returns_works_in_scikit_learns_tools(project_root):
    X, y = nearwood.read_table(project_root / "samples" / "penguins.csv", "species")
    training, test, labels, truth = train_test_split(X, y, stratify=y, random_state=0)
    assert KNNClassifier().fit(training, labels).score(test, truth) > 0.9
    assert cross_val_score(TreeClassifier(), X, y, scoring="roc_auc_ovr", error_score="raise").mean() > 0.9
    assert cross_val_predict(KNNClassifier(), X, y, method="predict_proba").shape == (len(y), 3)
    assert (cross_val_predict(KNNClassifier(), X, y) == np.asarray(y)).mean() > 0.9
    assert GridSearchCV(KNNClassifier(), {"n_neighbors": [1, 3]}, error_score="raise").fit(X, y).best_score_ > 0.9
    assert CalibratedClassifierCV(KNNClassifier()).fit(X, y).score(X, y) > 0.9
    kept, kept_labels = CondensedKNNClassifier().fit_resample(X, y)
    assert len(kept) == len(kept_labels) < len(y)
    assert list(y) == np.asarray(y).tolist()
    assert (y == np.asarray(y)).all()
    assert y[0] == "Adelie"
    assert (y == "Adelie").sum() == len(y) - (y != "Adelie").sum() == 152


@pytest.mark.filterwarnings("ignore:A column-vector y")
def test_labels_in_a_one_column_dataframe_come_back_as_given():
    labels = [b"oak", b"elm"]
    model = KNNClassifier(1).fit([[0], [1]], pd.DataFrame({"wood": labels}))
    assert model.predict([[0], [1]]).tolist() == labels
