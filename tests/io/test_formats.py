import json
import random
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from file_reading import CLEAN, EXPECTED, HEADER, ROWS, saved, values

from nearwood import InputError
from nearwood.io.reading import read_dataset, read_queries
from nearwood.table.options import ReadOptions
from nearwood.table.profiles import DECLARED

RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
ARFF = """% trees
@RELATION trees
@attribute finish {'matt, dark', gloss }
@attribute 'dry mass' REAL % in kg
@attribute class {yes,no}
@data
'matt, dark', 1.5, no
'gloss',?,yes % a comment
?,3,no
{1 7, 2 no}
"""


def workbook(folder, **sheets):
    with xlsxwriter.Workbook(folder / "data.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return folder / "data.xlsx"


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_as_pandas_writes_it(tmp_path, orient):
    assert values(read_dataset(saved(tmp_path, pd.DataFrame(RECORDS).to_json(orient=orient)), "kind")) == EXPECTED


def test_json_lines_may_leave_keys_out_and_hold_nan(tmp_path):
    lines = [json.dumps({key: cell for key, cell in record.items() if cell is not None}) for record in RECORDS]
    lines[2] = lines[2].replace("}", ', "length": NaN}')
    assert values(read_dataset(saved(tmp_path, "\n\n".join(lines)), "kind")) == EXPECTED


def test_nested_records_are_flattened_up_to_the_limit(tmp_path):
    assert values(read_dataset(saved(tmp_path, '[{"a": {"b": 5}}, {"a": null}]'))) == {"a.b": [5, None]}
    for depth in (40, 100_000):
        for opening, closing in [('{"a":', "}"), ("[", "]")]:
            with pytest.raises(InputError, match="nested more than 32"):
                read_dataset(saved(tmp_path, '[{"a":' + opening * depth + "1" + closing * depth + "}]"))


def test_malformed_json_names_its_line(tmp_path):
    with pytest.raises(InputError, match="malformed JSON on line 3"):
        read_dataset(saved(tmp_path, '{"a": 1}\n{"a": 2}\n{"a": }\n'))


def test_parquet_keeps_its_types(tmp_path):
    frame = pl.DataFrame(
        {
            "class": [2, 10, 2],
            "ok": [True, None, False],
            "day": [date(2024, 2, 1), None, date(1969, 1, 1)],
            "size": [{"x": 1.5}, {"x": None}, {"x": 2.0}],
            "tags": [[1], [], None],
            "colour": pl.Series(["red", "blue", None], dtype=pl.Categorical),
        }
    )
    frame.write_parquet(tmp_path / "data [1].parquet")
    dataset = read_dataset(tmp_path / "data [1].parquet", "class")
    assert values(dataset) == {
        "class": [2, 10, 2],
        "ok": [True, None, False],
        "day": ["2024-02-01", None, "1969-01-01"],
        "size.x": [1.5, None, 2],
        "colour": ["red", "blue", None],
    }
    assert dataset.table.schema.set_aside == {"tags": "lists or bytes"}


def test_a_sheet_is_found_among_notes_and_read_below_its_title(tmp_path):
    rows = [["Trees"], [], HEADER, *ROWS, ["Total", None, -0.125, 24100]]
    path = workbook(tmp_path, Notes=[["Read me"], ["Measured in May"]], Trees=rows)
    assert values(read_dataset(path, "kind")) == values(read_dataset(path)) == EXPECTED


def test_two_likely_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path, Train=[HEADER, *ROWS], Test=[HEADER, *ROWS[:2]])
    with pytest.raises(InputError, match=r"'Train', 'Test'.*--sheet"):
        read_dataset(path, "kind")
    assert [len(read_dataset(path, "kind", ReadOptions(sheet=sheet)).table) for sheet in ("test", 1)] == [2, 5]


def test_dates_errors_and_numbers_stored_as_text_in_a_sheet(tmp_path):
    path = workbook(tmp_path, A=[["day", "x", "y"], [datetime(2024, 2, 1, 6), "1.5", 1], [date(2024, 3, 1), 2, "007"]])
    assert values(read_dataset(path, "y")) == {
        "day": ["2024-02-01 06:00:00", "2024-03-01"],
        "x": [1.5, 2],
        "y": ["1", "007"],
    }
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 5, 0, 3])
        sheet.write_formula(2, 0, "=1/0", None, "#DIV/0!")
    assert values(read_dataset(path)) == {"x": [5, None, 3]}


def test_a_cell_in_the_far_corner_of_a_sheet_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="past the limit"):
        read_dataset(tmp_path / "data.xlsx")


def test_arff_with_quoted_levels_and_a_sparse_row(tmp_path):
    dataset = read_dataset(saved(tmp_path, ARFF), DECLARED)
    assert dataset.table.schema["finish"].levels == ("matt, dark", "gloss")
    assert dataset.labels.classes.tolist() == ["yes", "no"]
    assert values(dataset) == {
        "class": ["no", "yes", "no", "no"],
        "finish": ["matt, dark", "gloss", None, "matt, dark"],
        "dry mass": [1.5, None, 3, 7],
    }
    with pytest.raises(InputError, match="line 11, column 'finish': 'satin' is not among"):
        read_dataset(saved(tmp_path, ARFF + "satin,1,no\n"))


def test_the_course_format_keeps_its_declared_order(tmp_path):
    features = [["x", "numeric"], ["c", [5, 1]], ["label", [9, 0]]]
    path = saved(tmp_path, json.dumps({"metadata": {"features": features}, "data": [[0.5, 1, 0], [None, None, 9]]}))
    dataset = read_dataset(path, DECLARED)
    assert values(dataset) == {"label": [0, 9], "x": [0.5, None], "c": [1, None]}
    assert dataset.labels.classes.tolist() == [9, 0]


def test_any_damage_gives_a_table_or_a_message(tmp_path):
    pl.DataFrame(RECORDS).write_parquet(tmp_path / "data.parquet")
    originals = [text.encode() for text in (CLEAN, ARFF, json.dumps(RECORDS), "\n".join(map(json.dumps, RECORDS)))]
    originals += [workbook(tmp_path, A=[HEADER, *ROWS]).read_bytes(), (tmp_path / "data.parquet").read_bytes()[:-9]]
    schema = read_dataset(saved(tmp_path, CLEAN), "kind").table.schema
    rng, outcomes = random.Random(0), set()
    for original in originals * 20:
        at = rng.randrange(len(original))
        slip = rng.choice([b"", b'"', b",", b"\n", b"\0", b"\xff", b"{", b"1e999", b"'"])
        path = saved(tmp_path, original[:at] + slip + original[at + rng.randrange(4) :])
        try:
            outcomes.add(type(read_queries(path, schema) if at % 2 else read_dataset(path)).__name__)
        except InputError as error:
            outcomes.add("message")
            assert str(error).startswith(str(path))
    assert outcomes == {"Dataset", "message"}


def test_a_cell_merged_down_holds_for_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["place", "x"])
        sheet.write_column("C3", [5, 3, 8])
        sheet.merge_range("B3:B4", "north")
    assert values(read_dataset(tmp_path / "data.xlsx")) == {"place": ["north", "north", None], "x": [5, 3, 8]}
