"""Finding the row that names the columns, below any titles, or finding that there is none."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from nearwood.io.column_names import distinct_names
from nearwood.runtime.errors import InputError
from nearwood.table.categories import may_be_gap
from nearwood.table.notation import looks_like_date, looks_like_number
from nearwood.table.options import ReadOptions
from nearwood.table.source import HEADERLESS, UNNAMED, name_key

SAMPLED_ROWS = 100
_SAMPLED_COLUMNS = 40
_MOST_ROWS_OF_DETAILS = 12

Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    first_row: int  # of the data
    is_written: bool = True
    remarks: tuple[str, ...] = ()

    @property
    def named_width(self) -> int:
        return max((at for at, name in enumerate(self.names, 1) if not name.startswith(UNNAMED)), default=0)


def is_quantity(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal() or looks_like_number(text) or looks_like_date(text)


def quantity_columns(rows: Sequence[Row]) -> list[int]:
    """The columns in which most of these rows' values are numbers or dates."""
    balance = Counter[int]()
    for row in rows:
        for at, cell in enumerate(row[:_SAMPLED_COLUMNS]):
            if cell:
                balance[at] += 1 if is_quantity(cell) else 0 if may_be_gap(cell) else -1
    return sorted(at for at, lead in balance.items() if lead > 0)


def find_header(
    rows: Sequence[Row],
    places: list[int],
    unit: str,
    options: ReadOptions,
    expected: Sequence[str],
    is_quoted: bool = False,
) -> Header:
    """Find the header among a file's first `rows`. `places` are their line or row numbers, counted in `unit`s."""
    rows, told = [list(map(str.strip, row)) or [""] for row in rows], options.header
    expected = [*expected, *(old for old, _ in options.rename)]
    filled = [at for at, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError(f"it is empty, or its first {SAMPLED_ROWS} {unit}s are")
    if told:
        if told not in places or not any(rows[places.index(told)]):
            raise InputError(f"--header is {told}, but there are no names on {unit} {told}")
        at = places.index(told)
        return Header(distinct_names(_widened(rows[at], rows[at + 1 :], is_quoted), options), at + 1)

    body = [rows[at] for at in filled[len(filled) // 2 :]]
    quantities = quantity_columns(body[:20])
    at = _first_full_row(rows, filled, body)
    named = _row_with_names(rows, at, expected, quantities)
    at = _below_details(rows, at, quantities) if named is None else named
    above = sum(1 for earlier in filled if earlier < at)
    remarks = (f"skipped {above} {unit}{'s' * (above > 1)} above the table",) if above else ()
    if told == 0 or (named is None and _is_data(rows[at], rows[at + 1 :], quantities)):
        names = [f"{HEADERLESS}{number}" for number in range(1, _data_width(rows[at:]) + 1)]
        remark = f"found no header, so the columns are {names[0]} to {names[-1]}"
        return Header(distinct_names(names, options), at, False, (*remarks, remark))
    header: Row = [rows[at][0].removeprefix("# "), *rows[at][1:]] if rows[at][0] != "# " else rows[at]
    if at + 1 < len(rows) and _continues_header(rows[at + 1], header, quantities):
        header, at = _merged_header(header, rows[at + 1]), at + 1
    elif at and _filled_count(rows[at - 1]) > 1 and len(rows[at - 1]) == len(header):
        header = _merged_header(rows[at - 1], header)
    return Header(distinct_names(_widened(header, rows[at + 1 :], is_quoted), options), at + 1, True, remarks)


def _continues_header(row: Row, header: Row, quantities: list[int]) -> bool:
    """Whether the row has words, and no numbers, where the header leaves columns of numbers without names."""
    unnamed = [at for at in quantities if 0 < at < len(header) and not header[at]]
    are_words = all(at < len(row) and not may_be_gap(row[at]) for at in unnamed)
    return bool(unnamed) and len(row) == len(header) and are_words and not any(map(is_quantity, row))


def _merged_header(upper: Row, lower: Row) -> Row:
    """Merge a two-row header, such as questions above choices. The lower name wins unless it is empty or generic."""
    uses, spans_more = Counter(lower), [not name for name in upper[1:]] + [False]
    is_generic = [uses[name] > 1 or name.lower().endswith("response") for name in lower]
    return [
        above if above and (not own or (generic and not spans)) else own
        for above, own, generic, spans in zip(upper, lower, is_generic, spans_more, strict=True)
    ]


def _widened(header: Row, below: Sequence[Row], is_quoted: bool) -> Row:
    """Prepend an empty name if the header is one field short and the first column holds row names, as R writes."""
    below = [row for row in below if len(row) > 1]
    if {len(row) for row in below} != {len(header) + 1} or not any(row[-1] for row in below):
        return header
    counts_rows = all(row[0].isdecimal() for row in below) and all(
        int(b[0]) == int(a[0]) + 1 for a, b in pairwise(below)
    )
    # Two columns of digits could be one number with a decimal comma.
    are_numbers = len(header) > 2 or any("." in cell for cell in below[0][1:])
    leads_numbers = are_numbers and quantity_columns(below) == list(range(1, min(len(header) + 1, _SAMPLED_COLUMNS)))
    return ["", *header] if is_quoted or leads_numbers or (counts_rows and len(below) > 2) else header


def _filled_count(row: Row) -> int:
    return sum(map(bool, row))


def _data_width(rows: Sequence[Row]) -> int:
    """The first row's width, less the separators that trail every row."""
    used = max(at for row in rows for at, cell in enumerate(row, 1) if cell)
    return min(used, len(rows[0]))


def _first_full_row(rows: Sequence[Row], filled: list[int], body: Sequence[Row]) -> int:
    """The first row that is not a comment or a title. A title fills at most half of the table's width."""
    counts = sorted(map(_filled_count, body))
    usual = counts[len(counts) * 3 // 4]
    width = Counter(map(len, body)).most_common(1)[0][0]
    for at in filled:
        row = rows[at]
        is_comment = row[0].startswith(("#", "```", "sep=")) and (len(row) != width or _filled_count(row) < usual)
        if not is_comment and (2 * _filled_count(row) > usual or (len(row) == 2 and not row[0])):
            return at
    return filled[0]


def _row_with_names(rows: Sequence[Row], start: int, expected: Sequence[str], quantities: list[int]) -> int | None:
    """The first row that holds most of the expected names, and is as full as the rows around it."""
    keys = set(map(name_key, expected[:_SAMPLED_COLUMNS]))
    for at in range(start, min(start + _MOST_ROWS_OF_DETAILS, len(rows)) if keys else 0):
        is_full = all(_filled_count(rows[at]) >= _filled_count(other) - 1 for other in rows[start : at + 2])
        if is_full and 2 * len(keys.intersection(map(name_key, rows[at]))) > len(keys):
            is_named_by_words = at == start and not all(map(is_quantity, expected))
            return at if is_named_by_words or not _is_data(rows[at], rows[at + 1 :], quantities) else None
    return None


def _below_details(rows: Sequence[Row], start: int, quantities: list[int]) -> int:
    """Go past group names, and details such as `Exported, 2024-01-31`, to a fuller row of nothing but words."""
    best = start
    for at in range(start + 1, min(start + _MOST_ROWS_OF_DETAILS, len(rows) - 1)):
        row = rows[at]
        is_words = any(row) and not any(
            is_quantity(cell) or may_be_gap(cell) for cell in row[:_SAMPLED_COLUMNS] if cell
        )
        if not is_words or row == rows[start] or len(set(filter(None, row))) < _filled_count(row):
            continue
        lead = _filled_count(row) - max(map(_filled_count, rows[start:at]))
        is_set_apart = not any(rows[at - 1]) and not any(_fits(other, quantities) for other in rows[start + 1 : at])
        if lead > (0 if quantities else 1) or (quantities and lead == 0 and is_set_apart):
            best = at
    return best


def _fits(row: Row, quantities: list[int]) -> bool:
    """Whether the row has numbers, or gaps, wherever the rows below have numbers."""
    cells = [row[at] for at in quantities if at < len(row)]
    return any(map(is_quantity, cells)) and all(is_quantity(cell) or may_be_gap(cell) for cell in cells)


def _is_data(row: Row, below: Sequence[Row], quantities: list[int]) -> bool:
    """Whether a candidate header is really the first example."""
    below = [other for other in below if other != row]
    words = [at for at, cell in enumerate(row) if cell and not is_quantity(cell)]
    recurring = sum(any(at < len(other) and other[at] == row[at] for other in below) for at in words)
    if not quantities:
        return len(words) > 1 and 2 * recurring > len(words)
    if not _fits(row, quantities):
        return False
    # Years, wavelengths and pandas' 0, 1, 2 are names.
    names = [cell for cell in row if cell.replace(".", "", 1).isdecimal()]
    rising = all(float(a) < float(b) for a, b in pairwise(names)) and len(names) >= len(quantities) - (not row[0])
    if len(names) > 1 and names == [str(number) for number in range(len(names))]:
        return bool(recurring)
    is_years = all(len(name) == 4 and name[:2] in ("19", "20") for name in names)
    return not (words and not recurring and rising and (is_years or len(names) > 4))
