"""The pipeline for an unattended run: guarded, resumable, and a no-op when nothing has changed."""

import hashlib
import json
from contextlib import suppress
from importlib.metadata import version

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.session import StartSpark
from tagnet_spark.ingest.check import check_whole
from tagnet_spark.ingest.files import describe_files
from tagnet_spark.store.lock import locked
from tagnet_spark.store.manifest import Manifest
from tagnet_spark.store.runs import Run, Runs
from tagnet_spark.workflows.nightly.checkpoint import load_corpora, save_corpora
from tagnet_spark.workflows.run import Job
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs


def run_nightly(
    start_spark: StartSpark, inputs: Inputs, runs: Runs, settings: Settings, progress: Progress
) -> Run | None:
    """The new run, or None if these files and settings have had theirs."""
    with locked(runs.folder, settings.wait_minutes, progress.note):
        fingerprint = _fingerprint(inputs, settings)
        resumed = _resumable(runs, fingerprint)
        latest = runs.latest()
        # The newest run counts even when it is not published, or cron would undo a rollback.
        done = [latest, *runs.finished()[-1:]] if latest else []
        if any(run.manifest().fingerprint == fingerprint for run in done):
            _drop_old_runs(runs, settings.keep)
            return None
        inputs.check(settings)
        for path in filter(None, (inputs.posts, inputs.linkouts)):
            check_whole(path)
        job = Job(
            *(resumed or runs.begin("nightly", settings.of_run(), fingerprint)), settings, progress
        )
        try:
            if "recommend" not in job.manifest.seconds:
                with start_spark() as cluster:
                    _run_stages(cluster, job, inputs, latest)
        except InputError:
            job.run.delete()
            raise
        job.finish(runs)
        runs.publish(job.run)
        _drop_old_runs(runs, settings.keep)
    return job.run


def _run_stages(cluster: Cluster, job: Job, inputs: Inputs, latest: Run | None) -> None:
    if job.manifest.counts:
        job.progress.note(f"Resuming run {job.run.id} after its cleaning")
        corpora = load_corpora(cluster, job.run.checkpoint)
    else:
        sources = job.read(cluster, inputs)
        if _fingerprint(inputs, job.settings) != job.manifest.fingerprint:
            raise InputError(f"{inputs.posts}: an input changed while it was being read")
        if latest and not job.settings.allow_shrink:
            _refuse_shrunk(job.manifest, latest.manifest(), job.settings.max_shrink)
        corpora = job.clean(sources)
        with job.progress.stage("checkpoint"):
            save_corpora(corpora, job.run.checkpoint)
        _save_progress(job)
    job.recommend(corpora, compare_with=latest)
    _save_progress(job)


def _save_progress(job: Job) -> None:
    job.manifest.seconds |= job.progress.seconds
    job.run.marker.write_json(job.manifest.model_dump(mode="json"))


def _fingerprint(inputs: Inputs, settings: Settings) -> str:
    files = [path and describe_files(path) for path in inputs]
    described = json.dumps([version("tagnet-spark"), settings.of_run(), files], default=str)
    return hashlib.sha256(described.encode()).hexdigest()


def _resumable(runs: Runs, fingerprint: str) -> tuple[Run, Manifest] | None:
    """The dead run to go on with, if any. The others are deleted."""
    latest, found = runs.latest(), None
    for run in runs.unfinished():
        saved = run.saved_manifest()
        if saved and (saved.fingerprint, saved.previous) == (fingerprint, latest and latest.id):
            found = run, saved
        else:
            run.delete()
    return found


def _refuse_shrunk(tonight: Manifest, last: Manifest, max_shrink: float) -> None:
    for name in ("posts", "linkouts"):
        before, now = last.inputs.get(name), tonight.inputs.get(name)
        if before and (now.rows if now else 0) < before.rows * (1 - max_shrink):
            found = f"{now.path}: has {now.rows:,} rows" if now else f"there are no {name}"
            raise InputError(
                f"{found}, but run {last.id} read {before.rows:,} from {before.path}; "
                "if that is right, pass --allow-shrink"
            )


def _drop_old_runs(runs: Runs, keep: int) -> None:
    """Spares the published run, the one that it replaced, and all that `tagnet run` made."""
    latest = runs.latest()
    spared = {latest.id, latest.manifest().previous} if latest else set()
    nightly = []
    for run in runs.finished():
        with suppress(InputError):  # a run that cannot be read is not known to be a nightly one
            nightly += [run] if run.manifest().command == "nightly" else []
    for run in nightly[:-keep]:
        if run.id not in spared:
            run.delete()
