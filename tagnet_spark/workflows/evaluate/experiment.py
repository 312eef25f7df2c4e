"""The whole evaluation: read and clean once, then hide, recommend and judge for each split."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version

from pyspark.sql import DataFrame

from tagnet_spark.core.location import Location
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.engine.session import StartSpark
from tagnet_spark.ingest import kinds
from tagnet_spark.ingest.check import check_input
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.lists import lists
from tagnet_spark.ingest.read import Source
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.methods.registry import METHODS, load_method
from tagnet_spark.report.page import write_evaluation_report
from tagnet_spark.store.evaluations import Evaluation
from tagnet_spark.store.manifest import Input
from tagnet_spark.store.parquet import write_parts
from tagnet_spark.store.publishing import drafting, new_id
from tagnet_spark.store.summary import Summary
from tagnet_spark.workflows.evaluate.comparison import Comparison
from tagnet_spark.workflows.evaluate.grid import check_plan, expand
from tagnet_spark.workflows.evaluate.outside import OutsideLists, Recommender
from tagnet_spark.workflows.evaluate.plan import plan_splits, target_kinds, without_tag_methods
from tagnet_spark.workflows.evaluate.settings import EvaluateSettings
from tagnet_spark.workflows.evaluate.splits import Splitter
from tagnet_spark.workflows.exposure import count_suggestible
from tagnet_spark.workflows.settings import RunSettings, Settings
from tagnet_spark.workflows.sources import Inputs, address_of, read_input, record_of

_RECORDED = {*RunSettings.model_fields, *EvaluateSettings.model_fields} - {"method", "top", "with_"}


@dataclass(frozen=True)
class Experiment:
    inputs: Inputs
    test: str | DataFrame | None
    """The posts to hide, if they are not to be chosen."""
    outside: Mapping[str, str | DataFrame | Recommender]
    settings: Settings
    _started: datetime = field(default_factory=lambda: datetime.now(UTC))
    _readings: dict[str, Input] = field(default_factory=dict)
    _warnings: list[str] = field(default_factory=list)

    def check(self) -> None:
        """Refuse what can be seen to be wrong before Spark starts."""
        check_plan(self.settings, list(self.outside), self.test is not None)
        self.inputs.check(self.settings)
        check_input(self.test, self._test_spec())
        for given in self.outside.values():
            check_input(given, lists(self.settings))

    def publish(self, start_spark: StartSpark, out: Location) -> Evaluation:
        self.check()
        evaluation = Evaluation(out, new_id(self._started))
        with drafting(evaluation.folder) as draft:
            with start_spark() as cluster:
                summary = self.conduct(cluster, evaluation)
            write_evaluation_report(evaluation.report, summary)
            evaluation.save(summary)
            draft.publish(evaluation.pointer, {"evaluation": evaluation.id})
        return evaluation

    def conduct(self, cluster: Cluster, evaluation: Evaluation | None = None) -> Summary:
        settings, progress = self.settings, cluster.progress
        for_tags = settings.task == "tags"
        with progress.stage("read"):
            sources = self.inputs.read(cluster, settings)
            for name, source in sources.given().items():
                self._record(name, self.inputs.address(name), source, evaluation)
            test, outside = self._read_own(cluster, evaluation)

        # A corpus is worth evaluating on as long as one of the methods can use it.
        cleaned = sources.clean(min(expand(settings).values(), key=_demands), progress)
        self._warnings.extend(sources.notes(cleaned))
        counts = {stage: survey.counts for stage, survey in cleaned.surveys.items()}
        tags = counts["automatic_tags_removed"].tags
        if not tags:
            settings = without_tag_methods(settings, self._warnings.append)
        with progress.stage("plan the splits"):
            prunes = not for_tags and any(map(_reads_pruned, expand(settings).values()))
            splitter = Splitter.of(cleaned.corpora, settings, prunes=prunes)
            targets = target_kinds(
                settings, has_groups=tags > 0, has_outside=bool(outside), has_test=bool(test)
            )
            plan = plan_splits(splitter, targets, test, self._warnings.append)
            suggestible = tags if for_tags else count_suggestible(cleaned.corpora, counts)
        comparison = Comparison(splitter, outside, suggestible, evaluation)
        for one in outside.values():
            one.check(len(plan))
        for number, make_split in enumerate(plan, 1):
            with progress.stage(f"split {number} of {len(plan)}"):
                comparison.add(make_split())
        with progress.stage("summarise"):
            results = comparison.results()
        for kind in sorted(set(settings.targets or ()) - {result.targets for result in results}):
            self._warnings.append(f"No split has a {kind} target.")

        paths = {name: reading.path for name, reading in self._readings.items()}
        return Summary(
            id=evaluation.id if evaluation else new_id(self._started),
            tagnet_version=version("tagnet-spark"),
            started=self._started,
            inputs=paths | ({"audit": self.inputs.address("audit")} if sources.audit else {}),
            readings=self._readings,
            settings=settings.model_dump(mode="json", include=_RECORDED),
            warnings=self._warnings,
            counts=counts,
            pruning_rounds=cleaned.pruning_rounds,
            splits=comparison.splits,
            results=results,
            seconds=progress.seconds,
            papers_per={stage: survey.papers_per for stage, survey in cleaned.surveys.items()},
        )

    def _read_own(
        self, cluster: Cluster, evaluation: Evaluation | None
    ) -> tuple[Source | None, dict[str, OutsideLists]]:
        """The inputs that only an evaluation has."""

        def read(name: str, given: str | DataFrame, spec: InputSpec) -> Source:
            source = read_input(cluster, name, given, spec)
            self._record(name, address_of(name, given), source, evaluation)
            return source

        outside, spec = {}, lists(self.settings)
        for number, (label, given) in enumerate(self.outside.items(), 1):
            source = given if callable(given) else read(f"lists-{number}", given, spec)
            outside[label] = OutsideLists(label, source, spec)
        return None if self.test is None else read("test", self.test, self._test_spec()), outside

    def _record(
        self, name: str, address: str, source: Source, evaluation: Evaluation | None
    ) -> None:
        self._readings[name] = record_of(address, source)
        if source.malformed:
            self._warnings.append(f"{address}: malformed rows skipped: {source.malformed:,}.")
            if evaluation:
                write_parts(source.rejects, evaluation.malformed / name)

    def _test_spec(self) -> InputSpec:
        """Most input settings describe the posts, and a test file usually has its own header."""
        settings = self.settings
        plain = InputSettings(encoding=settings.encoding, date_order=settings.date_order)
        return kinds.posts(settings if settings.test_like_posts else plain)


def _demands(variant: Settings) -> tuple[bool, bool]:
    return _reads_pruned(variant), not METHODS[variant.method].per_user


def _reads_pruned(variant: Settings) -> bool:
    return load_method(variant.method).reads_pruned
