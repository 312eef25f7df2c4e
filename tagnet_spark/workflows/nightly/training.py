"""Keeping a learned model from night to night, since training anew reshuffles every list."""

from typing import Any

from tagnet_spark.methods.method import Learner, Method
from tagnet_spark.methods.registry import load_method
from tagnet_spark.store.checksums import DamageError
from tagnet_spark.store.manifest import Manifest
from tagnet_spark.workflows.job import Job
from tagnet_spark.workflows.nightly.settings import NightlySettings

SCORES_KEPT = 30


def continued_method(job: Job) -> Method[Any]:
    """Tonight's method, with the published run's model if that is whole.

    Unless the model is stale, the manifest inherits its age.
    """
    method, latest = load_method(job.settings.method), job.runs.latest()
    before = latest.intact_manifest() if latest else None
    if not (latest and before and before.training and isinstance(method, Learner)):
        return method
    job.manifest.held_back = dict(list(before.held_back.items())[1 - SCORES_KEPT :])
    stale = _is_stale(before, job.manifest, job.settings)
    try:
        latest.verify_model()
        continued = method.continuing(latest.model, retrain=stale)
    except DamageError as error:
        job.warn(f"{error}. A new model was trained.")
        return method
    job.manifest.training = None if stale else before.training
    return continued


def _is_stale(before: Manifest, tonight: Manifest, settings: NightlySettings) -> bool:
    assert before.training
    assert tonight.day
    days = abs((tonight.day - before.training.checked).days)
    change = abs(tonight.counts["spam_removed"].posts - before.training.posts)
    return (
        days >= settings.retrain_days
        or change > settings.retrain_change * before.training.posts
        or (before.settings, before.inputs.keys()) != (tonight.settings, tonight.inputs.keys())
    )
