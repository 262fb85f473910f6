"""Where results and notes go."""

import argparse
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from nearwood.io.parts import PART_SUFFIXES, names_parts, part_paths
from nearwood.render.terminal import printable_lines, wrapped
from nearwood.runtime.atomic import atomic_write, refuse_overwriting
from nearwood.runtime.errors import InputError

STANDARD_STREAM = "-"


def note(text: str) -> None:
    """Tell the user something on standard error. If nobody is listening there, the work goes on."""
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
    """To standard output, unless `path` names a file."""
    if path is None or path == STANDARD_STREAM:
        print(text)
        return
    with atomic_write(path) as file:
        file.write(f"{text}\n".encode())


def show(arguments: argparse.Namespace, result: Any, as_text: Callable[[Any], str]) -> None:
    """A result that has `to_dict`, as the options of `add_text_output_options` ask."""
    if arguments.json:
        print_json(result.to_dict(), arguments.output)
    else:
        print_text(as_text(result), arguments.output)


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
        if names_parts(source) and _would_be_a_part(Path(path).resolve(), source):
            raise InputError(f"{path} would become a part of the input {source}; write to another folder")


def _would_be_a_part(path: Path, source: str) -> bool:
    if Path(source).is_dir():
        return path.is_relative_to(Path(source).resolve()) and path.name.lower().endswith(PART_SUFFIXES)
    return path.match(str(Path(source).expanduser().resolve()))
