"""The whole run: read, clean, recommend, publish."""

from dataclasses import dataclass

from tagnet_spark.clean.distributions import fit_lines, spam_warning
from tagnet_spark.core.progress import Progress
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.session import StartSpark
from tagnet_spark.methods.registry import load_method
from tagnet_spark.report.page import write_run_report
from tagnet_spark.report.previous import previous_manifest
from tagnet_spark.store.lock import locked
from tagnet_spark.store.manifest import Input, Manifest
from tagnet_spark.store.runs import Run, Runs
from tagnet_spark.workflows.outputs import save_clean, save_lists, save_sources
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs, Sources


def run(
    start_spark: StartSpark, inputs: Inputs, runs: Runs, settings: Settings, progress: Progress
) -> Run:
    """Publish a new run. If anything fails, the earlier one stays published."""
    inputs.check(settings)
    with locked(runs.folder, settings.wait_minutes, progress.note):
        for dead in runs.unfinished():
            if dead.saved_manifest() is None:
                dead.delete()
        job = Job(*runs.begin("run", settings.of_run()), settings, progress)
        try:
            with start_spark() as cluster:
                job.recommend(job.clean(job.read(cluster, inputs)))
            job.finish(runs)
        except BaseException:
            job.run.delete()
            raise
        runs.publish(job.run)
    return job.run


@dataclass(frozen=True)
class Job:
    """The stages. Each saves its part of the run, and records it in the manifest."""

    run: Run
    manifest: Manifest
    settings: Settings
    progress: Progress

    def read(self, cluster: Cluster, inputs: Inputs) -> Sources:
        with self.progress.stage("read"):
            sources = inputs.read(cluster, self.settings)
            save_sources(sources.given(), self.run)
        for name, source in sources.given().items():
            path, bad = getattr(inputs, name), source.malformed
            self.manifest.inputs[name] = Input(path=path, rows=source.rows, malformed=bad)
            if bad:
                self.warn(
                    f"{path}: malformed rows skipped: {bad:,}. See {self.run.malformed / name}"
                )
        self.manifest.audit = sources.audit.result if sources.audit else None
        if sources.linkouts is None:
            self.warn("Spam removal was skipped, because no linkouts were given.")
        return sources

    def clean(self, sources: Sources) -> Corpora:
        cleaned = sources.clean(self.settings, self.progress)
        self.manifest.record(cleaned.surveys, cleaned.pruning_rounds)
        with self.progress.stage("write clean rows"):
            save_clean(cleaned.corpora.pruned, self.run)
        return cleaned.corpora

    def recommend(self, corpora: Corpora, compare_with: Run | None = None) -> None:
        with self.progress.stage("recommend"):
            lists = load_method(self.settings.method).recommend(corpora, self.settings)
            self.manifest.output = save_lists(lists.tables, self.run, compare_with)
            if lists.save_model:
                lists.save_model(self.run.model)
        if not self.manifest.output.lists:
            self.warn("No list has a suggestion: the neighbours hold nothing new to anyone.")

    def finish(self, runs: Runs) -> None:
        manifest, before = self.manifest, previous_manifest(runs)
        manifest.fits = {stage: fit_lines(sizes) for stage, sizes in manifest.papers_per.items()}
        if before and (warning := spam_warning(before, manifest)):
            self.warn(warning)
        manifest.seconds |= self.progress.seconds
        write_run_report(self.run, manifest, before)
        self.run.manifest_file.write_json(manifest.model_dump(mode="json"))

    def warn(self, message: str) -> None:
        self.manifest.warnings.append(message)
