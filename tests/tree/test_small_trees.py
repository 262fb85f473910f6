import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import nearwood
from nearwood import InputError, TreeClassifier, TreeRegressor
from nearwood.table.orders import shown_ranks


@pytest.mark.parametrize("criterion", ["entropy", "gini", "squared_error"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("leaves", [2, 3, 8, 21])
def test_best_first_growth_divides_the_rows_as_scikit_learn_does(criterion, weighted, leaves):
    random = np.random.default_rng(leaves)
    X = random.normal(size=(4000, 4)).round(2)
    y, weights = X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=4000), random.random(4000) + 0.1 if weighted else None
    kinds = (
        (TreeRegressor, DecisionTreeRegressor)
        if criterion == "squared_error"
        else (TreeClassifier, DecisionTreeClassifier)
    )
    y = y if criterion == "squared_error" else np.digitize(y, [-1, 1])
    ours, theirs = (kind(criterion=criterion, max_leaf_nodes=leaves).fit(X, y, weights).apply(X) for kind in kinds)
    assert len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True))) == leaves


def test_one_growth_scores_every_budget():
    random = np.random.default_rng(0)
    X = random.integers(9, size=(500, 3))
    y = X[:, 0] * X[:, 1] + random.normal(size=500) * 9
    tuning = nearwood.tune(
        TreeRegressor(max_leaf_nodes="auto"), X[:300], y[:300], largest=25, validation=(X[300:], y[300:]), score="mae"
    )
    errors = [
        np.abs(TreeRegressor(max_leaf_nodes=n).fit(X[:300], y[:300]).predict(X[300:]) - y[300:]).mean()
        for n in range(1, 26)
    ]
    np.testing.assert_allclose(tuning.held_out, errors)


def test_auto_finds_the_true_size_even_for_a_rare_class():
    random = np.random.default_rng(0)
    X = random.random((8000, 5))
    y = random.random(8000) < np.where(X[:, 0] < 0.6, 0.01, np.where(X[:, 1] < 0.5, 0.05, 0.3))
    assert TreeClassifier(max_leaf_nodes="auto").fit(X, y).max_leaf_nodes_ == 3
    assert TreeClassifier(max_leaf_nodes="auto").fit(X, random.permutation(y)).get_n_leaves() == 1


@pytest.mark.parametrize("model", [TreeClassifier(3), TreeClassifier(3, criterion="gini"), TreeRegressor(3)], ids=repr)
@pytest.mark.parametrize("weight", [None, 0.3])
def test_many_levels_must_earn_their_split(model, weight):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"state": pd.Categorical(random.integers(60, size=1500)), "size": random.normal(size=1500)})
    noise = random.normal(size=1500)
    assert model.fit(X, 1 * (X["size"] / 4 + noise > 0), weight).feature_importances_[0] == 0
    assert (
        model.fit(X, 1 * (X["state"].cat.codes % 2 + X["size"] / 4 + noise > 0.5), weight).feature_importances_[0] > 0.5
    )


ORDER = ["one", "two", "three", "four", "five"]
DECLARED = {
    "pandas": lambda cells: pd.DataFrame({"x": pd.Categorical(cells, ORDER, ordered=True)}),
    "polars": lambda cells: pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(ORDER))}),
}


@pytest.mark.parametrize("route", [*DECLARED, "parquet", "option"])
def test_ordered_categories_split_as_their_ranks_would(route, tmp_path):
    random = np.random.default_rng(0)
    ranks = random.integers(6, size=300)
    cells, y = (
        [[*ORDER, None][rank] for rank in ranks],
        random.random(300) < np.array([0.1, 0.9, 0.2, 0.8, 0.7, 0.5])[ranks],
    )
    X = DECLARED.get(route, DECLARED["pandas"])(cells)
    if route == "parquet":
        X.to_parquet(tmp_path / "x.parquet")
        X = nearwood.read_table(tmp_path / "x.parquet")
    elif route == "option":
        X.assign(z=1).to_csv(tmp_path / "x.csv", index=False)
        X = nearwood.read_table(tmp_path / "x.csv", ordered="x=" + ",".join(ORDER))
        with pytest.raises(InputError, match="leaves out 'five'"):
            nearwood.read_table(tmp_path / "x.csv", ordered="x=" + ",".join(ORDER[:4]))
    numbers = np.where(ranks == 5, np.nan, ranks)[:, None]
    for depth in (1, 2):
        nearwood.save(TreeClassifier(depth).fit(X, y), tmp_path / "tree")
        expected = TreeClassifier(depth).fit(numbers, y).predict_proba(numbers)
        np.testing.assert_array_equal(nearwood.load(tmp_path / "tree").predict_proba(X), expected)


@pytest.mark.parametrize(
    ("name", "levels", "has_order"),
    [
        ("sub_grade", "A1 A2 B1 B10 C5", True),
        ("grade", "A+ A A- B F", True),
        ("seat", "A1 A2 B1", False),
        ("risk", "Low Medium High", True),
        ("age", "<18 18-24 25-100 101+", True),
        ("income", "$0-10k $10k-50k >$50k", True),
        ("score", "1-0 2-1 3-3", False),
        ("zone", "1 2 3", False),
        ("colour", "red green blue", False),
    ],
)
def test_words_that_show_an_order(name, levels, has_order):
    backwards = levels.split()[::-1]
    assert shown_ranks(name, backwards) == tuple(range(len(backwards)))[::-1] * has_order


def test_size_follows_the_tree_and_not_the_classes(tmp_path):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(6000, 3)), random.integers(1000, size=6000).astype(str)
    nearwood.save(TreeClassifier().fit(X, y), tmp_path / "tree")
    assert (tmp_path / "tree").stat().st_size < 2_000_000
    assert nearwood.load(tmp_path / "tree").score(X, y) == 1


def test_class_weights_leave_the_rates_true(tmp_path):
    X, y = [[0]] * 100 + [[1]] * 100, ["bad"] * 14 + ["good"] * 184 + ["bad"] * 2
    nearwood.save(TreeClassifier(class_weight="balanced").fit(X, y), tmp_path / "tree")
    model = nearwood.load(tmp_path / "tree")
    assert model.to_text().split("\n") == ["if x0 <= 0.5: bad (14.0% of 100 rows)", "else: good (98.0% of 100 rows)"]
    assert nearwood.explain(model, X).path[-1].counts == [14, 86]
    assert model.to_rules().rows() == [(1, "x0 <= 0.5", 100, "bad", 0.14), (2, "x0 > 0.5", 100, "good", 0.02)]
