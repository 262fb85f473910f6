"""A file's bytes as chunks of UTF-8."""

import codecs
import gzip
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

import numpy as np

from nearwood.io.limits import require_document_size, require_expansion
from nearwood.runtime.errors import InputError
from nearwood.runtime.threads import spans

CHUNK_BYTES = 8 << 20
CHUNKS_AT_ONCE = 2  # when reading a whole table, not a stream; Polars is faster on larger blocks
_BYTE_ORDER_MARK = "\ufeff"


def byte_chunks(file: BinaryIO, in_batches: bool) -> Iterator[bytes]:
    """The file's contents, unpacked if it is gzipped. There is at least one chunk."""
    size = CHUNK_BYTES * (1 if in_batches else CHUNKS_AT_ONCE)
    first = _read_to_line_end(file, size)
    if not first.startswith(b"\x1f\x8b"):
        yield first
        yield from iter(partial(_read_to_line_end, file, size), b"")
        return
    packed: Any = _ReplayedStream(first, file)
    try:
        with gzip.GzipFile(fileobj=packed) as unpacked:
            yield unpacked.read(CHUNK_BYTES)
            while chunk := unpacked.read(CHUNK_BYTES):
                require_expansion(packed.position, unpacked.tell())
                yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error})") from None


def _read_to_line_end(file: BinaryIO, size: int) -> bytes:
    """About `size` bytes. In a seekable file the chunk extends to a line end, which saves the parser a copy."""
    if not file.seekable():
        return file.read(size)
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(size >> 4))
    file.seek(start)
    return file.read(size)


class _ReplayedStream:
    """A stream that replays the bytes already read from `file`, since a pipe cannot seek back."""

    def __init__(self, first: bytes, file: BinaryIO) -> None:
        self.first, self.file, self.position = first, file, 0

    def read(self, size: int) -> bytes:
        data = self.first[self.position : self.position + size]
        data += self.file.read(size - len(data))
        self.position += len(data)
        return data


def text_chunks(chunks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """Re-encode as UTF-8, strictly. Legacy code pages cannot be told apart reliably, so none is guessed."""
    first = next(chunks)
    encoding = codecs.lookup(encoding or json.detect_encoding(first)).name
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    for chunk in chain([first], chunks, [b""]):
        if not (encoding == "utf-8" and chunk.isascii() and not decoder.getstate()[0]):
            try:
                chunk = decoder.decode(chunk, final=not chunk).replace(_BYTE_ORDER_MARK, "").encode()
            except UnicodeError as error:
                before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
                line += (before if isinstance(before, str) else before.decode(encoding, "replace")).count("\n")
                raise InputError(
                    f"line {line} is not {encoding} text; give the file's encoding with --encoding "
                    "(Excel in Western languages writes cp1252)"
                ) from None
        line += count_of(b"\n", chunk)
        yield chunk


def with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Lines that end in a bare carriage return get a line feed instead. Windows' line ends may stay."""
    first = next(chunks, b"")
    if not re.search(rb"\r[^\n]", first[: 1 << 16]):
        return chain([first], chunks)

    def changed() -> Iterator[bytes]:
        held = b""
        for chunk in chain([first], chunks):
            body = (held + chunk).rstrip(b"\r")  # its line feed may open the next chunk
            held = (held + chunk)[len(body) :][:2]
            yield re.sub(rb"\r{1,2}\n|\r", b"\n", body)

    return changed()


def count_of(letter: bytes, text: bytes) -> int:
    """Count one byte's occurrences, several times as fast as `bytes.count`."""
    letters = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(letters[span] == letter[0])) for span in spans(len(letters), 1 << 19))


def read_all(chunks: Iterable[bytes]) -> bytes:
    """Join the chunks, up to the size limit for a document."""
    held, size = [], 0
    for chunk in chunks:
        size += len(chunk)
        require_document_size(size)
        held.append(chunk)
    return b"".join(held)
