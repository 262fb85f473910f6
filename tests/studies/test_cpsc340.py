"""The study prints the figures that an independent program computed, and its page shows what it prints."""

import pickle
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

STUDY = Path(__file__).parents[2] / "studies" / "cpsc340"
PAGE = (STUDY / "README.md").read_text("utf-8")


def run(*arguments, cwd):
    return subprocess.run([sys.executable, STUDY / "main.py", *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def printed(course_data, folder):
    done = run("-q", "all", "--data", course_data / "cpsc340", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    parts = re.split(r"^Question (\S+)\n", done.stdout, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


@pytest.fixture
def study_module(monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    return lambda name: runpy.run_path(str(STUDY / f"{name}.py"))


def by_depth(text):
    return np.array([line.split()[1:] for line in re.findall(r"^ +\d+ .*", text, re.MULTILINE)], float).T.tolist()


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("1.1", "minimum 0.352, maximum 4.862, mean 1.324625, median 1.159\nmode 0.77 (4 of 520 values)"),
        ("1.1", "5% 0.46495, 25% 0.718, 50% 1.159, 75% 1.81325, 95% 2.62405"),
        ("1.1", "highest mean WtdILI, lowest mean Pac\nhighest variance Mtn, lowest variance Pac"),
        ("1.2", "MidAtl and ENCentral (0.988)\nlowest correlation: NE and Mtn (0.709)"),
        ("2", "label: training error 0.4150\nequality stump on rounded features: training error 0.3800"),
        ("2.2", "training error 0.2525"),
        ("2.3", "training error 0.1725"),
        ("3", "training error 0.2425, test error 0.2855"),
        ("3.1", "lowest test error 0.0795 at depth 8"),
        ("3.2", "first half trains: depth 9, validation error 0.1000"),
        ("3.2", "second half trains: depth 6, validation error 0.0850"),
        ("4.1", "nearwood, k=1: training error 0.0000, test error 0.0645"),
        ("4.1", "nearwood, k=3: training error 0.0275, test error 0.0660"),
        ("4.1", "nearwood, k=10: training error 0.0725, test error 0.0970"),
        ("4.2", "citiesBig1: 457 of 14,735 rows kept, 111 training and 259 test mistakes"),
        ("4.2", "citiesBig2: 30 of 14,735 rows kept, 2,033 training and 3,087 test mistakes"),
        ("4.2", "citiesBig2, full 1-NN: training error 0.0000, test error 0.2187"),
    ],
)
def test_the_printed_figures(printed, question, expected):
    assert expected in printed[question]


def test_the_errors_by_depth(printed):
    by_error, by_entropy, scikit_learn = by_depth(printed["2.4"])
    assert by_error == [0.2525, 0.1725, 0.1325, 0.115, *[0.1125] * 11]
    assert by_entropy == scikit_learn == [0.325, 0.2425, 0.15, 0.125, 0.08, 0.05, 0.02, 0.005, *[0] * 7]
    training, test = by_depth(printed["3.1"])
    assert (training, test[:2], test[7:]) == (by_entropy, [0.332, 0.2855], [0.0795, *[0.085] * 7])


def test_the_page_holds_only_printed_figures_and_every_plot(printed, folder):
    figures = re.compile(r"\b\d\.\d{3,}\b")
    assert (
        set() < set(figures.findall(PAGE.partition("## Timings")[0])) <= set(figures.findall("".join(printed.values())))
    )
    drawn = {path.name for path in (folder / "figures").iterdir()}
    assert drawn == set(re.findall(r"\(figures/(.+?)\)", PAGE)) == {path.name for path in (STUDY / "figures").iterdir()}


def test_simple_decision_is_the_exported_tree(printed, course_data, study_module):
    exported = printed["2.3"][printed["2.3"].index("def predict") :].strip()
    assert (STUDY / "simple_decision.py").read_text().strip().endswith(exported)
    X, y, *_ = study_module("cities")["read_cities"](course_data / "cpsc340" / "citiesSmall.pkl")
    assert np.mean(list(map(study_module("simple_decision")["predict"], X.to_dicts())) != y) == 0.1725


def test_a_pickle_of_anything_but_arrays_is_refused(tmp_path, study_module):
    read_cities, path = study_module("cities")["read_cities"], tmp_path / "cities.pkl"
    arrays = {"X": np.eye(2), "y": np.arange(2), "Xtest": np.ones((1, 2)), "ytest": np.ones(1)}
    path.write_bytes(pickle.dumps(arrays, protocol=4))
    assert read_cities(path).X.rows() == [(1, 0), (0, 1)]
    for content, message in (
        (pickle.dumps(arrays | {"y": range(2)}, protocol=4), "refers to builtins.range"),
        (pickle.dumps([1, 2]), "does not hold the arrays"),
        (b"", "not a pickle"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            read_cities(path)


def test_missing_data_is_one_message(tmp_path, study_module, capsys):
    assert study_module("main")["main"](["-q", "2", "--data", str(tmp_path)]) == 2
    assert "there is no citiesSmall.pkl" in capsys.readouterr().err


def test_recording_replaces_the_timings_and_nothing_else(study_module):
    with_timings = study_module("main")["with_timings"]
    page = with_timings(with_timings(PAGE, {"2.4 old job": 1}), {"4.1 new job": 0.0025})
    assert "| 4.1 | new job | 2.50 |" in page
    assert "old job" not in page
    assert page.startswith(PAGE.partition("<!-- timings -->")[0])
