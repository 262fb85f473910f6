import numpy as np
import pytest

from nearwood import InputError
from nearwood.analysis.class_curves import class_rocs, cross_validated_probabilities
from nearwood.analysis.learning import accuracies_by_size, learning_curves
from nearwood.data.frames import as_labels, as_table
from nearwood.models.neighbors.knn import KNNModel


def rows(count, seed=0, pastes=1):
    """Random labels."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(count, 3)), rng.integers(2, size=count)
    return as_table(np.tile(X, (pastes, 1))), as_labels(np.tile(y, pastes))


def test_one_search_scores_each_k_as_a_naive_vote_does():
    rng = np.random.default_rng(1)
    X, y, order = rng.integers(4, size=(90, 2)), rng.integers(3, size=90), rng.permutation(60)

    def naive(size, k):
        kept = np.sort(order[:size])
        nearest = (kept[np.argsort(np.abs(X[kept] - query).sum(axis=1), kind="stable")[:k]] for query in X[60:])
        return np.mean([np.bincount(y[found]).argmax() for found in nearest] == y[60:]) if k <= size else np.nan

    def fit(table, labels, **settings):
        return KNNModel.fit(table, labels, scale=None, distance_ties="first", **settings)

    table, labels, sizes, ks = as_table(X), as_labels(y), [1, 5, 30, 60], [2, 3, 8]
    scores = accuracies_by_size(fit, table, labels, order, sizes, (table[60:], labels[60:]), ks)
    np.testing.assert_array_equal(scores, [[naive(size, k) for size in sizes] for k in ks])


@pytest.mark.parametrize("kind", ["knn", "condensed", "tree", "auto"])
def test_a_file_sorted_by_class_is_learned_from_the_first_step(kind):
    y = np.repeat([0, 1, 2], [100, 30, 20])
    table = as_table((y * 10 + np.random.default_rng(0).random(150))[:, None])
    settings = {"n_neighbors": 1} if kind == "knn" else {}
    curves = learning_curves(kind, table, as_labels(y), settings, steps=3, repeats=2)
    assert (curves.sizes.tolist(), curves.rows, curves.scores.shape) == ([40, 80, 120], 30, (1, 3, 2))
    assert (curves.lows == 1).all()


def test_a_file_pasted_twice_scores_no_better_than_chance():
    table, labels = rows(150, pastes=2)
    assert learning_curves("knn", table, labels, ks=[1], steps=2).means.max() < 0.62
    shares = cross_validated_probabilities(lambda *part: KNNModel.fit(*part, n_neighbors=1), table, labels)
    assert class_rocs(labels.classes, labels, shares)[1].auc < 0.62


def test_row_order_changes_nothing_and_draws_differ():
    (table, labels), order = rows(80), np.random.default_rng(0).permutation(80)
    first, second = (learning_curves("knn", table[at], labels[at], ks=[3, 1], steps=3) for at in (slice(None), order))
    np.testing.assert_array_equal(first.scores, second.scores)
    assert first.names == ("k = 1", "k = 3")
    assert (first.lows < first.highs).all()


def test_validation_rows_leave_every_row_to_train_on():
    curves = learning_curves("tree", *rows(40), validation=rows(40), steps=4, repeats=2)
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
        learning_curves(kind, *rows(20), **request_)


def test_tied_scores_count_half_and_one_class_has_no_curve():
    classes, scores = np.array([0, 1]), np.array([0.6, 0.2, 0.6, 0.8])
    shares = np.column_stack([1 - scores, scores])
    assert {label: c.auc for label, c in class_rocs(classes, as_labels([1, 0, 0, 1]), shares).items()} == {1: 0.875}
    assert list(class_rocs(classes, as_labels([1, 0, 0, 1]), shares, "0")) == [0]
    with pytest.raises(InputError, match="have only 1"):
        class_rocs(classes, as_labels([1] * 4), shares)
