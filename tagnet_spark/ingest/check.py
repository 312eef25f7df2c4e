"""What can be done without Spark: checking inputs up front, and loading a small table."""

import pyarrow as pa

from tagnet_spark.core.errors import InputError
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.files import describe_files, needs_hadoop, reading
from tagnet_spark.ingest.layout import InputSpec, Layout, find_layout
from tagnet_spark.ingest.parts import Part, compression
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.ingest.tally import Tally, judge


def find_layouts(path: str, kind: InputSpec) -> list[Layout]:
    return [find_layout(file, kind) for file in describe_files(path)]


def check_inputs(
    posts: str, linkouts: str | None, titles: str | None, settings: InputSettings
) -> None:
    """Refuse files that are missing, empty, swapped, cut off or ambiguous."""
    for path, kind in ((posts, kinds.posts), (linkouts, kinds.linkouts), (titles, kinds.titles)):
        if path is not None and not needs_hadoop(path):
            find_layouts(path, kind(settings))


def check_whole(path: str) -> None:
    """Refuse a plain dump that stops in mid-line. A compressed one shows its cut when read."""
    for file in describe_files(path):
        with reading(file.path), file.open() as stream:
            if not compression(stream) and stream.read_at(1, file.size - 1) != b"\n":
                raise InputError(
                    f"{file.path}: the file is cut off in mid-line at byte {file.size:,}"
                )


def load_table(path: str, kind: InputSpec) -> pa.Table:
    """A whole input in this process's memory."""
    tables: list[pa.Table] = []
    tallies = []
    for layout in find_layouts(path, kind):
        tallies.append(Tally(layout.file.path, layout.unit))
        tables += tallies[-1].tables(layout.read(Part(layout.file, 0, layout.file.size)), kind)
    judge(tallies, kind, path)
    return pa.concat_tables(tables)
