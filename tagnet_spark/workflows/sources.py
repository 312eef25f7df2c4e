"""The inputs of a job: where they are, and what they hold once read."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from tagnet_spark.clean.funnel import Cleaned, clean
from tagnet_spark.clean.numbering import SideTable
from tagnet_spark.clean.spam import MarkedCorpus, RawCorpus, mark_spam
from tagnet_spark.core.location import Location, is_remote
from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest import kinds
<<<<<<< Updated upstream
from tagnet_spark.ingest.check import check_input
from tagnet_spark.ingest.read import Source, read_posts, read_table
=======
from tagnet_spark.ingest.check import check_inputs
from tagnet_spark.ingest.frames import scan_frame
from tagnet_spark.ingest.read import Source, read_table
>>>>>>> Stashed changes
from tagnet_spark.methods.registry import load_method
from tagnet_spark.workflows.audit.folder import AuditFolder, Findings
from tagnet_spark.workflows.settings import Settings


class Sources(NamedTuple):
    inputs: "Inputs"
    posts: Source
    linkouts: Source | None = None
    titles: Source | None = None
    audit: Findings | None = None
    only: Source | None = None
    exclude: Source | None = None

    def given(self) -> dict[str, Source]:
        return {name: part for name, part in self._asdict().items() if isinstance(part, Source)}

    def raw_corpus(self) -> RawCorpus:
        sides: dict[SideTable, Blocks[pa.Table]] = {}
        excluded = None
        if self.linkouts:
            sides["linked"] = self.linkouts.tables.map(_docs)
            if self.audit:
                restored = self.audit.good_documents.map(lambda docs: pa.table({"doc": docs}))
                sides["linked"] = Blocks.union([sides["linked"], restored])
        if self.audit:
            sides["spammers"] = self.audit.spammers.map(lambda users: pa.table({"user": users}))
        if self.titles:
            sides["titles"] = self.titles.tables.map(_texts)
        if self.only:
            sides["only"] = self.only.tables.map(_docs)
        if self.exclude:
            anyone = pc.field("user").is_null() | (pc.field("user") == "")
            sides["banned"] = self.exclude.tables.map(lambda table: _docs(table.filter(anyone)))
            excluded = self.exclude.tables.map(lambda table: table.filter(~anyone))
        return RawCorpus(self.inputs.address("posts"), self.posts, sides, excluded)

    def mark_spam(self, settings: Settings) -> MarkedCorpus:
        marked = mark_spam(self.raw_corpus(), settings.automatic_tags, settings.block_rows)
        return marked._replace(shards=marked.shards.persist())

    def clean(self, settings: Settings, progress: Progress) -> Cleaned:
        raw, needs_groups = self.raw_corpus(), load_method(settings.method).reads_pruned
        cleaned = clean(raw, settings, settings.block_rows, progress, needs_groups=needs_groups)
        if cleaned.rows_received != self.posts.rows:
            raise OSError(
                f"{raw.name}: {self.posts.rows:,} rows were read, but {cleaned.rows_received:,} "
                "reached cleaning; the input may have changed meanwhile"
            )
        return cleaned

    def notes(self, cleaned: Cleaned) -> Iterator[str]:
        """What the owner of these inputs should know of how they were used."""
        if self.linkouts is None:
            yield "Spam removal was skipped, because no linkouts were given."
        if self.titles and not cleaned.titled_docs:
            yield f"{self.inputs.address('titles')}: the titles match no document of the posts."
        if cleaned.private_rows:
            yield f"{cleaned.private_rows:,} rows are private, and inform only their owners' lists."


class Inputs(NamedTuple):
    posts: str | DataFrame
    linkouts: str | DataFrame | None = None
    titles: str | DataFrame | None = None
    audit: str | None = None

    def address(self, name: str) -> str:
        """An input as messages and records name it, whatever the working directory."""
        given = getattr(self, name)
        if not isinstance(given, str):
            return f"the DataFrame of {name}"
        return given if is_remote(given) or given.startswith("table:") else str(Location.of(given))

    def check(self, settings: Settings) -> None:
        """Refuse what can be seen to be wrong before Spark starts."""
<<<<<<< Updated upstream
        check_input(self.posts, kinds.posts(settings))
        check_input(self.linkouts, kinds.linkouts(settings))
        check_input(self.titles, kinds.titles(settings))
        if self.audit is not None:
            AuditFolder(self.audit).check()
=======
        if isinstance(self.posts, str):
            check_inputs(self.posts, self.linkouts, self.titles, settings)
        if self.audit is not None and not is_remote(self.audit):
            AuditFolder(Location.of(self.audit)).check()
>>>>>>> Stashed changes

    def read(self, cluster: Cluster, settings: Settings) -> Sources:
        def read(name: str) -> Source:
            given, spec = getattr(self, name), getattr(kinds, name)(settings)
            if isinstance(given, str):
                return read_table(cluster, given, spec)
            return scan_frame(cluster, given, spec, self.address(name))

        return Sources(
            self,
<<<<<<< Updated upstream
            read_posts(cluster, self.posts, settings),
            None
            if self.linkouts is None
            else read_table(cluster, self.linkouts, kinds.linkouts(settings)),
            None
            if self.titles is None
            else read_table(cluster, self.titles, kinds.titles(settings)),
            None if self.audit is None else AuditFolder(self.audit).findings(cluster),
=======
            read("posts"),
            None if self.linkouts is None else read("linkouts"),
            None if self.titles is None else read("titles"),
            None if self.audit is None else _findings(cluster, self.audit),
>>>>>>> Stashed changes
        )


def _findings(cluster: Cluster, audit: str) -> Findings:
    return AuditFolder(Location.of(audit, cluster.spark.conf.getAll)).findings(cluster)


def _docs(table: pa.Table) -> pa.Table:
    return table.select(["doc"])


def _texts(titles: pa.Table) -> pa.Table:
    parts = [
        titles[name].fill_null("") for name in ("title", "text") if name in titles.column_names
    ]
    text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, "\n"))
    return pa.table({"doc": titles["doc"], "text": text}).filter(pc.field("text") != "")
