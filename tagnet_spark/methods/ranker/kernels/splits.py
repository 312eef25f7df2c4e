"""Which posts to hide, so that the ranker can learn to find them again.

There are two kinds of split. One hides a random part of some groups and libraries, and teaches what
belongs together. The other cuts the whole corpus at an earlier time, and teaches what comes next.
"""

from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import (
    Codes,
    Longs,
    Mask,
    distinct,
    find,
    pack,
    run_bounds,
    spans,
    unpack,
)
from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import (
    NEVER,
    UNDATED,
    CompactCorpus,
    offsets,
    owners,
    scramble,
    without,
)
from tagnet_spark.methods.ranker.kernels.effort import SMALLEST_TARGET, Effort
from tagnet_spark.methods.ranker.kernels.queries import (
    NOTHING_PERSONAL,
    Personal,
    group_keys,
    library_keys,
    queries_for,
)
from tagnet_spark.methods.ranker.kernels.sparse import occurrences

FULL_TARGET = 8
"""A group is drawn as a target in proportion to the square of its size, up to this size."""
LIBRARY_SHARE, UNTAGGED_LIBRARY_SHARE = 0.15, 0.5
"""The chance that a user's target is their library, if they have groups and if they have none."""
HIDDEN_OF_LIBRARY = 0.2, 0.5
"""The range of the share that is hidden. Of a group, it is always half."""
GROUPS_PER_TARGET, POSTS_PER_TARGET, MOST_TARGETS = 16, 50, 4
"""A large library can lose half of several groups at once, which saves splits."""
REUSES = 6
"""A target that is split more often than this is learnt by heart."""
ANONYMOUS_SHARE = 0.05
"""The targets that are asked for without their owner, as `suggest` may be."""
UNSAVED_SHARE = 0.02
"""The most of the hidden documents that are taken from everyone, to stand for unsaved ones."""
MOST_UNSAVED_HOLDERS = 64
WITHDRAWN_SHARE, MOST_WITHDRAWN = 0.15, 5000
"""The documents that are taken from everyone, where a split is about unsaved ones alone."""

HORIZON = 0.1
"""The share of the posts before a cut that is looked ahead after it."""
EARLIEST_CUT = 0.4
GROUPS_AFTER_CUT = 8
"""The most groups of one user that are targets of one cut."""
FUTURE_SHARE = 0.33
"""The share of the examples that may come from cuts."""


class Split(NamedTuple):
    hidden: Longs
    """The positions of the hidden posts, ascending."""
    cut: int
    """Posts from this time on are hidden too."""
    keys: Longs
    """The targets, as ascending (user, tag)."""
    answers: Sets
    anonymous: Mask
    first_posts: Personal = NOTHING_PERSONAL
    """Those of the newcomers after a cut, which inform their owners' lists alone."""
    offered: Codes | None = None
    """The only documents that the targets may be offered, if not all."""


def split_count(effort: Effort) -> int:
    return effort.halvings + effort.cuts


def plan_split(
    corpus: CompactCorpus, effort: Effort, number: int, allowed: Mask | None = None
) -> Split:
    """Each split is a function of its number, so any task can make it."""
    rng = np.random.default_rng(number)
    if number >= effort.halvings:
        most = int(FUTURE_SHARE * effort.examples / effort.cuts)
        latest = 1 / (1 + HORIZON)
        share = latest - (latest - EARLIEST_CUT) * (number - effort.halvings) / effort.cuts
        return _cut(corpus, share, most, rng)
    most = int((1 - FUTURE_SHARE * (effort.cuts > 0)) * effort.examples / effort.halvings)
    keys = _draw_targets(corpus, effort.halvings, rng)
    if allowed is not None and _is_for_unsaved(corpus, allowed, number):
        return _withdraw(corpus, keys, most, rng)
    return _halve(corpus, _sample(keys, most, rng), rng)


def remainder(corpus: CompactCorpus, split: Split) -> CompactCorpus:
    """Nothing about the hidden posts, not even a count, may be left in what is indexed."""
    return without(corpus, split.hidden, split.cut)


def _draw_targets(corpus: CompactCorpus, rounds: int, rng: np.random.Generator) -> Longs:
    """For each user, their library or a few of their groups."""
    sizes = corpus.groups.sizes()
    groups = np.flatnonzero(sizes >= SMALLEST_TARGET)
    user, weight = corpus.group_user[groups], sizes[groups].clip(max=FULL_TARGET) ** 2
    bounds = run_bounds(user)
    posts = np.diff(corpus.timeline)[user[bounds[:-1]]]
    counts = np.minimum(np.diff(bounds) // GROUPS_PER_TARGET, posts // POSTS_PER_TARGET)
    firsts = spans(bounds[:-1], bounds[:-1] + counts.clip(1, MOST_TARGETS))
    drawn = groups[np.lexsort((rng.exponential(size=len(groups)) / weight, user))[firsts]]
    choices = np.bincount(user, minlength=len(corpus.timeline) - 1)

    libraries = library_keys(corpus, SMALLEST_TARGET)
    share = np.where(choices[libraries >> 32], LIBRARY_SHARE, UNTAGGED_LIBRARY_SHARE)
    libraries = libraries[rng.random(len(libraries)) < share.clip(max=REUSES / rounds)]
    user = corpus.group_user[drawn]
    due = rng.random(len(drawn)) * rounds < REUSES * choices[user]
    drawn = drawn[due & (find(libraries >> 32, user) < 0)]
    return np.sort(np.append(libraries, pack(corpus.group_user[drawn], corpus.group_tag[drawn])))


def _halve(corpus: CompactCorpus, keys: Longs, rng: np.random.Generator) -> Split:
    target, posts = _posts(corpus, keys)
    sizes = np.bincount(target, minlength=len(keys))
    firsts = offsets(sizes)[:-1]
    shares = np.where(unpack(keys)[1] == UNTAGGED, rng.uniform(*HIDDEN_OF_LIBRARY, len(keys)), 0.5)
    counts = (sizes * shares).astype(np.int64).clip(min=1)
    chosen = np.lexsort((rng.random(len(posts)), target))[spans(firsts, firsts + counts)]
    anonymous = rng.random(len(keys)) < ANONYMOUS_SHARE
    hidden = distinct(np.append(posts[chosen], _unsave(corpus, posts[chosen], rng)))
    lost = find(hidden, posts) >= 0
    answers = _answers(corpus, target[lost], posts[lost], len(keys))
    return Split(hidden, NEVER, keys, answers, anonymous)


def _unsave(corpus: CompactCorpus, hidden: Longs, rng: np.random.Generator) -> Longs:
    """Every post of a few hidden documents, if the corpus has documents that nobody holds."""
    holders = occurrences(corpus.post_doc, slice(0, corpus.docs))
    docs = distinct(corpus.post_doc[hidden])
    docs = docs[holders[docs] <= MOST_UNSAVED_HOLDERS]
    gone = np.zeros(corpus.docs, dtype=np.bool_)
    if not holders.all():
        gone[docs] = rng.random(len(docs)) < min(UNSAVED_SHARE, np.mean(holders == 0))
    return np.flatnonzero(gone[corpus.post_doc])


def _is_for_unsaved(corpus: CompactCorpus, allowed: Mask, number: int) -> bool:
    """Every split is if the run offers only unsaved documents, and every other one if mostly so."""
    held = np.zeros(corpus.docs, dtype=np.bool_)
    held[corpus.post_doc] = True
    saved = np.count_nonzero(allowed & held)
    mostly = saved < min(np.count_nonzero(allowed & ~held), held.sum() / 2)
    return bool(mostly and (number % 2 == 0 or not saved))


def _withdraw(corpus: CompactCorpus, keys: Longs, most: int, rng: np.random.Generator) -> Split:
    """Take some documents from everyone, and offer only those."""
    held = distinct(corpus.post_doc)
    count = min(MOST_WITHDRAWN, int(WITHDRAWN_SHARE * len(held)))
    lots = scramble(corpus.doc_hash[held] + rng.integers(NEVER))
    offered = np.sort(held[np.argsort(lots, kind="stable")[:count]])
    gone = np.isin(corpus.post_doc, offered)
    target, posts = _posts(corpus, keys)
    answers = _answers(corpus, target[gone[posts]], posts[gone[posts]], len(keys))
    chosen = _sample(np.flatnonzero(answers.sizes()), most, rng)
    anonymous = rng.random(len(chosen)) < ANONYMOUS_SHARE
    return Split(
        np.flatnonzero(gone), NEVER, keys[chosen], answers.take(chosen), anonymous, offered=offered
    )


def _cut(corpus: CompactCorpus, share: float, most: int, rng: np.random.Generator) -> Split:
    """The targets are the groups and libraries that grew soon after the cut."""
    times = corpus.post_time
    dated = times[times != UNDATED] if times.any() else np.ones(1, times.dtype)
    start, end = np.quantile(dated, [share, min(1, share * (1 + HORIZON))], method="lower")
    soon = (times >= start) & (times <= end)
    active = np.zeros(len(corpus.timeline) - 1, dtype=np.bool_)
    active[np.searchsorted(corpus.timeline, np.flatnonzero(soon), side="right") - 1] = True
    keys = np.sort(np.append(group_keys(corpus, SMALLEST_TARGET), library_keys(corpus, 2)))
    keys = keys[find(_sample(np.flatnonzero(active), most, rng), keys >> 32) >= 0]

    target, posts = _posts(corpus, keys)
    before = np.bincount(target[times[posts] < start], minlength=len(keys))
    user, tag = unpack(keys)
    first = corpus.timeline[user]
    later = soon[posts] & (posts != first[target])
    target, posts = target[later], posts[later]
    answers = _answers(corpus, target, posts, len(keys))
    grown = np.flatnonzero((answers.sizes() > 0) & ((tag == UNTAGGED) | (before > 1)))
    grown = grown[np.lexsort((rng.random(len(grown)), tag[grown] >= 0, user[grown]))]
    bounds = run_bounds(user[grown])
    ends = np.minimum(bounds[1:], bounds[:-1] + 1 + GROUPS_AFTER_CUT)
    grown = _sample(np.sort(grown[spans(bounds[:-1], ends)]), most, rng)
    nobody = np.zeros(len(grown), dtype=np.bool_)
    new = grown[before[grown] == 0]
    posted = corpus.post_doc[first[new]], times[first[new]]
    first_posts = Personal(keys[new], *posted, NOTHING_PERSONAL.excluded)
    hidden = np.zeros(0, np.int64)
    return Split(hidden, int(start), keys[grown], answers.take(grown), nobody, first_posts)


def _posts(corpus: CompactCorpus, keys: Longs) -> tuple[Longs, Longs]:
    """The posts of each key's group or library, as (key's position, post) pairs."""
    if not len(keys):
        return keys, keys
    user, docs = unpack(keys)[0], queries_for(corpus, keys).docs
    users = user[run_bounds(user)[:-1]]
    starts, ends = corpus.timeline[users], corpus.timeline[users + 1]
    posts = spans(starts, ends)
    saved = pack(np.repeat(users, ends - starts), corpus.post_doc[posts])
    order, target = np.argsort(saved), owners(docs.indptr).astype(np.int64)
    return target, posts[order[np.searchsorted(saved[order], pack(user[target], docs.items))]]


def _answers(corpus: CompactCorpus, target: Longs, posts: Longs, count: int) -> Sets:
    docs = unpack(np.sort(pack(target, corpus.post_doc[posts])))[1]
    return Sets(offsets(np.bincount(target, minlength=count)), docs)


def _sample(values: Longs, most: int, rng: np.random.Generator) -> Longs:
    """At most so many, in their order."""
    return values[np.sort(rng.permutation(len(values))[:most])]
