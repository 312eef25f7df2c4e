"""Posts, linkouts and titles: their columns, their checks and their normal form."""

from collections.abc import Callable
from functools import partial
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.spelling import fold_tag, normal_id
from tagnet_spark.ingest.columns import DOC, OWN_ID, TAG, TIME, USER, Columns
from tagnet_spark.ingest.dump import LINKOUTS, WHO_POSTED_WHAT
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.ingest.times import convert_times

_ASCII_SPACE = "".join(filter(str.isspace, map(chr, range(128))))
_SITES = {
    "DOI": "https://doi.org/",
    "PMID": "https://pubmed.ncbi.nlm.nih.gov/",
    "ARXIV": "https://arxiv.org/abs/",
}


def posts(settings: InputSettings) -> InputSpec:
    usual = {"user": USER, "doc": DOC, "tag": TAG, "time": TIME}
    columns = Columns(usual, ("time",), settings.columns)
    convert = partial(_convert_posts, settings=settings)
    return InputSpec("posts", columns, settings, convert, _encode_posts, WHO_POSTED_WHAT)


def linkouts(settings: InputSettings) -> InputSpec:
    columns = Columns({"doc": OWN_ID}, (), settings.linkout_columns, "--linkout-columns")
    return InputSpec("linkouts", columns, _side_table(settings), _convert_linkouts, dump=LINKOUTS)


def titles(settings: InputSettings) -> InputSpec:
    usual = {"doc": OWN_ID, "title": ("title", "rawtitle", "name", "label")}
    columns = Columns(usual, (), settings.title_columns, "--title-columns")
    return InputSpec("titles", columns, _side_table(settings), _convert_titles)


def require(records: Records, *roles: str) -> None:
    """Reject the rows in which one of these columns is empty."""
    for role in roles:
        empty = pc.binary_length(records.columns[role]).fill_null(0).to_numpy() == 0
        records.reject(empty, partial(_is_empty, role))


def normal_ids(ids: pa.Array) -> pa.Array:
    return _replace(ids, pc.invert(pc.string_is_ascii(ids)), normal_id)


def fold_tags(tags: pa.Array) -> pa.Array:
    lowered = pc.ascii_trim(pc.ascii_lower(tags), _ASCII_SPACE)
    return _replace(lowered, pc.invert(pc.string_is_ascii(tags)), fold_tag)


def _is_empty(role: str, _row: int) -> str:
    return f"the {role} is empty"


def _side_table(settings: InputSettings) -> InputSettings:
    """`--delimiter` describes the posts; the other files may well differ."""
    return settings.model_copy(update={"delimiter": None})


def _replace(values: pa.Array, chosen: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Apply a Python function to the few values that need it."""
    if not chosen.true_count:
        return values
    changed = pa.array(map(change, values.filter(chosen).to_pylist()), pa.string())
    return pc.replace_with_mask(values, chosen, changed)


def _convert_posts(records: Records, settings: InputSettings) -> pa.Table:
    require(records, "user", "doc")
    convert_times(records, settings.date_order)
    table = pa.table({role: records.columns[role] for role in ("user", "doc", "time")})
    tags, separator = records.columns["tag"], settings.tag_separator
    if pa.types.is_list(tags.type):
        table, tags = _row_per_tag(table, tags)
    if separator:
        table, tags = _row_per_tag(table, pc.split_pattern(tags, separator))
    return table.append_column("tag", tags.fill_null(""))


def _row_per_tag(table: pa.Table, lists: pa.Array) -> tuple[pa.Table, pa.Array]:
    """A post with no tags keeps one row, because it is still in its owner's library."""
    untagged = pc.equal(pc.list_value_length(lists).fill_null(0), 0)
    lists = pc.if_else(untagged, pa.scalar([""], lists.type), lists)
    sizes = pc.list_value_length(lists).to_numpy()
    return table.take(np.repeat(np.arange(len(lists)), sizes)), lists.flatten()


def _encode_posts(table: pa.Table) -> pa.Table:
    """Normalising the dictionaries touches each distinct value once."""
    columns = {}
    for role, normalise in (("user", normal_ids), ("doc", normal_ids), ("tag", fold_tags)):
        chunks = table[role].dictionary_encode().chunks  # they share one dictionary
        codes = pa.concat_arrays([chunk.indices for chunk in chunks])
        columns[role] = pa.DictionaryArray.from_arrays(codes, normalise(chunks[-1].dictionary))
    return pa.table({**columns, "time": table["time"].combine_chunks()})


def _convert_linkouts(records: Records) -> pa.Table:
    require(records, "doc")
    docs = normal_ids(records.columns["doc"])
    urls = _urls(records) if "type" in records.columns else pa.nulls(len(docs), pa.string())
    return pa.table({"doc": docs, "url": urls})


def _urls(records: Records) -> pa.Array:
    types = pc.ascii_trim_whitespace(records.columns["type"])
    sites = pa.array(_SITES.values()).take(pc.index_in(types, pa.array(_SITES.keys())))
    keys = pc.if_else(pc.equal(types, "PMID"), records.columns["number"], records.columns["key"])
    keys = pc.ascii_trim_whitespace(keys)
    keys = _replace(keys, pc.match_substring_regex(keys, r"[^\w./~-]"), quote)
    return pc.binary_join_element_wise(sites, pc.if_else(pc.equal(keys, ""), None, keys), "")


def _convert_titles(records: Records) -> pa.Table:
    require(records, "doc")
    docs, names = records.columns["doc"], records.columns["title"].fill_null("")
    return pa.table({"doc": normal_ids(docs), "title": normal_ids(names)})
