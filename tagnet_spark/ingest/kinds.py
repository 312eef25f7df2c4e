"""Posts and the tables of documents: their columns, their checks and their normal form."""

from functools import partial
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.ingest import values
from tagnet_spark.ingest.columns import DOC, OWN_ID, TAG, TIME, USER, Columns
from tagnet_spark.ingest.dump import LINKOUTS, WHO_POSTED_WHAT
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.settings import InputSettings
from tagnet_spark.ingest.times import UNITS, read_times

_TEXTS = ("text", "description", "abstract", "summary", "overview", "synopsis", "plot", "genres?")
_SITES = {
    "DOI": "https://doi.org/",
    "PMID": "https://pubmed.ncbi.nlm.nih.gov/",
    "ARXIV": "https://arxiv.org/abs/",
}


def posts(settings: InputSettings) -> InputSpec:
    """Tables of user, doc and tag (dictionary-encoded), time and, if the input says, private."""
    usual = {"user": USER, "doc": DOC, "tag": TAG, "time": TIME, "private": ""}
    facets = {**values.PRIVACY, **{f"time.{unit}": f"(?:date)?{unit}" for unit in UNITS}}
    optional, header = ("tag", "time", "private"), settings.header or "ask"
    columns = Columns(usual, optional, settings.columns, facets=facets, header=header)
    convert = partial(_convert_posts, settings)
    return InputSpec("posts", columns, settings, convert, _encode_posts, WHO_POSTED_WHAT)


def linkouts(settings: InputSettings) -> InputSpec:
    """Tables of doc and url, which is null where no link can be made."""
    columns = _beside_posts(settings, {"doc": OWN_ID}, (), "linkout")
    convert = partial(_convert_linkouts, settings)
    return InputSpec("linkouts", columns, settings.for_side_table(), convert, dump=LINKOUTS)


def titles(settings: InputSettings) -> InputSpec:
    """Tables of doc, title and, if the input has any, text. Private rows are left out."""
    usual = {"doc": OWN_ID, "title": "title|rawtitle|name|label", "text": "", "private": ""}
    facets = {**values.PRIVACY, **{f"text.{rule}": rule for rule in _TEXTS}}
    columns = _beside_posts(settings, usual, ("text", "private"), "title", facets)
    return InputSpec(
        "titles", columns, settings.for_side_table(), partial(_convert_titles, settings)
    )


def only(settings: InputSettings) -> InputSpec:
    """Tables of doc."""
    columns = _beside_posts(settings, {"doc": OWN_ID}, (), "only")
    return InputSpec(
        "allowed documents", columns, settings.for_side_table(), partial(_convert_docs, settings)
    )


def exclude(settings: InputSettings) -> InputSpec:
    """Tables of doc and user, which is null where the document is excluded for everyone."""
    columns = _beside_posts(settings, {"doc": OWN_ID, "user": USER}, ("user",), "exclude")
    convert = partial(_convert_exclusions, settings)
    return InputSpec("exclusions", columns, settings.for_side_table(), convert, may_be_empty=True)


def _beside_posts(
    settings: InputSettings,
    usual: dict[str, str],
    optional: tuple[str, ...],
    name: str,
    facets: dict[str, str] | None = None,
) -> Columns:
    """One export may be given as several inputs, so headers chosen for the posts count here too."""
    chosen = {role: key for role, key in posts(settings).columns.named.items() if role in usual}
    given = getattr(settings, f"{name}_columns")
    return Columns(usual, optional, given, f"--{name}-columns", facets or {}, chosen)


def _convert_posts(settings: InputSettings, records: Records) -> pa.Table:
    values.require(records, "user", "doc")
    values.check_ids(records, settings, "user", "doc")
    values.read_privacy(records)
    read_times(records, settings)
    table = pa.table({role: records.columns[role] for role in ("user", "doc", "time", "private")})
    return values.row_per_tag(records, table, settings.tag_separator)


def _encode_posts(table: pa.Table) -> pa.Table:
    """Normalising the dictionaries touches each distinct value once."""
    columns = {}
    for role in ("user", "doc", "tag"):
        chunks = table[role].dictionary_encode().chunks  # they share one dictionary
        codes = pa.concat_arrays([chunk.indices for chunk in chunks])
        normalise = values.fold_tags if role == "tag" else values.normal_ids
        columns[role] = pa.DictionaryArray.from_arrays(codes, normalise(chunks[-1].dictionary))
    return pa.table(columns | {role: table[role].combine_chunks() for role in ("time", "private")})


def _convert_docs(settings: InputSettings, records: Records) -> pa.Table:
    values.read_ids(records, settings, "doc")
    return pa.table({"doc": records.columns["doc"]})


def _convert_exclusions(settings: InputSettings, records: Records) -> pa.Table:
    users = records.columns.get("user", pa.nulls(len(records.lines), pa.string()))
    records.columns["user"] = pc.if_else(pc.is_in(users, pa.array(["", "\\N"])), None, users)
    values.check_ids(records, settings, "user")
    docs = _convert_docs(settings, records)
    return docs.append_column("user", values.normal_ids(records.columns["user"]))


def _convert_linkouts(settings: InputSettings, records: Records) -> pa.Table:
    docs = _convert_docs(settings, records)
    if "type" not in records.columns:
        return docs.append_column("url", pa.nulls(len(docs), pa.string()))
    types = pc.ascii_trim_whitespace(records.columns["type"])
    sites = pa.array(_SITES.values()).take(pc.index_in(types, pa.array(_SITES.keys())))
    keys = pc.if_else(pc.equal(types, "PMID"), records.columns["number"], records.columns["key"])
    keys = pc.ascii_trim_whitespace(keys)
    keys = values.replace_some(keys, pc.match_substring_regex(keys, r"[^\w./~-]"), quote)
    keys = pc.if_else(pc.equal(keys, ""), None, keys)
    return docs.append_column("url", pc.binary_join_element_wise(sites, keys, ""))


def _convert_titles(settings: InputSettings, records: Records) -> pa.Table:
    values.read_privacy(records)
    values.read_ids(records, settings, "doc")
    text = pa.repeat("", len(records.lines))
    for cells in (cells for role, cells in records.columns.items() if role.startswith("text")):
        cells = pc.binary_join(cells, ", ") if pa.types.is_list(cells.type) else cells
        text = pc.utf8_trim_whitespace(pc.binary_join_element_wise(text, cells.fill_null(""), "\n"))
    title = values.normal_ids(records.columns["title"].fill_null(""))
    table = pa.table(
        {"doc": records.columns["doc"], "title": title, "text": values.normal_ids(text)}
    )
    return table.filter(pc.invert(records.columns["private"]))
