"""The whole audit: read, apply the known verdicts, look up the rest, publish."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.clean.spam import MarkedCorpus
from tagnet_spark.clean.survey import survey
from tagnet_spark.core.arrays import unpack
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.core.progress import Progress
from tagnet_spark.corpus.corpus import split_by_user
from tagnet_spark.corpus.names import Named, Names, decode_ids
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.corpus.sets import by_group
from tagnet_spark.corpus.vocabulary import cut_ranges
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.session import StartSpark
from tagnet_spark.ingest.check import check_input
from tagnet_spark.ingest.files import is_visible
from tagnet_spark.ingest.read import read_table
from tagnet_spark.store.lock import locked
from tagnet_spark.store.parquet import write_parts
from tagnet_spark.store.publishing import drafting
from tagnet_spark.workflows.audit.client import SiteClient
from tagnet_spark.workflows.audit.controls import Controls
from tagnet_spark.workflows.audit.folder import AuditFolder, AuditSummary
from tagnet_spark.workflows.audit.inquiry import Inquiry
from tagnet_spark.workflows.audit.order import still_held, with_verdict
from tagnet_spark.workflows.audit.site import CheckedSite, SiteFailure
from tagnet_spark.workflows.audit.verdicts import Journal, Verdict, verdict_table
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs, Sources


class AuditOutcome(NamedTuple):
    summary: AuditSummary
    problem: str
    """Why the last unanswered lookup failed."""
    failure: SiteFailure | None
    """What cut the lookups short."""


def audit(
    start_spark: StartSpark,
    inputs: Inputs,
    verdicts: str | None,
    out: AuditFolder,
    settings: Settings,
    progress: Progress,
) -> AuditOutcome:
    inputs.check(settings)
    if verdicts is not None:
        check_input(verdicts, verdict_table(settings))
    elif settings.url is None and not _has_answers(out):
        raise InputError("give --verdicts, --url or both")
    with locked(out.folder, settings.wait_minutes, progress.note) as lock, start_spark() as cluster:
        with progress.stage("read"):
            sources = inputs.read(cluster, settings)
        with progress.stage("apply known verdicts"):
            marked = sources.mark_spam(settings)
            inquiry = _open_inquiry(cluster, sources, marked, verdicts, out, settings)
        problem, failure = "", None
        if settings.url:
            site = CheckedSite(SiteClient(settings), _controls(sources), checks=settings.check_url)
            with progress.stage("look up documents"):
                try:
                    inquiry.look_up(site, Journal(out.journal), settings.max_lookups)
                except SiteFailure as error:
                    failure = error
            problem = site.problem
        with progress.stage("write the result"), drafting(out.new_result(), lock) as draft:
            summary = _save(inquiry, marked, draft.folder)
            out.publish(draft, summary)
    return AuditOutcome(summary, problem, failure)


def _has_answers(out: AuditFolder) -> bool:
    return any(is_visible(part.name) for part in out.journal.children())


def _open_inquiry(
    cluster: Cluster,
    sources: Sources,
    marked: MarkedCorpus,
    verdicts: str | None,
    out: AuditFolder,
    settings: Settings,
) -> Inquiry:
    """The file comes last, so that it can correct a lookup."""
    known = {}
    if _has_answers(out):
        known[str(out.journal)] = read_table(
            cluster, str(out.journal), verdict_table(Settings())
        ).tables
    if verdicts is not None:
        known[verdicts] = read_table(cluster, verdicts, verdict_table(settings)).tables
    *_, docs = cut_ranges(sources.posts.sample, len(marked.numbering.bounds.doc) - 1)
    return Inquiry.open(marked, docs, known)


def _controls(sources: Sources) -> Controls:
    assert sources.linkouts
    return sources.linkouts.tables.map(lambda table: Controls.among(table["doc"])).reduce(
        Controls.add
    )


def _save(inquiry: Inquiry, marked: MarkedCorpus, folder: Location) -> AuditSummary:
    unlinked, suspects, bounds = inquiry.current(), inquiry.suspects, marked.numbering.bounds
    starts = bounds.user

    def save_documents(name: str, verdict: Verdict) -> int:
        held = unlinked.map(
            lambda unlinked_docs: still_held(with_verdict(unlinked_docs, verdict), suspects)
        )
        return write_parts(
            held.map(lambda unlinked_docs: unlinked_docs.select(["doc"])), folder / name
        )["rows"]

    def good_rows(pair: tuple[Rows, pa.Table]) -> Rows:
        rows, unlinked_docs = pair
        good = np.isin(rows.doc, with_verdict(unlinked_docs, Verdict.GOOD)["code"])
        return rows[good & ~suspects.spammer[rows.user]]

    def name_spammers(shard: int, pages: Iterable[Names]) -> list[pa.Table]:
        spammer = suspects.spammer[starts[shard] : starts[shard + 1]]
        return [pa.table({"user": names.user.filter(spammer)}) for names in pages]

    spammers = marked.numbering.vocabulary.map_shards(name_spammers)
    pieces = inquiry.rows.zip(unlinked).flat_map(
        lambda pair: split_by_user(good_rows(pair), starts)
    )
    rows = pieces.exchange(len(starts) - 1).map(lambda parts: Rows.concat(parts).canonical())
    good = marked.corpus(rows.persist())
    named = good.named().persist()
    write_parts(named.map(_users), folder / "good_users")
    write_parts(named.map(_groups), folder / "good_groups")
    save_documents("good_documents", Verdict.GOOD)
    answered = sum(map(bool, inquiry.asked.values()))
    return AuditSummary(
        result=folder.name,
        read=survey(marked.shards.map(lambda shard: shard.rows), bounds).counts,
        questionable=survey(marked.shards.map(lambda shard: shard.rows[shard.spam]), bounds).counts,
        good=survey(good.rows, bounds).counts,
        spammers=write_parts(spammers, folder / "spammers")["rows"],
        open_documents=save_documents("open_documents", Verdict.NONE),
        verdicts=unlinked.map(
            lambda unlinked_docs: int(np.count_nonzero(unlinked_docs["verdict"]))
        ).sum(),
        lookups=answered,
        unanswered=len(inquiry.asked) - answered,
    )


def _users(named: Named) -> pa.Table:
    return pa.table({"user": named.names.user})


def _groups(named: Named) -> pa.Table:
    user, tag = unpack(by_group(named.rows).keys)
    return pa.table(
        {"user": decode_ids(named.names.user, user), "tag": decode_ids(named.names.tag, tag)}
    )
