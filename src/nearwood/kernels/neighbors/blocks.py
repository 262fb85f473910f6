"""Scoring a block of 32 rounded rows at once.

A block holds 256 bytes for each group of 8 numeric columns, then 32 bytes for each categorical column. Within a group:

    Manhattan   rows 0, 2, ... 30 with 8 columns each, then rows 1, 3, ... 31
    Euclidean   rows 0, 1, ... 31 with the first 4 columns each, then the same with the other 4

so that either way the vector operations leave one int32 for each row, in row order.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwood.kernels.jit import instruction, step
from nearwood.kernels.neighbors.layout import BLOCK_ROWS, GROUP_BYTES, GROUP_COLUMNS, HEAVIEST_CATEGORY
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
    lanes,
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
    """Writes LLVM code. Array arguments become pointers to their data, and all others int64s."""

    def __init__(self, context: Any, builder: ir.IRBuilder, signature: Any, values: list[Value]) -> None:
        self.builder = builder
        triple, _, features = context.codegen().magic_tuple()
        self.form = form_for(triple, features)

        def plain(kind: Any, value: Value) -> Any:
            if isinstance(kind, types.BaseTuple):
                return [
                    plain(*part) for part in zip(cast(Any, kind), cgutils.unpack_tuple(builder, value), strict=True)
                ]
            if isinstance(kind, types.Array):
                return context.make_array(kind)(context, builder, value).data
            return context.cast(builder, value, kind, types.int64)

        self.arguments = [plain(*argument) for argument in zip(signature.args, values, strict=True)]

    def address(self, data: Value, kind: ir.Type, index: Value, stride: int = 1, extra: int = 0) -> Value:
        offset = self.builder.add(self.builder.mul(index, I64(stride)), I64(extra))
        return self.builder.bitcast(self.builder.gep(data, [offset]), kind.as_pointer())

    def load(self, data: Value, kind: ir.Type, index: Value, stride: int = 1, extra: int = 0) -> Value:
        return self.builder.load(self.address(data, kind, index, stride, extra), align=1, typ=kind)

    def repeated(self, word: Value) -> Value:
        return self.builder.bitcast(broadcast(self.builder, word, SPAN * 8 // word.type.width), _BYTES)

    def for_each_row(self, value: Value) -> Value:
        return broadcast(self.builder, self.builder.trunc(value, I32), BLOCK_ROWS)

    def zeros(self, kind: ir.VectorType) -> Value:
        return cgutils.alloca_once_value(self.builder, constant(kind, 0))

    def add_to(self, total: Value, amount: Value) -> None:
        self.builder.store(self.builder.add(self.builder.load(total), amount), total)

    def differences(self, data: Value, query: Value, groups: Value) -> Value:
        """The Manhattan distances between the query's bytes and each row's."""
        builder, sums = self.builder, ir.VectorType(I64, BLOCK_ROWS // 2)
        even, odd = self.zeros(sums), self.zeros(sums)
        with _rolled_loop(builder, I64(0), groups) as group:
            query_bytes = self.repeated(self.load(query, I64, group, 8))
            for total, extra in ((even, 0), (odd, SPAN)):
                rows = self.load(data, _BYTES, group, GROUP_BYTES, extra)
                self.add_to(total, absolute_differences(builder, self.form, rows, query_bytes))
        both = builder.or_(builder.load(even), builder.shl(builder.load(odd), constant(sums, 32)))
        return builder.bitcast(both, _SCORES)

    def products(self, data: Value, query: Value, groups: Value) -> Value:
        """The dot products of the query's signed bytes with each row's."""
        builder, totals = self.builder, self.zeros(_SCORES)
        with _rolled_loop(builder, I64(0), groups) as group:
            operands = []
            for half in (0, 1):
                operands.append(self.load(data, _BYTES, group, GROUP_BYTES, half * SPAN))
                operands.append(self.repeated(self.load(query, I32, group, 8, half * 4)))
            builder.store(add_products(builder, self.form, builder.load(totals), *operands), totals)
        return builder.load(totals)

    def mismatches(self, data: Value, query: Value, groups: Value, units: Value, columns: Value) -> Value:
        """For each row, the units of the categories in which it differs from the query."""
        builder, totals, run = self.builder, self.zeros(_SCORES), I64(_CATEGORIES_PER_BYTE)
        with cgutils.for_range_slice(builder, I64(0), columns, run) as (first, _):
            counts, end = self.zeros(_ROW_BYTES), builder.add(first, run)
            with _rolled_loop(
                builder, first, builder.select(builder.icmp_signed("<", end, columns), end, columns)
            ) as column:
                at = builder.add(builder.mul(groups, I64(GROUP_COLUMNS)), column)
                wanted = broadcast(builder, self.load(query, I8, at), BLOCK_ROWS)
                differs = builder.icmp_unsigned("!=", self.load(data, _ROW_BYTES, at, BLOCK_ROWS), wanted)
                weight = builder.bitcast(broadcast(builder, self.load(units, I32, column), BLOCK_ROWS // 4), _ROW_BYTES)
                self.add_to(counts, builder.and_(builder.sext(differs, _ROW_BYTES), weight))
            self.add_to(totals, builder.zext(builder.load(counts), _SCORES))
        return builder.load(totals)

    def any_within(self, scores: Value, limit: Value) -> Value:
        """Folding the scores to one register first is much quicker than making a bit for each row."""
        builder = self.builder
        while scores.type.count > 8:
            half = scores.type.count // 2
            a, b = lanes(builder, scores, scores, 0, half), lanes(builder, scores, scores, half, half)
            scores = builder.select(builder.icmp_signed("<", a, b), a, b)
        beyond = builder.icmp_signed(">", scores, broadcast(builder, builder.trunc(limit, I32), 8))
        return builder.icmp_unsigned("!=", builder.bitcast(beyond, I8), I8(-1))


@contextmanager
def _rolled_loop(builder: ir.IRBuilder, start: Value, end: Value) -> Iterator[Value]:
    """These loops are short and their bodies long, so unrolling would only add code and compiling time."""
    with cgutils.for_range(builder, end, start=start) as loop:
        yield loop.index
        last = builder.block
    module = builder.module
    hints = module.add_metadata([module.add_metadata(["llvm.loop.unroll.disable"]), I32(len(module.metadata))])
    hints.operands = (hints, hints.operands[0])  # LLVM wants a loop's hints to begin with themselves
    last.terminator.set_metadata("llvm.loop", hints)


@instruction
def score_blocks(_: Any, leaf: Any, shape: Any, query: Any, span: Any, results: Any) -> Any:
    """Score the blocks in `span`, and list after the `hits` so far those with a row within `limit`. Returns `hits`.

    A score is the Manhattan distance between bytes, or else `norms - factor * dot products`, plus `penalty` for each
    unit of categories that differ.
    """

    def generate(*arguments: Any) -> Value:
        emit = _Emitter(*arguments)
        builder = emit.builder
        (blocks, stride, norms), (euclidean, groups, units, categories, penalty), query, span, results = emit.arguments
        (query_bytes, factor, limit), (scores, hit_blocks, hits) = query, results
        hits = cgutils.alloca_once_value(builder, hits)

        def scan(is_euclidean: bool) -> None:
            with _rolled_loop(builder, *span) as block:
                data, found = builder.gep(blocks, [builder.mul(block, stride)]), emit.zeros(_SCORES)
                if is_euclidean:
                    products = builder.mul(emit.products(data, query_bytes, groups), emit.for_each_row(factor))
                    emit.add_to(found, builder.sub(emit.load(norms, _SCORES, block, BLOCK_ROWS), products))
                else:
                    emit.add_to(found, emit.differences(data, query_bytes, groups))
                with builder.if_then(builder.icmp_signed(">", categories, I64(0))):
                    differing = emit.mismatches(data, query_bytes, groups, units, categories)
                    emit.add_to(found, builder.mul(differing, emit.for_each_row(penalty)))
                builder.store(builder.load(found), emit.address(scores, _SCORES, block, BLOCK_ROWS), align=1)
                builder.store(builder.trunc(block, I32), emit.address(hit_blocks, I32, builder.load(hits)))
                emit.add_to(hits, builder.zext(emit.any_within(builder.load(found), limit), I64))

        with builder.if_else(builder.icmp_signed("!=", euclidean, I64(0))) as branches:
            for branch, is_euclidean in zip(branches, (True, False), strict=True):
                with branch:
                    scan(is_euclidean)
        return builder.load(hits)

    return types.int64(leaf, shape, query, span, results), generate


@instruction
def scores_between(_: Any, scores: Any, block: Any, above: Any, limit: Any) -> Any:
    """Bit i is set where row i of the block scores more than `above` and at most `limit`."""

    def generate(*arguments: Any) -> Value:
        emit = _Emitter(*arguments)
        builder, (scores, block, above, limit) = emit.builder, emit.arguments
        # Anything lower wraps round to a large unsigned number, so one comparison does for both ends.
        lowest = emit.for_each_row(builder.add(above, I64(1)))
        offsets = builder.sub(emit.load(scores, _SCORES, block, BLOCK_ROWS), lowest)
        within = builder.icmp_unsigned("<", offsets, emit.for_each_row(builder.sub(limit, above)))
        return builder.zext(builder.bitcast(within, I32), I64)

    return types.int64(scores, block, above, limit), generate
