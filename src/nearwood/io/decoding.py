"""A file's bytes as chunks of UTF-8 with Unix line ends."""

import codecs
import gzip
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

from nearwood.io.limits import require_document_size, require_expansion
from nearwood.runtime.errors import InputError

CHUNK_BYTES = 4 << 20

# A few accents cannot tell one legacy code page from another, so only the commonest is a candidate.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def byte_chunks(file: BinaryIO) -> Iterator[bytes]:
    """The file's contents, unpacked if it is gzipped. There is at least one chunk."""
    first = file.read(CHUNK_BYTES)
    if not first.startswith(b"\x1f\x8b"):
        yield first
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")
        return
    packed: Any = _Resumed(first, file)
    try:
        with gzip.GzipFile(fileobj=packed) as unpacked:
            yield unpacked.read(CHUNK_BYTES)
            while chunk := unpacked.read(CHUNK_BYTES):
                require_expansion(packed.position, unpacked.tell())
                yield chunk
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip file is damaged or cut short ({error})") from None


class _Resumed:
    """A pipe from its start again, after its first bytes have been looked at."""

    def __init__(self, first: bytes, file: BinaryIO) -> None:
        self.first, self.file, self.position = first, file, 0

    def read(self, size: int) -> bytes:
        data = self.first[self.position : self.position + size]
        data += self.file.read(size - len(data))
        self.position += len(data)
        return data


def text_chunks(chunks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    held = b""
    for chunk in _as_utf8(chunks, encoding):
        chunk, held = held + chunk, b""
        if b"\r" in chunk:
            body = chunk.rstrip(b"\r")  # its line feed may open the next chunk
            held = chunk[len(body) :][:2]
            chunk = body.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield chunk
    if held:
        yield b"\n"


def _as_utf8(chunks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    chunks = iter(chunks)
    for chunk in chunks:
        if encoding is None and chunk.isascii() and b"\0" not in chunk:
            yield chunk
            continue
        chunk += next(chunks, b"")  # so that a character cut in two is not all there is to go by
        encoding = encoding or _detected(chunk)
        decoder = codecs.getincrementaldecoder(encoding)()
        try:
            for piece in chain([chunk], chunks):
                yield decoder.decode(piece).replace("\ufeff", "").encode()
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError:
            raise InputError(f"it is not {encoding} text throughout; give its encoding with --encoding") from None


def _detected(sample: bytes) -> str:
    import chardet

    encoding = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("it is not CSV, Parquet, xlsx, ARFF or JSON; if it is text, give --encoding")
    return encoding


def whole(chunks: Iterable[bytes]) -> bytes:
    held, size = [], 0
    for chunk in chunks:
        size += len(chunk)
        require_document_size(size)
        held.append(chunk)
    return b"".join(held)
