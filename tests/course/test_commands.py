import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import oracles
import pytest

from nearwood.course import commands
from nearwood.kernels.budget import plain_budget
from nearwood.neighbors import searcher as search

FEATURES = [["size", "numeric"], ["wood", ["oak", "elm"]], ["label", ["yes", "no"]]]
ROWS = [[1, "oak", "yes"], [2, "elm", "no"], [4.5, "oak", "no"], [3, "elm", "yes"]]
REFERENCES = [
    *((name, k, data) for name, k in [("knn_classifier", 10), ("hyperparam_tune", 20), ("learning_curve", 10)]
      for data in ("votes", "digits")),
    ("roc_curve", 20, "votes"),
    ("roc_curve", 30, "votes"),
]  # fmt: skip


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        return getattr(commands, name)(), *capsys.readouterr()

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, rows=ROWS, features=FEATURES):
        (tmp_path / name).write_text(json.dumps({"metadata": {"features": features}, "data": rows}))
        return tmp_path / name

    return write


def reference(course_data, name, k, data):
    parts = ("train", "val", "test") if name == "hyperparam_tune" else ("train", "test")
    files = [course_data / "cs760" / "datasets" / f"{data}_{part}.json" for part in parts]
    return files, (course_data / "cs760" / "reference_output" / f"output_{name}_{k}_{data}.txt").read_bytes()


@pytest.mark.parametrize("budget", [0, float("inf")], ids=["compiled", "numpy"])
@pytest.mark.parametrize(("name", "k", "data"), REFERENCES)
def test_reference_outputs(run, course_data, monkeypatch, name, k, data, budget):
    monkeypatch.setattr(plain_budget, "terms", budget)
    files, expected = reference(course_data, name, k, data)
    assert run(name, k, *files) == (0, expected.decode(), "")


@pytest.mark.parametrize(
    "name", ["banknote", "heart", "lymphography", "magic", "mushrooms", "tic-tac-toe", "winequality"]
)
def test_more_tables(run, course_data, name):
    train, test = (course_data / "more-tables" / f"{name}_{part}.json" for part in ("train", "test"))
    document, queries = json.loads(train.read_text()), json.loads(test.read_text())["data"]
    *kinds, classes = (kind for _, kind in document["metadata"]["features"])
    numeric = [at for at, kind in enumerate(kinds) if kind == "numeric"]
    categorical = [at for at, kind in enumerate(kinds) if kind != "numeric"]
    rows, asked = np.array(document["data"], object), np.array(queries[:40], object)
    arrays = [part for cells in (rows, asked) for part in (cells[:, numeric].astype(float), cells[:, categorical])]
    distances = oracles.brute_force(*arrays, arrays[0].std(axis=0), [1] * len(categorical), "manhattan")
    nearest = rows[np.argsort(distances, axis=1, kind="stable")[:, :5], -1]
    votes = [[list(labels).count(label) for label in classes] for labels in nearest]
    expected = [",".join(map(str, [*counts, classes[np.argmax(counts)]])) for counts in votes]

    assert run("knn_classifier", 5, train, test)[1].splitlines()[:40] == expected
    assert len(run("hyperparam_tune", 3, train, test, test)[1].splitlines()) == 5
    assert len(run("learning_curve", 3, train, test)[1].splitlines()) == 10
    status, output, _ = run("roc_curve", 5, train, test)
    assert output.endswith("1.0,1.0\n") if len(classes) == 2 else status == 2


def test_the_earlier_of_equally_distant_rows_votes(run, write):
    features = [["only", ["x"]], ["label", ["no", "yes"]]]
    train = write("train.json", [["x", "no"]] * 10 + [["x", "yes"]] * 990, features)
    assert run("knn_classifier", 5, train, write("test.json", [["x", "yes"]], features))[1] == "5,0,no\n"


def test_columns_and_levels_are_matched_by_name(run, write):
    features = [["label", ["no", "yes"]], ["wood", ["elm", "oak"]], ["size", "numeric"]]
    turned = write("turned.json", [row[::-1] for row in ROWS], features)
    assert run("knn_classifier", 1, write("train.json"), turned)[1] == "1,0,yes\n0,1,no\n0,1,no\n1,0,yes\n"


def test_short_prefixes_use_all_their_rows_and_say_so(run, write):
    status, output, note = run("learning_curve", 3, write("train.json"), write("test.json", ROWS[:1]))
    assert (status, [line.split(",")[0] for line in output.split()]) == (0, list("0011222334"))
    assert output.split()[2] == "1,1.0"
    assert "shorter than k = 3" in note


def test_tuning_searches_once_for_every_k(run, write, monkeypatch):
    searches, original = [], search.LocalSearcher.search
    monkeypatch.setattr(search.LocalSearcher, "search", lambda *arguments: searches.append(original(*arguments)))
    run("hyperparam_tune", 4, *[write("all.json")] * 3)
    assert len(searches) == 2


@pytest.mark.parametrize(
    ("rows", "features", "words"),
    [
        ([ROWS[0], [2, "elm"]], FEATURES, ["row 2", "'label'"]),
        ([[*ROWS[0], 7]], FEATURES, ["row 1", "too many"]),
        ([ROWS[0], ["big", "elm", "no"]], FEATURES, ["row 2", "'size'", "'big'"]),
        ([[True, "elm", "no"]], FEATURES, ["row 1", "'size'"]),
        ([[10**400, "elm", "no"]], FEATURES, ["row 1", "'size'", "finite"]),
        ([[1, "fir", "no"]], FEATURES, ["row 1", "'wood'", "'fir'"]),
        ([[1, ["oak"], "no"]], FEATURES, ["row 1", "'wood'"]),
        ([[1, "oak", None]], FEATURES, ["row 1", "label is missing"]),
        ([], FEATURES, ["no rows"]),
        (ROWS, [["girth", "numeric"], *FEATURES[1:]], ["disagree", "'size'"]),
        (ROWS, [FEATURES[0], ["wood", ["oak", "elm", "fir"]], FEATURES[2]], ["disagree", "'wood'"]),
        (ROWS, [["size", "real"], *FEATURES[1:]], ["feature 1"]),
    ],
)
def test_a_bad_file_gets_one_message(run, write, rows, features, words):
    status, output, message = run("knn_classifier", 1, write("train.json"), write("bad.json", rows, features))
    assert (status, output, message.count("\n")) == (2, "", 1)
    assert all(word in message for word in ["bad.json", *words])


@pytest.mark.parametrize("content", [None, b"", b'{"data": [', b"[1]", b"\xff\x00\xfe", b"[" * 100_000])
def test_an_unreadable_file_gets_one_message(run, write, tmp_path, content):
    if content is not None:
        (tmp_path / "bad.json").write_bytes(content)
    status, output, message = run("knn_classifier", 1, tmp_path / "bad.json", write("test.json"))
    assert (status, output, message.count("\n"), "bad.json" in message) == (2, "", 1, True)


@pytest.mark.parametrize(("k", "words"), [(0, "from 1 to 4"), (-1, "from 1 to 4"), (5, "k is 5"), ("x", "usage")])
def test_k_must_fit_the_training_rows(run, write, k, words):
    status, output, message = run("learning_curve", k, write("train.json"), write("test.json"))
    assert (status, output, words in message) == (2, "", True)


def test_roc_needs_both_of_two_classes(run, write):
    three = write("three.json", ROWS, [*FEATURES[:2], ["label", ["yes", "no", "maybe"]]])
    assert "needs two classes" in run("roc_curve", 1, three, three)[2]
    assert "no row is 'no'" in run("roc_curve", 1, write("train.json"), write("test.json", ROWS[:1]))[2]


@pytest.mark.parametrize(("name", "files"), [("hyperparam_tune", 3), ("learning_curve", 2), ("roc_curve", 2)])
def test_a_plot_leaves_the_output_as_it_is(run, write, tmp_path, name, files):
    arguments = [name, 2, *[write("all.json", ROWS * 5)] * files]
    assert run(*arguments, "--plot", tmp_path / "curve.svg") == run(*arguments)
    assert "<svg" in (tmp_path / "curve.svg").read_text()


def test_the_study_quotes_what_its_script_finds(project_root, course_data, tmp_path):
    study = project_root / "studies" / "cs760"
    printed = subprocess.check_output([sys.executable, study / "make_plots.py", "--out", tmp_path], text=True)
    assert printed in (study / "README.md").read_text()
    assert len(list(tmp_path.glob("*.pdf"))) == 3


def test_a_label_that_cannot_be_printed_gets_one_message(run, write):
    path = write("odd.json", [[1, "\ud800"]], [["size", "numeric"], ["label", ["\ud800"]]])
    assert run("knn_classifier", 1, path, path) == (2, "", "knn_classifier: cannot write '\\ud800' as utf-8\n")


def test_a_closed_pipe_ends_quietly(project_root, write):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "nearwood.course", "knn_classifier", "1", write("a.json"), write("b.json")]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_submission_runs_with_numpy_alone(project_root, tmp_path, run):
    subprocess.run([sys.executable, project_root / "scripts" / "make_submission.py", "ab12", tmp_path], check=True)
    with zipfile.ZipFile(tmp_path / "ab12.zip") as archive:
        archive.extractall(tmp_path)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "grader"], check=True)
    packages = next((tmp_path / "grader" / "lib").glob("python*/site-packages"))
    for folder in Path(np.__file__).parent.parent.glob("numpy*"):
        (packages / folder.name).symlink_to(folder)
    environment = {"PATH": f"{tmp_path / 'grader' / 'bin'}{os.pathsep}{os.defpath}"}

    train, validation, test = (project_root / "samples" / f"digits_{part}.json" for part in ("train", "val", "test"))
    two_classes = tmp_path / "two.json"
    two_classes.write_text(json.dumps({"metadata": {"features": FEATURES}, "data": ROWS}))
    for name, files in {
        "knn_classifier": [train, test],
        "hyperparam_tune": [train, validation, test],
        "learning_curve": [train, test],
        "roc_curve": [two_classes, two_classes],
    }.items():
        script = tmp_path / "ab12" / name
        script.chmod(0o744)
        done = subprocess.run([script, "3", *files], env=environment, cwd="/", capture_output=True, text=True)
        assert (done.returncode, done.stdout, done.stderr) == run(name, 3, *files)
    assert {path.name for path in (tmp_path / "ab12").glob("*.pdf")} == {
        "tune_k.pdf",
        "learning_curve.pdf",
        "roc_curve.pdf",
    }


def test_a_row_too_far_to_measure_is_named_with_its_file(run, write):
    training = write("train.json", [[0, "oak", "yes"], [0.1, "elm", "no"]])
    status, out, error = run("knn_classifier", 1, training, write("test.json", [ROWS[0], [1.7e308, "oak", "no"]]))
    assert (status, out) == (2, "")
    assert "test.json: row 2 is too far" in error
