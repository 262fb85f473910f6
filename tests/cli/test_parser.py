import shlex
import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest

from nearwood import __version__
from nearwood.cli import parser
from nearwood.cli.shared_options import read_options
from nearwood.render.report.origin import Origin


def loaded_modules(*lines, cwd=None):
    """What a fresh process has imported once it has run these command lines."""
    script = f"""
import sys
from nearwood.cli import main
assert not any([main(words) for words in {[shlex.split(line) for line in lines]!r}])
print(*sys.modules)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=cwd, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_nothing_heavy():
    loaded = loaded_modules("--help", "--version", *(f"{name} --help" for name in parser.COMMANDS))
    assert "nearwood.cli.classify" in loaded
    assert not loaded & {"numpy", "polars", "rich", "matplotlib"}


def test_a_small_knn_job_wakes_neither_numba_nor_scikit_learn(penguins, tmp_path):
    loaded = loaded_modules(
        "classify train.csv test.csv -t species --model knn -k 10",
        "fit train.csv -t species -k auto -o model.nw",
        "predict model.nw test.csv --proba -o out.csv",
        "evaluate model.nw test.csv",
        "explain model.nw test.csv --row 1",
        "tune train.csv -t species --model knn",
        cwd=tmp_path,
    )
    assert "numpy" in loaded
    assert not loaded & {"numba", "sklearn", "scipy", "pandas", "matplotlib"}


def test_the_package_runs_as_a_module():
    done = subprocess.run([sys.executable, "-m", "nearwood", "--version"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"nearwood {__version__}\n")


@pytest.mark.parametrize("line", ["", "help", "--help"])
def test_help_lists_every_command(nearwood, line):
    status, out, _ = nearwood(line)
    assert status == 0
    assert all(f"    {name} " in out for name in parser.COMMANDS)


@pytest.mark.parametrize("module", ["parser", *parser.COMMANDS])
def test_the_examples_in_the_help_parse(module):
    lines = import_module(f"nearwood.cli.{module}").EXAMPLES.strip().splitlines()
    commands = [line.partition("nearwood ")[2] for line in lines if "nearwood " in line]
    assert commands
    for command in commands:
        assert parser.parse(shlex.split(command, comments=True)) or "--help" in command


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clasify a b", "no command 'clasify' (did you mean classify?)"),
        ("classify a b --targt=x", "no option --targt (did you mean --target?); see `nearwood classify --help`"),
        ("classify a b --target body mass", "unexpected argument 'mass'"),
        ("classify a", "required: TEST"),
        ("fit a -t x", "required: -o"),
        ("fit a -o m -k 0", "-k: expected a whole number of at least 1 or auto, not '0'"),
        ("fit a -o m -k 2.5", "not '2.5'"),
        ("fit a -o m --ccp-alpha nan", "expected a number of at least 0"),
        ("fit a -o m --metric cosine", "'cosine'"),
        ("fit a -o m --class-weight yes", "such as yes=5,no=1"),
        ("fit a -o m --threads 5000", "at most 1024"),
        ("explain m a --row 0", "at least 1"),
        ("predict m a -k 3", "no option -k"),
    ],
)
def test_a_mistyped_command_gets_one_message(refusal, line, message):
    assert message in refusal(line)


def test_reading_options_survive_being_printed_and_parsed_again():
    command = ["fit", "a", "-o", "m"]
    first = parser.parse([*command, "--header", "0", "--missing=-x", "--ignore", "a b,c", "--ignore", "d"])
    origin = Origin("y", "a", read_options(first), in_shell=True)
    printed = shlex.split(origin.command(SimpleNamespace(name="knn", final=None)))
    assert read_options(parser.parse(printed[1:])) == read_options(first)
