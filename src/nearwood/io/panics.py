"""Polars prints a Rust panic on standard error before it raises it, and has no setting against that."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile

import polars as pl

_STANDARD_ERROR = 2
_ONE_AT_A_TIME = threading.Lock()  # the descriptor is the whole process's


@contextmanager
def without_panic_text() -> Iterator[None]:
    """Standard error waits until the block ends, and is dropped if Polars failed."""
    with _ONE_AT_A_TIME, ExitStack() as stack:
        try:
            real = stack.enter_context(os.fdopen(os.dup(_STANDARD_ERROR), "wb", buffering=0))
            held = stack.enter_context(TemporaryFile(buffering=0))
        except OSError:  # a closed stream or a full disk is no reason not to read
            held = None
        if held is None:
            yield
            return
        try:
            os.dup2(held.fileno(), _STANDARD_ERROR)
            yield
        except (pl.exceptions.PanicException, pl.exceptions.PolarsError):
            held.truncate(0)
            raise
        finally:
            os.dup2(real.fileno(), _STANDARD_ERROR)
            with suppress(OSError):
                held.seek(0)
                shutil.copyfileobj(held, real)
