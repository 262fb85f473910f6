"""Rows with one cell that is far from its column's others, or from those of the rows most like it."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from nearwood.neighbors.similarity import Nearby
from nearwood.table.categories import Level
from nearwood.table.table import Table

_COMPARED = 5  # nearest rows
# A cell is odd if it is this many times as far from its neighbours' as all but 1% of its column are from theirs.
_ODDNESS_LIMIT = 4.0
_ODDNESS_OF_A_CATEGORY = 1.25 * _ODDNESS_LIMIT  # at most, so that wild numbers are listed first
_RAREST_MISMATCH = 0.002
_FEWEST_ROWS, _FEWEST_VALUES = 15, 8
# A word in at most two rows is misspelt if it is this like one in twenty or more, unless rare words are the rule.
_LIKENESS, _MOST_ROWS_MISSPELT, _FEWEST_ROWS_SPELT, _MOST_WORDS = 0.85, 2, 20, 100


class OddRow(NamedTuple):
    row: int
    column: str
    value: Level | None
    usual: Level | None  # among its nearest rows
    oddness: float  # how many times the usual limit it is off by


def odd_rows(table: Table, nearby: Nearby) -> list[OddRow]:
    """The oddest first. `nearby` has every row's nearest others."""
    if len(table) < _FEWEST_ROWS:
        return []
    # For each row: its oddest cell's oddness and column, and a row that holds the value to expect there.
    oddness, columns, references = np.zeros(len(table)), np.zeros(len(table), np.intp), np.zeros(len(table), np.intp)
    for at, column in enumerate(table.schema.columns):
        judge = _of_categories if column.is_categorical else _of_numbers
        own, like = judge(table.column(column.name), nearby.others[:, :_COMPARED])
        for rows, reference in _misspellings(table.column(column.name), column.levels):
            own[rows], like = np.maximum(own[rows], _ODDNESS_OF_A_CATEGORY), np.where(rows, reference, like)
        is_odder = own > oddness
        oddness[is_odder], columns[is_odder], references[is_odder] = own[is_odder], at, like[is_odder]
    rows = np.flatnonzero(oddness > _ODDNESS_LIMIT)
    found = []
    for row in rows[np.argsort(-oddness[rows], kind="stable")].tolist():
        name = table.schema.names[columns[row]]
        found.append(OddRow(row, name, table.cell(row, name), table.cell(references[row], name), float(oddness[row])))
    return found


def _of_numbers(cells: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's oddness, and a row that holds the value to expect."""
    cells, every = cells / 4, np.arange(len(cells))  # so that no difference overflows
    present = np.flatnonzero(~np.isnan(cells))
    if len(present) < _FEWEST_ROWS or len(np.unique(cells[present])) < _FEWEST_VALUES:
        return np.zeros(len(cells)), every
    order, filled = np.argsort(cells[others], axis=1), np.count_nonzero(~np.isnan(cells[others]), axis=1)
    like = others[every, order[every, np.maximum(filled - 1, 0) // 2]]
    gaps = np.nan_to_num(np.abs(cells - cells[like]))
    middle = present[np.argsort(cells[present])[len(present) // 2]]
    usual_gap = np.quantile(gaps, min(0.99, 1 - 3 / len(cells)), method="lower")
    limit, offsets = max(usual_gap, _spread(cells[present]) / _ODDNESS_LIMIT), cells - cells[middle]
    with np.errstate(over="ignore"):
        local, remote = np.minimum(gaps / limit, 1e300), np.minimum(_remoteness(offsets), 1e300)
    # Where a remote cell's neighbours are remote too, the column's median is the value to expect.
    expects_median = (remote > _ODDNESS_LIMIT) & (gaps < np.abs(offsets) / 2)
    return np.maximum(local, remote), np.where(expects_median, middle, like)


def _spread(values: np.ndarray) -> float:
    """The width of the middle 80% of the distinct values, which a column that is mostly 0 has too."""
    low, high = np.quantile(np.unique(values), [0.1, 0.9], method="nearest")
    return float(high - low)


def _remoteness(offsets: np.ndarray) -> np.ndarray:
    """For cells beyond a leap in their column's tail, how many times as far out they are as the last before it.

    Equal wild values, such as a code for "unknown", are one another's neighbours, and only this finds them.
    """
    found, spread = np.zeros(len(offsets)), _spread(offsets[~np.isnan(offsets)])
    for side in (offsets, -offsets):
        steps = np.maximum(np.unique(side[side >= 0]), spread / 2)
        for leap in np.flatnonzero(steps[1:] > _ODDNESS_LIMIT * steps[:-1])[:1].tolist():
            if (is_beyond := side > steps[leap]).mean() < 0.1:
                found[is_beyond] = side[is_beyond] / steps[leap]
    return found


def _misspellings(codes: np.ndarray, levels: Sequence[Level]) -> Iterator[tuple[np.ndarray, int]]:
    """For each rare word that looks like a common one, a mask of its rows, and a row that has the common one."""
    words = {level: code for code, level in enumerate(levels) if isinstance(level, str) and not re.search(r"\d", level)}
    counts = np.bincount(codes[codes >= 0], minlength=len(levels)) if words else np.empty(0)
    rare = [word for word, code in words.items() if counts[code] <= _MOST_ROWS_MISSPELT]
    common = [word for word, code in words.items() if counts[code] >= _FEWEST_ROWS_SPELT]
    for word in rare if max(len(rare), len(common)) <= _MOST_WORDS else ():
        for meant in get_close_matches(word, [each for each in common if abs(len(each) - len(word)) < 2], 1, _LIKENESS):
            yield codes == words[word], int(np.argmax(codes == words[meant]))


def _of_categories(codes: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A level is odd where the nearest rows all have one other level, if that hardly ever happens in its column."""
    is_alone = (codes[others] == codes[others[:, :1]]).all(axis=1) & (codes != codes[others[:, 0]])
    share = max(np.mean((codes[others] != codes[:, None]).all(axis=1)), 1e-9)
    return is_alone * min(_ODDNESS_LIMIT * _RAREST_MISMATCH / share, _ODDNESS_OF_A_CATEGORY), others[:, 0]
