"""The parent of local mode's Python workers: it loads the libraries once, for all its forks."""

import gc
from importlib import import_module

PRELOADED = ("pandas", "pyspark.worker", "tagnet_spark.pipeline", "tagnet_spark.recommend.method")


def main() -> None:
    gc.disable()
    for module in PRELOADED:
        import_module(module)
    # A worker collects garbage after every task. Frozen, the libraries' objects are not visited.
    gc.freeze()
    gc.enable()
    import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    main()
