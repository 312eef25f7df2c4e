"""All the settings in one flat model, so that one TOML file serves every command."""

from typing import Any

from tagnet_spark.settings.audit import AuditSettings
from tagnet_spark.settings.cleaning import CleaningSettings
from tagnet_spark.settings.engine import EngineSettings
from tagnet_spark.settings.evaluate import EvaluateSettings
from tagnet_spark.settings.graph import GraphSettings
from tagnet_spark.settings.input import InputSettings
from tagnet_spark.settings.lists import ListSettings
from tagnet_spark.settings.nightly import NightlySettings, PublishSettings
from tagnet_spark.settings.ranker import RankerSettings
from tagnet_spark.settings.reduce import EcaMethodSettings, ReduceSettings


class RunSettings(
    ListSettings,
    RankerSettings,
    GraphSettings,
    EcaMethodSettings,
    CleaningSettings,
    InputSettings,
):
    """Everything that can change the lists of a run."""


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
