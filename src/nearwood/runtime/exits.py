"""How every command ends: one message for a mistake, silence for a closed pipe, never a traceback."""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nearwood.runtime.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


def run_command(name: str, command: Callable[[], object]) -> int:
    """Run `command` and return the process's exit status."""
    atexit.register(gc.freeze)  # or the collector would go through all the libraries' objects before the process ends
    try:
        command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "there is not enough memory for this job"
    except UnicodeEncodeError as error:
        message = f"cannot write {error.object[error.start : error.end]!a} as {error.encoding}"
    except OSError as error:
        _discard_output()
        # Windows reports a closed pipe as an invalid argument.
        if isinstance(error, BrokenPipeError) or (
            sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
        ):
            return 0
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    else:
        return 0
    print(f"{name}: {message}", file=sys.stderr)
    return BAD_INPUT


@contextmanager
def unwinding_when_terminated() -> Iterator[None]:
    """SIGTERM and SIGHUP would end Python at once. Here they do so once the block has cleaned up after itself."""
    import signal
    import threading

    received: list[int] = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in numbers if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


def _discard_output() -> None:
    """Python flushes standard output again as it exits, which would fail a second time."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())
