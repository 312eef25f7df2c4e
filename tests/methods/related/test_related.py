from math import sqrt

import numpy as np

from tagnet_spark.corpus.rows import UNTAGGED, Rows
from tagnet_spark.methods.related.documents import related_tables
from tagnet_spark.methods.related.kernels.cooccurrence import LARGEST_BASKET, memberships
from tagnet_spark.methods.related.people import people_tables
from tests.corpora import assert_same_lists
from tests.methods.site import Site, baskets, best, lists_of, name, spelled

SITE = Site.random(1)


def test_related_documents_are_the_nearest_allowed_ones_by_public_posts(cluster):
    tables = related_tables(SITE.corpora(cluster), 3).collect()

    sets = baskets(SITE.public).values()
    held = set().union(*sets)

    def product(*pair):
        return sum(1 / sqrt(len(docs)) for docs in sets if docs >= set(pair))

    def cosines(doc):
        others = held & SITE.allowed - {doc}
        return {
            it: product(doc, it) / sqrt((product(doc) + 5) * (product(it) + 5)) for it in others
        }

    expected = {(doc,): best(cosines(doc), 3) for doc in held}
    assert_same_lists(lists_of(tables, ["doc"], ["related_doc"]), spelled(expected))


def nearest_people(groups, top):
    expected = {}
    for (user, tag), docs in groups.items():
        cosines = {key: len(docs & it) / sqrt(len(docs) * len(it)) for key, it in groups.items()}
        people = {}
        for (other, other_tag), cosine in best(cosines, len(groups)):
            if other != user:
                people.setdefault(other, (f"{name(other)} {name(other_tag)}", cosine))
        if people:
            expected[name(user), name(tag)] = list(people.values())[:top]
    return expected


def test_each_person_is_named_once_with_their_nearest_public_group(cluster):
    tables = people_tables(SITE.corpora(cluster), 3).collect()

    groups = {key: docs for key, docs in baskets(SITE.public).items() if key[1] != UNTAGGED}
    found = lists_of(tables, entry=["other_user", "other_tag"])
    assert_same_lists(found, nearest_people(groups, 3))


def test_without_tags_people_are_compared_by_their_libraries(cluster):
    site = SITE._replace(public={(user, UNTAGGED, doc, 0) for user, _, doc, _ in SITE.public})

    tables = people_tables(site.corpora(cluster), 3).collect()

    found = lists_of(tables, entry=["other_user", "other_tag"])
    assert_same_lists(found, nearest_people(baskets(site.public), 3))


def test_an_oversized_basket_is_cut_to_its_newest_documents():
    docs = np.append(np.arange(LARGEST_BASKET + 5), [0, 1]).astype(np.int32)
    users = (np.arange(len(docs)) >= len(docs) - 2).astype(np.int32)

    kept = memberships(Rows(users, np.zeros_like(users), docs, docs.astype(np.int64)), 1)

    assert sorted(kept.doc.tolist()) == [0, 1, *range(5, LARGEST_BASKET + 5)]
    assert kept.weight.tolist() == [1 / LARGEST_BASKET] * LARGEST_BASKET + [0.5] * 2
