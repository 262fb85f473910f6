"""Each fast piece of the learning against its definition."""

import numpy as np
import pytest

from nearwood.neighbors.auto import sample_distances as pairs_module
from nearwood.neighbors.auto.additive import fit_additive
from nearwood.neighbors.auto.encoding import Lookup
from nearwood.neighbors.auto.sample_distances import Pairs
from nearwood.neighbors.auto.shapes import column_shapes
from nearwood.neighbors.auto.weights import loss_gradient
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.vote import Voting
from nearwood.table.frames import as_labels, as_table
from nearwood.table.holdout import Examples

ARE_CODES = np.array([False, True, False, False, True])


@pytest.fixture(params=[0, 10**9], ids=["numba", "numpy"])
def sample(request, monkeypatch):
    monkeypatch.setattr(pairs_module, "_MOST_PLAIN_CELLS", request.param)
    rng = np.random.default_rng(0)
    rows = rng.integers(4, size=(70, 5)).astype(float)
    queries = rows + ~ARE_CODES * rng.integers(-1, 2, size=rows.shape) / 4
    return rows, queries, rng.integers(1, 9, size=5) / 2, rng.integers(3, size=70)


def naive_distances(rows, queries, weights, query):
    terms = np.where(ARE_CODES, rows != queries[query], np.abs(rows - queries[query]))
    return {row: float(terms[row] @ weights) for row in range(len(rows)) if row != query}


def test_neighbors_are_the_nearest_other_rows(sample):
    rows, queries, weights, classes = sample
    found = Pairs.of(rows, queries, ARE_CODES).neighbors(np.arange(45), weights, as_labels(classes), 9)
    for query in range(45):
        nearest = sorted((distance, row) for row, distance in naive_distances(rows, queries, weights, query).items())
        assert list(zip(found.distances[query], found.rows[query], strict=True)) == nearest[:9]


def test_the_gradient_is_the_slope_of_the_loss(sample):
    rows, queries, weights, classes = sample
    batch = np.arange(5, 37)

    def loss(weights):
        total = 0
        for query in batch:
            distances = naive_distances(rows, queries, weights, query)
            votes = {row: np.exp(-np.sqrt(distance + 0.16)) for row, distance in distances.items()}
            right = sum(vote for row, vote in votes.items() if classes[row] == classes[query])
            total -= np.log(right / sum(votes.values()) + 0.03)
        return total / len(batch)

    slopes = [(loss(weights * np.exp(nudge)) - loss(weights / np.exp(nudge))) / 2e-5 for nudge in np.eye(5) * 1e-5]
    found = loss_gradient(Pairs.of(rows, queries, ARE_CODES), classes, batch, weights)
    np.testing.assert_allclose(found, slopes, atol=1e-6)


def test_removing_a_rows_own_pull_equals_fitting_without_it():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(80, 2))
    table, labels = as_table(numbers), as_labels(numbers[:, 0] ** 2 + numbers[:, 1] + rng.normal(size=80) > 1)
    fit = fit_additive(
        table, labels, column_shapes(table, Distance.measure(Examples(table, labels), "manhattan", "standard", 1))
    )
    design, terms = fit.design, fit.spans[0]
    targets = (labels.values == labels.counts().argmax()) / labels.values.var()
    # The influence is the design times the inverse of (its Gram matrix plus the penalties), which gives them away.
    remainder = design - fit.influence @ design.T @ design
    penalties = np.diag((fit.influence * remainder).sum(axis=0) / (fit.influence**2).sum(axis=0))
    with_intercept = np.column_stack([design, np.ones(80)])
    for row in range(0, 80, 9):
        rest, rest_targets = np.delete(with_intercept, row, axis=0), np.delete(targets, row)
        coefficients = np.linalg.lstsq(rest.T @ rest + np.pad(penalties, (0, 1)), rest.T @ rest_targets)[0]
        left_out = fit.effects(terms)[row, 0] - fit.own_pull(terms)[row, 0]
        assert left_out == pytest.approx(design[row, terms] @ coefficients[terms], abs=1e-6)


def test_a_number_is_interpolated_and_a_gap_has_its_own_value():
    lookup = Lookup(False, np.array([0.0, 10, 30]), np.array([[1.0], [2], [6], [-7]]))
    cells = np.array([-5, 0, 5, 10, 25, 30, 1e308, np.nan])
    assert lookup.at(cells)[:, 0].tolist() == [1, 1, 1.5, 2, 5, 6, 6, -7]


def test_categories_that_are_not_knots_share_the_last_value():
    lookup = Lookup(True, np.array([-1.0, 2]), np.array([[1.0], [2], [9]]))
    assert lookup.at(np.array([-2, -1, 0, 2, 3], np.int32))[:, 0].tolist() == [9, 1, 9, 2, 9]


def test_smooth_votes_fall_with_the_root_of_the_distance_however_far_the_query():
    strengths = Voting("smooth").strengths(np.array([[0.0, 1, 9], [1000**2, 1001**2, 1003**2]]))
    np.testing.assert_allclose(strengths, np.exp([[0, -1, -3]] * 2))
