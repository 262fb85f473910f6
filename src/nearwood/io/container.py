"""The bytes of a model file: a line with the version, a line of JSON, raw arrays, and a checksum of all those.

Nothing is compressed, so no file can ask for more memory than a small multiple of its size.
"""

import hashlib
import json
import math
import mmap
import os
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import xxhash

from nearwood.runtime.atomic import StrPath, atomic_write
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import spans

VERSION = 3
_MAGIC = b"nearwood model "
_FIRST_LINE = re.compile(_MAGIC + rb"(\d{1,9})\r?\n")
_ARRAY_TYPES = ("|b1", "|u1", "<i4", "<i8", "<f4", "<f8")
_ALIGNMENT = 8


def _checksum(version: int) -> Any:
    """SHA-256 takes longer than searching a large model does."""
    return hashlib.sha256() if version < 3 else xxhash.xxh3_128()


def write_container(path: StrPath, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """The JSON is padded with spaces and the widest types go first, so that every array can be used where it lies."""
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))
    stored = {name: np.asarray(arrays[name], arrays[name].dtype.newbyteorder("<")) for name in names}
    listing = [{"name": name, "dtype": array.dtype.str, "shape": array.shape} for name, array in stored.items()]
    if strange := [entry for entry in listing if entry["dtype"] not in _ARRAY_TYPES]:
        raise TypeError(f"a model file cannot hold {strange[0]}")
    text = json.dumps(header | {"arrays": listing}, sort_keys=True, default=lambda number: number.item())
    lines = _MAGIC + f"{VERSION}\n{text}".encode()
    # Row after row, and a few at a time, since a table in memory may lie column after column.
    parts: Iterable[Any] = (
        array[span].ravel() for array in map(np.atleast_1d, stored.values()) for span in spans(len(array), 1 << 13)
    )
    checksum = _checksum(VERSION)
    with atomic_write(path) as file:
        for part in chain([lines + b" " * (-(len(lines) + 1) % _ALIGNMENT) + b"\n"], parts):
            checksum.update(part)
            file.write(part)
        file.write(checksum.digest())


def is_model_file(path: StrPath) -> bool:
    """Whether `path` starts as a model file does. It never reads from a pipe, which could not be read again."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_container(path: StrPath, mapped: bool) -> tuple[int, bytes, np.ndarray]:
    """The version, the JSON and the arrays' bytes, from a file that is whole."""
    try:
        with Path(path).open("rb") as file:
            first_line = file.readline(32)
            if not (found := _FIRST_LINE.fullmatch(first_line)) or not (version := int(found[1])):
                raise InputError(f"{path} is not a nearwood model; make one with `nearwood fit` or `nearwood.save`")
            if version > VERSION:
                raise InputError(
                    f"{path} is a model of format {version}, which is newer than this nearwood reads "
                    f"({VERSION}); upgrade nearwood"
                )
            text, rest = file.readline(), _remaining_bytes(file, mapped)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    checksum = _checksum(version)
    data = rest[: -checksum.digest_size]
    for part in (first_line, text, data):
        checksum.update(part)
    if checksum.digest() != rest[len(data) :].tobytes():
        raise InputError(f"{path} is damaged or cut short: its checksum does not match; copy or fit it again")
    return version, text, data


def _remaining_bytes(file: BinaryIO, mapped: bool) -> np.ndarray:
    """They are writable, as kernels want them, but no write would reach the file."""
    if not file.seekable():
        return np.frombuffer(bytearray(file.read()), np.uint8)
    if mapped:
        return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)[file.tell() :]
    return np.fromfile(file, np.uint8)


def require_unchanged(path: StrPath, before: os.stat_result) -> None:
    """Refuse what was computed from a mapped file that another program wrote into. Replacing it does no harm."""
    after = Path(path).stat() if Path(path).is_file() else before
    if os.path.samestat(before, after) and before.st_mtime_ns != after.st_mtime_ns:
        raise InputError(f"{path} was written to while it was in use; run the command again")


def unpacked_arrays(listing: list[Any], data: np.ndarray) -> dict[str, np.ndarray]:
    """Views of the bytes, which the listed arrays must fill exactly."""
    arrays, start = {}, 0
    for entry in listing:
        name, dtype, shape = field(entry, "name", str), field(entry, "dtype", str), field(entry, "shape", list)
        is_shape = len(shape) <= 4 and all(type(length) is int and 0 <= length <= len(data) for length in shape)
        if name in arrays or dtype not in _ARRAY_TYPES or not is_shape:
            raise InputError(f"its array {name!r} is repeated or has an impossible type or shape")
        end = start + math.prod(shape) * np.dtype(dtype).itemsize
        if end > len(data):
            raise InputError(f"its array {name!r} is larger than the file")
        array = data[start:end].view(dtype).reshape(shape)
        if array.dtype == bool and data[start:end].max(initial=0) > 1:
            raise InputError(f"its array {name!r} holds more than true and false")
        arrays[name], start = array.astype(array.dtype.newbyteorder("="), copy=not array.flags.aligned), end
    if start != len(data):
        raise InputError("it holds bytes that belong to no array")
    return arrays


def field(record: Any, name: str, *types: type) -> Any:
    """A member of a JSON object, if it has one of these types."""
    if not isinstance(record, dict) or name not in record or type(record[name]) not in types:
        raise InputError(f"its field {name!r} is missing or has the wrong type")
    return record[name]
