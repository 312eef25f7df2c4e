"""Which earlier runs a night resumes, repeats or deletes."""

from collections.abc import Callable
from functools import partial

from tagnet_spark.core.location import Location
from tagnet_spark.store.checksums import DamageError
from tagnet_spark.store.lock import Lock
from tagnet_spark.store.manifest import Manifest
from tagnet_spark.store.publishing import verify_written
from tagnet_spark.store.runs import Run, Runs


def resumable(runs: Runs, fingerprint: str) -> tuple[Location, Manifest] | None:
    """The dead run to go on with, if any. The others are deleted."""
    latest, found = runs.latest(), None
    for run in runs.unfinished():
        saved = run.saved_manifest()
        same = saved and (saved.fingerprint, saved.previous) == (fingerprint, latest and latest.id)
        if saved and same and _passes(partial(verify_written, run.folder)):
            found = run.folder, saved
        else:
            run.delete()
    return found


def is_done(runs: Runs, fingerprint: str) -> bool:
    """The newest run counts even when it is not published, or cron would undo a rollback.

    A damaged run is made again.
    """
    latest = runs.latest()
    if latest is None or not _passes(latest.verify_tables, latest.verify_model):
        return False
    manifests = (run.intact_manifest() for run in (latest, *runs.finished()[-1:]))
    return any(manifest and manifest.fingerprint == fingerprint for manifest in manifests)


def drop_old_runs(runs: Runs, keep: int, lock: Lock) -> None:
    """Spares the published run and, unless only one is kept, the run that it replaced."""
    latest = runs.published()
    spared = {latest.id, latest.manifest().previous if keep > 1 else None}
    for run in list(filter(_is_nightly, runs.finished()))[:-keep]:
        if run.id not in spared:
            lock.confirm()
            run.delete()


def _is_nightly(run: Run) -> bool:
    manifest = run.intact_manifest()
    return manifest.command == "nightly" if manifest else run.history.exists()


def _passes(*checks: Callable[[], None]) -> bool:
    try:
        for check in checks:
            check()
    except DamageError:
        return False
    return True
