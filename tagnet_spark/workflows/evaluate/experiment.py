"""The whole evaluation: read and clean once, then hide, recommend and judge for each split."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version

import pyarrow as pa

from tagnet_spark.clean.funnel import Cleaned
from tagnet_spark.core.errors import InputError
from tagnet_spark.core.location import Location
from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.session import StartSpark
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import check_input
from tagnet_spark.ingest.read import read_posts
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.methods.registry import load_method
from tagnet_spark.report.page import write_evaluation_report
from tagnet_spark.store.evaluations import Evaluation
from tagnet_spark.store.parquet import write_parts
from tagnet_spark.store.runs import new_id
from tagnet_spark.store.summary import Result, Summary
from tagnet_spark.workflows.evaluate.grid import Cell, expand
from tagnet_spark.workflows.evaluate.results import summarise
from tagnet_spark.workflows.evaluate.settings import EvaluateSettings
from tagnet_spark.workflows.evaluate.splits import Splitter
from tagnet_spark.workflows.evaluate.trial import Outcome, try_cells
from tagnet_spark.workflows.settings import RunSettings, Settings
from tagnet_spark.workflows.sources import Inputs


def evaluate(
    start_spark: StartSpark,
    inputs: Inputs,
    test: str | None,
    out: str,
    settings: Settings,
    progress: Progress,
) -> Evaluation:
    """Compare methods on seeded splits or, given a `test` file, on the posts that it lists."""
    cells = expand(settings)
    inputs.check(settings)
    if test is not None:
        if settings.hide != "random":
            raise InputError("--test and --hide both say which posts to hide: give only one")
        check_input(test, kinds.posts(_test_format(settings)))
    started = datetime.now(UTC)
    evaluation = Evaluation(Location.of(out), new_id(started))
    experiment = _Experiment(evaluation, cells, settings, progress)
    recorded = {*RunSettings.model_fields, *EvaluateSettings.model_fields} - {"method", "top"}
    with evaluation.in_progress():
        with start_spark() as cluster:
            cleaned = experiment.clean(cluster, inputs)
            results = experiment.compare(cluster, cleaned, test)
        summary = Summary(
            id=evaluation.id,
            tagnet_version=version("tagnet-spark"),
            started=started,
            inputs={name: path for name, path in dict(inputs._asdict(), test=test).items() if path},
            settings=settings.model_dump(mode="json", include=recorded),
            warnings=experiment.warnings,
            counts={stage: survey.counts for stage, survey in cleaned.surveys.items()},
            pruning_rounds=cleaned.pruning_rounds,
            results=results,
            seconds=progress.seconds,
            papers_per={stage: survey.papers_per for stage, survey in cleaned.surveys.items()},
        )
        write_evaluation_report(evaluation.report, summary)
        evaluation.save(summary)
    return evaluation


@dataclass(frozen=True)
class _Experiment:
    evaluation: Evaluation
    cells: list[Cell]
    settings: Settings
    progress: Progress
    warnings: list[str] = field(default_factory=list)

    def clean(self, cluster: Cluster, inputs: Inputs) -> Cleaned:
        with self.progress.stage("read"):
            sources = inputs.read(cluster, self.settings)
        for name, source in sources.given().items():
            if source.malformed:
                folder = self.evaluation.malformed / name
                write_parts(source.rejects, folder)
                self.warnings.append(f"Malformed rows skipped: {source.malformed:,}. See {folder}")
        if sources.linkouts is None:
            self.warnings.append("Spam removal was skipped, because no linkouts were given.")
        # A corpus is worth evaluating on as long as one of the methods can use it.
        hardiest = min(self.cells, key=lambda cell: load_method(cell.settings.method).reads_pruned)
        return sources.clean(hardiest.settings, self.progress)

    def compare(self, cluster: Cluster, cleaned: Cleaned, test: str | None) -> list[Result]:
        corpus, cells = cleaned.corpora.unpruned, self.cells
        outcomes = Blocks.union(
            list(self._trials(cluster, Splitter.of(corpus, self.settings), test))
        )
        with self.progress.stage("summarise"):
            write_parts(
                outcomes.map(lambda outcome: _labelled(outcome, cells)),
                self.evaluation.targets,
            )
            documents = cleaned.surveys["spam_removed"].counts.documents
            return summarise(outcomes, cells, corpus.shards, documents)

    def _trials(
        self, cluster: Cluster, splitter: Splitter, test: str | None
    ) -> Iterator[Blocks[Outcome]]:
        settings = self.settings
        for targets in dict.fromkeys(settings.targets):
            cells = {
                at: cell.settings for at, cell in enumerate(self.cells) if cell.targets == targets
            }
            for number in range(settings.splits if test is None else 1):
                with self.progress.stage(f"split {number + 1}, {targets} targets"):
                    if test is None:
                        split = splitter.seeded(targets, settings.split_seed + number)
                    else:
                        hidden = read_posts(cluster, test, _test_format(settings))
                        split = splitter.given(targets, hidden.tables, test)
                    outcomes = try_cells(cells, split, number + 1, splitter).persist()
                yield outcomes


def _test_format(settings: Settings) -> InputSettings:
    """The other input settings describe the posts; a test file has a header of its own."""
    return InputSettings(encoding=settings.encoding, date_order=settings.date_order)


def _labelled(outcome: Outcome, cells: list[Cell]) -> pa.Table:
    cell, table = cells[outcome.cell], outcome.table
    labels = {"targets": cell.targets, "label": cell.label, "split": outcome.split}
    for place, (name, value) in enumerate(labels.items()):
        table = table.add_column(place, name, pa.repeat(value, table.num_rows))
    return table
