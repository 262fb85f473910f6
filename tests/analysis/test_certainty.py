import numpy as np
import pytest

from nearwood.analysis.certainty import beats, effective_rows, selection_bias


def test_the_best_of_equal_models_is_brought_back_to_their_true_accuracy():
    rng, picked, corrected = np.random.default_rng(0), [], []
    for _ in range(100):
        rights = rng.random((4, 60)) < 0.7
        picked.append(rights.mean(axis=1).max())
        corrected.append(picked[-1] - selection_bias(~rights, np.arange(60)))
    assert np.mean(picked) > 0.75
    assert np.mean(corrected) == pytest.approx(0.7, abs=0.015)


def test_a_clear_winner_loses_nothing():
    rights = np.random.default_rng(0).random((3, 1000)) < [[0.6], [0.9], [0.7]]
    assert selection_bias(~rights, np.arange(1000)) == 0


def test_rows_that_err_together_count_as_one():
    rng, units = np.random.default_rng(0), np.repeat(np.arange(300), 10)
    assert effective_rows((rng.random(300) < 0.8)[units], units) == 300
    assert effective_rows(rng.random(3000) < 0.8, units) > 2400


def test_a_lead_that_comes_from_few_groups_is_no_win():
    units = np.repeat(np.arange(10), 100)
    wrong, baseline = units >= 7, units >= 5
    assert beats(wrong, baseline, np.arange(1000))
    assert not beats(wrong, baseline, units)
    assert not beats(wrong, wrong, units)
