"""How every command ends: one message for a mistake, silence for a closed pipe, never a traceback."""

import os
import sys
from collections.abc import Callable

from nearwood.runtime.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130


def run_command(name: str, command: Callable[[], object]) -> int:
    """Run `command` and return the process's exit status."""
    try:
        command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return 0
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "there is not enough memory for this job"
    except UnicodeEncodeError as error:
        message = f"cannot write {error.object[error.start : error.end]!a} as {error.encoding}"
    except OSError as error:
        _discard_output()
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    else:
        return 0
    print(f"{name}: {message}", file=sys.stderr)
    return BAD_INPUT


def _discard_output() -> None:
    """Python flushes standard output again as it exits, which would fail a second time."""
    if sys.__stdout__ is not None and sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.__stdout__.fileno())
