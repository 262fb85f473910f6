import csv
import gzip
import io
import tempfile
import zipfile
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from nearwood import InputError
from nearwood.io.writing import output_format, write_batches
from nearwood.table.labels import Labels

NAMES = ["out.csv", "out.tsv", "out.csv.gz", "out.parquet", "out.xlsx"]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "-cmd|' /C calc'!A0", "=", "--1", "-1\n+A1"]
HARMLESS = ["+", "-", "-1", "+2.5", "-1e-5", "-1 234,5", "-.5", "-5%", "007", "a=b", "NA", "", 'a,"b"\nc', "é"]


def cells_of(path):
    if path.suffix == ".xlsx":
        return CalamineWorkbook.from_path(str(path)).get_sheet_by_index(0, load_merged_cells=False).to_python()
    if path.suffix == ".parquet":
        frame = pl.read_parquet(path)
        return [frame.columns, *map(list, frame.rows())]
    text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
    return list(csv.reader(io.StringIO(text, newline=""), delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.mark.parametrize("name", NAMES)
def test_batches_follow_one_header_and_formulas_stay_text(name, tmp_path):
    parts = [FORMULAS, [], HARMLESS]
    write_batches(
        ({"=name": np.array(part, object), "'=name": np.full(len(part), "x")} for part in parts), tmp_path / name
    )
    mark = "" if name.endswith(("parquet", "xlsx")) else "'"
    expected = [mark + text for text in ["=name", *FORMULAS]] + HARMLESS
    assert [row[0] for row in cells_of(tmp_path / name)] == expected


@pytest.mark.parametrize("path", [None, "-"])
def test_standard_output_is_as_written_and_quoted_only_where_needed(path, capsys):
    labels = Labels(np.array([1, 0, 2, 3], np.int32), np.array(["=1+1", "007", "a,b", ""]))
    write_batches([{"prediction": labels[:1]}, {"prediction": labels[1:]}], path)
    assert capsys.readouterr().out == 'prediction\n007\n=1+1\n"a,b"\n""\n'


def test_numbers_and_categories_in_csv(tmp_path):
    batch = {"n": np.array([-1, 2]), "x": np.array([-0.1, 1 / 3]), "c": pl.Series(["=a", None], dtype=pl.Categorical)}
    write_batches([batch | {"mixed": np.array([-1, "-a"], object)}], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "n,x,c,mixed\n-1,-0.1,'=a,-1\n2,0.3333333333333333,,'-a\n"


def test_parquet_keeps_types_even_after_a_batch_of_gaps(tmp_path):
    batches = [{"n": np.array([n]), "kept": pl.Series([kept])} for n, kept in ((1, None), (2, date(2020, 1, 1)))]
    write_batches(batches, tmp_path / "out.parquet")
    assert cells_of(tmp_path / "out.parquet") == [["n", "kept"], [1, None], [2, date(2020, 1, 1)]]


def test_xlsx_keeps_values_that_a_spreadsheet_would_alter(tmp_path):
    markup = '<r></r></is></c><c r="Z1"><f>1+1</f></c><c><is><r></r>'
    row = [1.5, True, date(2020, 1, 2), datetime(2020, 1, 2, 3, 4), "{=1}", "https://example.org", markup]
    altered = [1234567890123456789, date(1850, 1, 1), float("inf")]
    batch = {f"c{at}": pl.Series([value]) for at, value in enumerate([float("nan"), *row, *altered])}
    write_batches([batch], tmp_path / "out.xlsx")
    assert cells_of(tmp_path / "out.xlsx")[1] == ["", *row, *map(str, altered)]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet
    assert b"hyperlink" not in sheet


@pytest.mark.parametrize(
    ("batches", "limit"),
    [
        ([{"n": np.zeros(1 << 19)}] * 2, "1,048,575 rows"),
        ([{"n": np.array(["x" * 32_768])}], "32,767 characters"),
        ([{"n": pl.Series([[1]])}], "lists"),
    ],
)
def test_xlsx_refuses_what_it_cannot_hold(batches, limit, tmp_path):
    with pytest.raises(InputError, match=limit):
        write_batches(batches, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", NAMES)
def test_an_interruption_leaves_the_old_file_and_no_litter(name, tmp_path, monkeypatch):
    def interrupted():
        yield {"n": np.arange(3)}
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_batches(interrupted(), tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


@pytest.mark.parametrize("name", NAMES)
def test_no_rows_leave_a_header(name, tmp_path):
    write_batches([{"prediction": Labels(np.empty(0, np.int32), np.array(["a"]))}], tmp_path / name)
    assert cells_of(tmp_path / name) == [["prediction"]]


def test_the_name_decides_the_format():
    names = [None, "out", "out.txt", "A.TSV", "a.tsv.gz", Path("a.XLSX"), "a.parquet"]
    assert [output_format(name) for name in names] == ["csv", "csv", "csv", "tsv", "tsv", "xlsx", "parquet"]
    for name in ("a.xls", "a.json", "a.parquet.gz"):
        with pytest.raises(InputError, match="end its name in"):
            output_format(name)
