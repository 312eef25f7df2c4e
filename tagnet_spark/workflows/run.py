"""The whole run: read, clean, recommend, publish."""

from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.session import StartSpark
from tagnet_spark.methods.registry import load_method
from tagnet_spark.store.lock import locked
from tagnet_spark.store.publishing import drafting
from tagnet_spark.store.runs import Run, Runs
from tagnet_spark.workflows.job import Job
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs


def run(
    start_spark: StartSpark,
    inputs: Inputs,
    runs: Runs,
    settings: Settings,
    progress: Progress,
    *,
    refuse_shrunk: bool = False,
) -> Run:
    """Publish a new run. If anything fails, the earlier one stays published."""
    inputs.check(settings)
    with locked(runs.folder, settings.wait_minutes, progress.note) as lock:
        for dead in runs.unfinished():
            if dead.saved_manifest() is None:  # `nightly` may yet resume the others
                dead.delete()
        folder, manifest = runs.begin("run", settings.of_run())
        with drafting(folder, lock) as draft, start_spark() as cluster:
            job = Job(runs, draft, manifest, settings, progress)
            sources = job.read(cluster, inputs)
            if refuse_shrunk:
                job.refuse_shrunk()
            corpora = job.clean(sources)
            with job.stage("recommend"):
                job.save_lists(load_method(settings.method).recommend(corpora, settings))
            job.save_extra_tables(corpora)
            return job.publish()
