"""Asking a web site whether documents exist, at a pace that it can bear."""

import time
from base64 import b64encode
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from importlib.metadata import version
from typing import NamedTuple
from urllib import request
from urllib.parse import quote, unquote_to_bytes, urlsplit

from tagnet_spark.workflows.audit.settings import DOC_FIELD, AuditSettings
from tagnet_spark.workflows.audit.verdicts import Verdict

ATTEMPTS = 3
LONGEST_PAUSE_SECONDS = 3600

_VERDICTS = {200: Verdict.GOOD, 404: Verdict.SPAM, 410: Verdict.SPAM}


class Reply(NamedTuple):
    verdict: Verdict
    problem: str = ""
    """Why there is no verdict."""
    retry_after: float = 0


class SiteClient:
    def __init__(self, settings: AuditSettings) -> None:
        assert settings.url
        self._settings, self._not_before = settings, 0.0
        # With no handler for redirects, none is followed: a login page would pass for a document.
        self._opener = request.OpenerDirector()
        for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler):
            self._opener.add_handler(handler())
        # A cached page of a control would hide an outage.
        headers = {"User-Agent": f"tagnet/{version('tagnet-spark')}", "Cache-Control": "no-cache"}
        # The password moves to a header, where no error message can quote it.
        url = urlsplit(settings.url.get_secret_value())
        if url.username is not None:
            login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        self._template = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        self._opener.addheaders = list(headers.items())

    def look_up(self, doc: str, attempts: int = ATTEMPTS) -> Reply:
        if doc in (".", ".."):
            return Reply(Verdict.NONE, f"the id {doc!r} would name another page")
        url = self._template.replace(DOC_FIELD, quote(doc, safe=""))
        for attempt in range(attempts):
            time.sleep(max(0, self._not_before - time.monotonic()))
            started, answer = time.monotonic(), self._request(url)
            pace = (1 if answer.verdict else 2 << attempt) / self._settings.lookups_per_second
            pause = min(answer.retry_after, LONGEST_PAUSE_SECONDS)
            self._not_before = max(started + pace, time.monotonic() + pause)
            if answer.verdict:
                break
        return answer

    def _request(self, url: str) -> Reply:
        try:
            with self._opener.open(url, timeout=self._settings.timeout_seconds) as response:
                if response.status in _VERDICTS:
                    return Reply(_VERDICTS[response.status])
                pause = _seconds(response.headers.get("Retry-After", ""))
                return Reply(Verdict.NONE, f"HTTP {response.status} {response.reason}", pause)
        except (OSError, HTTPException) as error:
            return Reply(Verdict.NONE, str(getattr(error, "reason", error)))


def _seconds(retry_after: str) -> float:
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return float(retry_after) if retry_after.isdecimal() else 0
