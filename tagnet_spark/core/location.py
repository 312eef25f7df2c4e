"""A path on any file system that Arrow can open: local, S3, HDFS, GCS or Azure."""

import json
import os
import re
import stat
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyarrow import fs

from tagnet_spark.core.errors import PASSWORD
from tagnet_spark.core.filesystems import (
    Options,
    hadoop_settings,
    mount_target,
    open_root,
    options_for,
)

# The host may be absent, as in hdfs:/data.
_REMOTE = re.compile(
    rf"(?P<root>(?!file:)[a-z][a-z0-9+.-]+:(//([^/:]*{PASSWORD})?[^/]+)?)/*?(?P<path>(/[^/].*)?)"
    r"(?<!:)"
)
_DRAFT = re.compile(r"\..+\.[0-9a-f]{32}")
_OBJECT_STORES = ("s3", "gcs", "abfs")


def is_remote(address: str | os.PathLike[str]) -> bool:
    return bool(_REMOTE.fullmatch(os.fspath(address)))


@dataclass(frozen=True)
class Location:
    """Holds only text, so it travels to executors, which open their own connections."""

    root: str
    """`scheme://host`, or empty for a local path."""
    absolute: str
    options: Options = field(default=(), repr=False, compare=False)

    @classmethod
    def of(cls, address: str | os.PathLike[str], session: Mapping[str, str] = {}) -> Self:
        """Given a Spark session's settings, its mounts and credentials apply."""
        text = os.fspath(address)
        if not (remote := _REMOTE.fullmatch(text)):
            local = re.sub(r"^file:(//[^/]*)?(?=/)", "", text)
            return cls("", Path(local).expanduser().absolute().as_posix())
        root, path, hadoop = remote["root"], remote["path"].rstrip("/"), hadoop_settings(session)
        if target := mount_target(root, path, hadoop):
            return cls.of(target, session)
        return cls(root, path, options_for(root, hadoop))

    def __str__(self) -> str:
        return self.root + self.absolute

    def __truediv__(self, child: str) -> Self:
        return replace(self, absolute=f"{self.absolute}/{child}")

    @property
    def is_local(self) -> bool:
        return not self.root

    @property
    def name(self) -> str:
        return self.absolute.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return replace(self, absolute=self.absolute.rpartition("/")[0])

    @property
    def filesystem(self) -> fs.FileSystem:
        return open_root(self.root, self.options)[0]

    @property
    def path(self) -> str:
        """The path as `filesystem` spells it."""
        return open_root(self.root, self.options)[1] + self.absolute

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

    def create(self) -> AbstractContextManager[pa.NativeFile]:
        """Write a file that appears whole or not at all, replacing any earlier one."""
        return self._upload() if self.filesystem.type_name in _OBJECT_STORES else self._rename()

    @contextmanager
    def _upload(self) -> Iterator[pa.NativeFile]:
        """An object appears when its upload ends. Arrow cannot abort one, so it starts last."""
        with tempfile.NamedTemporaryFile() as spool:
            with pa.OSFile(spool.name, "wb") as file:
                yield file
            with self.filesystem.open_output_stream(self.path, compression=None) as target:
                target.upload(spool)

    @contextmanager
    def _rename(self) -> Iterator[pa.NativeFile]:
        draft = self.parent / f".{self.name}.{uuid.uuid4().hex}"
        self.filesystem.create_dir(self.parent.path)
        try:
            with self.filesystem.open_output_stream(draft.path, compression=None) as file:
                if self.is_local:
                    _copy_access(Path(self.path), Path(draft.path))
                yield file
            if self.is_local:
                with Path(draft.path).open("rb") as written:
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


def _copy_access(earlier: Path, draft: Path) -> None:
    """Before anything is written, so that a private file's successor is never readable by more."""
    try:
        status = earlier.stat()
    except FileNotFoundError:
        return
    mode = stat.S_IMODE(status.st_mode)
    with suppress(PermissionError):  # only root may give a file away
        os.chown(draft, status.st_uid, -1)
    try:
        os.chown(draft, -1, status.st_gid)
    except PermissionError:
        mode &= ~stat.S_IRWXG
    draft.chmod(mode)
