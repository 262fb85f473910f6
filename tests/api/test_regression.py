import copy
import pickle

import numpy as np
import oracles
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.tree import DecisionTreeRegressor

import nearwood
from nearwood import InputError, KNNClassifier, KNNRegressor, TreeRegressor
from nearwood.kernels.budget import plain_budget

WEIGHTINGS = ["uniform", "distance", "inverse_square", "smooth"]


def tied(rng, rows):
    X = pd.DataFrame({"a": rng.integers(4, size=rows) * 1.0, "b": rng.choice([0.5, 2, np.nan], rows)})
    return X.assign(wood=rng.choice(["oak", "elm"], rows)), rng.normal(size=rows).round(1) * 1000 + 1e7 / 3


def sloped(rng, rows):
    """The noise grows with the first column."""
    X = rng.random((rows, 3))
    return X, 10 * X[:, 0] + 5 * X[:, 1] + rng.normal(size=rows) * (0.2 + 3 * X[:, 0])


def rankings(X, queries, metric):
    known = [X[name].dropna().tolist() for name in "ab"]
    means, scales = list(map(oracles.column_mean, known)), [oracles.column_scale(values, "range") for values in known]
    rows, asked = ([((a, b), (wood,)) for a, b, wood in frame.to_numpy()] for frame in (X, queries))
    return [oracles.ranked(rows, query, means, scales, metric) for query in asked]


@pytest.mark.parametrize("seed", range(32))
def test_predictions_match_the_oracle(seed, monkeypatch):
    rng, weights = np.random.default_rng(seed), WEIGHTINGS[seed % 4]
    (X, y), queries = tied(rng, rng.choice([12, 90])), tied(rng, 8)[0].replace({"a": {3: 1.25}})
    k, metric, ties = int(rng.integers(1, 12)), rng.choice(["manhattan", "euclidean"]), ["share", "first"][seed // 16]
    row_weights = rng.choice([0.3, 2.5, 1e-3], len(y)) if seed & 4 else np.ones(len(y))
    if seed & 8:
        monkeypatch.setattr(plain_budget, "affords", lambda *_: True)
    model = KNNRegressor(k, metric=metric, scale="range", weights=weights, distance_ties=ties).fit(X, y, row_weights)
    right = [
        oracles.weighted_mean(ranking, y, row_weights, k, weights, ties) for ranking in rankings(X, queries, metric)
    ]
    assert model.predict(queries) == pytest.approx(right, rel=1e-13)
    told = nearwood.explain(model, queries, 0)
    voters = [*told.neighbors, *told.ties]
    assert np.average([v.label for v in voters], weights=[v.vote for v in voters]) == pytest.approx(right[0], rel=1e-13)


@pytest.mark.parametrize("rows", [200, 6000])
@pytest.mark.parametrize("weighing", [None, [0.1, 0.7, 3.3], [1, 2, 5]])
@pytest.mark.parametrize("estimator", [KNNRegressor(40, weights="smooth"), KNNRegressor("auto"), TreeRegressor("auto")])
def test_row_order_and_threads_change_no_bit(estimator, weighing, rows):
    rng = np.random.default_rng(0)
    (X, y), queries, order = tied(rng, rows), tied(rng, 500)[0], rng.permutation(rows)
    y, weights = y + 800 * X["a"].to_numpy(), None if weighing is None else rng.choice(weighing, rows)

    def answers(chosen, threads):
        model = estimator.set_params(n_jobs=threads).fit(
            X.iloc[chosen], y[chosen], None if weights is None else weights[chosen]
        )
        return [model.predict(queries), *model.predict_interval(queries)]

    assert np.array_equal(answers(np.arange(rows), 1), answers(order, 3))


def test_many_equal_rows_with_different_numbers_all_share_the_vote():
    X, y = tied(np.random.default_rng(0), 9000)
    X = X.fillna(9)
    means = X.assign(y=y).groupby(["a", "b", "wood"])["y"].transform("mean")
    assert KNNRegressor(3).fit(X, y).predict(X) == pytest.approx(means, rel=1e-14)


@pytest.mark.parametrize("seed", range(16))
def test_whole_weights_count_as_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    (X, y), queries, counts = tied(rng, 40), tied(rng, 30)[0], rng.integers(5, size=40)
    repeated = np.repeat(np.arange(40), counts)
    settings = {
        "n_neighbors": 1 + seed,
        "weights": WEIGHTINGS[seed % 4],
        "distance_ties": ["share", "first"][seed // 8],
    }
    for estimator, target, method in ((KNNRegressor, y, "predict"), (KNNClassifier, y > 1e7 / 3, "predict_proba")):
        models = (
            estimator(**settings).fit(X, target, counts),
            estimator(**settings).fit(X.iloc[repeated], target[repeated]),
        )
        np.testing.assert_allclose(*(getattr(model, method)(queries) for model in models), rtol=1e-12)


@pytest.mark.parametrize("name", ["KNNClassifier", "AutoKNNClassifier", "CondensedKNNClassifier", "KNNRegressor"])
def test_a_weight_of_zero_leaves_a_row_out_and_the_others_keep_their_numbers(name, tmp_path):
    X, y = sloped(np.random.default_rng(0), 60)
    y, weights, kept = y > 7, np.arange(60) % 3 * 0.4, np.flatnonzero(np.arange(60) % 3)
    model, alone = (
        getattr(nearwood, name)().fit(X, y, weights),
        getattr(nearwood, name)().fit(X[kept], y[kept], weights[kept]),
    )
    nearwood.save(model, tmp_path / "model")
    for each in (model, nearwood.load(tmp_path / "model")):
        assert np.array_equal(each.predict(X), alone.predict(X))
        assert np.array_equal(each.kneighbors(X)[1], kept[alone.kneighbors(X)[1]])


def test_other_weights_multiply_a_classs_votes():
    model = KNNClassifier(3).fit([[0], [1], [2], [2]], ["a", "a", "b", "a"], [0.5, 0.5, 6, 2])
    assert model.predict_proba([[0]]).tolist() == [[0.4, 0.6]]


@pytest.mark.parametrize("weights", WEIGHTINGS)
def test_tuning_is_leaving_each_row_out(weights):
    rng = np.random.default_rng(0)
    X, y = rng.integers(6, size=(40, 2)), rng.normal(size=40)
    tuning = nearwood.tune(model := KNNRegressor(scale=None, weights=weights), X, y, largest=9)

    def rmse(k):
        fits = (
            model.set_params(n_neighbors=k).fit(np.delete(X, at, 0), np.delete(y, at)).predict(X[[at]])
            for at in range(40)
        )
        return metrics.root_mean_squared_error(y, np.concatenate(list(fits)))

    assert tuning.held_out == pytest.approx([rmse(k) for k in range(1, 10)])
    assert tuning.best == 1 + tuning.held_out.argmin() and "RMSE" in repr(tuning)


def test_a_tree_agrees_with_scikit_learn_at_every_depth():
    X, y = sloped(np.random.default_rng(0), 3000)
    X, weights = X.astype(np.float32), np.random.default_rng(1).random(3000)
    for settings in ({"max_depth": 6}, {"min_samples_leaf": 30, "ccp_alpha": 0.01}):
        ours, theirs = (kind(**settings).fit(X, y, weights) for kind in (TreeRegressor, DecisionTreeRegressor))
        assert ours.predict(X) == pytest.approx(theirs.predict(X))
        assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=1e-3)
    errors = [np.mean((DecisionTreeRegressor(max_depth=depth).fit(X, y).predict(X) - y) ** 2) for depth in range(1, 5)]
    model = TreeRegressor(4).fit(X, y)
    assert model.errors_by_depth() == pytest.approx([y.var(), *errors]) == model.errors_by_depth(X, y)


@pytest.mark.parametrize("wild", [0, 1e15, -1e99])
def test_a_full_tree_gives_back_each_number_however_wild_another_is(wild):
    y = np.repeat(np.append(1 + np.random.default_rng(0).integers(50, size=300) * 1e-9, wild), 3)
    X = np.arange(len(y))[:, None] // 3
    assert TreeRegressor().fit(X, y).predict(X).tolist() == y.tolist()


@pytest.mark.parametrize("estimator", [KNNRegressor(10), KNNRegressor(1), TreeRegressor(), TreeRegressor(4)])
def test_ranges_cover_what_they_promise_throughout(estimator):
    rng = np.random.default_rng(0)
    (X, y), (new, truth) = sloped(rng, 4000), sloped(rng, 10_000)
    fifths = np.argsort(np.argsort(estimator.fit(X, y).predict(new))) // 2000
    for coverage in (0.8, 0.9):
        low, high = estimator.predict_interval(new, coverage)
        is_held = (low <= truth) & (truth <= high)
        assert is_held.mean() == pytest.approx(coverage, abs=0.02)
        assert np.bincount(fifths, is_held).min() / 2000 > coverage - 0.06
    assert (high - low)[new[:, 0] > 0.8].mean() > 1.5 * (high - low)[new[:, 0] < 0.2].mean()


def test_a_range_is_wider_far_from_the_training_rows_and_never_negative_for_prices():
    X, y = sloped(np.random.default_rng(0), 1000)
    low, high = KNNRegressor().fit(X, y).predict_interval([[0.5, 0.5, 1], [0.5, 0.5, 30]])
    assert high[1] - low[1] > 1.3 * (high[0] - low[0])
    assert KNNRegressor().fit(X, np.abs(y) ** 3).predict_interval(X, 0.99)[0].min() == 0


def test_a_range_that_the_rows_cannot_support_is_refused():
    model = KNNRegressor(2).fit(*sloped(np.random.default_rng(0), 12))
    assert len(model.predict_interval([[0, 0, 0]])) == 2
    with pytest.raises(InputError, match=r"95% range needs the errors of 19 held-out rows, and this model has 12"):
        model.predict_interval([[0, 0, 0]], 0.95)
    for coverage in (0, 1, 90, "0.9"):
        with pytest.raises(InputError, match="above 0 and below 1"):
            model.predict_interval([[0, 0, 0]], coverage)


@pytest.mark.parametrize("estimator", [KNNRegressor(4, weights="distance"), TreeRegressor(5)])
def test_ranges_survive_saving_and_changes_to_the_callers_rows(estimator, tmp_path):
    X, y = sloped(np.random.default_rng(0), 500)
    expected, given = copy.copy(estimator).fit(X, y, X[:, 2]).predict_interval(X), (X.copy(), y.copy(), X[:, 2].copy())
    model = estimator.fit(*given)
    for array in given:
        array[:] = 1
    pickled = pickle.dumps(model)
    assert (X[7, 1].tobytes() in pickled) == isinstance(model, KNNRegressor)
    nearwood.save(model, tmp_path / "model")
    for each in (model, pickle.loads(pickled), nearwood.load(tmp_path / "model")):
        assert np.array_equal(each.predict_interval(X), expected) and each.get_params() == estimator.get_params()


@pytest.mark.parametrize("estimator", [KNNRegressor(1), TreeRegressor()])
@pytest.mark.parametrize("y", [[5.0], [0.0] * 30, [-1e100, 1e100] * 15, [1e-300, 3e-300] * 15])
def test_odd_targets_fit_save_and_score(estimator, y, tmp_path):
    X = np.arange(len(y))[:, None]
    nearwood.save(estimator.fit(X, y), tmp_path / "model")
    model = nearwood.load(tmp_path / "model")
    assert model.predict(X).tolist() == y
    assert "RMSE" in repr(nearwood.evaluate(model, X, y)) and "Row 0" in repr(nearwood.explain(model, X))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, np.inf, 2], "row 1, column 'y' is infinity"),
        ([1, 2, None], "row 2 is missing"),
        ([1, 1e200, 2], "row 1.* is beyond 1e.100"),
        (["1.5", "tall", "2"], "row 1, column 'y': 'tall' is not a number"),
    ],
)
def test_a_bad_number_is_named(y, message):
    with pytest.raises(InputError, match=message):
        KNNRegressor(1).fit([[0], [1], [2]], y)


def test_evaluation_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    (X, y), (new, truth) = sloped(rng, 500), sloped(rng, 3000)
    model = KNNRegressor().fit(X, y)
    found = nearwood.evaluate(model, new, truth)
    for errors, predicted in ((found, model.predict(new)), (found.baseline, np.full(3000, y.mean()))):
        measures = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
        right = [*(measure(truth, predicted) for measure in measures), np.median(abs(predicted / truth - 1))]
        assert [errors.rmse, errors.mae, errors.r2, errors.median_percentage_error] == pytest.approx(right)


def test_evaluations_intervals_hold_the_true_figures():
    rng = np.random.default_rng(0)
    model = TreeRegressor(3).fit(*sloped(rng, 500))
    whole, samples = (
        nearwood.evaluate(model, *sloped(rng, 200_000)),
        [nearwood.evaluate(model, *sloped(rng, 200)) for _ in range(100)],
    )
    for name in ("rmse", "mae", "r2", "median_percentage_error"):
        low, high = np.transpose([getattr(sample, f"{name}_interval") for sample in samples])
        assert 0.87 <= np.mean((low < getattr(whole, name)) & (getattr(whole, name) < high)) < 1
