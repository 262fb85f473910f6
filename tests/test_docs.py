"""The docs' and docstrings' examples run, and their links lead somewhere."""

import doctest
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import nearwood

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("studies/*/README.md"))]
COMMANDS = ("nearwood ", "./knn_classifier ", "./hyperparam_tune ", "./learning_curve ", "./roc_curve ")


def examples(page):
    for language, block in re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if language == "python":
            yield language, block
        else:
            lines = block.replace("\\\n", "").splitlines()
            yield from ((language, line.removeprefix("./")) for line in lines if line.startswith(COMMANDS))


def short_name(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=short_name)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    steps = [code if language == "python" else f"shell({code!r})" for language, code in examples(page)]
    program = (
        "from functools import partial; import subprocess; shell = partial(subprocess.run, shell=True, check=True)\n"
    )
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-c", program + "\n".join(steps)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=short_name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("home", sorted(set(nearwood._HOMES.values())))
def test_docstring_examples_run(home, tmp_path, monkeypatch):
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    assert doctest.testmod(importlib.import_module(f"nearwood.{home}")).failed == 0
