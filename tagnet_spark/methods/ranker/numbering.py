"""From the run's codes to the ranker's own numbers, shard by shard.

The public posts and the catalogue alone decide those numbers. Ids that only private posts or
exclusions use come after all the others, so the index is the same whatever is private.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Codes, Longs, Mask, unpack
from tagnet_spark.corpus.corpus import Catalogue, Corpora
from tagnet_spark.corpus.names import Names
from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.ranker.kernels.corpus import Hashes, compact_part, offsets, seconds
from tagnet_spark.methods.ranker.kernels.ids import Ids, Vocabulary
from tagnet_spark.methods.ranker.kernels.queries import Personal
from tagnet_spark.methods.ranker.model import ALLOWED, CORPUS, IDS, PERSONAL, WANTED
from tagnet_spark.methods.ranker.pieces import Piece, cut
from tagnet_spark.methods.ranker.shared import Shared

_NO_ROWS = Rows.of(user=np.empty(0, np.int32))
_Question = tuple[Codes, ...]
"""Positions of users, tags and documents in one shard of the vocabulary."""


class Numbered(NamedTuple):
    shared: Shared
    """The corpus, its ids, what is allowed, what is personal, and the wanted keys."""
    texts: Blocks[tuple[int, pa.Array]] | None
    """The number of each shard's first document, and its documents' texts, if any has one."""


class _Page(NamedTuple):
    """The ids in use of one shard of the vocabulary."""

    public: Vocabulary
    personal: Vocabulary
    allowed: Mask


class _Reply(NamedTuple):
    """To one shard of rows, about one column. A place `~p` is place `p` among the personal ids."""

    public: Codes
    hashes: Hashes
    personal: Codes


def number(corpora: Corpora, wanted: Blocks[Longs] | None = None) -> Numbered:
    corpus, catalogue = corpora.unpruned, corpora.catalogue
    bounds, vocabulary = corpus.bounds, corpus.vocabulary
    targets = None if wanted is None else wanted.map(lambda keys: Rows.of(*unpack(keys)))
    tables = corpus.rows.map(lambda rows: [rows])
    for personal in (corpora.private, corpora.excluded, targets):
        tables = tables.zip_optional(personal).map(lambda pair: [*pair[0], pair[1] or _NO_ROWS])

    def ask(own: list[Rows]) -> Iterator[tuple[int, tuple[_Question, _Question]]]:
        public, personal = bounds.positions(own[0]), bounds.positions(Rows.concat(own[1:]))
        return enumerate(zip(public, personal, strict=True))

    asked = tables.flat_map(ask).exchange(vocabulary.shards)
    known = vocabulary.map(_uncatalogued) if catalogue is None else vocabulary.zip(catalogue)
    written = known.zip(asked).map(lambda pair: _write_page(*pair[0], pair[1]))
    (pages, texts, replies), summaries = written.persist_parts(3)
    sizes, has_text = zip(*summaries, strict=True)
    # For each column, where each page's public ids start, and then each page's personal ids.
    starts = [offsets(column.T.ravel()) for column in np.transpose(sizes, (2, 0, 1))]

    answered = replies.flat_map(enumerate).exchange(corpus.shards)
    pieces = tables.zip(answered).map_shards(partial(_row_pieces, starts, corpus.shards))
    pages = pages.map_shards(partial(_page_pieces, vocabulary.shards))
    texts = texts.map_shards(lambda shard, own: [(int(starts[2][shard]), next(own))])
    return Numbered(Shared.of(pieces).adding(pages), texts if any(has_text) else None)


def _uncatalogued(names: Names) -> tuple[Names, Catalogue]:
    docs = len(names.doc)
    return names, Catalogue(np.ones(docs, dtype=np.bool_), pa.nulls(docs, pa.string()))


def _write_page(
    names: Names, catalogue: Catalogue, asked: list[tuple[_Question, _Question]]
) -> tuple[_Page, pa.Array, list[list[_Reply]], tuple[list[list[int]], bool]]:
    """The page, its texts, its replies to each shard of rows, and what the driver learns of it."""
    public, personal = zip(*asked, strict=True)
    is_public = [_any_of(len(ids), used) for ids, *used in zip(names, *public, strict=True)]
    is_public[2] |= catalogue.allowed & np.asarray(catalogue.text.is_valid())
    is_personal = [
        _any_of(len(ids), used) & ~mask
        for ids, mask, *used in zip(names, is_public, *personal, strict=True)
    ]
    listed = [
        Vocabulary(*(Ids.of(ids.filter(mask)) for ids, mask in zip(names, masks, strict=True)))
        for masks in (is_public, is_personal)
    ]
    replies: list[list[_Reply]] = [[] for _ in public]
    for column, ids in enumerate(listed[0]):
        mask, hashes = is_public[column], ids.hashes()
        place = np.where(mask, np.cumsum(mask) - 1, -np.cumsum(is_personal[column])).astype("i4")
        for reply, first, second in zip(replies, public, personal, strict=True):
            found = place[first[column]]
            reply.append(_Reply(found, hashes[found], place[second[column]]))
    page = _Page(listed[0], listed[1], catalogue.allowed[is_public[2]])
    sizes = [[ids.total for ids in vocabulary] for vocabulary in listed]
    texts = catalogue.text.filter(is_public[2])
    return page, texts, replies, (sizes, bool(pc.max(pc.binary_length(texts)).as_py()))


def _any_of(size: int, positions: list[Codes]) -> Mask:
    mask = np.zeros(size, dtype=np.bool_)
    mask[np.concatenate(positions)] = True
    return mask


def _page_pieces(shards: int, shard: int, pages: Iterator[_Page]) -> Iterator[Piece]:
    [page] = pages
    for column, ids in page.public._asdict().items():
        yield from cut(ids, f"{IDS}.{column}", shard)
        yield from cut(ids.hashes(), f"{CORPUS}.{column}_hash", shard)
    yield from cut(page.personal.user, f"{IDS}.user", shards + shard)
    yield from cut(page.personal.tag, f"{IDS}.tag", shards + shard)
    yield from cut(page.allowed, ALLOWED, shard)


def _row_pieces(
    starts: list[Longs],
    shards: int,
    shard: int,
    blocks: Iterator[tuple[list[Rows], list[list[_Reply]]]],
) -> Iterator[Piece]:
    """The blocks are the public, private, excluded and wanted rows, and each page's replies."""
    [((rows, *personal), replies)] = blocks
    users, tags, docs = zip(*replies, strict=True)
    columns = list(zip(starts, (users, tags, docs), strict=True))

    rows = rows.renumbered()
    user_hash, doc_hash = (np.concatenate([r.hashes for r in each]) for each in (users, docs))
    numbers = [_numbers(first, [reply.public for reply in each]) for first, each in columns]
    part = compact_part(_translate(rows, numbers), user_hash[rows.user] ^ doc_hash[rows.doc])
    # The hashes come from the pages.
    yield from (piece for piece in cut(part, CORPUS, shard) if "_hash" not in piece.label.path)

    numbers = [_numbers(first, [reply.personal for reply in each]) for first, each in columns]
    rows = _translate(Rows.concat(personal).renumbered(), numbers)
    table = np.repeat(np.arange(len(personal)), [len(each) for each in personal])
    is_public = rows.user < starts[0][len(replies)]
    for place, users_of_part in ((shard, is_public), (shards + shard, ~is_public)):
        private, excluded, wanted = rows[users_of_part].split(table[users_of_part], len(personal))
        private = private.canonical()
        own = Personal(private.group, private.doc, seconds(private.time), np.sort(excluded.post))
        yield from cut(own, PERSONAL, place)
        yield from cut(np.sort(wanted.group), WANTED, place)


def _numbers(starts: Longs, places: list[Codes]) -> Codes:
    """The numbers of the ids that were asked about, from each page's places for them."""
    numbers = (
        np.where(place < 0, starts[len(places) + page] + ~place, starts[page] + place)
        for page, place in enumerate(places)
    )
    # The last one is what a missing tag, -1, picks.
    return np.concatenate([*numbers, [UNTAGGED]]).astype(np.int32)


def _translate(rows: Rows, numbers: list[Codes]) -> Rows:
    users, tags, docs = numbers
    return Rows(users[rows.user], tags[rows.tag], docs[rows.doc], rows.time)
