"""What a person sees while a job runs, and after it."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from tagnet_spark.core.errors import printable
from tagnet_spark.core.progress import Progress
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.store.manifest import STAGE_TITLES, CleaningStage, Counts

if TYPE_CHECKING:
    from tagnet_spark.core.location import Location
    from tagnet_spark.engine.cluster import Cluster
    from tagnet_spark.store.runs import Run


def plain_table(*headings: str) -> Table:
    return Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


class Terminal(Progress):
    def __init__(self, *, verbose: bool = False) -> None:
        super().__init__()
        self.verbose = verbose
        self.console = Console(markup=False, emoji=False, highlight=False)
        self._cluster: Cluster | None = None
        self._running = ExitStack()

    def close(self) -> None:
        self._running.close()

    def note(self, message: str) -> None:
        self.console.print(printable(message), soft_wrap=True)

    def spark(self, settings: EngineSettings) -> AbstractContextManager["Cluster"]:
        """The command's one session, which starts on first use and lasts until `close`."""
        if self._cluster is None:
            with self.stage("start Spark"):
                from tagnet_spark.engine.session import start_spark

                session = start_spark(settings, self, verbose=self.verbose)
                self._cluster = self._running.enter_context(session)
        return nullcontext(self._cluster)

    def locate(self, address: str, settings: EngineSettings) -> "Location":
        """A folder that a job works in. A remote one has the session's mounts and credentials.

        A submitted job starts Spark at once, since YARN fails an application that never does.
        """
        from tagnet_spark.core.location import Location, is_remote

        if not is_remote(address) and "PYSPARK_GATEWAY_PORT" not in os.environ:
            return Location.of(address)
        with self.spark(settings) as cluster:
            return Location.of(address, cluster.spark.conf.getAll)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start, spinner, title = time.monotonic(), Spinner("dots"), name[0].upper() + name[1:]

        def status() -> Spinner:
            spinner.update(
                text=Text(f"{title:<28}{time.monotonic() - start:6.1f} s  {self._tasks()}")
            )
            return spinner

        with ExitStack() as shown, super().stage(name):
            if self.console.is_terminal:
                shown.enter_context(
                    Live(console=self.console, get_renderable=status, transient=True)
                )
            yield
        self.note(f"  {title:<28}{time.monotonic() - start:6.1f} s")

    def show_counts(self, stages: dict[CleaningStage, Counts]) -> None:
        table = plain_table("")
        for name in Counts.model_fields:
            table.add_column(name, justify="right")
        for stage, counts in stages.items():
            table.add_row(STAGE_TITLES[stage], *(f"{count:,}" for _, count in counts))
        self.console.print("", table, "")

    def summarise(self, run: "Run") -> None:
        manifest = run.manifest()
        self.show_counts(manifest.counts)
        for warning in manifest.warnings:
            self.note(f"Note: {warning}")
        output, method = manifest.output, manifest.settings["method"]
        new = "" if output.new_suggestions is None else f", {output.new_suggestions:,} of them new"
        self.note(
            f"Made {output.lists:,} lists by `{method}`: {output.suggestions:,} suggestions{new}."
        )
        if manifest.command == "nightly" and (training := manifest.training):
            kept = f"the earlier model, last trained or checked on {training.checked}"
            self.note(f"They come from {'a fresh model' if training.retrained else kept}.")
        self.note(f"Published {run.folder}")
        self.note(f"Report: {run.report}")

    def _tasks(self) -> str:
        if self._cluster is None or not self._cluster.is_classic:
            return ""
        tracker = self._cluster.spark.sparkContext.statusTracker()
        stages = filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))
        return "  ".join(f"{info.numCompletedTasks}/{info.numTasks} tasks" for info in stages)
