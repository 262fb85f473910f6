import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from internals import examples
from threadpoolctl import threadpool_limits

from nearwood.neighbors.auto import fitting
from nearwood.neighbors.auto.auto_model import AutoModel
from nearwood.neighbors.knn import KNNModel
from nearwood.runtime.errors import InputError
from nearwood.table.frames import as_labels, as_queries, as_table
from nearwood.table.holdout import Examples


def customers(rows, seed=0):
    """Skewed income, a gap that tells, a category of 40 levels, and two columns that say nothing."""
    rng = np.random.default_rng(seed)
    income, branch, unknown = rng.lognormal(10, 1.5, rows), rng.integers(40, size=rows), rng.random(rows) < 0.15
    odds = np.where(unknown, 3, 1.5 * (10 - np.log(income))) + np.where(branch % 2, 2, -2) - 1
    frame = pd.DataFrame({"shoe": rng.integers(36, 46, rows), "branch": branch.astype(str)})
    frame = frame.assign(income=np.where(unknown, np.nan, income), colour=rng.choice(["red", "blue", None], rows))
    return frame, np.where(odds + rng.logistic(size=rows) / 2 > 0, "left", "stayed")


def fitted(features, labels, **settings):
    return AutoModel.fit(Examples(as_table(features), as_labels(labels)), **settings)


def error(model, features, labels):
    return np.mean(model.target.decoded(model.predict(as_queries(features, model.schema)).values) != labels)


def plain_error(train, test):
    return error(KNNModel.fit(examples(*train), n_neighbors="auto"), *test)


def shares(model, features):
    return model.predict(as_queries(features, model.schema), detailed=True).probabilities


@pytest.fixture(scope="module")
def model():
    return fitted(*customers(900))


def test_beats_plain_knn_on_skew_gaps_and_many_levels(model):
    test = customers(2000, seed=1)
    assert model.learned
    assert error(model, *test) < 0.7 * plain_error(customers(900), test)


def test_importances_name_the_columns_that_matter(model):
    importances = dict(zip(model.schema.names, model.importances(), strict=True))
    assert sum(importances.values()) == pytest.approx(1)
    assert min(importances["income"], importances["branch"]) > 5 * max(importances["shoe"], importances["colour"])


def test_finds_columns_that_matter_only_together_among_fifty_of_noise():
    numbers = np.random.default_rng(0).normal(size=(3000, 52))
    labels = numbers[:, 0] * numbers[:, 1] > 0
    model = fitted(numbers[:2000], labels[:2000])
    assert error(model, numbers[2000:], labels[2000:]) < 0.06
    assert model.importances()[:2].sum() > 0.8


def test_fifty_noise_columns_cost_under_a_fifth_of_what_they_cost_plain_knn():
    def noisy(frame, labels):
        noise = np.random.default_rng(len(frame)).normal(size=(len(frame), 50))
        return frame.join(pd.DataFrame(noise).add_prefix("noise")), labels

    train, test = customers(1500), customers(2000, seed=1)
    rise = error(fitted(*noisy(*train)), *noisy(*test)) - error(fitted(*train), *test)
    assert rise < (plain_error(noisy(*train), noisy(*test)) - plain_error(train, test)) / 5


def test_a_category_that_nearly_names_the_row_is_not_trusted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ticket": (np.arange(800) // 2).astype(str), "size": rng.normal(size=800)})
    model = fitted(frame, frame["size"] + rng.normal(size=800) > 0)
    assert model.importances()[0] < 0.25


def test_the_plain_distance_is_kept_where_the_learned_one_is_clearly_worse(monkeypatch):
    monkeypatch.setattr(fitting, "_optimism", lambda *_: 100)  # which leaves the trend alone
    numbers = np.random.default_rng(0).random((3000, 2))
    labels = (numbers * 14).astype(int).sum(axis=1) % 2
    model = fitted(numbers, labels)
    assert not model.learned
    plain = KNNModel.fit(examples(numbers, labels))
    np.testing.assert_allclose(model.nearest_rows(None, 3)[0], plain.nearest_rows(None, 3)[0])
    assert shares(model, numbers).min() > 0


def test_a_large_table_keeps_a_pattern_too_fine_for_its_sample(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_LEARNED_ROWS", 1000)
    numbers = np.random.default_rng(0).random((31_000, 2))
    labels = (numbers * 50).astype(int).sum(axis=1) % 2
    train, test = (numbers[1000:], labels[1000:]), (numbers[:1000], labels[:1000])
    assert error(fitted(*train), *test) < plain_error(train, test) + 0.03 < 0.3


def test_noise_leaves_it_unsure():
    numbers = np.random.default_rng(0).normal(size=(300, 500))
    assert shares(fitted(numbers[:100], np.arange(100) % 2), numbers[100:]).max(axis=1).mean() < 0.62


def test_no_probability_is_zero(model):
    assert shares(model, customers(2000, seed=1)[0]).min() > 0


@pytest.mark.parametrize("rows", [20, 900])
def test_column_order_changes_no_bit(rows):
    (frame, labels), queries = customers(rows), customers(200, seed=1)[0]
    backwards = fitted(frame.iloc[:, ::-1], labels)
    np.testing.assert_array_equal(shares(backwards, queries), shares(fitted(frame, labels), queries))


@pytest.mark.parametrize("tie", ["groups", "times"])
def test_a_rows_own_group_or_moment_does_not_make_it_sure(tie):
    random = np.random.default_rng(0)
    people, labels = np.repeat(np.arange(150), 6), np.repeat(random.integers(2, size=150), 6)
    numbers, new = (
        random.normal(size=(150, 4))[people] + random.normal(size=(900, 4)) / 50,
        random.normal(size=(300, 4)),
    )
    sureness = [
        shares(AutoModel.fit(examples(numbers, labels, **ties)), new).max(axis=1).mean() for ties in ({tie: people}, {})
    ]
    assert sureness[0] + 0.1 < sureness[1]


@pytest.mark.parametrize("rows", [200, 3000])
def test_row_order_and_threads_change_no_bit(rows):
    (frame, labels), queries = customers(rows), customers(200, seed=1)[0]
    order = np.random.default_rng(0).permutation(rows)
    with threadpool_limits(1):
        first = fitted(frame, labels, n_jobs=1)
    second = fitted(frame.iloc[order], labels[order], n_jobs=3)
    assert first.learned
    np.testing.assert_array_equal(first.importances(), second.importances())
    np.testing.assert_array_equal(shares(first, queries), shares(second, queries))


def test_a_file_pasted_in_twice_gives_like_probabilities(model):
    (frame, labels), queries = customers(900), customers(200, seed=1)[0]
    twice = fitted(pd.concat([frame, frame]), np.tile(labels, 2))
    assert twice.k == 2 * model.k
    assert np.abs(shares(twice, queries) - shares(model, queries)).mean() < 0.02


def test_a_large_table_is_learned_from_a_sample_but_all_of_it_votes(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_LEARNED_ROWS", 600)
    monkeypatch.setattr(fitting, "_ROWS_FOR_RANGES", 600)
    model = fitted(*customers(4000))
    assert len(model.searcher) == 4000
    assert error(model, *customers(1000, seed=1)) < 0.13


@pytest.mark.parametrize("rows", [20, 900])
def test_column_terms_add_up_to_each_distance(rows):
    model, queries = fitted(*customers(rows)), customers(12, seed=1)[0]
    queries.loc[0, "branch"], queries.loc[1, "income"] = "unheard of", 1e30
    if model.learned:  # the trees' part belongs to no one column
        state = model.state()
        state.arrays["leaf_values"] = 0 * state.arrays["leaf_values"]
        model = AutoModel.from_state(model.schema, model.target, state)
    table = as_queries(queries, model.schema)
    found = model.neighbors(table, 15)
    for at in range(len(table)):
        terms = column_terms(model, table[at : at + 1], found.rows[at])
        assert terms.shape == (15, 4) and (terms >= 0).all()
        np.testing.assert_allclose(terms.sum(axis=1), found.distances[at] ** (1 + model.learned), rtol=1e-6)


def test_a_row_gets_the_same_answer_alone_as_in_a_batch(model):
    queries = customers(20, seed=1)[0]
    alone = np.vstack([shares(model, queries[at : at + 1]) for at in range(20)])
    np.testing.assert_array_equal(alone, shares(model, queries))


def test_training_rows_are_a_copy_of_the_original_values():
    numbers = np.random.default_rng(0).lognormal(size=(100, 2))
    model, original = fitted(numbers, numbers[:, 0] > 1), numbers.copy()
    numbers[:] = 0
    np.testing.assert_array_equal(model.searcher.examples(np.array([7, 3])).table.numbers, original[[7, 3]])


def test_a_given_k_is_kept_and_checked():
    assert fitted(*customers(200), n_neighbors=150).k == 150
    with pytest.raises(InputError, match="k is 201, but there are only 200"):
        fitted(*customers(200), n_neighbors=201)
    with pytest.raises(InputError, match="whole number"):
        fitted(*customers(200), n_neighbors="many")


def test_class_weights_favour_their_class(model):
    queries = customers(300, seed=1)[0]
    weighted = fitted(*customers(900), class_weight={"left": 9, "stayed": 1})
    assert shares(weighted, queries)[:, 0].mean() > shares(model, queries)[:, 0].mean() + 0.05


AWKWARD_COLUMNS = {
    "constant": np.full(90, 0.1),
    "all gaps": np.full(90, np.nan),
    "one value and gaps": np.where(np.arange(90) % 3, 7.0, np.nan),
    "one wild value": np.append(np.linspace(1, 2, 89), 1e18),
    "huge": np.linspace(-8e307, 8e307, 90),
    "subnormal": np.arange(90) * 5e-324,
    "one level": np.full(90, "x"),
    "every level once": np.arange(90).astype(str),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD_COLUMNS)
def test_an_awkward_column_does_no_harm_and_works_alone(name):
    size = np.random.default_rng(0).normal(size=90)
    frame = pd.DataFrame({"odd": AWKWARD_COLUMNS[name], "size": size})
    assert error(fitted(frame, size > 0), frame, size > 0) < 0.05
    alone = fitted(frame[["odd"]], size > 0)
    np.testing.assert_allclose(shares(alone, frame[["odd"]]).sum(axis=1), 1)
    assert alone.importances().tolist() == [1]


@pytest.mark.parametrize(("rows", "classes"), [(1, 1), (2, 2), (3, 2), (60, 1), (400, 20)])
def test_any_number_of_rows_and_classes(rows, classes):
    labels = np.arange(rows) % classes
    numbers = np.column_stack([labels, np.random.default_rng(0).normal(scale=0.01, size=rows) + labels])
    assert error(fitted(numbers, labels), numbers, labels) == 0


@pytest.mark.parametrize("rows", [20, 900])
def test_state_and_pickle_keep_everything(rows):
    model, queries = replace(fitted(*customers(rows)), k=7), customers(50, seed=1)[0]
    for copy in (AutoModel.from_state(model.schema, model.target, model.state()), pickle.loads(pickle.dumps(model))):
        assert (copy.k, copy.learned) == (7, model.learned)
        np.testing.assert_array_equal(copy.importances(), model.importances())
        np.testing.assert_array_equal(shares(copy, queries), shares(model, queries))


@pytest.mark.parametrize(
    "name",
    [
        "weighing",
        "usual_outcomes",
        "questions",
        "leaf_values",
        "binnings",
        "learned_mismatches",
        "knot_counts",
        "knots",
        "knot_values",
    ],
)
@pytest.mark.parametrize("damage", [lambda array: array[1:], lambda array: array * np.nan], ids=["short", "nan"])
def test_a_damaged_state_is_refused(model, name, damage):
    state = model.state()
    state.arrays[name] = damage(state.arrays[name])
    with pytest.raises(InputError):
        AutoModel.from_state(model.schema, model.target, state)


def column_terms(model, query, rows):
    return model.encoding.column_terms(query, model.searcher.examples(rows).table)
