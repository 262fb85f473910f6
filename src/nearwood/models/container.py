"""The bytes of a model file: a line with the version, a line of JSON, raw arrays, and a SHA-256 of all those.

Nothing is compressed, so no file can ask for more memory than a small multiple of its size.
"""

import hashlib
import json
import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from nearwood.runtime.atomic import StrPath, atomic_write
from nearwood.runtime.errors import InputError

VERSION = 2
_MAGIC = b"nearwood model "
_FIRST_LINE = re.compile(_MAGIC + rb"(\d{1,9})\r?\n")
_ARRAY_TYPES = ("|b1", "|u1", "<i4", "<i8", "<f8")
_DIGEST_BYTES = 32


def write_container(path: StrPath, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    stored = {name: np.asarray(arrays[name], arrays[name].dtype.newbyteorder("<"), "C") for name in sorted(arrays)}
    listing = [{"name": name, "dtype": array.dtype.str, "shape": array.shape} for name, array in stored.items()]
    if strange := [entry for entry in listing if entry["dtype"] not in _ARRAY_TYPES]:
        raise TypeError(f"a model file cannot hold {strange[0]}")
    text = json.dumps(header | {"arrays": listing}, sort_keys=True, default=lambda number: number.item())
    parts: list[Any] = [_MAGIC + f"{VERSION}\n{text}\n".encode(), *(array.ravel() for array in stored.values())]
    digest = hashlib.sha256()
    with atomic_write(path) as file:
        for part in parts:
            digest.update(part)
            file.write(part)
        file.write(digest.digest())


def is_model_file(path: StrPath) -> bool:
    """Whether `path` starts as a model file does. It never reads from a pipe, which could not be read again."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_checked(path: StrPath) -> tuple[int, bytes, memoryview]:
    """The version, the JSON and the arrays' bytes, from a file that is whole."""
    try:
        with Path(path).open("rb") as file:
            first_line = file.readline(32)
            if not (found := _FIRST_LINE.fullmatch(first_line)) or not int(found[1]):
                raise InputError(f"{path} is not a nearwood model; make one with `nearwood fit` or `nearwood.save`")
            if int(found[1]) > VERSION:
                raise InputError(
                    f"{path} is a model of format {int(found[1])}, which is newer than this nearwood reads "
                    f"({VERSION}); upgrade nearwood"
                )
            text, rest = file.readline(), memoryview(file.read())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    digest = hashlib.sha256(first_line + text)
    digest.update(rest[:-_DIGEST_BYTES])
    if digest.digest() != rest[-_DIGEST_BYTES:]:
        raise InputError(f"{path} is damaged or cut short: its checksum does not match; copy or fit it again")
    return int(found[1]), text, rest[:-_DIGEST_BYTES]


def unpacked_arrays(listing: list[Any], data: memoryview) -> dict[str, np.ndarray]:
    """Read-only views of `data`, which the listed arrays must fill exactly."""
    arrays, start = {}, 0
    for entry in listing:
        name, dtype, shape = field(entry, "name", str), field(entry, "dtype", str), field(entry, "shape", list)
        is_shape = len(shape) <= 4 and all(type(length) is int and 0 <= length <= len(data) for length in shape)
        if name in arrays or dtype not in _ARRAY_TYPES or not is_shape:
            raise InputError(f"its array {name!r} is repeated or has an impossible type or shape")
        end = start + math.prod(shape) * np.dtype(dtype).itemsize
        if end > len(data):
            raise InputError(f"its array {name!r} is larger than the file")
        array = np.frombuffer(data[start:end], dtype).reshape(shape)
        if array.dtype == bool and array.view(np.uint8).max(initial=0) > 1:
            raise InputError(f"its array {name!r} holds more than true and false")
        arrays[name], start = array.astype(array.dtype.newbyteorder("="), copy=False), end
    if start != len(data):
        raise InputError("it holds bytes that belong to no array")
    return arrays


def field(record: Any, name: str, *types: type) -> Any:
    """A member of a JSON object, if it has one of these types."""
    if not isinstance(record, dict) or name not in record or type(record[name]) not in types:
        raise InputError(f"its field {name!r} is missing or has the wrong type")
    return record[name]
