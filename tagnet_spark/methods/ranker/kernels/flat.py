"""Nested tuples of arrays as one flat mapping, which is how they travel and are stored."""

from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

Tree = TypeVar("Tree")
Arrays = Mapping[str, NDArray[Any]]


def flatten(tree: Any, path: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Each array or integer under a dotted path, such as `ranker.networks.0.floors`."""
    if isinstance(tree, tuple):
        for field, branch in zip(getattr(tree, "_fields", count()), tree, strict=False):
            yield from flatten(branch, _join(path, field))
    else:
        yield path, np.asarray(tree)


def unflatten(kind: type[Tree], arrays: Arrays, path: str = "") -> Tree:
    """The reverse, guided by the annotations of named tuples."""
    return cast(Tree, _branch(kind, arrays, path))


def _branch(hint: Any, arrays: Arrays, path: str) -> Any:
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint).items()
        return hint(*(_branch(kind, arrays, _join(path, field)) for field, kind in fields))
    if get_origin(hint) is tuple:
        places = (_join(path, place) for place in count())
        present = takewhile(lambda at: any(key.startswith(f"{at}.") for key in arrays), places)
        return tuple(_branch(get_args(hint)[0], arrays, at) for at in present)
    return hint(arrays[path]) if hint in (int, float) else arrays[path]


def _join(path: str, name: object) -> str:
    return f"{path}.{name}" if path else str(name)
