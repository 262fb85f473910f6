"""Measuring each leaf's box, and rounding its rows to bytes."""

import math

import numpy as np

from nearwood.kernels.jit import kernel, signed, step, unsigned
from nearwood.kernels.neighbors.blocks import multiplies_whole_bytes, row_offset
from nearwood.kernels.neighbors.layout import (
    BLOCK_ROWS,
    CENTRE,
    GROUP_BYTES,
    GROUP_COLUMNS,
    HIGH,
    LOW,
    Index,
)
from nearwood.kernels.neighbors.scalars import larger, loose_add, prefetch, smaller

# Keeps a dot product of seven-bit numbers times its factor within 30 bits. Tables wider than this are not screened.
WIDEST = 50_000

_SAMPLE = 9
_NARROWEST = 1e-100


@step
def grid_edge(euclidean: bool, columns: int) -> float:
    """How far a grid extends on each side of its centre, in steps. Most dot products need a spare bit."""
    return 127.0 if not euclidean or (multiplies_whole_bytes() and 4 * columns <= WIDEST) else 63.0


@step
def early_groups(columns: int) -> int:
    """How many groups of a wide table's columns precede its checkpoint, at which a far leaf can be given up."""
    return (columns // 3 + GROUP_COLUMNS // 2) // GROUP_COLUMNS if columns >= 6 * GROUP_COLUMNS else 0


@step
def _median(a: float, b: float, c: float) -> float:
    return larger(smaller(a, b), smaller(larger(a, b), c))


@step
def _measure_box(index: Index, leaf: int, members: np.ndarray) -> None:
    numbers, codes = index.rows
    low, high, numeric = index.boxes[leaf, LOW], index.boxes[leaf, HIGH], numbers.shape[1]
    for at in range(len(members)):
        prefetch(numbers[members[min(at + 12, len(members) - 1)]])
        values, levels = numbers[members[at]], codes[members[at]]
        for column in range(numeric):
            low[column], high[column] = smaller(values[column], low[column]), larger(values[column], high[column])
        for column in range(len(levels)):
            low[numeric + column] = smaller(levels[column], low[numeric + column])
            high[numeric + column] = larger(levels[column], high[numeric + column])


@step
def _place_grid(index: Index, leaf: int, members: np.ndarray) -> float:
    """Centre the grid on the bulk of the rows, and return its half-width. Outliers must not stretch it."""
    numbers, reciprocals = index.rows.numbers, index.screen.reciprocals
    low, high, centre = index.boxes[leaf, LOW], index.boxes[leaf, HIGH], index.boxes[leaf, CENTRE]
    a, b, c = numbers[members[0]], numbers[members[len(members) // 2]], numbers[members[len(members) - 1]]
    whole = 0.0
    for column in range(len(reciprocals)):
        centre[column] = _median(a[column], b[column], c[column])
        whole = larger((high[column] - low[column]) * reciprocals[column] * 0.501, whole)

    first = second = third = 0.0  # the three largest radii of a sample
    for at in range(_SAMPLE):
        values, radius = numbers[members[(2 * at + 1) * len(members) // (2 * _SAMPLE)]], 0.0
        for column in range(len(reciprocals)):
            radius = larger(abs(values[column] - centre[column]) * reciprocals[column], radius)
        first, second, third = larger(first, radius), _median(first, second, radius), _median(second, third, radius)
    half = smaller(whole, 2 * third) if third > 0 else whole

    # A grid much finer than a category's mismatch would push the penalty for one past an int32.
    mismatch = index.screen.unit_cost * index.screen.most_units
    half = larger(larger(half, (math.sqrt(mismatch) if index.metric.euclidean else mismatch) / 32), _NARROWEST)
    for column in range(len(reciprocals)):
        if (high[column] - low[column]) * reciprocals[column] <= 2 * half:
            centre[column] = low[column] / 2 + high[column] / 2
        else:
            margin = half / reciprocals[column]
            centre[column] = smaller(larger(centre[column], low[column] + margin), high[column] - margin)
    return half


@kernel
def encode_leaves(index: Index, leaves: np.ndarray, row_bytes: np.ndarray) -> None:
    nodes, (numbers, codes) = index.nodes, index.rows
    euclidean, reciprocals = index.metric.euclidean, index.screen.reciprocals
    edge = grid_edge(euclidean, len(reciprocals))
    groups, quads = len(row_bytes) // GROUP_COLUMNS, row_bytes.view(np.uint32)
    block_quads = index.blocks.view(np.uint32)
    second_quad = GROUP_BYTES // 8 if euclidean else 1
    for leaf in leaves:
        members = index.order[nodes[leaf].start : nodes[leaf].end]
        _measure_box(index, leaf, members)
        steps = edge / _place_grid(index, leaf, members)
        centre, worst_error, worst_norm = index.boxes[leaf, CENTRE], 0.0, 0.0
        for at in range(len(members)):
            values, error, norm = numbers[members[at]], 0.0, 0.0
            for column in range(len(values)):
                position = smaller(larger((values[column] - centre[column]) * reciprocals[column] * steps, -edge), edge)
                rounded = np.rint(position)
                miss = abs(position - rounded)
                error, norm = loose_add(error, miss * miss if euclidean else miss), loose_add(norm, rounded * rounded)
                row_bytes[column] = np.int32(rounded + edge + 1)
            worst_error, worst_norm = larger(error, worst_error), larger(norm, worst_norm)

            block, row = signed(nodes[leaf].first_block) + at // BLOCK_ROWS, at % BLOCK_ROWS
            place = unsigned(row_offset(euclidean, row) // 4)
            for group in range(groups):
                block_quads[block, place] = quads[2 * group]
                block_quads[block, place + unsigned(second_quad)] = quads[2 * group + 1]
                place += unsigned(GROUP_BYTES // 4)
            for column in range(codes.shape[1]):
                index.blocks[block, groups * GROUP_BYTES + column * BLOCK_ROWS + row] = codes[members[at], column]
            if euclidean:
                early_norm, middle = 0, int(edge) + 1
                for column in range(early_groups(len(values)) * GROUP_COLUMNS):
                    early_norm += (row_bytes[column] - middle) * (row_bytes[column] - middle)
                index.norms[0, block, row], index.norms[1, block, row] = norm, early_norm
        nodes[leaf].steps, nodes[leaf].radius = steps, math.sqrt(worst_norm)
        nodes[leaf].error = math.sqrt(worst_error) if euclidean else worst_error
