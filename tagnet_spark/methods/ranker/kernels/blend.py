"""A fixed formula that picks the candidates from all the documents with a vote."""

import numpy as np
from numpy import float32 as f32

from tagnet_spark.core.jit import step
from tagnet_spark.core.lanes import LANES, lane, load, maximum, rough_log, splat, total
from tagnet_spark.methods.ranker.kernels.accumulator import Accumulator, open_rows
from tagnet_spark.methods.ranker.kernels.corpus import Float32s
from tagnet_spark.methods.ranker.kernels.signals import Signal

OWNED = -1e9
"""The `LIBRARY_BLEND` of a document that the owner or the query has. It is no candidate."""

# Each vote's weight and gain. They were fitted so that the blend keeps what networks rank high.
FOR_GROUPS = {
    Signal.GROUP_WALK: (0.21, 55),
    Signal.GROUP_WITH_RELATED_TAG: (0.1, 100),
    Signal.TAG_IN_SMALL_GROUPS: (0.26, 1400),
    Signal.TAG_RELATED: (0.27, 60),
    Signal.SESSION_NEAR_IN_ORDER: (0.09, 55),
    Signal.SESSION_NEAR_IN_TIME: (0.04, 10),
    Signal.USER_NEAREST: (0.07, 60),
    Signal.PROPOSED: (0.6, 15),
    Signal.LIBRARY_BLEND: (0.48, 10),
    Signal.LIBRARY_GROUP_WALK: (0.08, 12),
    Signal.LIBRARY_NEAR_IN_ORDER: (0.08, 7),
}
FOR_LIBRARIES = {
    Signal.GROUP_WALK: (0.34, 16),
    Signal.TAG_RELATED: (0.6, 27),
    Signal.SESSION_NEAR_IN_ORDER: (0.3, 11),
    Signal.SESSION_NEAR_IN_TIME: (0.06, 8),
    Signal.USER_NEAREST: (0.49, 13),
    Signal.PROPOSED: (0.6, 10),
}
_WEIGHTS, _GAINS = (
    np.array(
        [
            [terms.get(Signal(at), (0, 0))[part] for at in range(LANES)]
            for terms in (FOR_GROUPS, FOR_LIBRARIES)
        ],
        dtype=f32,
    )
    for part in range(2)
)


@step
def blend(docs: Accumulator, is_library: bool, scores: Float32s) -> None:
    """Gives each open row the sum over its votes of `weight * log2(1 + gain * vote / highest)`.

    So the votes multiply, and a document that several kinds of voter agree on comes first.
    """
    highest = splat(1e-20)
    for row in open_rows(docs):
        if docs.sums[np.uint64(row), Signal.LIBRARY_BLEND] >= 0:
            highest = maximum(highest, load(docs.sums, row, 0))
    weights, gains = load(_WEIGHTS, is_library, 0), load(_GAINS, is_library, 0) / highest
    for row in open_rows(docs):
        votes = load(docs.sums, row, 0)
        score = total(weights * rough_log(splat(1) + gains * votes)) + f32(1e-6)
        scores[np.uint64(row)] = score if lane(votes, Signal.LIBRARY_BLEND) >= 0 else f32(0)
