"""Reading a stored table without Spark. Any damage that is met is raised, naming the file."""

import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagnet_spark.core.location import Location
from tagnet_spark.store.checksums import Checksum, DamageError, load_checksums

_IDS = ("user", "tag", "doc")


def footer_checksum(file: pa.NativeFile, rows: int) -> Checksum:
    size = file.size()
    length = int.from_bytes(file.read_at(4, size - 8), "little")
    footer = file.read_at(length, size - 8 - length)
    return Checksum(size=size, crc32=zlib.crc32(footer), rows=rows)


class ParquetPart:
    """One Parquet file. Its footer is read and checked once, however often it is searched."""

    def __init__(self, file: Location, expected: Checksum | None = None) -> None:
        self.file, self._expected = file, expected

    @cached_property
    def metadata(self) -> pq.FileMetaData:
        with self._open() as file:
            metadata = pq.read_metadata(file)
            if self._expected and footer_checksum(file, metadata.num_rows) != self._expected:
                raise DamageError.of(self.file, "its checksum has changed")
        return metadata

    @cached_property
    def _ranges(self) -> list[tuple[str, str] | None]:
        """The least and the greatest key in each row group, where they are known."""
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        statistics = (group.column(0).statistics for group in groups)
        return [(one.min, one.max) if one and one.has_min_max else None for one in statistics]

    def between(self, first: str, last: str) -> list[int]:
        """The row groups that may hold keys from `first` to `last`."""
        return [
            group
            for group, keys in enumerate(self._ranges)
            if not keys or (keys[0] <= last and first <= keys[1])
        ]

    def holding(self, keys: Sequence[str]) -> list[int]:
        """The row groups that may hold any of some sorted keys."""

        def has_key(least: str, greatest: str) -> bool:
            at = bisect_left(keys, least)
            return at < len(keys) and keys[at] <= greatest

        return [group for group, span in enumerate(self._ranges) if not span or has_key(*span)]

    def read(
        self, groups: Iterable[int] | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """A row group at a time, with ids as dictionaries. Columns that it lacks are left out."""
        chosen = range(self.metadata.num_row_groups) if groups is None else list(groups)
        if not chosen:
            return
        with self._open() as file:
            reader = pq.ParquetFile(
                file,
                metadata=self.metadata,
                read_dictionary=[name for name in _IDS if name in self.metadata.schema.names],
                page_checksum_verification=True,
            )
            for group in chosen:
                if self.metadata.row_group(group).num_rows:
                    yield reader.read_row_group(group, columns)

    @contextmanager
    def _open(self) -> Iterator[pa.NativeFile]:
        try:
            with self.file.open() as file:
                yield file
        except FileNotFoundError as error:
            raise DamageError.of(self.file, "no such file") from error
        except (OSError, UnicodeError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise DamageError.of(self.file, error) from error


class StoredTable:
    """A folder of Parquet parts, whose first column is its key."""

    def __init__(self, folder: Location, rows: int | None = None) -> None:
        self.folder, self._rows = folder, rows

    @cached_property
    def parts(self) -> list[ParquetPart]:
        if (checksums := load_checksums(self.folder)) is not None:
            return [
                ParquetPart(self.folder / name, expected) for name, expected in checksums.items()
            ]
        return [
            ParquetPart(file) for file in self.folder.children() if file.name.startswith("part-")
        ]

    @property
    def schema(self) -> pa.Schema:
        if not self.parts:
            raise DamageError.of(self.folder, "it has no files")
        return self.parts[0].metadata.schema.to_arrow_schema()

    def count(self) -> int:
        """The files' own number of rows, which must be the expected one if that was given."""
        found = sum(int(part.metadata.num_rows) for part in self.parts)
        if self._rows not in (None, found):
            raise DamageError.of(self.folder, f"it holds {found:,} of its {self._rows:,} rows")
        return found

    def tables(self) -> Iterator[pa.Table]:
        self.count()
        return (table for part in self.parts for table in part.read())

    def between(
        self, first: str, last: str, columns: Sequence[str] | None = None
    ) -> Iterator[pa.Table]:
        """The row groups that may hold keys from `first` to `last`."""
        for part in self.parts:
            yield from part.read(part.between(first, last), columns)

    def rows_of(self, keys: Iterable[str]) -> pa.Table:
        self.count()
        wanted, schema = sorted(set(keys)), self.schema
        found = [
            table.filter(pc.is_in(table[0], pa.array(wanted, pa.string()))).cast(schema)
            for part in self.parts
            for table in part.read(part.holding(wanted))
        ]
        return pa.concat_tables([schema.empty_table(), *found])
