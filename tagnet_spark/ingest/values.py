"""Ids, tags and marks of privacy: checked, and put in their one spelling."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.spelling import fold_tag, normal_id
from tagnet_spark.ingest.columns import key
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.settings import TableSettings

_ASCII_SPACE = "".join(filter(str.isspace, map(chr, range(128))))
_WHOLE = r"^(-?\d+)\.0+$"
_FORMATTED = r"^(\d[.,]\d+[eE]\+?\d+|\d[eE]\+\d+|[1-9]\d{0,2}([,\xa0]\d{3})+)$"
_LIST_LITERAL = (
    r"""(?s)^(\[\s*(['"].*['"])?\s*\]|\{(.*,.*)?\})$"""  # JSON's, Python's, PostgreSQL's
)
_LIST_SYNTAX = re.compile(r"""^.\s*['"]?|['"]?\s*.$|['"]?(,) ?['"]?""")

_NOUN = "(?:post|bookmark|link|entry|flag|yn|level|status|setting)?"
_MARK = f"(?:is|marked|make|keep)?{_NOUN}(?:is)?(?:{{}}){_NOUN}"
PRIVACY = {
    "private.yes": _MARK.format("private?|hidden|secret|confidential"),
    "private.no": _MARK.format("(?:public|publicly|shared|visible){1,2}") + "|ispublished",
    "private.level": _MARK.format("visibility|privacy|sharing|accesslevel"),
    "private.maybe.status": "status",
    "private.maybe.access": "access|audience|scope",
}
"""The headers of columns that mark privacy, by what a `yes` in them means."""
_YES, _NO = r"1(\.0)?|t(rue)?|y(es)?|on|x", r"0(\.0)?|f(alse)?|no?|off"
_CLOSED = "private|hidden|secret|unlisted|protected|restricted|friends|followers|only.me"
_OPEN = "public|everyone|all|open|shared|visible"
_PRIVATE_AND_PUBLIC = {
    "private": (f"{_CLOSED}|{_YES}", f"{_OPEN}|{_NO}|"),
    "private.yes": (f"{_CLOSED}|{_YES}", f"{_OPEN}|{_NO}|"),
    "private.no": (f"{_CLOSED}|{_NO}", f"{_OPEN}|{_YES}"),
    "private.level": (_CLOSED, _OPEN),
    "private.maybe.status": (_CLOSED, "(?s:.*)"),
    "private.maybe.access": (_CLOSED, "(?s:.*)"),
}


def require(records: Records, *roles: str) -> None:
    """Reject the rows in which one of these columns is empty."""
    for role in roles:
        lengths = pc.binary_length(records.columns[role]).fill_null(0)
        records.reject(np.asarray(lengths) == 0, f"the {role} is empty")


def check_ids(records: Records, settings: TableSettings, *roles: str) -> None:
    """Undo what a column of floats does to whole numbers, and refuse what cannot be undone."""
    for role in roles if settings.decimal_ids != "text" else ():
        ids = records.columns[role]
        spelled = bytes(ids.buffers()[2] or b"")
        if not any(byte in spelled for byte in b".,+\xa0"):  # much quicker than the patterns
            continue
        numbers = pc.match_substring_regex(ids, r"^-?\d+[.,eE\xa0][\d.,eE+\xa0]+$")
        if not numbers.true_count:
            continue
        if settings.decimal_ids is None:
            records.note(f"{role} 3.0", pc.match_substring_regex(ids, _WHOLE))
            records.note(f"{role} 3.1", pc.match_substring_regex(ids, r"^-?\d+\.0*[1-9]\d*$"))
        records.columns[role] = pc.replace_substring_regex(ids, _WHOLE, r"\1")
        cause = (
            f"the {role} has been formatted as a number, and may have lost digits. Export the ids "
            "as text or, if they are spelled so, give --decimal-ids text"
        )
        records.reject(pc.match_substring_regex(ids, _FORMATTED), cause, fatal=True)


def read_ids(records: Records, settings: TableSettings, *roles: str) -> None:
    """Require these columns of ids, and put them in their one spelling."""
    require(records, *roles)
    check_ids(records, settings, *roles)
    records.columns |= {role: normal_ids(records.columns[role]) for role in roles}


def normal_ids(ids: pa.Array) -> pa.Array:
    return replace_some(ids, pc.invert(pc.string_is_ascii(ids)), normal_id)


def fold_tags(tags: pa.Array) -> pa.Array:
    lowered = pc.ascii_trim(pc.ascii_lower(tags), _ASCII_SPACE)
    return replace_some(lowered, pc.invert(pc.string_is_ascii(tags)), fold_tag)


def replace_some(values: pa.Array, chosen: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Apply a Python function to the few values that need it."""
    if not chosen.true_count:
        return values
    changed = pa.array(map(change, values.filter(chosen).to_pylist()), pa.string())
    return pc.replace_with_mask(values, chosen, changed)


def read_privacy(records: Records) -> None:
    """Fill the role `private` from the columns that mark privacy. Any one can hide a row."""
    records.columns["hidden"] = pa.repeat(False, len(records.lines))
    for role in [role for role in _PRIVATE_AND_PUBLIC if role in records.columns]:
        words = records.columns.pop(role).fill_null("").dictionary_encode()
        hidden, shown = (
            pc.match_substring_regex(fold_tags(words.dictionary), f"^({rule})$").take(words.indices)
            for rule in _PRIVATE_AND_PUBLIC[role]
        )
        records.columns["hidden"] = pc.or_(records.columns["hidden"], hidden)
        cause = (
            f"column {records.names[role]!r} does not say whether this row is private "
            "(if it is about something else, name the columns with private=_)"
        )
        records.reject(pc.invert(pc.or_(hidden, shown)), cause)
        if role.startswith("private.maybe") and not hidden.true_count:
            del records.names[role]  # such a column is seldom about privacy
    records.columns["private"] = records.columns.pop("hidden")


def row_per_tag(records: Records, table: pa.Table, separator: str | None) -> pa.Table:
    """The table with the column `tag`. A post with none keeps a row: it is still in a library."""
    tags = records.columns.get("tag", pa.nulls(len(table), pa.string()))
    if pa.types.is_list(tags.type):
        table, tags = _flatten(table, tags)
    elif separator is None and "tag" in records.columns:
        _note_lists(records, tags)
    if separator not in (None, "none"):
        listed = pc.match_substring_regex(tags, _LIST_LITERAL)
        tags = replace_some(tags, listed, partial(_LIST_SYNTAX.sub, r"\1"))
        table, tags = _flatten(table, pc.split_pattern(tags, separator))
    return table.append_column("tag", tags.fill_null(""))


def _note_lists(records: Records, tags: pa.Array) -> None:
    if re.search("(s|list)$", key(records.names["tag"])):
        punctuated = pc.match_substring_regex(tags, r"[,;|\n]|" + _LIST_LITERAL)
        records.note("tags, plural", pc.greater(pc.binary_length(tags), 0))
        records.note("tags, punctuated", punctuated)
        records.note("tags, spaced", pc.match_substring(tags, " "))
    else:  # this leads only to a remark, for which a sample will do
        records.forms["tag"] += len(sample := tags[:200])
        records.forms["tag, punctuated"] += pc.match_substring_regex(sample, "[,;|]").true_count


def _flatten(table: pa.Table, lists: pa.Array) -> tuple[pa.Table, pa.Array]:
    tags, rows = lists.flatten(), np.asarray(pc.list_parent_indices(lists))
    filled = np.asarray(pc.binary_length(pc.utf8_trim_whitespace(tags)).fill_null(0)) > 0
    untagged = np.flatnonzero(np.bincount(rows[filled], minlength=len(lists)) == 0)
    rows = np.append(rows[filled], untagged)
    tags = pa.concat_arrays([tags.filter(filled), pa.nulls(len(untagged), pa.string())])
    order = np.argsort(rows, kind="stable")
    return table.take(rows[order]), tags.take(order)
