"""Which of a table's columns plays which role."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tagnet_spark.core.errors import InputError
from tagnet_spark.core.spelling import fold_tag


def names(things: str) -> str:
    """A pattern for the usual headers of these things: `movie`, `movie_id`, `Movie name`."""
    return f"(?:{'|'.join(things.split())})(?:id|s|name)?"


USER = names("user owner member customer account") + "|uid|login"
DOC = names("doc document item resource article paper movie artist book product track song")
DOC += "|" + names("bookmark content") + "|iid|doi|isbn|url|uri|href|link"
OWN_ID = DOC + "|id"  # in a table of documents, a plain `id` can be theirs
TAG = names("tag keyword label") + "|tagvalue|taglist"
_EVENT = "(?:add(?:ed)?|creat(?:ed?|ion)|post(?:ed)?|tag(?:ged)?|saved?|bookmarked|rated|watched)"
TIME = f"(?:{_EVENT}|event|unix)?(?:timestamp|datetime|date|time|ts|dt|epoch){_EVENT}?(?:utc|ms)?"
TIME += "|(?:added|created|posted|tagged|saved|bookmarked|rated|watched)(?:at|on)?(?:utc|ms)?"


@dataclass(frozen=True)
class Columns:
    """The roles that a table must fill, and what the user said about them.

    `given` lists roles in the order of the columns (`user,_,doc`), or headers in the order of the
    roles (`Owner,ISBN`), or pairs (`doc=ISBN`). Patterns match a header's `key`.
    """

    usual: Mapping[str, str]
    optional: tuple[str, ...] = ()
    given: str | None = None
    flag: str = "--columns"
    facets: Mapping[str, str] = field(default_factory=dict)
    """Other ways to fill a role, such as `time.year`. They are looked for whatever is given."""
    preferred: Mapping[str, str] = field(default_factory=dict)
    """Keys that the user chose for another table, in case this one has them too."""
    supplied: Collection[str] = ()
    """Roles that a file's folders fill."""
    header: str | None = None
    """`yes`, `no` or `ask`: whether a first row of unfamiliar words is a header."""
    rest: bool = False
    """Whether the columns that fill no role are read too."""

    @property
    def required(self) -> list[str]:
        return [role for role in self.usual if role not in (*self.optional, *self.supplied)]

    @property
    def hint(self) -> str:
        return f"{self.flag} {','.join(list(self.usual)[:4])}"

    @cached_property
    def order(self) -> dict[str, int]:
        """The roles' places, if they were given in order."""
        facet_of = {
            e: f for f, rule in self.facets.items() for e in self._entries if _fits(rule, e)
        }
        roles = [e if e in self.usual else facet_of.get(e, e) for e in self._entries]
        places = {
            role: at for at, role in enumerate(roles) if role in {**self.usual, **self.facets}
        }
        if twice := [role for role in places if roles.count(role) > 1]:
            raise InputError(f"{self.flag} names {twice[0]} twice")
        # `user,doc,Shelf` lists headers, whereas `user,doc,rating,tag` skips a column.
        needed = self.required if set(roles) <= {*places, "_", ""} else list(self.usual)[:3]
        return places if set(needed) <= set(places) else {}

    @cached_property
    def named(self) -> dict[str, str]:
        """The key that was given for each role. An empty one turns the role off."""
        entries = [] if self.order else self._entries
        pairs = [entry.partition("=") for entry in entries]
        if all(sign and role.strip() in self.usual for role, sign, _ in pairs):
            return {role.strip(): key(name) for role, _, name in pairs}
        if "=" not in "".join(entries) and len(self.required) <= len(entries) <= len(self.usual):
            return dict(zip(self.usual, map(key, entries), strict=False))
        raise InputError(
            f"{self.flag} {self.given}: give the columns in order, as in {self.hint}, "
            f"or by their headers, as in {self.flag} {next(iter(self.usual))}=NAME"
        )

    def claims(self, header: Sequence[str]) -> dict[str, list[int]]:
        """For each role that these headers could fill, the columns that could."""
        keys = list(map(key, header))
        chosen = {role: name for role, name in self.preferred.items() if name in keys} | self.named
        rules = {**self.usual, **{role: re.escape(name) for role, name in chosen.items()}}
        fits = {
            role: [at for at, name in enumerate(keys) if _fits(rules[role], name)] for role in rules
        }
        found: dict[str, list[int]] = {}
        # A column goes first to the role that was given it, or that has no other.
        for role in sorted(rules, key=lambda role: (role not in chosen, len(fits[role]))):
            taken = [places[0] for places in found.values() if len(places) == 1]
            if places := [at for at in fits[role] if at not in taken]:
                found[role] = _closest(role, rules[role], places, keys)
        return {role: found[role] for role in rules if role in found}

    def missing(self, header: Sequence[str]) -> list[str]:
        wanted = [*self.required, *(role for role, name in self.named.items() if name)]
        found = [*self.claims(header), *self.supplied]
        return [role for role in self.usual if role in wanted and role not in found]

    def require(self, header: Sequence[str], where: str) -> None:
        listed = ", ".join(header)[:200]
        if self.order and max(self.order.values()) >= len(header):
            if not set(self.order) <= set(map(key, header)):
                raise InputError(
                    f"{where}: {self.flag} lists more columns than there are: {listed}"
                )
        elif not self.order and (missing := self.missing(header)):
            raise InputError(
                f"{where}: no column for {' or '.join(missing)} among {listed}. Name it, as in "
                f"{self.flag} {missing[0]}=NAME, or list the columns in order, as in {self.hint}"
            )

    def locate(self, header: Sequence[str], where: str) -> dict[str, int]:
        """The place of each role that these columns fill. Rivals for a role get a question."""
        keys = list(map(key, header))
        if set(self.order) <= set(keys):  # a header of these very names overrides the order
            found = {role: [keys.index(role)] for role in self.order} or self.claims(header)
        else:
            found = {role: [at] for role, at in self.order.items()}
        chosen = {*self.order, *self.named, *(r for r, k in self.preferred.items() if k in keys)}
        for facet, rule in self.facets.items():
            role = facet.partition(".")[0]
            free = sorted(set(range(len(keys))).difference(*found.values()))
            # A column chosen as `private` keeps the meaning of its header, such as `shared`.
            among = found.get(role, []) if role in chosen else free
            if places := [at for at in among if _fits(rule, keys[at])]:
                found[facet] = places
                if role in chosen:
                    del found[role]
        for role, places in found.items():
            if len(places) > 1:
                rivals, role = " and ".join(repr(header[at]) for at in places), role.split(".")[0]
                raise InputError(
                    f"{where}: {rivals} could each be the {role}. "
                    f"Choose one with {self.flag} {role}=NAME, or list the columns in order"
                )
        if self.rest:
            free = sorted(set(range(len(keys))).difference(*found.values()))
            if len({header[at] for at in free}) < len(free):
                raise InputError(f"{where}: two columns have the same name")
            found |= {f":{header[at]}": [at] for at in free}
        return {role: places[0] for role, places in found.items()}

    @property
    def _entries(self) -> list[str]:
        return [entry.strip() for entry in self.given.split(",")] if self.given else []


def key(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", fold_tag(header))


def _fits(rule: str, header: str) -> bool:
    return bool(header and re.fullmatch(rule, header))


def _closest(role: str, rule: str, places: list[int], keys: list[str]) -> list[int]:
    """Of several columns, those that remain plausible beside the others."""
    ids = [at for at in places if keys[at].endswith("id")]
    own = [at for at in places if keys[at] == role]
    if len({re.sub("(id|s|name|value)$", "", keys[at]) for at in places}) == 1:
        # An id and a name of one thing. A tag is best known by its name, and the rest by their ids.
        return (
            [at for at in places if at not in ids] or ids if role == "tag" else ids or own or places
        )
    if own and role not in ("user", "tag", "time"):
        return own
    is_catalogue = _fits(rule, "id") and not any(_fits(USER, name) for name in keys)
    return ids if ids and is_catalogue else places
