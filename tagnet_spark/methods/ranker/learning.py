"""Indexing and training as Spark jobs. Only the fitting of a network is one task's work."""

from collections.abc import Iterator
from functools import partial
from math import ceil
from operator import itemgetter

from tagnet_spark.engine.blocks import Blocks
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


_Batch = tuple[tuple[int, int], Examples]
"""Examples under the numbers of their split and their batch."""


def corpus_of(arrays: Arrays) -> CompactCorpus:
    return unflatten(CompactCorpus, arrays, CORPUS)


def measure(corpus: Shared, settings: RankerSettings) -> tuple[Effort, int]:
    """The effort that the corpus gets, and about how many rows it has."""

    def of(arrays: Arrays, _: slice) -> list[tuple[Effort, int]]:
        return [(effort_for(corpus_of(arrays), settings.effort), corpus_of(arrays).size())]

    return corpus.alone().map(of).collect()[0]


def indexed(corpus: Shared, effort: Effort) -> Shared:
    """The corpus with its index."""

    def parts(arrays: Arrays, share: slice) -> Iterator[Piece]:
        for band in [*_bands(corpus_of(arrays), share.step), None][share]:
            yield from _index_part(arrays, effort, band)

    return corpus.adding(corpus.map(parts))


def index_and_examples(
    corpus: Shared, text: Shared, effort: Effort, rows: int
) -> tuple[Shared, Blocks[_Batch]]:
    """Each split needs its own index. One task builds a small one, and all share a large one."""
    numbers = range(split_count(effort))

    def whole_splits(arrays: Arrays, share: slice) -> Iterator[Piece | _Batch]:
        """The corpus's own index is one more job, so that all the factors are fitted at once."""
        for number in [*numbers, None][share]:
            if number is None:
                yield from _index_part(arrays, effort, WHOLE)
                yield from _index_part(arrays, effort, None)
                continue
            sources_of, allowed = partial(_sources, arrays), arrays[ALLOWED]
            found = examples_of(corpus_of(arrays), effort, number, sources_of, allowed)
            yield from (((number, batch), examples) for batch, examples in enumerate(found))

    def plans(arrays: Arrays, share: slice) -> Iterator[tuple[int, Split]]:
        for number in numbers[share]:
            yield number, plan_split(corpus_of(arrays), effort, number, arrays[ALLOWED])

    if rows <= BAND_ROWS:
        made = corpus.joined(text).map(whole_splits).persist()
        index = corpus.adding(made.flat_map(lambda one: [one] if isinstance(one, Piece) else []))
        return index, made.flat_map(lambda one: [] if isinstance(one, Piece) else [one])
    planned = [plan for plan in corpus.map(plans).collect() if len(plan[1].keys)]
    found = [_split_examples(corpus, text, effort, *plan) for plan in planned]
    return indexed(corpus, effort), Blocks.union(found or [Blocks.of(corpus.tasks.cluster, [])])


def fit_networks(
    batches: Blocks[_Batch], effort: Effort, rival: Networks
) -> tuple[Networks, Training]:
    """Fresh networks, unless `rival` does better on the held-back lists."""
    copies = batches.flat_map(lambda batch: ((task, batch) for task in range(effort.networks)))
    received = copies.exchange(effort.networks).map(
        lambda own: [examples for _, examples in sorted(own, key=itemgetter(0))]
    )

    def fit(
        number: int, own: Iterator[list[Examples]]
    ) -> Iterator[tuple[Network, Examples | None]]:
        [parts] = own
        if (network := fit_network(parts, effort, number)) is not None:
            yield network, None if number else held_back(parts)

    fitted = received.map_shards(fit).collect()
    if not fitted or (lists := fitted[0][1]) is None:
        return rival, Training(retrained=not rival, held_back=None)
    fresh = tuple(network for network, _ in fitted)
    score = held_back_score(fresh, lists)
    if rival and (rival_score := held_back_score(rival, lists)) > score:
        return rival, Training(retrained=False, held_back=rival_score)
    return fresh, Training(retrained=True, held_back=score)


def _split_examples(
    corpus: Shared, text: Shared, effort: Effort, number: int, split: Split
) -> Blocks[_Batch]:
    def remainder(arrays: Arrays, share: slice) -> Iterator[Piece]:
        whole = corpus_of(arrays)
        for band in _bands(whole, share.step)[share]:
            yield from cut(without(whole, split.hidden, split.cut, band), CORPUS, band.number)

    def batches(arrays: Arrays, share: slice) -> Iterator[_Batch]:
        found = label(unflatten(Index, arrays, INDEX), split, partial(_sources, arrays), share)
        return (((number, share.start + at * share.step), part) for at, part in enumerate(found))

    index = indexed(Shared(corpus.tasks).adding(corpus.map(remainder)), effort)
    examples = index.joined(text).map(batches).persist()
    index.unpersist()
    return examples


def _sources(arrays: Arrays, index: Index) -> list[TextSource]:
    return text_sources(unflatten(tuple[TextIndex, ...], arrays, TEXT), index)


def _index_part(arrays: Arrays, effort: Effort, band: Band | None) -> Iterator[Piece]:
    """A band's postings or, for none, the summary."""
    if band is None:
        return cut(summarise(corpus_of(arrays), effort, arrays.get(ALLOWED)), INDEX)
    return cut(postings(corpus_of(arrays), effort, band), INDEX, band.number)


def _bands(corpus: CompactCorpus, tasks: int) -> list[Band]:
    count = min(tasks * max(1, ceil(corpus.size() / BAND_ROWS / tasks)), max(tasks, MOST_BANDS))
    return [Band(number, count) for number in range(count)]
