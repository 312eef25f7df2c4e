"""Which of a table's columns plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import fold_tag


def names(things: str) -> tuple[str, ...]:
    """The usual headers for ids of these things: `movie_id` before `movie` before `movie name`."""
    endings = ("id", "", "s", "name")
    return tuple(" ".join(thing + ending for thing in things.split()) for ending in endings)


USER = (*names("user"), *names("owner member customer account"), "uid login")
_ANY = names("doc document item resource")
_KINDS = names("article paper movie artist book product track song bookmark content")
_DOC_IDS = (_ANY[0], _KINDS[0], _ANY[1])
_DOC_WORDS = (*_KINDS[1:], *_ANY[2:], "iid", "doi", "isbn", "url")
DOC = (*_DOC_IDS, *_DOC_WORDS)
OWN_ID = (*_DOC_IDS, "id", *_DOC_WORDS)  # in a table of documents, a plain `id` can be theirs
TAG = ("tag", "tags", "tagname tagvalue", "tagid", *names("keyword label"))
TIME = (
    *("timestamp", "datetime", "date", "time", "ts epoch unixtime timestampms"),
    *("taggedat", "createdat created postedat addedat dateadded"),
)


@dataclass(frozen=True)
class Columns:
    """The roles that a table must fill, and what the user said about them.

    `given` lists roles in the order of the columns (`user,_,doc`), or header names in the order
    of the roles (`Owner,ISBN`), or pairs (`doc=ISBN`).
    """

    usual: Mapping[str, Sequence[str]]  # a role's headers, best first; equals share one string
    optional: tuple[str, ...] = ()
    given: str | None = None
    flag: str = "--columns"

    @property
    def required(self) -> list[str]:
        return [role for role in self.usual if role not in self.optional]

    @property
    def hint(self) -> str:
        return f"{self.flag} {','.join(self.usual)}"

    def by_position(self) -> dict[str, int] | None:
        """The roles' places, if they were given in order."""
        entries = self._entries()
        if not set(self.required) <= set(entries):
            return None
        for entry in entries:
            if entry in self.usual and entries.count(entry) > 1:
                raise InputError(f"{self.flag} names {entry} twice")
        return {role: entries.index(role) for role in self.usual if role in entries}

    def in_header(self, header: Sequence[str]) -> dict[str, list[int]]:
        """For each role that this row names, the columns with the best claim to it."""
        keys = [_key(cell) for cell in header]
        named = self._named()
        found: dict[str, list[int]] = {}
        for role in dict.fromkeys([*named, *self.usual]):
            taken = {places[0] for places in found.values()}
            for equals in [named[role]] if role in named else self.usual[role]:
                places = [at for at, key in enumerate(keys) if key in equals.split()]
                if places := [at for at in places if at not in taken]:
                    found[role] = places
                    break
        return found

    def header_score(self, row: Sequence[str]) -> int:
        """How many roles the row names, or 0 if it could be data that holds a word like `DOI`."""
        named = len(self.in_header(row))
        enough = 1 if len(self.required) == 1 and not any(map(str.isdigit, row)) else 2
        return named if named >= enough else 0

    def missing(self, header: Sequence[str]) -> list[str]:
        wanted, found = {*self.required, *self._named()}, self.in_header(header)
        return [role for role in self.usual if role in wanted and role not in found]

    def locate(self, header: Sequence[str], where: str) -> dict[str, int]:
        """Every role's place under a header, or an error that says how to settle it."""
        ordered = self.by_position()
        keys = [_key(cell) for cell in header]
        if ordered and set(ordered) <= set(keys):
            return {role: keys.index(role) for role in ordered}
        if ordered and max(ordered.values()) < len(header):
            return ordered
        listed = ", ".join(header)[:200]
        if ordered:
            raise InputError(f"{where}: {self.flag} lists more columns than there are ({listed})")
        if missing := self.missing(header):
            raise InputError(
                f"{where}: no column for {' or '.join(missing)} among {listed}. "
                f"Name it, as in {self.flag} {missing[0]}=NAME"
            )
        found = self.in_header(header)
        for role, places in found.items():
            if len(places) > 1:
                rivals = " and ".join(repr(header[place]) for place in places)
                raise InputError(
                    f"{where}: {rivals} could each be the {role}. "
                    f"Choose one with {self.flag} {role}=NAME, or list the columns in order"
                )
        return {role: places[0] for role, places in found.items()}

    def _entries(self) -> list[str]:
        return [entry.strip() for entry in self.given.split(",")] if self.given else []

    def _named(self) -> dict[str, str]:
        entries = self._entries()
        if not entries or self.by_position():
            return {}
        pairs = [entry.partition("=") for entry in entries]
        if all(sign and role.strip() in self.usual for role, sign, _ in pairs):
            return {role.strip(): _key(name) for role, _, name in pairs}
        if "=" not in "".join(entries) and len(self.required) <= len(entries) <= len(self.usual):
            return dict(zip(self.usual, map(_key, entries), strict=False))
        raise InputError(
            f"{self.flag} {self.given}: give the columns in order, as in {self.hint}, "
            f"or by their headers, as in {self.flag} {self.required[0]}=NAME"
        )


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", fold_tag(header))
