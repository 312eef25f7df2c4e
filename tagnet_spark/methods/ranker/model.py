"""All that a list is made from, and how lists are made from it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Codes, Longs, find, spans, unpack
from tagnet_spark.methods.ranker.kernels.ids import Vocabulary
from tagnet_spark.methods.ranker.kernels.naming import nearest_neighbours
from tagnet_spark.methods.ranker.kernels.network import Network
from tagnet_spark.methods.ranker.kernels.queries import Personal, list_keys, queries_for
from tagnet_spark.methods.ranker.kernels.ranking import Ranker, Suggestions, rank
from tagnet_spark.methods.ranker.kernels.workspace import new_workspace
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.tags.kernels.model import TagModel
from tagnet_spark.methods.text.kernels.index import TextIndex, text_sources

TABLE_ROWS = 1 << 19
ROWS_PER_LIST = 8
"""A guess, which only decides how finely the users are dealt out."""


Networks = tuple[Network, ...]


class RankerModel(NamedTuple):
    ranker: Ranker
    personal: Personal
    ids: Vocabulary
    text: tuple[TextIndex, ...]
    """One, or none if no document has text."""
    tags: TagModel


# Where the parts of a model are among its flattened arrays.
INDEX, NETWORKS, PERSONAL, IDS = "ranker.indexed", "ranker.networks", "personal", "ids"
CORPUS, TEXT, TAGS = f"{INDEX}.corpus", "text", "tags"
# What only the making of a model and its lists needs.
ALLOWED, WANTED = "allowed", "wanted"


def list_tables(
    model: RankerModel, settings: RankerSettings, share: slice, wanted: Longs | None = None
) -> Iterator[pa.Table]:
    """One task's share of the lists: all of them, or those with the ascending keys `wanted`."""
    corpus, work = model.ranker.indexed.corpus, new_workspace(model.ranker.indexed)
    if not corpus.docs:
        return
    sources = text_sources(model.text, model.ranker.indexed)
    lists = corpus.size() // ROWS_PER_LIST if wanted is None else len(wanted)
    size = max(1, TABLE_ROWS // settings.top)
    # Many ranges of users, dealt out in turn, give every task about the same work.
    for users in _user_ranges(model, share.step * max(2, lists // size // share.step))[share]:
        keys = list_keys(corpus, model.personal, users, settings.min_group if wanted is None else 1)
        if wanted is not None:
            keys = keys[find(wanted, keys) >= 0]
        for start in range(0, len(keys), size):
            batch = keys[start : start + size]
            queries = queries_for(corpus, batch, model.personal)
            found = rank(model.ranker, work, queries, settings.top, sources)
            if len(found.docs):
                user, tag = unpack(batch)
                owners = {
                    "user": model.ids.user.decode(user, found.sizes),
                    "tag": model.ids.tag.decode(tag, found.sizes),
                }
                yield pa.table(owners | list_columns(model, found, user, settings.name_neighbours))


def list_columns(
    model: RankerModel, found: Suggestions, owners: Codes, name_neighbours: bool
) -> dict[str, pa.Array]:
    """The columns that follow a list's user and tag."""
    ids = model.ids
    via_user = via_tag = pa.nulls(len(found.docs), pa.dictionary(pa.int32(), pa.string()))
    if name_neighbours:
        owner = np.repeat(owners, found.sizes)
        user, tag = nearest_neighbours(model.ranker.indexed, owner, found.docs, found.closest)
        via_user, via_tag = ids.user.decode(user), ids.tag.decode(tag)
    return {
        "rank": pa.array(spans(np.ones_like(found.sizes), found.sizes + 1).astype(np.int32)),
        "doc": ids.doc.decode(found.docs),
        "score": pa.array(found.scores.astype(float)),
        "because_doc": ids.doc.decode(found.closest),
        "savers": pa.array(found.savers),
        "via_user": via_user,
        "via_tag": via_tag,
    }


def _user_ranges(model: RankerModel, count: int) -> list[range]:
    """Ranges with about as many posts each, and then ranges of those who have no public post."""
    corpus, parts = model.ranker.indexed.corpus, np.arange(count + 1)
    public = np.searchsorted(corpus.timeline, parts * len(corpus.post_doc) // count)
    others = corpus.users + parts * (model.ids.user.total - corpus.users) // count
    return [range(*ends) for ends in pairwise([*public, *others]) if ends[0] < ends[1]]
