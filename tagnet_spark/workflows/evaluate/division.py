"""Dividing one shard of users into what the methods see and what they should find."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tagnet_spark.core.arrays import Longs, Mask, distinct, find
from tagnet_spark.corpus.names import Named
from tagnet_spark.corpus.rows import NO_TIME, Rows
from tagnet_spark.methods.neighbours.similarity import USERS
from tagnet_spark.store.summary import TargetKind
from tagnet_spark.workflows.evaluate.hiding import compact, first_of_each_user, withhold


class Shard(NamedTuple):
    rows: Rows
    """Public and private, in the corpus's codes."""
    named: Named
    """The same rows with their ids."""
    private_posts: Longs

    def is_public(self, rows: Rows) -> Mask:
        return find(self.private_posts, rows.post) < 0

    def public(self) -> Named:
        return self.named._replace(rows=self.named.rows[self.is_public(self.rows)])


class Answers(NamedTuple):
    hidden: dict[TargetKind, Named]
    first_posts: Named
    """The one post that is known of each `first-post` target."""


class Division(NamedTuple):
    public: Rows
    private: Rows
    """With the first posts of the `first-post` targets."""
    wanted: Longs
    """The keys of the lists on which the methods will be judged."""
    newcomers: Longs
    """The keys of the users who have no post before the cut."""
    answers: Answers


class Period(NamedTuple):
    """The posts before `start` are known, and those from then until `end` are to be found."""

    start: int
    end: int = NO_TIME


def hide_posts(shard: Shard, hidden: dict[TargetKind, Named]) -> Division:
    rows, wanted = withhold(shard.rows, shard.named, *hidden.values())
    public, nobody = (
        shard.is_public(rows),
        _posts(shard.named, np.zeros(len(shard.rows), bool), True),
    )
    return Division(rows[public], rows[~public], wanted, wanted[:0], Answers(hidden, nobody))


def hide_period(
    shard: Shard, period: Period, kinds: Collection[TargetKind], fewest_known: int
) -> Division:
    """A group is a target if it had `fewest_known` documents before the cut, and gained one."""
    rows, public = shard.rows, shard.is_public(shard.rows)
    posts = rows.posts()
    posted = posts.time[find(posts.post, rows.post)]
    time = np.where(rows.time == NO_TIME, posted, rows.time)
    known = (time < period.start) | (time == NO_TIME)
    # Filing an old post under another tag is no news, so it is the post's time that must be new.
    later = public & (period.start <= posted) & (time < period.end)
    returning = np.isin(rows.user, rows.user[known])
    first = first_of_each_user(shard.named, later & ~returning, posted)

    groups, sizes = np.unique_counts(rows[known].tagged().group)
    chosen: dict[TargetKind, Mask] = {
        "group": later & (find(groups[sizes >= fewest_known], rows.group) >= 0),
        "library": later & returning,
        "newcomer": later & ~returning,
        "first-post": later & ~returning & ~first,
    }
    chosen = {kind: mask & (kind in kinds) for kind, mask in chosen.items()}
    first &= np.isin(rows.user, rows.user[chosen["first-post"]])
    hidden = {kind: _posts(shard.named, chosen[kind], kind == "group") for kind in kinds}
    owners = USERS.key(rows.group)
    wanted = np.append(rows.group[chosen["group"]], owners[chosen["library"] | first])
    return Division(
        rows[known & public],
        Rows.concat([rows[known & ~public], rows[first].posts()]).canonical(),
        distinct(wanted),
        distinct(owners[later & ~returning]),
        Answers(hidden, _posts(shard.named, first, False)),
    )


def _posts(named: Named, which: Mask, with_tags: bool) -> Named:
    rows = named.rows[which]
    return compact(Named(rows if with_tags else rows.posts(), named.names))
