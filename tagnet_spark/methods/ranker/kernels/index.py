"""The look-ups that lead from a document or a tag to everything near it.

An index is built in parts that need only the corpus, so that tasks can share the work: a `Summary`
of the whole, and the `Postings` of each band of documents and tags.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tagnet_spark.core.arrays import Codes, Floats, Longs, Mask, pack
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import (
    UNDATED,
    WHOLE,
    Band,
    CompactCorpus,
    Float32s,
    Hashes,
    Seconds,
    narrow,
    scramble,
    shrink,
)
from tagnet_spark.methods.ranker.kernels.diffusion import Graphs, graphs_of, no_graphs
from tagnet_spark.methods.ranker.kernels.effort import Effort
from tagnet_spark.methods.ranker.kernels.factors import Factors, fit_factors
from tagnet_spark.methods.ranker.kernels.sparse import (
    count_items,
    highest,
    invert,
    lowest,
    merge_sets,
    occurrences,
    positions_of,
    total_sizes,
)

ERAS = 2048
"""History is cut into this many eras, each with the same number of posts."""
ERA_SAMPLE = 1 << 22
MOST_FILED = np.iinfo(np.uint16).max

FACTS = 7
HOLDERS, GROUPS, TAG_NORM, FIRST_ERA, CHOOSINESS, SURGE, TREND = range(FACTS)
"""The columns of `Index.doc_facts`."""
HALF_LIVES = {SURGE: 24, TREND: 200}
"""These count a document's holders, each halved for every so many eras since their post."""


class Weighted(NamedTuple):
    """Row `i` is `items[indptr[i]:indptr[i + 1]]`, heaviest first."""

    indptr: Longs
    items: Codes
    weights: Float32s


class Filed(NamedTuple):
    """Each tag's documents, by falling sum of `counts` and `shares`."""

    indptr: Longs
    items: Codes
    counts: NDArray[np.uint16]
    """How many users filed the document so, up to `MOST_FILED`."""
    shares: Float32s
    """The same, but less for large groups and for a document that many hold."""


class Namesakes(NamedTuple):
    """The groups with each tag, and whose they are."""

    indptr: Longs
    group: Codes
    user: Codes


class Holders(NamedTuple):
    """Who saved each document, where that post is in the corpus, and when it was made."""

    indptr: Longs
    user: Codes
    post: Longs
    era: NDArray[np.int16]


class Index(NamedTuple):
    corpus: CompactCorpus
    effort: Effort
    holders: Holders
    doc_groups: Sets
    namesakes: Namesakes
    doc_tags: Weighted
    """Each document's TF-IDF profile, of unit length before it was cut short."""
    tag_docs: Filed
    doc_facts: Float32s
    tag_rarity: Float32s
    era_ends: Seconds
    """The last second of each era but the last."""
    present: int
    """The era of the latest posts, which is not the last if many of them share a time."""
    allowed: Mask
    """Whether a document may be suggested."""
    popular: Codes
    """Allowed documents, by their `TREND`. They fill up a list that is short of candidates."""
    graphs: Graphs
    factors: Factors


class Summary(NamedTuple):
    effort: Effort
    tag_rarity: Float32s
    era_ends: Seconds
    present: int
    allowed: Mask
    popular: Codes
    graphs: Graphs
    factors: Factors


class Postings(NamedTuple):
    holders: Holders
    doc_groups: Sets
    namesakes: Namesakes
    doc_tags: Weighted
    tag_docs: Filed
    doc_facts: Float32s


def build_index(corpus: CompactCorpus, effort: Effort, allowed: Mask | None = None) -> Index:
    """All the parts in one process."""
    summary, whole = summarise(corpus, effort, allowed), postings(corpus, effort, WHOLE)
    return Index(corpus, **summary._asdict(), **whole._asdict())


def narrowed(index: Index, docs: Codes) -> Index:
    """The index with no document allowed but those of `docs` that were."""
    docs, allowed = docs[index.allowed[docs]], np.zeros(index.corpus.docs, dtype=np.bool_)
    allowed[docs] = True
    popular = docs[np.argsort(-index.doc_facts[docs, TREND], kind="stable")]
    return index._replace(allowed=allowed, popular=popular)


def summarise(corpus: CompactCorpus, effort: Effort, allowed: Mask | None = None) -> Summary:
    """Without `allowed`, any document may be suggested, but only those held count as popular."""
    era_ends, held = _era_ends(corpus), np.zeros(corpus.docs)
    fading = _fading(era_ends, HALF_LIVES[TREND])
    for start in range(0, len(corpus.post_doc), ERA_SAMPLE):
        posts = slice(start, start + ERA_SAMPLE)
        eras = np.searchsorted(era_ends, corpus.post_time[posts])
        np.add.at(held, corpus.post_doc[posts], fading[eras])
    offered = np.flatnonzero(held if allowed is None else allowed).astype(np.int32)
    popular = offered[np.argsort(-held[offered], kind="stable")]
    allowed = np.ones(corpus.docs, dtype=np.bool_) if allowed is None else allowed
    graphs = graphs_of(corpus) if effort.diffuses else no_graphs()
    times, factors = (era_ends, _present(era_ends)), fit_factors(corpus, effort)
    return Summary(effort, _tag_rarity(corpus), *times, allowed, popular, graphs, factors)


def postings(corpus: CompactCorpus, effort: Effort, band: Band) -> Postings:
    docs, tags = band.of(corpus.docs), band.of(corpus.tags)
    facts = np.zeros((docs.stop - docs.start, FACTS), dtype=np.float32)
    holders = _holders(corpus, docs, effort.fan_out, facts)

    groups, _ = invert(corpus.groups, docs)
    facts[:, GROUPS] = groups.sizes()
    profiles = count_items(Sets(groups.indptr, corpus.group_tag[groups.items]), corpus.tags)
    profiles.data *= _tag_rarity(corpus)[profiles.indices]
    facts[:, TAG_NORM] = np.sqrt(profiles.power(2).sum(axis=1))
    profiles.data /= np.repeat(facts[:, TAG_NORM], np.diff(profiles.indptr))

    namesakes = positions_of(corpus.group_tag, tags)
    priorities = _group_priorities(corpus)
    sampled = _sample_groups(namesakes, priorities, 2 * effort.fan_out)
    return Postings(
        holders,
        _sample_groups(groups, priorities, 2 * effort.fan_out),
        Namesakes(*sampled, corpus.group_user[sampled.items]),
        _heaviest(profiles, effort.profile_tags),
        _filed(corpus, namesakes, effort.votes // 4),
        facts,
    )


def _filed(corpus: CompactCorpus, namesakes: Sets, limit: int) -> Filed:
    indptr, docs, counts, shares = merge_sets(corpus.groups, namesakes, corpus.docs)
    shares /= np.sqrt(occurrences(corpus.post_doc, slice(0, corpus.docs))[docs] + 2, dtype="f4")
    indptr, kept = highest(indptr, counts + shares, limit)
    return Filed(indptr, docs[kept], counts[kept].clip(max=MOST_FILED).astype("u2"), shares[kept])


def _tag_rarity(corpus: CompactCorpus) -> Float32s:
    uses = total_sizes(corpus.groups, corpus.group_tag, corpus.tags)
    return np.asarray(np.log1p(len(corpus.post_doc) / uses.clip(min=1)), dtype=np.float32)


def _era_ends(corpus: CompactCorpus) -> Seconds:
    times = corpus.post_time[:: len(corpus.post_time) // ERA_SAMPLE + 1]
    dated = np.sort(times[times != UNDATED])
    return dated[np.arange(1, ERAS) * len(dated) // ERAS] if len(dated) else dated


def _present(era_ends: Seconds) -> int:
    return int(np.searchsorted(era_ends, era_ends[-1])) if len(era_ends) else 0


def _fading(era_ends: Seconds, half_life: int) -> Floats:
    """What a post of each era still counts for."""
    return np.asarray(np.exp2((np.arange(ERAS) - _present(era_ends)).clip(max=0) / half_life))


def _holders(corpus: CompactCorpus, docs: slice, limit: int, facts: Float32s) -> Holders:
    """Also fills in what the holders say of each document."""
    users, posts = invert(corpus.libraries(), docs)
    era_ends = _era_ends(corpus)
    eras = np.searchsorted(era_ends, corpus.post_time[posts]).astype(np.int16)
    facts[:, HOLDERS] = users.sizes()
    held = np.flatnonzero(users.sizes())
    facts[:, FIRST_ERA] = ERAS - 1
    facts[held, FIRST_ERA] = np.minimum.reduceat(eras, users.indptr[held])
    shares = np.diff(corpus.timeline)[users.items] ** -0.5
    facts[held, CHOOSINESS] = np.add.reduceat(shares, users.indptr[held]) / facts[held, HOLDERS]
    for column, half_life in HALF_LIVES.items():
        faded = _fading(era_ends, half_life)[eras]
        facts[held, column] = np.add.reduceat(faded, users.indptr[held])
    indptr, kept = lowest(users.indptr, corpus.user_hash[users.items], limit)
    return Holders(indptr, users.items[kept], narrow(posts[kept]), eras[kept])


def _sample_groups(sets: Sets, priorities: Hashes, limit: int) -> Sets:
    """A group has the same priority in every set, so the samples keep their overlaps."""
    priority = priorities[sets.items]
    useful = priority > 0
    indptr, kept = lowest(shrink(sets.indptr, useful), priority[useful], limit)
    return Sets(indptr, sets.items[useful][kept])


def _group_priorities(corpus: CompactCorpus) -> Hashes:
    """0 for a group of one document, which has nothing to add to the document that led to it."""
    useful = np.flatnonzero(corpus.groups.sizes() > 1)
    user, tag = corpus.group_user[useful], corpus.group_tag[useful]
    priorities = np.zeros(len(corpus.group_tag), dtype=np.uint32)
    priorities[useful] = scramble(pack(corpus.user_hash[user], corpus.tag_hash[tag])) | 1
    return priorities


def _heaviest(matrix: csr_array, limit: int) -> Weighted:
    indptr, kept = highest(matrix.indptr.astype(np.int64), matrix.data, limit)
    return Weighted(indptr, matrix.indices[kept].astype(np.int32), matrix.data[kept])
