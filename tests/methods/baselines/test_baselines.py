from collections import Counter

from tagnet_spark.corpus.rows import UNTAGGED
from tagnet_spark.methods.baselines import popular, rp3beta
from tagnet_spark.methods.baselines.charts import popular_table
from tagnet_spark.methods.baselines.settings import PopularSettings, Rp3betaSettings
from tests.corpora import assert_same_lists
from tests.methods.site import TAGS, USERS, Site, baskets, best, lists_of, spelled

SITE = Site.random(0)
HALF_LIFE = 100


def popularity(tag, docs):
    today, scores = max(day for *_, day in SITE.public), Counter()
    for _, doc, day in {(u, d, day) for u, t, d, day in SITE.public if tag in (t, UNTAGGED)}:
        scores[doc] += round(2 ** (20 - (today - day) / HALF_LIFE)) / 2**20 * (doc in docs)
    return scores


def test_popular_offers_each_user_the_recent_favourites_that_they_may_have(cluster):
    settings = PopularSettings(top=5, half_life=HALF_LIFE)

    tables = popular.METHOD.recommend(SITE.corpora(cluster), settings).tables.collect()

    expected = {
        (user, UNTAGGED): best(popularity(UNTAGGED, SITE.offerable(user)), 5)
        for user in range(USERS)
    }
    assert_same_lists(lists_of(tables), spelled(expected))


def test_there_is_a_chart_overall_and_for_each_tag_that_several_people_use(cluster):
    table = popular_table(SITE.corpora(cluster), HALF_LIFE)

    assert any(tag == TAGS - 1 for _, tag, _, _ in SITE.public)
    charts = {(tag,): best(popularity(tag, SITE.allowed), 100) for tag in range(UNTAGGED, TAGS - 1)}
    assert_same_lists(lists_of([table], ["tag"]), spelled(charts))


def walk(for_groups, settings):
    """From each document, the pruned probabilities of the paper's last two steps."""
    sets = [d for (_, tag), d in baskets(SITE.public).items() if (tag != UNTAGGED) == for_groups]
    degree, reached = Counter(doc for docs in sets for doc in docs), {}
    for start in degree:
        scores = Counter()
        for docs in (docs for docs in sets if start in docs):
            for end in docs & SITE.allowed - {start}:
                step = (degree[start] * len(docs)) ** -settings.alpha
                scores[end] += step / degree[end] ** settings.beta
        reached[start] = Counter(dict(best(scores, settings.doc_neighbours)))
    return reached


def test_rp3beta_equals_its_definition_when_the_work_is_cut_into_batches(cluster, monkeypatch):
    monkeypatch.setattr("tagnet_spark.methods.batches.BATCH_CELLS", 200)
    settings = Rp3betaSettings(top=4, doc_neighbours=10, beta=0.3)

    tables = rp3beta.METHOD.recommend(SITE.corpora(cluster), settings).tables.collect()

    walks, expected = [walk(for_groups, settings) for for_groups in (False, True)], {}
    for (user, tag), seeds in baskets(SITE.public | SITE.private).items():
        scores = sum((walks[tag != UNTAGGED].get(seed, Counter()) for seed in seeds), Counter())
        expected[user, tag] = best({doc: scores[doc] for doc in SITE.offerable(user)}, 4)
    assert expected[USERS - 1, UNTAGGED]
    assert_same_lists(lists_of(tables), spelled(expected))
