"""report.html: one file, with no scripts, that needs no network."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from tagnet_spark.clean.distributions import POSSIBLE_SPAM
from tagnet_spark.core.location import Location
from tagnet_spark.report import figures
from tagnet_spark.report.network import network
from tagnet_spark.report.samples import samples, short_id
from tagnet_spark.store.manifest import STAGE_TITLES, Manifest
from tagnet_spark.store.runs import Run
from tagnet_spark.store.summary import HEADLINE, METRICS, Summary

LISTS_SHOWN = 4


def write_run_report(run: Run, manifest: Manifest, before: Manifest | None) -> None:
    lists = samples(run, LISTS_SHOWN)
    graph = network(run.clean, [sample.user for sample in lists])
    _write(run.report, "run.html", record=manifest, before=before, samples=lists, network=graph)


def write_evaluation_report(file: Location, summary: Summary) -> None:
    _write(file, "evaluation.html", record=summary, HEADLINE=HEADLINE, METRICS=METRICS)


def _write(file: Location, template: str, **content: object) -> None:
    templates = Environment(
        loader=PackageLoader("tagnet_spark.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"fmt": format, "commas": "{:,}".format, "short_id": short_id}
    templates.globals |= {
        "figures": figures,
        "STAGE_TITLES": STAGE_TITLES,
        "POSSIBLE_SPAM": POSSIBLE_SPAM,
    }
    file.write_bytes(templates.get_template(template).render(content).encode())
