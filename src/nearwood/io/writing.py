"""Writing results, a batch of columns at a time, to standard output, CSV, TSV, Parquet or xlsx."""

import gzip
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from nearwood.runtime.atomic import StrPath, atomic_write
from nearwood.runtime.errors import InputError

# Each column is a NumPy array, a Polars series or a `Target`.
Batch = Mapping[str, Any]

_FORMATS = {".tsv": "tsv", ".tab": "tsv", ".parquet": "parquet", ".pq": "parquet", ".xlsx": "xlsx"}
# Suffixes of formats that nearwood cannot write. CSV under such a name would mislead.
_UNWRITTEN = re.compile(r"\.(xls[bm]?|ods|(nd)?json|jsonl|arff|arrow|feather|html?|xml|pdf|zip|bz2|xz|zst|db|sqlite3?)")
_STANDARD_OUTPUT = ("-", "/dev/stdout")


def output_format(path: StrPath | None) -> str:
    """The format is "csv", unless the name says "tsv", "parquet" or "xlsx"."""
    name = str(path or "").lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    form = _FORMATS.get(suffix, "csv")
    if _UNWRITTEN.fullmatch(suffix) or (name.endswith(".gz") and form not in ("csv", "tsv")):
        raise InputError(f"cannot write {path} in that format; end its name in .csv, .tsv, .csv.gz, .parquet or .xlsx")
    return form


def write_batches(batches: Iterable[Batch], path: StrPath | None = None, separator: str = ",") -> None:
    """Write one or more batches with the same columns. A file appears only once it is whole."""
    from nearwood.io import write_frames

    form, frames = output_format(path), map(write_frames.as_frame, batches)
    if path is None or str(path) in _STANDARD_OUTPUT:
        sys.stdout.flush()
        write_frames.write_text(frames, sys.stdout.buffer, separator, escape=False)
        return
    with atomic_write(path) as file:
        if form == "xlsx":
            from nearwood.io.write_xlsx import write_xlsx

            write_xlsx({None: frames}, file, path)
        elif form == "parquet":
            write_frames.write_parquet(frames, file)
        else:
            zipped = str(path).lower().endswith(".gz")
            with gzip.GzipFile("", "wb", 6, file, mtime=0) if zipped else nullcontext(file) as stream:
                write_frames.write_text(frames, stream, "\t" if form == "tsv" else separator, escape=True)


def write_workbook(sheets: Mapping[str, Mapping[str, list[Any]]], path: StrPath) -> None:
    import numpy as np

    from nearwood.io.write_frames import as_frame
    from nearwood.io.write_xlsx import write_xlsx

    frames: dict[str | None, Any] = {
        title: [as_frame({name: np.array(own, object) for name, own in sheet.items()})]
        for title, sheet in sheets.items()
    }
    with atomic_write(path) as file:
        write_xlsx(frames, file, path)
