"""The ranker's queries, reduced to what text can be matched against."""

from typing import NamedTuple, Protocol

import numpy as np

from tagnet_spark.core.arrays import Codes
from tagnet_spark.corpus.sets import Sets
from tagnet_spark.methods.ranker.kernels.corpus import Float32s, offsets, owners
from tagnet_spark.methods.ranker.kernels.queries import Queries

MOST_SEEDS = 512


class Topics(NamedTuple):
    seeds: Sets
    """Documents whose text describes each topic."""
    leaders: Sets
    """The ranker's best candidates so far. A few titles say little, so theirs count too."""
    names: Sets
    """The terms of its tag or phrase."""
    library: Codes
    """Its place in `libraries`."""
    libraries: Sets
    """Documents that a search passes over."""


class Matcher(Protocol):
    """One way of comparing texts."""

    signals: int

    def search(self, topics: Topics, count: int) -> Codes:
        """A row of the best allowed documents for each topic, padded with `NONE`."""

    def compare(self, topics: Topics, docs: Codes) -> Float32s:
        """The signals of each topic's row of `docs`. The first is the cosine with the seeds."""

    def closest(self, topics: Topics, docs: Codes) -> tuple[Codes, Float32s]:
        """The seed that each of those documents is most like, or `NONE`, and their cosine."""


def topics_of(queries: Queries, tag_terms: Sets, most_seeds: int) -> Topics:
    tagged = queries.tag >= 0
    terms = tag_terms.take(queries.tag[tagged])
    names = Sets(terms.indptr[offsets(tagged.astype(np.int64))], terms.items)

    # An anonymous query has no library but its own documents.
    owned, library = np.unique(queries.library, return_inverse=True)
    known, given = queries.libraries.docs.take(owned), queries.docs
    library = np.where(queries.anonymous, len(owned) + np.arange(len(library)), library)
    libraries = Sets(
        offsets(np.append(known.sizes(), given.sizes())), np.append(known.items, given.items)
    )
    topics = topics_from(_even_sample(given, min(most_seeds, MOST_SEEDS)), names)
    return topics._replace(library=library.astype(np.int32), libraries=libraries)


def topics_from(seeds: Sets, names: Sets | None = None) -> Topics:
    """Topics that have no owner."""
    nothing = Sets(np.zeros_like(seeds.indptr), seeds.items[:0])
    return Topics(
        seeds, nothing, names or nothing, np.arange(len(seeds.sizes()), dtype=np.int32), seeds
    )


def _even_sample(sets: Sets, most: int) -> Sets:
    sizes = sets.sizes()
    indptr = offsets(sizes.clip(max=most))
    row = owners(indptr)
    place = (np.arange(indptr[-1]) - indptr[row]) * sizes[row] // np.diff(indptr)[row]
    return Sets(indptr, sets.items[sets.indptr[row] + place])
