"""Where results and notes go."""

import argparse
import errno
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import Any

from nearwood.io.parts import PART_SUFFIXES, is_folder_or_glob, part_paths
from nearwood.render.terminal import printable, printable_lines, wrapped
from nearwood.runtime.atomic import atomic_write, refuse_overwriting
from nearwood.runtime.errors import InputError

STANDARD_STREAM = "-"
Columns = dict[str, Any]


def note(text: str) -> None:
    """Tell the user something on standard error. If that is a broken pipe, the work goes on."""
    if not text:
        return
    width = shutil.get_terminal_size().columns if sys.stderr.isatty() else None
    try:
        print(wrapped(printable_lines(text), width), file=sys.stderr)
    except OSError:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), sys.stderr.fileno())


def print_json(value: object, path: str | None = None) -> None:
    print_text(json.dumps(value, indent=2, allow_nan=False, default=str), path)


def print_text(text: str, path: str | None = None) -> None:
    """Print to standard output, unless `path` names a file."""
    if path is None or path == STANDARD_STREAM:
        print(text)
        return
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def show(arguments: argparse.Namespace, result: Any, as_text: Callable[[Any], str]) -> None:
    """Print a result as text or, with --json, as its `to_dict()`."""
    if arguments.json:
        print_json(result.to_dict(), arguments.output)
    else:
        print_text(as_text(result), arguments.output)


def write_columns(batches: Iterable[Columns], path: str | None, separator: str = ",") -> None:
    """Write the batches as one table, to a file or to standard output. If one fails, nothing is written."""
    from nearwood.io.writing import write_batches

    if path not in (None, STANDARD_STREAM):
        write_batches(batches, path, separator)
        return
    with _held_back_output():
        write_batches(batches, None, separator)


@contextmanager
def _held_back_output() -> Iterator[None]:
    """Buffer standard output on disk until the block succeeds, since half a table would pass for a whole one."""
    with TemporaryFile("w+", encoding="utf-8", newline="\n") as held:
        try:
            with redirect_stdout(held):
                yield
            held.seek(0)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                raise
            with suppress(OSError):  # closing writes what is left, and fails again
                held.close()
            raise InputError(
                f"cannot hold the predictions in {gettempdir()}: {error.strerror}; write them with -o, or set TMPDIR"
            ) from None
        if sys.stdout.isatty():
            sys.stdout.writelines(printable(line.removesuffix("\n")) + "\n" for line in held)
        else:
            sys.stdout.flush()
            sys.stdout.buffer.writelines(iter(partial(held.buffer.read, 1 << 20), b""))


def check_table_output(arguments: argparse.Namespace, inputs: Sequence[str]) -> None:
    from nearwood.io.writing import output_format

    check_output(arguments.output, inputs)
    if arguments.output not in (None, STANDARD_STREAM):
        output_format(arguments.output)


def check_output(path: str | None, inputs: Iterable[str | None]) -> None:
    """Refuse, before the work, an output that could not be written or is one of the `inputs`."""
    if path is None or path == STANDARD_STREAM:
        return
    if not path or Path(path).is_dir() or path.endswith(("/", os.sep)):
        raise InputError(f"cannot write {path!r}: it is a folder; give a file's name")
    if not Path(path).exists() or Path(path).is_file():  # a device or pipe is written in place
        folder = Path(path).resolve().parent
        if not folder.is_dir():
            raise InputError(f"cannot write {path}: there is no folder {Path(path).parent}")
        if not os.access(folder, os.W_OK | os.X_OK) or (Path(path).exists() and not os.access(path, os.W_OK)):
            raise InputError(f"cannot write {path}: permission denied")
    for source in filter(None, inputs):
        refuse_overwriting(path, ["/dev/stdin"] if source == STANDARD_STREAM else part_paths(source))
        if is_folder_or_glob(source) and _would_be_a_part(Path(path).resolve(), source):
            raise InputError(f"{path} would become a part of the input {source}; write to another folder")


def _would_be_a_part(path: Path, source: str) -> bool:
    if Path(source).is_dir():
        return path.is_relative_to(Path(source).resolve()) and path.name.lower().endswith(PART_SUFFIXES)
    return path.match(str(Path(source).expanduser().resolve()))
