import csv
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest


def write(path, columns, separator=","):
    with Path(path).open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([list(columns), *zip(*columns.values(), strict=True)])


def noisy(rows=120):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows).round(4)
    return {"x": x, "z": rng.normal(size=rows).round(4), "y": np.where(x + rng.normal(0, 0.4, rows) > 0, "yes", "no")}


def figures(nearwood, line):
    status, out, err = nearwood(f"report {line} --json")
    assert status == 0, err
    return json.loads(out)


def test_the_sample_gives_a_ranking_a_page_and_the_same_figures_again(nearwood, project_root):
    shutil.copy(project_root / "samples" / "penguins.csv", ".")
    status, out, err = nearwood("report penguins.csv --target species")
    assert (status, err.splitlines()[-1]) == (0, "Wrote report.html")
    assert 'Always answering "Adelie" gets 44.2% right.' in " ".join(out.split())
    assert "To fit it: nearwood fit penguins.csv --target species --model" in out
    assert Path("report.html").read_text().startswith("<!doctype html>")
    result = figures(nearwood, "penguins.csv --target species")
    accuracies = {model["name"]: model["accuracy"] for model in result["models"]}
    assert accuracies.pop("baseline") == 152 / 344
    assert set(accuracies) == {"auto", "knn", "condensed", "tree"}
    assert min(accuracies.values()) > 0.92
    assert result == figures(nearwood, "penguins.csv --target species --threads 1")


def test_every_printed_command_fits_the_model_that_was_described(nearwood):
    data = noisy()
    columns = {"x": data["x"], "skip, me": data["z"], "-site's": np.arange(120) % 12, "-is it $(ok)?": data["y"]}
    write("my data's.txt", columns, "|")
    words = ["my data's.txt", "--target=-is it $(ok)?", "--group=-site's", "--ignore", "skip, me", "--separator", "|"]
    result = figures(nearwood, shlex.join(words))
    assert all(found["kind"] != "set_aside" for found in result["findings"])
    from nearwood.model_file import load_model

    for model in (model for model in result["models"] if model["name"] != "baseline"):
        assert nearwood(model["command"].removeprefix("nearwood ")).status == 0
        saved = load_model("model.nw").model
        assert (saved.kind.name, saved.schema.names) == (model["name"], ("x",))
        assert saved.size[0] == model["size"]
        assert saved.setting == model["settings"].get("n_neighbors", saved.setting)


def test_the_printed_command_runs_when_the_target_s_name_has_a_line_break(nearwood):
    data = noisy(60)
    write("data.csv", {"x": data["x"], "paid\nlate": data["y"]})
    out = nearwood("report data.csv --target 'paid late'").out
    assert nearwood(out.partition("To fit it: nearwood ")[2]).status == 0


def test_a_test_file_scores_as_fit_and_evaluate_do(nearwood, penguins):
    for model in figures(nearwood, "train.csv --target species --test test.csv")["models"]:
        if model["command"]:
            nearwood(model["command"].removeprefix("nearwood "))
            assert json.loads(nearwood("evaluate model.nw test.csv --json").out)["accuracy"] == model["accuracy"]


def test_a_row_number_that_leaks_the_class_is_set_aside_and_named(nearwood):
    write("sorted.csv", {"n": range(1, 121), "x": noisy()["x"], "y": ["a"] * 60 + ["b"] * 60})
    result = figures(nearwood, "sorted.csv --target y")
    assert list(result["set_aside"]) == ["n"]
    assert not result["best"]["beats_baseline"]
    assert "<h1>Nothing beats the baseline</h1>" in (page := Path("report.html").read_text())
    assert "No model saw “n”" in page


def test_dates_hold_out_the_latest_rows(nearwood):
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).permutation(120)
    write("orders.csv", {"day": days, "x": noisy()["x"], "y": np.where(days > np.sort(days)[95], "new", "old")})
    result = figures(nearwood, "orders.csv --target y --time day")
    assert result["scored_rows"] == 24
    assert {model["accuracy"] for model in result["models"]} == {0}


def test_suspect_rows_are_numbered_as_in_the_file(nearwood):
    labels = ["", *["a"] * 29, *["b"] * 30]
    labels[10] = "b"
    write("rows.csv", {"x": np.arange(60) ** 1.1, "y": labels})
    assert [suspect["row"] for suspect in figures(nearwood, "rows.csv --target y")["suspects"]] == [11]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "report.html exists and is not a nearwood report"),
        ("-o data.csv", "also an input"),
        ("-o page.pdf", "should end in .html"),
        ("-o - --json", "cannot both"),
        ("-o a.html --group y", "is the target"),
        ("-o a.html --group site", "'site' for --group"),
        ("-o a.html --time when", "line 4, column 'when'"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_lost(refusal, options, message):
    write("data.csv", noisy(20) | {"when": [1, 2, "", *range(17)]})
    Path("report.html").write_text("my own page")
    assert message in refusal(f"report data.csv --target y {options}")
    assert Path("report.html").read_text() == "my own page"


def test_the_test_rows_groups_leave_the_training_rows(nearwood, refusal, tmp_path):
    def visits(name, header, patients, offset):
        rows = [f"{header[0]}{p},{p * p + offset + at / 50},{'ab'[p % 2]}" for p in patients for at in range(5)]
        (tmp_path / name).write_text("\n".join([f"{header},x,y", *rows]))

    visits("train.csv", "patient", range(40), 0)
    visits("test.csv", "PATIENT", range(20, 40), 0.01)
    result = json.loads(nearwood("report train.csv -t y --test test.csv --group patient --json").out)
    assert max(model["accuracy"] for model in result["models"]) == 0.5
    titles = {finding["kind"]: finding["title"] for finding in result["findings"]}
    assert titles["shared_groups"] == "100 training rows in the test rows' groups"
    assert "overlap" not in titles
    assert "none to train on" in refusal("report test.csv -t y --test train.csv --group patient")

    visits("test.csv", "other", range(20, 40), 0.01)
    result = json.loads(nearwood("report train.csv -t y --test test.csv --group patient --json").out)
    assert "were kept, which flatters the scores" in result["method"]


def test_a_column_that_gives_away_all_but_a_few_rows_is_named(nearwood, tmp_path):
    rows = [f"{at * at},{'ab'[(at < 100) != (at % 33 == 5)]}" for at in range(200)]
    (tmp_path / "data.csv").write_text("\n".join(["last_seen,y", *rows]))
    found = json.loads(nearwood("report data.csv -t y --json").out)["giveaways"]
    assert [giveaway["column"] for giveaway in found] == ["last_seen"]
