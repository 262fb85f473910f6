import pickle
import random
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from file_reading import saved, values

import nearwood
from nearwood import InputError
from nearwood.io.reading import read_dataset, training_source
from nearwood.table.inference import plan_for
from nearwood.table.options import DEFAULTS, ReadOptions
from nearwood.table.profiles import merged_profile, profile_of


def read(folder, cells, name="x", target=None, **options):
    rows = "".join(f'"{cell}",{row % 3}.5\n' for row, cell in enumerate(cells))
    return read_dataset(saved(folder, f"{name},other\n{rows}"), target, ReadOptions(**options))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,234.50", "($5)", "-$2", "7"], [1234.5, -5, -2, 7]),
        (["1.234,5 €", "2 000 €", "3-"], [1234.5, 2000, -3]),
        (["12.3%", "5 %", "0"], [0.123, 0.05, 0]),
        (["5 kg", "7.5kg"], [5, 7.5]),
        (["1'234.5", "12,34,567", "\N{MINUS SIGN}1e3", "+.5"], [1234.5, 1234567, -1000, 0.5]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1"] * 40 + ["2.5", "1e2"], [1] * 40 + [2.5, 100]),
        (["06:00", "6:00 PM"], [0.25, 0.75]),
        (["07", "11"], [7, 11]),
        (["02134", "90210", "02134"], ["02134", "90210", "02134"]),
        (["3G", "4G", "12A"], ["3G", "4G", "12A"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["0", "1", "3+", "2", "3+"], ["0", "1", "3+", "2", "3+"]),
        (["TRUE", "false", "TRUE", "true"], ["TRUE", "false", "TRUE", "TRUE"]),
        (["a", "A", "a", "A"], ["a", "A", "a", "A"]),
        (["male", "NA", "female"], ["male", None, "female"]),
        (["EU", "NA", "APAC"], ["EU", "NA", "APAC"]),
        (["None", "brick", ""], ["None", "brick", None]),
        (["13/02/2024", "01/02/24"], ["2024-02-13", "2024-02-01"]),
        (["2/13/2024 1:05 PM", "1/2/2024"], ["2024-02-13 13:05:00", "2024-01-02"]),
        (
            ["01.02.2024", "Feb 3rd, 2024", "4-Feb-24", "2024-03"],
            ["2024-02-01", "2024-02-03", "2024-02-04", "2024-03-01"],
        ),
        (["2024-02-01T00:30:00+01:00", "2024-02-01T00:00:00-00:30"], ["2024-01-31 23:30:00", "2024-02-01 00:30:00"]),
    ],
)
def test_what_cells_mean(tmp_path, cells, expected):
    assert values(read(tmp_path, cells))["x"] == expected


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%d %B %Y %X"])
def test_dates_agree_with_the_standard_library(tmp_path, form):
    rng = random.Random(0)
    moments = [datetime(1890, 1, 1) + timedelta(seconds=rng.randrange(5 * 10**9)) for _ in range(300)]
    assert values(read(tmp_path, [moment.strftime(form) for moment in moments]))["x"] == list(map(str, moments))


@pytest.mark.parametrize("marks", [",.", ".,", " ,", "'."])
def test_grouped_numbers_are_the_floats_that_python_reads(tmp_path, marks):
    rng = random.Random(0)
    numbers = [round(rng.uniform(-1, 1) * 10 ** rng.randrange(9), rng.randrange(1, 4)) for _ in range(300)]
    cells = [f"{number:,}".translate(str.maketrans(",.", marks)) for number in numbers]
    assert values(read(tmp_path, cells))["x"] == numbers


@pytest.mark.parametrize(
    ("content", "option", "settled"),
    [
        ("x;y\n1,234;a\n5,678;b\n", {"decimal": ","}, [1.234, 5.678]),
        ("x;y\n1.234;a\n5.678;b\n", {"decimal": ","}, [1234, 5678]),
        ("x,y\n01/02/2024,a\n", {"date_order": "mdy"}, ["2024-01-02"]),
        ("x,y\n5,a\nabout 7,a\n2,b\n", {"numeric": "x"}, [5, None, 2]),
        ("x,y\n5,a\n7k,a\n2,b\n", {"categorical": "x"}, ["5", "7k", "2"]),
        ("x,y\n5 kg,a\n7 kg,a\n1 kg,a\n3 kg,a\n2 lb,b\n", {"numeric": "x"}, [5, 7, 1, 3, None]),
        ("x,y\n2024-02-01,a\n2024-02-30,a\n2024-02-03,b\n", {"numeric": "x"}, ["2024-02-01", None, "2024-02-03"]),
        ("x,y\n5,a\ninf,a\n", {"missing": "inf"}, [5, None]),
    ],
)
def test_a_doubt_names_the_cell_and_the_option_that_settles_it(tmp_path, content, option, settled):
    path = saved(tmp_path, content)
    with pytest.raises(InputError, match=rf"line \d, column 'x'.*--{next(iter(option)).replace('_', '-')}"):
        read_dataset(path, "y")
    assert values(read_dataset(path, "y", ReadOptions(**option)))["x"] == settled


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", range(1, 31), "row counter"),
        ("n", [*range(30), *range(30)], "row counter"),
        ("n", [row * 7 % 30 for row in range(30)], "row counter"),
        ("customerId", [row * 7919 % 1000 for row in range(30)], "identifier"),
        ("code", [f"A{row}" for row in range(30)], "identifier"),
        ("remark", [f"it was seen {row} days ago" for row in range(30)], "free text"),
        ("nothing", ["NA"] * 5, "empty"),
        ("year", range(1990, 2020), None),
        ("price", [row * 7919 % 1000 for row in range(30)], None),
        ("hour", [*range(24)] * 5, None),
        ("paid", [row * 7919 % 1000 for row in range(30)], None),
        ("town", [f"T{row % 50}" for row in range(200)], None),
    ],
)
def test_columns_that_are_set_aside(tmp_path, name, cells, reason):
    dataset = read(tmp_path, cells, name)
    assert dataset.table.schema.set_aside.get(name) == reason
    assert (f"{name} ({reason})" in dataset.training_note) == (name not in dataset.table.schema.names) == bool(reason)


def test_options_override_the_types(tmp_path):
    assert read(tmp_path, range(30), numeric="X").table.schema.names == ("x", "other")
    assert read(tmp_path, [1, 5], categorical="x,other").table.schema.numeric == ()
    assert read(tmp_path, [1, 5], ignore="x").table.schema.set_aside == {"x": "ignored"}
    assert values(read(tmp_path, [1, "-999.0", 5], missing="-999"))["x"] == [1, None, 5]


@pytest.mark.parametrize(
    ("cells", "classes", "unlabelled"),
    [
        (["007", "None", "NA", "7"], ["007", "7", "NA", "None"], 0),
        (["10", "2", "NA", "2.0", "2"], [2, 10], 1),
        (["yes", " yes", "Yes", "no", "", "?"], ["no", "yes"], 2),
    ],
)
def test_labels_stay_as_written(tmp_path, cells, classes, unlabelled):
    dataset = read(tmp_path, cells, target="x")
    assert (dataset.labels.classes.tolist(), dataset.unlabelled) == (classes, unlabelled)


def test_mistaken_targets(tmp_path):
    with pytest.raises(InputError, match="did you mean 'species'"):
        read(tmp_path, "ab", "species", target="speceis")
    with pytest.raises(InputError, match="there is no column 'a'"):
        read(tmp_path, "abab", target="a")
    for cells in ([row / 7 for row in range(30)], [row * row for row in range(30)]):
        assert read(tmp_path, cells, target="x").labels.values.tolist() == cells
    assert len(read(tmp_path, [*range(100)] * 5, target="x").labels.classes) == 100


def test_the_profiles_of_parts_decide_as_the_whole_file_does(tmp_path):
    header = "n,late,mixed,amount,day,label\n"
    rows = [f'{n},,{n % 3},"1,{n:03}",01/02/2024,a\n' for n in range(15)]
    rows += [f'{n},{n % 4},{"xy"[n % 2]},"2,5",13/02/2024,b\n' for n in range(15, 40)]
    whole = plan_for(profile_of(training_source(saved(tmp_path, header + "".join(rows)), None, DEFAULTS), "label"))
    parts = [
        training_source(saved(tmp_path, header + "".join(part)), None, DEFAULTS) for part in (rows[:15], [], rows[15:])
    ]
    plan = plan_for(
        merged_profile([pickle.loads(pickle.dumps(profile_of(part, "label", mergeable=True))) for part in parts])
    )
    assert (plan.schema, plan.schema.set_aside, plan.target.classes.tolist()) == (
        whole.schema,
        {"n": "row counter"},
        ["a", "b"],
    )
    assert [column.notation for column in plan.schema.columns] == ["", "", ",", "dmy"]


@pytest.mark.parametrize("level", ["shop 12", "a.b c", "St. Ives", "x (1.0)", "A/B 2.0"])
def test_every_untidy_spelling_finds_a_tidy_level(level):
    spellings = [
        level.upper(),
        f" {level}",
        f"{level}.",
        f"{level} ",
        level.replace(" ", "  "),
        level.replace(" ", "\t"),
    ]
    model = nearwood.KNNClassifier(1).fit([[level], ["other"], ["other"]], ["found", "lost", "lost"])
    assert model.kneighbors([[each] for each in spellings])[0].ravel().tolist() == [0] * len(spellings)
    assert model.kneighbors([[level.replace(" ", "")]])[0].item() == 1


@pytest.mark.parametrize("rows", [1, 500])
def test_short_and_long_object_columns_are_read_alike(rows):
    cells = ["oak", None, np.nan, pd.NA, 7, 7.0, "OAK ", "fir", pd.NaT]
    model = nearwood.KNNClassifier(1).fit(pd.DataFrame({"x": ["oak", None, 7]}), ["oak", "gap", "seven"])
    found = [model.kneighbors(pd.DataFrame({"x": pd.Series([cell] * rows, dtype=object)})) for cell in cells]
    assert [(distances[0, 0], nearest[0, 0]) for distances, nearest in found] == [
        *[(0, 0), (0, 1), (0, 1), (0, 1), (0, 2), (0, 2), (0, 0)],
        *[(1, 0), (0, 1)],
    ]


@pytest.mark.parametrize("dtype", [object, "string[python]", "string[pyarrow]"])
@pytest.mark.parametrize("repeats", [1, 200])
def test_text_is_whole_past_a_nul_character(dtype, repeats):
    frame = pd.DataFrame({"x": pd.Series(["oak", "oak\0red", "oak\0white"] * repeats, dtype=dtype)})
    labels = ["plain", "red", "white"] * repeats
    assert nearwood.KNNClassifier(1).fit(frame, labels).predict(frame).tolist() == labels
