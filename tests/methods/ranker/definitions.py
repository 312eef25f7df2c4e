"""Every signal in plain sets and sums, for a corpus that meets none of the effort's caps."""

from collections import Counter
from functools import cache
from math import frexp, log1p, sqrt

import numpy as np

from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.ranker.kernels.blend import FOR_GROUPS, FOR_LIBRARIES
from tagnet_spark.methods.ranker.kernels.signals import Signal
from tests.methods.ranker.worlds import holdings

RELATED_TAGS, SESSION_REACH = 16, 16


def fading(eras, quartered):
    return (quartered / (quartered + max(0, eras))) ** 2


def blur(distance):
    return (abs(distance) <= 6) / (1 + abs(distance))


def dot(left, right):
    return sum(weight * right.get(key, 0) for key, weight in left.items())


def rough_log(value):
    fraction, exponent = frexp(value)
    return exponent + 2 * fraction - 2


def unit(vector):
    return {key: weight / sqrt(dot(vector, vector)) for key, weight in vector.items()}


class Definitions:
    def __init__(self, corpus, popular, candidates):
        self.held, self.popular, self.candidates = holdings(corpus), list(popular), candidates
        self.groups = {key: docs for key, docs in self.held.items() if key[1] != UNTAGGED}
        self.libraries = [self.held[user, UNTAGGED] for user in range(corpus.users)]
        self.timelines = [
            posts.tolist() for posts in np.split(corpus.post_doc, corpus.timeline[1:-1])
        ]
        users = np.repeat(range(corpus.users), np.diff(corpus.timeline)).tolist()
        posts = zip(users, corpus.post_doc.tolist(), strict=True)
        self.time = dict(zip(posts, corpus.post_time.tolist(), strict=True))
        dated = sorted(filter(None, self.time.values()))
        ends = np.array([dated[era * len(dated) // 2048] for era in range(1, 2048)])
        self.era = {post: int(np.sum(ends < time)) for post, time in self.time.items()}
        self.present = max(self.era.values())
        self.holders = [
            {user for user, docs in enumerate(self.libraries) if doc in docs}
            for doc in range(corpus.docs)
        ]
        self.filed = [
            Counter(tag for (_, tag), docs in self.groups.items() if doc in docs)
            for doc in range(corpus.docs)
        ]
        uses = sum(self.filed, Counter())
        self.rarity = {tag: log1p(len(self.time) / count) for tag, count in uses.items()}
        weighted = [{tag: n * self.rarity[tag] for tag, n in tags.items()} for tags in self.filed]
        self.norms = [sqrt(dot(tags, tags)) for tags in weighted]
        self.profiles = [
            Counter({tag: weight / norm for tag, weight in tags.items()})
            for tags, norm in zip(weighted, self.norms, strict=True)
        ]
        self.votes = cache(self._votes)

    def signals(self, owner, tag, doc, leaders):
        votes, overall = self.votes(owner, tag)[doc], self.votes(owner, UNTAGGED)[doc]
        return {
            **{signal: votes[signal] for signal in Signal},
            **self._of_library(overall),
            **self._of_holders(owner, tag, doc),
            **self._of_tags(owner, tag, doc),
            **self._of_leaders(doc, leaders),
            **self._of_seeds(self.held[owner, tag], doc),
            **self._of_doc(doc),
            **self._of_query(owner, tag),
        }

    def _of_library(self, overall):
        return {
            Signal.LIBRARY_BLEND: overall[Signal.BLEND],
            Signal.LIBRARY_GROUP_WALK: overall[Signal.GROUP_WALK],
            Signal.LIBRARY_NEAR_IN_ORDER: overall[Signal.SESSION_NEAR_IN_ORDER],
        }

    def _recency(self, owner, seeds):
        newest = max(self.era[owner, seed] for seed in seeds)
        return {seed: fading(newest - self.era[owner, seed], 32) for seed in seeds}

    def _cosine(self, seeds, user):
        return len(seeds & self.libraries[user]) / sqrt(len(seeds) * len(self.libraries[user]))

    def _walk(self, weights, user):
        shared = self.libraries[user].intersection(weights)
        total = sum(weights[seed] / sqrt(len(self.holders[seed])) for seed in shared)
        return total / sqrt(len(self.libraries[user]))

    def _profile(self, weights):
        """The weighted sum of some documents' profiles."""
        total = Counter()
        for doc, weight in weights.items():
            total.update({tag: weight * share for tag, share in self.profiles[doc].items()})
        return total

    def _owners_tags(self, owner, seeds):
        return {
            name: len(docs & seeds) ** 2 / (len(seeds) * len(docs))
            for (user, name), docs in self.groups.items()
            if user == owner and len(docs) > 1
        }

    def _votes(self, owner, tag):
        """The signals that find candidates, and their blend, for each document that gets any."""
        seeds, library = self.held[owner, tag], self.libraries[owner]
        once = dict.fromkeys(seeds, 1)
        recency, related = self._recency(owner, seeds), unit(self._profile(once))
        votes = {doc: Counter() for doc in range(len(self.holders))}
        several = {key: docs for key, docs in self.groups.items() if len(docs) > 1}
        namesakes = sum(name == tag for _, name in several)
        for (user, name), docs in several.items():
            shared, same, alike = docs & seeds, name == tag, self._cosine(library, user)
            if user == owner or not (shared or (same and alike)):
                continue
            rarity = {seed: (self.filed[seed].total() + 1) ** -0.5 for seed in shared}
            cosine = (len(shared) + same) / sqrt((len(seeds) + 1) * (len(docs) + 1))
            share, spread = len(shared) ** 2 / (len(docs & library) + 1), len(docs) ** 0.75
            for doc in docs:
                votes[doc] += {
                    Signal.GROUP_WALK: (sum(rarity.values()) + (same and namesakes**-0.5)) / spread,
                    Signal.GROUP_RECENT_WALK: dot(rarity, recency) / spread,
                    Signal.GROUP_ODDS: share / (len(docs - library) + 2),
                    Signal.GROUP_WITH_RELATED_TAG: cosine * related.get(name, 0),
                    Signal.GROUP_CUBED_COSINES: cosine**3,
                    Signal.TAG_FROM_SIMILAR_USER: same * alike,
                }
        assert len(related) <= RELATED_TAGS
        owners = self._owners_tags(owner, seeds)
        for (_, name), docs in self.groups.items():
            strength = (related.get(name, 0) + owners.get(name, 0)) * self.rarity[name]
            for doc in docs:
                share = 1 / sqrt(len(docs) * (len(self.holders[doc]) + 2))
                same = {Signal.TAG_COUNT: 1, Signal.TAG_IN_SMALL_GROUPS: share}
                votes[doc] += same if name == tag else {Signal.TAG_RELATED: strength * share}
        for doc, users in enumerate(self.holders):
            votes[doc][Signal.USER_NEAREST] = sum(self._walk(once, user) ** 2 for user in users)
        for seed in seeds:
            for user in self.holders[seed] - {owner}:
                self._add_session(votes, user, seed)

        votes = {doc: own for doc, own in votes.items() if doc not in library}
        if tag == UNTAGGED:
            for rank, doc in enumerate(self.popular[: self.candidates]):
                votes.get(doc, {})[Signal.PROPOSED] = 0.2 / (rank + 30)
        else:
            for doc, overall in self.votes(owner, UNTAGGED).items():
                votes[doc] += self._of_library(overall)
        for signal, (weight, gain) in (FOR_LIBRARIES if tag == UNTAGGED else FOR_GROUPS).items():
            highest = max(own[signal] for own in votes.values())
            for own in votes.values():
                own[Signal.BLEND] += weight * rough_log(1 + gain * own[signal] / (highest or 1))
        return votes

    def _add_session(self, votes, user, seed):
        timeline, time = self.timelines[user], self.time[user, seed]
        rarity = len(self.holders[seed]) ** -0.5
        for offset, doc in enumerate(timeline, -timeline.index(seed)):
            if time and abs(offset) <= SESSION_REACH:
                minutes = abs(self.time[user, doc] - time) / 60
                votes[doc] += {
                    Signal.SESSION_NEAR_IN_ORDER: rarity / (1 + abs(offset)),
                    Signal.SESSION_NEAR_IN_TIME: rarity / (1 + minutes / 10),
                }

    def _of_holders(self, owner, tag, doc):
        seeds, library, users = self.held[owner, tag], self.libraries[owner], self.holders[doc]
        cosines = {user: self._cosine(library, user) for user in users}
        walks = {user: self._walk(dict.fromkeys(seeds, 1), user) for user in users}
        eras = {user: self.era[user, doc] for user in users}
        fresh = {user: fading(self.present - era, 128) for user, era in eras.items()}
        active = {
            user: np.mean([blur(era - self.era[owner, saved]) for saved in library])
            for user, era in eras.items()
        }
        recency, own = self._recency(owner, library), [self.era[owner, seed] for seed in seeds]
        seasons = [blur(a // 32 - b // 32) for a in eras.values() for b in own]
        return {
            Signal.USER_WALK: sum(walks.values()),
            Signal.USER_SQUARED_WALK: dot(walks, walks),
            Signal.LIBRARY_SQUARED_COSINE: dot(cosines, cosines),
            Signal.LIBRARY_RECENT_WALK: sum(self._walk(recency, user) for user in users),
            Signal.LIBRARY_NEIGHBOURS: sum(map(bool, cosines.values())),
            Signal.DATE_WALK_LATELY: dot(walks, fresh),
            Signal.DATE_SAME_SEASON: np.mean(seasons),
            Signal.DATE_OWNER_ACTIVE: np.mean(list(active.values())),
            Signal.DATE_IN_STEP: dot(active, cosines),
            Signal.DATE_NEWER: max(0, min(eras.values()) - max(own)),
        }

    def _of_tags(self, owner, tag, doc):
        seeds, library, profile = self.held[owner, tag], self.libraries[owner], self.profiles[doc]
        total, overall = (self._profile(dict.fromkeys(docs, 1)) for docs in (seeds, library))
        recent = self._profile(self._recency(owner, library))
        distinctive = {t: w * w / len(seeds) / (overall[t] + 0.3) for t, w in total.items()}
        return {
            Signal.PROFILE_COSINE: dot(profile, unit(total)),
            Signal.PROFILE_DISTINCTIVE: dot(profile, distinctive),
            Signal.PROFILE_OWNERS_TAGS: dot(profile, self._owners_tags(owner, seeds)),
            Signal.PROFILE_QUERY_TAG: profile[tag],
            Signal.PROFILE_LIBRARY: dot(profile, unit(overall)),
            Signal.PROFILE_RECENT_LIBRARY: dot(profile, unit(recent)),
            Signal.PROFILE_OWNERS_USE: dot(profile, self._owners_tags(owner, library)),
            Signal.PROFILE_COVERAGE: dot(dict.fromkeys(profile, 1), unit(total)),
        }

    def _of_leaders(self, doc, leaders):
        weights = {leader: 1 / (rank + 3) for rank, leader in enumerate(leaders)}
        return {
            Signal.USER_OF_LEADERS: sum(self._walk(weights, user) for user in self.holders[doc]),
            Signal.PROFILE_OF_LEADERS: dot(self.profiles[doc], self._profile(weights)),
        }

    def _of_seeds(self, seeds, doc):
        held, by_users, by_tags = [len(users) for users in self.holders], {}, {}
        for seed in seeds:
            shrunk = ((held[doc] + 5) * (held[seed] + 5)) ** -0.5
            cosine = dot(self.profiles[doc], self.profiles[seed])
            by_users[seed] = shrunk * len(self.holders[doc] & self.holders[seed])
            by_tags[seed] = shrunk * sqrt(held[doc] * held[seed]) * cosine
        return {
            Signal.SEED_CLOSEST: max(by_users[seed] + by_tags[seed] for seed in seeds),
            Signal.SEED_SQUARED_COSINES: dot(by_users, by_users),
            Signal.SEED_RARE_COSINES: sum(by_users[seed] ** 2 / (held[seed] + 5) for seed in seeds),
            Signal.SEED_TAG_COSINES: dot(by_tags, by_tags),
        }

    def _of_doc(self, doc):
        ages = np.array([self.present - self.era[user, doc] for user in self.holders[doc]])
        sizes = np.array([len(self.libraries[user]) for user in self.holders[doc]])
        return {
            Signal.POPULARITY_HOLDERS: len(ages),
            Signal.POPULARITY_GROUPS: self.filed[doc].total(),
            Signal.POPULARITY_AGREEMENT: self.norms[doc],
            Signal.POPULARITY_CHOOSINESS: np.mean(sizes**-0.5),
            Signal.POPULARITY_SURGE: np.sum(0.5 ** (ages / 24)),
            Signal.POPULARITY_TREND: np.sum(0.5 ** (ages / 200)),
            Signal.POPULARITY_AGE: ages.max(),
        }

    def _of_query(self, owner, tag):
        seeds, library = self.held[owner, tag], self.libraries[owner]
        eras, all_eras = ([self.era[owner, doc] for doc in docs] for docs in (seeds, library))
        shared = {key: len(docs & seeds) for key, docs in self.groups.items() if len(docs) > 1}
        agreeing = sum(n for (user, name), n in shared.items() if user != owner and name == tag)
        own = sum(n for (user, _), n in shared.items() if user == owner)
        firsts = [min(self.era[user, seed] for user in self.holders[seed]) for seed in seeds]
        popularity = [1 - 1 / len(users) for users in self.holders]
        return {
            Signal.QUERY_SIZE: len(seeds),
            Signal.QUERY_LIBRARY_SIZE: len(library),
            Signal.QUERY_NEIGHBOURS: sum(bool(seeds & docs) for docs in self.libraries) - 1,
            Signal.QUERY_POPULARITY: np.mean([popularity[doc] for doc in seeds]),
            Signal.QUERY_LIBRARY_POPULARITY: np.mean([popularity[doc] for doc in library]),
            Signal.QUERY_TAG_RARITY: self.rarity.get(tag, 0),
            Signal.QUERY_TAG_AGREEMENT: agreeing / len(seeds),
            Signal.QUERY_TAGS_EACH: own / len(seeds),
            Signal.QUERY_LAG: np.mean(eras) - np.mean(firsts),
            Signal.QUERY_SPAN: max(eras) - min(eras),
            Signal.QUERY_IDLE: self.present - max(eras),
            Signal.QUERY_OWNER_IDLE: self.present - max(all_eras),
        }
