import numpy as np
import polars as pl
import pytest

from nearwood import InputError
from nearwood.io import reading
from nearwood.io.parts import part_paths

HEADER = "size,grade,wood,label"
ROWS = ["1.5,1,oak,a", "2.5,2,,b", ",1,oak,", "4,2,elm,a", "5,top,yew,c", "6,top,oak,b", "7,top,,a", "8,x,elm,b"]


def write(folder, files):
    for name, lines in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f"{line}\n" for line in lines))


def test_parts_come_in_natural_order_without_bookkeeping(tmp_path):
    wanted = ["a/part-1.csv", "Part-2.csv", "part-10.csv", "y=9/p.parquet", "y=10/p.parquet"]
    write(tmp_path, {name: ["x"] for name in [*wanted, "_SUCCESS", ".p.csv", "_temporary/p.csv", "notes.txt"]})
    write(tmp_path, {"part-3.csv": []})
    assert part_paths(tmp_path) == [tmp_path / name for name in wanted]
    assert part_paths(tmp_path / "y=*") == part_paths(tmp_path / "**/*.parquet") == [tmp_path / n for n in wanted[3:]]


def test_a_file_with_brackets_in_its_name_is_no_glob(tmp_path):
    write(tmp_path, {"a[1].csv": ["x"], "a1.csv": ["x"]})
    assert part_paths(tmp_path / "a[1].csv") == [tmp_path / "a[1].csv"]


@pytest.mark.parametrize("name", ["", "*.csv"])
def test_no_parts_is_an_error(tmp_path, name):
    with pytest.raises(InputError, match="no Parquet or CSV files"):
        part_paths(tmp_path / name)


@pytest.mark.parametrize("edges", [[], [0, 1, 1, 3], [2, 3, 4, 8], list(range(8))])
def test_parts_read_as_their_rows_in_one_file(tmp_path, edges):
    cuts = enumerate(zip([0, *edges], [*edges, len(ROWS)], strict=True))
    write(tmp_path, {f"parts/{at}.csv": [HEADER, *ROWS[start:stop]] for at, (start, stop) in cuts})
    write(tmp_path, {"whole.csv": [HEADER, *ROWS]})
    whole, parts = (reading.read_dataset(tmp_path / name, "label", kept=("size",)) for name in ("whole.csv", "parts"))
    assert parts.table.schema == whole.table.schema
    assert parts.table.schema["grade"].levels == ("1", "2", "top", "x")
    assert np.array_equal(parts.table.numbers, whole.table.numbers, equal_nan=True)
    assert np.array_equal(parts.table.codes, whole.table.codes)
    assert np.asarray(parts.labels).tolist() == list("abacbab")
    assert parts.row_numbers.tolist() == [1, 2, 4, 5, 6, 7, 8]
    assert parts.as_written("size").to_list() == whole.as_written("size").to_list()
    assert parts.training_note.replace("parts", "whole.csv").endswith(whole.training_note.partition("whole.csv")[2])
    stream = reading.QueryStream(tmp_path / "parts", whole.table.schema)
    assert [size for batch in stream for size in batch.as_written("grade")] == [row.split(",")[1] for row in ROWS]
    assert sum(len(batch.table) for batch in stream) == 8
    assert "3 gaps: size 1, wood 2" in stream.note


@pytest.mark.parametrize("later", [["007", "012"], ["2024-01-02", "2024-01-03"], ["true", "false"], ["", "NA"]])
def test_one_part_can_change_what_anothers_numbers_are(tmp_path, later):
    rows = [f"{value},{at}.5,{at % 2}" for at, value in enumerate(["1", "5", *later])]
    write(
        tmp_path,
        {"parts/1.csv": ["a,b,y", *rows[:2]], "parts/2.csv": ["a,b,y", *rows[2:]], "all.csv": ["a,b,y", *rows]},
    )
    whole, parts = (reading.read_dataset(tmp_path / name, "y").table for name in ("all.csv", "parts"))
    assert parts.schema == whole.schema
    assert np.array_equal(parts.column("a"), whole.column("a"), equal_nan=True)


def test_formats_and_column_orders_may_differ(tmp_path):
    write(tmp_path, {"1.csv": ["size,label", "1.5,a"]})
    pl.DataFrame({"label": ["b"], "Size": [2.5]}).write_parquet(tmp_path / "2.parquet")
    dataset = reading.read_dataset(tmp_path, "label", kept=("size",))
    assert dataset.table.column("size").tolist() == [1.5, 2.5]
    assert dataset.as_written("size").to_list() == ["1.5", "2.5"]


def test_labelled_queries_gain_classes_from_any_part(tmp_path):
    write(tmp_path, {"train.csv": ["x,y", "1.5,a", "2,b"]})
    write(tmp_path, {"test/1.csv": ["x,y", "1,z", "2,b"], "test/2.csv": ["x,y"], "test/3.csv": ["x,y", "1,c", "1,z"]})
    train = reading.read_dataset(tmp_path / "train.csv", "y")
    test = reading.read_queries(tmp_path / "test", train.table.schema, target="y", trained=train.labels)
    assert np.asarray(test.labels).tolist() == ["z", "b", "c", "z"]


@pytest.mark.parametrize(
    ("second", "message"),
    [(["x,z,y", "1,2,a"], r"2\.csv and .*1\.csv differ"), (["x,w", "1,2"], r"2\.csv: there is no")],
)
def test_a_part_that_does_not_fit_is_named(tmp_path, second, message):
    write(tmp_path, {"1.csv": ["x,y", "1.5,a"], "2.csv": second})
    with pytest.raises(InputError, match=message):
        reading.read_dataset(tmp_path, "y")
