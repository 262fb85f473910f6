"""The kernel cache, on a small package of its own."""

import os
import pty
import subprocess
import sys

import pytest

PROGRAM = "from toy.outer import outer; print(outer(1), len(outer.stats.cache_hits))"


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy").mkdir()
    (tmp_path / "toy" / "outer.py").write_text(
        "from nearwood.kernels.jit import kernel\nfrom toy.inner import inner\n@kernel\ndef outer(x): return inner(x)"
    )
    write_inner(tmp_path, 1)
    return tmp_path


def write_inner(folder, amount):
    (folder / "toy" / "inner.py").write_text(
        f"from nearwood.kernels.jit import step\n@step\ndef inner(x): return x + {amount}"
    )


def start(folder, stderr=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    command = [sys.executable, "-B", "-c", PROGRAM]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=stderr, text=True)


def answer_and_hits(process):
    return process.communicate()[0].strip()


def test_later_runs_compile_nothing_until_a_neighbouring_file_changes(toy):
    assert [answer_and_hits(process)[0] for process in [start(toy), start(toy)]] == ["2", "2"]
    assert answer_and_hits(start(toy)) == "2 1"
    write_inner(toy, 5)
    assert answer_and_hits(start(toy)) == "6 0"


def test_a_damaged_cache_is_replaced(toy):
    answer_and_hits(start(toy))
    (path,) = (toy / "toy" / "__pycache__").glob("*.nbc")
    path.write_bytes(path.read_bytes()[:40])
    assert [answer_and_hits(start(toy)) for _ in range(2)] == ["2 0", "2 1"]


def test_it_runs_where_no_folder_is_writable_and_tells_a_terminal_why_it_waits(toy):
    blocked = toy / "toy" / "__pycache__"
    blocked.write_text("a file, so that even root cannot make the folder")
    screen, terminal = pty.openpty()
    assert answer_and_hits(start(toy, terminal, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))) == "2 0"
    os.close(terminal)
    assert b"compiling" in os.read(screen, 1000)
    os.close(screen)


def test_a_write_that_fails_after_an_upgrade_leaves_no_old_kernel_in_force(toy):
    answer_and_hits(start(toy))
    write_inner(toy, 5)
    nearly_full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000)); "
    command = [sys.executable, "-B", "-c", nearly_full_disk + PROGRAM]
    assert subprocess.run(command, cwd=toy, capture_output=True, text=True).stdout.strip() == "6 0"
    assert [answer_and_hits(start(toy)) for _ in range(2)] == ["6 0", "6 1"]
    assert len(list((toy / "toy" / "__pycache__").iterdir())) == 1
