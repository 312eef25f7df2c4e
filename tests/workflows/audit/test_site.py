from email.utils import formatdate
from types import SimpleNamespace

import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.settings import load_settings
from tagnet_spark.workflows.audit.settings import AuditSettings
from tagnet_spark.workflows.audit.site import ATTEMPTS, Site
from tagnet_spark.workflows.audit.verdicts import Verdict


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """Time that passes only by sleeping."""
    fake = SimpleNamespace(now=0.0)
    fake.time = fake.monotonic = lambda: fake.now
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    monkeypatch.setattr("tagnet_spark.workflows.audit.site.time", fake)
    return fake


def site_of(server, answer, **settings):
    server.answer = answer
    return Site(server.url, ["linked", "also linked"], AuditSettings(**settings))


@pytest.mark.parametrize(("status", "verdict"), [(200, "GOOD"), (404, "SPAM"), (410, "SPAM")])
def test_verdicts(server, status, verdict):
    assert site_of(server, lambda doc: status).look_up("7") == Verdict[verdict]
    assert server.asked == ["7"]


@pytest.mark.parametrize(
    "answer", [204, 400, 401, 403, 429, 500, 503, (302, {"Location": "/login"}), "hang", "hang up"]
)
def test_nothing_else_is_a_verdict(server, answer):
    site = site_of(server, lambda doc: answer if doc == "7" else 200, timeout_seconds=0.1)
    assert site.look_up("7") == Verdict.NONE
    assert set(server.asked) == {"7"}
    assert site.problem


def test_an_id_stays_one_piece_of_the_address(server):
    site = site_of(server, lambda doc: 200)
    site.look_up("a/../b?c=d#é {doc}%2F")
    assert site.look_up("..") == Verdict.NONE
    assert server.paths == ["/article/a%2F..%2Fb%3Fc%3Dd%23%C3%A9%20%7Bdoc%7D%252F"]


def test_requests_keep_to_the_rate_and_retries_back_off(server, clock):
    times = []

    def answer(doc):
        times.append(clock.now)
        return 500 if doc == "bad" else 200

    site = site_of(server, answer, lookups_per_second=4)
    for doc in ("a", "b", "bad", "c"):
        site.look_up(doc)
    assert server.asked.count("bad") == ATTEMPTS
    assert times == [0, 0.25, 0.5, 1, 2, 4]


@pytest.mark.parametrize("header", ["120", formatdate(120, usegmt=True)])
def test_retry_after_is_obeyed(server, clock, header):
    site = site_of(server, lambda doc: 200 if clock.now else (429, {"Retry-After": header}))
    assert site.look_up("7") == Verdict.GOOD
    assert clock.now == 120


def test_an_address_that_finds_no_linked_document_is_refused(server):
    with pytest.raises(InputError, match="has a linkout, yet"):
        site_of(server, lambda doc: 404).is_answering()
    assert site_of(server, lambda doc: 404, check_url=False).is_answering()
    assert site_of(server, lambda doc: 404 if doc == "linked" else 200).is_answering()
    assert not site_of(server, lambda doc: 503).is_answering()


@pytest.mark.parametrize(
    "url",
    [
        "file:///{doc}",
        "site.example/{doc}",
        "https://site.example/",
        "https://site.example/#{doc}",
        "https://{doc}.example/{doc}",
        "https://site.example:port/{doc}",
        "https://site.example/a b/{doc}",
    ],
)
def test_a_bad_template_is_refused(url):
    with pytest.raises(InputError, match="--url"):
        load_settings(AuditSettings, None, {"url": url})
