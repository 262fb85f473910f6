import csv
import gzip
import io
import sys
from unittest.mock import patch

import pytest
from file_reading import CLEAN, EXPECTED, saved, values
from hypothesis import given, settings
from hypothesis import strategies as st

from nearwood import InputError
from nearwood.io import decoding as text
from nearwood.io import delimited, limits, number_columns
from nearwood.io.column_names import Expected
from nearwood.io.reading import read_dataset
from nearwood.table.options import ReadOptions

HEAD, _, BODY = CLEAN.partition("\n")
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",,", ",?,").replace(",", "   "),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("3750", "3.750").replace("12000", "12.000"),
    "thousands commas": CLEAN.replace("3750", '"3,750"').replace("12000", '"12,000"'),
    "sep line": "sep=;\n" + GERMAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("Î", "I\u0302", 1),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n" + CLEAN.replace("\nelm", "\n\n  \n,,,\nelm") + ",,,\n\n",
    "title": "Trees, 2024\n\n" + CLEAN,
    "title like the target": "Kind\n" + CLEAN,
    "padded title": "Trees,,,\n,,,\n" + CLEAN,
    "details": "Exported,2024-01-31,by,me\nRegion,north\n\n" + CLEAN,
    "comments": "# one, two, three, four, five\n" + CLEAN + "# end\n",
    "group names": "About,,Measures,\n" + CLEAN,
    "units": f"{HEAD}\n,,m,kg\n{BODY}",
    "totals": CLEAN + "Total,,-0.125,24100\n",
    "unlabelled totals": CLEAN + ",,-0.125,24100\n",
    "totals and mean": CLEAN + "Total,,-0.125,24100\nAverage,,,4820\n",
    "subtotals": CLEAN.replace("950\n", "950\nA total,,3.75,4700\n") + "B total,,-3.875,19400\nTotal,,-0.125,24100\n",
    "footnote": CLEAN + "\nSource: the survey\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace("north", ' "north" '),
    "letter case": CLEAN.replace("oak", "OAK", 1),
    **{
        f"gap {gap}": CLEAN.replace(",,", f",{gap},")
        for gap in ["NA", "n/a", "?", "NULL", "nan", "None", "-", "#DIV/0!"]
    },
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("target", ["kind", None])
@pytest.mark.parametrize("typed_from", [0, 1 << 18], ids=["typed", "text"])
def test_every_form_gives_the_clean_result(tmp_path, monkeypatch, form, target, typed_from):
    monkeypatch.setattr(number_columns, "SMALLEST_FILE", typed_from)
    assert values(read_dataset(saved(tmp_path, FORMS[form]), target)) == EXPECTED


def test_standard_input_may_be_gzipped(monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 120)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode(), 0))))
    assert values(read_dataset("-", "kind")) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "gbk"])
@pytest.mark.parametrize("chunk", [64, 1 << 20])
def test_text_that_is_not_unicode_is_refused_with_its_line(tmp_path, monkeypatch, encoding, chunk):
    monkeypatch.setattr(text, "CHUNK_BYTES", chunk)
    path = saved(tmp_path, ("x,y\n" + "1,a\n" * 99 + "2,§°\n").encode(encoding))
    with pytest.raises(InputError, match=r"line 101 is not utf-8 text.*--encoding.*cp1252"):
        read_dataset(path, "y")
    assert read_dataset(path, "y", ReadOptions(encoding=encoding)).labels.classes.tolist() == ["a", "§°"]


def test_a_file_pasted_twice_loses_only_its_second_header(tmp_path):
    path = saved(tmp_path, CLEAN.encode("utf-8-sig") * 2)
    assert values(read_dataset(path, "kind")) == {name: cells * 2 for name, cells in EXPECTED.items()}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1.5,a\n2,b\n3,a\n", {"column1": [1.5, 2, 3], "column2": ["a", "b", "a"]}),
        ("p,x\ne,x\np,y\n", {"column1": ["p", "e", "p"], "column2": ["x", "x", "y"]}),
        ("name,2019,2020\na,5,1\nb,3,4\n", {"name": ["a", "b"], "2019": [5, 3], "2020": [1, 4]}),
        ("^a$,*\n5,1\n3,4\n", {"[^a$]": [5, 3], "[*]": [1, 4]}),
        ("0,1\n5,1\n3,4\n", {"0": [5, 3], "1": [1, 4]}),
        ("a,a,\n5,1,7\n3,4,2\n", {"a": [5, 3], "a (2)": [1, 4], "unnamed 3": [7, 2]}),
        (",a\n0,5\n1,3\n", {"a": [5, 3]}),
        ('"a" "b"\n"1" 5 "x y"\n"2" 3 "z"\n', {"a": [5, 3], "b": ["x y", "z"]}),
        ('a,b\n5" pipe,1\n"two\nlines, ""q""",2\n', {"a": ['5" pipe', 'two\nlines, "q"'], "b": [1, 2]}),
        ("loss,sum\nPartial,1\nTotal,5\nPartial,2\nTotal,8\n", {"loss": ["Partial", "Total"] * 2, "sum": [1, 5, 2, 8]}),
        ("a,b\nPoor,1\nGood,5\nAverage,2\n", {"a": ["Poor", "Good", "Average"], "b": [1, 5, 2]}),
    ],
)
def test_headers_quotes_and_rows_that_only_look_like_totals(tmp_path, content, expected):
    assert values(read_dataset(saved(tmp_path, content))) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEAD, "no rows"),
        (CLEAN + "oak,north,1,2,3\n", "line 7 has 5 fields"),
        (CLEAN.replace("north", '"no\nrth"') + "oak,1,2\n", "line 9 has fewer fields"),
        (CLEAN + 'oak,"north,1,2\nelm,x,1,2\n', "line 7 opens a quote"),
        (CLEAN + 'oak,"north,1,2\nelm,"x",1,2\n', "line 7 opens a quote"),
        (gzip.compress(CLEAN.encode())[:-12], "gzip file is damaged"),
        (b"\x80\x04pickled", "pickle"),
        ("," * limits.MOST_COLUMNS + "a\n", "limit is 50,000"),
        ("kind,kind,x\na,a,1\n", "more than one column is named 'kind'"),
    ],
    ids=range(10),
)
def test_a_broken_file_is_named_with_its_fault(tmp_path, content, message):
    with pytest.raises(InputError, match=f"data.csv: .*{message}"):
        read_dataset(saved(tmp_path, content), "kind")


def test_an_endless_row_and_a_gzip_bomb_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1 << 16)
    monkeypatch.setattr(limits, "FREELY_UNPACKED", 1 << 16)
    with pytest.raises(InputError, match="over 500 times"):
        read_dataset(saved(tmp_path, gzip.compress(b"a" * (1 << 23))))
    monkeypatch.setattr(limits, "LONGEST_ROW", 1 << 16)
    with pytest.raises(InputError, match="line 2 starts a row longer"):
        read_dataset(saved(tmp_path, 'a,b\n"' + "x\n" * (1 << 17)))


@settings(max_examples=150)
@given(
    st.lists(st.lists(st.text('a,"\n ', max_size=4), min_size=2, max_size=2), min_size=1, max_size=12),
    st.integers(1, 40),
)
def test_fields_are_those_that_were_written_wherever_chunks_end(rows, size):
    written = io.StringIO()
    rows = [[f"a{first}", f"a{second}", "7"] for first, second in rows]
    csv.writer(written, lineterminator="\n").writerows([["x", "y", "z"], *rows])
    data = written.getvalue().encode()
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    with patch.object(delimited, "SAMPLED_ROWS", 1):
        [source] = delimited.delimited_sources(chunks, ReadOptions(separator=",", header=1), Expected(), False)
    assert [list(row) for row in zip(*map(source.written, range(3)), strict=True)] == rows
    lines = [2 + at + sum(cell.count("\n") for row in rows[:at] for cell in row) for at in range(len(rows))]
    assert source.places.tolist() == lines


def test_short_lines_under_a_wide_header_are_not_padded_into_a_vast_table(tmp_path):
    header = ",".join(f"x{at}" for at in range(300)) + "\n" + ("1," * 299 + "1\n") * 60
    assert read_dataset(saved(tmp_path, header + "\n" * 4_000_000)).table.shape == (60, 300)
    with pytest.raises(InputError, match="line 62 has fewer fields"):
        read_dataset(saved(tmp_path, header + "1\n" * 1_000_000))


@pytest.mark.parametrize("letter", "é😀")
@pytest.mark.parametrize("rows_before", [1, 1_100_000])
def test_one_late_character_of_utf8_is_kept(tmp_path, letter, rows_before):
    (tmp_path / "late.csv").write_bytes(("x,y\n" + "1,a\n" * rows_before + f"2,{letter}\n").encode())
    assert read_dataset(tmp_path / "late.csv", "y").labels.classes.tolist() == ["a", letter]
