"""Which document to look up next: the one expected to settle the most others.

`unlinked_docs` is a table of documents with no linkout: `code`, `doc`, `verdict` and `holders`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagnet_spark.core.arrays import Codes, Floats, Integers, Longs, Mask, run_bounds
from tagnet_spark.workflows.audit.verdicts import Verdict


@dataclass(frozen=True)
class Suspects:
    """What is known of each user, by code."""

    stakes: Floats
    """Their questionable documents, times the share of their library that these are."""
    cleared: Longs
    """How many of their documents were found good."""
    spammer: Mask

    def learn(self, holders: Integers, verdict: Verdict) -> None:
        if verdict == Verdict.SPAM:
            self.spammer[holders] = True
        elif verdict == Verdict.GOOD:
            self.cleared[holders] += 1

    def worth(self, unlinked_docs: pa.Table) -> Floats:
        """For each document, how many others a verdict of spam would settle, times its chance.

        It is zero just when only spammers hold the document.
        """
        users = holders_of(unlinked_docs)
        weights = self.stakes[users] * ~self.spammer[users] / (1 + self.cleared[users]) ** 2
        owners = pc.list_parent_indices(unlinked_docs["holders"]).to_numpy()
        return np.bincount(owners, weights, len(unlinked_docs)).astype(np.float64)


def unlinked_docs_of(docs: Codes, users: Codes, ids: pa.Array, first_code: int) -> pa.Table:
    """From distinct posts in order of document. `ids` starts at `first_code`."""
    bounds = run_bounds(docs)
    codes = docs[bounds[:-1]]
    holders = pa.LargeListArray.from_arrays(bounds, users)
    return pa.table({"code": codes, "doc": ids.take(codes - first_code), "holders": holders})


def holders_of(unlinked_docs: pa.Table) -> Codes:
    return np.asarray(pc.list_flatten(unlinked_docs["holders"]), dtype=np.int32)


def with_verdict(unlinked_docs: pa.Table, verdict: Verdict) -> pa.Table:
    return unlinked_docs.filter(unlinked_docs["verdict"].to_numpy() == verdict)


def still_held(unlinked_docs: pa.Table, suspects: Suspects) -> pa.Table:
    return unlinked_docs.filter(suspects.worth(unlinked_docs) > 0)


def best(unlinked_docs: pa.Table, suspects: Suspects, posts: int) -> pa.Table:
    """The worthiest documents, until they have this many holders. Merging keeps the same ones."""
    worth = suspects.worth(unlinked_docs)
    order = np.lexsort((unlinked_docs["code"].to_numpy(), -worth))[: np.count_nonzero(worth)]
    held = np.cumsum(pc.list_value_length(unlinked_docs["holders"]).to_numpy()[order])
    return unlinked_docs.take(order[: np.searchsorted(held, posts) + 1]).combine_chunks()


def in_turn(batch: pa.Table, suspects: Suspects, posts: int) -> Iterator[tuple[int, str, Codes]]:
    """The code, id and holders of the best document of a batch, as `suspects` learns of each.

    Worth only ever falls, so this is the best of all documents for as long as it ranks no lower
    than the batch's last one did at first.
    """
    codes, waiting = batch["code"].to_numpy(), np.ones(len(batch), dtype=np.bool_)
    floor = (suspects.worth(batch)[-1], -codes[-1]) if len(holders_of(batch)) >= posts else (0, 0)
    while (worth := suspects.worth(batch) * waiting).any():
        [tied] = np.nonzero(worth == worth.max())
        row = tied[codes[tied].argmin()]
        if (worth[row], -codes[row]) < floor:
            return
        waiting[row] = False
        yield int(codes[row]), batch["doc"][row].as_py(), holders_of(batch.slice(row, 1))
