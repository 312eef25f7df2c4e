"""The inputs of a job: where they are, and what they hold once read."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from tagnet_spark.clean.funnel import Cleaned, clean
from tagnet_spark.clean.numbering import SideTable
from tagnet_spark.clean.spam import MarkedCorpus, RawCorpus, mark_spam
from tagnet_spark.core.errors import InputError, redact
from tagnet_spark.core.location import Location, is_remote
from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import check_input
from tagnet_spark.ingest.files import is_local
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.read import Source, read_table
from tagnet_spark.methods.registry import METHODS, load_method
from tagnet_spark.methods.text.encoder import find_encoder
from tagnet_spark.store.manifest import Input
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

    @property
    def hides_unsaved(self) -> bool:
        """Whether a document that only has a title might be someone's private post."""
        if self.titles is None or self.only:
            return False
        return "private" in self.posts.columns and "private" not in self.titles.columns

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
        if self.hides_unsaved:
            sides["shown"] = self.posts.tables.map(_public_docs)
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
        needs_tags = not METHODS[settings.method].per_user
        cleaned = clean(
            raw,
            settings,
            settings.block_rows,
            progress,
            needs_groups=needs_groups,
            needs_tags=needs_tags,
        )
        if cleaned.rows_received != self.posts.rows:
            raise OSError(
                f"{raw.name}: {self.posts.rows:,} rows were read, but {cleaned.rows_received:,} "
                "reached cleaning; the input may have changed meanwhile"
            )
        return cleaned

    def notes(self, cleaned: Cleaned) -> Iterator[str]:
        """What the owner of these inputs should know of how they were used."""
        for source in self.given().values():
            yield from source.notes
        if self.linkouts is None:
            yield "Spam removal was skipped, because no linkouts were given."
        if self.hides_unsaved:
            yield (
                "Documents without a public post are not suggested, since they may be private. "
                "To allow some, name them with --only, or give the titles a `private` column."
            )
        if self.titles and not cleaned.titled_docs:
            yield f"{self.inputs.address('titles')}: the titles match no document of the posts."
        if cleaned.private_rows:
            yield f"{cleaned.private_rows:,} rows are private, and inform only their owners' lists."


class Inputs(NamedTuple):
    posts: str | DataFrame
    linkouts: str | DataFrame | None = None
    titles: str | DataFrame | None = None
    audit: str | None = None
    only: str | DataFrame | None = None
    exclude: str | DataFrame | None = None

    def tables(self) -> dict[str, str | DataFrame]:
        """Those that are given, by their names in `ingest.kinds`."""
        given = self._replace(audit=None)._asdict()
        return {name: table for name, table in given.items() if table is not None}

    def address(self, name: str) -> str:
        return address_of(name, getattr(self, name))

    def check(self, settings: Settings) -> None:
        """Refuse what can be seen to be wrong before Spark starts."""
        for name, table in self.tables().items():
            check_input(table, getattr(kinds, name)(settings))
        if settings.text_model:
            if self.titles is None:
                raise InputError("--text-model has nothing to encode without --titles")
            find_encoder(settings.text_model)
        if self.audit is not None and not is_remote(self.audit):
            AuditFolder(Location.of(self.audit)).check()

    def read(self, cluster: Cluster, settings: Settings) -> Sources:
        read = {
            name: read_input(cluster, name, table, getattr(kinds, name)(settings))
            for name, table in self.tables().items()
        }
        audit = None if self.audit is None else _findings(cluster, self.audit)
        return Sources(self, audit=audit, **read)


def address_of(name: str, given: str | DataFrame) -> str:
    """An input as messages and records name it, whatever the working directory."""
    if not isinstance(given, str):
        return f"the DataFrame of {name}"
    return str(Location.of(given)) if is_local(given) else given


def read_input(cluster: Cluster, name: str, given: str | DataFrame, spec: InputSpec) -> Source:
    """Read a table, and say which column filled which role."""
    source = read_table(cluster, given, spec)
    roles = ", ".join(f"{role} = {column}" for role, column in source.columns.items())
    cluster.progress.note(f"Read {source.rows:,} rows of {name}: {roles}")
    return source


def record_of(address: str, source: Source) -> Input:
    return Input(
        path=redact(address),
        rows=source.rows,
        malformed=source.malformed,
        columns=source.columns,
        is_dump=source.is_dump,
    )


def _findings(cluster: Cluster, audit: str) -> Findings:
    return AuditFolder(Location.of(audit, cluster.spark.conf.getAll)).findings(cluster)


def _docs(table: pa.Table) -> pa.Table:
    return table.select(["doc"])


def _public_docs(posts: pa.Table) -> pa.Table:
    docs = posts["doc"].filter(pc.invert(posts["private"])).cast(pa.string())
    return pa.table({"doc": pc.unique(docs)})


def _texts(titles: pa.Table) -> pa.Table:
    parts = [
        titles[name].fill_null("") for name in ("title", "text") if name in titles.column_names
    ]
    text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(*parts, "\n"))
    return pa.table({"doc": titles["doc"], "text": text}).filter(pc.field("text") != "")
