"""A value that changes whenever a night's inputs or settings do."""

import hashlib
import json
from contextlib import ExitStack
from functools import cache
from importlib.metadata import version

from tagnet_spark.engine.session import StartSpark
from tagnet_spark.ingest.read import input_version
from tagnet_spark.workflows.settings import Settings
from tagnet_spark.workflows.sources import Inputs


def fingerprint(start_spark: StartSpark, inputs: Inputs, settings: Settings) -> str:
    # An audit's folder also changes while the next audit runs, but its pointer does not.
    audit = inputs.audit and f"{inputs.audit.rstrip('/')}/audit.json"
    with ExitStack() as stack:
        cluster = cache(lambda: stack.enter_context(start_spark()))
        versions = [
            input_version(path, cluster) if isinstance(path, str) else None
            for path in inputs._replace(audit=audit)
        ]
    described = json.dumps([version("tagnet-spark"), settings.of_run(), versions])
    return hashlib.sha256(described.encode()).hexdigest()
