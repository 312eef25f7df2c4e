"""Nested tuples of arrays as one flat mapping, which is how they travel and are stored."""

from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Tree = TypeVar("Tree")


def flatten(tree: Any, path: str) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each array or integer under a dotted path, such as `ranker.networks.0.floors`."""
    if isinstance(tree, tuple):
        for field, branch in zip(getattr(tree, "_fields", count()), tree, strict=False):
            yield from flatten(branch, f"{path}.{field}")
    else:
        yield path, np.asarray(tree)


def unflatten(kind: type[Tree], arrays: Mapping[str, NDArray[Any]], path: str) -> Tree:
    """The reverse, guided by the annotations of a named tuple."""
    fields = get_type_hints(kind).items()
    return kind(*(_branch(hint, arrays, f"{path}.{field}") for field, hint in fields))


def _branch(hint: Any, arrays: Mapping[str, NDArray[Any]], path: str) -> Any:
    if hasattr(hint, "_fields"):
        return unflatten(hint, arrays, path)
    if get_origin(hint) is tuple:
        places = (f"{path}.{place}" for place in count())
        present = takewhile(lambda at: any(key.startswith(f"{at}.") for key in arrays), places)
        return tuple(_branch(get_args(hint)[0], arrays, at) for at in present)
    return int(arrays[path]) if hint is int else arrays[path]
