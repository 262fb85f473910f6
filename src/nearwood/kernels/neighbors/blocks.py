"""Scoring a block of 32 rounded rows at once.

A block holds 256 bytes for each group of 8 numeric columns, then 32 bytes for each categorical column. Within a group:

    Manhattan   rows 0, 2, ... 30 with 8 columns each, then rows 1, 3, ... 31
    Euclidean   rows 0, 1, ... 31 with the first 4 columns each, then the same with the other 4

so that either way the vector operations leave one int32 for each row, in row order.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils

from nearwood.kernels.jit import instruction, step
from nearwood.kernels.neighbors.layout import BLOCK_ROWS, GROUP_BYTES, GROUP_COLUMNS, LANE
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
    lanes_in_registers,
)

_BYTES = ir.VectorType(I8, SPAN)
_ROW_BYTES = ir.VectorType(I8, BLOCK_ROWS)
_SCORES = ir.VectorType(I32, BLOCK_ROWS)
_SUMS = ir.VectorType(I64, BLOCK_ROWS // 2)


@instruction
def multiplies_whole_bytes(_: Any) -> Any:
    """Whether this processor's dot products take all eight bits of a byte."""

    def generate(*arguments: Any) -> Value:
        return ir.IntType(1)(_Emitter(*arguments).form == "avx512-vnni")

    return types.bool_(), generate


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

    def repeated(self, word: Value, kind: ir.VectorType = _BYTES) -> Value:
        return self.builder.bitcast(broadcast(self.builder, word, kind.count * 8 // word.type.width), kind)

    def for_each_row(self, value: Value) -> Value:
        return broadcast(self.builder, self.builder.trunc(value, I32), BLOCK_ROWS)

    def zeros(self, kind: ir.VectorType) -> Value:
        return cgutils.alloca_once_value(self.builder, constant(kind, 0))

    def add_to(self, total: Value, amount: Value) -> None:
        self.builder.store(self.builder.add(self.builder.load(total), amount), total)

    def field(self, lane: Value, name: str) -> Value:
        """The address of one of a `LANE`'s whole numbers."""
        return self.address(self.builder.bitcast(lane, I8.as_pointer()), I64, I64(LANE.fields[name][1]))  # type: ignore[index]

    def add_differences(self, data: Value, queries: list[Value], group: Value, sums: list[list[Value]]) -> None:
        """To each query's sums for the even and the odd rows, the Manhattan distances over one group of columns."""
        halves = [self.load(data, _BYTES, group, GROUP_BYTES, half * SPAN) for half in (0, 1)]
        for query, own in zip(queries, sums, strict=True):
            query_bytes = self.repeated(self.load(query, I64, group, 8))
            for total, rows in zip(own, halves, strict=True):
                self.add_to(total, absolute_differences(self.builder, self.form, rows, query_bytes))

    def add_products(self, data: Value, queries: list[Value], group: Value, sums: list[list[Value]]) -> None:
        """To each query's sums, the dot products of its signed bytes with each row's over one group of columns."""
        builder, (a, c) = self.builder, (self.load(data, _BYTES, group, GROUP_BYTES, half * SPAN) for half in (0, 1))
        for query, (totals,) in zip(queries, sums, strict=True):
            b, d = (self.repeated(self.load(query, I32, group, 8, half * 4)) for half in (0, 1))
            builder.store(add_products(builder, self.form, builder.load(totals), a, b, c, d), totals)

    def add_mismatches(
        self, data: Value, queries: list[Value], first: Value, costs: list[Value], scores: list[Value]
    ) -> None:
        """To each query's scores, the penalty for the categories, from column `first` on, in which a row differs."""
        builder, (units, columns, run, runs, (penalty, fraction_bits)) = self.builder, costs
        with _rolled_loop(builder, I64(0), runs) as turn:
            # Units are counted for all and for matches, since a masked addition takes one instruction.
            (whole, *matched), start = [self.zeros(_ROW_BYTES) for _ in range(1 + len(queries))], builder.mul(turn, run)
            with _rolled_loop(builder, start, _least(builder, builder.add(start, run), columns)) as column:
                rows = self.load(data, _ROW_BYTES, builder.add(first, column), BLOCK_ROWS)
                weight = self.repeated(self.load(units, I32, column), _ROW_BYTES)
                self.add_to(whole, weight)
                for query, count in zip(queries, matched, strict=True):
                    wanted = self.repeated(self.load(builder.gep(query, [first]), I32, column, 4), _ROW_BYTES)
                    before, agree = builder.load(count), builder.icmp_unsigned("==", rows, wanted)
                    builder.store(builder.select(agree, builder.add(before, weight), before), count)
            for total, count in zip(scores, matched, strict=True):
                differing = builder.zext(builder.sub(builder.load(whole), builder.load(count)), _SCORES)
                cost = builder.mul(differing, self.for_each_row(penalty))
                self.add_to(total, builder.lshr(cost, self.for_each_row(fraction_bits)))

    def within(self, scores: Value, limit: Value) -> Value:
        """A vector that is true somewhere if any row is within the limit. It is folded to one register first."""
        while scores.type.count > (16 if self.form.startswith("avx512") else 8):
            half = scores.type.count // 2
            scores = _least(self.builder, *(lanes(self.builder, scores, scores, at, half) for at in (0, half)))
        return self.builder.icmp_signed("<=", scores, broadcast(self.builder, limit, scores.type.count))

    def any(self, *truths: Value) -> Value:
        bits = ir.IntType(truths[0].type.count)
        return self.builder.icmp_unsigned("!=", self.builder.bitcast(reduce(self.builder.or_, truths), bits), bits(0))


def _least(builder: ir.IRBuilder, a: Value, b: Value) -> Value:
    return builder.select(builder.icmp_signed("<", a, b), a, b)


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


class _Scan:
    """Writes `score_blocks` for one metric.

    As a matrix product does, it keeps several lanes' sums in registers, and reads each block once for them all.
    """

    def __init__(self, emit: _Emitter, is_euclidean: bool) -> None:
        self.emit, self.builder, self.is_euclidean = emit, emit.builder, is_euclidean

    def write(self) -> None:
        builder, emit = self.builder, self.emit
        (blocks, stride, *norms), _, _, (records, count, query_bytes, width), span, _ = emit.arguments
        together = lanes_in_registers(emit.form, self.is_euclidean)
        with _rolled_loop(builder, I64(0), builder.udiv(builder.add(count, I64(together - 1)), I64(together))) as run:
            self.places = [builder.add(builder.mul(run, I64(together)), I64(at)) for at in range(together)]
            self.lanes = [builder.gep(records, [place]) for place in self.places]
            self.queries = [builder.gep(query_bytes, [builder.mul(place, width)]) for place in self.places]
            self.factors, self.limits, self.early_limits = map(self._fields, ("factor", "limit", "early_limit"))
            with _rolled_loop(builder, *span) as self.block:
                self.data = builder.gep(blocks, [builder.mul(self.block, stride)])
                self._score_block(*norms)

    def _fields(self, name: str) -> list[Value]:
        return [self.builder.trunc(self.builder.load(self.emit.field(lane, name)), I32) for lane in self.lanes]

    def _score_block(self, norms: Value, early_norms: Value) -> None:
        builder, emit = self.builder, self.emit
        _, (_, early, groups), costs, *_ = emit.arguments
        sums = [[emit.zeros(kind) for kind in ([_SCORES] if self.is_euclidean else [_SUMS] * 2)] for _ in self.lanes]
        has_hope = cgutils.alloca_once_value(builder, cgutils.true_bit)
        with builder.if_then(builder.icmp_signed(">", early, I64(0))):
            scores = self._scores(sums, I64(0), early, early_norms)
            builder.store(emit.any(*map(emit.within, scores, self.early_limits)), has_hope)
        with builder.if_then(builder.load(has_hope)):
            totals = [cgutils.alloca_once_value(builder, each) for each in self._scores(sums, early, groups, norms)]
            emit.add_mismatches(self.data, self.queries, builder.mul(groups, I64(GROUP_COLUMNS)), costs, totals)
            self._list_hits([builder.load(total) for total in totals])

    def _scores(self, sums: list[list[Value]], start: Value, end: Value, norms: Value) -> list[Value]:
        """Each lane's, once these groups of columns have joined its `sums`."""
        builder, emit = self.builder, self.emit
        with _rolled_loop(builder, start, end) as group:
            (emit.add_products if self.is_euclidean else emit.add_differences)(self.data, self.queries, group, sums)
        loaded = [[builder.load(total) for total in each] for each in sums]
        if not self.is_euclidean:
            joined = (builder.or_(even, builder.shl(odd, constant(_SUMS, 32))) for even, odd in loaded)
            return [builder.bitcast(each, _SCORES) for each in joined]
        own_norms = emit.load(norms, _SCORES, self.block, BLOCK_ROWS)
        return [
            builder.sub(own_norms, builder.mul(dots, broadcast(builder, builder.add(factor, factor), BLOCK_ROWS)))
            for (dots,), factor in zip(loaded, self.factors, strict=True)
        ]

    def _list_hits(self, found: list[Value]) -> None:
        """Every lane writes the block past its last hit, and counts it only if it is one."""
        builder, emit = self.builder, self.emit
        (scores, hit_blocks, most_hits), within = emit.arguments[-1], list(map(emit.within, found, self.limits))
        with builder.if_then(emit.any(*within)):
            for place, lane, values, truths in zip(self.places, self.lanes, found, within, strict=True):
                at = builder.add(builder.mul(place, most_hits), builder.load(emit.field(lane, "hits")))
                builder.store(values, emit.address(scores, _SCORES, at, BLOCK_ROWS), align=1)
                builder.store(builder.trunc(self.block, I32), emit.address(hit_blocks, I32, at))
                emit.add_to(emit.field(lane, "hits"), builder.zext(emit.any(truths), I64))


@instruction
def score_blocks(_: Any, leaf: Any, shape: Any, costs: Any, queries: Any, span: Any, results: Any) -> Any:
    """Score the blocks in `span` for each lane. Those with a row within its limit join its `hits`, with their scores.

    A score is the Manhattan distance between bytes, or else `norms - 2 * factor * dot products`, plus a penalty for
    each unit of categories that differ. A block is given up after the early groups of columns if no lane has hope in
    it. Lanes are taken up to a multiple of `MOST_IN_REGISTERS`.
    """

    def generate(*arguments: Any) -> None:
        emit = _Emitter(*arguments)
        with emit.builder.if_else(emit.builder.icmp_signed("!=", emit.arguments[1][0], I64(0))) as branches:
            for branch, is_euclidean in zip(branches, (True, False), strict=True):
                with branch:
                    _Scan(emit, is_euclidean).write()

    return types.void(leaf, shape, costs, queries, span, results), generate


@instruction
def keep_least(_: Any, least: Any, place: Any, scores: Any, block: Any) -> Any:
    """Lower each of one block's scores in `least` to its like in a block of `scores`."""

    def generate(*arguments: Any) -> None:
        emit = _Emitter(*arguments)
        least, place, scores, block = emit.arguments
        pair = emit.load(least, _SCORES, place, BLOCK_ROWS), emit.load(scores, _SCORES, block, BLOCK_ROWS)
        emit.builder.store(_least(emit.builder, *pair), emit.address(least, _SCORES, place, BLOCK_ROWS), align=1)

    return types.void(least, place, scores, block), generate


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
