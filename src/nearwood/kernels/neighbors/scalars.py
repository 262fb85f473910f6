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
    """Start loading the beginning of an array into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        address = builder.bitcast(data, I8.as_pointer())
        call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return types.void(row), generate
