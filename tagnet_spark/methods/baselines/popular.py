"""`popular`: for each user, what most people have saved lately and they have not."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from tagnet_spark.core.arrays import Longs, distinct
from tagnet_spark.corpus.corpus import Corpora
from tagnet_spark.corpus.names import Named
from tagnet_spark.corpus.rows import Rows
from tagnet_spark.corpus.sets import Holdings, Sets
from tagnet_spark.engine.blocks import Blocks
from tagnet_spark.methods.baselines.charts import overall_chart
from tagnet_spark.methods.baselines.kernels.lists import Requests, first_allowed
from tagnet_spark.methods.baselines.owners import Owners, owners
from tagnet_spark.methods.baselines.settings import PopularSettings
from tagnet_spark.methods.batches import table_ranges
from tagnet_spark.methods.lists import Lists, lists_table
from tagnet_spark.methods.method import Recommendations
from tagnet_spark.methods.neighbours.similarity import USERS


class Popular:
    reads_pruned = False

    def recommend(
        self, corpora: Corpora, settings: PopularSettings, wanted: Blocks[Longs] | None = None
    ) -> Recommendations:
        """A wanted user gets a list even if they have no post."""
        requests, most_barred = (
            owners(corpora, wanted)
            .map(_requests)
            .persist_with(lambda own: int(own.barred.docs.sizes().max(initial=0)))
        )
        chart = overall_chart(corpora, settings.half_life, settings.top + max(most_barred))
        named = corpora.unpruned.name(requests, _users)
        return Recommendations(named.flat_map(partial(_tables, chart, settings.top)))


def _requests(own: Owners) -> Requests:
    keys = distinct(USERS.key(own.rows.group if own.wanted is None else own.wanted))
    no_seeds = Sets(np.zeros(len(keys) + 1, np.int64), np.empty(0, np.int32))
    return Requests(Holdings(keys, no_seeds), own.barred)


def _users(requests: Requests) -> Rows:
    return Rows.of(user=requests.seeds.owners())


def _tables(chart: pa.Table, top: int, pair: tuple[Requests, Named]) -> Iterator[pa.Table]:
    requests, (users, names) = pair
    names = names._replace(doc=chart["doc"].combine_chunks())
    docs, scores = chart["code"].to_numpy().astype(np.int64), np.array(chart["score"])
    for batch in table_ranges(np.arange(len(users) + 1) * top):
        found = first_allowed(requests.take(batch), docs, scores, top)
        if len(found.ids):
            yield lists_table(Lists(users.group[batch], found), names)


METHOD = Popular()
