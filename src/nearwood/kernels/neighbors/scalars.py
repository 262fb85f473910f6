"""Single instructions that Numba does not expose, or wraps in code that stops loops from becoming vectors."""

from typing import Any

from llvmlite import ir
from numba import types

from nearwood.kernels.jit import instruction
from nearwood.kernels.neighbors.vectors import I8, I32, I64, call


@instruction
def loose_add(_: Any, total: Any, term: Any) -> Any:
    """An addition that may be reordered: for bounds with a margin, never for a deciding distance."""
    return types.float64(types.float64, types.float64), lambda _, builder, __, values: builder.fadd(
        *values, flags=("reassoc", "nsz")
    )


@instruction
def larger(_: Any, a: Any, b: Any) -> Any:
    return types.float64(types.float64, types.float64), lambda _, builder, __, values: builder.select(
        builder.fcmp_ordered(">", *values), *values
    )


@instruction
def smaller(_: Any, a: Any, b: Any) -> Any:
    return types.float64(types.float64, types.float64), lambda _, builder, __, values: builder.select(
        builder.fcmp_ordered("<", *values), *values
    )


@instruction
def ranks_after(_: Any, distance: Any, row: Any, other_distance: Any, other_row: Any) -> Any:
    """By distance and then by row. The bits of distances ascend as they do, so one 128-bit comparison settles it."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        wide = ir.IntType(128)
        a, b, c, d = (builder.zext(builder.bitcast(value, I64), wide) for value in values)
        return builder.icmp_unsigned(">", *(builder.or_(builder.shl(x, wide(64)), y) for x, y in ((a, b), (c, d))))

    return types.bool_(types.float64, types.int64, types.float64, types.int64), generate


@instruction
def add_four_terms(_: Any, total: Any, euclidean: Any, values: Any, wanted: Any, scales: Any, column: Any) -> Any:
    """The terms from this column on are computed together, and then added in order.

    For categories, `values` and `wanted` are codes, and `scales` are what a mismatch costs.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (total, euclidean, *arrays, column), four = arguments, ir.VectorType(ir.DoubleType(), 4)

        def load(kind: Any, array: Any) -> Any:
            own = ir.VectorType(context.get_data_type(kind.dtype), 4)
            start = builder.gep(context.make_array(kind)(context, builder, array).data, [column])
            loaded = builder.load(builder.bitcast(start, own.as_pointer()), align=1, typ=own)
            return builder.fpext(loaded, four) if kind.dtype == types.float32 else loaded

        values, wanted, scales = map(load, signature.args[2:5], arrays)
        if values.type == four:
            gaps = builder.fdiv(builder.fsub(values, wanted), scales)
            terms = builder.select(euclidean, builder.fmul(gaps, gaps), call(builder, "llvm.fabs.v4f64", four, gaps))
        else:
            terms = builder.select(builder.icmp_signed("!=", values, wanted), scales, ir.Constant(four, [0.0] * 4))
        for at in range(4):
            total = builder.fadd(total, builder.extract_element(terms, I32(at)))
        return total

    return types.float64(types.float64, types.bool_, values, wanted, scales, types.int64), generate


@instruction
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(
        values[0], context.get_constant(types.bool_, False)
    )


@instruction
def bit_count(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: call(builder, "llvm.ctpop.i64", I64, *values)


@instruction
def prefetch(_: Any, row: Any) -> Any:
    """Start loading an array's first three cache lines, or just its own. The processor then follows a longer one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        start, last = builder.bitcast(array.data, I8.as_pointer()), builder.mul(array.nitems, array.itemsize)
        for offset in map(I64, (0, 64, 128)):
            address = builder.gep(start, [builder.select(builder.icmp_signed("<", offset, last), offset, I64(0))])
            call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return types.void(row), generate
