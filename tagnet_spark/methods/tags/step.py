"""Tags for many posts at once, by the model and by its baselines, for an evaluation."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import spans
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.ranker.kernels.flat import Arrays, unflatten
from tagnet_spark.methods.ranker.kernels.ids import Ids
from tagnet_spark.methods.ranker.kernels.index import Index
from tagnet_spark.methods.ranker.learning import indexed, measure
from tagnet_spark.methods.ranker.model import INDEX, TAGS, TEXT, RankerModel
from tagnet_spark.methods.ranker.numbering import number
from tagnet_spark.methods.ranker.pieces import Piece, cut
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.tags.kernels.baselines import bll_mp, most_popular
from tagnet_spark.methods.tags.kernels.model import Tagger, learn_tags
from tagnet_spark.methods.text.kernels.index import TextIndex
from tagnet_spark.methods.text.settings import TextSettings
from tagnet_spark.methods.text.step import index_text

LABELS = ("tagnet", "most-popular", "bll-mp")
BATCH_POSTS = 4096
_POSTS = "posts"


def suggest(
    corpora: Corpora, posts: Blocks[pa.Table], settings: RankerSettings
) -> Blocks[pa.Table]:
    """From each post's user and doc, to its rows of label, user, doc, rank and tag."""
    corpus, texts = number(corpora)
    effort, _ = measure(corpus, settings)
    text = index_text(corpus, texts, TextSettings(), None)
    model = indexed(corpus, effort).joined(text.shared)
    model = model.adding(model.among(1).map(_learn)).adding(posts.map_shards(_post_pieces))
    top = settings.top
    return model.map(lambda arrays, share: _tables(arrays, share, top))


def _learn(arrays: Arrays, _: slice) -> Iterator[Piece]:
    text = unflatten(tuple[TextIndex, ...], arrays, TEXT)
    return cut(learn_tags(unflatten(Index, arrays, INDEX), text), TAGS)


def _post_pieces(shard: int, tables: Iterator[pa.Table]) -> Iterator[Piece]:
    schema = pa.schema({"user": "string", "doc": "string"})
    own = pa.concat_tables(
        [schema.empty_table(), *(t.select(schema.names).cast(schema) for t in tables)]
    )
    return cut(tuple(Ids.of(column.combine_chunks()) for column in own.columns), _POSTS, shard)


def _tables(arrays: Arrays, share: slice, top: int) -> Iterator[pa.Table]:
    (index, _), personal, ids, text, learnt = unflatten(RankerModel, arrays)
    tagger, popular = Tagger(index, text, learnt), most_popular(index.corpus, top)
    all_users, all_docs = (each.arrow() for each in unflatten(tuple[Ids, ...], arrays, _POSTS))
    size = min(BATCH_POSTS, len(all_users) // share.step + 1)
    for start in range(0, len(all_users), size)[share]:
        users, docs = (
            each[start : start + size].cast(pa.string()) for each in (all_users, all_docs)
        )
        owners = ids.user.find_either(users.to_pylist(), index.corpus.users)
        pairs = zip(owners.tolist(), ids.doc.find(docs.to_pylist()).tolist(), strict=True)
        posts = [tagger.post(user, doc, personal) for user, doc in pairs]
        found = (
            [tagger.suggest(post, top)[0] for post in posts],
            [popular] * len(posts),
            [bll_mp(index, post, top) for post in posts],
        )
        for label, lists in zip(LABELS, found, strict=True):
            sizes = np.array([len(tags) for tags in lists])
            rows = np.repeat(np.arange(len(sizes)), sizes)
            yield pa.table(
                {
                    "label": pa.repeat(label, len(rows)),
                    "user": users.take(rows),
                    "doc": docs.take(rows),
                    "rank": spans(np.ones_like(sizes), sizes + 1).astype(np.int32),
                    "tag": ids.tag.arrow().take(np.concatenate(lists)).cast(pa.string()),
                }
            )
