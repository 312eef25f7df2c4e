import random
from base64 import b64decode
from email.utils import formatdate
from types import SimpleNamespace

import pyarrow as pa
import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.settings import load_settings
from tagnet_spark.workflows.audit.client import ATTEMPTS, SiteClient
from tagnet_spark.workflows.audit.controls import Controls, shape_of
from tagnet_spark.workflows.audit.settings import AuditSettings
from tagnet_spark.workflows.audit.site import CheckedSite, SiteFailure
from tagnet_spark.workflows.audit.verdicts import Verdict


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Time that passes only by sleeping."""
    fake = SimpleNamespace(now=0.0)
    fake.time = fake.monotonic = lambda: fake.now
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    monkeypatch.setattr("tagnet_spark.workflows.audit.client.time", fake)
    return fake


LINKED = ("1", "2", "10.5555/1")


def client_of(server, answer, **settings):
    server.answer = answer
    return SiteClient(AuditSettings(**{"url": server.url} | settings))


def site_of(server, answer, linked=LINKED, checks=True):
    return CheckedSite(client_of(server, answer), Controls.among(pa.array(linked)), checks=checks)


def holding(*docs):
    return lambda doc: 200 if doc in docs else 404


@pytest.mark.parametrize(("status", "verdict"), [(200, "GOOD"), (404, "SPAM"), (410, "SPAM")])
def test_verdicts(server, status, verdict):
    assert client_of(server, lambda doc: status).look_up("7").verdict == Verdict[verdict]
    assert server.asked == ["7"]


@pytest.mark.parametrize(
    "answer", [204, 400, 401, 403, 429, 500, 503, (302, {"Location": "/login"}), "hang", "hang up"]
)
def test_nothing_else_is_a_verdict(server, answer):
    client = client_of(server, lambda doc: answer if doc == "7" else 200, timeout_seconds=0.1)
    verdict, problem, _ = client.look_up("7")
    assert verdict == Verdict.NONE
    assert set(server.asked) == {"7"}
    assert problem


def test_an_id_stays_one_piece_of_the_address(server):
    client = client_of(server, lambda doc: 200)
    client.look_up("a/../b?c=d#é {doc}%2F")
    assert client.look_up("..").verdict == Verdict.NONE
    assert server.paths == ["/article/a%2F..%2Fb%3Fc%3Dd%23%C3%A9%20%7Bdoc%7D%252F"]


def test_requests_keep_to_the_rate_and_retries_back_off(server, clock):
    times = []

    def answer(doc):
        times.append(clock.now)
        return 500 if doc == "bad" else 200

    client = client_of(server, answer, lookups_per_second=4)
    for doc in ("a", "b", "bad", "c"):
        client.look_up(doc)
    assert server.asked.count("bad") == ATTEMPTS
    assert times == [0, 0.25, 0.5, 1, 2, 4]


@pytest.mark.parametrize("header", ["120", formatdate(120, usegmt=True)])
def test_retry_after_is_obeyed(server, clock, header):
    client = client_of(server, lambda doc: 200 if clock.now else (429, {"Retry-After": header}))
    assert client.look_up("7").verdict == Verdict.GOOD
    assert clock.now == 120


@pytest.mark.parametrize(("status", "cause"), [(404, "has a linkout, yet"), (200, "cannot exist")])
def test_a_site_with_one_answer_for_everything_is_refused(server, status, cause):
    with pytest.raises(InputError, match=cause):
        site_of(server, lambda doc: status).look_up("7")
    assert "7" not in server.asked
    assert site_of(server, lambda doc: status, checks=False).look_up("7")


def test_a_deleted_control_or_an_error_for_impossible_ids_stops_nothing(server):
    site = site_of(server, lambda doc: 400 if len(doc) > 12 else holding("2", "8")(doc))
    assert [site.look_up(doc) for doc in "78"] == [Verdict.SPAM, Verdict.GOOD]


@pytest.mark.parametrize("status", [200, 404, 503])
@pytest.mark.parametrize("sound_requests", range(2, 12))
def test_no_wrong_verdict_whenever_the_site_breaks(server, status, sound_requests):
    sound = holding(*LINKED, *map(str, range(10, 40, 2)))
    site = site_of(
        server, lambda doc: sound(doc) if len(server.asked) <= sound_requests else status
    )
    verdicts = {}
    with pytest.raises(SiteFailure):
        verdicts.update((doc, site.look_up(str(doc))) for doc in range(10, 40))
    assert len(verdicts) >= (sound_requests - 2) // 2
    for doc, verdict in verdicts.items():
        assert verdict in (Verdict.NONE, Verdict.SPAM if doc % 2 else Verdict.GOOD)


def test_a_404_lies_between_two_200s_for_an_id_of_its_shape(server):
    assert site_of(server, holding(*LINKED)).look_up("10.1/x") == Verdict.SPAM
    assert server.asked[-3:] == ["10.5555/1", "10.1/x", "10.5555/1"]


@pytest.mark.parametrize("linked", [LINKED, ("1", "2")])
def test_a_site_that_cannot_take_slashes_convicts_nobody_for_one(server, linked):
    site = site_of(server, holding("1", "2"), linked)
    assert [site.look_up(doc) for doc in ("10.5555/7", "7")] == [Verdict.NONE, Verdict.SPAM]
    assert "of its shape" in site.problem


def test_a_document_found_good_is_a_control_for_a_new_shape(server):
    site = site_of(server, holding("1", "a b"))
    verdicts = [site.look_up(doc) for doc in ("a c", "a b", "a d")]
    assert verdicts == [Verdict.NONE, Verdict.GOOD, Verdict.SPAM]


def test_the_controls_are_the_lowest_ids_of_each_shape_however_they_are_split():
    rng = random.Random(0)
    docs = ["".join(rng.choices("01ab/.é語", k=rng.randint(1, 6))) for _ in range(2000)]
    expected = {}
    for doc in sorted(set(docs)):
        expected.setdefault(shape_of(doc), []).append(doc)
    found = Controls.among(pa.array(docs[:700])).add(Controls.among(pa.array(docs[700:])))
    assert found.by_shape == {shape: ids[:3] for shape, ids in expected.items()}


def test_a_password_is_sent_as_a_login_and_never_shown(server):
    url = server.url.replace("//", "//me:hunter%2F2@")
    answer = client_of(server, lambda doc: "hang up", url=url).look_up("7")
    assert b64decode(server.login.removeprefix("Basic ")) == b"me:hunter/2"
    assert "hunter" not in answer.problem + repr(AuditSettings(url=url))


@pytest.mark.parametrize(
    "url",
    [
        "file:///{doc}",
        "https://me:hunter2@site.example/",
        "https://me:hunter/2@site.example/{doc}",
        "https://me:[hunter]@site.example/{doc}",
        "https://me:my hunter@site.example/{doc}",
        "me:hunter2@site.example/{doc}",
        "https://site.example/?key=hunter2",
        "site.example/{doc}",
        "https://site.example/",
        "https://site.example/#{doc}",
        "https://{doc}.example/{doc}",
        "https://site.example:port/{doc}",
        "https://site.example/a b/{doc}",
    ],
)
def test_a_bad_template_is_refused(url):
    with pytest.raises(InputError, match="--url") as refusal:
        load_settings(AuditSettings, None, {"url": url})
    assert "hunter" not in str(refusal.value)
