"""Lists that another program made, to be judged in an evaluation."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.ingest import values
from tagnet_spark.ingest.columns import DOC, USER, Columns
from tagnet_spark.ingest.layout import InputSpec
from tagnet_spark.ingest.records import Records
from tagnet_spark.ingest.settings import InputSettings

_OPTIONAL = {
    "tag": "tag",
    "rank": "rank|position",
    "score": "score|prediction|relevance",
    "split": "split",
    "targets": "targets",
}
_NUMBER = r"^[-+]?((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|(?i:inf(inity)?))$"


def lists(settings: InputSettings) -> InputSpec:
    """Tables of user, tag, doc, split, targets and `order`, in which lower is better."""
    columns = Columns({"user": USER, "doc": DOC, **_OPTIONAL}, tuple(_OPTIONAL), flag="--lists")
    return InputSpec("lists", columns, settings.for_side_table(), partial(_convert, settings))


def _convert(settings: InputSettings, records: Records) -> pa.Table:
    values.read_ids(records, settings, "user", "doc")
    order = "rank" if "rank" in records.columns else "score"
    for role in sorted({order, "split"} & records.columns.keys()):
        records.columns[role] = pc.utf8_trim_whitespace(records.columns[role].fill_null(""))
        is_number = pc.match_substring_regex(records.columns[role], _NUMBER)
        records.reject(~np.asarray(is_number), f"the {role} is not a number")
    absent = pa.nulls(len(records.columns["doc"]), pa.string())
    found = dict.fromkeys(_OPTIONAL, absent) | records.columns
    return pa.table(
        {
            "user": found["user"],
            "tag": values.fold_tags(found["tag"].fill_null("")),
            "doc": found["doc"],
            "split": found["split"].cast(pa.float64()),
            "targets": found["targets"].fill_null(""),
            "order": pc.multiply(found[order].cast(pa.float64()), 1 if order == "rank" else -1),
        }
    )
