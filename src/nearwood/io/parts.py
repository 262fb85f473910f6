"""A folder or a glob of Parquet or CSV files, and the order of its parts."""

import glob
import os
import re
from pathlib import Path

from nearwood.runtime.atomic import StrPath
from nearwood.runtime.errors import InputError

PART_SUFFIXES = (".parquet", ".parq", ".pq", ".csv", ".tsv", ".csv.gz", ".tsv.gz")


def is_folder_or_glob(source: StrPath) -> bool:
    """Whether `source` is a folder or a pattern. An existing file is never taken for a pattern."""
    return Path(source).is_dir() or (not Path(source).exists() and any(mark in str(source) for mark in "*?["))


def part_paths(source: StrPath) -> list[Path]:
    """The files that `source` names, in natural order: part-2 comes before part-10. A plain file is one part."""
    if not is_folder_or_glob(source):
        return [Path(source)]
    if Path(source).is_dir():
        paths = _parts_under(Path(source))
    else:
        matches = map(Path, glob.glob(os.path.expanduser(source), recursive=True))  # noqa: PTH111, PTH207
        wanted = [path for path in matches if not _is_bookkeeping(path.name)]
        paths = [part for path in wanted for part in (_parts_under(path) if path.is_dir() else [path])]
    # Spark writes a CSV part without rows as an empty file. An empty Parquet file is a broken one.
    paths = [path for path in paths if path.suffix.lower() not in (".csv", ".tsv") or path.stat().st_size]
    if not paths:
        raise InputError(f"{source}: found no Parquet or CSV files there")
    return sorted(set(paths), key=_natural_order)


def _parts_under(folder: Path) -> list[Path]:
    paths: list[Path] = []
    for path in folder.iterdir():
        if _is_bookkeeping(path.name):
            continue
        if path.is_dir():
            paths += _parts_under(path)
        elif path.name.lower().endswith(PART_SUFFIXES):
            paths.append(path)
    return paths


def _is_bookkeeping(name: str) -> bool:
    """Spark, Dask and Hive keep _SUCCESS, _metadata, _temporary and .crc files beside the parts."""
    return name.startswith(("_", "."))


def _natural_order(path: Path) -> tuple[list[list[str | int]], str]:
    pieces = [re.split(r"([0-9]+)", name.casefold()) for name in path.parts]
    return [[int(run) if at % 2 else run for at, run in enumerate(name)] for name in pieces], str(path)
