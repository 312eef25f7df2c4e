"""Who links a suggestion to its reason. Only `--name-neighbours` asks."""

import numpy as np

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import entry
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.candidates import NONE
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus
from tagnet_spark.methods.ranker.kernels.index import Holders, Index
from tagnet_spark.methods.ranker.kernels.ordering import search_sorted


def nearest_neighbours(
    index: Index, owner: Codes, doc: Codes, closest: Codes
) -> tuple[Codes, Codes]:
    """The smallest group of another user with both documents or, failing that, library."""
    user, tag = np.full_like(doc, NONE), np.full_like(doc, NONE)
    _name(index.corpus, index.doc_groups, index.holders, owner, doc, closest, user, tag)
    return user, tag


@entry
def _name(
    corpus: CompactCorpus,
    doc_groups: Sets,
    holders: Holders,
    owners: Codes,
    docs: Codes,
    closest: Codes,
    users: Codes,
    tags: Codes,
) -> None:
    indptr, members = corpus.groups
    for place, doc in enumerate(docs):
        seed, smallest = closest[place], len(members) + len(corpus.post_doc) + 1
        if seed == NONE:
            continue
        for group in doc_groups.items[doc_groups.indptr[doc] : doc_groups.indptr[doc + 1]]:
            user, own = corpus.group_user[group], members[indptr[group] : indptr[group + 1]]
            is_better = len(own) < smallest and user != owners[place]
            if is_better and own[search_sorted(own[:-1], seed)] == seed:
                users[place], tags[place], smallest = user, corpus.group_tag[group], len(own)
        if users[place] != NONE:
            continue
        # Every document's holders are in the order of their hashes, so one pass finds the shared.
        at, end = holders.indptr[seed], holders.indptr[seed + 1]
        for user in holders.user[holders.indptr[doc] : holders.indptr[doc + 1]]:
            while at < end and corpus.user_hash[holders.user[at]] < corpus.user_hash[user]:
                at += 1
            size = corpus.timeline[user + 1] - corpus.timeline[user]
            if at < end and holders.user[at] == user != owners[place] and size < smallest:
                users[place], smallest = user, size
