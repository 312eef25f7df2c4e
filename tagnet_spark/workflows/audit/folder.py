"""An audit's folder: the answers so far, and the result that `run` and `nightly` apply."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import pyarrow as pa
from pydantic import BaseModel

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.store.manifest import Counts
from tagnet_spark.store.publishing import Draft
from tagnet_spark.store.tables import ParquetPart, StoredTable

_RESULT = r"^result-\d{8}T\d{12}Z$"
_APPLIED = ("good_documents", "spammers")


class AuditSummary(BaseModel):
    format_version: Literal[1] = 1
    result: str
    """The folder that holds the tables."""
    read: Counts
    questionable: Counts
    """The rows whose document has no linkout."""
    good: Counts
    """Of those, the rows of a document found good and a user who is no spammer."""
    spammers: int
    open_documents: int
    """Those with no verdict that someone other than a spammer holds."""
    verdicts: int
    """How many of the questionable documents have one."""
    lookups: int
    """Verdicts that this audit fetched."""
    unanswered: int


class Findings(NamedTuple):
    result: str
    good_documents: Blocks[pa.Array]
    spammers: Blocks[pa.Array]


class AuditFolder:
    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self.pointer = self.folder / "audit.json"
        self.journal = self.folder / "_lookups"

    def summary(self) -> AuditSummary:
        if not self.pointer.exists():
            raise InputError(f"{self.folder}: no finished audit here (there is no audit.json)")
        try:
            return AuditSummary.model_validate(self.pointer.read_json())
        except ValueError as error:
            raise InputError(f"{self.pointer}: damaged, or written by a newer tagnet") from error

    def result(self) -> Location:
        return self.folder / self.summary().result

    def parts(self, name: str) -> list[ParquetPart]:
        table = StoredTable(self.result() / name)
        if not table.parts:
            raise InputError(f"{table.folder}: missing; run `tagnet audit` again")
        table.count()
        return table.parts

    def check(self) -> None:
        for table in _APPLIED:
            self.parts(table)

    def findings(self, cluster: Cluster) -> Findings:
        ids = (Blocks.of(cluster, self.parts(table)).flat_map(_read_ids) for table in _APPLIED)
        return Findings(str(self.result()), *ids)

    def new_result(self) -> Location:
        return self.folder / f"result-{stamp()}"

    def publish(self, draft: Draft, summary: AuditSummary) -> None:
        """The result before this one stays, since a run may be reading it."""
        draft.publish(self.pointer, summary.model_dump())
        results = [child for child in self.folder.children() if re.match(_RESULT, child.name)]
        for old in [result for result in results if result.name != summary.result][:-1]:
            old.delete()


def stamp() -> str:
    return datetime.now(UTC).strftime("%Y%m%dT%H%M%S%fZ")


def _read_ids(part: ParquetPart) -> Iterator[pa.Array]:
    return (table[0].cast(pa.string()).combine_chunks() for table in part.read())
