"""Made-up values in the layouts of files that people publish, and the same layouts in large files."""

import random
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from file_reading import saved, values

from nearwood import InputError, TreeClassifier, read_table
from nearwood.cli import main
from nearwood.io import decoding, number_columns
from nearwood.io.reading import read_dataset
from nearwood.table.options import ReadOptions
from nearwood.table.profiles import DECLARED

FILES = Path(__file__).parent / "published"
DRINKS = ["Tea", "Coffee", "Juice", "Milk", "Cola", "Water", "Cider", "Kefir"]


@pytest.mark.parametrize(
    ("name", "target", "rows", "kinds"),
    [
        ("orange.tab", "kind", 60, {"len": "number", "wid": "number"}),
        ("survey-subheader.csv", "Group", 60, {"Do you cycle?": "category", "Do you swim?": "category"}),
        ("survey-questions.csv", "Group", 60, {"Do you cycle?": "category"} | dict.fromkeys(DRINKS, "number")),
        ("sections.csv", "kind", 60, {"len": "number", "wid": "number"}),
        ("footnotes.txt", "Kind", 200, {"Site": "category", "Count": "number"}),
        ("doubled-tab.txt", "column4", 60, dict.fromkeys(["column1", "column2", "column3"], "number")),
        ("short-header.data", "unnamed 1", 60, dict.fromkeys(["len", "wid", "hue"], "number")),
        ("backslash.csv", "kind", 60, {"item": "category", "w": "number"}),
        ("multi-select.csv", "kind", 60, {"picked": "category", "w": "number"}),
        ("long-codes.csv", "kind", 60, {"acct": "category", "w": "number"}),
        ("money.csv", "kind", 60, {"takings": "number", "w": "number"}),
        ("stars.csv", "kind", 60, {"year": "number", "a": "number"}),
        ("period.parquet", "y", 6, {"month": "date", "x": "number"}),
    ],
)
@pytest.mark.parametrize("typed_from", [0, 1 << 18], ids=["typed", "text"])
def test_a_layout_is_read_fitted_and_predicted_for(
    name, target, rows, kinds, typed_from, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(number_columns, "SMALLEST_FILE", typed_from)
    X, y = read_table(FILES / name, target)
    assert (len(X), {column.name: column.kind for column in X.schema.columns}) == (rows, kinds)
    assert (len(read_table(FILES / name)), len(y.classes) <= 3) == (rows, True)
    assert main(["fit", str(FILES / name), "-t", target, "--model", "tree", "-o", str(tmp_path / "m.nw")]) == 0
    assert main(["predict", str(tmp_path / "m.nw"), str(FILES / name)]) == 0
    assert capsys.readouterr().out.split()[1:] == list(map(str, TreeClassifier().fit(X, y).predict(X)))


def test_the_values_of_awkward_cells():
    assert read_table(FILES / "money.csv")["takings"][:2].tolist() == [147_000, 8_800_000]
    assert set(read_table(FILES / "backslash.csv")["item"]) >= {'3" pipe, red', '12" tile'}
    assert len(set(read_table(FILES / "long-codes.csv")["acct"])) == 4
    for name in ("period.parquet", "offset-zone.parquet"):
        first = pd.read_parquet(FILES / name).iloc[0, 0]
        moment = first.to_timestamp() if name.startswith("period") else first.tz_convert(None)
        assert read_table(FILES / name)[0, 0] == moment.to_datetime64()
    assert read_table(FILES / "styled-last-row.xlsx").shape == (5, 100)


@pytest.mark.parametrize(("name", "message"), [("gbk.csv", "line 1 .*--encoding"), ("damaged.parquet", "damaged")])
def test_what_cannot_be_read_gets_a_message(name, message):
    with pytest.raises(InputError, match=message):
        read_table(FILES / name)


def test_a_declared_identifier_is_not_memorised():
    X, y = read_table(FILES / "identifier-train.arff", DECLARED)
    tree = TreeClassifier().fit(X, y)
    assert tree.score(*read_table(FILES / "identifier-test.arff", y.name, like=tree)) > 0.9


ROWS = "".join(f"{row % 9}.5,{'ab'[row % 2]},{row % 4}\n" for row in range(40))


@pytest.mark.parametrize(
    "notes",
    [
        "\n" + "".join(f"{number}. Provisional, and subject to change\n" for number in range(1, 300)),
        "---\nsee below\n7\n" + "A note with, one, two, three, four commas\n" * 80,
        "Notes:\n1,Provisional figure,\n2,Estimated by hand,\n",
        "\n1,Provisional figure\n2,Estimated\n",
        "Source: the office, north wing, room 5\n",
    ],
)
def test_notes_of_any_length_and_form_are_skipped(tmp_path, notes):
    assert values(read_dataset(saved(tmp_path, f"x,c,n\n{ROWS}{notes}"))) == values(
        read_dataset(saved(tmp_path, f"x,c,n\n{ROWS}"))
    )


@pytest.mark.parametrize(
    "more", ["float,string,int\n", 'How far?,Which one?,How many?\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"\n', "km,,\n"]
)
def test_more_header_rows_of_any_origin_are_skipped(tmp_path, more):
    assert values(read_dataset(saved(tmp_path, f"x,c,n\n{more}{ROWS}"))) == values(
        read_dataset(saved(tmp_path, f"x,c,n\n{ROWS}"))
    )


@pytest.mark.parametrize("row", ["2.5,rare,1\n", ",rare,1\n", "NA,a,NA\n", "7,a very long name here,\n"])
def test_an_unusual_first_or_last_example_stays(tmp_path, row):
    assert (
        len(read_table(saved(tmp_path, f"x,c,n\n{row}{ROWS}{row.replace('rare', 'odd').replace('here', 'now')}"))) == 42
    )


@pytest.mark.parametrize("seed", range(40))
def test_typed_blocks_give_the_table_that_text_gives(tmp_path, monkeypatch, seed):
    rng, (separator, mark) = random.Random(seed), [",.", ";,", "\t.", ";."][seed % 4]
    late = rng.choice(["NA", "None", "2.5", "007", "tall", "1e3", "$5", "-999", "inf", "", " 4 "]).replace(".", mark)
    columns = {
        "n": lambda row: late if row >= 400 and row % rng.choice([1, 2]) == 0 else str(row % 7),
        "x": lambda row: rng.choice(["-", "?"]) if row % 90 == 89 else f"{rng.gauss(0, 50):.2f}".replace(".", mark),
        "three": lambda row: f"{rng.uniform(1, 9):.3f}".replace(".", mark),
        "c": lambda row: rng.choice(["oak", "None", '"e\nlm"', f'"a{separator}b"', ""]),
        "y": lambda row: rng.choice(["0", "1", "1", ""]),
    }
    lines = [separator.join(draw(row) for draw in columns.values()) for row in range(600)]
    lines.insert(rng.randrange(600), rng.choice(["", separator * 4, separator.join(columns), "# a comment"]))
    path = saved(
        tmp_path, rng.choice(["\n", "\r\n"]).join([separator.join(columns), *lines, rng.choice(["", "Source: us"])])
    )

    def outcome():
        try:
            dataset = read_dataset(path, "y", ReadOptions(missing="-999"))
        except InputError as error:
            return str(error)
        return (
            values(dataset),
            dataset.row_numbers.tolist(),
            [column.notation for column in dataset.table.schema.columns],
        )

    expected = outcome()
    monkeypatch.setattr(number_columns, "SMALLEST_FILE", 0)
    monkeypatch.setattr(decoding, "CHUNK_BYTES", 1500)
    assert outcome() == expected


def test_a_stray_cell_deep_in_a_large_file_is_named(tmp_path):
    path = saved(tmp_path, "x,y\n" + "1.25,a\n" * 1_500_000 + "tall,b\n" + "2.5,b\n" * 1000)
    with pytest.raises(InputError, match=r"line 1500002, column 'x': 'tall'.*--missing='tall'"):
        read_table(path, "y")
    assert len(read_table(path, "y", missing="tall")[0]) == 1_501_001


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("yy-MM-dd", "24-03-15", "2024-03-15"),
        ("MM.dd.yyyy", "03.04.2024", "2024-03-04"),
        ("yyyyMMdd'T'HHmm Z", "20240304T0930 +0100", "2024-03-04 08:30:00"),
    ],
)
def test_arff_dates_weights_and_spaces(tmp_path, pattern, text, expected):
    head = f'@attribute day date "{pattern}"\n@attribute x real\n@attribute y {{a,b}}\n@data\n'
    dataset = read_dataset(saved(tmp_path, f"{head}'{text}' 1.5 a\n?, 7, b, {{2.5}}\n{{0 ?, 1 3}}, {{4}}\n"), DECLARED)
    assert values(dataset) == {"y": ["a", "b", "a"], "day": [expected, None, None], "x": [1.5, 7, 3]}
    with pytest.raises(InputError, match="line 5, column 'day': 'soon' does not have the date format"):
        read_table(saved(tmp_path, f"{head}soon,1,a\n"))


def test_an_ignored_parquet_column_is_not_read(tmp_path):
    pq.write_table(pa.table({"bad": ["oak", "elm"] * 50, "x": [0.5, 2.0] * 50}), path := tmp_path / "t.parquet")
    start = pq.read_metadata(path).row_group(0).column(0).dictionary_page_offset
    path.write_bytes(path.read_bytes()[:start] + b"\xff" * 12 + path.read_bytes()[start + 12 :])
    with pytest.raises(InputError, match="damaged"):
        read_table(path)
    assert (
        read_table(path, ignore="bad").shape == read_table(path, like=read_table(path, ignore="bad")).shape == (100, 1)
    )


@pytest.mark.parametrize("writer", ["write_csv", "write_parquet", "write_ndjson", "write_json"])
def test_a_missing_column_gets_an_offer_that_works(tmp_path, capsys, writer):
    training, model, new = (
        saved(tmp_path, "income,age,y\n1,5,a\n9,5,b\n"),
        str(tmp_path / "m.nw"),
        str(tmp_path / "new"),
    )
    getattr(pl.DataFrame({"id": [1, 2], "annual_income": [8, 2], "age": [5, 5]}), writer)(new)
    assert (main(["fit", str(training), "-t", "y", "-k", "1", "-o", model]), main(["predict", model, new])) == (0, 2)
    assert "--rename 'annual_income=income'" in capsys.readouterr().err
    assert main(["predict", model, new, "--rename", "annual_income=income"]) == 0
    assert capsys.readouterr().out.split() == ["prediction", "b", "a"]


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize("row", [("007", "5"), ("5", "007")])
def test_one_code_among_many_numbers_keeps_its_zeros(tmp_path, separator, row):
    rows = [("a", "b", "shelf"), *[(str(at % 9), str(at % 7), "012") for at in range(60_000)]]
    rows[41_234] = (*row, "012")
    table = read_table(saved(tmp_path, "\n".join(map(separator.join, rows))))
    kinds = ["category" if cell == "007" else "number" for cell in row]
    assert [column.kind for column in table.schema.columns] == [*kinds, "category"]
    assert "007" in table.row(41_233).values()
