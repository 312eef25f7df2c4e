"""The files that a path stands for: one file, a folder's, a glob's or a Delta table's."""

import lzma
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import takewhile
from urllib.parse import unquote

import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.ingest import tables
from tagnet_spark.ingest.tables import DELTA_LOG, TABLE_PREFIX, Partitions

_CHOICE = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class InputFile:
    path: str
    size: int
    modified: float  # seconds since 1970
    partitions: Partitions = ()  # the columns that have one value for the whole file
    content: bytes | None = field(default=None, repr=False)  # where Spark has fetched it

    def open(self) -> pa.NativeFile:
        """Spark may read a part again much later, and must then get the same rows or none."""
        if self.content is not None:
            return pa.BufferReader(self.content)
        now = _describe(Location.of(self.path))
        if (now.size, now.modified) != (self.size, self.modified):
            raise InputError(f"{self.path}: the file changed while it was being read")
        return Location.of(self.path).open()


def is_local(path: str) -> bool:
    """Whether the input can be looked at before Spark starts."""
    return not re.match(rf"{TABLE_PREFIX}|(?!file:)[a-z][a-z0-9+.-]+:/", path)


def is_visible(name: str) -> bool:
    """False for markers and checksums, such as Spark's `_SUCCESS` and `.crc` files."""
    return not name.startswith(".") and (not name.startswith("_") or "=" in name)


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Name the file that cannot be opened, decompressed or decoded."""
    try:
        yield
    except UnicodeDecodeError as error:
        before = error.object[: error.start][-40:].decode(errors="backslashreplace")
        cause = f"byte 0x{error.object[error.start]:02x} after {before!r} is not valid text"
        raise InputError(f"{path} cannot be read: {cause}. Check --encoding") from error
    except (OSError, EOFError, UnicodeError, lzma.LZMAError, pa.ArrowInvalid) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def describe_files(path: str) -> list[InputFile]:
    """The files that hold data, by name. There is at least one."""
    with reading(path):
        root = Location.of(path)
        if root.info().is_file:
            return with_data(path, [_describe(root)])
        if (root / DELTA_LOG).exists():
            live = tables.live_files(str(root), path).items()
            found = (replace(_describe(root / name), partitions=values) for name, values in live)
            return with_data(path, found)
        if not (matches := list(_expand(root))):
            raise InputError(f"{path}: no such file or folder")
        files = with_data(path, (file for match in matches for file in _files_under(match)))
        for folder in tables.folders_above(file.path for file in files):
            for table_format, marker in tables.TABLE_MARKERS.items():
                with suppress(OSError):  # a folder above the input may be closed to this user
                    if any(_expand(Location.of(folder) / marker)):
                        raise tables.table_error(path, table_format)
        return files


def with_data(path: str, found: Iterable[InputFile]) -> list[InputFile]:
    files = set(found)
    if not any(file.size for file in files):
        cause = "the file is empty" if len(files) == 1 else "there is no file with data here"
        raise InputError(f"{path}: {cause}")
    return sorted((file for file in files if file.size), key=lambda file: file.path)


def partitions_of(path: str) -> Partitions:
    """The columns in folder names such as `date=2006-02-04`."""
    folders = takewhile(lambda name: "=" in name, reversed(path.split("/")[:-1]))
    pairs = (map(unquote, name.split("=", 1)) for name in folders)
    return tuple((name, None if v == "__HIVE_DEFAULT_PARTITION__" else v) for name, v in pairs)


def _describe(place: Location) -> InputFile:
    if not (info := place.info()).is_file:
        raise InputError(f"{place}: the file is gone, or is not a regular file")
    return InputFile(str(place), info.size, (info.mtime_ns or 0) / 1e9, partitions_of(str(place)))


def _files_under(place: Location) -> Iterator[InputFile]:
    if not place.is_folder():
        yield _describe(place)
        return
    for child in place.children():
        yield from _files_under(child) if is_visible(child.name) else ()


def _expand(pattern: Location) -> Iterator[Location]:
    if pattern.exists():
        yield pattern
    elif choice := _CHOICE.search(pattern.absolute):
        for option in choice[1].split(","):
            spelled = pattern.absolute.replace(choice[0], option, 1)
            yield from _expand(Location(pattern.root, spelled))
    elif re.search(r"[*?\[]", pattern.absolute):
        for folder in filter(Location.is_folder, _expand(pattern.parent)):
            visible = (child for child in folder.children() if is_visible(child.name))
            yield from (child for child in visible if fnmatchcase(child.name, pattern.name))
