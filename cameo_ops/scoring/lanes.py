"""Sixteen single-precision numbers as one value of a kernel, which stays in the processor's vector registers.

The compiler vectorises only long loops, and the runs of atoms around a residue are short. These are LLVM's generic
vectors, so they work on any processor, and each lane is rounded as a `float32` would be. They can be added, subtracted,
multiplied and compared with `<` and `<=`; a plain number on the right stands for sixteen of it.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16

Lanes = Any  # for annotations: the type exists only inside kernels

_ir = cgutils.ir  # that of the llvmlite which numba was built for
_FLOATS, _INTEGERS = _ir.VectorType(_ir.FloatType(), WIDTH), _ir.VectorType(_ir.IntType(32), WIDTH)


class _Vector(types.Type):
    """The type of lanes, or of the outcome of comparing them."""


_LANES, _FLAGS = _Vector("float32_lanes"), _Vector("bool_lanes")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _LANES else _ir.VectorType(_ir.IntType(1), WIDTH))


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), single, _INTEGERS.element(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _lanewise(result: Any, kinds: tuple[Any, ...], emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    """What an intrinsic returns, for an instruction that `emit` builds from its arguments as lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *(_as_lanes(context, builder, *each) for each in zip(values, signature.args, strict=True)))

    return result(*kinds), generate


def _define(operation: Callable[..., Any], result: _Vector, emit: Callable[..., Any]) -> None:
    apply = intrinsic(lambda _, left, right: _lanewise(result, (left, right), emit))
    overload(operation)(lambda left, right: (lambda left, right: apply(left, right)) if left == _LANES else None)


for _operation in (operator.add, operator.iadd):
    _define(_operation, _LANES, lambda builder, left, right: builder.fadd(left, right))
_define(operator.sub, _LANES, lambda builder, left, right: builder.fsub(left, right))
_define(operator.mul, _LANES, lambda builder, left, right: builder.fmul(left, right))
_define(operator.lt, _FLAGS, lambda builder, left, right: builder.fcmp_ordered("<", left, right))
_define(operator.le, _FLAGS, lambda builder, left, right: builder.fcmp_ordered("<=", left, right))


def _call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    kind = _ir.FunctionType(result, [value.type for value in values])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32"), values, **flags
    )


@intrinsic
def filled(_: Any, number: Any) -> Any:
    """The number in every lane."""
    return _lanewise(_LANES, (number,), lambda _, lanes: lanes)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0 to 15."""
    return _lanewise(_LANES, (), lambda _: _FLOATS([float(lane) for lane in range(WIDTH)]))


@intrinsic
def where(_: Any, flags: Any, then: Any, otherwise: Any) -> Any:
    """As `numpy.where`."""
    return _lanewise(_LANES, (flags, then, otherwise), lambda builder, *values: builder.select(*values))


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    return _lanewise(_LANES, (lanes,), lambda builder, value: _call(builder, "sqrt", _FLOATS, value))


@intrinsic
def absolute(_: Any, lanes: Any) -> Any:
    return _lanewise(_LANES, (lanes,), lambda builder, value: _call(builder, "fabs", _FLOATS, value))


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, in any order."""

    def emit(builder: Any, value: Any) -> Any:
        return _call(builder, "vector.reduce.fadd", _FLOATS.element, _FLOATS.element(0), value, fastmath=("reassoc",))

    return _lanewise(types.float32, (lanes,), emit)


@intrinsic
def bits(_: Any, flags: Any) -> Any:
    """An integer whose bit k is the outcome of a comparison in lane k."""

    def emit(builder: Any, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, _ir.IntType(WIDTH)), _ir.IntType(64))

    return _lanewise(types.int64, (flags,), emit)


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The place of an integer's lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(*values, cgutils.false_bit)


def _address(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    item = cgutils.get_item_pointer(context, builder, kind, context.make_array(kind)(context, builder, array), indices)
    return builder.bitcast(item, _FLOATS.as_pointer())


_ROWS = types.float32[:, ::1]


@intrinsic
def load(_: Any, array: Any, row: Any, first: Any) -> Any:
    """`array[row, first : first + WIDTH]`. Nothing checks that the row is so long."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, _ROWS, *values), align=4)

    return _LANES(_ROWS, types.intp, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, first: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[-1], _address(context, builder, _ROWS, *values[:-1]), align=4)

    return types.void(_ROWS, types.intp, types.intp, _LANES), generate
