import json
import random
from collections import defaultdict

import pyarrow.parquet as pq
import pytest

from tests.corpora import manifest_of, published, random_posts, write_linkouts, write_posts

FAST = ("--lookups-per-second", 1e6)


class Dump:
    """Honest users with some documents that lack a linkout, and spammers who share theirs."""

    def __init__(self, folder):
        rng = random.Random(1)
        honest = random_posts(1, users=12, docs=40, rows=300)
        docs = sorted({doc for _, doc, _ in honest})
        self.linked = {doc for doc in docs if rng.random() < 0.75} | {"=x/linked1"}
        spam = [(f"s{n % 9}", f"=x/{rng.randrange(150)}", "cash") for n in range(200)]
        cover = [(f"s{n}", doc, "ml") for n in range(4) for doc in rng.sample(docs, 6)]
        self.posts = [*honest, *spam, *cover, ("s0", "good, but only a spammer has it", "ml")]
        self.holders = defaultdict(set)
        for user, doc, _ in self.posts:
            if doc not in self.linked:
                self.holders[doc].add(user)
        self.out, self.folder = folder / "audit", folder
        self.inputs = (
            *("--posts", write_posts(folder / "current", self.posts)),
            *("--linkouts", write_linkouts(folder / "linkouts", sorted(self.linked))),
        )
        self.command = ("audit", *self.inputs, "--out", self.out)
        self.spammers = {f"s{n}" for n in range(9)}
        self.good = {doc for doc, users in self.holders.items() if users - self.spammers}

    def status(self, doc):
        exists = doc in self.linked or (doc in self.holders and not doc.startswith("=x/"))
        return 200 if exists else 404

    def verdicts(self, text):
        (self.folder / "verdicts.csv").write_text(text)
        return "--verdicts", self.folder / "verdicts.csv"

    def summary(self):
        return json.loads((self.out / "audit.json").read_text())

    def result(self, name):
        table = pq.read_table(self.out / self.summary()["result"] / name)
        rows = [tuple(row.values()) for row in table.to_pylist()]
        assert len(rows) == len(set(rows))
        return {row if len(row) > 1 else row[0] for row in rows}

    def assert_settled(self):
        rows = [row for row in self.posts if row[1] in self.good and row[0] not in self.spammers]
        groups = {(user, tag.strip().casefold()) for user, _, tag in rows}
        assert self.result("spammers") == self.spammers
        assert self.result("good_documents") == self.good
        assert self.result("good_users") == {user for user, _ in groups}
        assert self.result("good_groups") == groups
        assert self.result("open_documents") == set()
        assert self.summary()["good"]["groups"] == len(groups)

    def greedy_order(self):
        """The documented order, by brute force."""
        library = defaultdict(set)
        for user, doc, _ in self.posts:
            library[user].add(doc)
        cleared, gone, order = defaultdict(int), set(), []

        def worth(doc):
            return sum(
                len(library[user] - self.linked) ** 2
                / len(library[user])
                / (1 + cleared[user]) ** 2
                for user in sorted(self.holders[doc] - gone)
            )

        while waiting := [doc for doc in sorted(self.holders) if doc not in order and worth(doc)]:
            order.append(doc := max(waiting, key=worth))
            for user in self.holders[doc]:
                cleared[user] += 1
            if self.status(doc) == 404:
                gone |= self.holders[doc]
        return order


@pytest.fixture
def dump(tmp_path, server):
    dump = Dump(tmp_path)
    server.answer = dump.status
    return dump


def test_lookups_follow_the_greedy_order_across_batches_and_restarts(
    tagnet, dump, server, monkeypatch
):
    monkeypatch.setattr("tagnet_spark.workflows.audit.inquiry.BATCH_POSTS", 40)
    monkeypatch.setattr("tagnet_spark.workflows.audit.verdicts.JOURNAL_PART_ROWS", 3)
    order = dump.greedy_order()
    first = len(order) - 4
    assert tagnet(*dump.command, "--url", server.url, *FAST, "--max-lookups", first).status == 0
    assert dump.result("open_documents") == set(order[first:])
    assert dump.result("good_documents") == dump.good & set(order[:first])
    assert tagnet(*dump.command, "--url", server.url, *FAST, "--block-rows", 150).status == 0
    assert [doc for doc in server.asked if doc in dump.holders] == order
    assert len(order) < len(dump.holders) / 4
    dump.assert_settled()


@pytest.mark.parametrize(("outage", "cause"), [(503, "not answering"), (404, "stopped finding")])
def test_an_outage_settles_nothing_and_loses_nothing(tagnet, dump, server, outage, cause):
    def suspects_asked():
        return [doc for doc in server.asked if doc in dump.holders]

    server.answer = lambda doc: dump.status(doc) if len(suspects_asked()) <= 2 else outage
    status, _, err = tagnet(*dump.command, "--url", server.url, *FAST)
    assert (status, cause in err) == (1, True)
    assert dump.summary()["verdicts"] == 2
    answered = set(suspects_asked()[:2])
    assert dump.result("spammers") == set.union(*(dump.holders[doc] for doc in answered))
    if outage == 404:
        assert len(pq.read_table(dump.out / "_lookups")) == 2
        return

    # A document that always fails holds up no other, and a file's verdict beats a lookup's.
    server.asked.clear()
    broken, corrected = min(dump.good), min(answered)
    server.answer = lambda doc: 500 if doc == broken else dump.status(doc)
    verdicts = dump.verdicts(f"doc,verdict\n{corrected},good\n")
    assert tagnet(*dump.command, "--url", server.url, *FAST, *verdicts).status == 0
    assert dump.result("open_documents") == {broken}
    assert dump.result("spammers") == dump.spammers
    assert not answered & set(server.asked)


def test_a_run_restores_what_was_found_good_and_drops_the_spammers(tagnet, dump, tmp_path):
    unjudged = max(dump.good, key=lambda doc: len(dump.holders[doc]))
    words = {doc: "SPAM" if dump.status(doc) == 404 else " Good" for doc in dump.holders}
    words |= {unjudged: "", min(dump.linked): "spam", "unknown": "spam"}
    lines = "".join(f"{word};{doc}\r\n" for doc, word in words.items())
    status, out, _ = tagnet(*dump.command, *dump.verdicts(f"\ufeffLabel;Article ID\r\n{lines}"))
    assert (status, "find 9 spammers" in out) == (0, True)
    assert dump.result("open_documents") == {unjudged}

    out = tmp_path / "out"
    assert tagnet("run", *dump.inputs, "--out", out, "--audit", dump.out, "--method", "tag")[0] == 0
    allowed = dump.linked | dump.good - {unjudged}
    kept = {(u, doc) for u, doc, _ in dump.posts if doc in allowed and u not in dump.spammers}
    assert manifest_of(out)["counts"]["spam_removed"]["posts"] == len(kept)
    clean = {(row["user"], row["doc"]) for row in published(out, "clean")}
    assert clean <= kept
    assert {doc for _, doc in clean} & dump.good


def test_bad_input(tagnet, dump, server, tmp_path):
    def refusal(*arguments):
        status, _, err = tagnet(*arguments)
        assert status == 2
        return err

    doc = min(dump.good)
    assert "--verdicts, --url or both" in refusal(*dump.command)
    assert "--linkouts" in refusal("audit", *dump.inputs[:2], "--out", dump.out)
    typo = dump.verdicts(f"doc,verdict\n{doc},good\n2,spma\n")
    assert "line 3: the verdict 'spma'" in refusal(*dump.command, *typo)
    both = dump.verdicts(f"doc,verdict\n{doc},good\n{doc},spam\n")
    assert f"{doc!r} is good and spam" in refusal(*dump.command, *both)
    server.answer = lambda doc: 404
    assert "has a linkout" in refusal(*dump.command, "--url", server.url, *FAST)
    assert set(server.asked) <= dump.linked
    run = ("run", *dump.inputs, "--out", tmp_path / "out", "--audit", dump.out)
    assert "no finished audit" in refusal(*run)
