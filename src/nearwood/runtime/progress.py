"""Progress bars on standard error, for work that turns out to be long."""

import os
import sys
import threading
import time
from importlib.util import find_spec
from typing import Any, Self

QUIET_SECONDS = 1.0


def in_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


class Progress:
    """`with Progress("Searching", total) as progress: progress.advance(n)`, from any thread.

    A step of a longer job gets a line of its own under the job's, once it too has taken a while.
    """

    def __init__(self, description: str, total: float | None) -> None:
        self.description = description
        self.total = total
        self.done = 0.0

    def __enter__(self) -> Self:
        self.started = time.monotonic()
        self._is_watched = in_terminal()
        if self._is_watched:
            with _display.lock:
                _display.lines[self] = None
        return self

    def advance(self, amount: float = 1) -> None:
        if self._is_watched:
            with _display.lock:
                self.done += amount
                _display.update()

    def __exit__(self, *_: object) -> None:
        if self._is_watched:
            with _display.lock:
                _display.remove(self)


class _Display:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.lines: dict[Progress, Any] = {}  # each job under way, and its line once it has one
        self._bars: Any = None

    def update(self) -> None:
        for job, line in self.lines.items():
            if line is not None:
                self._bars.update(line, completed=job.done)
            elif time.monotonic() - job.started > QUIET_SECONDS and find_spec("rich"):  # absent with NumPy alone
                self.lines[job] = self._started_bars().add_task(job.description, total=job.total, completed=job.done)

    def _started_bars(self) -> Any:
        if self._bars is None:
            from rich import console, progress

            self._bars = progress.Progress(console=console.Console(stderr=True), transient=True, redirect_stdout=False)
            self._bars.start()
        return self._bars

    def remove(self, job: Progress) -> None:
        if (line := self.lines.pop(job, None)) is not None:
            self._bars.remove_task(line)
        if self._bars is not None and not self._bars.tasks:
            self._bars.stop()
            self._bars = None


_display = _Display()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Display.__init__(_display))
