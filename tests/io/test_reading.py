import numpy as np
import polars as pl
import pytest
from file_reading import CLEAN, saved, values

from nearwood import InputError, KNNClassifier
from nearwood.io import decoding as text
from nearwood.io import parquet
from nearwood.io.reading import QueryStream, read_dataset, read_queries, read_table
from nearwood.table.options import ReadOptions
from nearwood.table.table import Table


def queried(folder, training, queries, **options):
    schema = read_dataset(saved(folder, training, "train.csv")).table.schema
    return read_queries(saved(folder, queries), schema, ReadOptions(**options))


@pytest.mark.parametrize(
    ("training", "queries", "expected"),
    [
        ("a b,c\n1,New York\n", "extra;C;A_B\nx;new  YORK ;2\n", {"a b": [2], "c": ["New York"]}),
        ("a,c\n1,007\n2,012\n", "a,c\n,7\n", {"a": [None], "c": ["007"]}),
        ("a,c\n1,true\n2,false\n", "a,c\n3,0\n", {"a": [3], "c": ["false"]}),
        ("a;c\n1,5;x\n", "a;c\n1,234;x\n", {"a": [1.234], "c": ["x"]}),
        ("a;c\n1,5;x\n", "a,c\n1.25,x\n1.234,x\n", {"a": [1.25, 1.234], "c": ["x", "x"]}),
        ("a,c\n13/02/2024,x\n", "a,c\n01/02/2024,x\n", {"a": ["2024-02-01"], "c": ["x"]}),
        ("a\n1.5\n", 'a\n1\n\n3\n""\n\n', {"a": [1, None, 3, None]}),
        ("a\n1.5\n", "a\n1,5\n2,5\n", {"a": [1.5, 2.5]}),
        ("a,c\n1,x\n", "a,c\n1,x\nNA,\n7,\n", {"a": [1, None, 7], "c": ["x", None, None]}),
        ("a,c\n1,x\n", "a,c\n", {"a": [], "c": []}),
        ("1,5\n7,2\n", "9,4\n", {"column1": [9], "column2": [4]}),
    ],
)
def test_training_decides_how_queries_are_read(tmp_path, training, queries, expected):
    assert values(queried(tmp_path, training, queries)) == expected


@pytest.mark.parametrize(
    ("training", "queries", "message"),
    [
        ("a,c\n1,x\n", "a\n1\n", "missing: 'c'"),
        ("a,c\n1,x\n", "a,c\n1,x\nsoon,x\n", "line 3, column 'a': 'soon' is not a number"),
        ("a,c\n1,x\n", "a,c,a\n1,x,2\n", "more than one column is named 'a'"),
        ("a,c\n1,2\n", "7,4\n3,4\n", "--header 0"),
        ("a,c\n1 kg,x\n", "a,c\n1 lb,x\n", "was in kg"),
        ("a,c\n5%,x\n", "a,c\n45,x\n", "was in %"),
        ("a,c\n2024-02-13,x\n", "a,c\n01/02/2024,x\n", "--date-order"),
    ],
)
def test_queries_that_do_not_fit(tmp_path, training, queries, message):
    with pytest.raises(InputError, match=f"data.csv: .*{message}"):
        queried(tmp_path, training, queries)


def test_gaps_unseen_categories_and_new_labels_are_counted(tmp_path):
    training = read_dataset(saved(tmp_path, CLEAN), "kind")
    path = saved(tmp_path, "kind,place,length,mass\nOAK,south,,1\n,north,1,1\nfir,north,1,1\n")
    test = read_queries(path, training.table.schema, target="kind", trained=training.labels)
    assert (test.counts.gaps, test.counts.unseen, test.unlabelled) == ({"length": 1}, {"place": 1}, 1)
    assert (values(test)["kind"], test.row_numbers.tolist()) == (["oak", "fir"], [1, 3])
    assert all(words in test.query_note for words in ["1 gap", "1 unseen category", "1 unlabelled row"])


def test_raw_columns_groups_and_times_follow_the_labelled_rows(tmp_path):
    path = saved(tmp_path, "id,day,x,y\n007,1970-01-03,1,a\n8,1970-01-01,5,\n007,1970-01-02,2,b\n,1970-01-05,2,b\n")
    dataset = read_dataset(path, "y", ReadOptions(ignore=("id", "day")), ("id", "day"))
    assert [dataset.parts[0].cells("id").value(row) for row in range(3)] == ["007", "007", None]
    assert (dataset.groups("id").tolist(), dataset.times("day").tolist()) == ([0, 0, 1], [2, 1, 4])


@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet"])
def test_a_stream_gives_the_rows_of_the_whole_file(tmp_path, monkeypatch, writer):
    rows = range(400)
    frame = pl.DataFrame({"a": [row % 7 / 2 if row < 250 else None for row in rows], "c": ['x\n"y"', "z"] * 200})
    getattr(frame, writer)(path := tmp_path / "data")
    whole = read_dataset(path)
    monkeypatch.setattr(text, "CHUNK_BYTES", 500)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 150)
    stream = QueryStream(path, whole.table.schema)
    batches = list(stream)
    table = Table.concatenate([batch.table for batch in batches])
    assert max(len(batch.table) for batch in batches) < 200
    np.testing.assert_array_equal(table.numbers[:, 0], frame["a"].to_numpy())
    np.testing.assert_array_equal(table.codes[:, 0], [0, 1] * 200)
    assert np.concatenate([batch.row_numbers for batch in batches]).tolist() == [row + 1 for row in rows]
    assert "150 gaps" in stream.note


def test_a_stream_remembers_the_notation_and_drops_the_totals(tmp_path, monkeypatch):
    schema = read_dataset(saved(tmp_path, "c,d,a\nx,y,1\n")).table.schema
    monkeypatch.setattr(text, "CHUNK_BYTES", 100)
    path = saved(tmp_path, "c;d;a\nx;y;1,5\n" + "x;y;1,234\n" * 59 + "Total;;74,306\n")
    found = np.concatenate([batch.table.column("a") for batch in QueryStream(path, schema)])
    assert found.tolist() == [1.5] + [1.234] * 59


def test_read_table_feeds_an_estimator(tmp_path, project_root):
    X, y = read_table(project_root / "samples/penguins.csv", target="species")
    model = KNNClassifier(1).fit(X, y)
    path = saved(tmp_path, ",".join(X.schema.names) + "\nbiscoe,46.1,13.2,211,4500,,2007\n")
    assert model.predict(read_table(path, like=model)).tolist() == ["Gentoo"]
    assert read_table(project_root / "samples/penguins.csv", "sex")[1].classes.tolist() == ["female", "male"]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_no_target_is_not_taken_for_a_column_named_none(tmp_path, form):
    path = tmp_path / f"table.{form}"
    getattr(pl.DataFrame({"none": [1, 4], "NONE": [2, 9]}), f"write_{form}")(path)
    assert read_table(path).to_numpy().tolist() == [[1, 2], [4, 9]]
