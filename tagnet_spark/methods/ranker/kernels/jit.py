"""How the search is compiled.

Nothing in it allocates, so it does without numba's reference counts, which would otherwise take
most of its time. Numba's cache watches only the entry's own file: after editing a step, touch it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def entry(function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, njit(**_OPTIONS, cache=True, nogil=True)(function))


def step(function: Function) -> Function:
    """Compile a function that only compiled code calls; leaving out its wrapper saves seconds."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, njit(**options)(function))


def _prefetch(typing: Any, array: Any, position: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cells = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(cells, [arguments[1]]), ir.IntType(8).as_pointer())
        for_reading, keep_close, as_data = map(ir.IntType(32), (0, 3, 1))
        operands = [address, for_reading, keep_close, as_data]
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands)

    return types.void(array, position), generate


prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
"""Start to load `array[position]` into the cache. A position out of bounds does no harm."""
