"""A path on any file system that Arrow can open: local, S3, HDFS, GCS or Azure."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyarrow import fs

from tagnet_spark.core.errors import InputError

_URI = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?P<host>[^/]*)(?P<path>.*)")
_DRAFT = re.compile(r"\..+\.[0-9a-f]{32}")


@cache
def _open_root(root: str) -> tuple[fs.FileSystem, str]:
    if not root:
        return fs.LocalFileSystem(), ""
    try:
        filesystem, prefix = fs.FileSystem.from_uri(re.sub(r"^s3[an]:", "s3:", root))
    except pa.ArrowInvalid as error:
        raise InputError(f"{root}: {error}") from error
    return filesystem, prefix.rstrip("/")


@dataclass(frozen=True)
class Location:
    """Holds only text, so it travels to executors, which open their own connections."""

    root: str
    """`scheme://host`, or empty for a local path."""
    absolute: str

    @classmethod
    def of(cls, address: str | os.PathLike[str]) -> Self:
        text = os.fspath(address)
        uri = _URI.fullmatch(text)
        if uri and uri["scheme"] != "file":
            return cls(f"{uri['scheme']}://{uri['host']}", uri["path"].rstrip("/"))
        local = re.sub(r"^file:(//[^/]*)?(?=/)", "", text)
        return cls("", Path(local).expanduser().absolute().as_posix())

    def __str__(self) -> str:
        return self.root + self.absolute

    def __truediv__(self, child: str) -> Self:
        return type(self)(self.root, f"{self.absolute}/{child}")

    @property
    def is_local(self) -> bool:
        return not self.root

    @property
    def name(self) -> str:
        return self.absolute.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return type(self)(self.root, self.absolute.rpartition("/")[0])

    @property
    def filesystem(self) -> fs.FileSystem:
        return _open_root(self.root)[0]

    @property
    def path(self) -> str:
        """The path as `filesystem` spells it."""
        return _open_root(self.root)[1] + self.absolute

    def info(self) -> fs.FileInfo:
        return self.filesystem.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def children(self) -> list[Self]:
        """What the folder holds, by name; nothing if there is no such folder."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True))
        return [self / name for name in sorted(info.base_name for info in found)]

    def drafts(self) -> list[Self]:
        """What writers that died in `create` have left in this folder."""
        return [child for child in self.children() if _DRAFT.fullmatch(child.name)]

    def open(self) -> pa.NativeFile:
        """Open for reading at any offset, without decompressing."""
        return self.filesystem.open_input_file(self.path)

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    @contextmanager
    def create(self) -> Iterator[pa.NativeFile]:
        """Write a file that appears whole or not at all, replacing any earlier one."""
        draft = self.parent / f".{self.name}.{uuid.uuid4().hex}"
        self.filesystem.create_dir(self.parent.path)
        try:
            with self.filesystem.open_output_stream(draft.path, compression=None) as file:
                yield file
            if self.is_local:
                with Path(draft.path).open("r+b") as written:
                    os.fsync(written)
            self.filesystem.move(draft.path, self.path)
        except BaseException:
            with suppress(OSError):
                draft.delete()
            raise

    def write_bytes(self, content: bytes) -> None:
        with self.create() as file:
            file.write(content)

    def write_json(self, content: object) -> None:
        self.write_bytes(json.dumps(content, indent=2).encode() + b"\n")

    def delete(self) -> None:
        """Remove the file, or the folder with all that it holds, if it is there."""
        if self.is_folder():
            self.filesystem.delete_dir(self.path)
        elif self.exists():
            self.filesystem.delete_file(self.path)
