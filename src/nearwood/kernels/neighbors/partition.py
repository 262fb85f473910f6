"""Dividing the rows into leaves of nearby rows, and finding a query's leaf.

Nothing here decides a result: searches trust only the boxes measured afterwards, so splits are guessed from samples.
"""

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.neighbors.layout import Rows, Splits

LARGEST_SAMPLE = 64


@step
def cell(rows: Rows, row: int, column: int) -> float:
    numeric = rows.numbers.shape[1]
    if signed(column) < numeric:
        return rows.numbers[row, column]
    return float(rows.codes[row, signed(column) - numeric])


@step
def _widest_column(rows: Rows, weights: np.ndarray, sample: np.ndarray, spreads: np.ndarray) -> int:
    numeric = rows.numbers.shape[1]
    for column in range(len(weights)):
        spreads[column] = 0.0
    for at in range(len(sample)):
        row, other = sample[at], sample[(at + len(sample) // 2 + 1) % len(sample)]
        a, b = rows.numbers[row], rows.numbers[other]
        for column in range(numeric):
            spreads[column] += abs(a[column] - b[column])
        for column in range(rows.codes.shape[1]):
            spreads[numeric + column] += rows.codes[row, column] != rows.codes[other, column]
    widest = 0
    for column in range(len(weights)):
        spreads[column] *= weights[column]
        if spreads[column] > spreads[widest]:
            widest = column
    return widest


@step
def _threshold(rows: Rows, sample: np.ndarray, column: int, values: np.ndarray) -> float:
    """The sample's mean, which tends to fall between clusters, held within its middle half for balance."""
    count, mean = len(sample), 0.0
    for at in range(count):
        value = cell(rows, sample[at], column)
        mean += value / count
        while at and values[at - 1] > value:
            values[at] = values[at - 1]
            at -= 1
        values[at] = value
    low, high = values[count // 4], values[count - 1 - count // 4]
    return low if low > mean else high if high < mean and high < values[count - 1] else mean


@kernel
def split_rows(
    rows: Rows,
    weights: np.ndarray,
    order: np.ndarray,
    span: tuple[int, int],
    sizes: tuple[int, int],
    splits: Splits,
    scratch: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Split order[span] until no part exceeds the larger of `sizes`. No part is below the smaller."""
    (least, most), (stack, spare, floats) = sizes, scratch
    start, end = span
    pending = 0
    while end - start > most or pending:
        if end - start <= most:
            pending -= 1
            start, end = end, stack[pending]
            continue
        count = LARGEST_SAMPLE if end - start > 2048 else 16
        for at in range(count):
            spare[at] = order[start + (2 * at + 1) * (end - start) // (2 * count)]
        column = _widest_column(rows, weights, spare[:count], floats)
        value = _threshold(rows, spare[:count], column, floats)

        middle, above = unsigned(start), unsigned(0)
        for at in range(start, end):
            row = order[unsigned(at)]
            goes_left = cell(rows, unsigned(row), column) <= value
            order[middle] = spare[above] = row
            middle += unsigned(goes_left)
            above += unsigned(not goes_left)
        for at in range(above):
            order[middle + unsigned(at)] = spare[at]

        margin = max(least, (end - start) // 32)
        boundary = min(max(signed(middle), start + margin), end - margin)
        if above == 0:
            boundary = (start + end) // 2
        slot = boundary // least
        splits.starts[slot], splits.middles[slot], splits.ends[slot] = start, boundary, end
        splits.columns[slot], splits.values[slot] = column, value
        stack[pending] = end
        pending += 1
        end = boundary


@kernel
def find_homes(nodes: np.ndarray, queries: Rows, homes: np.ndarray) -> None:
    """Each query's leaf. Eight descend in step, so that their loads overlap."""
    for first in range(0, len(homes), 8):
        descending = True
        while descending:
            descending = False
            for query in range(first, min(first + 8, len(homes))):
                node = homes[query]
                right = signed(nodes[node].right)
                if right:
                    goes_left = cell(queries, query, nodes[node].column) <= nodes[node].value
                    homes[query] = right + goes_left * (node + 1 - right)
                    descending = True
