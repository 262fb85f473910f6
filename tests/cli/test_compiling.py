"""A first run shares its compiling with a second process."""

import os
import subprocess
import sys

import pytest

from nearwood.cli import compiling
from nearwood.kernels.budget import on_first_compile
from nearwood.registry import AUTO, TREE


@pytest.mark.parametrize(
    ("kinds", "threads", "begun", "left"),
    [
        ([AUTO, TREE], 2, "neighbors", [["auto", "tree"]]),
        ([AUTO], 2, "boosting", [["knn"]]),
        ([TREE], 2, "tree", []),
        ([AUTO, TREE], 1, "neighbors", []),
    ],
)
def test_the_second_process_takes_what_the_first_has_not_begun(kinds, threads, begun, left, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(
        subprocess, "Popen", lambda words, **_: started.append(words[3:]) or popen([words[0], "-c", ""])
    )
    compiling.compile_ahead(kinds, threads)
    on_first_compile.pop()(begun)
    assert started == left


def test_it_compiles_the_very_kernels_that_the_command_uses(project_root, tmp_path):
    def run(*words):
        subprocess.run([sys.executable, "-m", *words], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)
        return set(tmp_path.rglob("*.nbc"))

    penguins = project_root / "samples" / "penguins.csv"
    ahead = run(compiling.__name__, "auto")
    assert ahead == run("nearwood", "fit", penguins, "-t", "species", "-o", tmp_path / "model") != set()
