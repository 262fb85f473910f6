import numpy as np
import pytest
from internals import examples

from nearwood import InputError
from nearwood.analysis.tuning import tune_model
from nearwood.registry import KINDS, KNN, TREE


def noisy(rows, seed=0):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, 3))
    return examples(numbers, np.where(numbers[:, 0] + rng.normal(size=rows) > 0.3, "yes", "no"))


def marks(kind, value, training, scored, **settings):
    """Which scored rows an ordinary fit at this k or depth gets right."""
    settings["max_depth" if kind == "tree" else "n_neighbors"] = value
    model = KINDS[kind].model.fit(training, **settings)
    return model.target.decoded(model.predict(scored.table).values) == np.asarray(scored.target)


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("distance_ties", ["share", "first"])
@pytest.mark.parametrize("vote_ties", ["first", "nearest"])
def test_leave_one_out_equals_refitting_without_each_row_and_its_copies(weights, distance_ties, vote_ties):
    rng = np.random.default_rng(1)
    repeated = rng.permutation([*range(24), 0, 0, 0, 0, 0, 1, 2, 2])
    given = examples(rng.integers(3, size=(24, 5))[repeated], rng.integers(3, size=24)[repeated])
    settings = {"scale": None, "weights": weights, "distance_ties": distance_ties, "vote_ties": vote_ties}
    groups = given.copies
    assert np.bincount(groups).max() == 6
    firsts = np.unique(groups, return_index=True)[1]
    tuning = tune_model(KNN, given, settings, largest=4)
    for k in range(1, 5):
        own = marks("knn", k, given, given.subset(firsts), **settings)
        others = [groups != groups[row] for row in firsts]
        left_out = [
            marks("knn", k, given.subset(kept), given.subset([row]), **settings)
            for row, kept in zip(firsts, others, strict=True)
        ]
        assert (tuning.training[k - 1], tuning.held_out[k - 1]) == pytest.approx((own.mean(), np.mean(left_out)))


@pytest.mark.parametrize("kind", ["knn", "condensed", "tree"])
def test_validation_scores_equal_one_fit_for_each_value(kind):
    training, other = noisy(60), noisy(30, seed=1)
    validation = examples(other.table, ["maybe", *np.asarray(other.target)[1:]])
    tuning = tune_model(KINDS[kind], training, largest=4, validation=validation)
    assert tuning.values.tolist() == [0, 1, 2, 3, 4][kind != "tree" :]
    for scores, rows in ((tuning.training, training), (tuning.held_out, validation)):
        assert scores == pytest.approx([marks(kind, value, training, rows).mean() for value in tuning.values.tolist()])


@pytest.mark.parametrize("kind", ["knn", "condensed", "tree"])
def test_swapped_halves_pool_one_fit_on_each(kind):
    given = noisy(61)
    a, b = (split.training for split in given.splits(2))
    tuning = tune_model(KINDS[kind], given, largest=3, folds=2)
    assert (tuning.method, tuning.rows) == ("swapped halves", 61)
    for scores, (x, y) in ((tuning.training, (a, b)), (tuning.held_out, (b, a))):
        pooled = [np.append(marks(kind, at, a, x), marks(kind, at, b, y)).mean() for at in tuning.values.tolist()]
        assert scores == pytest.approx(pooled)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"yes": 4}])
def test_the_best_value_is_the_one_that_auto_chooses(class_weight):
    data, settings = noisy(150), {"class_weight": class_weight}
    assert tune_model(KNN, data, settings).best == KNN.model.fit(data, n_neighbors="auto", **settings).k
    tree = TREE.model.fit(data, max_depth="auto", **settings)
    assert tune_model(TREE, data, settings).best == tree.settings.max_depth


@pytest.mark.parametrize("kind", KINDS)
def test_random_labels_pasted_twice_score_chance(kind):
    rng, twice = np.random.default_rng(2), np.tile(np.arange(150), 2)
    given = examples(rng.normal(size=(150, 3))[twice], rng.integers(2, size=150)[twice])
    assert tune_model(KINDS[kind], given, largest=3).held_out.max() < 0.62


@pytest.mark.parametrize("kind", KINDS)
def test_three_rows_stop_short_of_the_largest_value(kind):
    assert len(tune_model(KINDS[kind], examples([[0], [1], [5]], ["a", "a", "b"])).values) == 2


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (1, {}, "at least two different rows"),
        (9, {"folds": 1}, "folds must be"),
        (9, {"largest": 0}, "largest k must be"),
        (9, {"folds": 3, "validation": noisy(4)}, "not both"),
    ],
)
def test_impossible_requests_are_refused(rows, options, message):
    with pytest.raises(InputError, match=message):
        tune_model(KNN, noisy(rows), **options)
