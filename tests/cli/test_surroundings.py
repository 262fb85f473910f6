"""Narrow terminals, closed pipes, full disks and damaged files."""

import io
import os
import subprocess
import sys

import polars as pl
import pytest

resource = pytest.importorskip("resource")


def process(line, **settings):
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | settings
    program = "import sys; from nearwood.cli import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", program, *line.split()], text=True, check=False, **settings)


def test_a_model_is_saved_though_nobody_reads_the_notes(nearwood, penguins):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        assert process("fit train.csv -t species --max-depth 2 -o tree.nw", stderr=closed).returncode == 0
    assert nearwood("export tree.nw --to sql").out.startswith("CASE")


def test_a_full_temporary_folder_is_named(nearwood, penguins):
    nearwood("fit train.csv -t species --max-depth 2 -o tree.nw")
    done = process(
        "predict tree.nw test.csv --proba", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines()[-1].startswith("nearwood: cannot hold the predictions in ")
    assert "Traceback" not in done.stderr


def test_a_damaged_parquet_page_gives_one_message(tmp_path):
    stored = io.BytesIO()
    pl.DataFrame({"x": [1.5, 2.5, 3.5] * 10, "kind": [*"abc"] * 10}).write_parquet(stored, compression="uncompressed")
    (tmp_path / "bad.parquet").write_bytes(stored.getvalue()[:11] + b"\0" + stored.getvalue()[12:])
    done = process("describe bad.parquet", cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert done.stderr.startswith("nearwood: bad.parquet: the Parquet file is damaged")


@pytest.mark.parametrize("line", ["explain knn.nw test.csv --row 3", "report train.csv -t species"])
def test_text_fits_a_terminal_of_80_columns(nearwood, penguins, monkeypatch, line):
    nearwood("fit train.csv -t species -k 3 -o knn.nw")
    piped = nearwood(line).out
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = nearwood(line).out
    assert max(len(text) for text in shown.splitlines() if not text.startswith("To fit it")) <= 80
    assert max(map(len, piped.splitlines())) > 80
    assert set(shown.split()) == set(piped.split())
