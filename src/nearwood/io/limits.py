"""The largest input that is read. docs/files.md states the same figures."""

from nearwood.runtime.errors import InputError

MOST_COLUMNS = 50_000
MOST_CELLS = 1_000_000_000  # held at once; a stream has no limit
MOST_SPARSE_CELLS = 100_000_000  # in a sheet, JSON or sparse ARFF, where a tiny file can span a vast table
LONGEST_ROW = 16 << 20
LARGEST_DOCUMENT = 2 << 30  # JSON, ARFF or an unpacked workbook, which cannot be read in pieces
DEEPEST_NESTING = 32
GREATEST_EXPANSION = 500
FREELY_UNPACKED = 32 << 20

TOO_DEEP = f"its values are nested more than {DEEPEST_NESTING} deep, which is the limit"


def require_size(rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}")
    if rows * columns > most_cells:
        raise InputError(f"{rows:,} rows by {columns:,} columns is past the limit of {most_cells:,} cells")


def require_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(FREELY_UNPACKED, GREATEST_EXPANSION * packed):
        raise InputError(f"it unpacks to over {GREATEST_EXPANSION} times its size, which is the limit; unpack it first")


def require_document_size(size: int) -> None:
    if size > LARGEST_DOCUMENT:
        raise InputError(f"it is past the limit of {LARGEST_DOCUMENT >> 30} GiB for its format; use CSV or Parquet")


def require_row_length(length: int, line: int, hint: str = "") -> None:
    if length > LONGEST_ROW:
        raise InputError(f"line {line} starts a row longer than the limit of {LONGEST_ROW >> 20} MiB{hint}")
