"""For two classes, whole runs of thresholds are ruled out at once. The best must never be among them."""

import numpy as np
import pytest
import tree_oracle

from nearwood import TreeClassifier


@pytest.mark.parametrize("seed", range(24))
def test_the_root_has_the_exhaustive_splitters_choice(seed):
    rng, rows, least = np.random.default_rng(seed), 300, [1, 40][seed % 2]
    X = rng.normal(size=(rows, 4)).round([0, 1, 3][seed % 3])
    X[:, 2], X[rng.random(rows) < 0.1, 1] = -X[:, 0], np.nan  # the third column ties with the first
    y = (X[:, seed % 4] * (seed // 12) + rng.normal(size=rows) > [0, 1.5][seed // 6 % 2]).astype(int)
    model = TreeClassifier(1, min_samples_leaf=least).fit(X, y)
    columns = [([None if np.isnan(value) else value for value in column], False) for column in X.T]
    best = tree_oracle.best_split(columns, set(range(rows)), y, np.ones(rows), "entropy", False, least)
    assert (model.model_.tree.branches.columns[0], set(np.flatnonzero(model.apply(X) == 1))) == best[1:]
