import numpy as np
import pytest
from internals import examples

from nearwood.table.copies import identical_rows
from nearwood.table.frames import as_labels
from nearwood.table.holdout import stratified_folds, stratified_order


def groups_of(X, y):
    return examples(X, y).copies


def test_identical_rows_ignore_the_sign_of_zero_and_match_gaps():
    groups = identical_rows(np.array([[0.0, np.nan], [-0.0, -np.nan], [np.nan, 0.0], [0.0, 1.0]]))
    assert groups[0] == groups[1]
    assert len(set(groups)) == 3


def test_copies_of_some_rows_share_their_groups():
    X = np.random.default_rng(0).normal(size=(100, 3))
    rows = np.r_[0:100, 0:30, 0:10]
    groups = groups_of(X[rows], rows % 2)
    assert (groups == groups[rows]).all()
    assert len(set(groups)) == 100


def test_natural_repeats_are_not_copies_until_the_file_is_pasted_twice():
    rng = np.random.default_rng(0)
    X, y = rng.choice(["a", "b", "c"], (500, 2)), rng.integers(2, size=500)
    assert len(set(groups_of(X, y))) == 500
    assert set(np.bincount(groups_of(np.tile(X, (2, 1)), np.tile(y, 2)))) == {2}


def test_a_file_sorted_by_class_gets_stratified_folds_and_prefixes():
    y = np.repeat([0, 1, 2], [500, 400, 100])
    labels, groups = as_labels(y).values, groups_of(np.arange(1000)[:, None], y)
    folds, order = stratified_folds(labels, groups, 5), stratified_order(labels, groups)
    assert [np.bincount(y[folds == fold]).tolist() for fold in range(5)] == [[100, 80, 20]] * 5
    assert np.bincount(y[order[:100]]).tolist() == [50, 40, 10]


def test_folds_follow_the_rows_values_not_their_order():
    rng = np.random.default_rng(0)
    X, y, order = rng.normal(size=(200, 2)), rng.integers(3, size=200), rng.permutation(200)
    folds = [stratified_folds(as_labels(y[at]).values, groups_of(X[at], y[at]), 5) for at in (np.arange(200), order)]
    assert (folds[0][order] == folds[1]).all()


@pytest.mark.parametrize("pasted", [300, 399])
@pytest.mark.parametrize("levels", [[10**9], [10**9, 2], [2] * 10, [3] * 5])
def test_most_of_a_file_pasted_again_goes_with_its_copies(levels, pasted):
    rng = np.random.default_rng(0)
    X, y, rows = rng.integers(levels, size=(400, len(levels))), rng.integers(2, size=400), np.r_[:400, :pasted]
    groups = groups_of(X[rows], y[rows])
    assert (np.bincount(groups)[groups[400:]] > 1).mean() > 0.9


@pytest.mark.parametrize("levels", [[40], [20, 4], [2] * 8, [3] * 4])
def test_independent_draws_do_not_look_pasted(levels):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        groups = groups_of(rng.integers(levels, size=(400, len(levels))), rng.integers(2, size=400))
        assert groups.max() >= 390
