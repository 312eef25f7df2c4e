"""`ranker`: retrieve candidates from the unpruned corpus, and rank them as the corpus teaches.

Each shard contributes its part of a compact corpus. Every later job maps that corpus once on each
host and shares its work among all the cores: indexing, gathering examples, and making the lists.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from tagnet_spark.core.arrays import Longs
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.method import Recommendations, Training
from tagnet_spark.methods.ranker.kernels.effort import Effort, effort_for
from tagnet_spark.methods.ranker.kernels.flat import Arrays, flatten, unflatten
from tagnet_spark.methods.ranker.learning import corpus_of, fit_networks, gather_examples, indexed
from tagnet_spark.methods.ranker.model import NETWORKS, WANTED, Networks, RankerModel, list_tables
from tagnet_spark.methods.ranker.numbering import number
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.ranker.storage import load_networks, save_model
from tagnet_spark.store.checksums import save_checksums


@dataclass(frozen=True)
class RankerMethod:
    earlier: Networks = ()
    """Networks hold no ids, so those of an earlier run can score today's candidates."""
    retrain: bool = True
    reads_pruned = False

    def continuing(self, earlier_model: Location, retrain: bool = False) -> "RankerMethod":
        return RankerMethod(load_networks(earlier_model), retrain)

    def recommend(
        self, corpora: Corpora, settings: RankerSettings, wanted: Blocks[Longs] | None = None
    ) -> Recommendations:
        def measure(arrays: Arrays, _: slice) -> list[tuple[Effort, int]]:
            return [(effort_for(corpus_of(arrays)), corpus_of(arrays).size())]

        corpus = number(corpora, wanted).shared
        [(effort, rows)] = corpus.alone().map(measure).collect()
        if self.earlier and not self.retrain:
            networks, training = self.earlier, Training(retrained=False, held_back=None)
        else:
            examples = gather_examples(corpus, effort, rows)
            networks, training = fit_networks(examples, effort, self.earlier)
        index, is_chosen = indexed(corpus, effort), wanted is not None

        def model_of(arrays: Arrays) -> RankerModel:
            return unflatten(RankerModel, {**arrays, **dict(flatten(networks, NETWORKS))})

        def tables(arrays: Arrays, share: slice) -> Iterator[pa.Table]:
            keys = arrays[WANTED] if is_chosen else None
            return list_tables(model_of(arrays), settings, share, keys)

        def save(folder: Location) -> None:
            files = index.map(lambda arrays, at: save_model(model_of(arrays), folder, at).items())
            save_checksums(folder, dict(sorted(files.collect())))

        return Recommendations(index.map(tables), save, training)


METHOD = RankerMethod()
