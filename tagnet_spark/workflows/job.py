"""The stages of a run. Each saves its part in the draft, and records it in the manifest."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.clean.distributions import fit_lines, spam_warning
from tagnet_spark.core.errors import InputError, redact
from tagnet_spark.core.progress import Progress
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.names import LIST_SCHEMA, ROW_SCHEMA
from tagnet_spark.corpus.vocabulary import cut_ranges
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.engine.cluster import Cluster
from tagnet_spark.ingest.read import Source
from tagnet_spark.methods.method import Recommendations
from tagnet_spark.methods.tables import extra_tables
from tagnet_spark.report.page import write_run_report
from tagnet_spark.report.previous import previous_manifest
from tagnet_spark.store.manifest import Manifest, Output, TrainingRecord
from tagnet_spark.store.parquet import Tally, write_parts
from tagnet_spark.store.publishing import Draft, write_record
from tagnet_spark.store.runs import Run, Runs
from tagnet_spark.workflows.exposure import run_exposure
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs, Sources, record_of

LOOKUP_ROWS = 1 << 13
"""The rows in a row group of links or titles, which is what looking up one document reads."""
_LOOKUPS = {"linkouts": ("links", "url"), "titles": ("titles", "title")}


@dataclass(frozen=True)
class Job:
    runs: Runs
    draft: Draft
    manifest: Manifest
    settings: Settings
    progress: Progress

    @cached_property
    def run(self) -> Run:
        return Run(self.draft.folder)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.draft.confirm_lock()
        with self.progress.stage(name):
            yield
        self.manifest.seconds |= self.progress.seconds

    def warn(self, message: str) -> None:
        if redact(message) not in self.manifest.warnings:  # a resumed run repeats some steps
            self.manifest.warnings.append(redact(message))

    def save(
        self, name: str, tables: Blocks[pa.Table], schema: pa.Schema, tally: Tally = lambda _: {}
    ) -> Counter[str]:
        totals = write_parts(tables, self.run.folder / name, tally, schema)
        self.manifest.tables[name] = totals["rows"]
        return totals

    def read(self, cluster: Cluster, inputs: Inputs) -> Sources:
        with self.stage("read"):
            sources = inputs.read(cluster, self.settings)
            for name, source in sources.given().items():
                self._keep_input(name, inputs.address(name), source)
        self.manifest.audit = sources.audit.result if sources.audit else None
        return sources

    def _keep_input(self, name: str, address: str, source: Source) -> None:
        self.manifest.inputs[name] = record_of(address, source)
        if source.malformed:
            folder = self.run.malformed / name
            write_parts(source.rejects, folder)
            self.warn(f"{address}: malformed rows skipped: {source.malformed:,}. See {folder}")
        if name in _LOOKUPS:
            table, column = _LOOKUPS[name]
            schema = pa.schema({"doc": "string", column: "string"})
            self.save(table, _sorted_by_doc(source, column, self.settings.block_rows), schema)

    def refuse_shrunk(self) -> None:
        """Against the published run or, if its manifest is damaged, the newest that has one."""
        earlier = (self.runs.latest(), *reversed(self.runs.finished()))
        last = next(filter(None, (run.intact_manifest() for run in earlier if run)), None)
        if last is None or self.settings.allow_shrink:
            return
        for name in ("posts", "linkouts"):
            before, now = last.inputs.get(name), self.manifest.inputs.get(name)
            if before and (now.rows if now else 0) < before.rows * (1 - self.settings.max_shrink):
                found = f"{now.path}: has {now.rows:,} rows" if now else f"there are no {name}"
                raise InputError(
                    f"{found}, but run {last.id} read {before.rows:,} from {before.path}; "
                    "if that is right, pass --allow-shrink"
                )
        posts = self.manifest.inputs["posts"]
        if (
            column := last.inputs["posts"].columns.get("private")
        ) and "private" not in posts.columns:
            raise InputError(
                f"{posts.path}: nothing marks private posts, but run {last.id} read them from "
                f"{column}; name the column with --columns private=NAME, or pass --allow-shrink"
            )

    def refuse_empty(self) -> None:
        """An empty night would replace every list that a site shows."""
        last = previous_manifest(self.runs)
        if (
            last
            and last.output.lists
            and not (self.manifest.output.lists or self.settings.allow_shrink)
        ):
            raise InputError(
                f"no list has a suggestion, but run {last.id} had {last.output.lists:,} lists. "
                "Check --only and --exclude; if that is right, pass --allow-shrink"
            )

    def clean(self, sources: Sources) -> Corpora:
        cleaned = sources.clean(self.settings, self.progress)
        self.manifest.record(cleaned.surveys, cleaned.pruning_rounds)
        for note in sources.notes(cleaned):
            self.warn(note)
        with self.stage("write clean rows"):
            self.save("clean", cleaned.corpora.pruned.tagged_tables(), ROW_SCHEMA)
        return cleaned.corpora

    def save_lists(self, made: Recommendations, schema: pa.Schema = LIST_SCHEMA) -> None:
        """`schema` serves if there is no list at all."""
        totals = self.save("recommendations", made.tables, schema, _tally)
        new = totals["new"] if "new" in schema.names else None
        self.manifest.output = Output(
            lists=totals["lists"], suggestions=totals["rows"], new_suggestions=new
        )
        if not totals["lists"]:
            self.warn("No list has a suggestion: nothing that may be suggested is new to anyone.")
        if made.save_model:
            self.run.model.delete()
            made.save_model(self.run.model)
        if made.training:
            self._record_training(*made.training)

    def _record_training(self, retrained: bool, held_back: float | None) -> None:
        manifest = self.manifest
        day, posts = manifest.day or manifest.started.date(), manifest.counts["spam_removed"].posts
        if held_back is not None:
            manifest.held_back[day] = held_back
        if manifest.training and not retrained:
            day, posts = manifest.training.checked, manifest.training.posts
        manifest.training = TrainingRecord(
            retrained=retrained, held_back=held_back, checked=day, posts=posts
        )

    def save_extra_tables(self, corpora: Corpora) -> None:
        with self.stage("make further tables"):
            for name, schema, tables in extra_tables(corpora, self.settings):
                self.save(name, tables, schema)
            self.manifest.exposure = run_exposure(self.run, self.manifest, corpora)

    def publish(self) -> Run:
        self.draft.confirm_lock()
        manifest, before = self.manifest, previous_manifest(self.runs)
        manifest.fits = {stage: fit_lines(sizes) for stage, sizes in manifest.papers_per.items()}
        if before and (warning := spam_warning(before, manifest)):
            self.warn(warning)
        write_run_report(self.run, manifest, before)
        write_record(self.run.manifest_file, manifest.model_dump(mode="json"))
        self.runs.publish(self.draft)
        return self.run


def _sorted_by_doc(source: Source, column: str, block_rows: int) -> Blocks[pa.Table]:
    shards = source.tables.cluster.shard_count(source.rows, block_rows)
    *_, ranges = cut_ranges(source.sample, shards)

    def split(table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
        known = table.select(["doc", column]).drop_null()
        return enumerate(map(known.take, ranges.positions(known["doc"].combine_chunks())))

    def sort(pieces: list[pa.Table]) -> Iterator[pa.Table]:
        table = pa.concat_tables(pieces).combine_chunks().sort_by("doc")
        return (table.slice(start, LOOKUP_ROWS) for start in range(0, len(table), LOOKUP_ROWS))

    return source.tables.flat_map(split).exchange(shards).flat_map(sort)


def _tally(lists: pa.Table) -> dict[str, int]:
    flags = {"lists": pc.equal(lists["rank"], 1)}
    if "new" in lists.column_names:
        flags["new"] = lists["new"]
    return {name: pc.sum(column, min_count=0).as_py() for name, column in flags.items()}
