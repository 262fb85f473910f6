"""Scoring a block of 32 rounded rows at once.

A block holds 256 bytes for each group of 8 numeric columns, then 32 bytes for each categorical column. Within a group:

    Manhattan   rows 0, 2, ... 30 with 8 columns each, then rows 1, 3, ... 31
    Euclidean   rows 0, 1, ... 31 with the first 4 columns each, then the same with the other 4

so that either way the vector operations leave one int32 for each row, in row order.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwood.kernels.jit import instruction, step
from nearwood.kernels.neighbors.layout import BLOCK_ROWS, GROUP_BYTES, HEAVIEST_CATEGORY
from nearwood.kernels.neighbors.vectors import (
    I8,
    I32,
    I64,
    SPAN,
    Value,
    absolute_differences,
    add_products,
    broadcast,
    constant,
    form_for,
)

_BYTES = ir.VectorType(I8, SPAN)
_ROW_BYTES = ir.VectorType(I8, BLOCK_ROWS)
_SCORES = ir.VectorType(I32, BLOCK_ROWS)
_CATEGORIES_PER_BYTE = 255 // HEAVIEST_CATEGORY


@step
def row_offset(euclidean: bool, row: int) -> int:
    """Where a row's first column lies within each group."""
    return row * 4 if euclidean else (row & 1) * SPAN + (row >> 1) * 8


class _Emitter:
    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, values: list[Value]) -> None:
        """Array arguments become pointers to their data."""
        self.builder = builder
        triple, _, features = context.codegen().magic_tuple()
        self.form = form_for(triple, features)
        self.arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.int64)
            for kind, value in zip(signature.args, values, strict=True)
        ]

    def address(self, data: Value, kind: ir.Type, index: Value, stride: int = 1, extra: int = 0) -> Value:
        offset = self.builder.add(self.builder.mul(index, I64(stride)), I64(extra))
        return self.builder.bitcast(self.builder.gep(data, [offset]), kind.as_pointer())

    def load(self, data: Value, kind: ir.Type, index: Value, stride: int = 1, extra: int = 0) -> Value:
        return self.builder.load(self.address(data, kind, index, stride, extra), align=1, typ=kind)

    def store_scores(self, values: Value, scores: Value, block: Value) -> None:
        self.builder.store(values, self.address(scores, _SCORES, block, BLOCK_ROWS), align=1)

    def repeated(self, word: Value) -> Value:
        return self.builder.bitcast(broadcast(self.builder, word, SPAN * 8 // word.type.width), _BYTES)

    def for_each_row(self, value: Value) -> Value:
        return broadcast(self.builder, self.builder.trunc(value, I32), BLOCK_ROWS)

    def zeros(self, kind: ir.VectorType) -> Value:
        return cgutils.alloca_once_value(self.builder, constant(kind, 0))

    def add_to(self, total: Value, amount: Value) -> None:
        self.builder.store(self.builder.add(self.builder.load(total), amount), total)


@instruction
def score_differences(_: Any, data: Any, query: Any, groups: Any, scores: Any, block: Any) -> Any:
    """scores[block] = the Manhattan distances between the query's bytes and those of the rows in `data`."""

    def generate(*arguments: Any) -> None:
        emit = _Emitter(*arguments)
        builder, (data, query, groups, scores, block) = emit.builder, emit.arguments
        sums = ir.VectorType(I64, BLOCK_ROWS // 2)
        even, odd = emit.zeros(sums), emit.zeros(sums)
        with cgutils.for_range(builder, groups) as group:
            query_bytes = emit.repeated(emit.load(query, I64, group.index, 8))
            for total, extra in ((even, 0), (odd, SPAN)):
                rows = emit.load(data, _BYTES, group.index, GROUP_BYTES, extra)
                emit.add_to(total, absolute_differences(builder, emit.form, rows, query_bytes))
        both = builder.or_(builder.load(even), builder.shl(builder.load(odd), constant(sums, 32)))
        emit.store_scores(builder.bitcast(both, _SCORES), scores, block)

    return types.void(data, query, groups, scores, block), generate


@instruction
def score_products(_: Any, data: Any, query: Any, groups: Any, norms: Any, factor: Any, scores: Any, block: Any) -> Any:
    """scores[block] = norms - factor * the dot products of the query's signed bytes with the rows in `data`."""

    def generate(*arguments: Any) -> None:
        emit = _Emitter(*arguments)
        builder, (data, query, groups, norms, factor, scores, block) = emit.builder, emit.arguments
        totals = emit.zeros(_SCORES)
        with cgutils.for_range(builder, groups) as group:
            operands = []
            for half in (0, 1):
                operands.append(emit.load(data, _BYTES, group.index, GROUP_BYTES, half * SPAN))
                operands.append(emit.repeated(emit.load(query, I32, group.index, 8, half * 4)))
            builder.store(add_products(builder, emit.form, builder.load(totals), *operands), totals)
        products = builder.mul(builder.load(totals), emit.for_each_row(factor))
        emit.store_scores(builder.sub(emit.load(norms, _SCORES, I64(0)), products), scores, block)

    return types.void(data, query, groups, norms, factor, scores, block), generate


@instruction
def add_mismatches(
    _: Any, data: Any, query: Any, start: Any, units: Any, columns: Any, penalty: Any, scores: Any, block: Any
) -> Any:
    """scores[block] += penalty * the units of each category that differs. They follow `start` numeric columns."""

    def generate(*arguments: Any) -> None:
        emit = _Emitter(*arguments)
        builder, (data, query, start, units, columns, penalty, scores, block) = emit.builder, emit.arguments
        totals, run = emit.zeros(_SCORES), I64(_CATEGORIES_PER_BYTE)
        with cgutils.for_range_slice(builder, I64(0), columns, run) as (first, _):
            counts, end = emit.zeros(_ROW_BYTES), builder.add(first, run)
            end = builder.select(builder.icmp_signed("<", end, columns), end, columns)
            with cgutils.for_range(builder, end, start=first) as column:
                at = builder.add(start, column.index)
                wanted = broadcast(builder, emit.load(query, I8, at), BLOCK_ROWS)
                differs = builder.icmp_unsigned("!=", emit.load(data, _ROW_BYTES, at, BLOCK_ROWS), wanted)
                weight = broadcast(builder, emit.load(units, I8, column.index), BLOCK_ROWS)
                emit.add_to(counts, builder.and_(builder.sext(differs, _ROW_BYTES), weight))
            emit.add_to(totals, builder.zext(builder.load(counts), _SCORES))
        penalties = builder.mul(builder.load(totals), emit.for_each_row(penalty))
        emit.store_scores(builder.add(emit.load(scores, _SCORES, block, BLOCK_ROWS), penalties), scores, block)

    return types.void(data, query, start, units, columns, penalty, scores, block), generate


@instruction
def scores_within(_: Any, scores: Any, block: Any, limit: Any) -> Any:
    """Bit i is set where row i of the block scores at most `limit`."""

    def generate(*arguments: Any) -> Value:
        emit = _Emitter(*arguments)
        builder, (scores, block, limit) = emit.builder, emit.arguments
        within = builder.icmp_signed("<=", emit.load(scores, _SCORES, block, BLOCK_ROWS), emit.for_each_row(limit))
        return builder.zext(builder.bitcast(within, I32), I64)

    return types.int64(scores, block, limit), generate
