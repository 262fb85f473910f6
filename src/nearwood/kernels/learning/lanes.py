"""A vector of one float32 for each of `LANES` queries, with arithmetic. Numba leaves so short a loop as scalar code."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from nearwood.kernels.jit import instruction
from nearwood.kernels.learning.systems import LANES

_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vector(builder: ir.IRBuilder, value: Any) -> Any:
    """A single float32 stands for itself in every lane."""
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(function: Any, write: Any) -> None:
    pairs = [(_LANES, _LANES), (_LANES, types.float32), (types.float32, _LANES)]
    type_callable(function)(lambda _: lambda a, b: _LANES if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(function, *pair)(
            lambda _, builder, __, values: write(builder, *(_vector(builder, v) for v in values))
        )


for _name, _write in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), getattr(ir.IRBuilder, _write))
_define(operator.ne, lambda builder, a, b: builder.uitofp(builder.fcmp_unordered("!=", a, b), _VECTOR))


def _address(context: Any, builder: ir.IRBuilder, kind: Any, array: Any) -> Any:
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, _VECTOR.as_pointer())


@instruction
def load(_: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, row, values[0]), align=4, typ=_VECTOR)

    return _LANES(row), generate


@instruction
def store(_: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[1], _address(context, builder, row, values[0]), align=4)

    return types.void(row, _LANES), generate


@instruction
def each_lane(_: Any, value: Any) -> Any:
    return _LANES(types.float32), lambda _, builder, __, values: _vector(builder, values[0])


@instruction
def root(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), values)

    return _LANES(_LANES), generate
