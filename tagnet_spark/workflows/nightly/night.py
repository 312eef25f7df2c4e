"""The pipeline for an unattended run: guarded, resumable, and a no-op when nothing has changed."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.progress import Progress
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.session import StartSpark
from tagnet_spark.ingest.check import check_whole
from tagnet_spark.store.checksums import DamageError
from tagnet_spark.store.lock import locked
from tagnet_spark.store.publishing import drafting, write_record
from tagnet_spark.store.runs import Run, Runs
from tagnet_spark.workflows.job import Job
from tagnet_spark.workflows.nightly import history, steady
from tagnet_spark.workflows.nightly.checkpoint import load_corpora, save_corpora
from tagnet_spark.workflows.nightly.dumps import day_of_run
from tagnet_spark.workflows.nightly.fingerprint import fingerprint
from tagnet_spark.workflows.nightly.housekeeping import drop_old_runs, is_done, resumable
from tagnet_spark.workflows.nightly.training import continued_method
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs


class Night(NamedTuple):
    inputs: Inputs
    day: date
    warnings: Sequence[str] = ()


def run_nightly(
    start_spark: StartSpark, night: Night, runs: Runs, settings: Settings, progress: Progress
) -> Run | None:
    """The new run, or None if these inputs and settings have had theirs."""
    inputs, published = night.inputs, None
    current_version = partial(fingerprint, start_spark, inputs, settings)
    with locked(runs.folder, settings.wait_minutes, progress.note) as lock:
        version = current_version()
        resumed = resumable(runs, version)
        if not is_done(runs, version):
            inputs.check(settings)
            for address in (inputs.posts, inputs.linkouts):
                if isinstance(address, str):
                    check_whole(address)
            folder, manifest = resumed or runs.begin("nightly", settings.of_run(), version)
            manifest.day = night.day
            with drafting(folder, lock, lambda error: not isinstance(error, InputError)) as draft:
                job = Job(runs, draft, manifest, settings, progress)
                if "recommendations" not in manifest.tables:
                    with start_spark() as cluster:
                        _run_stages(cluster, job, night, current_version)
                published = job.publish()
        drop_old_runs(runs, settings.keep, lock)
    return published


def _run_stages(cluster: Cluster, job: Job, night: Night, version: Callable[[], str]) -> None:
    for warning in night.warnings:
        job.warn(warning)
    if (corpora := _resume(cluster, job)) is None:
        sources = job.read(cluster, night.inputs)
        if version() != job.manifest.fingerprint:
            raise InputError(f"{night.inputs.address('posts')}: an input changed as it was read")
        job.refuse_shrunk()
        corpora = job.clean(sources)
        with job.stage("checkpoint"):
            save_corpora(corpora, job.run.checkpoint)
        _save_progress(job)
    with job.stage("recall earlier lists"):
        steadier = _recall(job, corpora, night.day)
    with job.stage("recommend"):
        _recommend(job, corpora, steadier)
    job.save_extra_tables(corpora)
    _save_progress(job)


def _resume(cluster: Cluster, job: Job) -> Corpora | None:
    if not job.manifest.counts:
        return None
    try:
        corpora = load_corpora(cluster, job.run.checkpoint)
    except DamageError as error:
        job.progress.note(f"Starting again: {error}")
        return None
    job.progress.note(f"Resuming run {job.run.id} after its cleaning")
    return corpora


def _recall(job: Job, corpora: Corpora, tonight: date) -> steady.Steadier:
    """Reads the published run and, after a rollback or a plain `run`, the newest nightly one."""
    settings, latest = job.settings, job.runs.latest()
    newest = [run for run in job.runs.finished() if run.has("history")][-1:]
    earlier = [latest, *(run for run in newest if run.id != latest.id)] if latest else []
    users = corpora.unpruned.vocabulary.map(lambda names: names.user)
    since = tonight - timedelta(settings.new_after_days)
    tables, damage = history.recall(earlier, users, since, tonight)
    job.save("history", tables, history.SCHEMA)
    tables.unpersist()
    try:
        if latest and not damage:
            latest.verify_tables()
    except DamageError as error:
        job.warn(f"{error}. This run replaces that one.")
    for fault in damage:
        job.warn(f"{fault}. Lists whose past was lost with it have nothing marked new tonight.")
    doubtful_since = min(day_of_run(earlier[0]), tonight) if damage else None
    past = job.run.table("history")
    past.count()  # reads the footers, so that no task has to
    return steady.Steadier(past, settings.top, settings.tie_margin, tonight, doubtful_since)


def _recommend(job: Job, corpora: Corpora, steadier: steady.Steadier) -> None:
    settings, method = job.settings, continued_method(job)
    if job.manifest.previous and settings.tie_margin:
        settings = settings.model_copy(update={"top": steady.depth(settings.top)})
    made = method.recommend(corpora, settings)
    job.save_lists(made._replace(tables=made.tables.map(steadier)), steady.SCHEMA)
    job.refuse_empty()


def _save_progress(job: Job) -> None:
    job.draft.confirm_lock()
    write_record(job.draft.marker, job.manifest.model_dump(mode="json"))
