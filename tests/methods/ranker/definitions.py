"""Every signal in plain sets and sums, for a corpus that meets none of the effort's caps."""

from collections import Counter
from functools import cache
from math import log, log1p, sqrt

import numpy as np

from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.ranker.kernels.signals import BLEND_WEIGHTS, Signal
from tests.methods.ranker.worlds import holdings

RELATED_TAGS, SESSION_REACH = 16, 16


def fading(eras, quartered):
    return (quartered / (quartered + max(0, eras))) ** 2


def blur(distance):
    return (abs(distance) <= 6) / (1 + abs(distance))


def dot(left, right):
    return sum(weight * right.get(key, 0) for key, weight in left.items())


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

    def signals(self, owner, tag, doc):
        votes, overall = self.votes(owner, tag)[doc], self.votes(owner, UNTAGGED).get(doc, {})
        return {
            **{signal: votes[signal] for signal in Signal},
            Signal.LIBRARY_BLEND: overall.get(Signal.BLEND, 0),
            Signal.LIBRARY_GROUP_WALK: overall.get(Signal.GROUP_WALK, 0),
            Signal.LIBRARY_NEAR_IN_ORDER: overall.get(Signal.SESSION_NEAR_IN_ORDER, 0),
            **self._of_holders(owner, tag, doc),
            **self._of_tags(owner, tag, doc),
            **self._of_doc(doc),
            **self._of_query(owner, tag),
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

    def _profile(self, docs):
        """The sum of some documents' profiles, and the same at unit length."""
        total = sum((self.profiles[doc] for doc in docs), Counter())
        return total, {tag: weight / sqrt(dot(total, total)) for tag, weight in total.items()}

    def _owners_tags(self, owner, seeds):
        return {
            name: len(docs & seeds) ** 2 / (len(seeds) * len(docs))
            for (user, name), docs in self.groups.items()
            if user == owner and len(docs) > 1
        }

    def _votes(self, owner, tag):
        """The signals that find candidates, and their blend, for each document that gets any."""
        seeds, library = self.held[owner, tag], self.libraries[owner]
        recency, related = self._recency(owner, seeds), self._profile(seeds)[1]
        votes = {doc: Counter() for doc in range(len(self.holders))}
        several = {key: docs for key, docs in self.groups.items() if len(docs) > 1}
        namesakes = sum(name == tag for _, name in several)
        for (user, name), docs in several.items():
            shared, same = docs & seeds, name == tag
            if user == owner or not (shared or same):
                continue
            rarity = {seed: (self.filed[seed].total() + 1) ** -0.5 for seed in shared}
            cosine = (len(shared) + same) / sqrt((len(seeds) + 1) * (len(docs) + 1))
            share = len(shared) ** 2 / (len(docs & library) + 1)
            alike, spread = self._cosine(library, user), len(docs) ** 0.75
            for doc in docs:
                best = max(votes[doc][Signal.GROUP_BEST_COSINE], cosine)
                votes[doc] += {
                    Signal.GROUP_WALK: (sum(rarity.values()) + (same and namesakes**-0.5)) / spread,
                    Signal.GROUP_RECENT_WALK: dot(rarity, recency) / spread,
                    Signal.GROUP_SHARE: share / len(seeds),
                    Signal.GROUP_ODDS: share / (len(docs - library) + 2),
                    Signal.GROUP_OF_SIMILAR_USER: cosine**2 * alike,
                    Signal.GROUP_WITH_RELATED_TAG: cosine * related.get(name, 0),
                    Signal.GROUP_CUBED_COSINES: cosine**3,
                    Signal.TAG_IN_SMALL_GROUPS: same / sqrt(len(docs)),
                    Signal.TAG_FROM_SIMILAR_USER: same * alike,
                }
                votes[doc][Signal.GROUP_BEST_COSINE] = best
        assert len(related) <= RELATED_TAGS
        for doc, tags in enumerate(self.filed):
            weights = {name: count * self.rarity[name] for name, count in tags.items()}
            walks = (self._walk(dict.fromkeys(seeds, 1), user) for user in self.holders[doc])
            votes[doc] += {
                Signal.TAG_COUNT: tags[tag],
                Signal.TAG_RELATED: dot(weights, related),
                Signal.TAG_ALSO_OWNERS: dot(weights, self._owners_tags(owner, seeds)),
                Signal.USER_NEAREST: sum(walk**2 for walk in walks),
            }
        for seed in seeds:
            for user in self.holders[seed] - {owner}:
                self._add_session(votes, user, seed, recency[seed], self._cosine(seeds, user))
        if tag == UNTAGGED:
            for rank, doc in enumerate(self.popular[: self.candidates]):
                votes[doc][Signal.TRENDING] = 1 / (rank + 30)
        else:
            for doc, overall in self.votes(owner, UNTAGGED).items():
                votes[doc][Signal.LIBRARY_BLEND] = overall[Signal.BLEND]

        votes = {doc: own for doc, own in votes.items() if doc not in library}
        for signal, weight in enumerate(BLEND_WEIGHTS):
            highest = max(own[signal] for own in votes.values())
            for own in votes.values():
                own[Signal.BLEND] += weight * own[signal] / (highest or 1)
        return votes

    def _add_session(self, votes, user, seed, recency, cosine):
        timeline, time = self.timelines[user], self.time[user, seed]
        rarity = len(self.holders[seed]) ** -0.5
        for offset, doc in enumerate(timeline, -timeline.index(seed)):
            if time and abs(offset) <= SESSION_REACH:
                hours, near = abs(self.time[user, doc] - time) / 3600, rarity / (1 + abs(offset))
                votes[doc] += {
                    Signal.SESSION_NEAR_IN_ORDER: near,
                    Signal.SESSION_NEAR_IN_TIME: rarity / (1 + 6 * hours),
                    Signal.SESSION_OF_SIMILAR_USER: near * cosine / sqrt(1 + hours),
                    Signal.SESSION_NEXT: near * recency * (offset > 0),
                }

    def _of_holders(self, owner, tag, doc):
        seeds, library, users = self.held[owner, tag], self.libraries[owner], self.holders[doc]
        cosines = {user: self._cosine(library, user) for user in users}
        walks = {user: self._walk(dict.fromkeys(seeds, 1), user) for user in users}
        fresh = {user: fading(self.present - self.era[user, doc], 128) for user in users}
        recency, theirs = self._recency(owner, library), [self.libraries[user] for user in users]
        own = [self.era[owner, seed] for seed in seeds]
        eras = [self.era[user, doc] for user in users]
        return {
            Signal.LIBRARY_COSINE: dot(cosines, cosines),
            Signal.LIBRARY_BEST_COSINE: max(cosines.values()),
            Signal.LIBRARY_WALK: sum(self._walk(dict.fromkeys(library, 1), user) for user in users),
            Signal.LIBRARY_RECENT_WALK: sum(self._walk(recency, user) for user in users),
            Signal.LIBRARY_CONTAINED: max(len(docs & library) / (len(docs) + 2) for docs in theirs),
            Signal.LIBRARY_NEIGHBOURS: np.mean([bool(docs & library) for docs in theirs]),
            Signal.USER_WALK: sum(walks.values()),
            Signal.USER_WALK_LATELY: dot(walks, fresh),
            Signal.USER_BOTH_COSINES: sum(self._cosine(seeds, u) * cosines[u] for u in users),
            Signal.DATE_SAME_SEASON: np.mean([blur(a // 32 - b // 32) for a in eras for b in own]),
            Signal.DATE_BEST_ERA: max(np.mean([blur(a - b) for b in own]) for a in eras),
            Signal.DATE_NEWER: max(0, min(eras) - max(own)),
        }

    def _of_tags(self, owner, tag, doc):
        seeds, profile = self.held[owner, tag], self.profiles[doc]
        (total, unit), (overall, overall_unit) = map(self._profile, (seeds, self.libraries[owner]))
        distinctive = {t: w * w / len(seeds) / (overall[t] + 0.3) for t, w in total.items()}
        return {
            Signal.PROFILE_COSINE: dot(profile, unit),
            Signal.PROFILE_LIBRARY: dot(profile, overall_unit),
            Signal.PROFILE_DISTINCTIVE: dot(profile, distinctive),
            Signal.PROFILE_OWNERS_TAGS: dot(profile, self._owners_tags(owner, seeds)),
            Signal.PROFILE_QUERY_TAG: profile[tag],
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
        total = self._profile(seeds)[0]
        agreeing = [max(0, self.filed[seed][tag] - 1) / len(self.holders[seed]) for seed in seeds]
        return {
            Signal.QUERY_SIZE: len(seeds),
            Signal.QUERY_LIBRARY_SIZE: len(library),
            Signal.QUERY_TAGGED: int(tag != UNTAGGED),
            Signal.QUERY_TAG_GROUPS: sum(
                name == tag and len(docs) > 1 for (_, name), docs in self.groups.items()
            ),
            Signal.QUERY_TAG_AGREEMENT: np.mean(agreeing),
            Signal.QUERY_POPULARITY: np.mean([log(len(self.holders[seed])) for seed in seeds]),
            Signal.QUERY_COHERENCE: sqrt(dot(total, total)) / len(seeds),
            Signal.QUERY_SPAN: max(eras) - min(eras),
            Signal.QUERY_IDLE: self.present - max(eras),
            Signal.QUERY_OWNER_IDLE: self.present - max(all_eras),
            Signal.QUERY_OWNER_AGE: self.present - min(all_eras),
        }
