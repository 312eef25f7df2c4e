"""Learning from the corpus itself, in steps that separate tasks can take.

Each split is planned, indexed and labelled on its own. Each network is then fitted on its own, to
all the examples, of which `Effort.examples` bounds the number.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tagnet_spark.core.arrays import Longs, Mask, find, pack
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import NEVER, CompactCorpus, offsets, owners
from tagnet_spark.methods.ranker.kernels.effort import Effort
from tagnet_spark.methods.ranker.kernels.fitting import Examples, fit
from tagnet_spark.methods.ranker.kernels.index import Index, build_index, narrowed
from tagnet_spark.methods.ranker.kernels.network import Network
from tagnet_spark.methods.ranker.kernels.queries import queries_for
from tagnet_spark.methods.ranker.kernels.shortlist import shortlist
from tagnet_spark.methods.ranker.kernels.sources import Source
from tagnet_spark.methods.ranker.kernels.splits import Split, plan_split, remainder, split_count
from tagnet_spark.methods.ranker.kernels.workspace import Workspace, new_workspace

FEWEST_EXAMPLES = 400
"""With fewer lists than this to learn from, the fixed blend is the better guide."""
HELD_BACK = 12
"""One list in so many is never learnt from, and serves to compare networks."""
HEAD = 32
"""So many first candidates are all learnt from, and as many again are sampled from the rest."""
BATCH = 256
FUTURE_WEIGHT = 1.5
"""Of a list after a cut. Fewer of those have an answer among their candidates."""

SourcesOf = Callable[[Index], Sequence[Source]]


def train(
    corpus: CompactCorpus,
    effort: Effort,
    sources_of: SourcesOf = lambda _: (),
    allowed: Mask | None = None,
) -> tuple[Network, ...]:
    """All the steps in one process. A corpus that is too small to learn from gets no network."""
    parts = [
        part
        for number in range(split_count(effort))
        for part in examples_of(corpus, effort, number, sources_of, allowed)
    ]
    if not parts:
        return ()
    examples = Examples.concat(parts)
    fitted = (fit_network(examples, effort, number) for number in range(effort.networks))
    return tuple(network for network in fitted if network is not None)


def examples_of(
    corpus: CompactCorpus,
    effort: Effort,
    number: int,
    sources_of: SourcesOf = lambda _: (),
    allowed: Mask | None = None,
) -> list[Examples]:
    split = plan_split(corpus, effort, number, allowed)
    if not len(split.keys):
        return []
    index = build_index(remainder(corpus, split), effort)
    return label(index, split, sources_of)


def label(
    index: Index, split: Split, sources_of: SourcesOf = lambda _: (), share: slice = slice(None)
) -> list[Examples]:
    """The examples of some batches of a split's targets, from the index of its remainder."""
    index = index if split.offered is None else narrowed(index, split.offered)
    sources, work, targets = sources_of(index), new_workspace(index), np.arange(len(split.keys))
    starts = range(0, len(targets), BATCH)[share]
    return [_label(index, work, split, sources, targets[at : at + BATCH]) for at in starts]


def fit_network(examples: Examples, effort: Effort, number: int) -> Network | None:
    """The lists must come in the order of their splits and batches."""
    if len(lists := examples.lists()) < FEWEST_EXAMPLES:
        return None
    learnt = lists[lists % HELD_BACK > 0]
    return fit(examples, learnt, effort.units, effort.epochs, np.random.default_rng(number))


def held_back(examples: Examples) -> Examples:
    return examples.take(examples.lists()[::HELD_BACK])


def held_back_score(networks: Sequence[Network], lists: Examples) -> float:
    """Mean average precision on the held-back lists, over the answers among their candidates."""
    indptr, signals, hidden, weight = lists
    scores = np.sum([network.score(signals) for network in networks], axis=0)
    row_list = owners(indptr)
    order = np.lexsort((hidden, -scores, row_list))
    hidden = hidden[order]
    # A sampled candidate stands for several, so the ranks are estimates.
    totals = (
        np.append(0, np.cumsum(each)) for each in (hidden, np.where(hidden, 1, weight[order]))
    )
    hits, ranks = (total[1:] - total[indptr[row_list]] for total in totals)
    return float(np.mean(np.bincount(row_list, hidden * hits / ranks) / hits[indptr[1:] - 1]))


def _label(
    index: Index, work: Workspace, split: Split, sources: Sequence[Source], batch: Longs
) -> Examples:
    queries = queries_for(index.corpus, split.keys[batch], split.first_posts)
    queries = queries._replace(anonymous=split.anonymous[batch])
    found, answers = shortlist(index, work, queries, sources=sources), split.answers.take(batch)
    asked = pack(np.arange(len(batch))[:, None], found.docs)
    hidden = find(pack(owners(answers.indptr), answers.items), asked) >= 0

    place = np.arange(index.effort.candidates)
    stride = max(1, (len(place) - HEAD) // HEAD)
    sampled = (place < HEAD) | (place % stride == batch[:, None] % stride)
    rivals = sampled & ~hidden & (found.docs != NONE)
    telling = hidden.any(1) & rivals.any(1)
    kept = (hidden | rivals) & telling[:, None]
    # Average precision gives every list the same say; here a longer one has a little more.
    list_weight = answers.sizes()[:, None] ** -0.7 * (1 if split.cut == NEVER else FUTURE_WEIGHT)
    weight = np.where(hidden, list_weight, np.where(place < HEAD, 1, stride)).astype(np.float32)
    return Examples(offsets(kept.sum(1)[telling]), found.signals[kept], hidden[kept], weight[kept])
