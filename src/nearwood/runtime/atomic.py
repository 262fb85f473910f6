"""Writing a file so that a failure, Ctrl-C or `kill` leaves the old one whole, and nothing beside it."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from nearwood.runtime.errors import InputError
from nearwood.runtime.exits import unwinding_when_terminated

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_write(path: StrPath) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only once the block has ended well."""
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or pipe cannot be replaced
            with Path(path).open("wb") as file:
                yield file
            return
        target = Path(path).resolve()
        draft = target.with_name(f".nearwood-{os.urandom(6).hex()}.part")
        with unwinding_when_terminated():
            try:
                with draft.open("xb") as file:
                    if target.exists():
                        shutil.copymode(target, draft)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def refuse_overwriting(output: StrPath, inputs: Iterable[StrPath]) -> None:
    if Path(output).is_file() and any(Path(path).exists() and Path(path).samefile(output) for path in inputs):
        raise InputError(f"{output} is also an input of this command; write to another file")
