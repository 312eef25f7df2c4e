"""What can be done without Spark: checking inputs up front, and loading a small table."""

from contextlib import suppress

import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest.dump import LINKOUTS, WHO_POSTED_WHAT
from tagnet_spark.ingest.files import describe_files, is_local, reading
from tagnet_spark.ingest.layout import PARQUET, InputSpec, Layout, find_layout, read_head
from tagnet_spark.ingest.parts import Part, compression
from tagnet_spark.ingest.records import printable
from tagnet_spark.ingest.settings import TableSettings
from tagnet_spark.ingest.tables import TABLE_PREFIX
from tagnet_spark.ingest.tally import InputSummary, Tally, judge


def find_layouts(path: str, spec: InputSpec) -> list[Layout]:
    if layouts := [layout for file in describe_files(path) if (layout := find_layout(file, spec))]:
        return layouts
    raise InputError(f"{path}: the file is empty")


def check_input(source: object, spec: InputSpec) -> None:
    """Refuse local files that are missing, empty, swapped, cut off or ambiguous."""
    if isinstance(source, str) and is_local(source):
        find_layouts(source, spec)


def check_whole(path: str) -> None:
    """Refuse a plain dump that stops in mid-line. A compressed one shows its cut when read."""
    files = []
    with suppress(InputError):  # reading will say so, or will succeed with Spark's credentials
        files = [] if path.startswith(TABLE_PREFIX) else describe_files(path)
    for file in files:
        with reading(file.path), file.open() as stream:
            head = [] if compression(stream) else stream.read(1 << 16).splitlines()
            is_dump = WHO_POSTED_WHAT.fits(head) or LINKOUTS.fits(head)
            if is_dump and stream.read_at(1, file.size - 1) not in b"\r\n":
                raise InputError(
                    f"{file.path}: the file is cut off in mid-line at byte {file.size:,}"
                )


def header_of(path: str, spec: InputSpec) -> list[str]:
    """The names of the columns of the input's first file, if it has names."""
    return list(find_layouts(path, spec)[0].parser.header or [])


def first_lines(path: str, settings: TableSettings) -> list[str]:
    """The start of the input's first file, or nothing if that is Parquet."""
    file = describe_files(path)[0]
    with reading(file.path), file.open() as stream:
        head = b"" if stream.read_at(4, 0) == PARQUET else read_head(file, settings)[0]
    return [printable(line) for line in head.splitlines()]


def load(path: str, spec: InputSpec) -> tuple[pa.Table, InputSummary]:
    """A whole input in this process's memory, and how it was read."""
    tables, tallies = list[pa.Table](), []
    for layout in find_layouts(path, spec):
        tallies.append(Tally(layout.file.path, unit=layout.unit))
        tables += tallies[-1].tables(layout.read(Part(layout.file, 0, layout.file.size)), spec)
    summary = judge(tallies, spec, path)
    return summary.trim(pa.concat_tables(tables)) if tables else pa.table({}), summary


def load_table(path: str, spec: InputSpec) -> pa.Table:
    return load(path, spec)[0]
