"""What each file of a folder held when it was written, so that later damage can be named."""

import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from pydantic import BaseModel, TypeAdapter

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location

CHECKSUMS = "_checksums"
_CHUNK_BYTES = 8 << 20


class DamageError(InputError):
    """A stored file is gone, or is not what was written."""

    @classmethod
    def of(cls, file: Location, cause: object) -> Self:
        return cls(f"{file}: missing or damaged ({' '.join(str(cause).split())})")


class Checksum(BaseModel):
    size: int
    crc32: int
    """Of the whole file; for Parquet, of its footer, since each page carries its own."""
    rows: int | None = None


_RECORD = TypeAdapter(dict[str, Checksum])


def record_of(folder: Location) -> Location:
    """Beside the folder, because some readers take every file in it for Parquet."""
    return folder.parent / CHECKSUMS / f"{folder.name}.json"


def save_checksums(folder: Location, files: Mapping[str, Checksum]) -> None:
    record_of(folder).write_bytes(_RECORD.dump_json(dict(files), indent=2, exclude_none=True))


def load_checksums(folder: Location) -> dict[str, Checksum] | None:
    """By file name. Format 1 stored none."""
    try:
        return _RECORD.validate_json(record_of(folder).read_bytes())
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise DamageError.of(record_of(folder), "not a list of checksums") from error


def checksum(file: Location) -> Checksum:
    crc = 0
    with file.open() as stream:
        while chunk := stream.read_buffer(_CHUNK_BYTES):
            crc = zlib.crc32(chunk, crc)
        return Checksum(size=stream.size(), crc32=crc)


def verify_files(folder: Location) -> None:
    """Read the whole folder, and raise for the first file that has changed."""

    def verify(name: str, expected: Checksum) -> None:
        try:
            if checksum(folder / name) != expected:
                raise DamageError.of(folder / name, "its checksum has changed")
        except FileNotFoundError as error:
            raise DamageError.of(folder / name, "no such file") from error

    files = load_checksums(folder) or {}
    with ThreadPoolExecutor() as pool:
        list(pool.map(verify, files, files.values()))
