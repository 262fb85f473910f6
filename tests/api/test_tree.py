import pickle

import numpy as np
import pandas as pd
import pytest
import tree_oracle
from sklearn.tree import DecisionTreeClassifier

from nearwood import InputError, TreeClassifier, TreeRegressor

CRITERIA = ["entropy", "gini", "error"]


def tied_table(rng, rows):
    return pd.DataFrame(
        {
            "few": rng.integers(-1, 3, size=rows) * 1.0,
            "wood": rng.choice(["ash", "elm", "fir", "oak", "yew", None], rows),
            "gappy": rng.choice([0.0, -0.0, 1.5, 2.0, np.nan], rows),
            "many": rng.normal(size=rows).round(1),
        }
    )


def noisy(rng, rows, classes=2, columns=4):
    X = rng.normal(size=(rows, columns)).astype(np.float32).astype(float)
    return X, np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=rows), np.linspace(-2, 2, classes + 1)[1:-1])


def rows_at_each_node(model, X):
    lefts, leaves = model.model_.tree.branches.lefts, model.apply(X)
    rows = [set(np.flatnonzero(leaves == node).tolist()) for node in range(len(lefts))]
    for node in np.flatnonzero(lefts)[::-1]:
        rows[node] = rows[lefts[node]] | rows[lefts[node] + 1]
    return rows


@pytest.mark.parametrize("criterion", [*CRITERIA, "squared_error"])
@pytest.mark.parametrize("splits", ["threshold", "equality"])
@pytest.mark.parametrize("seed", range(18))
def test_every_node_has_the_exhaustive_splitters_choice(criterion, splits, seed):
    rng = np.random.default_rng(seed)
    X, y, least = tied_table(rng, 50), rng.integers([2, 3, 30][seed % 3], size=50), 1 + 2 * (seed // 3 % 2)
    weights = [np.ones(50), rng.integers(1, 4, 50) * 1.0, rng.choice([0.25, 1.0, 7.5], 50)][seed // 6]
    estimator, y = (TreeRegressor, y / 10 - 0.7) if criterion == "squared_error" else (TreeClassifier, y)
    model = estimator(criterion=criterion, splits=splits, min_samples_leaf=least).fit(X, y, weights)
    columns = [([None if pd.isna(value) else value for value in X[name]], name == "wood") for name in X]
    branches, rows = model.model_.tree.branches, rows_at_each_node(model, X)
    for node, left in enumerate(branches.lefts):
        best = tree_oracle.best_split(columns, rows[node], y, weights, criterion, splits == "equality", least)
        assert (best is None) == (left == 0)
        if best:
            score = sum(tree_oracle.impurity(rows[child], y, weights, criterion) for child in (left, left + 1))
            assert (score, branches.columns[node]) == (pytest.approx(best[0], abs=1e-9), best[1])
            assert rows[left] == best[2] or (X.columns[best[1]], splits) == ("wood", "threshold")


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_agrees_with_scikit_learn_where_no_splits_tie(criterion, weighted):
    rng = np.random.default_rng(0)
    X, y = noisy(rng, 20_000, classes=3)
    weights = rng.random(len(y)) if weighted else None
    settings = {"max_depth": 5, "criterion": criterion, "min_weight_fraction_leaf": 0.01, "ccp_alpha": 0.001}
    ours, theirs = (kind(**settings).fit(X, y, weights) for kind in (TreeClassifier, DecisionTreeClassifier))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    paths = [model.cost_complexity_pruning_path(X, y, weights) for model in (ours, theirs)]
    for name in ("ccp_alphas", "impurities"):
        np.testing.assert_allclose(paths[0][name], paths[1][name], atol=1e-9)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_row_order_and_threads_change_nothing(class_weight):
    rng = np.random.default_rng(1)
    X, y, order = tied_table(rng, 20_000), rng.integers(3, size=20_000), rng.permutation(20_000)
    first = TreeClassifier(class_weight=class_weight, n_jobs=1).fit(X, y).model_.state().arrays
    second = TreeClassifier(class_weight=class_weight, n_jobs=3).fit(X.iloc[order], y[order]).model_.state().arrays
    for name in first:
        np.testing.assert_array_equal(first[name], second[name])


def test_the_best_subset_of_many_levels_for_two_classes():
    levels = np.arange(3000) % 300
    y = np.random.default_rng(0).integers(2, size=300)[levels]
    assert TreeClassifier(1, categorical_features=[0]).fit(levels[:, None], y).score(levels[:, None], y) == 1


def test_many_levels_and_several_classes_are_separated():
    levels = np.arange(3000)[:, None] % 300
    assert TreeClassifier(3, categorical_features=[0]).fit(levels, levels[:, 0] % 4).errors_by_depth()[-1] == 0


@pytest.mark.parametrize(
    ("low", "high", "threshold"),
    [
        (1700000001, 1700000003, 1700000002),
        (1 + 2**-52, 1 + 2**-51, 1 + 2**-52),
        (1e308, 1.5e308, 1.25e308),
        (-5e-324, 0, -5e-324),
    ],
)
def test_thresholds_are_exact(low, high, threshold):
    model = TreeClassifier().fit([[low], [high]], ["A", "B"])
    assert model.model_.tree.branches.thresholds[0] == threshold
    assert model.predict([[low], [threshold], [high]]).tolist() == ["A", "A", "B"]


def test_values_that_differ_only_in_their_last_bits_are_sorted():
    steps = np.random.default_rng(0).permutation(3000)
    X = (1 + steps * 2.0**-52)[:, None]
    assert TreeClassifier(1).fit(X, steps > 1234).score(X, steps > 1234) == 1


def test_only_the_error_criterion_stops_at_xor():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert [TreeClassifier(criterion=name).fit(X, y).score(X, y) for name in CRITERIA] == [1, 1, 0.5]


def test_gaps_take_the_better_side_or_else_the_larger():
    assert TreeClassifier().fit([[1], [5], [6], [7], [np.nan]], list("ABBBA")).predict([[np.nan]]) == ["A"]
    assert TreeClassifier().fit([[1], [5], [6]], list("ABB")).predict([[np.nan]]) == ["B"]
    assert TreeClassifier().fit([[1], [1], [np.nan]], list("AAB")).predict([[9], [np.nan]]).tolist() == ["A", "B"]
    assert TreeClassifier().fit([["a"], ["b"], ["b"]], list("ABB")).predict([["c"], [None]]).tolist() == ["B", "B"]


def test_one_growth_gives_the_error_at_every_depth():
    rng = np.random.default_rng(2)
    (X, y), (X_test, y_test) = noisy(rng, 200), noisy(rng, 100)
    model = TreeClassifier().fit(X, y)
    shallow = [TreeClassifier(depth).fit(X, y) for depth in range(model.get_depth() + 1)]
    np.testing.assert_allclose(model.errors_by_depth(), [1 - tree.score(X, y) for tree in shallow])
    np.testing.assert_allclose(
        model.errors_by_depth(X_test, y_test), [1 - tree.score(X_test, y_test) for tree in shallow]
    )


def test_auto_depth_is_not_fooled_by_a_pasted_file():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 3))
    y = (X[:, 0] > 0) ^ (rng.random(600) < 0.2)
    assert TreeClassifier("auto").fit(X, y).max_depth_ == 1
    assert TreeClassifier("auto").fit(np.tile(X, (2, 1)), np.tile(y, 2)).max_depth_ == 1


def test_a_chain_5000_deep():
    X, y = np.arange(5000)[:, None], np.arange(5000) % 2
    model = pickle.loads(pickle.dumps(TreeClassifier().fit(X, y)))
    assert (model.get_depth(), model.score(X, y)) == (4999, 1)


@pytest.mark.parametrize(
    "setting", [{"max_depth": -1}, {"criterion": "mse"}, {"min_samples_leaf": 0.5}, {"ccp_alpha": -1}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        TreeClassifier(**setting).fit([[0], [1]], [0, 1])
