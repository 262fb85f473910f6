import errno
import sys

from nearwood.render.report.origin import _quoted
from nearwood.runtime.exits import run_command


def test_a_closed_pipe_ends_a_command_quietly(monkeypatch, capsys):
    def write():
        raise OSError(errno.EINVAL, "Invalid argument")

    assert run_command("nearwood", write) == 2
    monkeypatch.setattr(sys, "platform", "win32")
    capsys.readouterr()
    assert (run_command("nearwood", write), capsys.readouterr().err) == (0, "")


def test_the_reports_command_is_quoted_for_its_shells(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    words = [r"C:\data\a.csv", "My Files\\", "a&b", 'size 5"', "a,b"]
    assert list(map(_quoted, words)) == [r"C:\data\a.csv", r'"My Files\\"', '"a&b"', '"size 5"""', '"a,b"']
