"""Sixteen 32-bit floats that a kernel handles as one value, with vector instructions.

Numba vectorises long loops, but not the short rows that sparse algorithms add up. Sixteen floats
fill one cache line. LLVM splits them to suit the processor, so this is portable.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.core.datamodel.models import PrimitiveModel
from numba.core.typing.templates import ConcreteTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, register_model
from numpy.typing import NDArray

LANES = 16

Table = NDArray[np.float32]
"""Two dimensions, stored by row."""


class Lanes(Protocol):
    """Exists only inside kernels. The operators work lane by lane."""

    def __add__(self, other: "Lanes") -> "Lanes": ...
    def __mul__(self, other: "Lanes") -> "Lanes": ...
    def __truediv__(self, other: "Lanes") -> "Lanes": ...


def new_table(rows: int) -> Table:
    """Zeros, with each row in a cache line of its own."""
    cells = np.zeros((rows + 1) * LANES, dtype=np.float32)
    start = -cells.ctypes.data // cells.itemsize % LANES
    return cells[start : start + rows * LANES].reshape(rows, LANES)


class _LanesType(types.Type):
    pass


_LANES: Any = _LanesType("Lanes")
_VECTOR, _INDEX = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
_FLOAT, _INT = types.float32, types.intp
register_model(_LanesType)(lambda manager, kind: PrimitiveModel(manager, kind, _VECTOR))


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    members = {"key": symbol, "cases": [_LANES(_LANES, _LANES)]}
    infer_global(symbol)(type(symbol.__name__, (ConcreteTemplate,), members))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=["contract"])

    lower_builtin(symbol, _LANES, _LANES)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = signature.args[0]
    table = context.make_array(kind)(context, builder, arguments[0])
    row, column = arguments[1:3]
    if context.enable_boundscheck:
        last = builder.add(column, column.type(LANES - 1))
        cgutils.get_item_pointer(context, builder, kind, table, [row, last], boundscheck=True)
    cell = cgutils.get_item_pointer(context, builder, kind, table, [row, column])
    return builder.bitcast(cell, _VECTOR.as_pointer())


def _is_table(kind: Any) -> bool:
    return (kind.dtype, kind.ndim, kind.layout) == (_FLOAT, 2, "C")


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """In halves, so the order is fixed. Every lane ends up with the result."""
    for distance in (8, 4, 2, 1):
        partners = ir.VectorType(_INDEX, LANES)([at ^ distance for at in range(LANES)])
        lanes = combine(lanes, builder.shuffle_vector(lanes, lanes, partners))
    return lanes


def _load(typing: Any, table: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_LANES(table, _INT, _INT), generate) if _is_table(table) else None


def _store(typing: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return (types.void(table, _INT, _INT, _LANES), generate) if _is_table(table) else None


def _splat(typing: Any, value: Any) -> Any:
    return _LANES(_FLOAT), lambda _, builder, __, given: _spread(builder, *given)


def _lane(typing: Any, lanes: Any, at: Any) -> Any:
    return _FLOAT(_LANES, _INT), lambda _, builder, __, given: builder.extract_element(*given)


def _with_lane(typing: Any, lanes: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_element(arguments[0], arguments[2], arguments[1])

    return _LANES(_LANES, _INT, _FLOAT), generate


def _maximum(typing: Any, left: Any, right: Any) -> Any:
    return _LANES(_LANES, _LANES), lambda _, builder, __, given: _greater(builder, *given)


def _total(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(_fold(builder, arguments[0], builder.fadd), _INDEX(0))

    return _FLOAT(_LANES), generate


def _argmax(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        highest = _fold(builder, arguments[0], lambda *pair: _greater(builder, *pair))
        equal = builder.fcmp_unordered("==", arguments[0], highest)
        first = builder.cttz(builder.bitcast(equal, ir.IntType(LANES)), cgutils.false_bit)
        return builder.zext(first, cgutils.intp_t)

    return _INT(_LANES), generate


def _rough_log(typing: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integers = ir.VectorType(_INDEX, LANES)
        above_one = builder.sub(builder.bitcast(arguments[0], integers), integers(127 << 23))
        return builder.fmul(builder.sitofp(above_one, _VECTOR), _VECTOR(2.0**-23))

    return _LANES(_LANES), generate


load = cast(Callable[[Table, Any, int], Lanes], intrinsic(_load))
"""`table[row, column : column + LANES]`. Neither index may be negative."""
store = cast(Callable[[Table, Any, int, Lanes], None], intrinsic(_store))
splat = cast(Callable[[Any], Lanes], intrinsic(_splat))
"""One value in every lane."""
lane = cast(Callable[[Lanes, int], np.float32], intrinsic(_lane))
with_lane = cast(Callable[[Lanes, int, Any], Lanes], intrinsic(_with_lane))
"""A copy with another value in one lane."""
maximum = cast(Callable[[Lanes, Lanes], Lanes], intrinsic(_maximum))
total = cast(Callable[[Lanes], np.float32], intrinsic(_total))
argmax = cast(Callable[[Lanes], int], intrinsic(_argmax))
"""The first lane with the highest value."""
rough_log = cast(Callable[[Lanes], Lanes], intrinsic(_rough_log))
"""log2 at the powers of two, and straight lines between them: a float's bits as a number."""
