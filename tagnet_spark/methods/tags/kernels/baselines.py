"""The two usual baselines for suggested tags."""

import numpy as np

from tagnet_spark.core.arrays import Codes, Floats
from tagnet_spark.methods.ranker.kernels.corpus import CompactCorpus
from tagnet_spark.methods.ranker.kernels.index import Index
from tagnet_spark.methods.tags.kernels.posts import Post, others_tags
from tagnet_spark.methods.tags.kernels.signals import activation


def most_popular(corpus: CompactCorpus, top: int) -> Codes:
    """The tags that most posts have."""
    uses = np.bincount(corpus.group_tag, corpus.groups.sizes(), corpus.tags)
    return np.argsort(-uses, kind="stable")[:top].astype(np.int32)


def bll_mp(index: Index, post: Post, top: int) -> Codes:
    """Equal parts of two softmaxes: of the user's base levels, and of the document's tag counts."""
    # A base level is the logarithm of a sum, so its softmax is that sum's share.
    doc_tag, count = others_tags(index, post)
    weights = _shares(activation(post.history)), _shares(np.exp(count - count.max(initial=0)))
    tags, place = np.unique(np.append(post.history.tag, doc_tag), return_inverse=True)
    scores = np.bincount(place, np.concatenate(weights), len(tags))
    return tags[np.argsort(-scores, kind="stable")[:top]].astype(np.int32)


def _shares(weights: Floats) -> Floats:
    return weights / weights.sum() if len(weights) else weights
