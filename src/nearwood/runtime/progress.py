"""A progress bar on standard error, for work that turns out to be long."""

import sys
import threading
import time
from importlib.util import find_spec
from typing import Any, Self

QUIET_SECONDS = 1.0

# Held by the outermost bar: the steps of a long job do not draw bars of their own.
_terminal = threading.Lock()


def in_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


class Progress:
    """`with Progress("Searching", total) as progress: progress.advance(n)`, from any thread."""

    def __init__(self, description: str, total: float | None) -> None:
        self._description = description
        self._total = total
        self._done = 0.0
        self._bar: Any = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._started = time.monotonic()
        self._owns_terminal = in_terminal() and _terminal.acquire(blocking=False)
        return self

    def advance(self, amount: float = 1) -> None:
        if not self._owns_terminal:
            return
        with self._lock:
            self._done += amount
            # The course commands also run where NumPy alone is installed.
            if self._bar is None and time.monotonic() - self._started > QUIET_SECONDS and find_spec("rich"):
                self._show()
            if self._bar is not None:
                self._bar.update(self._task, completed=self._done)

    def _show(self) -> None:
        from rich import console, progress

        self._bar = progress.Progress(console=console.Console(stderr=True), transient=True, redirect_stdout=False)
        self._task = self._bar.add_task(self._description, total=self._total)
        self._bar.start()

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
        if self._owns_terminal:
            _terminal.release()
