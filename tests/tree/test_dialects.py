"""Exports run on real engines, on files loaded as people load them, and give the model's answers or fail."""

import csv
import io
import sqlite3
from datetime import UTC, date, datetime, timedelta, timezone

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import psycopg
import pymysql
import pytest
import sqlglot
from export_tables import AWKWARD, mixed_frame

import nearwood
from nearwood import InputError, TreeClassifier, TreeRegressor

FAILURES = (sqlite3.Error, duckdb.Error, psycopg.Error, pymysql.Error)


def as_python(model, columns, **asked):
    namespace = {}
    exec(model.to_python(**asked), namespace)
    return [namespace["predict"](dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)]


def dialects_of(database):
    return [database.dialect] + [None] * (database.dialect != "mysql")


def assert_agree(model, columns, expected, database, **asked):
    assert as_python(model, columns, **asked) == expected
    database.load(columns)
    for dialect in dialects_of(database):
        assert database.answers(model.to_sql(dialect, **asked)) == expected, dialect


@pytest.mark.parametrize("splits", ["threshold", "equality"])
@pytest.mark.parametrize("gaps", [False, True])
def test_labels_probabilities_numbers_and_leaves(database, splits, gaps):
    random = np.random.default_rng(0)
    training, new = mixed_frame(random, 150, gaps, False), mixed_frame(random, 200, True, True)
    columns, settings = new.to_dict(as_series=False), {"splits": splits, "categorical_features": ["code"]}
    model = TreeClassifier(max_leaf_nodes=25, **settings).fit(training, random.choice(["a", "b", "c"], 150))
    assert_agree(model, columns, model.predict(new).tolist(), database)
    assert_agree(model, columns, model.predict_proba(new)[:, 1].tolist(), database, probability_of="b")
    assert_agree(model, columns, model.apply(new).tolist(), database, leaf_ids=True)
    model = TreeRegressor(5, **settings).fit(training, random.lognormal(size=150))
    assert_agree(model, columns, model.predict(new).tolist(), database)


FILES = {
    "price ": ["1", "2.5", "30"],
    "unit  price": ["1", "2.5", "30", ""],
    "flag": ["TRUE", "FALSE"],
    "student": ["Yes", "No"],
    "flag with gaps": ["true", "false", ""],
    "colour": ["Red", "red", "Red", "BLUE", " Île", "ile"],
    "genotype": ["aa", "Aa", "AA"],
    "reading": ["5", "-999", "7", "-999.0", "NA"],
    "zip": ["02134", "10001", "00501", ""],
    "day": ["2024-02-01", "2024-02-13", "2023-12-31", ""],
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("loader", ["text", "pandas"])
def test_a_file_loaded_in_the_ordinary_way(database, name, loader, tmp_path):
    if name.endswith(" ") and database.dialect == "mysql":
        pytest.skip("MySQL has no such column names")
    cells, text = FILES[name] * 5, io.StringIO()
    csv.writer(text).writerows([[name, "y"], *([cell, f"class {FILES[name].index(cell)}"] for cell in cells)])
    (path := tmp_path / "data.csv").write_text(text.getvalue(), "utf-8")
    X, y = nearwood.read_table(path, "y", missing="-999")
    nearwood.save(TreeClassifier().fit(X, y), tmp_path / "tree")
    model = nearwood.load(tmp_path / "tree")
    expected = model.predict(X).tolist()
    assert len(set(expected)) > 1
    if loader == "pandas":
        cells = [None if pd.isna(cell) else cell for cell in pd.read_csv(path)[name].tolist()]
    if name == "student" and loader == "pandas":  # as DuckDB reads them
        cells = [cell == "Yes" for cell in cells]
    if name == "day" and database.dialect == "postgres":
        cells = [date.fromisoformat(cell) if cell else None for cell in cells]
    assert_agree(model, {name: cells}, expected, database)


@pytest.mark.parametrize(
    ("written", "converted", "form"),
    [
        (["12%", "45%"], [0.12, 0.45], "0.12 for 12%"),
        (["13/02/2024", "14/02/2025"], [date(2024, 2, 13), date(2025, 2, 14)], "ISO text"),
        (["12:30", "18:00"], [0.52, 0.75], "fraction of a day"),
        (["139.750", "1.200.300"], [139750, 1200300], "without thousands marks"),
        (["$1,200", "$90"], [1200, 90], "without $"),
    ],
)
def test_a_column_that_needs_converting_states_its_form_and_fails_on_another(database, written, converted, form):
    model = TreeClassifier().fit(pd.DataFrame({"x": written}), ["a", "b"])
    assert_agree(model, {"x": converted}, ["a", "b"], database)
    for wrong in [written] + [[139.75, 1.2]] * ("marks" in form) + [[12, 45]] * ("%" in form or "day" in form):
        with pytest.raises(ValueError, match="x must be"):
            as_python(model, {"x": wrong})
        for dialect in dialects_of(database):
            assert form in model.to_sql(dialect)
            with pytest.raises(FAILURES):
                database.load({"x": wrong}).answers(model.to_sql(dialect))


def test_moments_do_not_depend_on_the_sessions_style_or_zone(database):
    zone = None if database.dialect == "mysql" else timezone(timedelta(hours=5, minutes=30))
    moments = [datetime(2024, 1, 1, tzinfo=zone) + timedelta(hours=7 * at) for at in range(200)]
    model = TreeClassifier().fit(pl.DataFrame({"at": moments}), np.arange(200) // 9 % 3)
    database.load({"at": moments})
    if database.dialect == "postgres":
        database.cursor.execute("SET DateStyle = 'SQL, DMY'; SET TimeZone = 'America/Denver'")
    try:
        assert database.answers(model.to_sql(database.dialect)) == (np.arange(200) // 9 % 3).tolist()
        if database.dialect in ("postgres", "sqlite"):
            with pytest.raises(FAILURES):
                database.answers(model.to_sql())
    finally:
        if database.dialect == "postgres":
            database.cursor.execute("RESET ALL")
    assert (
        as_python(model, {"at": [moment.replace(tzinfo=zone or UTC) for moment in moments]})
        == (np.arange(200) // 9 % 3).tolist()
    )


def test_durations(database):
    waits, labels = [timedelta(minutes=50 * at, microseconds=at) for at in range(60)], [at // 7 % 3 for at in range(60)]
    model = TreeClassifier().fit(pd.DataFrame({"wait": waits}), labels)
    for cells in (waits, list(pd.Series(waits)), list(np.array(waits, "m8[ns]"))):
        assert as_python(model, {"wait": cells}) == labels
    if database.dialect in ("duckdb", "postgres"):
        assert_agree(model, {"wait": waits}, labels, database)
        return
    assert (
        database.load({"wait": [wait / timedelta(1) for wait in waits]}).answers(model.to_sql(database.dialect))
        == labels
    )
    with pytest.raises(FAILURES):  # as pandas stores them
        database.load({"wait": [pd.Timedelta(wait).value for wait in waits]}).answers(model.to_sql(database.dialect))


def awkward_tree():
    names = [*AWKWARD, "a`b]", "x\\'); --"]
    columns = {name: [name if row == name else "plain" for row in [*names, "", ""]] for name in names}
    return TreeClassifier().fit(pl.DataFrame(columns), labels := [*names, "-", "-"]), columns, labels


def test_awkward_text_stays_text(database):
    model, columns, labels = awkward_tree()
    assert_agree(model, columns, labels, database)


def test_a_missing_column_is_an_error_in_sqlite():
    model = TreeClassifier().fit(pd.DataFrame({"wood": ["oak", "elm"]}), [0, 1])
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite3.connect(":memory:").execute(f"SELECT {model.to_sql('sqlite')}")


@pytest.mark.parametrize("dialect", ["tsql", "bigquery", "snowflake", "spark"])
def test_the_dialects_that_are_not_run_parse_and_name_the_right_columns(dialect):
    random = np.random.default_rng(0)
    frame = mixed_frame(random, 200, True, False).with_columns(share=pl.Series([f"{at % 50}%" for at in range(200)]))
    model = TreeClassifier().fit(frame, random.integers(2, size=200) > 0)
    assert {
        column.name for column in sqlglot.parse_one(model.to_sql(dialect), dialect).find_all(sqlglot.exp.Column)
    } >= set(frame.columns)
    model, _, labels = awkward_tree()
    parsed = sqlglot.parse_one(model.to_sql(dialect), dialect)
    assert {text.name for text in parsed.find_all(sqlglot.exp.Literal, sqlglot.exp.National)} >= set(labels)


def test_mistakes_are_named():
    model = TreeClassifier().fit([[0], [1]], ["a", "b"])
    for asked, message in (({"dialect": "oracle"}, "dialect must be"), ({"probability_of": "c"}, "no class 'c'")):
        with pytest.raises(InputError, match=message):
            model.to_sql(**asked)


def test_each_rule_holds_for_its_own_leaf_alone():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"a": random.integers(20, size=400), "b": random.choice(list("pqrstu"), 400)})
    model = TreeClassifier(max_leaf_nodes=30).fit(X, y := random.random(400) < 0.3)
    for leaf, rule, rows, _, rate in model.to_rules().rows():
        code = rule.replace(" is not ", " != ").replace(" is ", " == ")
        holds = np.array(
            [eval(code, {**{level: level for level in "pqrstu"}, "a": a, "b": b}) for a, b in X.to_numpy()]
        )
        np.testing.assert_array_equal(holds, model.apply(X) == leaf)
        assert (rows, rate) == (holds.sum(), y[holds].mean())
