"""A model of a bookmarking site: who posts what, under which tags.

Subjects lie on a ring. Each interest of each user takes a stretch of it as long as its share of
the posts. An article sits at one point and is saved by the interests around that point, from
further away the more popular it is. So neighbours share articles and words, which is what a
recommender can learn.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tagnet_spark.workflows.generate.shapes import Shape
from tagnet_spark.workflows.generate.words import AUTOMATIC, SPAM_THEME, THEME_WORDS, WORDS

Codes = NDArray[np.int64]
Floats = NDArray[np.float64]

BATCH_POSTS = 100_000

# Fitted to the counts of the 2013 dump, before and after cleaning.
SPAM_USERS = 1 / 3
SPAM_POSTS = 0.2
SPAM_TAGS = 0.7
UNTAGGED_POSTS = 0.12
ACTIVITY_SPREAD = 1.8  # sigma of the log of a user's posts
MOST_ACTIVE = 250  # times the mean
INTEREST_POSTS = 170
TOPIC_POSTS = 1_000
POPULARITY_SLOPE = 0.755  # of an article's holders against its rank, log-log
POPULARITY_OFFSET = 20  # flattens the first ranks
REACH = 1_100  # posts along the ring, for each holder of an article
OWN_LABELS = 0.48  # share of tags that name the user's interest, not the article
LABELS = 100  # of one interest
TOPIC_WORDS = 200


class Batch(NamedTuple):
    """Consecutive posts, and their rows: `post` indexes `user` and `article`."""

    user: Codes
    article: Codes
    post: Codes
    tag: Codes


class Site:
    """Users and their shared articles. All else is drawn a batch at a time.

    Article codes run through shared articles, then singlets, then spam.
    """

    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self._shape = shape
        self._rng = rng
        self._spam_posts = int(shape.posts * SPAM_POSTS)
        self._ring = shape.posts - self._spam_posts
        spammers = int(shape.users * SPAM_USERS)
        self._members = shape.users - spammers
        self._spammer_ends = np.cumsum(self._activity(spammers, self._spam_posts))
        self._wordiness = rng.uniform(0.3, 1.7, shape.users)
        self._owner, self._interest_ends = self._draw_interests()
        self._place = rng.uniform(0, self._ring, shape.shared_articles)
        self._shared_interest, self._shared_article = self._draw_shared_posts()
        self._singlets = self._ring - len(self._shared_article)
        self.linked_articles = shape.shared_articles + self._singlets
        self.articles = self.linked_articles + self._spam_posts

    def batches(self) -> Iterator[Batch]:
        """Every post once, in the order of posting."""
        count = -(-self._shape.posts // BATCH_POSTS)
        for index in range(count):
            shared, singlets, spam = (
                np.arange(total * index // count, total * (index + 1) // count)
                for total in (len(self._shared_article), self._singlets, self._spam_posts)
            )
            yield self._batch(shared, singlets, spam)

    def _activity(self, users: int, posts: int) -> Floats:
        """Each user's expected posts."""
        weight = self._rng.lognormal(-(ACTIVITY_SPREAD**2) / 2, ACTIVITY_SPREAD, users)
        weight = np.clip(weight, 0.06, min(MOST_ACTIVE, 1 + users / 20))
        return np.asarray(weight * posts / weight.sum())

    def _draw_interests(self) -> tuple[Codes, Floats]:
        """The owner of each interest in ring order, and where its stretch ends."""
        activity = self._activity(self._members, self._ring)
        interests = np.ceil(activity / INTEREST_POSTS).astype(np.int64)
        owner = np.repeat(np.arange(self._members), interests)
        # Most of one user's interests are near each other.
        home = self._rng.random(self._members)[owner]
        away = self._rng.standard_cauchy(len(owner)) * interests[owner] * TOPIC_POSTS / self._ring
        owner = owner[np.argsort((home + away) % 1)]
        return owner, np.cumsum((activity / interests)[owner])

    def _draw_shared_posts(self) -> tuple[Codes, Codes]:
        shape = self._shape
        weight = (np.arange(shape.shared_articles) + POPULARITY_OFFSET) ** -POPULARITY_SLOPE
        extra = max(0, shape.posts - shape.articles - shape.shared_articles)
        weight -= weight[-1] * 0.99
        holders = 2 + self._rng.multinomial(extra, weight / weight.sum())
        article = np.repeat(np.arange(shape.shared_articles), holders)
        reach = np.minimum(holders * min(REACH, self._ring / 300), self._ring / 10)[article]
        interest = _at(self._interest_ends, self._rng.laplace(self._place[article], reach))
        _, once = np.unique(article * shape.users + self._owner[interest], return_index=True)
        self._rng.shuffle(once)
        return interest[once], article[once]

    def _batch(self, shared: Codes, singlets: Codes, spam: Codes) -> Batch:
        rng = self._rng
        singlet_place = rng.uniform(0, self._ring, len(singlets))
        place = np.r_[self._place[self._shared_article[shared]], singlet_place]
        interest = np.r_[self._shared_interest[shared], _at(self._interest_ends, singlet_place)]
        spammer = _at(self._spammer_ends, rng.uniform(0, self._spam_posts, len(spam)))
        user = np.r_[self._owner[interest], self._members + spammer]
        article = np.r_[
            self._shared_article[shared],
            self._shape.shared_articles + singlets,
            self.linked_articles + spam,
        ]

        untagged = rng.random(len(user)) < UNTAGGED_POSTS
        further = (self._shape.rows / self._shape.posts - 1) / (1 - UNTAGGED_POSTS)
        # A little more, since a post that draws one tag twice keeps it once.
        counts = rng.geometric(1 / (1 + 1.15 * further * self._wordiness[user]))
        post = np.repeat(np.arange(len(user)), np.where(untagged, 1, counts))
        honest = post[post < len(interest)]
        tag = np.r_[
            self._member_tags(interest[honest], place[honest]),
            self._spam_tags(len(post) - len(honest)),
        ]
        automatic = -1 - np.maximum(user % (2 * len(AUTOMATIC)) - len(AUTOMATIC), 0)
        tag = np.where(untagged[post], automatic[post], tag)

        turn = rng.permutation(len(user))
        keys = np.sort((turn[post] << 32) + tag + len(AUTOMATIC))
        keys = keys[np.r_[True, keys[1:] != keys[:-1]]]
        order = np.argsort(turn)
        return Batch(user[order], article[order], keys >> 32, (keys & 0xFFFFFFFF) - len(AUTOMATIC))

    def _member_tags(self, interest: Codes, place: Floats) -> Codes:
        """Words of the article's topic, or the labels that its reader keeps for an interest."""
        own = self._rng.random(len(place)) < OWN_LABELS
        chance = self._rng.random(len(place))
        label = _noise(interest * LABELS + _zipf(chance, LABELS), salt=1)
        rank = _zipf(np.where(own, label, chance), TOPIC_WORDS)
        topic = (np.where(own, self._interest_ends[interest], place) / TOPIC_POSTS).astype(np.int64)
        theme = np.minimum(topic * TOPIC_POSTS * SPAM_THEME // self._ring, SPAM_THEME - 1)
        entry = topic * TOPIC_WORDS + rank
        word = theme * THEME_WORDS + (_noise(entry, salt=2) * THEME_WORDS).astype(np.int64)
        # A topic's common words are common everywhere; its rare ones are its own.
        variants = 1 + self._shape.tags * (1 - SPAM_TAGS) * 1.5 / len(WORDS)
        spread = variants ** (np.log1p(rank) / np.log(TOPIC_WORDS))
        variant = (_noise(entry, salt=3) * spread).astype(np.int64)
        return np.asarray(variant * len(WORDS) + word)

    def _spam_tags(self, count: int) -> Codes:
        drawn = self._rng.random(count) ** 2 * self._shape.tags * SPAM_TAGS * 1.1
        variant, word = np.divmod(drawn.astype(np.int64), THEME_WORDS)
        return np.asarray(variant * len(WORDS) + SPAM_THEME * THEME_WORDS + word)


def _at(ends: Floats, place: Floats) -> Codes:
    """The stretch of a ring that holds each place."""
    return np.asarray(np.searchsorted(ends[:-1], place % ends[-1]))


def _zipf(chance: Floats, count: int) -> Codes:
    """Turn uniform numbers into ranks below `count`, rank r about as likely as 1 / (r + 1)."""
    return ((count + 1.0) ** chance).astype(np.int64) - 1


def _noise(key: Codes, salt: int) -> Floats:
    """A uniform number fixed by its key (SplitMix64's mixer), in place of a stored table."""
    bits = (key * 4 + salt).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray((bits >> np.uint64(11)) / 2.0**53)
