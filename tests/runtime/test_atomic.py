import signal
import subprocess
import sys

import pytest

from nearwood import InputError
from nearwood.runtime.atomic import atomic_write, refuse_overwriting


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "out") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "out").touch(0o600)
    (tmp_path / "link").symlink_to("out")
    with atomic_write(tmp_path / "link") as file:
        file.write(b"new")
    assert ((tmp_path / "out").read_text(), (tmp_path / "out").stat().st_mode & 0o777) == ("new", 0o600)
    with pytest.raises(InputError, match="also an input"):
        refuse_overwriting(tmp_path / "link", [tmp_path / "out"])


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot write .*nowhere"), atomic_write(tmp_path / "nowhere" / "out"):
        pass


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_being_terminated_leaves_nothing_behind(tmp_path, number):
    program = f"""
import os, signal, time
from nearwood.runtime.atomic import atomic_write
signal.signal({int(number)}, signal.SIG_DFL)
with atomic_write("out") as file:
    os.kill(os.getpid(), {int(number)})
    time.sleep(30)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -number
    assert not list(tmp_path.iterdir())
