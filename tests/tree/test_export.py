"""Exported trees are run, in Python, SQLite and DuckDB, and must give the model's own predictions."""

import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from export_tables import AWKWARD, mixed_frame

from nearwood import InputError, TreeClassifier, TreeRegressor
from nearwood.tree.export import sql

SQL_TYPES = {pl.Float64: "DOUBLE", pl.Float32: "FLOAT", pl.Int64: "BIGINT", pl.String: "VARCHAR", pl.Boolean: "BOOLEAN"}
SQL_TYPES |= {pl.Date: "DATE", pl.Datetime: "TIMESTAMP"}


@pytest.fixture(scope="module")
def duck():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection


def python_function(model):
    namespace = {}
    exec(model.to_python(), namespace)
    return namespace["predict"]


def run_sql(connection, expression, frame, rows):
    types = [SQL_TYPES[dtype.base_type()] for dtype in frame.dtypes]
    columns = [
        f'"{name.replace(chr(34), chr(34) * 2)}" {kind}' for name, kind in zip(frame.columns, types, strict=True)
    ]
    connection.execute("DROP TABLE IF EXISTS t")
    connection.execute(f"CREATE TABLE t ({', '.join(columns)})")
    if isinstance(connection, sqlite3.Connection):
        connection.executemany(f"INSERT INTO t VALUES ({', '.join('?' * frame.width)})", rows)
    else:
        connection.register("given", frame.rename({name: f"c{at}" for at, name in enumerate(frame.columns)}).to_arrow())
        connection.execute("INSERT INTO t SELECT * FROM given")
    return [label for (label,) in connection.execute(f"SELECT {expression} FROM t ORDER BY rowid").fetchall()]


def assert_exports_agree(model, frame, duck, date_separator=" "):
    expected, predict = model.predict(frame).tolist(), python_function(model)
    assert [predict(row) for row in frame.iter_rows(named=True)] == expected
    assert run_sql(duck, model.to_sql(), frame, None) == expected
    rows = [[str(v).replace(" ", date_separator) if isinstance(v, date) else v for v in row] for row in frame.rows()]
    with closing(sqlite3.connect(":memory:")) as connection:
        assert run_sql(connection, model.to_sql(), frame, rows) == expected


@pytest.mark.parametrize("splits", ["threshold", "equality"])
@pytest.mark.parametrize("seed", range(6))
def test_mixed_tables(seed, splits, duck):
    random = np.random.default_rng(seed)
    training = mixed_frame(random, 150, gaps=seed % 2, unseen=False)
    labels = np.array([["a", "b", "c"], [10, -1, 3], [True, False, False]][seed % 3])[random.integers(3, size=150)]
    model = TreeClassifier(splits=splits, categorical_features=["code"]).fit(training, labels)
    queries = pl.concat([training, mixed_frame(random, 400, gaps=True, unseen=True)])
    assert_exports_agree(model, queries, duck, " T"[seed % 2])


@pytest.mark.parametrize("exponents", [(-3, 6), (-323, -290), (-290, 308)])
def test_each_threshold_and_the_numbers_next_to_it(exponents, duck):
    random = np.random.default_rng(0)
    values = np.unique(random.uniform(-1, 1, 200) * 10.0 ** random.integers(*exponents, 200))
    model = TreeClassifier().fit(pl.DataFrame({"x": values}), np.arange(len(values)) % 7)
    thresholds = model.model_.tree.branches.thresholds
    around = np.concatenate([thresholds, np.nextafter(thresholds, np.inf), np.nextafter(thresholds, -np.inf)])
    assert_exports_agree(model, pl.DataFrame({"x": around}), duck)


def test_sqlite_reads_each_literal_exactly():
    random = np.random.default_rng(1)
    values = (random.random(30_000) * 10.0 ** random.integers(-30, 30, 30_000)).tolist()
    with closing(sqlite3.connect(":memory:")) as connection:
        rows = connection.execute("VALUES " + ", ".join(f"({sql._double(value)})" for value in values))
        assert [value for (value,) in rows] == values


@pytest.mark.parametrize(
    ("training", "queries"),
    [
        ([1700000001, 1700000003], pl.Series([1700000001, 1700000002, 1700000003])),
        ([2**60, 2**60 + 512], pl.Series([2**60 + 256 + step for step in (-1, 0, 1, 127, 129, 256)])),
        ([1.0, 1.2], pl.Series([1.0, 1.1, 1.2], dtype=pl.Float32)),
    ],
)
def test_columns_that_are_not_float64(training, queries, duck):
    model = TreeClassifier().fit(pl.DataFrame({"x": training}), ["A", "B"])
    assert set(model.predict(pl.DataFrame({"x": queries}))) == {"A", "B"}
    assert_exports_agree(model, pl.DataFrame({"x": queries}), duck)


@pytest.mark.parametrize("splits", ["threshold", "equality"])
@pytest.mark.parametrize("year", [1, 1969, 2024, 9999])
def test_dates_to_the_microsecond(year, splits, duck):
    middle = datetime(year, 6, 10, 10, 0, 0)
    training = pl.DataFrame({"at": [middle + timedelta(seconds=step) for step in (-2, 0, 0, 2)]})
    model = TreeClassifier(splits=splits).fit(training, ["A", "B", "B", "A"])
    moments = [middle + timedelta(seconds=s, microseconds=u) for s in range(-2, 3) for u in range(-40, 41)]
    assert_exports_agree(model, pl.DataFrame({"at": moments}), duck)


@pytest.mark.parametrize("splits", ["threshold", "equality"])
@pytest.mark.parametrize("values", [[1.0, 2.0], ["a", "b"], [date(2020, 1, 1), date(2021, 1, 1)]])
def test_a_split_on_gaps_alone(values, splits, duck):
    frame = pl.DataFrame({"x": [*values, None, None, None]})
    model = TreeClassifier(splits=splits).fit(frame, ["value"] * 2 + ["gap"] * 3)
    assert_exports_agree(model, frame, duck)
    assert "inf" not in model.to_text() + model.to_sql() + model.to_python().replace("tzinfo", "")


def test_awkward_names_levels_and_labels(duck):
    # Each column singles out one row, so the tree must ask about every column and name every level.
    frame = pl.DataFrame({name: [name if row == name else "-" for row in [*AWKWARD, "-", "-"]] for name in AWKWARD})
    model = TreeClassifier().fit(frame, [*AWKWARD, "-", "-"])
    assert (model.feature_importances_ > 0).all()
    assert_exports_agree(model, frame, duck)
    for export in (model.to_text(), model.to_python()):
        assert all(line.isprintable() for line in export.split("\n"))


def test_a_chain_5000_deep_is_one_flat_list(duck):
    frame = pl.DataFrame({"x": range(5000)})
    model = TreeClassifier().fit(frame, np.arange(5000) % 2)
    assert model.get_depth() == 4999
    assert_exports_agree(model, frame[::13], duck)
    assert max(map(len, (model.to_python(), model.to_sql(), model.to_text()))) < 100 * 5000


def test_the_most_nested_sql_runs(duck):
    bits = sql.MOST_NESTED_CASES + 2
    rows = (np.arange(2**bits)[:, None] >> np.arange(bits)) & 1
    frame = pl.DataFrame(rows)
    model = TreeClassifier().fit(frame, rows.sum(axis=1) % 2)
    assert model.get_n_leaves() == 2**bits
    assert ") AND (" in model.to_sql()
    assert_exports_agree(model, frame[::11], duck)


def test_a_tree_whose_leaves_agree_is_one_answer(duck):
    frame = pl.DataFrame({"x": range(6)})
    model = TreeClassifier(min_samples_leaf=3).fit(frame, list("aaaaba"))
    assert model.get_depth() == 1
    assert model.to_text() == "if x <= 2.5: a (100.0% of 3 rows)\nelse: a (66.7% of 3 rows)"
    assert_exports_agree(model, frame, duck)


def test_text_and_sql_read_plainly():
    frame = pl.DataFrame({"wood": ["oak", "oak", "elm", "elm", "elm"], "size": [1.0, 9, 43.3, 43.4, 1]})
    model = TreeClassifier().fit(frame, ["hard", "hard", "soft", "big", "soft"])
    assert model.to_text().split("\n") == [
        "if wood is oak: hard (100.0% of 2 rows)",
        "else if size <= 43.35: soft (100.0% of 2 rows)",
        "else: big (100.0% of 1 row)",
    ]
    assert model.to_sql("duckdb").split("\n") == [
        "CASE",
        """    WHEN COALESCE(LOWER(TRIM(CAST("wood" AS TEXT))), '') IN ('oak') THEN 'hard'""",
        """    WHEN CAST("size" AS DOUBLE) <= 43.349999999999994e0 OR COALESCE(CAST("size" AS DOUBLE) * 0, 1) <> 0 """
        "THEN 'soft'",
        "    ELSE 'big'",
        "END",
    ]


def test_python_takes_rows_as_pandas_and_numpy_give_them():
    frame = pd.DataFrame({"n": pd.array([1, 2, None, 4], "Int64"), "s": pd.array(["a", None, "b", "a"], "string")})
    frame["at"] = pd.to_datetime(["2020-01-01", "2020-01-03", "2020-01-05", None])
    for name in frame:
        model = TreeClassifier().fit(frame[[name]], list("wxyz"))
        assert [python_function(model)(row) for _, row in frame.iterrows()] == model.predict(frame).tolist()
    predict, moment = python_function(model), datetime(2020, 1, 1, 23, tzinfo=UTC)
    forms = [np.datetime64("2020-01-01T23", "ns"), "2020-01-01", moment.astimezone(timezone(timedelta(hours=5)))]
    assert [predict({"at": form}) for form in forms] == ["w"] * 3
    assert python_function(TreeClassifier().fit([[0, 1], [0, 3]], [5, 7]))({"x1": np.float32(2.5)}) == 7


@pytest.mark.parametrize("levels", [["1", "2", "true", "x"], [1, 2.5, "x", "true"], [True, False]])
def test_python_matches_numbers_to_text_as_the_model_does(levels):
    model = TreeClassifier().fit([[level] for level in levels], range(len(levels)))
    for value in [1, 1.0, "1", 2, "2.5", True, "True", "false", "X", 9, None, np.int64(2)]:
        assert python_function(model)({"x0": value}) == model.predict(np.array([[value]], object))[0], value


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ({"a": [0, 1], "A": [0, 0]}, "letter case"),
        ({"": [0, 1]}, "empty"),
        ({"a": ["x\0", "y\0"]}, "NUL"),
    ],
)
def test_what_sql_cannot_say_is_refused(columns, problem):
    with pytest.raises(InputError, match=problem):
        TreeClassifier().fit(pd.DataFrame(columns), [0, 1]).to_sql()


def test_a_tree_of_numbers_exports_its_exact_means(duck):
    random = np.random.default_rng(0)
    model = TreeRegressor(6).fit(mixed_frame(random, 200, True, False), random.lognormal(size=200) - 1)
    assert_exports_agree(model, mixed_frame(random, 200, True, True), duck)
    assert "(mean of 1 row)" in model.to_text()
