"""The `nearwood` command. Its modules import NumPy and everything heavy on use, so that `--help` is instant."""

import io
import os
import sys
from collections.abc import Sequence

from nearwood.cli.parser import parse
from nearwood.render.terminal import printable_lines
from nearwood.runtime.errors import InputError
from nearwood.runtime.exits import run_command


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return the process's exit status."""

    def command() -> None:
        try:
            if arguments := parse(argv):
                _limit_libraries(getattr(arguments, "threads", None))
                arguments.run(arguments)
        except InputError as error:
            raise InputError(printable_lines(str(error))) from None

    _prepare_streams()
    return run_command("nearwood", command)


def _prepare_streams() -> None:
    """Make piped or redirected output UTF-8 whatever the locale, and send a closed stream to the null device."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def _limit_libraries(threads: int | None) -> None:
    """Polars and BLAS size their own thread pools as they load, so --threads has to reach them first."""
    if threads is not None and "numpy" not in sys.modules:
        os.environ.update(dict.fromkeys(("POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), str(threads)))
