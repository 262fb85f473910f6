import dask
import dask.dataframe as dd
import numpy as np
import oracles
import pandas as pd
import pytest
from clusters import cut, tied_frame

from nearwood import ClusterRegressor, InputError, KNNClassifier, KNNRegressor, TreeClassifier
from nearwood.api.cluster_estimators import ClusterClassifier
from nearwood.api.neighbor_estimators import AutoKNNClassifier
from nearwood.cluster import remote_examples
from nearwood.cluster import scatter as search

TRAIN, TEST = tied_frame(300), tied_frame(60, seed=1).drop(columns="label").replace("ash", "fir")
X, Y = TRAIN.drop(columns="label"), TRAIN["label"]


def divided(frame, edges):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(
            [dask.delayed(part) for part in cut(frame, edges)], meta=frame.iloc[:0], verify_meta=False
        )


def assert_same(spread, single, queries=TEST):
    assert spread.classes_.tolist() == single.classes_.tolist()
    assert spread.n_neighbors_ == single.n_neighbors_
    assert spread.predict(queries).tolist() == single.predict(queries).tolist()
    assert np.array_equal(spread.predict_proba(queries), single.predict_proba(queries))
    assert all(map(np.array_equal, spread.kneighbors(queries), single.kneighbors(queries)))


@pytest.mark.parametrize(
    ("edges", "settings"),
    [
        ([], {}),
        ([0, 0, 2, 150, 150, 297, 300], {"n_neighbors": 7, "metric": "euclidean", "weights": "distance"}),
        ([1, 2, 3], {"n_neighbors": 200, "scale": "range", "class_weight": "balanced"}),
        ([100, 299], {"n_neighbors": 4, "scale": None, "distance_ties": "first", "vote_ties": "nearest"}),
        ([7, 200], {"n_neighbors": "auto", "categorical_features": ["small"]}),
    ],
)
def test_any_partitioning_gives_the_single_machines_answers(client, edges, settings):
    spread = ClusterClassifier(KNNClassifier(**settings), client).fit(divided(TRAIN, edges), "label")
    assert len(spread._examples.sharded.shards) == 2
    assert_same(spread, KNNClassifier(**settings).fit(X, Y))


def test_neighbours_and_shared_votes_match_the_oracle(client, monkeypatch):
    monkeypatch.setattr(search, "BATCH_ROWS", 4)
    rng = np.random.default_rng(0)
    rows, queries, labels = rng.integers(3, size=(90, 2)), rng.integers(3, size=(10, 2)), rng.integers(3, size=90)
    model = ClusterClassifier(KNNClassifier(12, scale=None), client).fit(rows, labels)
    for query, found, shares in zip(queries, model.kneighbors(queries)[1], model.predict_proba(queries), strict=True):
        ranking = oracles.ranked([(row, ()) for row in rows], (query, ()), [0, 0], [1, 1], "manhattan")
        assert found.tolist() == [row for _, row in ranking[:12]]
        assert shares == pytest.approx([float(vote / 12) for vote in oracles.votes(ranking, labels, 3, 12)])


def test_shards_that_take_turns_give_the_same_answers(client, cramped):
    spread = ClusterClassifier(KNNClassifier(30), client).fit(divided(TRAIN, [10, 160]), "label")
    assert spread._examples.sharded.plan.allowance.takes_turns
    assert len(spread._examples.sharded.shards) == 12
    assert_same(spread, KNNClassifier(30).fit(X, Y))
    assert any(client.run(lambda dask_worker: len(dask_worker.data.slow)).values())


def test_a_small_table_is_copied_and_many_queries_are_split(client):
    queries = tied_frame(400, seed=2)
    spread = ClusterClassifier(client=client).fit(X, Y)
    assert_same(spread, KNNClassifier().fit(X, Y), queries)
    copies = [placed.shard for placed in spread._examples.sharded._copies]
    assert [len(shard) for shard in client.gather(copies)] == [300, 300]


def test_a_shard_builds_its_index_once(client, monkeypatch):
    monkeypatch.setattr(search, "BATCH_ROWS", 10)
    spread = ClusterClassifier(client=client).fit(X, Y)
    spread.predict(TEST)
    training = spread._examples.sharded
    seen = training.submit(training.shards, lambda shard: shard._searcher[1]._queries_seen)
    assert min(client.gather(seen)) >= len(TEST)


def test_auto_learns_from_the_single_machines_sample(client):
    frame = TRAIN.join(pd.DataFrame(np.random.default_rng(0).normal(size=(300, 8))).add_prefix("noise"))
    frame["label"] = np.where(frame["noise0"] > 0, "high", "low")
    spread = ClusterClassifier(AutoKNNClassifier(), client).fit(divided(frame, [0, 2, 170]), "label")
    assert spread.model_.learned
    assert_same(spread, AutoKNNClassifier().fit(frame.drop(columns="label"), frame["label"]), frame[:60].assign(fine=1))


def test_beyond_the_rosters_limit_k_comes_from_a_sample_and_all_rows_vote(client, monkeypatch):
    monkeypatch.setattr(remote_examples, "MOST_GATHERED_ROWS", 100)
    spread = ClusterClassifier(KNNClassifier("auto"), client).fit(divided(TRAIN, [150]), "label")
    assert len(spread._examples.to_hold_out().target) == 100
    assert_same(spread, KNNClassifier(spread.n_neighbors_).fit(X, Y))


def test_types_that_one_partition_reveals(client):
    frame = pd.DataFrame({"mixed": [1, 2, 1, None, None, "a"], "late": [None] * 5 + ["x"], "label": [0, 1, 0, 1, 1, 2]})
    spread = ClusterClassifier(KNNClassifier(2), client).fit(divided(frame, [3, 5]), "label")
    single = KNNClassifier(2).fit(frame[["mixed", "late"]], frame["label"])
    assert spread._examples.sharded.schema == single.model_.schema
    assert_same(spread, single, frame)


def test_dask_queries_get_dask_answers_with_their_index(client, monkeypatch):
    monkeypatch.setattr(search, "BATCH_ROWS", 25)
    train = dd.from_pandas(TRAIN, npartitions=3)
    spread = ClusterClassifier(client=client).fit(train.drop(columns="label"), train["label"])
    single, test = KNNClassifier().fit(X, Y), tied_frame(60, seed=1).set_axis([5, 3, 5] * 20)
    queries = divided(test, [0, 7, 7, 40])
    predictions, shares = (
        each.compute(scheduler=client) for each in (spread.predict(queries), spread.predict_proba(queries))
    )
    assert predictions.index.equals(test.index)
    assert predictions.tolist() == single.predict(test).tolist()
    assert shares.columns.tolist() == ["high", "low", "rare"]
    assert np.array_equal(shares, single.predict_proba(test))
    assert spread.score(queries, "label") == single.score(test, test["label"])
    assert spread.predict(test.iloc[:0]).tolist() == []
    assert spread.predict(divided(test.iloc[:0], [])).compute(scheduler=client).tolist() == []


def test_mistakes_are_named(client):
    spread, train = ClusterClassifier(KNNClassifier(301), client), divided(TRAIN, [100])
    infinite = TRAIN.assign(fine=np.where(TRAIN.index == 103, np.inf, 0))
    for mistake, message in [
        (lambda: spread.fit(train, "lable"), "no column 'lable'"),
        (lambda: spread.fit(train, Y), "same partitions"),
        (lambda: spread.fit(train, divided(TRAIN, [99])["label"]), "different rows"),
        (lambda: spread.fit(train, "fine"), "continuous"),
        (lambda: spread.fit(divided(infinite, [100]), "label"), "partition 1: row 3, column 'fine' is infinity"),
        (lambda: spread.fit(divided(TRAIN.iloc[:0], []), "label"), "no training rows"),
        (lambda: spread.fit(train, "label").predict(TEST), "k is 301, but there are only 300"),
        (lambda: ClusterClassifier(TreeClassifier(), client).fit(X, Y), "not TreeClassifier"),
        (lambda: ClusterClassifier().fit(X, Y), "no Dask client"),
    ]:
        with pytest.raises(InputError, match=message):
            mistake()


@pytest.mark.parametrize("weights", [None, [0.3, 0, 2.5], [1, 2, 4]])
@pytest.mark.parametrize("settings", [{"n_neighbors": 30, "weights": "smooth"}, {"n_neighbors": "auto"}])
def test_sharding_changes_no_bit_of_a_number_or_its_range(client, settings, weights):
    rng = np.random.default_rng(0)
    frame = X.assign(price=np.sort(rng.lognormal(3, 3, 300)), trust=rng.choice(weights or [1], 300))
    single = KNNRegressor(**settings).fit(X, frame["price"], weights and frame["trust"])
    given = divided(frame if weights else frame.drop(columns="trust"), [0, 2, 150, 297])
    spread = ClusterRegressor(KNNRegressor(**settings), client).fit(given, "price", weights and "trust")
    assert np.array_equal(spread.predict(TEST), single.predict(TEST))
    assert np.array_equal(spread.predict_interval(TEST), single.predict_interval(TEST))
    assert np.array_equal(
        spread.predict_interval(divided(TEST, [9]))[1].compute(scheduler=client), single.predict_interval(TEST)[1]
    )
    assert spread.score(divided(frame, [0, 40]), "price") == pytest.approx(single.score(X, frame["price"]))
