"""MAP@100 of the ranker beside tuned peers, and what each family of its signals is worth.

The ranker runs with its defaults, through the kernels that `tagnet run` uses. Each peer gets the
best of its grid on the very targets that it is judged on, which flatters it.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import quality_data as data
from peers import LIBRARY_METHODS, PEERS, Problem
from pyspark.sql import SparkSession
from quality_data import CORPORA, TOP, Task
from scipy import sparse, stats
from threadpoolctl import threadpool_limits

from tagnet_spark.core.arrays import find, unpack
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.engine.java import ensure_java
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus
from tagnet_spark.methods.ranker.kernels.effort import LOWEST_LEVEL, Effort, at_level, effort_for
from tagnet_spark.methods.ranker.kernels.fitting import Examples
from tagnet_spark.methods.ranker.kernels.index import Index, build_index
from tagnet_spark.methods.ranker.kernels.network import Network
from tagnet_spark.methods.ranker.kernels.queries import group_keys, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Ranker, rank
from tagnet_spark.methods.ranker.kernels.shortlist import signal_count
from tagnet_spark.methods.ranker.kernels.signals import SIGNALS, Signal
from tagnet_spark.methods.ranker.kernels.splits import split_count
from tagnet_spark.methods.ranker.kernels.training import examples_of, fit_network, train
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace

PARTS = ("given", "temporal", "libraries", "effort", "ablation")
FAMILIES = (
    "GROUP",
    "SEED",
    "TAG",
    "PROFILE",
    "SESSION",
    "DATE",
    "USER",
    "LIBRARY",
    "DIFFUSION",
    "QUERY",
)
ABLATION_SPLITS = 2
RESAMPLES = 2000

Results = dict[str, np.ndarray]
"""Each method's average precision on each target."""


def per_user(task: Task) -> bool:
    return bool(unpack(task.keys)[1][0] == UNTAGGED)


def judge(task: Task, index: Index, networks: tuple[Network, ...]) -> np.ndarray:
    queries = queries_for(task.corpus, task.keys)
    found = rank(Ranker(index, networks), new_workspace(index), queries, TOP)
    return task.precision(found.docs.reshape(-1, TOP))


def ranker(task: Task, effort: Effort) -> np.ndarray:
    return judge(task, build_index(task.corpus, effort), train(task.corpus, effort))


def binary(indptr: np.ndarray, items: np.ndarray, width: int) -> sparse.csr_matrix:
    return sparse.csr_matrix(Sets(indptr, items).matrix(width)).sorted_indices()


def libraries(corpus: CompactCorpus) -> sparse.csr_matrix:
    return binary(*corpus.libraries(), corpus.docs)


def problem_of(task: Task) -> Problem:
    corpus = task.corpus
    if per_user(task):
        matrix = libraries(corpus)
        return Problem(matrix, matrix[:, :0], unpack(task.keys)[0])
    names = binary(np.arange(len(corpus.group_tag) + 1), corpus.group_tag, corpus.tags)
    targets = find(group_keys(corpus, 0), task.keys)
    return Problem(binary(*corpus.groups, corpus.docs), names, targets)


def best_lists(scores: np.ndarray, owned: sparse.csr_matrix) -> np.ndarray:
    losses = -scores
    losses[owned.nonzero()] = np.inf
    best = np.argpartition(losses, TOP)[:, :TOP]
    return np.take_along_axis(best, np.take_along_axis(losses, best, 1).argsort(1), 1)


def contest(name: str, task: Task) -> Results:
    problem, owned = problem_of(task), libraries(task.corpus)[unpack(task.keys)[0]]
    results = {}
    for method, grid in (LIBRARY_METHODS if per_user(task) else PEERS).items():
        tried = {cell: task.precision(best_lists(scores, owned)) for cell, scores in grid(problem)}
        cell, results[method] = max(tried.items(), key=lambda pair: pair[1].mean())
        print(f"{name}: {method} {cell}: {results[method].mean():.4f}", file=sys.stderr)
    return results | {"Ranker": ranker(task, effort_for(task.corpus))}


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(title: str, names: list[str]) -> None:
    print()
    print_row(title, *names, "Geometric mean")
    print_row(*["---"] * (len(names) + 2))


def print_means(label: str, precisions: list[np.ndarray]) -> None:
    means = [values.mean() for values in precisions]
    print_row(label, *(f"{mean:.4f}" for mean in (*means, stats.gmean(means))))


def print_ratios(label: str, corpora: list[Results], rivals: set[str]) -> None:
    """Against each corpus's best rival, with 95% intervals from resampling the paired targets."""
    rng, ratios = np.random.default_rng(0), []
    for results in corpora:
        ours, theirs = results["Ranker"], max(map(results.get, rivals & set(results)), key=np.mean)
        draws = rng.integers(len(ours), size=(1 + RESAMPLES, len(ours)))
        draws[0] = np.arange(len(ours))
        ratios.append(ours[draws].sum(1) / theirs[draws].sum(1))
    cells = (
        "{:.2f} ({:.2f}-{:.2f})".format(ratio[0], *np.percentile(ratio[1:], [2.5, 97.5]))
        for ratio in (*ratios, stats.gmean(ratios))
    )
    print_row(label, *cells)


def compare(title: str, tasks: dict[str, Task]) -> None:
    corpora = [contest(name, task) for name, task in tasks.items()]
    print_head(title, list(tasks))
    print_row("Targets", *(str(len(task.keys)) for task in tasks.values()), "")
    for method in corpora[0]:
        print_means(method, [results[method] for results in corpora])
    print_ratios("Ranker / best library method", corpora, set(LIBRARY_METHODS))
    print_ratios("Ranker / best peer", corpora, set(PEERS))


def ablate(task: Task) -> Results:
    """One network for each row, all trained on the same examples."""
    corpus, effort = task.corpus, effort_for(task.corpus)
    examples = Examples.concat(
        [part for at in range(split_count(effort)) for part in examples_of(corpus, effort, at)]
    )
    names = [signal.name for signal in Signal] + ["DIFFUSION"] * (signal_count(effort) - SIGNALS)

    def network_without(*families: str) -> tuple[Network]:
        kept = np.array([not name.startswith(families) for name in names])
        return (fit_network(examples._replace(signals=examples.signals * kept), effort, 0),)

    variants = {"All signals": network_without()}
    variants |= {f"Without `{family.lower()}`": network_without(family) for family in FAMILIES}
    variants |= {"The fixed blend alone": ()}
    index = build_index(corpus, effort)
    return {label: judge(task, index, networks) for label, networks in variants.items()}


def print_efforts(folder: Path) -> None:
    tasks = [data.given(folder, name) for name in CORPORA]
    print_head("Effort", list(CORPORA))
    print_means("Its own", [ranker(task, effort_for(task.corpus)) for task in tasks])
    print_means("The largest corpora's", [ranker(task, at_level(LOWEST_LEVEL)) for task in tasks])


def print_ablation(folder: Path) -> None:
    corpora = [
        [ablate(data.fresh(folder, name, seed)) for seed in range(ABLATION_SPLITS)]
        for name in CORPORA
    ]
    print_head("Ablation", list(CORPORA))
    for label in corpora[0][0]:
        print_means(label, [np.hstack([split[label] for split in splits]) for splits in corpora])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    flags = parser.parse_args()
    folder = flags.data
    ensure_java()
    loopback = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
    with SparkSession.builder.config(
        map={"spark.sql.shuffle.partitions": 2, **loopback}
    ).getOrCreate():
        if "given" in flags.parts:
            compare("Given splits", {name: data.given(folder, name) for name in CORPORA})
        if "temporal" in flags.parts:
            tasks = {name: data.fresh(folder, name, 0, "newest") for name in CORPORA}
            compare("Newest posts hidden", tasks)
        if "libraries" in flags.parts:
            compare("Per-user lists", {"citeulike-a": data.citeulike_a(folder)})
    if "effort" in flags.parts:
        print_efforts(folder)
    if "ablation" in flags.parts:
        print_ablation(folder)


if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main()
