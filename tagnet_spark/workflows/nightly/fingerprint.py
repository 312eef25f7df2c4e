"""A value that changes whenever a night's inputs or settings do."""

import hashlib
import json
from importlib.metadata import version

from tagnet_spark.engine.session import StartSpark
from tagnet_spark.ingest.files import describe_files
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs


def fingerprint(start_spark: StartSpark, inputs: Inputs, settings: Settings) -> str:
    files = [describe_files(path) if isinstance(path, str) else None for path in inputs]
    described = json.dumps([version("tagnet-spark"), settings.of_run(), files], default=str)
    return hashlib.sha256(described.encode()).hexdigest()
