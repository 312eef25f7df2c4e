"""The graph methods as a textbook gives them: dense matrices, matrix powers and exact sums."""

import math
from collections import Counter, defaultdict
from fractions import Fraction

import numpy as np
from scipy.stats import chi2_contingency


def cosine(a, b):
    return math.sqrt(len(a & b) ** 2 / (len(a) * len(b)))


def best(scores, count):
    """The highest positive scores; of those that are equal on paper, the lower key wins."""
    ranked = sorted(scores.items(), key=lambda item: (-round(item[1], 10), item[0]))
    return [(key, score) for key, score in ranked if score > 5e-13][:count]


def walk(weights, settings):
    sums = weights.sum(axis=1, keepdims=True)
    step = weights / np.where(sums > 0, sums, 1)
    return sum(np.linalg.matrix_power(step, n) for n in range(1, settings.steps + 1))


def tail(total, a, b, c):
    ways = sum(math.comb(a, i) * math.comb(total - a, b - i) for i in range(c, min(a, b) + 1))
    return -math.log(Fraction(ways, math.comb(total, b)))


def likelihood_ratio(total, a, b, c):
    if c * total <= a * b:
        return 0
    table = np.array([[c, a - c], [b - c, total - a - b + c]]).clip(min=0)
    return chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic / 2


def mutual(weights, settings):
    heavy = weights * (weights >= settings.mutual_threshold)
    if settings.mutual_weighted:
        links, score = heavy + np.eye(len(heavy)), likelihood_ratio
    else:
        links, score = (heavy > 0).astype(int), tail
    degrees = links.sum(axis=1).tolist()
    shared = np.minimum(links[:, None], links[None, :]).sum(axis=2).tolist()
    return np.array(
        [
            [score(len(links), a, b, c) for b, c in zip(degrees, row, strict=True)]
            for a, row in zip(degrees, shared, strict=True)
        ]
    )


SCORES = {"hybrid": lambda weights, _: weights, "walk": walk, "mutual": mutual}


def cohesion(doc, nodes, groups):
    holders = [node for node in nodes if doc in groups[node]]
    return sum(
        1 / math.sqrt(len(groups[a]) * len(groups[b]))
        for a in holders
        for b in holders
        if a[0] < b[0]
    )


def graph_lists(groups, libraries, settings):
    """From {(user, tag): documents} and {user: documents}, each group's [(document, score)]."""
    held = defaultdict(set)
    for (user, _), docs in groups.items():
        held[user] |= docs
    lists = {}
    for user in held:
        near = best({v: cosine(held[user], held[v]) for v in held if v != user}, settings.k)
        nodes = sorted(key for key in groups if key[0] == user or key[0] in dict(near))
        weights = np.array(
            [[cosine(groups[a], groups[b]) * (a != b) for b in nodes] for a in nodes]
        )
        for target, row in zip(nodes, SCORES[settings.method](weights, settings), strict=True):
            if target[0] != user:
                continue
            others = {node: x for node, x in zip(nodes, row, strict=True) if node[0] != user}
            votes = Counter()
            for node, score in best(others, settings.z or settings.k):
                votes.update(dict.fromkeys(groups[node] - libraries[user], score))
            for doc in votes:
                votes[doc] *= (1 + cohesion(doc, nodes, groups)) ** settings.cohesion
            if votes:
                lists[target] = best(votes, settings.top)
    return lists
