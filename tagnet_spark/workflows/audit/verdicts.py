"""Verdicts on documents: the table that a user gives, and the journal of lookups."""

from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.ingest import values
from tagnet_spark.ingest.columns import OWN_ID, Columns
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.settings import TableSettings
from tagnet_spark.workflows.audit.folder import stamp
from tagnet_spark.workflows.settings import Settings

JOURNAL_PART_ROWS = 1000


class Verdict(IntEnum):
    NONE = 0
    GOOD = 1
    SPAM = 2


_WORDS = ["", "good", "spam"]


def verdict_table(settings: Settings) -> InputSpec:
    usual = {"doc": OWN_ID, "verdict": "verdict|label|status|result"}
    columns = Columns(usual, (), settings.verdict_columns, "--verdict-columns")
    return InputSpec("verdicts", columns, TableSettings(encoding=settings.encoding), _convert)


def _convert(records: Records) -> pa.Table:
    def verdicts() -> pa.Array:
        words = values.fold_tags(records.columns["verdict"].fill_null(""))
        return pc.index_in(words, pa.array(_WORDS))

    values.require(records, "doc")
    words = records.columns["verdict"]
    unknown = np.asarray(verdicts().is_null())
    records.reject(unknown, lambda row: f"the verdict {words[row].as_py()!r} is not good or spam")
    return pa.table({"doc": values.normal_ids(records.columns["doc"]), "verdict": verdicts()})


def verdicts_on(docs: pa.Array, tables: list[pa.Table], source: str) -> NDArray[np.int8]:
    """The tables' verdict on each document. `source` names them if they contradict themselves."""
    good, spam = (
        np.asarray(pc.is_in(docs, pa.chunked_array(_docs_with(verdict, tables), pa.string())))
        for verdict in (Verdict.GOOD, Verdict.SPAM)
    )
    if (both := good & spam).any():
        raise InputError(f"{source}: document {docs[both.argmax()].as_py()!r} is good and spam")
    return np.select([good, spam], [Verdict.GOOD, Verdict.SPAM]).astype(np.int8)


def _docs_with(verdict: Verdict, tables: list[pa.Table]) -> list[pa.Array]:
    return [
        table["doc"].filter(pc.equal(table["verdict"], int(verdict))).combine_chunks()
        for table in tables
    ]


class Journal:
    """Saves each answer at once. Object stores cannot append, so a small part is replaced whole."""

    def __init__(self, folder: Location) -> None:
        self._folder = folder
        self._start_part()

    def add(self, doc: str, verdict: Verdict) -> None:
        self._rows.append({"doc": doc, "verdict": _WORDS[verdict]})
        with self._part.create() as file:
            pq.write_table(pa.Table.from_pylist(self._rows), file)
        if len(self._rows) == JOURNAL_PART_ROWS:
            self._start_part()

    def _start_part(self) -> None:
        self._part = self._folder / f"part-{stamp()}.parquet"
        self._rows: list[dict[str, str]] = []
