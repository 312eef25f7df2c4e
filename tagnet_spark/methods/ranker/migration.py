"""Earlier formats scored other signals. Their models hold their corpus, and learn it again."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Mask
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.rows import NO_TIME, UNTAGGED, Rows
from tagnet_spark.methods.ranker.kernels.corpus import (
    UNDATED,
    CompactCorpus,
    corpus_of_rows,
    owners,
)
from tagnet_spark.methods.ranker.kernels.effort import effort_for
from tagnet_spark.methods.ranker.kernels.flat import unflatten
from tagnet_spark.methods.ranker.kernels.ids import Ids, Vocabulary
from tagnet_spark.methods.ranker.kernels.index import build_index
from tagnet_spark.methods.ranker.kernels.queries import NOTHING_PERSONAL, Personal
from tagnet_spark.methods.ranker.kernels.ranking import Ranker
from tagnet_spark.methods.ranker.kernels.training import train
from tagnet_spark.methods.ranker.model import CORPUS, IDS, INDEX, PERSONAL, TEXT, RankerModel
from tagnet_spark.methods.ranker.storage import load_array, load_arrays, read_header
from tagnet_spark.methods.tags.kernels.model import learn_tags
from tagnet_spark.methods.text.kernels.index import TextIndex, text_sources
from tagnet_spark.store.checksums import DamageError

_ALLOWED = f"{INDEX}.allowed"


def migrate(folder: Location) -> RankerModel:
    header = read_header(folder)
    if header["format_version"] == 1:
        ids = Vocabulary(*(_read_ids(folder / f"{column}.arrow") for column in Vocabulary._fields))
        return _learn(_read_corpus(folder, ids), None, NOTHING_PERSONAL, ids, ())
    # Copied, since nothing watches the earlier files for damage once the new model is made.
    kept = (at for at in header["arrays"] if at.startswith((CORPUS, _ALLOWED, PERSONAL, IDS, TEXT)))
    arrays = {path: array.copy() for path, array in load_arrays(folder, kept).items()}
    return _learn(
        unflatten(CompactCorpus, arrays, CORPUS),
        arrays[_ALLOWED],
        unflatten(Personal, arrays, PERSONAL),
        unflatten(Vocabulary, arrays, IDS),
        unflatten(tuple[TextIndex, ...], arrays, TEXT),
    )


def _learn(
    corpus: CompactCorpus,
    allowed: Mask | None,
    personal: Personal,
    ids: Vocabulary,
    text: tuple[TextIndex, ...],
) -> RankerModel:
    effort = effort_for(corpus)
    networks = train(corpus, effort, partial(text_sources, text), allowed)
    index = build_index(corpus, effort, allowed)
    return RankerModel(Ranker(index, networks), personal, ids, text, learn_tags(index, text))


def _read_ids(file: Location) -> Ids:
    try:
        ids = pa.ipc.open_file(file.read_bytes()).get_batch(0).column(0)
        ids.validate(full=True)
    except (OSError, ValueError, IndexError, pa.ArrowException) as error:
        raise DamageError.of(file, "not a column of ids") from error
    return Ids.of(ids)


def _read_corpus(folder: Location, ids: Vocabulary) -> CompactCorpus:
    """Format 1 has no checksums, so every number is checked against its range."""

    def read(name: str, below: int, size: int | None = None, *, offsets: bool = False) -> Any:
        array = load_array(file := folder / f"ranker.indexed.corpus.{name}.npy")
        sound = array.ndim == 1 and array.dtype.kind in "iu" and size in (None, len(array))
        sound = sound and bool(((array >= 0) & (array < below)).all())
        if sound and offsets:
            sound = bool(array[0] == 0 and array[-1] == below - 1 and (np.diff(array) > 0).all())
        if not sound:
            raise DamageError.of(file, "it does not fit the rest of the model")
        return array

    users, tags, docs = (column.total for column in ids)
    doc, member = read("post_doc", docs), read("groups.items", docs)
    seconds = read("post_time", 2**32, len(doc)).astype(np.int64)
    user = owners(read("timeline", len(doc) + 1, users + 1, offsets=True))
    group_user = read("group_user", users)
    group_tag = read("group_tag", tags, len(group_user))
    group = owners(read("groups.indptr", len(member) + 1, len(group_user) + 1, offsets=True))

    time = np.where(seconds == UNDATED, NO_TIME, seconds * 10**6)
    posts = Rows(user, np.full_like(user, UNTAGGED), doc, time)
    members = Rows(group_user[group], group_tag[group], member, np.full(len(member), NO_TIME))
    return corpus_of_rows(Rows.concat([posts, members]).canonical(), *map(Ids.hashes, ids))
