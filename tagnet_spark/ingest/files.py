"""The files that a path stands for: one file, a folder's files, or a glob's, as in Spark."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase

import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location

_WILDCARD = re.compile(r"[*?\[{]")
_HOSTLESS_URI = re.compile(r"(?!file:)[a-z][a-z0-9+.-]+:/(?!/)")  # such as dbfs:/data
_CHOICE = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True, order=True)
class InputFile:
    path: str
    size: int
    modified: float  # seconds since 1970

    def open(self) -> pa.NativeFile:
        return Location.of(self.path).open()


def describe_files(path: str) -> list[InputFile]:
    """The files that hold data, by name. There is at least one."""
    with reading(path):
        root = Location.of(path)
        matches = [root] if root.exists() else list(_expand(root))
        if not matches:
            raise InputError(f"{path}: no such file or folder")
        return with_data(path, (file for match in matches for file in _files_under(match)))


def with_data(path: str, found: Iterable[InputFile]) -> list[InputFile]:
    files = set(found)
    if not any(file.size for file in files):
        cause = "the file is empty" if len(files) == 1 else "there is no file with data here"
        raise InputError(f"{path}: {cause}")
    return sorted(file for file in files if file.size)


def is_visible(name: str) -> bool:
    """False for markers and checksums, such as Spark's `_SUCCESS` and `.crc` files."""
    return not name.startswith(("_", "."))


def needs_hadoop(path: str) -> bool:
    """Whether the path is on a file system that Arrow lacks, or lacks the native library for."""
    try:
        _ = Location.of(path).filesystem
    except (InputError, OSError):
        return True
    return bool(_HOSTLESS_URI.match(path))


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Report a file that cannot be opened, decompressed or decoded as the bad input that it is."""
    try:
        yield
    except (OSError, UnicodeError, pa.ArrowInvalid) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def _files_under(place: Location) -> Iterator[InputFile]:
    if place.is_folder():
        for child in _visible_children(place):
            yield from _files_under(child)
        return
    info = place.info()
    if not info.is_file:
        raise InputError(f"{place}: not a regular file")
    yield InputFile(str(place), info.size, (info.mtime_ns or 0) / 1e9)


def _visible_children(folder: Location) -> list[Location]:
    return [child for child in folder.children() if is_visible(child.name)]


def _expand(pattern: Location) -> Iterator[Location]:
    if choice := _CHOICE.search(pattern.absolute):
        for option in choice[1].split(","):
            spelled = pattern.absolute.replace(choice[0], option, 1)
            yield from _expand(Location(pattern.root, spelled))
    elif not _WILDCARD.search(pattern.absolute):
        yield from [pattern] if pattern.exists() else []
    else:
        for folder in filter(Location.is_folder, _expand(pattern.parent)):
            children = _visible_children(folder)
            yield from (child for child in children if fnmatchcase(child.name, pattern.name))
