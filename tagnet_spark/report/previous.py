"""The run that tonight's is compared with."""

from tagnet_spark.core.errors import InputError
from tagnet_spark.store.manifest import STAGE_TITLES, Manifest
from tagnet_spark.store.runs import Runs


def previous_manifest(runs: Runs) -> Manifest | None:
    """The published run's. Damage to it costs only the comparison."""
    try:
        manifest = runs.published().manifest()
    except (InputError, OSError):
        return None
    return manifest if STAGE_TITLES.keys() <= manifest.counts.keys() & manifest.papers_per else None
