"""Cleaning and the `user` and `tag` methods in plain Python, from their definitions."""

import math
import re
from collections import Counter, defaultdict
from fractions import Fraction


def read_dump(text):
    """(user, doc, tag) triples."""
    fields = (line.split("|", 3) for line in text.splitlines())
    return {(user, doc, tag.strip().casefold()) for doc, user, _, tag in fields}


def without_spam(rows, linked):
    return {row for row in rows if row[1] in linked}


def own_tags(rows):
    automatic = re.compile(r"|no-tag|bibtex-import|\*?file-import(-\d+)*")
    return {row for row in rows if not automatic.fullmatch(row[2])}


def prune(rows):
    while True:
        holders = Counter(doc for _, doc in {(user, doc) for user, doc, _ in rows})
        sizes = Counter((user, tag) for user, _, tag in rows)
        kept = {(u, d, t) for u, d, t in rows if holders[d] > 1 and sizes[u, t] > 1}
        if kept == rows:
            return rows
        rows = kept


def counts(rows):
    columns = {"posts": (0, 1), "users": (0,), "documents": (1,), "tags": (2,), "groups": (0, 2)}
    distinct = {name: {tuple(row[i] for i in at) for row in rows} for name, at in columns.items()}
    return {"rows": len(rows)} | {name: len(values) for name, values in distinct.items()}


def holdings(rows, method):
    held = defaultdict(set)
    for user, doc, tag in rows:
        held[user, tag if method == "tag" else None].add(doc)
    return held


def nearest(held, k):
    """For each (user, tag) key, its neighbours' keys and cosines. Fractions make ties exact."""
    holders = defaultdict(list)
    for key, docs in held.items():
        for doc in docs:
            holders[doc].append(key)
    found = {}
    for key, docs in held.items():
        shared = Counter(other for doc in docs for other in holders[doc] if other[0] != key[0])
        squares = {o: Fraction(n * n, len(docs) * len(held[o])) for o, n in shared.items()}
        best = sorted(squares, key=lambda other: (-squares[other], other))[:k]
        found[key] = [(other, math.sqrt(squares[other])) for other in best]
    return found


def lists(pruned, libraries, method, k, top):
    """{(user, tag): [(doc, score), ...]}. `libraries` are the rows before pruning."""
    held, library = holdings(pruned, method), holdings(libraries, "user")
    made = {}
    for key, neighbours in nearest(held, k).items():
        scores = Counter()
        for other, cosine in neighbours:
            for doc in held[other] - library[key[0], None]:
                scores[doc] += cosine
        if best := sorted(scores, key=lambda doc: (-round(scores[doc], 10), doc))[:top]:
            made[key] = [(doc, scores[doc]) for doc in best]
    return made
