import json

import numpy as np
import pytest
from internals import scored
from scipy.stats import binomtest
from sklearn import metrics as reference
from threadpoolctl import threadpool_limits

from nearwood.analysis.amount_metrics import intervals_of
from nearwood.analysis.metrics import score_predictions, wilson_interval
from nearwood.table.frames import as_labels


@pytest.mark.parametrize(("right", "rows"), [(0, 1), (1, 1), (0, 30), (7, 9), (30, 30), (81_000, 100_000)])
def test_interval_is_wilsons(right, rows):
    assert wilson_interval(right, rows) == pytest.approx(binomtest(right, rows).proportion_ci(method="wilson"))


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_figures_agree_with_scikit_learn_on_tied_scores(classes):
    rng = np.random.default_rng(classes)
    truth, votes = rng.integers(classes, size=200), rng.multinomial(4, np.ones(classes) / classes, 200) / 4
    winners = votes.argmax(axis=1)
    found = score_predictions(*scored(np.arange(classes), as_labels(truth), winners, votes))
    assert found.accuracy == reference.accuracy_score(truth, winners)
    assert found.balanced_accuracy == pytest.approx(reference.balanced_accuracy_score(truth, winners))
    assert found.confusion.tolist() == reference.confusion_matrix(truth, winners).tolist()
    scores = votes[:, 1] if classes == 2 else votes
    assert found.auc == pytest.approx(reference.roc_auc_score(truth, scores, multi_class="ovr"))
    ours = [(each.precision, each.recall, each.f1, each.rows) for each in found.per_class]
    np.testing.assert_allclose(ours, np.transpose(reference.precision_recall_fscore_support(truth, winners)))


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1]])
def test_tied_scores_count_half(order):
    truth, scores = np.array([1, 0, 0, 1])[order], np.array([0.6, 0.2, 0.6, 0.8])[order]
    found = score_predictions(
        *scored(np.arange(2), as_labels(truth), (scores > 0.5) * 1, np.column_stack([1 - scores, scores]))
    )
    assert found.auc == 0.875


def test_auc_of_one_class_is_undefined_and_says_why():
    found = score_predictions(*scored(np.array(["a", "b"]), as_labels(["b", "b"]), np.array([0, 1]), np.eye(2)))
    assert (found.auc, found.why_no_auc) == (None, "the rows are all of one class")
    assert (found.per_class[0].recall, found.balanced_accuracy) == (None, 0.5)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["auc"] is None


def test_classes_that_training_lacked_are_mistakes():
    labels = as_labels(["b", "new", "a", "other", "new"])
    found = score_predictions(*scored(np.array(["b", "a"]), labels, np.array([0, 1, 1, 0, 0])))
    assert found.classes == ("b", "a", "new", "other")
    assert found.confusion.tolist() == [[1, 0], [0, 1], [1, 1], [1, 0]]
    assert (found.accuracy, found.balanced_accuracy) == (0.4, 0.5)
    assert [each.seen_in_training for each in found.per_class] == [True, True, False, False]
    assert found.per_class[0].precision == 1 / 3


def test_intervals_do_not_depend_on_the_threads_of_blas():
    truth, predicted = np.random.default_rng(0).normal(size=(2, 300))
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            found.append([intervals_of(truth * size, predicted) for size in range(1, 6)])
    assert found[0] == found[1]
