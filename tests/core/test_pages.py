import numpy as np
import psutil

from tagnet_spark.core.pages import lazy_zeros


def test_lazy_zeros_take_memory_only_where_they_are_written():
    process = psutil.Process()
    before, zeros = process.memory_info().rss, lazy_zeros(1 << 28, np.float32)
    zeros[:1000] += 1
    assert process.memory_info().rss - before < zeros.nbytes // 20
    assert zeros[:2000].sum() == 1000
    assert lazy_zeros(0, np.int32).shape == (0,)
