"""Telling a row of totals from an example that happens to say "Total"."""

import re

import numpy as np

from nearwood.io.header import quantity_columns
from nearwood.io.sheet import Sheet
from nearwood.table.categories import may_be_gap
from nearwood.table.notation import looks_like_number
from nearwood.table.profiles import evidence_of

_TOTAL = re.compile(
    r"(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|合计|合計|итого)( \(.*\))?:?"
)
_STATISTIC = re.compile(r"(all|overall|average|avg|mean|median|count|min|max|std|mittelwert|moyenne):?")
_LAST_ROWS = 6
_COMPARED_COLUMNS = 6


def total_rows(cells: Sheet, is_last: bool, need_a_word: bool) -> np.ndarray:
    """Subtotals anywhere, and the summary rows that end the table."""
    tail = [[(cell or "").strip() for cell in row] for row in cells.frame.tail(30)[:, :40].rows()]
    quantities = quantity_columns(tail[:-1])
    amounts = [at for at in quantities if any(looks_like_number(row[at]) for row in tail[:-1])]
    if not amounts:
        return np.empty(0, np.intp)
    words = [at for at in range(len(tail[0])) if at not in quantities and any(row[at] for row in tail[:-1])]
    is_total = np.zeros(len(cells), bool)
    is_total[_subtotals(cells, amounts, words[0] if words else 0)] = True
    for back in range(1, min(_LAST_ROWS, len(cells) - 2) + 1 if is_last else 0):
        row = len(cells) - back
        if need_a_word and not any(map(_is_heading, tail[-back])):
            break
        if not (is_total[row] or _is_summary(cells, row, tail[-back], amounts, words, is_total)):
            break
        is_total[row] = True
    return np.flatnonzero(is_total)


def _amounts(cells: Sheet, columns: list[int]) -> np.ndarray:
    """Rows by columns. A column is read in the notation that more of its cells show."""
    source, names = cells.source, [cells.names[at] for at in columns[:_COMPARED_COLUMNS]]
    shown = {name: evidence_of(source, name, "number", ()).shown for name in names}
    values = np.column_stack([source.cells(name).quantities("number", shown[name], ()) for name in names])
    return np.where(np.abs(values) < 1e300, values, np.nan)


def _agree(stated: np.ndarray, computed: np.ndarray, tolerance: float = 1e-3) -> np.ndarray:
    return np.isclose(stated, computed, rtol=tolerance, atol=0) & (computed != 0)


def _subtotals(cells: Sheet, amounts: list[int], label: int) -> np.ndarray:
    """Rows that say "total" and hold the sums of the rows since the last such row."""
    rows = np.flatnonzero(cells.frame.to_series(label).str.contains("(?i-u)total").fill_null(False))
    if not len(rows):
        return rows
    values = _amounts(cells, amounts)
    running = np.vstack([np.zeros(values.shape[1]), np.nancumsum(values, axis=0)])
    sums = running[rows] - running[np.append(0, rows[:-1] + 1)]
    agreeing = 2 * _agree(values[rows], sums).sum(axis=1) > (~np.isnan(values[rows])).sum(axis=1)
    # Where "Total" is a category, chance makes a few of its rows agree, but not most.
    return rows[agreeing] if 2 * agreeing.sum() > len(rows) > 1 else rows[:0]


def _is_summary(
    cells: Sheet, row: int, text: list[str], amounts: list[int], words: list[int], is_total: np.ndarray
) -> bool:
    label = next((at for at, cell in enumerate(text) if _is_heading(cell)), None)
    others_blank = all(may_be_gap(text[at]) for at in words if at != label)
    stated = [at for at in amounts if looks_like_number(text[at])]
    if not stated or (label is None and not others_blank):
        return False
    if label is not None and (cells.frame.to_series(label).head(row).str.strip_chars() == text[label]).any():
        return False
    says_total = label is not None and bool(_TOTAL.fullmatch(text[label].lower()))
    others = ((cells.frame.to_series(at).head(row), text[at]) for at in words if at != label and text[at])
    if not says_total and label not in amounts and any((above == own).any() for above, own in others):
        return False  # Max beside a category of the rows above is one more example
    if label in amounts or (says_total and others_blank and any(at != label for at in words)):
        return True
    if label is None and (row < 3 or not (words or len(stated) > 1)):
        return False
    values = _amounts(cells, stated)
    is_example = ~is_total[:row]
    if label is not None:  # rows of other statistics may lie just above
        is_example[-_LAST_ROWS:] &= [not _is_heading(cell or "") for cell in cells.frame[:row, label].tail(_LAST_ROWS)]
    own, above = values[row], values[:row][is_example]
    sums, counts = np.nansum(above, axis=0), (~np.isnan(above)).sum(axis=0)
    if label is None:
        return bool((_agree(own, sums, 1e-9) & (np.count_nonzero(np.nan_to_num(above), axis=0) > 2)).all())
    if says_total:
        return bool(_agree(own, sums).any() or (own > 2 * np.nan_to_num(above).max(axis=0, initial=0)).all())
    is_set_apart = others_blank and any(at != label for at in words) and len(above) >= 20
    return is_set_apart or bool((_agree(own, sums) | _agree(own, sums / np.maximum(counts, 1))).all())


def _is_heading(text: str) -> bool:
    return bool(_TOTAL.fullmatch(text.strip().lower()) or _STATISTIC.fullmatch(text.strip().lower()))
