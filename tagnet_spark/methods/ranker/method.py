"""`ranker`: retrieve candidates from the unpruned corpus, and rank them as the corpus teaches.

Each shard contributes its part of a compact corpus. Every later job maps that corpus once on each
host and shares its work among all the cores: indexing, gathering examples, and making the lists.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from tagnet_spark.core.arrays import Longs
from tagnet_spark.core.location import Location
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.method import Recommendations, Training
from tagnet_spark.methods.ranker.kernels.fitting import Examples
from tagnet_spark.methods.ranker.kernels.flat import Arrays, flatten, unflatten
from tagnet_spark.methods.ranker.kernels.shortlist import signal_count
from tagnet_spark.methods.ranker.learning import (
    fit_networks,
    index_and_examples,
    indexed,
    measure,
)
from tagnet_spark.methods.ranker.model import (
    NETWORKS,
    TAGS,
    WANTED,
    Networks,
    RankerModel,
    list_tables,
)
from tagnet_spark.methods.ranker.numbering import number
from tagnet_spark.methods.ranker.settings import RankerSettings
from tagnet_spark.methods.ranker.storage import load_networks, save_model
from tagnet_spark.methods.tags.kernels.model import UNLEARNT, fit_tags, tag_examples
from tagnet_spark.methods.text.step import index_text
from tagnet_spark.store.checksums import Checksum, save_checksums


@dataclass(frozen=True)
class RankerMethod:
    earlier: Networks = ()
    """Networks hold no ids, so those of an earlier run can score today's candidates."""
    retrain: bool = True
    earlier_model: Location | None = None
    reads_pruned = False

    def continuing(self, earlier_model: Location, retrain: bool = False) -> "RankerMethod":
        return RankerMethod(load_networks(earlier_model), retrain, earlier_model)

    def recommend(
        self, corpora: Corpora, settings: RankerSettings, wanted: Blocks[Longs] | None = None
    ) -> Recommendations:
        corpus, texts = number(corpora, wanted)
        effort, rows = measure(corpus, settings)
        text = index_text(corpus, texts, settings, self.earlier_model)
        signals = signal_count(effort) + text.signals
        earlier = tuple(each for each in self.earlier if each.signals == signals)
        if earlier and not self.retrain:
            index = indexed(corpus, effort)
            networks, training = earlier, Training(retrained=False, held_back=None)
        else:
            index, examples = index_and_examples(corpus, text.shared, effort, rows)
            networks, training = fit_networks(examples, effort, earlier)
            examples.unpersist()
        index, is_chosen = index.joined(text.shared), wanted is not None

        def model_of(arrays: Arrays) -> RankerModel:
            learnt = dict([*flatten(networks, NETWORKS), *flatten(UNLEARNT, TAGS)])
            return unflatten(RankerModel, {**arrays, **learnt})

        def tables(arrays: Arrays, share: slice) -> Iterator[pa.Table]:
            keys = arrays[WANTED] if is_chosen else None
            return list_tables(model_of(arrays), settings, share, keys)

        def for_tags(arrays: Arrays, share: slice) -> Iterator[tuple[int, Examples]]:
            model = model_of(arrays)
            return tag_examples(model.ranker.indexed, model.text, share)

        def save(folder: Location) -> None:
            posts = index.map(for_tags).collect()
            saved = index.map(lambda arrays, at: _save(model_of(arrays), posts, folder, at))
            files = [*saved.collect(), *text.save_vectors(folder).items()]
            save_checksums(folder, dict(sorted(files)))

        return Recommendations(index.map(tables), save, training)


def _save(
    model: RankerModel, posts: list[tuple[int, Examples]], folder: Location, share: slice
) -> Iterable[tuple[str, Checksum]]:
    """No list needs the model of tags, so one task fits it here, while the others write."""
    if not share.start:
        model = model._replace(tags=fit_tags(model.ranker.indexed, posts))
    return save_model(model, folder, share).items()


METHOD = RankerMethod()
