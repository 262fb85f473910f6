import shlex
from typing import NamedTuple

import pytest

from nearwood.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def nearwood(capsys, monkeypatch, tmp_path):
    """Runs a command line in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        return Outcome(main(shlex.split(line)), *capsys.readouterr())

    return run


@pytest.fixture
def refusal(nearwood):
    """Runs a command line that must fail cleanly, and returns its one message."""

    def run(line):
        status, out, err = nearwood(line)
        assert (status, out) == (2, "")
        assert [text for text in err.splitlines() if text.startswith("nearwood: ")] == err.splitlines()[-1:] != []
        return err.splitlines()[-1]

    return run


@pytest.fixture
def penguins(project_root, tmp_path):
    """Alternate rows of the sample, as train.csv and test.csv."""
    header, *rows = (project_root / "samples" / "penguins.csv").read_text().splitlines()
    for name, half in (("train.csv", rows[::2]), ("test.csv", rows[1::2])):
        (tmp_path / name).write_text("\n".join([header, *half, ""]))
