"""report.html: one file, with no scripts, that needs no network."""

from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tagnet_spark.clean.distributions import POSSIBLE_SPAM
from tagnet_spark.core.errors import redact
from tagnet_spark.core.location import Location
from tagnet_spark.report import figures, samples
from tagnet_spark.report.network import network
from tagnet_spark.store.lookup import describe
from tagnet_spark.store.manifest import STAGE_TITLES, Input, Manifest
from tagnet_spark.store.runs import Run
from tagnet_spark.store.summary import HEADLINE, METRICS, Summary

LISTS_SHOWN = 4
CHARTS_SHOWN = 2


def write_run_report(run: Run, manifest: Manifest, before: Manifest | None) -> None:
    lists = samples.samples(
        run,
        LISTS_SHOWN,
        name_neighbours=bool(manifest.settings.get("name_neighbours")),
        has_private="private" in manifest.inputs["posts"].columns,
    )
    charts, exposure = samples.popular(run, CHARTS_SHOWN), manifest.exposure
    commonest = [{"rank": 1, "doc": exposure.commonest, "score": 0}] if exposure else []
    _write(
        run.report,
        "run.html",
        manifest.inputs,
        record=manifest,
        before=before,
        samples=lists,
        popular=charts,
        related=samples.related(run, charts[0].rows[:CHARTS_SHOWN] if charts else []),
        people=samples.people(run, lists, CHARTS_SHOWN),
        commonest=describe(run, commonest),
        network=network(run.table("clean"), [sample.user for sample in lists]),
    )


def write_evaluation_report(file: Location, summary: Summary) -> None:
    _write(file, "evaluation.html", summary.readings, record=summary)


def _write(file: Location, template: str, inputs: Mapping[str, Input], **content: object) -> None:
    templates = Environment(
        loader=PackageLoader("tagnet_spark.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_without_passwords,
    )
    templates.filters |= {"fmt": format, "commas": "{:,}".format, "short_id": samples.short_id}
    templates.globals |= {
        "figures": figures,
        "inputs": inputs,
        "document": "paper" if "posts" in inputs and inputs["posts"].is_dump else "document",
        "HEADLINE": HEADLINE,
        "METRICS": METRICS,
        "STAGE_TITLES": STAGE_TITLES,
        "POSSIBLE_SPAM": POSSIBLE_SPAM,
    }
    file.write_bytes(templates.get_template(template).render(content).encode())


def _without_passwords(value: object) -> object:
    """Markup comes from macros, whose own values have been through this."""
    return redact(value) if isinstance(value, str) and not isinstance(value, Markup) else value
