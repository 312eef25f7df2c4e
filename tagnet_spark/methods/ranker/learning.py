"""Indexing and training as Spark jobs. Only the fitting of a network is one task's work."""

from collections.abc import Iterator
from functools import partial, reduce
from itertools import count
from math import ceil

from tagnet_spark.methods.method import Training
from tagnet_spark.methods.ranker.kernels.corpus import WHOLE, Band, CompactCorpus, without
from tagnet_spark.methods.ranker.kernels.effort import Effort, effort_for
from tagnet_spark.methods.ranker.kernels.fitting import Examples
from tagnet_spark.methods.ranker.kernels.flat import Arrays, unflatten
from tagnet_spark.methods.ranker.kernels.index import Index, postings, summarise
from tagnet_spark.methods.ranker.kernels.network import Network
from tagnet_spark.methods.ranker.kernels.splits import Split, plan_split, split_count
from tagnet_spark.methods.ranker.kernels.training import (
    examples_of,
    fit_network,
    held_back,
    held_back_score,
    label,
)
from tagnet_spark.methods.ranker.model import ALLOWED, CORPUS, INDEX, TEXT, Networks
from tagnet_spark.methods.ranker.pieces import Piece, cut
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.ranker.shared import Shared
from tagnet_spark.methods.text.kernels.index import TextIndex, TextSource, text_sources

BAND_ROWS = 1 << 21
"""About as many rows as a task indexes at a time."""
MOST_BANDS = 16
"""Each band scans the corpus once, so they grow instead, unless there are more cores than this."""
EXAMPLES = "examples"


def corpus_of(arrays: Arrays) -> CompactCorpus:
    return unflatten(CompactCorpus, arrays, CORPUS)


def measure(corpus: Shared, settings: RankerSettings) -> tuple[Effort, int]:
    """The effort that the corpus gets, and about how many rows it has."""

    def of(arrays: Arrays, _: slice) -> list[tuple[Effort, int]]:
        return [(effort_for(corpus_of(arrays), settings.effort), corpus_of(arrays).size())]

    return corpus.among(1).map(of).collect()[0]


def indexed(corpus: Shared, effort: Effort) -> Shared:
    """The corpus with its index."""

    def parts(arrays: Arrays, share: slice) -> Iterator[Piece]:
        for band in [*_bands(corpus_of(arrays), share.step), None][share]:
            yield from _index_part(arrays, effort, band)

    return corpus.adding(corpus.map(parts))


def index_and_examples(
    corpus: Shared, text: Shared, effort: Effort, rows: int
) -> tuple[Shared, Shared]:
    """Each split needs its own index. One task builds a small one, and all share a large one."""
    numbers = range(split_count(effort))

    def whole_splits(arrays: Arrays, share: slice) -> Iterator[Piece]:
        """The corpus's own index is one more job, so that all the factors are fitted at once."""
        for number in [*numbers, None][share]:
            if number is None:
                yield from _index_part(arrays, effort, WHOLE)
                yield from _index_part(arrays, effort, None)
                continue
            sources_of, allowed = partial(_sources, arrays), arrays[ALLOWED]
            found = examples_of(corpus_of(arrays), effort, number, sources_of, allowed)
            yield from _example_pieces(found, number, slice(0, None, 1))

    def plans(arrays: Arrays, share: slice) -> Iterator[tuple[int, Split]]:
        for number in numbers[share]:
            yield number, plan_split(corpus_of(arrays), effort, number, arrays[ALLOWED])

    if rows <= BAND_ROWS:
        made = Shared(corpus.tasks).adding(corpus.joined(text).map(whole_splits))
        return corpus.joined(made.under(INDEX)), made
    planned = [plan for plan in corpus.map(plans).collect() if len(plan[1].keys)]
    found = (_split_examples(corpus, text, effort, *plan) for plan in planned)
    examples = reduce(Shared.joined, found, Shared(corpus.tasks))
    return indexed(corpus, effort), examples


def fit_networks(examples: Shared, effort: Effort, rival: Networks) -> tuple[Networks, Training]:
    """Fresh networks, unless `rival` does better on the held-back lists."""

    def fit(arrays: Arrays, share: slice) -> list[Network]:
        network = fit_network(unflatten(Examples, arrays, EXAMPLES), effort, share.start)
        return [] if network is None else [network]

    def judge(arrays: Arrays, _: slice) -> list[float]:
        lists = held_back(unflatten(Examples, arrays, EXAMPLES))
        return [held_back_score(networks, lists) for networks in (fresh, rival) if networks]

    has_any = any(label.path.startswith(EXAMPLES) for label in examples.labels)
    fresh = tuple(examples.among(effort.networks).map(fit).collect() if has_any else ())
    if not fresh:
        return rival, Training(retrained=not rival, held_back=None)
    score, *to_beat = examples.among(1).map(judge).collect()
    if rival and to_beat[0] > score:
        return rival, Training(retrained=False, held_back=to_beat[0])
    return fresh, Training(retrained=True, held_back=score)


def _split_examples(
    corpus: Shared, text: Shared, effort: Effort, number: int, split: Split
) -> Shared:
    def remainder(arrays: Arrays, share: slice) -> Iterator[Piece]:
        whole = corpus_of(arrays)
        for band in _bands(whole, share.step)[share]:
            yield from cut(without(whole, split.hidden, split.cut, band), CORPUS, band.number)

    def batches(arrays: Arrays, share: slice) -> Iterator[Piece]:
        found = label(unflatten(Index, arrays, INDEX), split, partial(_sources, arrays), share)
        return _example_pieces(found, number, share)

    index = indexed(Shared(corpus.tasks).adding(corpus.map(remainder)), effort)
    examples = Shared(corpus.tasks).adding(index.joined(text).map(batches))
    index.unpersist()
    return examples


def _example_pieces(found: list[Examples], split: int, share: slice) -> Iterator[Piece]:
    """Numbered so that they join in the order of their splits and batches."""
    for batch, examples in zip(count(share.start, share.step), found):
        yield from cut(examples, EXAMPLES, (split << 32) + batch)


def _sources(arrays: Arrays, index: Index) -> list[TextSource]:
    return text_sources(unflatten(tuple[TextIndex, ...], arrays, TEXT), index)


def _index_part(arrays: Arrays, effort: Effort, band: Band | None) -> Iterator[Piece]:
    """A band's postings or, for none, the summary."""
    if band is None:
        return cut(summarise(corpus_of(arrays), effort, arrays.get(ALLOWED)), INDEX)
    return cut(postings(corpus_of(arrays), effort, band), INDEX, band.number)


def _bands(corpus: CompactCorpus, tasks: int) -> list[Band]:
    bands = min(tasks * max(1, ceil(corpus.size() / BAND_ROWS / tasks)), max(tasks, MOST_BANDS))
    return [Band(number, bands) for number in range(bands)]
