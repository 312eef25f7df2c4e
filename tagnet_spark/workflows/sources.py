"""The inputs of a job: where they are, and what they hold once read."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.clean.funnel import Cleaned, clean
from tagnet_spark.clean.numbering import SideTable
from tagnet_spark.clean.spam import MarkedCorpus, RawCorpus, mark_spam
from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import check_input
from tagnet_spark.ingest.read import Source, read_posts, read_table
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
        return RawCorpus(str(self.inputs.posts), self.posts, sides, excluded)

    def mark_spam(self, settings: Settings) -> MarkedCorpus:
        marked = mark_spam(self.raw_corpus(), settings.automatic_tags, settings.block_rows)
        return marked._replace(shards=marked.shards.persist())

    def clean(self, settings: Settings, progress: Progress) -> Cleaned:
        needs_groups = load_method(settings.method).reads_pruned
        return clean(
            self.raw_corpus(), settings, settings.block_rows, progress, needs_groups=needs_groups
        )


class Inputs(NamedTuple):
    posts: str
    linkouts: str | None = None
    titles: str | None = None
    audit: str | None = None

    def check(self, settings: Settings) -> None:
        """Refuse what can be seen to be wrong before Spark starts."""
        check_input(self.posts, kinds.posts(settings))
        check_input(self.linkouts, kinds.linkouts(settings))
        check_input(self.titles, kinds.titles(settings))
        if self.audit is not None:
            AuditFolder(self.audit).check()

    def read(self, cluster: Cluster, settings: Settings) -> Sources:
        return Sources(
            self,
            read_posts(cluster, self.posts, settings),
            None
            if self.linkouts is None
            else read_table(cluster, self.linkouts, kinds.linkouts(settings)),
            None
            if self.titles is None
            else read_table(cluster, self.titles, kinds.titles(settings)),
            None if self.audit is None else AuditFolder(self.audit).findings(cluster),
        )


def _docs(table: pa.Table) -> pa.Table:
    return table.select(["doc"])


def _texts(titles: pa.Table) -> pa.Table:
    parts = [
        titles[name].fill_null("") for name in ("title", "text") if name in titles.column_names
    ]
    text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, "\n"))
    return pa.table({"doc": titles["doc"], "text": text}).filter(pc.field("text") != "")
