"""How close each candidate is to each of a query's documents. That gives signals, and a reason.

The closeness of two documents is the cosine of their other holders plus the cosine of their tag
profiles. Both are shrunk for a document that few people hold, which would otherwise seem close to
everything that those few have.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.arrays import Codes
from tagnet_spark.core.jit import step
from tagnet_spark.core.lanes import (
    LANES,
    Lanes,
    Table,
    argmax,
    lane,
    load,
    maximum,
    splat,
    total,
    with_lane,
)
from tagnet_spark.methods.ranker.kernels.accumulator import add_one, clear, scale, sums_of
from tagnet_spark.methods.ranker.kernels.candidates import NONE, stride
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.index import HOLDERS, Index
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tagnet_spark.methods.ranker.kernels.workspace import SeedLinks

SHRINKAGE = 5
"""Added to the number of a document's holders."""
MOST_SEEDS = 1024
"""Of a larger group or library, an even sample is compared."""


class Reasons(NamedTuple):
    closest: Codes
    """`NONE` if the document shares neither a holder nor a tag with any of the query's."""
    closeness: Float32s
    savers: Codes
    """Its other holders who also hold one of the query's documents.

    Only the index's sample of the holders is counted, so the true number is never lower.
    """


@step
def compare(
    index: Index, links: SeedLinks, owner: int, own: Codes, docs: Codes, found: Reasons, out: Table
) -> None:
    """`out` has a row of signals for each of the first few documents."""
    seeds = own[:: stride(len(own), MOST_SEEDS)]
    for start in range(0, len(seeds), LANES):
        # The earlier seeds' users keep their rows, since they count as savers.
        scale(links.users, splat(0))
        sampled, rarities = _link(index, links, owner, seeds[start : start + LANES])
        for place, doc in enumerate(docs):
            if doc == NONE:
                break
            by_users, by_tags, found.savers[place] = _cosines(index, links, doc, sampled)
            closeness = by_users + by_tags
            best = argmax(closeness)
            if lane(closeness, best) > found.closeness[place]:
                found.closeness[place] = lane(closeness, best)
                found.closest[place] = seeds[start + best]
            if place < len(out):
                squares = by_users * by_users
                out[place, Signal.SEED_CLOSEST] = found.closeness[place]
                out[place, Signal.SEED_SQUARED_COSINES] += total(squares)
                out[place, Signal.SEED_RARE_COSINES] += total(squares * rarities)
                out[place, Signal.SEED_TAG_COSINES] += total(by_tags * by_tags)
        clear(links.tags)
    clear(links.users)


@step
def _link(index: Index, links: SeedLinks, owner: int, seeds: Codes) -> tuple[Lanes, Lanes]:
    """Returns each seed's holders for each one that is in the index, and the seeds' rarities."""
    holders, profiles, sampled, rarities = index.holders, index.doc_tags, splat(0), splat(0)
    for seed, doc in enumerate(seeds):
        held = index.doc_facts[doc, HOLDERS]
        start, end = holders.indptr[doc], holders.indptr[doc + 1]
        sampled = with_lane(sampled, seed, held / max(1, end - start))
        rarities = with_lane(rarities, seed, 1 / (held + SHRINKAGE))
        share = with_lane(splat(0), seed, 1 / np.sqrt(held + SHRINKAGE))
        for user in holders.user[start:end]:
            if user != owner:
                add_one(links.users, user, share)
        share = share * splat(np.sqrt(held))
        for at in range(profiles.indptr[doc], profiles.indptr[doc + 1]):
            add_one(links.tags, profiles.items[at], share * splat(profiles.weights[at]))
    return sampled, rarities


@step
def _cosines(index: Index, links: SeedLinks, doc: int, sampled: Lanes) -> tuple[Lanes, Lanes, int]:
    """With each linked seed, by holders and by tags, and then the document's savers."""
    holders, profiles = index.holders, index.doc_tags
    by_users, by_tags, savers = splat(0), splat(0), 0
    start, end = np.uint64(holders.indptr[doc]), np.uint64(holders.indptr[doc + 1])
    for at in range(start, end):
        row = links.users.row_of[np.uint32(holders.user[at])]
        by_users += load(links.users.sums, row, 0)
        savers += row > 0
    for at in range(np.uint64(profiles.indptr[doc]), np.uint64(profiles.indptr[doc + 1])):
        by_tags += sums_of(links.tags, profiles.items[at]) * splat(profiles.weights[at])
    # Samples are nested, so the sparser one decides how much overlap is seen.
    held = index.doc_facts[doc, HOLDERS]
    scales = maximum(sampled, splat(held / max(f32(1), f32(end - start))))
    shrunk = f32(1) / np.sqrt(held + f32(SHRINKAGE))
    return by_users * scales * splat(shrunk), by_tags * splat(np.sqrt(held) * shrunk), savers
