from collections import Counter

import numpy as np
import pytest
from internals import examples

import nearwood
from nearwood.neighbors.knn import KNNModel
from nearwood.neighbors.leave_out import LeftOut
from nearwood.table.frames import as_table


@pytest.mark.parametrize("seed", range(30))
def test_a_search_without_a_rows_group_is_a_search_of_the_other_rows(seed):
    random = np.random.default_rng(seed)
    distinct, groups = random.integers(3, size=(25, 3)), np.append(np.arange(25), random.integers(25, size=12))
    X, y, k = distinct[groups, :2], distinct[groups, 2], int(random.integers(1, 9))
    queries = X + random.integers(-1, 2, size=X.shape) * (seed % 2)
    training, rows = examples(X, y), np.arange(len(X))
    left_out = LeftOut(training, rows, groups, as_table(queries), np.abs(queries - X).sum(axis=1))
    found = left_out.neighbors(KNNModel.fit(training, scale=None).searcher, k, 2)
    for row, query in enumerate(queries):
        ranked = sorted((np.abs(query - X[at]).sum(), at) for at in rows if groups[at] != groups[row])
        tied = Counter(y[at] for distance, at in ranked[k:] if distance == ranked[k - 1][0])
        assert list(zip(found.distances[row], found.rows[row], strict=True)) == ranked[:k]
        assert found.unlisted[row].tolist() == [tied[label] for label in np.unique(y)]


def test_an_audit_of_tied_rows_does_not_depend_on_their_order():
    X = np.repeat([["a"], ["b"]], 14, axis=0)
    y = np.repeat(["yes", "no", "yes", "no"], [11, 3, 2, 12])
    scores = nearwood.audit(X, y).label_scores
    assert len(np.unique(scores)) == 4
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(y))
        assert nearwood.audit(X[order], y[order]).label_scores.tolist() == scores[order].tolist()
