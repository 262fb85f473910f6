"""Each fast piece of the learning against its definition."""

from itertools import product

import numpy as np
import pytest

from nearwood.kernels.boosting.oblivious import add_trees, choose_questions
from nearwood.neighbors.auto.appraisal import Appraisal, Comparables
from nearwood.neighbors.auto.basis import column_bases
from nearwood.neighbors.auto.encoding import Lookup
from nearwood.neighbors.auto.link import Link
from nearwood.neighbors.auto.metric import MetricLearner
from nearwood.neighbors.auto.trend import fit_trend
from nearwood.neighbors.distance import Distance
from nearwood.neighbors.vote import Voting
from nearwood.table.frames import as_amounts, as_labels, as_table
from nearwood.table.holdout import Examples


@pytest.mark.parametrize(("queries", "k"), [(1, 1), (5, 7), (70, 20)])
def test_weights_solve_the_kriging_equations(queries, k):
    random = np.random.default_rng(k)
    numbers, codes = random.integers(3, size=(queries, k + 1, 3)) / 2, random.integers(2, size=(queries, k + 1, 2))
    costs, weights = np.array([0.3, 2.0]), random.integers(3, size=(queries, k)) * 1.0
    rows, appraisal = (
        Comparables(None, numbers, codes, costs, None, None, weights),
        Appraisal(1.5, 0.2, 0.4, 0.9, 1, 1, 1),
    )
    found = appraisal.weights(rows, appraisal.solved(rows))
    for at in range(queries):
        squares = ((numbers[at, :, None] - numbers[at]) ** 2).sum(axis=2) + (codes[at, :, None] != codes[at]) @ costs
        apart = np.sqrt(1.5**2 * squares + 1e-4)
        alike = (1 + 0.4 * apart / (1 + apart / 3)) / (1 + apart / 3) ** 3
        np.fill_diagonal(alike, 1)
        heard, expected = np.flatnonzero(weights[at]), np.zeros(k)
        noises = np.diag(0.2 / weights[at, heard] + 1e-3)
        expected[heard] = 0.9 * np.linalg.solve(alike[np.ix_(heard, heard)] + noises, alike[-1, heard])
        np.testing.assert_allclose(found[at], expected, atol=1e-4)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_every_gradient_is_the_slope_of_the_loss(classes):
    random = np.random.default_rng(classes)
    numbers = random.normal(size=(200, 3)).round(1)
    y = numbers[:, 0] * numbers[:, 1] + numbers[:, 2] + random.normal(size=200) / 2
    cells = np.column_stack([np.where(numbers > 1.5, np.nan, numbers), random.integers(3, size=200)])
    target = as_labels(np.digitize(y, [0, 1][: classes - 1])) if classes else as_amounts(y)
    sample, folds = Examples(as_table(cells, [3]), target.weighted(random.integers(1, 4, 200) / 2)), np.arange(200) % 4
    bases, link = (
        column_bases(sample.table, Distance.measure(sample, "manhattan", "standard", 1)),
        Link.of(target),
    )
    learner = MetricLearner(sample, bases, link, fit_trend(sample, bases, link, folds, 1), folds, 1)
    rows = learner.nearest(np.arange(50), 9)
    for parameters, gradient in learner.gradients(rows)[1]:
        nudge, losses = random.normal(size=parameters.values.shape) * 2e-3, []
        for step in (1, -2):
            parameters.values += step * nudge
            losses.append(learner.gradients(rows)[0])
        parameters.values += nudge
        assert (gradient * nudge).sum() == pytest.approx((losses[0] - losses[1]) / 2, rel=0.03, abs=3e-7)


@pytest.mark.parametrize("seed", range(5))
def test_each_question_of_a_tree_gains_the_most(seed):
    random = np.random.default_rng(seed)
    bins, rows = random.integers(5, size=(4, 90), dtype=np.uint8), np.flatnonzero(random.random(90) < 0.7)
    derivatives = np.column_stack([random.normal(size=len(rows)), random.random(len(rows))]).astype(np.float32)
    questions, leaves, columns = (
        np.empty((1, 3, 2), np.int32),
        np.empty(90, np.uint8),
        np.array([[0, 5], [2, 5], [3, 5]]),
    )
    choose_questions(
        bins, columns, rows, derivatives, np.float32(1), np.empty((5, 2, 8), np.float32), questions[0], leaves
    )

    def gain(nodes):
        return sum(
            derivatives[nodes[rows] == n, 0].sum() ** 2 / (derivatives[nodes[rows] == n, 1].sum() + 1)
            for n in set(nodes)
        )

    nodes = np.zeros(90, int)
    for column, highest in questions[0]:
        best = max(gain(2 * nodes + (bins[other] > edge)) for other, edge in product([0, 2, 3], range(4)))
        nodes = 2 * nodes + (bins[column] > highest)
        assert gain(nodes) == pytest.approx(best, rel=1e-4)
    values, scores = random.normal(size=(1, 2, 8)).astype(np.float32), np.zeros((2, 90), np.float32)
    add_trees(bins, questions, values, np.empty(90, np.uint8), scores)
    np.testing.assert_array_equal(leaves, nodes)
    np.testing.assert_array_equal(scores, values[0][:, nodes])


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
