import numpy as np
import pytest
from internals import examples

from nearwood import InputError
from nearwood.analysis.comparison import compare
from nearwood.model import pooled_path
from nearwood.table.scores import LOG_LOSS


def noisy(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, 3))
    return numbers, (numbers[:, 0] + rng.normal(scale=0.8, size=rows) > 0).astype(int)


def compared(numbers, labels, test=None, n_jobs=None, **ties):
    return compare(examples(numbers, labels, **ties), test, n_jobs=n_jobs)


def accuracies(comparison):
    return {model.name: model.evaluation.accuracy for model in comparison.ranking}


def patients(count=40, visits=8, seed=0):
    """Each patient's rows look alike and share a random label."""
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), visits)
    numbers = rng.normal(size=(count, 4))[groups] + rng.normal(scale=0.01, size=(len(groups), 4))
    return numbers, rng.permutation(np.arange(count) % 2)[groups], groups


@pytest.mark.parametrize("seed", range(4))
def test_nothing_beats_the_baseline_on_random_labels(seed):
    comparison = compared(noisy(400, seed)[0], noisy(400, seed + 100)[1])
    assert not comparison.beats_baseline
    assert all(abs(accuracy - 0.5) < 0.09 for accuracy in accuracies(comparison).values())


def test_a_real_pattern_beats_it_whatever_the_row_order_and_threads():
    numbers, labels = noisy()
    first, second = compared(numbers, labels, n_jobs=1), compared(numbers[::-1], labels[::-1], n_jobs=2)
    assert first.beats_baseline
    assert first.baseline.evaluation.accuracy == np.bincount(labels).max() / len(labels)
    assert accuracies(first) == accuracies(second)
    assert first.expected(LOG_LOSS)[1] == pytest.approx(second.expected(LOG_LOSS)[1])
    assert first.expected(LOG_LOSS)[0] >= first.best.value


def test_a_table_pasted_twice_neither_scores_better_nor_seems_surer():
    numbers, labels = noisy()
    once, twice = compared(numbers, labels), compared(np.tile(numbers, (2, 1)), np.tile(labels, 2))
    assert twice.findings.copies == len(twice.truth) == twice.best.effective_rows == 300
    for name, accuracy in accuracies(twice).items():
        assert accuracy == pytest.approx(accuracies(once)[name], abs=0.04)


def test_the_tree_scores_what_a_separate_cross_validation_scores():
    from nearwood import TreeClassifier

    numbers, labels = noisy()
    comparison, right = compared(numbers, labels), 0
    assert sorted(np.concatenate([split.scored for split in comparison.splits])) == list(range(300))
    for kept, out in ((np.flatnonzero(split.kept), split.scored) for split in comparison.splits):
        assert not set(kept) & set(out)
        right += (
            TreeClassifier(max_leaf_nodes="auto").fit(numbers[kept], labels[kept]).predict(numbers[out]) == labels[out]
        ).sum()
    assert comparison.model("tree").evaluation.accuracy == right / 300


def test_groups_stop_a_model_from_recognising_patients():
    numbers, labels, groups = patients()
    assert compared(numbers, labels).best.evaluation.accuracy > 0.95
    comparison = compared(numbers, labels, groups=groups)
    assert not comparison.beats_baseline
    assert comparison.best.effective_rows < 60
    for name in ("knn", "tree"):
        assert comparison.model(name).final.tuning.best_score > 0.5


def test_time_scores_the_future_and_tunes_on_the_past(monkeypatch):
    numbers, labels = noisy(200)
    numbers[:, 2] = times = np.random.default_rng(1).permutation(200) // 4
    gaps = []

    def watched(splits, *options):
        if len(splits[0].examples.schema.columns) > 1:  # not the search for a column that gives the target away
            gaps.extend(s.held_out.table.numbers[:, 2].min() - s.training.table.numbers[:, 2].max() for s in splits)
        return pooled_path(splits, *options)

    for module in ("neighbors.neighbor_model", "tree.tree_model"):
        monkeypatch.setattr(f"nearwood.{module}.pooled_path", watched)
    [split] = compared(numbers, labels, times=times).splits
    kept, out = split.kept, split.scored
    assert (times[kept].max(), times[out].min(), len(out)) == (39, 40, 40)
    assert gaps == [1] * 4


def test_copies_in_other_groups_leave_the_training_rows():
    numbers, labels = noisy(50)
    for split in examples(np.tile(numbers, (2, 1)), np.tile(labels, 2), groups=np.arange(100) // 5).splits():
        assert not set(np.flatnonzero(split.kept) % 50) & set(split.scored % 50)


def test_test_rows_are_never_trained_on_and_new_classes_are_mistakes():
    numbers, labels = noisy()
    test = examples(numbers[180:], np.append(labels[180:-3], [7, 7, 7]))
    comparison = compared(numbers[:200], labels[:200], test=test)
    assert np.flatnonzero(comparison.splits[0].kept).tolist() == list(range(180))
    assert len(comparison.truth) == 120
    assert comparison.best.evaluation.per_class[2][:2] == (7, 3)
    assert comparison.best.evaluation.per_class[2].recall == 0
    with pytest.raises(InputError, match="every training row is also a test row"):
        compared(numbers, labels, test=examples(numbers, labels))


def test_findings_name_the_giveaway_and_the_mislabelled_row():
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    numbers = np.column_stack([rng.normal(size=200), labels + rng.normal(scale=0.01, size=200)])
    labels[17] = 0
    findings = compared(numbers, labels).findings
    assert findings.giveaways == [("x1", 0.995)]
    assert [suspect[:4] for suspect in findings.suspects] == [(17, 0, 1, 10)]


def test_a_large_table_is_scored_on_enough_folds(monkeypatch):
    monkeypatch.setattr("nearwood.table.holdout.MOST_SCORED_ROWS", 100)
    comparison = compared(*noisy())
    assert len(comparison.truth) == 120
    assert {comparison.best.name, "knn", "tree"} == set(comparison.learning[1])


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ([1] * 6, {}, "every row has the class 1"),
        (range(6), {}, "6 different values in 6 rows"),
        ([0, 1] * 3, {"groups": np.zeros(6)}, "same group"),
        ([0, 1] * 3, {"times": np.zeros(6)}, "same time"),
        ([0, 1] * 3, {"times": np.arange(6) // 2, "groups": np.arange(6) % 2}, "by time or by group alone"),
    ],
)
def test_what_cannot_be_compared_is_refused(labels, options, message):
    with pytest.raises(InputError, match=message):
        compared(noisy(6)[0], list(labels), **options)
