"""How the search is compiled.

Nothing in it allocates, so it does without numba's reference counts, which would otherwise take
most of its time. Numba's cache watches only the entry's own file: after editing a step, touch it.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def entry(function: Function) -> Function:
    """Compile a function that Python calls."""
    return cast(Function, njit(**_OPTIONS, cache=True, nogil=True)(function))


def step(function: Function) -> Function:
    """Compile a function that only compiled code calls; leaving out its wrapper saves seconds."""
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(Function, njit(**options)(function))
