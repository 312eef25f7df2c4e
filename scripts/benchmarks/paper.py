"""Measure the tag-networks paper's findings, and its three open ideas, on the real corpora.

Prints the tables of docs/paper.md.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
from speed import measure

from tagnet_spark.clean.distributions import fit_lines
from tagnet_spark.core.settings import load_settings
from tagnet_spark.store.summary import Summary
from tagnet_spark.workflows.evaluate.significance import Moments
from tagnet_spark.workflows.settings import Settings

PRESET = Path(__file__).parents[2] / "conf" / "paper.toml"
CORPORA = ["bibsonomy", "movielens", "lastfm"]
IDEAS = [
    "mutual mutual_threshold=0.05/0.1/0.2/0.3",
    "mutual mutual_weighted=true",
    "hybrid cohesion=0.25/1",
    "walk cohesion=0.25/1",
]

USER, TAG, HYBRID, MUTUAL = (f"{name} k=12" for name in ("user", "tag", "hybrid", "mutual"))
WALK, LONGER, WIDER = (f"walk steps={n} k=12 z={z}" for n, z in ((2, 12), (3, 12), (2, 24)))
FINDINGS = [
    (TAG, USER),
    (HYBRID, TAG),
    (MUTUAL, HYBRID),
    (WALK, MUTUAL),
    (WALK, HYBRID),
    (WIDER, WALK),
    (LONGER, WALK),
]
PLAIN = {"hybrid": HYBRID, "mutual": MUTUAL, "walk": WALK}
SHOWN = {"map": ".4f", "recall": ".3f", "accuracy": ".0f", "satisfaction": ".2f"}


class Corpus(NamedTuple):
    """One corpus's evaluation."""

    summary: Summary
    folder: Path

    def mean(self, label: str, metric: str, targets: str = "group") -> float:
        [found] = (r for r in self.summary.results if (r.label, r.targets) == (label, targets))
        return found.metrics[metric].mean or 0

    def by_user(self, label: str, metric: str) -> np.ndarray:
        """The sums and counts of a metric, for each user in order."""
        chosen = [("targets", "=", "group"), ("label", "=", label)]
        table = pq.read_table(self.folder / "targets", columns=["user", metric], filters=chosen)
        sums = table.group_by("user").aggregate([(metric, "sum"), (metric, "count")])
        return np.array(sums.sort_by("user").drop_columns("user").columns, dtype=np.float64)

    def change(self, label: str, base: str, metric: str) -> str:
        """The paired difference and its 95% interval, as shares of the base's mean."""
        (ours, counts), (theirs, _) = (self.by_user(name, metric) for name in (label, base))
        gap, scale = Moments.of(ours - theirs, counts), 100 / self.mean(base, metric)
        text = f"{gap.mean() * scale:+.1f}% ± {gap.margin() * scale:.1f}"
        return f"**{text}**" if gap.p_value() < 0.05 else text


def command(data: Path, out: Path) -> list[str]:
    tagnet = Path(sys.executable).with_name("tagnet")
    inputs = ["--posts", data / "current.bz2", "--linkouts", data / "linkouts.bz2"]
    return list(map(str, [tagnet, "evaluate", "--config", PRESET, *inputs, "--out", out]))


def evaluated(data: Path, out: Path) -> Corpus:
    if not any(out.glob("evaluations/*/summary.json")):
        methods = [*load_settings(Settings, PRESET, {}).methods, *IDEAS]
        measure([*command(data, out), "--methods", ",".join(methods)])
    file = max(out.glob("evaluations/*/summary.json"))
    return Corpus(Summary.model_validate_json(file.read_text()), file.parent)


def print_table(headings: list[str], rows: Iterable[list[str]]) -> None:
    for row in [headings, ["---"] * len(headings), *rows]:
        print(f"| {' | '.join(row)} |")
    print()


def describe(summary: Summary) -> dict[str, str]:
    sizes = {
        f"Users, documents, groups: {stage}": f"{c.users:,} / {c.documents:,} / {c.groups:,}"
        for stage, c in summary.counts.items()
        if stage in ("read", "pruned")
    }
    fits = fit_lines(summary.papers_per["spam_removed"]).values()
    return {
        **sizes,
        "Slope per user, tag, group": " / ".join(f"{fit.slope:.2f}" for fit in fits),
        **{f"Users with a {r.targets} target": f"{r.users:,}" for r in summary.results},
    }


def report(corpora: dict[str, Corpus]) -> None:
    names, each = list(corpora), list(corpora.values())
    facts = [describe(corpus.summary) for corpus in each]
    print_table(["", *names], ([fact, *(one[fact] for one in facts)] for fact in facts[0]))

    def means(corpus: Corpus, label: str, targets: str) -> str:
        return " / ".join(format(corpus.mean(label, m, targets), f) for m, f in SHOWN.items())

    results = each[0].summary.results
    print_table(
        ["Targets", " / ".join(SHOWN), *names],
        ([r.targets, r.label, *(means(c, r.label, r.targets) for c in each)] for r in results),
    )

    def gain(corpus: Corpus, k: int) -> str:
        ratio = corpus.mean(f"tag k={k}", "map") / corpus.mean(f"user k={k}", "map", "library")
        return f"{ratio - 1:+.0%}"

    print_table(
        ["MAP of tag on groups against user on libraries", *names],
        ([f"k = {k}", *(gain(corpus, k) for corpus in each)] for k in (5, 8, 12)),
    )
    ideas = [(r.label, PLAIN[r.method]) for r in results if " k=" not in r.label]
    for metric in ("map", "recall"):
        print_table(
            [f"Change in {metric} by", "against", *names],
            ([*pair, *(c.change(*pair, metric) for c in each)] for pair in FINDINGS + ideas),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--corpora", nargs="+", default=CORPORA, choices=CORPORA)
    parser.add_argument("--keep", type=Path, help="keep the evaluations here, and reuse them")
    parser.add_argument("--time", action="store_true", help="only time the paper's own grid")
    flags = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        data, out = flags.data / "splits", flags.keep or Path(scratch)
        if flags.time:
            for name in flags.corpora:
                print(f"{name}: {measure(command(data / name, Path(scratch))).seconds:.0f} s")
        else:
            report({name: evaluated(data / name, out / name) for name in flags.corpora})


if __name__ == "__main__":
    main()
