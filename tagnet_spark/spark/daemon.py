"""The parent of local mode's Python workers: it loads the libraries once, for all its forks."""

import importlib
import sys
from pathlib import Path

PRELOADED = ("pandas", "pyarrow.compute", "pyarrow.parquet", "numba", "pydantic.main")


def main() -> None:
    # Spark puts archives first on the path, and reads their indexes again before every task.
    # The installed pyspark is the same code.
    sys.path[:] = [entry for entry in sys.path if Path(entry).suffix not in (".zip", ".jar")]
    sys.path_importer_cache.clear()
    for module in PRELOADED:
        importlib.import_module(module)
    importlib.import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    main()
