import shlex
import subprocess
import sys

import pytest
from clusters import cut, tied_frame

from nearwood import ClusterClassifier, KNNClassifier, read_table
from nearwood.cli import main
from nearwood.cluster import scatter as search


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    """train.csv and test.csv, and their rows in parts: empty ones, tiny ones, and one that alone shows text."""
    monkeypatch.chdir(tmp_path)
    train, test = tied_frame(300), tied_frame(60, seed=1).replace("ash", "fir")
    train["grade"], test["grade"] = ["1", "2"] * 130 + ["top"] * 40, ["top", "2", "7"] * 20
    train.loc[[1, 200], "label"], test["id"] = None, [f"{row:03}" for row in range(60)]
    for name, frame, edges in (
        ("train", train, [0, 2, 2, 90, 91, 150, 200, 201, 250, 260, 297]),
        ("test", test, [0, 7]),
    ):
        frame.to_csv(f"{name}.csv", index=False)
        (tmp_path / name).mkdir()
        for at, part in enumerate(cut(frame, edges)):
            part.to_csv(f"{name}/part-{at}.csv", index=False)
    (tmp_path / "parquet").mkdir()
    train.to_parquet("train.parquet", index=False)
    for at, part in enumerate(cut(train, [0, 3, 280])):
        part.to_parquet(f"parquet/{at}.parquet", index=False)


@pytest.fixture
def run(capsys, client, address):
    def run(line):
        status = main(shlex.split(line.replace("CLUSTER", f"--cluster {address}")))
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "options",
    ["-k 7 --proba --keep id", "-k auto --class-weight balanced", "--proba", "-k 9 --positive high --threshold 0.2"],
)
def test_classify_equals_one_machine_on_one_file(run, monkeypatch, options):
    monkeypatch.setattr(search, "BATCH_ROWS", 25)
    status, wanted, notes = run(f"classify train.csv test.csv -t label {options}")
    assert (status, len(wanted.splitlines())) == (0, 61)
    notes = notes.replace(".csv", "")
    assert run(f"classify train test -t label {options}") == (0, wanted, notes)
    assert run(f"classify train test -t label {options} CLUSTER") == (0, wanted, notes)


def test_parquet_parts_that_take_turns(run, cramped):
    wanted = run("classify train.parquet test.csv -t label -k 9 --proba")[1]
    assert run("classify 'parquet/*' test.csv -t label -k 9 --proba CLUSTER")[:2] == (0, wanted)


@pytest.mark.parametrize("options", ["-k 12", "-k 6 --folds 2", "-k 6 --validation test", "--model auto --folds 2"])
def test_tune_equals_one_machine_on_one_file(run, options):
    status, wanted, _ = run(f"tune train.csv -t label --json {options}")
    assert status == 0
    assert run(f"tune train -t label --json {options} CLUSTER")[:2] == (0, wanted)


def test_no_queries_give_a_header(run):
    assert run("classify train test/part-0.csv -t label -k 3 --keep id CLUSTER")[:2] == (0, "id,prediction\n")


@pytest.mark.parametrize("line", ["parquet test", "train parquet"])
def test_a_corrupt_part_is_named_and_nothing_is_written(run, tmp_path, line):
    part = tmp_path / "parquet/2.parquet"
    part.write_bytes(part.read_bytes()[:-200])
    status, out, err = run(f"classify {line} -t label -k 3 -o out.csv CLUSTER")
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith(f"nearwood: {part}: ")
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("train test --model tree", "not tree"),
        ("- test", "cannot read standard input"),
        ("train test -k 299", "only 298"),
    ],
)
def test_mistakes_are_named(run, options, message):
    status, out, err = run(f"classify {options} -t label CLUSTER")
    assert (status, out) == (2, "")
    assert message in err


def test_python_takes_paths(client):
    X, y = read_table("train.csv", "label")
    wanted = KNNClassifier().fit(X, y).predict(read_table("test.csv", like=X))
    assert ClusterClassifier(client=client).fit("train", "label").predict("test").tolist() == wanted.tolist()


def test_a_local_cluster_prints_only_what_one_machine_does(run, tmp_path, monkeypatch):
    line = "classify train - -t label -k 5 --threads 2"
    _, out, err = run(line.replace(" - ", " test.csv "))
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    command = [sys.executable, "-m", "nearwood", *line.split(), "--cluster", "local"]
    done = subprocess.run(command, input=(tmp_path / "test.csv").read_text(), capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, out, err.replace("test.csv", "standard input"))
    assert not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize(
    "line", ["regress {} {} -t fine --interval 0.8 -k 6", "classify {} {} -t label --proba -k 6 --weight large"]
)
def test_numbers_and_weights_give_the_single_machines_bytes(run, line):
    status, expected, _ = run(line.format("train.csv", "test.csv"))
    assert (status, expected) == run(line.format("train", "test") + " CLUSTER")[:2] and len(expected) > 600


@pytest.mark.parametrize(
    "options", ["", "test -k 3 --keep label --column-weights grade=4", "--row 95 --metric euclidean"]
)
def test_similar_equals_one_machine(run, options):
    status, wanted, _ = run(f"similar train {options}")
    assert status == 0 and len(wanted.splitlines()) > 5
    assert run(f"similar train {options} CLUSTER")[:2] == (0, wanted)


def test_the_learned_model_of_numbers_and_its_distance_equal_one_machine(run):
    frame = tied_frame(200)
    frame.assign(label=frame.select_dtypes("number").sum(axis=1) + frame.index / 99).to_csv("sums.csv", index=False)
    for line in ("regress sums.csv sums.csv -t label --interval 0.8", "similar sums.csv -t label"):
        status, wanted, _ = run(line)
        assert run(f"{line} CLUSTER")[:2] == (status, wanted) and status == 0
