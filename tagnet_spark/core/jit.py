"""How every numba kernel is compiled, and when its machine code may be used again."""

import ast
import hashlib
import linecache
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.util import resolve_name
from typing import Any, TypeVar, cast, overload

from llvmlite import ir  # type: ignore[import-untyped]
from numba import njit, types
from numba.core import config
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Code that never allocates can do without reference counts, which would take most of its time.
_NO_ALLOCATION: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


@overload
def kernel(function: Function, /, **options: Any) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """`numba.njit`, with the machine code kept on disk until a source that it may use changes.

    The code is kept in `NUMBA_CACHE_DIR`, beside the module or in the user's cache folder. If
    none of them is writable, each process compiles for itself. A shared temporary folder would be
    unsafe, because whoever can write to the cache can run code in this process.
    """
    if function is None:
        return partial(kernel, **options)
    compiled: Any = njit(**options)(function)
    with suppress(RuntimeError, OSError):
        compiled._cache = _SourceKeyedCache(function)
    return compiled


def entry(function: Function) -> Function:
    """Compile a function that Python calls, and that allocates nothing."""
    return kernel(function, **_NO_ALLOCATION, nogil=True)


def step(function: Function) -> Function:
    """Compile a part of an `entry`. Python cannot call it, which saves seconds of compiling."""
    options: dict[str, Any] = _NO_ALLOCATION | {"no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, njit(**options)(function))


class _SourceKeyedCache(FunctionCache):
    """Numba's own cache watches one file, so it misses a change to a callee or a constant."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        self._impl.locator.ensure_cache_path()
        sources = [_source(module) for module in sorted(_reachable(function.__module__))]
        checked = getattr(config, "BOUNDSCHECK", None)
        digest = hashlib.sha256(repr((sources, checked)).encode()).hexdigest()[:16]
        # With the digest in its name, a file is never overwritten under a process that reads it.
        name = f"{self._impl.filename_base}-{digest}"
        self._cache_file = IndexDataCacheFile(self.cache_path, name, digest)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs the next process time, and no more.
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


@cache
def _source(module: str) -> str:
    namespace = vars(sys.modules[module])
    return "".join(linecache.getlines(namespace.get("__file__") or "", namespace))


@cache
def _imports(module: str) -> set[str]:
    """The modules of its own package that a module imports at its top level."""
    names: set[str] = set()
    for node in ast.parse(_source(module)).body:
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            written = "." * node.level + (node.module or "")
            parent = resolve_name(written, sys.modules[module].__package__)
            names.update([parent, *(f"{parent}.{alias.name}" for alias in node.names)])
    package = module.partition(".")[0]
    return {name for name in names if name in sys.modules and name.partition(".")[0] == package}


def _reachable(module: str) -> set[str]:
    found, waiting = set(), {module}
    while waiting:
        found |= waiting
        waiting = {name for importer in waiting for name in _imports(importer)} - found
    return found | {__name__}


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
