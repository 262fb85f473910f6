"""Telling a row of totals from an example that happens to say "Total"."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nearwood.io.extra_rows import holds_trained_category
from nearwood.io.header import quantity_columns
from nearwood.io.sheet import skipped, stripped_texts
from nearwood.table.categories import may_be_gap
from nearwood.table.notation import looks_like_number
from nearwood.table.profiles import evidence_of
from nearwood.table.schema import Schema
from nearwood.table.source import Source

_TOTAL = re.compile(
    r"(grand |sub-? ?)?(totals?|totale|totaal|sum|summe|gesamt|gesamtergebnis|合计|合計|итого)( \(.*\))?:?"
)
_STATISTIC = re.compile(r"(all|overall|average|avg|mean|median|count|min|max|std|mittelwert|moyenne):?")
_LAST_ROWS = 6
_COMPARED_COLUMNS = 6


def without_totals(source: Source, schema: Schema | None, is_last: bool) -> Source:
    """Drop rows of totals.

    In a file to predict for, which has a `schema`, such a row must have a word such as Total and no trained category.
    """
    if len(source) <= 2 or len(source.names) < 2:
        return source
    is_total = _total_rows(source, is_last, schema is not None)
    if not is_total.any():
        return source
    is_total[is_total] = ~holds_trained_category(replace(source.kept(is_total), file="."), schema)
    remarks = (skipped("totals", source.unit, np.asarray(source.places)[is_total]),) if is_total.any() else ()
    return replace(source.kept(~is_total), remarks=source.remarks + remarks)


def _total_rows(source: Source, is_last: bool, need_a_word: bool) -> np.ndarray:
    """Subtotals anywhere, and the summary rows that end the table."""
    assert source.written is not None
    columns = (source.written(at).tail(30).to_list() for at in range(min(len(source.names), 40)))
    tail = stripped_texts(zip(*columns, strict=True))
    quantities, is_total = quantity_columns(tail[:-1]), np.zeros(len(source), bool)
    amounts = [at for at in quantities if any(looks_like_number(row[at]) for row in tail[:-1])]
    if not amounts:
        return is_total
    words = [at for at in range(len(tail[0])) if at not in quantities and any(row[at] for row in tail[:-1])]
    is_total[_subtotals(source, amounts, words[0] if words else 0)] = True
    for back in range(1, min(_LAST_ROWS, len(source) - 2) + 1 if is_last else 0):
        row, text = len(source) - back, tail[-back]
        if is_total[row]:
            continue
        is_candidate = not need_a_word or any(map(_is_summary_label, text))
        if not (is_candidate and _is_summary(source, row, text, amounts, words, is_total)):
            break
        is_total[row] = True
    return is_total


def _amounts(source: Source, columns: list[int]) -> np.ndarray:
    """These columns as a matrix of numbers, each read in the notation that its cells show."""
    shown = {
        name: evidence_of(source, name, "number", ()).shown
        for name in (source.names[at] for at in columns[:_COMPARED_COLUMNS])
    }
    values = np.column_stack([source.cells(name).quantities("number", mark, ()) for name, mark in shown.items()])
    return np.where(np.abs(values) < 1e300, values, np.nan)


def _last_and_sum(source: Source, column: int, row: int, is_total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row's value in one column, and the sum above it: a cheap test that rules out most rows as totals."""
    values = _amounts(source, [column])[:, 0]
    return values[row], np.nansum(values[:row], where=~is_total[:row])


def _rows_matching(source: Source, column: int, test: Callable[[str], bool]) -> np.ndarray:
    """Marks the rows whose text in this column passes the test."""
    cells = source.cells(source.names[column])
    passes = [] if cells.has_quantities else [test(str(value).strip()) for value in cells.factorized[0]]
    return np.append(passes, False)[cells.array] if any(passes) else np.zeros(len(source), bool)


def _agree(stated: np.ndarray, computed: np.ndarray, tolerance: float = 1e-3) -> np.ndarray:
    return np.isclose(stated, computed, rtol=tolerance, atol=0) & (computed != 0)


def _subtotals(source: Source, amounts: list[int], label: int) -> np.ndarray:
    """Rows that say "total" and hold the sums of the rows since the last such row."""
    rows = np.flatnonzero(_rows_matching(source, label, lambda text: "total" in text.lower()))
    if not len(rows):
        return rows
    values = _amounts(source, amounts)
    running = np.vstack([np.zeros(values.shape[1]), np.nancumsum(values, axis=0)])
    sums = running[rows] - running[np.append(0, rows[:-1] + 1)]
    agreeing = 2 * _agree(values[rows], sums).sum(axis=1) > (~np.isnan(values[rows])).sum(axis=1)
    # Where "Total" is a category, chance makes a few of its rows agree, but not most.
    return rows[agreeing] if 2 * agreeing.sum() > len(rows) > 1 else rows[:0]


def _is_summary(
    source: Source, row: int, text: list[str], amounts: list[int], words: list[int], is_total: np.ndarray
) -> bool:
    label = next((at for at, cell in enumerate(text) if _is_summary_label(cell)), None)
    others_blank = all(may_be_gap(text[at]) for at in words if at != label)
    stated = [at for at in amounts if looks_like_number(text[at])]
    if not stated or (label is None and not others_blank):
        return False
    if label is not None and _rows_matching(source, label, text[label].__eq__)[:row].any():
        return False
    says_total = label is not None and bool(_TOTAL.fullmatch(text[label].lower()))
    recurs = (
        _rows_matching(source, at, text[at].__eq__)[:row].any()
        for at in words
        if at != label and not may_be_gap(text[at])
    )
    if not says_total and label not in amounts and any(recurs):
        return False  # Max beside a category of the rows above is one more example
    if label in amounts or (says_total and others_blank and any(at != label for at in words)):
        return True
    if label is None and (row < 3 or not (words or len(stated) > 1)):
        return False
    if label is None and not _agree(*_last_and_sum(source, stated[0], row, is_total), 1e-9):
        return False
    values = _amounts(source, stated)
    is_example = ~is_total[:row]
    if label is not None:  # rows of other statistics may lie just above
        is_example[-_LAST_ROWS:] &= ~_rows_matching(source, label, _is_summary_label)[:row][-_LAST_ROWS:]
    own, above = values[row], values[:row][is_example]
    sums, counts = np.nansum(above, axis=0), (~np.isnan(above)).sum(axis=0)
    if label is None:
        return bool((_agree(own, sums, 1e-9) & (np.count_nonzero(np.nan_to_num(above), axis=0) > 2)).all())
    if says_total:
        return bool(_agree(own, sums).any() or (own > 2 * np.nan_to_num(above).max(axis=0, initial=0)).all())
    is_set_apart = others_blank and any(at != label for at in words) and len(above) >= 20
    return is_set_apart or bool((_agree(own, sums) | _agree(own, sums / np.maximum(counts, 1))).all())


def _is_summary_label(text: str) -> bool:
    return bool(_TOTAL.fullmatch(text.strip().lower()) or _STATISTIC.fullmatch(text.strip().lower()))
