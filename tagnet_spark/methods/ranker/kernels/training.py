"""Learning from the corpus itself: hide some posts, and learn to find them again."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Longs, Mask, find, pack, run_bounds, spans
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import (
    UNDATED,
    CompactCorpus,
    offsets,
    owners,
    without,
)
from tagnet_spark.methods.ranker.kernels.effort import Effort
from tagnet_spark.methods.ranker.kernels.index import Index, build_index
from tagnet_spark.methods.ranker.kernels.network import Examples, Network, fit, one_thread
from tagnet_spark.methods.ranker.kernels.queries import (
    Queries,
    group_keys,
    library_keys,
    queries_for,
)
from tagnet_spark.methods.ranker.kernels.shortlist import shortlist
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace

ListKind = Literal["groups", "libraries"]
"""Lists for a tag and lists across a user's interests have networks of their own."""

SMALLEST_TARGET = 3
FULL_TARGET = 6
"""Half of this is the smallest group that gets a list. Smaller targets are only for variety."""
FEWEST_EXAMPLES = 400
"""With fewer lists than this to learn from, the fixed blend is the better guide."""
FEWEST_USERS = 30

NEWEST_SHARE = 0.2
"""Of the targets, those that lose their newest posts, so that lists also look ahead in time."""
ANONYMOUS_SHARE = 0.05
"""Those that are asked for without their owner, as `suggest` may be."""
LIBRARY_SHARE = 1 / 3
"""The most users who lose half their library at once; more would thin the corpus too much."""

REUSES = 6
"""A target that is split more often than this is learnt by heart."""
MOST_TARGETS = 50_000
MOST_SPLITS = 160
ROWS_REINDEXED = 30_000_000
"""Each split needs an index of its own, so a large corpus gets few; it has many targets in each."""

HEAD = 32
"""So many first candidates are all learnt from, and as many again are sampled from the rest."""
BATCH = 256


class TrainingSplit(NamedTuple):
    corpus: CompactCorpus
    queries: Queries
    hidden: Sets


def train(corpus: CompactCorpus, effort: Effort, kind: ListKind) -> tuple[Network, ...]:
    """No network at all if the corpus is too small to learn from."""
    rng = np.random.default_rng(0)
    examples = gather_examples(corpus, effort, kind, rng)
    if examples is None:
        return ()
    with one_thread():
        return tuple(fit(examples, effort.epochs, rng) for _ in range(effort.networks))


def gather_examples(
    corpus: CompactCorpus, effort: Effort, kind: ListKind, rng: np.random.Generator
) -> Examples | None:
    keys_of = group_keys if kind == "groups" else library_keys
    eligible = keys_of(corpus, SMALLEST_TARGET)
    users = len(run_bounds(eligible >> 32)) - 1
    if users < FEWEST_USERS:
        return None
    each = users if kind == "groups" else int(users * LIBRARY_SHARE)
    small = find(keys_of(corpus, FULL_TARGET), eligible) < 0
    rounds = take_turns(eligible, small, min(each, MOST_TARGETS), rng)
    left, parts = effort.examples, list[Examples]()
    for keys in islice(rounds, max(1, min(MOST_SPLITS, ROWS_REINDEXED // corpus.size()))):
        split = hide(corpus, keys, rng)
        targets = rng.permutation(_reachable(split))[:left]
        # Nothing about the hidden posts, not even a count, may be left in the index.
        parts.extend(_label(build_index(split.corpus, effort), split, targets, rng))
        left -= len(targets)
        if not left:
            break
    if sum(len(part.indptr) - 1 for part in parts) < FEWEST_EXAMPLES:
        return None
    sizes = np.concatenate([np.diff(part.indptr) for part in parts])
    columns = zip(*(part[1:] for part in parts), strict=True)
    return Examples(offsets(sizes), *map(np.concatenate, columns))


def take_turns(keys: Longs, late: Mask, most: int, rng: np.random.Generator) -> Iterator[Longs]:
    """Rounds of at most one key for each user, the least used first. `late` ones miss a turn."""
    turns = late.astype(np.int64)
    while len(waiting := np.flatnonzero(turns < REUSES)):
        waiting = waiting[np.argsort(turns[waiting] + rng.random(len(waiting)))]
        firsts = np.sort(np.unique(keys[waiting] >> 32, return_index=True)[1])
        chosen = np.sort(waiting[firsts[:most]])
        turns[chosen] += 1
        yield keys[chosen]


def hide(corpus: CompactCorpus, keys: Longs, rng: np.random.Generator) -> TrainingSplit:
    """Hide half of each target, of which a user has at most one."""
    whole = queries_for(corpus, keys)
    starts, ends = corpus.timeline[whole.owner], corpus.timeline[whole.owner + 1]
    posts, target = spans(starts, ends), owners(offsets(ends - starts))
    members = pack(owners(whole.docs.indptr), whole.docs.items)
    inside = find(members, pack(target, corpus.post_doc[posts])) >= 0
    posts, target = posts[inside], target[inside]

    newest = (rng.random(len(keys)) < NEWEST_SHARE)[target]
    time = np.where(newest, corpus.post_time[posts], UNDATED).astype(np.int64)
    order = np.lexsort((rng.random(len(posts)), -time, target))
    firsts, halves = whole.docs.indptr[:-1], whole.docs.sizes() // 2
    chosen = order[spans(firsts, firsts + halves)]
    hidden = np.zeros(len(corpus.post_doc), dtype=np.bool_)
    hidden[posts[chosen]] = True

    rest = without(corpus, hidden)
    queries = queries_for(rest, keys)._replace(anonymous=rng.random(len(keys)) < ANONYMOUS_SHARE)
    docs = corpus.post_doc[posts[chosen]]
    return TrainingSplit(
        rest, queries, Sets(offsets(halves), docs[np.lexsort((docs, target[chosen]))])
    )


def _reachable(split: TrainingSplit) -> Longs:
    """The targets with a hidden document that someone else holds. The others teach nothing."""
    held = np.zeros(split.corpus.docs, dtype=np.bool_)
    held[split.corpus.post_doc] = True
    return np.flatnonzero(
        np.logical_or.reduceat(held[split.hidden.items], split.hidden.indptr[:-1])
    )


def _label(
    index: Index, split: TrainingSplit, targets: Longs, rng: np.random.Generator
) -> Iterator[Examples]:
    work = new_workspace(index)
    place = np.arange(index.effort.candidates)
    stride = max(1, (len(place) - HEAD) // HEAD)
    for start in range(0, len(targets), BATCH):
        batch = targets[start : start + BATCH]
        docs, _, signals = shortlist(index, work, split.queries.take(batch))
        answers = split.hidden.take(batch)
        asked = pack(np.arange(len(batch))[:, None], docs)
        hidden = find(pack(owners(answers.indptr), answers.items), asked) >= 0
        sampled = (place < HEAD) | (place % stride == rng.integers(stride, size=(len(batch), 1)))
        rivals = sampled & ~hidden & (docs != NONE)
        telling = hidden.any(1) & rivals.any(1)
        kept = (hidden | rivals) & telling[:, None]
        # Average precision gives every list the same say; here a longer one has a little more.
        list_weight = answers.sizes()[:, None] ** -0.7
        weight = np.where(hidden, list_weight, np.where(place < HEAD, 1, stride)).astype(np.float32)
        yield Examples(offsets(kept.sum(1)[telling]), signals[kept], hidden[kept], weight[kept])
