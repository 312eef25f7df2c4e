"""All the settings in one flat model, so that one TOML file serves every command."""

from typing import TYPE_CHECKING, Any, Literal

from tagnet_spark.clean.settings import CleaningSettings
from tagnet_spark.engine.settings import EngineSettings
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.methods.baselines.settings import Rp3betaSettings
from tagnet_spark.methods.graph.settings import EcaMethodSettings, MutualSettings, WalkSettings
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.registry import METHODS
from tagnet_spark.methods.related.settings import ExtraTableSettings
from tagnet_spark.store.settings import PublishSettings
from tagnet_spark.workflows.audit.settings import AuditSettings
from tagnet_spark.workflows.evaluate.settings import EvaluateSettings
from tagnet_spark.workflows.nightly.settings import NightlySettings
from tagnet_spark.workflows.reduce.settings import ReduceSettings

if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[tuple(METHODS)]


class RunSettings(
    RankerSettings,
    WalkSettings,
    MutualSettings,
    EcaMethodSettings,
    Rp3betaSettings,
    ExtraTableSettings,
    CleaningSettings,
    InputSettings,
):
    """Everything that can change the lists of a run."""

    method: MethodName = "ranker"
    """How to choose the documents."""


class Settings(
    RunSettings,
    PublishSettings,
    NightlySettings,
    AuditSettings,
    EvaluateSettings,
    ReduceSettings,
    EngineSettings,
):
    def of_run(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(RunSettings.model_fields))
