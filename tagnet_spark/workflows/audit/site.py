"""Verdicts from a site, which count only while the site answers rightly for the controls."""

from itertools import islice

from tagnet_spark.core.errors import InputError
from tagnet_spark.workflows.audit.client import SiteClient
from tagnet_spark.workflows.audit.controls import PER_SHAPE, Controls, impossible_id
from tagnet_spark.workflows.audit.verdicts import Verdict

FAILURES_BEFORE_CHECK = 5
_OVERRIDE = "if it is right, pass --no-check-url"


class SiteFailure(ConnectionError):
    """The site is down, or has begun to answer wrongly. Earlier verdicts stand."""


class CheckedSite:
    """A 404 counts between two 200s for one good document of the same shape of id.

    A 200 counts if the site does not then answer 200 for an id that cannot exist.
    """

    def __init__(self, client: SiteClient, controls: Controls, *, checks: bool) -> None:
        self.problem = ""
        """Why the last lookup that failed gave no verdict."""
        self._client, self._controls, self._checks = client, controls, checks
        self._found: dict[str, bool] = {}
        """Whether the site found each control that it has answered for."""
        self._started, self._failures = False, 0

    def look_up(self, doc: str) -> Verdict:
        if not self._started or self._failures == FAILURES_BEFORE_CHECK:
            self._check_site()
            self._started, self._failures = True, 0
        verdict = self._checked(doc) if self._checks else self._ask(doc)
        self._failures = 0 if verdict else self._failures + 1
        return verdict

    def _checked(self, doc: str) -> Verdict:
        control = next(filter(self._is_found, self._controls.like(doc)), None)
        verdict = self._ask(doc)
        if verdict == Verdict.GOOD:
            if self._finds_anything(like=doc):
                raise SiteFailure("the site has begun to find documents that cannot exist")
            if control is None:
                self._controls.add([doc])
        elif verdict == Verdict.SPAM:
            if control is None:
                self.problem = (
                    f"{doc!r} was not found, but nor was any good document with an id of its "
                    "shape, so the site may not take such ids (--no-check-url trusts it)"
                )
                return Verdict.NONE
            if (again := self._ask(control)) == Verdict.SPAM:
                raise SiteFailure(f"the site has stopped finding the good document {control!r}")
            if not again:
                raise self._down()
        return verdict

    def _check_site(self) -> None:
        """A mistyped address would convict every user, and a catch-all page would clear them."""
        known = [doc for doc, found in self._found.items() if found][:PER_SHAPE]
        missing = None
        for doc in known or islice(self._controls, 2 * PER_SHAPE):
            verdict = self._ask(doc)
            if verdict and not self._checks:
                return
            if verdict == Verdict.GOOD:
                self._found[doc] = True
                if not self._started and self._finds_anything(like=doc):
                    raise InputError(
                        "--url: the site answers 200 for an id that cannot exist, so it would "
                        f"call every document good. Check the address; {_OVERRIDE}"
                    )
                return
            missing = doc if verdict else missing
        if missing is None:
            raise self._down()
        if self._started:
            raise SiteFailure(f"the site has stopped finding the good document {missing!r}")
        raise InputError(
            f"--url: document {missing!r} has a linkout, yet the site does not find it. "
            f"Check the address; {_OVERRIDE}"
        )

    def _is_found(self, control: str) -> bool:
        if control not in self._found and (verdict := self._ask(control)):
            self._found[control] = verdict == Verdict.GOOD
        return self._found.get(control, False)

    def _finds_anything(self, like: str) -> bool:
        # Sites may well answer such an id with an error, which is no reason to try again.
        return self._client.look_up(impossible_id(like), attempts=1).verdict == Verdict.GOOD

    def _ask(self, doc: str) -> Verdict:
        answer = self._client.look_up(doc)
        self.problem = answer.problem or self.problem
        return answer.verdict

    def _down(self) -> SiteFailure:
        return SiteFailure(f"the site is not answering: {self.problem}")
