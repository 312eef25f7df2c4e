"""spark-submit jobs/nightly.py, with the flags of `tagnet nightly`."""

import sys

from tagnet_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["nightly", *sys.argv[1:]]))
