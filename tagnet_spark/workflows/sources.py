"""The inputs of a job: where they are, and what they hold once read."""

from typing import NamedTuple

import pyarrow as pa
from pyspark import RDD, SparkContext

from tagnet_spark.clean.spam import MarkedCorpus, mark_spam
from tagnet_spark.ingest.check import check_inputs
from tagnet_spark.ingest.read import Source, read_linkouts, read_posts, read_titles
from tagnet_spark.workflows.audit.folder import AuditFolder, Findings
from tagnet_spark.workflows.settings import Settings


class Sources(NamedTuple):
    inputs: "Inputs"
    posts: Source
    linkouts: Source | None = None
    titles: Source | None = None
    audit: Findings | None = None

    def given(self) -> dict[str, Source]:
        return {name: part for name, part in self._asdict().items() if isinstance(part, Source)}

    def mark_spam(self, settings: Settings) -> MarkedCorpus:
        linked = _column(self.linkouts.tables, "doc") if self.linkouts else None
        if self.audit and linked is not None:
            linked += self.audit.good_documents
        return mark_spam(self.posts, linked, self.audit.spammers if self.audit else None, settings)


class Inputs(NamedTuple):
    posts: str
    linkouts: str | None = None
    titles: str | None = None
    audit: str | None = None

    def check(self, settings: Settings) -> None:
        """Refuse what can be seen to be wrong before Spark starts."""
        check_inputs(self.posts, self.linkouts, self.titles, settings)
        if self.audit is not None:
            AuditFolder(self.audit).check()

    def read(self, sc: SparkContext, settings: Settings) -> Sources:
        return Sources(
            self,
            read_posts(sc, self.posts, settings),
            None if self.linkouts is None else read_linkouts(sc, self.linkouts, settings),
            None if self.titles is None else read_titles(sc, self.titles, settings),
            None if self.audit is None else AuditFolder(self.audit).findings(sc),
        )


def _column(tables: RDD[pa.Table], name: str) -> RDD[pa.Array]:
    return tables.map(lambda table: table[name].combine_chunks())
