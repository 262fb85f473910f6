import numpy as np
import pytest
from internals import examples, scored

from nearwood import InputError
from nearwood.analysis.learning_curves import learning_curves, scores_by_size
from nearwood.analysis.metrics import class_rocs
from nearwood.neighbors.knn import KNNModel
from nearwood.registry import KINDS, KNN, TREE
from nearwood.table.frames import as_table
from nearwood.table.holdout import out_of_fold


def rows(count, seed=0, pastes=1):
    """Random labels."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(count, 3)), rng.integers(2, size=count)
    return examples(np.tile(X, (pastes, 1)), np.tile(y, pastes))


def test_one_search_scores_each_k_as_a_naive_vote_does():
    rng = np.random.default_rng(1)
    X, y = rng.integers(4, size=(90, 2)), rng.integers(3, size=90)
    training = examples(X[:60], y[:60])
    order = training.order()

    def naive(size, k):
        kept = np.sort(order[:size])
        nearest = (kept[np.argsort(np.abs(X[kept] - query).sum(axis=1), kind="stable")[:k]] for query in X[60:])
        return np.mean([np.bincount(y[found]).argmax() for found in nearest] == y[60:]) if k <= size else np.nan

    sizes, ks, settings = np.array([1, 5, 30, 60]), [2, 3, 8], {"scale": None, "distance_ties": "first"}
    scores = scores_by_size(KNN, training.against(examples(X[60:], y[60:])), sizes, settings, ks)
    np.testing.assert_array_equal(scores, [[naive(size, k) for size in sizes] for k in ks])


@pytest.mark.parametrize("kind", ["knn", "condensed", "tree", "auto"])
def test_a_file_sorted_by_class_is_learned_from_the_first_step(kind):
    y = np.repeat([0, 1, 2], [100, 30, 20])
    table = as_table((y * 10 + np.random.default_rng(0).random(150))[:, None])
    settings = {"n_neighbors": 1} if kind == "knn" else {}
    curves = learning_curves(KINDS[kind], examples(table, y), settings, steps=3, repeats=2)
    assert (curves.sizes.tolist(), curves.rows, curves.scores.shape) == ([40, 80, 120], 30, (1, 3, 2))
    assert (curves.lows == 1).all()


def test_a_file_pasted_twice_scores_no_better_than_chance():
    twice = rows(150, pastes=2)
    assert learning_curves(KNN, twice, ks=[1], steps=2).means.max() < 0.62
    at, prediction = out_of_fold(
        twice.splits(), lambda own, out: KNNModel.fit(own, n_neighbors=1).predict(out, 1, True)
    )
    assert sorted(at) == list(range(300))
    assert class_rocs(twice.target, twice.target[at], prediction, 1)[1].auc < 0.62


def test_row_order_changes_nothing_and_draws_differ():
    given, order = rows(80), np.random.default_rng(0).permutation(80)
    first, second = (learning_curves(KNN, given.subset(at), ks=[3, 1], steps=3) for at in (slice(None), order))
    np.testing.assert_array_equal(first.scores, second.scores)
    assert first.names == ("k = 1", "k = 3")
    assert (first.lows < first.highs).all()


def test_validation_rows_leave_every_row_to_train_on():
    curves = learning_curves(TREE, rows(40), validation=rows(40), steps=4, repeats=2)
    assert (curves.sizes[-1], curves.means[0, -1], curves.rows) == (40, 1, 40)


@pytest.mark.parametrize(
    ("kind", "request_", "message"),
    [
        ("knn", {"ks": [1, 17]}, "k is 17, but only 16 rows"),
        ("knn", {"ks": [0]}, "at least 1"),
        ("knn", {"ks": []}, "at least one"),
        ("tree", {"ks": [1]}, "a tree has no k"),
        ("tree", {"repeats": 0}, "repeats"),
        ("tree", {"repeats": 10**9}, "at most 200"),
    ],
)
def test_impossible_requests_are_named(kind, request_, message):
    with pytest.raises(InputError, match=message):
        learning_curves(KINDS[kind], rows(20), **request_)


def test_tied_scores_count_half_and_one_class_has_no_curve():
    classes, scores = np.array([0, 1]), np.array([0.6, 0.2, 0.6, 0.8])
    shares = np.column_stack([1 - scores, scores])
    assert {label: c.auc for label, c in class_rocs(*scored(classes, [1, 0, 0, 1], None, shares)).items()} == {1: 0.875}
    assert list(class_rocs(*scored(classes, [1, 0, 0, 1], None, shares), "0")) == [0]
    with pytest.raises(InputError, match="have only 1"):
        class_rocs(*scored(classes, [1] * 4, None, shares))
