"""Asking a web site whether documents exist, at a pace that it can bear."""

import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from importlib.metadata import version
from urllib import request
from urllib.parse import quote

from tagnet_spark.core.errors import InputError
from tagnet_spark.workflows.audit.settings import DOC_FIELD, AuditSettings
from tagnet_spark.workflows.audit.verdicts import Verdict

ATTEMPTS = 3
LONGEST_PAUSE_SECONDS = 3600

_VERDICTS = {200: Verdict.GOOD, 404: Verdict.SPAM, 410: Verdict.SPAM}


class Site:
    def __init__(self, template: str, linked_docs: Sequence[str], settings: AuditSettings) -> None:
        self.problem = ""
        """Why the last failed request gave no verdict."""
        self._template, self._linked_docs, self._settings = template, linked_docs, settings
        self._not_before = 0.0
        # With no handler for redirects, none is followed: a login page would pass for a document.
        self._opener = request.OpenerDirector()
        self._opener.addheaders = [("User-Agent", f"tagnet/{version('tagnet-spark')}")]
        for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler):
            self._opener.add_handler(handler())

    def is_answering(self) -> bool:
        """Try documents known to be good: a mistyped address would convict every user."""
        missing = None
        for doc in self._linked_docs:
            verdict = self.look_up(doc)
            if verdict == Verdict.GOOD or (verdict and not self._settings.check_url):
                return True
            missing = doc if verdict else missing
        if missing:
            raise InputError(
                f"--url: document {missing!r} has a linkout, yet the site does not find it. "
                "Check the address; if it is right, pass --no-check-url"
            )
        return False

    def look_up(self, doc: str) -> Verdict:
        if doc in (".", ".."):
            self.problem = f"the id {doc!r} would name another page"
            return Verdict.NONE
        url = self._template.replace(DOC_FIELD, quote(doc, safe=""))
        for attempt in range(ATTEMPTS):
            time.sleep(max(0, self._not_before - time.monotonic()))
            started, (verdict, asked_pause) = time.monotonic(), self._request(url)
            pace = (1 if verdict else 2 << attempt) / self._settings.lookups_per_second
            pause = min(asked_pause, LONGEST_PAUSE_SECONDS)
            self._not_before = max(started + pace, time.monotonic() + pause)
            if verdict:
                break
        return verdict

    def _request(self, url: str) -> tuple[Verdict, float]:
        """The verdict, and the seconds that the site asks to be left alone for."""
        try:
            with self._opener.open(url, timeout=self._settings.timeout_seconds) as response:
                if response.status in _VERDICTS:
                    return _VERDICTS[response.status], 0
                self.problem = f"HTTP {response.status} {response.reason}"
                return Verdict.NONE, _seconds(response.headers.get("Retry-After", ""))
        except (OSError, HTTPException) as error:
            self.problem = str(getattr(error, "reason", error))
            return Verdict.NONE, 0


def _seconds(retry_after: str) -> float:
    with suppress(ValueError):
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    return float(retry_after) if retry_after.isdecimal() else 0
