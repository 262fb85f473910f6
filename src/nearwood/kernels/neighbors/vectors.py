"""The two vector operations of the screen, as LLVM code for each instruction set.

Both take 128 bytes at a time and are exact integer arithmetic, so every form gives the same numbers.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
SPAN = 128

Value = Any  # llvmlite has no type annotations


def form_for(triple: str, features: str) -> str:
    """The widest form that a processor with these LLVM features runs."""
    present = set(features.split(","))
    if triple.startswith(("aarch64", "arm64")):
        return "neon-dot" if "+dotprod" in present else "neon"
    if "+avx512bw" in present:
        return "avx512-vnni" if "+avx512vnni" in present else "avx512"
    return "avx2" if "+avx2" in present else "generic"


def lanes_in_registers(form: str, euclidean: bool) -> int:
    """How many queries' sums over a block fit in this form's registers."""
    return 4 if form.startswith("avx512") else 2 if euclidean and form != "generic" else 1


def absolute_differences(builder: ir.IRBuilder, form: str, a: Value, b: Value) -> Value:
    """16 int64s: the sum of |a - b| over each run of 8 unsigned bytes."""

    def psadbw(name: str) -> Callable[..., Value]:
        return lambda x, y: call(builder, name, ir.VectorType(I64, x.type.count // 8), x, y)

    def neon(x: Value, y: Value) -> Value:
        sums = call(builder, "llvm.aarch64.neon.uabd.v16i8", x.type, x, y)
        for bits in (16, 32, 64):
            name = f"llvm.aarch64.neon.uaddlp.v{128 // bits}i{bits}.v{256 // bits}i{bits // 2}"
            sums = call(builder, name, ir.VectorType(ir.IntType(bits), 128 // bits), sums)
        return sums

    def generic(x: Value, y: Value) -> Value:
        larger = builder.icmp_unsigned(">", x, y)
        sums = builder.sub(builder.select(larger, x, y), builder.select(larger, y, x))
        for wider in (I16, I32, I64):
            sums = _pair_sums(builder, sums, wider, builder.lshr)
        return sums

    if form.startswith("avx512"):
        return _in_pieces(builder, 2, psadbw("llvm.x86.avx512.psad.bw.512"), a, b)
    if form == "avx2":
        return _in_pieces(builder, 4, psadbw("llvm.x86.avx2.psad.bw"), a, b)
    return _in_pieces(builder, 8, neon if form.startswith("neon") else generic, a, b)


def add_products(builder: ir.IRBuilder, form: str, totals: Value, *pairs: Value) -> Value:
    """32 int32 `totals` plus a * b + c * d, summed over each run of 4 bytes.

    `pairs` is a, b, c, d. With a and c in 0..127 and b and d in -64..64, four products fit in an int16. VNNI
    has no such limit.
    """

    def madd(bytes_name: str, words_name: str) -> Callable[..., Value]:
        def add(total: Value, a: Value, b: Value, c: Value, d: Value) -> Value:
            words = ir.VectorType(I16, a.type.count // 2)
            sums = builder.add(call(builder, bytes_name, words, a, b), call(builder, bytes_name, words, c, d))
            return builder.add(total, call(builder, words_name, total.type, sums, constant(words, 1)))

        return add

    def dot(name: str, as_words: bool) -> Callable[..., Value]:
        def add(total: Value, *operands: Value) -> Value:
            a, b, c, d = (builder.bitcast(value, total.type) if as_words else value for value in operands)
            return call(builder, name, total.type, call(builder, name, total.type, total, a, b), c, d)

        return add

    def generic(total: Value, *operands: Value) -> Value:
        (a0, a1), (b0, b1), (c0, c1), (d0, d1) = (_halves(builder, value, I16, builder.ashr) for value in operands)
        first = builder.add(builder.mul(a0, b0), builder.mul(a1, b1))
        second = builder.add(builder.mul(c0, d0), builder.mul(c1, d1))
        return builder.add(total, _pair_sums(builder, builder.add(first, second), I32, builder.ashr))

    pieces, operation = {
        "avx512-vnni": (2, dot("llvm.x86.avx512.vpdpbusd.512", as_words=True)),
        "avx512": (2, madd("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512")),
        "avx2": (4, madd("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd")),
        "neon-dot": (8, dot("llvm.aarch64.neon.sdot.v4i32.v16i8", as_words=False)),
    }.get(form, (8, generic))
    return _in_pieces(builder, pieces, operation, totals, *pairs)


def constant(kind: ir.VectorType, value: int) -> Value:
    return ir.Constant(kind, [value] * kind.count)


def broadcast(builder: ir.IRBuilder, value: Value, count: int) -> Value:
    single = builder.insert_element(constant(ir.VectorType(value.type, 1), 0), value, I32(0))
    return builder.shuffle_vector(single, single, constant(ir.VectorType(I32, count), 0))


def lanes(builder: ir.IRBuilder, a: Value, b: Value, start: int, count: int) -> Value:
    """Some consecutive lanes of `a` followed by `b`."""
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, count), list(range(start, start + count))))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: Value) -> Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.globals.get(name) or ir.Function(builder.module, signature, name), arguments)


def _halves(builder: ir.IRBuilder, vector: Value, wider: ir.IntType, shift: Any) -> tuple[Value, Value]:
    """The even and the odd lanes, widened by a signed or unsigned `shift`."""
    kind = ir.VectorType(wider, vector.type.count // 2)
    pairs, bits = builder.bitcast(vector, kind), constant(kind, wider.width // 2)
    return shift(builder.shl(pairs, bits), bits), shift(pairs, bits)


def _pair_sums(builder: ir.IRBuilder, vector: Value, wider: ir.IntType, shift: Any) -> Value:
    return builder.add(*_halves(builder, vector, wider, shift))


def _in_pieces(builder: ir.IRBuilder, pieces: int, operation: Callable[..., Value], *vectors: Value) -> Value:
    """Apply an operation to register-sized pieces of long vectors, and join the results."""
    results = [
        operation(*(lanes(builder, v, v, piece * v.type.count // pieces, v.type.count // pieces) for v in vectors))
        for piece in range(pieces)
    ]
    while len(results) > 1:
        results = [lanes(builder, a, b, 0, 2 * a.type.count) for a, b in zip(results[::2], results[1::2], strict=True)]
    return results[0]
